//! The design choices of start-up. Every default is sound.

use rankle_sim_core::{Bytes, Probe, Time};
use serde::{Deserialize, Serialize};

use super::PmlSettings;

/// Launch and wire-up: everything until `MPI_Init` returns, and finding a peer's address after it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct StartupSettings {
    /// How ranks learn each other's addresses.
    pub modex: Modex,
    /// The algorithm of a fence that collects data. An empty one always takes the tree.
    pub fence: FenceAlgorithm,
    /// What each rank publishes for other nodes, packed.
    pub address_bytes: Bytes,
    /// A job of fewer ranks adds every peer in `MPI_Init`, and any other adds remote peers at first
    /// contact. As with `--mca mpi_add_procs_cutoff`.
    pub add_procs_cutoff: u32,
    /// What adding the node's own ranks does about one that has not committed.
    pub slow_peer: SlowPeer,
    /// Whether `MPI_Init` ends in a barrier.
    pub closing_barrier: ClosingBarrier,
    /// The daemons.
    pub daemons: DaemonSettings,
    /// The PMIx client and server.
    pub pmix: PmixSettings,
    /// The choice of the point-to-point layer.
    pub pml: PmlSettings,
}

impl StartupSettings {
    /// The probes of fetching on demand, if this modex ever does.
    pub(crate) fn probes(&self) -> impl Iterator<Item = Probe> + use<> {
        let fetches = !matches!(self.modex, Modex::Full | Modex::InstantOn);
        fetches.then_some(super::FETCH_PROBES).into_iter().flatten()
    }
}

impl Default for StartupSettings {
    fn default() -> Self {
        Self {
            modex: Modex::default(),
            fence: FenceAlgorithm::default(),
            address_bytes: Bytes(128),
            add_procs_cutoff: 0,
            slow_peer: SlowPeer::default(),
            closing_barrier: ClosingBarrier::default(),
            daemons: DaemonSettings::default(),
            pmix: PmixSettings::default(),
            pml: PmlSettings::default(),
        }
    }
}

/// One daemon runs on each node, with the node's PMIx server inside it. The times are round figures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DaemonSettings {
    /// Where daemon 0, the launcher, runs.
    pub launcher: Launcher,
    /// The most children that a daemon has in the tree.
    pub radix: u32,
    /// The way of a message between two daemons.
    pub routing: Routing,
    /// How a daemon turns away a connection that crosses its own.
    pub refusal: Refusal,
    /// From a daemon's request until its child is running. It starts 128 at a time.
    pub spawn: Time,
    /// Forking one rank. A daemon forks its ranks one after another.
    pub fork: Time,
    /// Each rank reaches `MPI_Init` up to this much later, drawn uniformly from the seed.
    pub launch_skew: Time,
    /// Handling one request of a rank, or sending or receiving one message. The rest queue.
    pub service: Time,
    /// Each spawn and each service takes up to this much more or less, drawn uniformly from the seed.
    pub noise_percent: u8,
}

impl Default for DaemonSettings {
    fn default() -> Self {
        Self {
            launcher: Launcher::default(),
            radix: 64,
            routing: Routing::default(),
            refusal: Refusal::default(),
            spawn: Time::from_us(100_000),
            fork: Time::from_us(1_000),
            launch_skew: Time::from_us(500),
            service: Time::from_us(3),
            noise_percent: 10,
        }
    }
}

/// PMIx.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PmixSettings {
    /// A get's search of the node's shared store. The default was published at SC16.
    pub lookup: Time,
    /// How long the server waits for a key that a rank of its node has not posted.
    pub local_timeout: Time,
    /// Whether the server knows its own ranks in a job of several nodes.
    pub local_targets: LocalTargets,
    /// What a daemon does with a request for a key that the target has not posted.
    pub missing_key: MissingKey,
}

impl Default for PmixSettings {
    fn default() -> Self {
        Self {
            lookup: Time::from_ns(6_500),
            local_timeout: Time::from_secs(2),
            local_targets: LocalTargets::default(),
            missing_key: MissingKey::default(),
        }
    }
}

/// The exchange of addresses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Modex {
    /// A blocking allgather.
    #[default]
    Full,
    /// A barrier, and then a fetch of each peer's data on demand.
    BarrierThenDirect,
    /// No fence, and a fetch on demand.
    Direct,
    /// An allgather that `MPI_Init` does not wait for. Until it ends, gets fetch on demand.
    Background,
    /// None: the launcher ships the address of each node with the job.
    InstantOn,
}

/// An allgather among daemons.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FenceAlgorithm {
    /// Up the daemon tree, and the whole result down to each child in turn.
    #[default]
    Tree,
    /// Round a ring, in one step fewer than there are daemons.
    Ring,
    /// In a logarithmic number of doubling steps.
    Bruck,
}

/// A peer of the node that has not yet committed its shared-memory address.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SlowPeer {
    /// The get waits for it.
    #[default]
    Awaited,
    /// The get returns at once, and the peer is taken to be unreachable by shared memory.
    Unreachable,
}

/// The end of `MPI_Init`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ClosingBarrier {
    /// An empty fence.
    #[default]
    Awaited,
    /// Nothing, as with `async_mpi_init`.
    Skipped,
}

/// The place of the launcher.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Launcher {
    /// It is the first node's daemon.
    #[default]
    OnFirstNode,
    /// On one more node, with no ranks.
    OnOwnNode,
}

/// Messages between daemons.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Routing {
    /// Along the tree, relayed by each daemon on the way.
    #[default]
    Tree,
    /// Straight, over a connection that is made for the first message.
    Direct,
}

/// When two daemons connect to each other at once, the higher refuses the lower's socket.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Refusal {
    /// It says so.
    #[default]
    Message,
    /// It closes it. The lower takes that for a failure, and drops its queue of messages.
    Close,
}

/// A get whose target is on the same node.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum LocalTargets {
    /// The server knows the target for its own, and applies its own time-out.
    #[default]
    Recognised,
    /// The server passes the request to the daemon. As in PMIx of February 2020.
    PassedToDaemon,
}

/// A key that never comes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum MissingKey {
    /// It rechecks every 2 s, and gives up after 120 s, or 0.2 s for each daemon if that is more.
    #[default]
    TimesOut,
    /// The same, but it subtracts each 2 s twice. As in PRRTE of February 2020.
    TimesOutCountingTwice,
    /// It answers with what the target has committed. As in PMIx 3.1.5.
    NotFound,
    /// It has no deadline. As in PRRTE 3.0.6.
    WaitsForEver,
}
