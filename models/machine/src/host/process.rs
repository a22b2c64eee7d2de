//! One rank's CPU and progress engine.
//!
//! CPU time is charged first and slept off later, so that starting a transfer needs no `await`.
//! Progress is explicit: work that needs a rank's CPU, such as a completion callback or a socket
//! read, waits in [`Process::turn`] until that rank calls [`Process::progress`].

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use rankle_observation::{Blame, CallId, Finding, FindingKind, Operation, Rank};
use rankle_sim_core::{Agent, Callback, RecordKind, Sim, Site, TaskId, Time};
use smallvec::SmallVec;

use super::thread::{Helpers, ThreadState};
use super::{Atomic, CpuSettings, Host, Location, OnBehalfOf, Placement};
use crate::fabric::Node;

static POLL: Site = Site::new("poll", "is held back, before it polls,");
static CPU_ACCESS: Site = Site::new("cpu-access", "is held back, before it touches shared memory,");

pub(super) struct ProcessState {
    main: ThreadState,
    pub(super) helpers: OnceCell<Box<Helpers>>,
    /// How many calls its threads have begun.
    calls: Cell<u32>,
    queue: RefCell<SmallVec<[Work; 2]>>,
}

/// What waits for the next pass of a progress engine.
#[derive(Clone, Copy)]
enum Work {
    Task(TaskId),
    Callback(Callback),
}

impl ProcessState {
    pub(super) fn new(rank: Rank) -> Self {
        Self {
            main: ThreadState::new(rank, 0),
            helpers: OnceCell::new(),
            calls: Cell::new(0),
            queue: RefCell::default(),
        }
    }
}

impl Host {
    /// Makes the idle threads of `rank` look again at what they wait for.
    pub(crate) fn wake(&self, rank: Rank) {
        let state = &self.processes[rank.index()];
        state.main.wake(&self.sim);
        if let Some(helpers) = state.helpers.get() {
            helpers.threads.iter().for_each(|thread| thread.wake(&self.sim));
        }
    }
}

/// A rank's CPU, as the runtime uses it.
#[derive(Clone)]
pub struct Process {
    pub(crate) host: Rc<Host>,
    rank: Rank,
}

impl Process {
    pub(crate) fn new(host: &Rc<Host>, rank: Rank) -> Self {
        Self { host: host.clone(), rank }
    }

    /// Its rank in `MPI_COMM_WORLD`.
    pub fn rank(&self) -> Rank {
        self.rank
    }

    /// Another process of the same job.
    pub fn peer(&self, rank: Rank) -> Self {
        Self::new(&self.host, rank)
    }

    /// The simulation that it is in.
    pub fn sim(&self) -> &Sim {
        &self.host.sim
    }

    /// Where every rank of the job runs.
    pub fn placement(&self) -> &Placement {
        &self.host.placement
    }

    /// What things cost its CPU.
    pub fn cpu(&self) -> &CpuSettings {
        &self.host.cpu
    }

    /// Makes its idle threads look again at what they wait for.
    pub fn wake(&self) {
        self.host.wake(self.rank);
    }

    /// The node that it runs on.
    pub fn node(&self) -> Node {
        self.host.placement.node(self.rank)
    }

    /// Whether it can share memory with `other`.
    pub fn shares_node(&self, other: Rank) -> bool {
        self.host.placement.same_node(self.rank, other)
    }

    pub(super) fn state(&self) -> &ProcessState {
        &self.host.processes[self.rank.index()]
    }

    #[inline]
    pub(super) fn thread(&self) -> &ThreadState {
        let state = self.state();
        state.helpers.get().and_then(|helpers| helpers.running(self.sim())).unwrap_or(&state.main)
    }

    /// Who takes the decisions of the running thread.
    pub fn agent(&self) -> &Agent {
        &self.thread().agent
    }

    /// The call that the running thread is in, or was last in.
    pub fn call(&self) -> CallId {
        let thread = self.thread();
        CallId { rank: self.rank, ordinal: thread.call.get(), thread: thread.number }
    }

    /// The call that it will make next.
    pub fn next_call(&self) -> CallId {
        CallId { ordinal: self.state().calls.get().wrapping_add(1), ..self.call() }
    }

    /// Starts the next call of the running thread, which gives its decisions new keys.
    pub fn begin_call(&self) {
        let (calls, thread) = (&self.state().calls, self.thread());
        calls.update(|calls| calls.wrapping_add(1));
        thread.call.set(calls.get());
        thread.retries.take();
        self.host.end_retries(self.rank);
        thread.agent.advance();
    }

    /// Ends the job, as when a library's assertion fails in `function`.
    pub fn abort(&self, function: &'static str, cause: &str) {
        let message = format!("{} aborted in {function}: {cause}", self.thread_id());
        let finding = Finding::new(FindingKind::RuntimeError, Blame::Runtime, message);
        self.host.witness.abort(finding.involving(self.call(), function));
    }

    /// Asks the schedule for a delay to something that this rank sets in motion.
    pub fn delay(&self, site: &'static Site, scale: Time) -> Time {
        let delay = self.sim().delay(self.agent(), site, scale);
        if delay > Time::ZERO {
            self.note_delay(delay);
        }
        delay
    }

    /// Lets the schedule take the CPU away for a while.
    pub fn hold(&self, site: &'static Site) {
        self.charge(self.delay(site, self.host.hold_scale));
    }

    /// Books CPU time, and returns when the CPU will be free again.
    pub fn charge(&self, cost: Time) -> Time {
        let busy_until = &self.thread().busy_until;
        busy_until.set(busy_until.get().max(self.sim().now()) + cost);
        busy_until.get()
    }

    /// Books the time of a `memcpy`.
    pub fn charge_copy(&self, bytes: u64) -> Time {
        self.charge(self.host.cpu.copy.time(bytes))
    }

    /// Waits until the CPU has done all that was booked.
    pub async fn settle(&self) {
        let busy_until = &self.thread().busy_until;
        while busy_until.get() > self.sim().now() {
            self.sim().sleep_until(busy_until.get()).await;
        }
    }

    /// Suspends a background task until it runs inside this rank's progress engine.
    pub fn turn(&self) -> impl Future<Output = ()> + use<> {
        self.state().queue.borrow_mut().extend(self.sim().current().map(Work::Task));
        self.wake();
        self.sim().park()
    }

    /// The same for a callback.
    #[inline]
    pub(crate) fn call_in_turn(&self, callback: Callback) {
        self.state().queue.borrow_mut().push(Work::Callback(callback));
        self.wake();
    }

    /// One pass of the progress engine: handles the messages and completions that have come.
    pub async fn progress(&self) {
        self.poll().await;
        self.settle().await;
    }

    /// The same, without waiting for the CPU time that the handlers have booked.
    async fn poll(&self) {
        let (sim, thread) = (self.sim(), self.thread());
        thread.has_polled.set(true);
        self.hold(&POLL);
        self.charge(self.host.cpu.poll);
        self.settle().await;
        if let Some(hook) = self.host.every_poll.get() {
            hook(self);
            self.settle().await;
        }
        if !self.has_work() {
            return;
        }
        let helpers = || self.state().helpers.get();
        helpers().iter().for_each(|all| all.poller.set(thread.number));
        let mut are_tasks_due = false;
        for work in self.state().queue.take() {
            match work {
                Work::Task(task) => sim.wake(task),
                Work::Callback(callback) => {
                    if are_tasks_due {
                        sim.yield_now().await;
                    }
                    sim.call(callback);
                }
            }
            are_tasks_due = matches!(work, Work::Task(_));
        }
        sim.yield_now().await;
        // The pass may have brought what another thread waits for.
        helpers().iter().for_each(|_| self.wake());
    }

    /// Makes progress for as long as `done` is false, and not at all if it is true. `done` may
    /// depend on this rank's [`Block`](super::Block)s and on what its progress engine does.
    #[expect(clippy::manual_async_fn, reason = "an async fn would hold its arguments twice")]
    pub fn progress_until(&self, mut done: impl FnMut() -> bool) -> impl Future<Output = ()> {
        async move {
            while !done() {
                if self.has_work() { self.progress().await } else { self.idle().await }
            }
        }
    }

    /// The same, but it goes on before the CPU is through with the last pass, and says when that will
    /// be. A caller that only books more CPU time then saves an event.
    #[expect(clippy::manual_async_fn, reason = "an async fn would hold its arguments twice")]
    pub fn poll_until(&self, mut done: impl FnMut() -> bool) -> impl Future<Output = Time> {
        async move {
            let mut settled = Time::ZERO;
            while !done() {
                if self.has_work() {
                    self.poll().await;
                    settled = self.thread().busy_until.get();
                } else {
                    self.idle().await;
                }
            }
            settled
        }
    }

    /// Whether a pass of the progress engine would find anything to do.
    pub fn has_work(&self) -> bool {
        !self.state().queue.borrow().is_empty()
    }

    /// Parks the rank until it is woken.
    pub fn idle(&self) -> impl Future<Output = ()> + use<> {
        self.thread().idle.set(self.sim().current());
        self.sim().park()
    }

    /// A CPU atomic on memory of this node. Returns the old value.
    pub async fn atomic(&self, at: &Location, atomic: Atomic, tag: Option<&Operation>) -> u64 {
        self.hold(&CPU_ACCESS);
        self.charge(self.host.cpu.atomic);
        self.settle().await;
        self.note(tag, || format!("does a {atomic} on {at}, with a CPU atomic"));
        self.host.update(at, atomic, tag)
    }

    /// A `memcpy` within this node.
    pub async fn copy(&self, from: &Location, to: &Location, len: u64, tag: Option<&Operation>) {
        self.hold(&CPU_ACCESS);
        self.settle().await;
        self.copy_now(from, to, len, tag);
    }

    pub(crate) fn copy_now(&self, from: &Location, to: &Location, len: u64, tag: OnBehalfOf<'_>) {
        self.charge_copy(len);
        self.note(tag, || format!("copies {len} bytes from {from} to {to}"));
        self.host.write(to, &self.host.read(from, len, tag), tag);
    }

    /// Tells the trace of a conclusion or an omission that later events rest on. An explanation
    /// shows it if this rank is involved in a finding.
    pub fn premise(&self, text: impl FnOnce() -> String) {
        self.sim().record(self.agent().actor(), RecordKind::Premise, None, text);
    }

    /// Tells the trace what this rank does.
    pub fn note(&self, tag: OnBehalfOf<'_>, text: impl FnOnce() -> String) {
        let subject = tag.map(|operation| operation.call.subject());
        self.sim().record(self.agent().actor(), RecordKind::Event, subject, text);
    }
}
