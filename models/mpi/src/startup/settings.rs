//! The design choices of start-up. Every default is sound.

use rankle_machine::daemon::{DaemonSettings, FenceAlgorithm};
use rankle_machine::pmix::{self, PmixSettings};
use rankle_sim_core::{Bytes, Probe};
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
        fetches.then_some(pmix::FETCH_PROBES).into_iter().flatten()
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
