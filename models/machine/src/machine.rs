//! The parts of a machine, put together.

use std::rc::Rc;

use rankle_observation::{Finding, Observer, Obstacle, Rank};
use rankle_sim_core::{Readings, Sim, Time};

use crate::daemon::{DaemonMetrics, Daemons};
use crate::fabric::{Fabric, FabricMetrics};
use crate::host::{Host, HostMetrics, Memory, Placement, Process, Report, Screen};
use crate::pmix::Pmix;
use crate::transport::Network;
use crate::{MachineSettings, SettingError};

/// The nodes of one job, with their processes, transports, daemons and PMIx servers.
pub struct Machine {
    host: Rc<Host>,
    fabric: Rc<Fabric>,
    network: Network,
    daemons: Rc<Daemons>,
    pmix: Rc<Pmix>,
}

impl Machine {
    /// A machine in `sim`, with a process for each rank of `placement`. `observer` judges the run.
    pub fn new(
        sim: &Sim,
        placement: Placement,
        settings: &MachineSettings,
        observer: Box<dyn Observer>,
    ) -> Result<Self, SettingError> {
        let nodes = placement.nodes;
        settings.validate(nodes)?;
        let network = |name, settings, nodes| Rc::new(Fabric::new(sim, name, settings, nodes));
        let fabric = network("fabric", &settings.fabric, settings.fabric_nodes(nodes));
        let management = match &settings.management {
            Some(management) => network("management", management, settings.daemons.count(nodes)),
            None => fabric.clone(),
        };
        let daemons = Rc::new(Daemons::new(sim, settings.daemons, nodes, management));
        let pmix = Rc::new(Pmix::new(settings.pmix, settings.fence, &placement, &daemons));
        let hold_scale = settings.transports.slowest_trip(&settings.fabric);
        let host = Rc::new(Host::new(sim, placement, settings.cpu, hold_scale, observer));
        let network = Network::new(&host, &fabric, &settings.transports);
        Ok(Self { host, fabric, network, daemons, pmix })
    }

    /// Keeps the application memory of the processes in `memory`, and not in the simulator.
    pub fn use_memory(&self, memory: Box<dyn Memory>) {
        self.host.memory.replace(memory);
    }

    /// Passes each finding through `screen`.
    pub fn use_screen(&self, screen: Screen) {
        self.host.witness.screen.replace(screen);
    }

    /// Where each rank runs.
    #[inline]
    pub fn placement(&self) -> &Placement {
        &self.host.placement
    }

    /// The process of `rank`, if the job has that rank.
    pub fn process(&self, rank: Rank) -> Option<Process> {
        (rank.0 < self.placement().size).then(|| Process::new(&self.host, rank))
    }

    /// The transports.
    #[inline]
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The store through which processes learn each other's addresses.
    pub fn pmix(&self) -> &Rc<Pmix> {
        &self.pmix
    }

    /// Starts the daemons down their tree, with `extra_bytes` more than usual in the launch message.
    /// Each then calls `fork` for its processes, with the time at which each is to start running.
    pub fn launch(&self, extra_bytes: u64, fork: impl Fn(Process, Time) + 'static) {
        self.daemons.launch(&self.host, extra_bytes, Box::new(fork));
    }

    /// Asks the observer who waits for what, if any rank does.
    pub fn diagnose_hang(&self) -> Option<Finding> {
        self.host.witness.diagnose_hang()
    }

    /// Reports a finding that concerns the whole job.
    pub fn report(&self, finding: Finding) {
        self.host.witness.report(finding);
    }

    /// Ends the run for something that is not the program's fault or the runtime's.
    pub fn obstruct(&self, obstacle: Obstacle, cause: String) {
        self.host.witness.obstruct(obstacle, cause);
    }

    /// Takes out what has been reported of the run.
    pub fn take_report(&self) -> Report {
        self.host.witness.take_report()
    }

    /// What each component has counted so far.
    pub fn metrics(&self) -> Readings {
        let common =
            common_metrics(&self.daemons.metrics, &self.fabric.metrics, &self.host.metrics);
        self.network.add_metrics(common)
    }

    /// The metrics of any machine before it runs: the same names in the same order, all zero.
    pub fn initial_metrics() -> Readings {
        let (daemons, fabric, host) = Default::default();
        Network::add_initial_metrics(common_metrics(&daemons, &fabric, &host))
    }
}

fn common_metrics(daemons: &DaemonMetrics, fabric: &FabricMetrics, host: &HostMetrics) -> Readings {
    Readings::default().and(&daemons.readings()).and(&fabric.readings()).and(&host.readings())
}
