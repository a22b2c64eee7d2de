//! The machine, driven through its public interface with no MPI.
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests fail as tests do")]

mod nic;
mod pmix;
mod terms;
mod transports;

use std::cell::Cell;
use std::rc::Rc;

use rankle_machine::host::{Placement, Process};
use rankle_machine::transport::TransportKind;
use rankle_machine::{Machine, MachineSettings};
use rankle_sim_core::{Config, RandomDelays, Sim};

/// A job of `ranks` on `nodes`.
struct Job {
    ranks: u32,
    nodes: u32,
    settings: MachineSettings,
    /// Seeds random delays. Without it the schedule is nominal.
    seed: Option<u64>,
}

impl Job {
    fn new(ranks: u32, nodes: u32) -> Self {
        Self { ranks, nodes, settings: MachineSettings::default(), seed: None }
    }

    /// Two ranks that reach each other through `kind` alone.
    fn over(kind: TransportKind) -> Self {
        let mut job = Self::new(2, if kind == TransportKind::SharedMemory { 1 } else { 2 });
        job.settings.transports.loaded = vec![kind];
        job
    }

    /// Launches `program` on every rank. Returns the machine, and how many ranks finished. A rank
    /// that has finished goes on making progress for the others.
    fn attempt(&self, program: impl AsyncFn(&Machine, &Process) + 'static) -> (Rc<Machine>, u32) {
        let mut config = Config::default();
        config.strategy = self.seed.map(|seed| Box::new(RandomDelays::new(seed)) as _);
        let (sim, placement) = (Sim::new(config), Placement::even(self.ranks, self.nodes));
        let machine = Rc::new(Machine::new(&sim, placement, &self.settings, Box::new(())).unwrap());
        let shared = Rc::new((machine.clone(), program, Cell::new(0)));
        let launched = shared.clone();
        machine.launch(0, move |process, start| {
            let shared = launched.clone();
            process.sim().clone().spawn(async move {
                let (machine, program, finished) = &*shared;
                process.sim().sleep_until(start).await;
                machine.network().open(&process).unwrap();
                program(machine, &process).await;
                finished.update(|ranks| ranks + 1);
                process.progress_until(|| false).await;
            });
        });
        sim.run();
        sim.finish();
        (machine, shared.2.get())
    }

    /// The same, where every rank must finish.
    fn run(&self, program: impl AsyncFn(&Machine, &Process) + 'static) -> Rc<Machine> {
        let (machine, finished) = self.attempt(program);
        assert_eq!((finished, machine.take_report().findings), (self.ranks, vec![]));
        machine
    }
}

#[test]
fn every_machine_has_the_same_metrics_in_the_same_order() {
    let names =
        |readings: rankle_sim_core::Readings| Vec::from_iter(readings.iter().map(|it| it.0));
    for kind in [TransportKind::Tcp, TransportKind::Ugni] {
        let machine = Job::over(kind).run(async |_, _| {});
        assert_eq!(names(machine.metrics()), names(Machine::initial_metrics()));
    }
}

#[test]
fn settings_that_cannot_be_simulated_are_refused_by_name() {
    let refused = |adjust: fn(&mut MachineSettings)| {
        let (sim, mut settings) = (Sim::new(Config::default()), MachineSettings::default());
        adjust(&mut settings);
        Machine::new(&sim, Placement::even(2, 2), &settings, Box::new(())).err().unwrap().path
    };
    assert_eq!(refused(|it| it.daemons.radix = 1), "stack.startup.daemons.radix");
    assert_eq!(refused(|it| it.transports.tcp.max_send.0 = 8), "stack.transports.tcp.max_send");
}
