//! Assembles the layers and runs a program on them.

use std::rc::Rc;
use std::sync::Arc;

use rankle_sim_core::{Config, Sim, Stop, Strategy};

use crate::check::{self, Checkers};
use crate::comm::{Comm, Messaging};
use crate::error::Result;
use crate::fabric::Fabric;
use crate::host::{Host, Process};
use crate::mpi::{Job, Mpi};
use crate::osc::Protocol;
use crate::outcome::{Metrics, Outcome, ProtocolPath};
use crate::settings::{Cluster, Limits, SettingError, Stack};
use crate::startup::AddressBook;
use crate::transport::Network;

/// One run, about to be made. Without a [strategy](Self::strategy) its schedule is nominal.
#[must_use]
pub struct Simulation<'a> {
    cluster: &'a Cluster,
    stack: &'a Stack,
    limits: Limits,
    protocol: Option<Arc<dyn Protocol>>,
    config: Config,
}

impl<'a> Simulation<'a> {
    /// A run of `stack` on `cluster`.
    pub fn new(cluster: &'a Cluster, stack: &'a Stack) -> Self {
        Self {
            cluster,
            stack,
            limits: Limits::default(),
            protocol: None,
            config: Config::default(),
        }
    }

    /// Seeds the cluster's own noise.
    pub fn seed(mut self, seed: u64) -> Self {
        self.config.seed = seed;
        self
    }

    /// Lets `strategy` steer the schedule.
    pub fn strategy(mut self, strategy: impl Strategy + 'static) -> Self {
        self.config.strategy = Some(Box::new(strategy));
        self
    }

    /// Keeps a causal trace.
    pub fn traced(mut self) -> Self {
        self.config.traced = true;
        self
    }

    /// Sets where the run is cut short.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Uses a one-sided protocol of the caller's in place of the stack's.
    pub fn protocol(self, protocol: Arc<dyn Protocol>) -> Self {
        Self { protocol: Some(protocol), ..self }
    }

    /// Runs `program` on every rank.
    pub fn run<F>(mut self, program: impl Fn(Mpi) -> F + 'static) -> Result<Outcome, SettingError>
    where
        F: Future<Output = Result> + 'static,
    {
        let (cluster, stack) = (self.cluster, self.stack);
        let placement = cluster.placement()?;
        stack.validate()?;
        self.config.budget = self.limits.budget(placement.size);
        let budget = self.config.budget;

        let sim = Sim::new(self.config);
        let fabric = Rc::new(Fabric::new(&sim, cluster.fabric, placement.nodes));
        let hold_scale = stack.transports.slowest_trip(&cluster.fabric);
        let checkers = Box::new(Checkers::new(placement.size));
        let host = Rc::new(Host::new(&sim, placement, cluster.cpu, hold_scale, checkers));
        let addresses = AddressBook { network: Network::new(&host, &fabric, &stack.transports) };
        let messaging = Rc::new(Messaging::new(addresses, stack.collectives, placement.size));
        let job = Rc::new(Job::new(self.protocol.unwrap_or_else(|| stack.protocol())));
        let program = Rc::new(program);
        let processes = placement.ranks().map(|rank| Process::new(&host, rank));
        Comm::world(&messaging, processes).for_each(|world| job.launch(world, &program));

        let stop = sim.run();
        let (finished, finish_time) = job.finished.get();
        let all_finished = finished == placement.size;
        let hang =
            (!all_finished && stop != Stop::Halted).then(|| host.witness.diagnose_hang()).flatten();
        let exhausted = match stop {
            _ if all_finished => None,
            Stop::EventBudget => Some(format!("the budget of {} events ran out", budget.events)),
            Stop::TimeBudget => {
                Some(format!("the budget of {} of simulated time ran out", budget.time))
            }
            _ => None,
        };
        let cut_short = match (exhausted, hang) {
            (Some(cause), Some(hang)) => Some(format!("{cause}: {}", hang.message)),
            (None, Some(hang)) => {
                host.witness.report(hang);
                None
            }
            (None, None) if !all_finished && stop == Stop::Idle => {
                Some("a rank awaits something that is no part of the simulation".into())
            }
            (cause, None) => cause,
        };
        let mut findings = host.witness.findings.take();
        check::assign_blame(&mut findings);
        let virtual_time = if all_finished { finish_time } else { sim.now() };
        let summary = sim.finish();
        Ok(Outcome {
            findings,
            cut_short,
            metrics: Metrics {
                fabric_packets: fabric.packets.get(),
                fabric_bytes: fabric.bytes.get(),
                lock_retries: host.watchdog.retries.get(),
            },
            virtual_time,
            paths: host.witness.paths.take().into_iter().map(ProtocolPath).collect(),
            digest: summary.digest,
            events: summary.events,
            decisions: summary.decisions,
            trace: summary.trace,
        })
    }
}
