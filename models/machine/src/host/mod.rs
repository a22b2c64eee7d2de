//! Nodes, the processes on them, their memory and their progress engines.

mod access;
mod address_space;
mod atomic;
mod location;
mod memory;
mod pages;
mod placement;
mod process;
mod regions;
mod spin;
mod standstill;
mod thread;
mod waiting;
mod witness;

use std::cell::{OnceCell, RefCell};

use rankle_sim_core::{Bandwidth, Probe, Sim, Time, metrics};
use serde::{Deserialize, Serialize};

pub use access::{OnBehalfOf, Payload};
pub use atomic::Atomic;
pub use location::{Block, Location, Word};
pub use memory::{Memory, Piece, SimulatedMemory, Unmapped};
pub(crate) use pages::Pinned;
pub use placement::Placement;
pub use process::Process;
pub use regions::{AccessError, RemoteKey};
pub(crate) use regions::{RegionTable, Registrar};
use witness::Witness;
pub use witness::{Report, Screen};

use process::ProcessState;
use rankle_observation::{Observation, Observer};
pub use spin::Quiet;
use spin::{Delays, NodeWatch};
use standstill::Watchdog;
pub use waiting::{PATIENCE, Wait};

/// The probes of the retry and polling loops that run on any host.
pub const PROBES: [Probe; 1] = [standstill::BACKED_OFF];

/// What things cost a rank's CPU. The defaults are round figures, not measurements.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CpuSettings {
    /// Entering and leaving an MPI call.
    pub call: Time,
    /// One pass of the progress engine.
    pub poll: Time,
    /// One atomic instruction.
    pub atomic: Time,
    /// The rate of `memcpy`, and of reductions.
    pub copy: Bandwidth,
}

impl Default for CpuSettings {
    fn default() -> Self {
        Self {
            call: Time::from_ns(20),
            poll: Time::from_ns(20),
            atomic: Time::from_ns(20),
            copy: Bandwidth::from_gbps(160),
        }
    }
}

metrics! {
    /// What the processes have counted.
    pub(crate) struct HostMetrics {
        /// Attempts on a lock or a slot that had to be made again.
        lock_retries,
    }
}

/// Every process of the job.
pub(crate) struct Host {
    pub(crate) sim: Sim,
    pub(crate) placement: Placement,
    pub(crate) cpu: CpuSettings,
    pub(crate) memory: RefCell<Box<dyn Memory>>,
    pub(crate) witness: Witness,
    /// The scale of a hold: one trip on the slowest transport, so that a hold can lose any race.
    pub(crate) hold_scale: Time,
    processes: Vec<ProcessState>,
    nodes: Vec<NodeWatch>,
    delays: Delays,
    watchdog: Watchdog,
    pub(crate) metrics: HostMetrics,
    pub(crate) pages: pages::PageTable,
    /// What is registered with the transports.
    pub(crate) regions: RegionTable,
    /// What a transport does in each pass of any rank's progress engine.
    pub(crate) every_poll: OnceCell<PollHook>,
}

type PollHook = Box<dyn Fn(&Process)>;

impl Host {
    pub(crate) fn new(
        sim: &Sim,
        placement: Placement,
        cpu: CpuSettings,
        hold_scale: Time,
        observer: Box<dyn Observer>,
    ) -> Self {
        Self {
            sim: sim.clone(),
            cpu,
            memory: RefCell::new(Box::new(SimulatedMemory::default())),
            witness: Witness::new(sim, observer),
            hold_scale,
            processes: placement.ranks().map(ProcessState::new).collect(),
            nodes: (0..placement.nodes).map(|_| NodeWatch::default()).collect(),
            placement,
            delays: Delays::default(),
            watchdog: Watchdog::default(),
            metrics: HostMetrics::default(),
            pages: Default::default(),
            regions: RegionTable::default(),
            every_poll: OnceCell::new(),
        }
    }

    pub(crate) fn observe(&self, observation: Observation<'_>) {
        self.witness.observe(observation, self);
        self.stand_down_if_moving();
    }
}
