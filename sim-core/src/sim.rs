//! The handle through which a model uses the engine.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;
use std::task::{Context, Waker};

use futures_util::FutureExt;

use crate::decision::DELAY_FACTORS;
use crate::executor::{Due, Executor, Suspend};
use crate::{
    Actor, Agent, Budget, Choice, Decision, Digest, Handler, Interrupt, Menu, Panic, Probe, Record,
    RecordId, RecordKind, Rng, Site, Stop, Strategy, TaskId, Time,
};

/// How one run is made.
#[derive(Default)]
#[non_exhaustive]
pub struct Config {
    /// Seeds the model's own noise.
    pub seed: u64,
    /// Answers decisions. Without one, every answer is nominal.
    pub strategy: Option<Box<dyn Strategy>>,
    /// Where the run is cut short.
    pub budget: Budget,
    /// Stops the run from outside.
    pub interrupt: Interrupt,
    /// Whether to keep a causal trace. It changes nothing else about the run.
    pub traced: bool,
}

/// Whether the strategy is asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Steering {
    /// The strategy answers every decision.
    On,
    /// The strategy is not asked, and every answer is nominal.
    Paused,
}

/// What is left of a run.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Summary {
    /// Equal for two runs in which the same things happened at the same times.
    pub digest: Digest,
    /// The same without the times: equal if they happened in the same order.
    pub interleaving: Digest,
    /// The probes that were [reached](Probe::reach), in the order in which they first were.
    pub probes: Vec<Probe>,
    /// How many events there were, as a [`Budget`] counts them.
    pub events: u64,
    /// The answers that differed from nominal, in the order given.
    pub decisions: Vec<Decision>,
    /// The causal trace, if one was kept.
    pub trace: Vec<Record>,
}

/// One simulation. Clones are handles to the same one.
///
/// A task waits for one thing at a time: await each future from here where it is made, and spawn
/// another task for anything that should happen meanwhile.
#[derive(Clone)]
pub struct Sim(Rc<Shared>);

struct Shared {
    executor: RefCell<Executor>,
    handlers: RefCell<Vec<Rc<dyn Handler>>>,
    seed: u64,
    strategy: Option<RefCell<Box<dyn Strategy>>>,
    steering: Cell<Steering>,
    decisions: RefCell<Vec<Decision>>,
    digest: Cell<Digest>,
    interleaving: Cell<Digest>,
    probes: RefCell<Vec<Probe>>,
    trace: Option<RefCell<Vec<Record>>>,
}

/// Tasks and time.
impl Sim {
    /// A simulation at time zero, with no tasks.
    pub fn new(config: Config) -> Self {
        Self(Rc::new(Shared {
            executor: RefCell::new(Executor::new(config.budget, config.interrupt)),
            handlers: RefCell::default(),
            seed: config.seed,
            strategy: config.strategy.map(RefCell::new),
            steering: Cell::new(Steering::On),
            decisions: RefCell::default(),
            digest: Cell::default(),
            interleaving: Cell::default(),
            probes: RefCell::default(),
            trace: config.traced.then(RefCell::default),
        }))
    }

    #[inline]
    pub(crate) fn executor(&self) -> RefMut<'_, Executor> {
        self.0.executor.borrow_mut()
    }

    #[inline]
    pub(crate) fn handlers(&self) -> &RefCell<Vec<Rc<dyn Handler>>> {
        &self.0.handlers
    }

    /// The virtual time.
    #[inline]
    pub fn now(&self) -> Time {
        self.0.executor.borrow().now
    }

    /// The latest deadline that any task has slept for. Nothing is scheduled beyond it.
    pub fn horizon(&self) -> Time {
        self.0.executor.borrow().horizon
    }

    /// Starts a task. It first runs after those that are ready now.
    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) -> TaskId {
        self.executor().spawn(Box::pin(task))
    }

    /// Awaits `inner` as part of the running task, whose events then go straight to it. The futures
    /// that led here are not polled again until it is done, which pays if it waits many times.
    /// Like every wait here, it must be awaited where it is made.
    pub fn nest<T: 'static, F>(&self, inner: F) -> impl Future<Output = T> + use<T, F>
    where
        F: Future<Output = T> + 'static,
    {
        let output = Rc::new(Cell::new(None));
        let shared = output.clone();
        let nested = self.executor().nest(Box::pin(inner.map(move |it| shared.set(Some(it)))));
        async move {
            match nested {
                Ok(suspend) => suspend.await,
                Err(inner) => inner.await,
            }
            output.take().expect("a task goes on when its nested future is done")
        }
    }

    /// The task that is running, if any is.
    #[inline]
    pub fn current(&self) -> Option<TaskId> {
        self.0.executor.borrow().current()
    }

    /// Waits for `duration` of virtual time.
    #[inline]
    pub fn sleep(&self, duration: Time) -> impl Future<Output = ()> + use<> {
        self.sleep_until(self.now() + duration)
    }

    /// The same for a task that only passes time, which the [`horizon`](Self::horizon) leaves out.
    pub fn sleep_aside(&self, duration: Time) -> impl Future<Output = ()> + use<> {
        let (horizon, sleep) = (self.horizon(), self.sleep(duration));
        self.executor().horizon = horizon;
        sleep
    }

    /// Waits until `deadline`, which may have passed.
    #[inline]
    pub fn sleep_until(&self, deadline: Time) -> impl Future<Output = ()> + use<> {
        self.executor().sleep_until(deadline)
    }

    /// Waits, at no cost in events, until another task calls [`wake`](Self::wake).
    #[inline]
    pub fn park(&self) -> impl Future<Output = ()> + use<> {
        self.executor().park();
        Suspend::ONCE
    }

    /// Resumes `task` if it is parked, and does nothing otherwise.
    #[inline]
    pub fn wake(&self, task: TaskId) {
        self.executor().wake(task);
    }

    /// Lets every ready task run, and those that they wake, without moving the clock.
    #[inline]
    pub fn yield_now(&self) -> impl Future<Output = ()> + use<> {
        self.executor().yield_now()
    }

    /// Counts work that takes no virtual time against the event budget, so that it too must end.
    #[inline]
    pub fn spend(&self, events: u64) -> impl Future<Output = ()> + use<> {
        self.executor().spend(events)
    }

    /// Ends the run when the running task next waits.
    pub fn halt(&self) {
        self.executor().halted = true;
    }

    /// Runs tasks until none can, or until the run is halted or out of budget.
    pub fn run(&self) -> Stop {
        let mut context = Context::from_waker(Waker::noop());
        loop {
            let next = self.executor().resume();
            let mut running = match next {
                Ok(Due::Task(task)) => Some(task),
                Ok(Due::Callback(callback)) => {
                    self.call(callback);
                    None
                }
                Err(stop) => return stop,
            };
            while let Some(mut task) = running {
                // A finished task is dropped while it still counts as running.
                let unfinished = task.as_mut().poll(&mut context).is_pending().then_some(task);
                running = self.executor().suspend(unfinished);
            }
        }
    }

    /// Drops the unfinished tasks, whose handles would keep the simulation alive, and sums it up.
    pub fn finish(self) -> Summary {
        let unfinished = self.executor().take_unfinished();
        drop(unfinished);
        self.0.handlers.take().iter().for_each(|handler| handler.clear());
        self.absorb(0);
        Summary {
            digest: self.0.digest.get(),
            interleaving: self.0.interleaving.get(),
            probes: self.0.probes.take(),
            events: self.0.executor.borrow().events,
            decisions: self.0.decisions.borrow().clone(),
            trace: self.0.trace.as_ref().map(RefCell::take).unwrap_or_default(),
        }
    }

    /// The same after a panic, even one that came after [`finish`](Self::finish).
    pub fn abandon(self) -> Summary {
        let unfinished = self.executor().take_unfinished();
        for task in unfinished {
            // The broken state may fail a task's destructors too. The first panic is the one to report.
            let _ = Panic::catch(|| drop(task));
        }
        self.finish()
    }
}

/// Chance.
impl Sim {
    /// Picks one of `options` alternatives. The nominal one is 0.
    #[inline]
    pub fn choose(&self, agent: &Agent, site: &'static Site, options: u8) -> u8 {
        let answer = self.ask(agent, site, Menu::Alternatives(options));
        if answer != 0 {
            self.record(agent.actor(), RecordKind::Decision, None, || site.story.to_owned());
        }
        answer
    }

    /// Picks a delay: nominally none, or else 1, 4, 16, 64 or 1,024 times `scale`.
    #[inline]
    pub fn delay(&self, agent: &Agent, site: &'static Site, scale: Time) -> Time {
        let answer = self.ask(agent, site, Menu::Delays);
        let delay = scale * DELAY_FACTORS[usize::from(answer)];
        if answer != 0 {
            let text = || format!("{} by {}", site.story, delay.rounded());
            self.record(agent.actor(), RecordKind::Decision, None, text);
        }
        delay
    }

    #[inline]
    fn ask(&self, agent: &Agent, site: &'static Site, menu: Menu) -> u8 {
        let Some(strategy) = &self.0.strategy else { return 0 };
        let choice = Choice::next(agent, site, menu);
        if self.0.steering.get() == Steering::Paused {
            return 0;
        }
        let answer = strategy.borrow_mut().choose(&choice);
        if answer == 0 || answer > menu.last() {
            return 0;
        }
        self.0.decisions.borrow_mut().push(Decision { at: choice.key(), choice: answer });
        answer
    }

    /// Pauses or resumes the strategy. A model pauses it to see whether a stall is of its making.
    pub fn steer(&self, steering: Steering) {
        self.0.steering.set(steering);
    }

    /// The model's own noise. Each name and number is a stream of its own, apart from the schedule.
    pub fn noise(&self, name: &str, number: u32) -> Rng {
        Rng::numbered(self.0.seed, name, number)
    }
}

/// The account of the run.
impl Sim {
    /// Mixes `what`, and the time, into the digest.
    #[inline]
    pub fn absorb(&self, what: u64) {
        self.0.digest.set(self.0.digest.get().with(self.now().as_ps()).with(what));
        self.0.interleaving.update(|order| order.with(what));
    }

    #[inline]
    pub(crate) fn probes(&self) -> RefMut<'_, Vec<Probe>> {
        self.0.probes.borrow_mut()
    }

    /// Whether a trace is kept, and so whether a record that is costly to prepare is worth it.
    pub fn is_traced(&self) -> bool {
        self.0.trace.is_some()
    }

    /// Lets `change` add to the running task's latest record, if that is of this instant.
    #[inline]
    pub fn amend(&self, change: impl FnOnce(&mut Record)) {
        let Some(trace) = &self.0.trace else { return };
        let latest = self.executor().lineage().and_then(|lineage| lineage.cause);
        let mut trace = trace.borrow_mut();
        let record = latest.map(|id| &mut trace[id.index()]);
        if let Some(record) = record.filter(|record| record.time == self.now()) {
            change(record);
        }
    }

    /// Adds to the trace, if one is kept; `text` is not called otherwise. Records with the same
    /// `subject` tell of the same piece of work.
    #[inline]
    pub fn record(
        &self,
        actor: Actor,
        kind: RecordKind,
        subject: Option<u64>,
        text: impl FnOnce() -> String,
    ) -> Option<RecordId> {
        let trace = self.0.trace.as_ref()?;
        let text = text();
        let (mut trace, mut executor) = (trace.borrow_mut(), self.executor());
        let id = RecordId::new(trace.len());
        let lineage = executor.lineage().map(|lineage| lineage.advance(id)).unwrap_or_default();
        let (time, cause, woken_by) = (executor.now, lineage.cause, lineage.woken_by);
        let (object, detail) = Default::default();
        trace.push(Record { time, actor, kind, subject, object, text, detail, cause, woken_by });
        Some(id)
    }
}
