//! The threads of a process. Each has a CPU of its own, and all share one progress engine.
//!
//! Handles to communicators and windows pass freely between threads, so the running thread is known
//! by its task. A background task counts as the thread whose progress ran it.

use std::cell::Cell;

use rankle_observation::{Observation, Rank, ThreadId};
use rankle_sim_core::{Agent, Sim, TaskId, Time};

use super::{Process, Wait};

pub(super) struct ThreadState {
    pub(super) number: u8,
    pub(super) agent: Agent,
    /// The ordinal of the call that it is in, or was last in.
    pub(super) call: Cell<u32>,
    /// How many attempts that call has had to make again.
    pub(super) retries: Cell<Wait>,
    /// Whether it has made progress since its polling loop, if it is in one, began this round.
    pub(super) has_polled: Cell<bool>,
    pub(super) busy_until: Cell<Time>,
    /// Its task, while it has nothing to poll.
    pub(super) idle: Cell<Option<TaskId>>,
    /// Its task, while it is in a polling loop that nothing has disturbed.
    pub(super) undisturbed: Cell<Option<TaskId>>,
}

impl ThreadState {
    pub(super) fn new(rank: Rank, number: u8) -> Self {
        Self {
            number,
            agent: Agent::new(ThreadId { rank, number }.actor()),
            call: Cell::new(0),
            retries: Cell::default(),
            has_polled: Cell::new(false),
            busy_until: Cell::default(),
            idle: Cell::new(None),
            undisturbed: Cell::new(None),
        }
    }

    pub(super) fn wake(&self, sim: &Sim) {
        if self.undisturbed.get().is_some_and(|task| Some(task) != sim.current()) {
            self.undisturbed.set(None);
        }
        if let Some(task) = self.idle.take() {
            sim.wake(task);
        }
    }
}

/// What a process has once it has started a second thread.
pub(super) struct Helpers {
    /// From thread 1 on. One that has ended keeps its place, and so its count of decisions.
    pub(super) threads: Vec<ThreadState>,
    /// The task of each running thread, from the main one on.
    tasks: [Cell<Option<TaskId>>; ThreadId::PER_RANK_MAX],
    /// The thread that last made progress.
    pub(super) poller: Cell<u8>,
}

impl Helpers {
    pub(super) fn running(&self, sim: &Sim) -> Option<&ThreadState> {
        let task = sim.current();
        let own = task.and_then(|_| self.tasks.iter().position(|its| its.get() == task));
        self.threads.get(own.unwrap_or(self.poller.get().into()).checked_sub(1)?)
    }
}

impl Process {
    /// The thread that is running.
    pub fn thread_id(&self) -> ThreadId {
        ThreadId { rank: self.rank(), number: self.thread().number }
    }

    /// Starts a thread, unless the process has all that it may.
    pub fn spawn_thread(&self, body: impl Future<Output = ()> + 'static) -> Option<ThreadId> {
        let (rank, sim) = (self.rank(), self.sim());
        let helpers = self.state().helpers.get_or_init(|| {
            let numbers = 1..ThreadId::PER_RANK_MAX as u8;
            let threads = numbers.map(|number| ThreadState::new(rank, number)).collect();
            let tasks = [const { Cell::new(None) }; _];
            let helpers = Helpers { threads, tasks, poller: Cell::new(0) };
            helpers.tasks[0].set(sim.current());
            Box::new(helpers)
        });
        let number = helpers.tasks.iter().position(|task| task.get().is_none())?;
        let process = self.clone();
        self.host.observe(Observation::ThreadStarted);
        helpers.tasks[number].set(Some(sim.spawn(async move {
            body.await;
            process.host.observe(Observation::ThreadEnded);
            process.state().helpers.get().iter().for_each(|all| all.tasks[number].set(None));
            process.host.wake(rank);
        })));
        Some(ThreadId { rank, number: number as u8 })
    }

    /// Whether any thread but the main one is alive.
    pub fn has_helpers(&self) -> bool {
        let helpers = self.state().helpers.get();
        helpers.is_some_and(|all| all.tasks[1..].iter().any(|task| task.get().is_some()))
    }

    /// Waits outside the progress engine, for something that wakes it.
    pub async fn block_until(&self, mut done: impl FnMut() -> bool) {
        while !done() {
            self.idle().await;
        }
    }
}
