//! Everything that can be set. Each type lives beside the model that it configures, and its
//! documentation is the reference for the scenario field of the same name.

use std::collections::BTreeMap;
use std::sync::Arc;

use rankle_sim_core::{Budget, Probe, Time};
use serde::{Deserialize, Serialize};

pub use rankle_machine::daemon::{DaemonSettings, FenceAlgorithm, Launcher, Refusal, Routing};
pub use rankle_machine::fabric::{FabricSettings, Topology};
pub use rankle_machine::host::CpuSettings;
pub use rankle_machine::pmix::{LocalTargets, MissingKey, PmixSettings};
pub use rankle_machine::transport::ugni::{
    CacheMode, CacheSettings, CompletionEvent, Connections, InstanceIds, LibrarySettings, Locks,
    Notification, Overrun, Pids, ThreadSafety, UgniSettings,
};
pub use rankle_machine::transport::{
    AtomicScope, Completion, Emulate, EmulationSettings, Landing, OneNode, Order, RdmaSettings,
    SelfConnection, SharedMemorySettings, SingleCopy, TcpSettings, TransportKind,
    TransportSettings,
};
pub use rankle_machine::{SettingError, ensure};

pub use crate::comm::{CollectiveSettings, Signedness};
pub use crate::liberty::Liberty;
pub use crate::osc::dynamic::{DynamicSettings, EmptyRegion, FullTable, RegionCount, Translation};
pub use crate::osc::pscw::FullPostSlot;
pub use crate::osc::rdma::{
    Accelerated, Alternates, CompareAndSwap, CpuAtomics, EmptyStart, EmulatedLogic, FlushAll,
    FlushLocal, Locking, NicOperations, OpeningFence, OscRdmaSettings, ScatteredFetch, StateRoute,
};
pub use crate::osc::sm::{NoCheckPost, OscSmSettings, SmWindows};
pub use crate::osc::ucx::{
    AccumulateMode, ExclusiveRelease, GetAccumulate, HardwareAtomics, NoCheckType, OscUcxSettings,
    Overlap, TrailingFlush,
};
pub use crate::startup::{
    ClosingBarrier, Modex, Pml, PmlCheck, PmlCheckers, PmlPriorities, PmlSettings, SlowPeer,
    StartupSettings,
};

use crate::comm;
use crate::osc::{self, Protocol};
use rankle_machine::MachineSettings;
use rankle_machine::host::{self, Placement};

/// The machine, and where the ranks run on it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Cluster {
    /// The size of `MPI_COMM_WORLD`.
    pub ranks: u32,
    /// The nodes that they are placed on: in blocks, unless `node_of_rank` says otherwise.
    pub nodes: u32,
    /// Fills each node with this many ranks. Without it, they are spread as evenly as can be.
    pub ranks_per_node: Option<u32>,
    /// The node of each rank, as in `[0, 1, 0, 1]` for round robin. Nodes count from 0, without gaps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub node_of_rank: Vec<u32>,
    /// The network between nodes.
    pub fabric: FabricSettings,
    /// The network between daemons: by default, gigabit Ethernet. With `None` they share the fabric.
    /// Its `overhead` is not used, since a daemon has a service time of its own.
    pub management: Option<FabricSettings>,
    /// Ranks that take this much longer to reach `MPI_Init`.
    pub late_ranks: BTreeMap<u32, Time>,
    /// The cores.
    pub cpu: CpuSettings,
}

impl Default for Cluster {
    fn default() -> Self {
        Self {
            ranks: 2,
            nodes: 2,
            ranks_per_node: None,
            node_of_rank: Vec::new(),
            fabric: FabricSettings::default(),
            management: Some(FabricSettings::management()),
            late_ranks: BTreeMap::new(),
            cpu: CpuSettings::default(),
        }
    }
}

impl Cluster {
    /// The most ranks that a job may have.
    pub const RANKS_MAX: u32 = 1 << 24;

    /// The default machine, with `ranks` spread over `nodes`.
    pub fn new(ranks: u32, nodes: u32) -> Self {
        Self { ranks, nodes, ..Self::default() }
    }

    /// Checks that `stack` can be simulated on it.
    pub fn validate(&self, stack: &Stack) -> Result<(), SettingError> {
        let nodes = self.placement()?.nodes;
        self.machine(stack).validate(nodes)?;
        for (path, what, last, count) in [
            ("cluster.late_ranks", "rank", self.late_ranks.keys().last(), self.ranks),
            (
                "stack.startup.pml.viable_on",
                "node",
                stack.startup.pml.viable_on.keys().last(),
                nodes,
            ),
        ] {
            let last = last.copied().unwrap_or(0);
            ensure(last < count, path, || {
                format!("there is no {what} {last} in a job of {count}")
            })?;
        }
        stack.validate()
    }

    /// The settings that concern the machine, from it and from `stack`.
    pub(crate) fn machine(&self, stack: &Stack) -> MachineSettings {
        MachineSettings {
            fabric: self.fabric.clone(),
            management: self.management.clone(),
            cpu: self.cpu,
            transports: stack.transports.clone(),
            daemons: stack.startup.daemons,
            fence: stack.startup.fence,
            pmix: stack.startup.pmix,
        }
    }

    /// How many nodes get a rank.
    pub fn nodes_in_use(&self) -> u32 {
        self.placement().map_or(0, |placement| placement.nodes)
    }

    pub(crate) fn placement(&self) -> Result<Placement, SettingError> {
        let Self { ranks, nodes, .. } = *self;
        ensure((1..=Self::RANKS_MAX).contains(&ranks), "cluster.ranks", || {
            format!("a job has from 1 to {} ranks, not {ranks}", Self::RANKS_MAX)
        })?;
        ensure(nodes > 0, "cluster.nodes", || "a job needs at least one node".into())?;
        if !self.node_of_rank.is_empty() {
            return self.mapped_placement();
        }
        let Some(width) = self.ranks_per_node else { return Ok(Placement::even(ranks, nodes)) };
        ensure(width.saturating_mul(nodes) >= ranks, "cluster.ranks_per_node", || {
            format!("{nodes} nodes of {width} ranks cannot hold {ranks}")
        })?;
        Ok(Placement::filled(ranks, width))
    }

    fn mapped_placement(&self) -> Result<Placement, SettingError> {
        let (path, listed) = ("cluster.node_of_rank", self.node_of_rank.len());
        ensure(self.ranks_per_node.is_none(), path, || {
            "give either this or `ranks_per_node`".into()
        })?;
        ensure(listed == self.ranks as usize, path, || {
            format!("it places {listed} ranks, and `ranks` is {}", self.ranks)
        })?;
        let placement = Placement::mapped(&self.node_of_rank).map_err(|skipped| {
            let cause = format!("it skips node {}; nodes count from 0, without gaps", skipped.0);
            SettingError::new(path, cause)
        })?;
        ensure(placement.nodes <= self.nodes, path, || {
            format!("it uses {} nodes, and `nodes` is {}", placement.nodes, self.nodes)
        })?;
        Ok(placement)
    }
}

/// The MPI library. Every default is a sound choice.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Stack {
    /// The release of a real library that it is a model of, if any, such as `Open MPI 5.0`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// Launch and wire-up.
    pub startup: StartupSettings,
    /// The transports.
    pub transports: TransportSettings,
    /// The collectives.
    pub collectives: CollectiveSettings,
    /// The one-sided protocol in use, as with `--mca osc`.
    pub osc: OscKind,
    /// The settings of osc/rdma.
    pub osc_rdma: OscRdmaSettings,
    /// The settings of osc/ucx.
    pub osc_ucx: OscUcxSettings,
    /// The settings of osc/sm, which may take some windows from either.
    pub osc_sm: OscSmSettings,
    /// Whether the locks of osc/rdma and osc/ucx let in a rank that others keep overtaking.
    pub locks: Fairness,
    /// What the schedule may do besides, because the standard allows it. A program that is given no
    /// scenario and no stack has them all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub liberties: Vec<Liberty>,
}

/// What a lock does for a rank that keeps failing to get it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Fairness {
    /// The others hold back until it has had its turn.
    #[default]
    Fair,
    /// Nothing, as in Open MPI, so it can starve.
    Unfair,
}

/// Which of MPI's rules a program is held to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Checks {
    /// Those that can be checked at any scale for next to nothing.
    #[default]
    Basic,
    /// Data races, type signatures, assertions and whatever is left at `MPI_Finalize` too. An
    /// executable always has these.
    Full,
}

/// A built-in one-sided protocol.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum OscKind {
    /// osc/rdma.
    #[default]
    Rdma,
    /// osc/ucx.
    Ucx,
}

impl Stack {
    fn validate(&self) -> Result<(), SettingError> {
        let StartupSettings { pml, address_bytes, .. } = &self.startup;
        ensure(address_bytes.0 <= 1 << 30, "stack.startup.address_bytes", || {
            "it is at most 1GiB".into()
        })?;
        let no_pml = || "every node needs a viable PML".into();
        ensure(!pml.viable.is_empty(), "stack.startup.pml.viable", no_pml)?;
        ensure(!pml.viable_on.values().any(Vec::is_empty), "stack.startup.pml.viable_on", no_pml)
    }

    /// The probes in the parts that it loads.
    pub fn probes(&self) -> impl Iterator<Item = Probe> {
        let ucx = (self.osc == OscKind::Ucx).then_some(osc::ucx::PROBES);
        (self.transports.probes())
            .chain(comm::PROBES)
            .chain(osc::LOCK_PROBES)
            .chain(host::PROBES)
            .chain(osc::PROBES)
            .chain(ucx.into_iter().flatten())
            .chain(self.startup.probes())
            .chain(self.transports.device_probes())
    }

    /// The one-sided protocol that it selects.
    pub fn protocol(&self) -> Arc<dyn Protocol> {
        let general: Arc<dyn Protocol> = match self.osc {
            OscKind::Rdma => Arc::new(self.osc_rdma),
            OscKind::Ucx => Arc::new(self.osc_ucx),
        };
        self.osc_sm.before(general)
    }
}

/// Where a run is cut short, and called inconclusive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// The most events. By default, 5 million and 100,000 for each rank.
    pub events: Option<u64>,
    /// The most simulated time.
    pub time: Time,
}

impl Default for Limits {
    fn default() -> Self {
        Self { events: None, time: Time::from_secs(24 * 3600) }
    }
}

impl Limits {
    pub(crate) fn budget(&self, ranks: u32) -> Budget {
        let events = self.events.unwrap_or(5_000_000 + 100_000 * u64::from(ranks));
        Budget::new(events, self.time)
    }
}
