//! Assembles the layers and runs a program on them.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use rankle_checkers::{Checkers, Sight, assign_blame};
use rankle_machine::Machine;
use rankle_machine::host::{Memory, Placement, Report, Screen};
use rankle_observation::{Finding, Note, NoteKind, Obstacle};
use rankle_sim_core::{
    Budget, Config, Interrupt, Panic, Restartable, Sim, Steering, Stop, Strategy,
};

use crate::comm::{Comm, Messaging};
use crate::error::Result;
use crate::liberty::Liberties;
use crate::mpi::{BareRank, Job, Mpi, Scrutiny};
use crate::osc::Protocol;
use crate::outcome::{Metrics, Outcome, Output, ProtocolPath};
use crate::settings::{Checks, Cluster, Limits, SettingError, Stack, TransportKind};
use crate::startup::Startup;

/// One run, about to be made. Without a [strategy](Self::strategy) its schedule is nominal.
#[must_use]
pub struct Simulation<'a> {
    cluster: &'a Cluster,
    stack: &'a Stack,
    limits: Limits,
    checks: Checks,
    protocol: Option<Arc<dyn Protocol>>,
    config: Config,
    steering: Steering,
    screen: Screen,
    /// The engine of its latest attempt, which outlives a panic.
    engine: Rc<Cell<Option<Sim>>>,
}

impl<'a> Simulation<'a> {
    /// A run of `stack` on `cluster`.
    pub fn new(cluster: &'a Cluster, stack: &'a Stack) -> Self {
        Self {
            cluster,
            stack,
            limits: Limits::default(),
            checks: Checks::default(),
            protocol: None,
            config: Config::default(),
            steering: Steering::On,
            screen: Screen::default(),
            engine: Rc::default(),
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

    /// Lets `interrupt` stop the run while it is in progress.
    pub fn interrupt(mut self, interrupt: &Interrupt) -> Self {
        self.config.interrupt = interrupt.clone();
        self
    }

    /// Sets where the run is cut short.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets which rules the program of [`run`](Self::run) is held to.
    pub fn checks(self, checks: Checks) -> Self {
        Self { checks, ..self }
    }

    /// Only counts a finding for which `matching` gives the number of any suppression.
    pub fn suppressing(mut self, matching: impl Fn(&Finding) -> Vec<usize> + 'static) -> Self {
        self.screen.suppress = Some(Rc::new(matching));
        self
    }

    /// Has `locate` add the places of each finding, at the instant at which it is made.
    pub fn locating(mut self, locate: impl Fn(&mut Finding) + 'static) -> Self {
        self.screen.locate = Some(Rc::new(locate));
        self
    }

    /// Uses a one-sided protocol of the caller's in place of the stack's.
    pub fn protocol(self, protocol: Arc<dyn Protocol>) -> Self {
        Self { protocol: Some(protocol), ..self }
    }

    /// Runs `program` on every rank. A panic, such as that of an `assert!` in `program`, reaches the
    /// caller as it would from any other function.
    pub fn run<F>(self, program: impl Fn(Mpi) -> F + 'static) -> Result<Outcome, SettingError>
    where
        F: Future<Output = Result> + 'static,
    {
        let program = Rc::new(program);
        let scrutiny =
            if self.checks == Checks::Full { Scrutiny::CallsAndMemory } else { Scrutiny::Basic };
        self.run_lives(None, scrutiny, move |mpi| mpi.live(program.clone()))
    }

    /// Runs ranks that call `MPI_Init` and `MPI_Finalize` themselves, and keep their data in `memory`.
    /// The launch is under `steering`. If that is paused, every run starts alike, and so has the noise
    /// of seed 0.
    pub fn run_guests<F>(
        self,
        memory: Box<dyn Memory>,
        steering: Steering,
        life: impl Fn(Mpi) -> F + Clone + 'static,
    ) -> Result<Outcome, SettingError>
    where
        F: Future<Output = Result> + 'static,
    {
        Self { steering, ..self }.run_lives(Some(memory), Scrutiny::Calls, life)
    }

    /// The same for ranks that bring their own MPI library, on a machine with these `transports`.
    pub fn run_bare<F>(
        self,
        memory: Box<dyn Memory>,
        transports: Vec<TransportKind>,
        steering: Steering,
        life: impl Fn(BareRank) -> F + Clone + 'static,
    ) -> Result<Outcome, SettingError>
    where
        F: Future<Output = Result> + 'static,
    {
        let mut stack = self.stack.clone();
        (stack.transports.loaded, stack.liberties) = (transports, Vec::new());
        Simulation { stack: &stack, steering, ..self }.run_lives(
            Some(memory),
            Scrutiny::ForeignCalls,
            move |mpi| life(BareRank(mpi)),
        )
    }

    /// The library and the devices that it simulates.
    pub fn stack(&self) -> &'a Stack {
        self.stack
    }

    /// Has `run` make the run, and turns a panic into an outcome with [`Obstacle::Internal`] and the
    /// decisions so far. It is for a `run` that is all rankle's own code.
    pub fn run_catching_panics(
        self,
        run: impl FnOnce(Self) -> Result<Outcome, SettingError>,
    ) -> Result<Outcome, SettingError> {
        let engine = self.engine.clone();
        Panic::catch(|| run(self)).unwrap_or_else(|panic| {
            let mut outcome = Outcome::obstructed(Obstacle::Internal, panic.to_string());
            if let Some(summary) = engine.take().map(Sim::abandon) {
                (outcome.digest, outcome.events) = (summary.digest, summary.events);
                (outcome.decisions, outcome.trace) = (summary.decisions, summary.trace);
            }
            Ok(outcome)
        })
    }

    /// Where the ranks would run, if the run can be made. That may be a decision, so it uses up one
    /// of the [attempts](Self::attempts).
    pub fn placement(self) -> Result<Placement, SettingError> {
        self.cluster.validate(self.stack)?;
        Ok(Liberties::new(&self.stack.liberties)
            .place(self.cluster.placement()?, &Sim::new(self.config)))
    }

    /// What stops the run while it is in progress.
    pub fn interrupter(&self) -> &Interrupt {
        &self.config.interrupt
    }

    /// Makes this run again and again. Each attempt takes the decisions that those before it took.
    pub fn attempts(mut self) -> impl FnMut() -> Self {
        let strategy = self.config.strategy.take().map(Restartable::new);
        move || {
            let mut config = Config::default();
            (config.seed, config.traced) = (self.config.seed, self.config.traced);
            config.interrupt = self.config.interrupt.clone();
            config.strategy = strategy.as_ref().map(|it| Box::new(it.attempt()) as _);
            let (protocol, screen) = (self.protocol.clone(), self.screen.clone());
            Self { config, protocol, screen, engine: self.engine.clone(), ..self }
        }
    }

    fn run_lives<F>(
        mut self,
        memory: Option<Box<dyn Memory>>,
        scrutiny: Scrutiny,
        life: impl Fn(Mpi) -> F + Clone + 'static,
    ) -> Result<Outcome, SettingError>
    where
        F: Future<Output = Result> + 'static,
    {
        let (cluster, stack) = (self.cluster, self.stack);
        cluster.validate(stack)?;
        let placement = cluster.placement()?;
        let budget = self.limits.budget(placement.size);
        self.config.budget = budget;
        if self.steering == Steering::Paused {
            self.config.seed = 0;
        }
        let sim = Sim::new(self.config);
        self.engine.set(Some(sim.clone()));
        let protocol = self.protocol.unwrap_or_else(|| stack.protocol());
        let liberties = Liberties::new(&stack.liberties);
        let placement = liberties.place(placement, &sim);
        sim.steer(self.steering);
        let layers =
            Layers::new(sim, cluster, stack, placement.clone(), Job::new(protocol, scrutiny))?;

        let messaging = Messaging::new(layers.startup.clone(), stack, liberties, placement.size);
        let world = Comm::world(messaging, placement.size);
        layers.machine.use_screen(self.screen);
        if let Some(memory) = memory {
            layers.machine.use_memory(memory);
        }
        let (job, late) = (layers.job.clone(), cluster.late_ranks.clone());
        layers.startup.launch(move |process, start| {
            let start = start + late.get(&process.rank().0).copied().unwrap_or_default();
            job.launch(world(&process), start, life.clone());
        });
        let stop = layers.sim.run();
        Ok(layers.conclude(stop, budget))
    }
}

/// The parts of one run that outlive its tasks.
struct Layers {
    sim: Sim,
    machine: Rc<Machine>,
    startup: Rc<Startup>,
    job: Rc<Job>,
}

impl Layers {
    fn new(
        sim: Sim,
        cluster: &Cluster,
        stack: &Stack,
        placement: Placement,
        job: Job,
    ) -> Result<Self, SettingError> {
        let sight = match job.scrutiny {
            Scrutiny::Basic => None,
            Scrutiny::ForeignCalls => Some(Sight::Calls),
            Scrutiny::Calls | Scrutiny::CallsAndMemory => Some(Sight::Whole),
        };
        let checkers = Box::new(Checkers::new(placement.size, sight));
        let machine = Rc::new(Machine::new(&sim, placement, &cluster.machine(stack), checkers)?);
        let startup = Rc::new(Startup::new(&machine, &stack.startup));
        Ok(Self { sim, machine, startup, job: Rc::new(job) })
    }

    /// Says why the ranks did not all finish: as a finding if they never could, or else in words.
    fn explain_unfinished(&self, stop: Stop, budget: Budget) -> Option<String> {
        let exhausted = match stop {
            Stop::EventBudget => format!("{} events", budget.events),
            Stop::TimeBudget => format!("{} of simulated time", budget.time),
            Stop::Halted | Stop::Interrupted => return None,
            _ => {
                let Some(hang) = self.machine.diagnose_hang() else {
                    return Some(
                        "a rank awaits something that is no part of the simulation".into(),
                    );
                };
                self.machine.report(hang);
                return None;
            }
        };
        let waits =
            self.machine.diagnose_hang().map(|hang| format!("; at that moment, {}", hang.message));
        Some(format!("the budget of {exhausted} ran out{}", waits.unwrap_or_default()))
    }

    fn conclude(self, stop: Stop, budget: Budget) -> Outcome {
        let (finished, finish_time) = self.job.finished.get();
        let (cut_short, virtual_time) = if finished == self.machine.placement().size {
            (None, finish_time)
        } else {
            (self.explain_unfinished(stop, budget), self.sim.now())
        };
        let Self { sim, machine, startup, job } = self;
        if stop == Stop::Interrupted {
            machine.obstruct(Obstacle::Interrupted, "the run was interrupted".into());
        }
        let Report { mut findings, suppressed, mut notes, obstacle, paths } = machine.take_report();
        let is_unexplained = findings.is_empty() && cut_short.is_none() && obstacle.is_none();
        if finished < machine.placement().size && is_unexplained && !suppressed.is_empty() {
            let text = "a suppressed finding ended the run, so nothing after it was checked";
            notes.push(Note::new(NoteKind::EndedEarly, text));
        }
        let (obstacle, cause) = obstacle.unzip();
        let (mut samples, bytes) = job.samples.take();
        samples.sort_unstable();
        let picoseconds: u128 = samples.iter().map(|it| u128::from(it.as_ps())).sum();
        let bandwidth =
            (u128::from(bytes) * 1_000_000_000_000).checked_div(picoseconds).unwrap_or(0);
        assign_blame(&mut findings);
        let startup = startup.metrics();
        let metrics = Metrics {
            program_time_ns: virtual_time.as_ns().saturating_sub(startup.init_time_ns),
            latency_ns: samples.get(samples.len() / 2).map_or(0, |median| median.as_ns()),
            bandwidth_bytes_per_s: bandwidth.try_into().unwrap_or(u64::MAX),
            ..startup
        };
        let summary = sim.finish();
        Outcome {
            findings,
            suppressed,
            notes,
            cut_short: cause.or(cut_short),
            obstacle,
            output: Output::default(),
            metrics,
            samples,
            ranks_finished: finished,
            virtual_time,
            paths: paths.into_iter().map(ProtocolPath).collect(),
            digest: summary.digest,
            interleaving: summary.interleaving,
            probes: summary.probes,
            events: summary.events,
            decisions: summary.decisions,
            trace: summary.trace,
        }
    }
}
