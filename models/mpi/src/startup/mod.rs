//! `MPI_Init` as a client of PMIx: the modex, the choice of a PML, and how a rank learns an address.

mod pml;
mod pml_settings;
mod settings;
mod wire_up;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rankle_machine::Machine;
use rankle_machine::host::{Placement, Process};
use rankle_machine::pmix::{Fence, Pmix};
use rankle_machine::transport::Network;
use rankle_observation::Rank;
use rankle_sim_core::{Site, Time};
use smallvec::SmallVec;

pub use pml_settings::{Pml, PmlCheck, PmlCheckers, PmlPriorities, PmlSettings};
pub use settings::{ClosingBarrier, Modex, SlowPeer, StartupSettings};

use crate::error::Result;
use crate::outcome::Metrics;

static OPEN: Site = Site::new("open", "is held back, while it opens its components,");

/// The phases of start-up, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Starting the daemons and the ranks.
    Launch,
    /// Opening components, and committing keys.
    Open,
    /// The first fence.
    Modex,
    /// Adding peers.
    AddProcs,
    /// The closing fence.
    Barrier,
}

pub(crate) struct Startup {
    settings: StartupSettings,
    machine: Rc<Machine>,
    /// For each rank, the remote peers that it has added at first contact, in order.
    added: Vec<RefCell<SmallVec<[Rank; 4]>>>,
    /// When a rank last finished each [`Phase`].
    phase_ends: [Cell<Time>; 5],
}

impl Startup {
    pub(crate) fn new(machine: &Rc<Machine>, settings: &StartupSettings) -> Self {
        Self {
            settings: settings.clone(),
            machine: machine.clone(),
            added: machine.placement().ranks().map(|_| RefCell::default()).collect(),
            phase_ends: Default::default(),
        }
    }

    pub(crate) fn machine(&self) -> &Rc<Machine> {
        &self.machine
    }

    pub(crate) fn finish(&self, phase: Phase, now: Time) {
        self.phase_ends[phase as usize].set(now);
    }

    #[inline]
    pub(crate) fn network(&self) -> &Network {
        self.machine.network()
    }

    #[inline]
    fn placement(&self) -> &Placement {
        self.machine.placement()
    }

    fn pmix(&self) -> &Rc<Pmix> {
        self.machine.pmix()
    }

    /// Launches the job. `fork` starts a rank, which is to reach `MPI_Init` at the given time.
    pub(crate) fn launch(&self, fork: impl Fn(Process, Time) + 'static) {
        let shipped =
            if self.settings.modex == Modex::InstantOn { self.placement().nodes } else { 0 };
        self.machine.launch(self.settings.address_bytes.0.saturating_mul(shipped.into()), fork);
    }

    /// The body of `MPI_Init`.
    pub(crate) async fn init(&self, process: &Process) -> Result {
        self.finish(Phase::Launch, process.sim().now());

        let opening = self.settings.pml.open * self.viable_pmls(process.node()).len() as u64;
        self.network().open(process)?;
        process.charge(opening + process.delay(&OPEN, self.settings.daemons.fork));
        process.settle().await;
        self.put_addresses(process);
        self.put_pml(process);
        self.pmix().commit(process).await;
        self.finish(Phase::Open, process.sim().now());

        let modex = match self.settings.modex {
            Modex::Full => Some(Fence::Collect),
            Modex::Background => Some(Fence::CollectInBackground),
            Modex::BarrierThenDirect => Some(Fence::Barrier),
            Modex::Direct | Modex::InstantOn => None,
        };
        if let Some(fence) = modex {
            self.pmix().fence(process, fence).await;
        }
        self.finish(Phase::Modex, process.sim().now());

        // What few ranks wait in is boxed, so that the others are small.
        Box::pin(self.check_pml_at_init(process)).await?;
        self.add_own_node(process).await;
        if self.adds_everyone() {
            Box::pin(self.add_other_nodes(process)).await?;
        }
        if self.network().connects_statically() {
            Box::pin(self.connect_statically(process)).await?;
        }
        self.finish(Phase::AddProcs, process.sim().now());

        if self.settings.closing_barrier == ClosingBarrier::Awaited {
            self.pmix().fence(process, Fence::Barrier).await;
        }
        self.finish(Phase::Barrier, process.sim().now());
        Ok(())
    }

    /// What start-up cost, with what the machine has counted. A phase lasts from when the last rank
    /// finished the one before until the last rank finishes it, so the phases add up to the whole.
    pub(crate) fn metrics(&self) -> Metrics {
        let mut init_time_ns = 0;
        let [launch, open, modex, add_procs, barrier] = self.phase_ends.each_ref().map(|end| {
            let phase = end.get().as_ns().saturating_sub(init_time_ns);
            init_time_ns += phase;
            phase
        });
        Metrics {
            init_time_ns,
            launch_time_ns: launch,
            open_time_ns: open,
            modex_time_ns: modex,
            add_procs_time_ns: add_procs,
            barrier_time_ns: barrier,
            ..Metrics::of_machine(self.machine.metrics())
        }
    }
}
