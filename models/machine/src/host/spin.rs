//! Retrying and polling.
//!
//! A rank that spins on memory of its own node is parked until that memory changes. One that spins
//! across the network sends real traffic, at the pace that its [`Wait`] sets.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use rankle_observation::{LockType, Observation, Rank, Round};
use rankle_sim_core::{Rng, Time};

use super::{Host, Process, Wait, Word};

/// What is under way that makes others wait.
#[derive(Default)]
pub(super) struct Delays {
    /// When the schedule's latest hold ends, and the program's latest sleep.
    held_until: Cell<Time>,
    asleep_until: Cell<Time>,
    /// When the latest holds were drawn, and their sum: those of one transfer follow one another.
    drawn: Cell<(Time, Time)>,
    jitter: OnceCell<RefCell<Rng>>,
}

/// The application memory of one node, as polling loops see it.
#[derive(Default)]
pub(super) struct NodeWatch {
    changes: Cell<u64>,
    pollers: RefCell<Vec<Rank>>,
}

/// How much had happened to a node's memory when a round of a polling loop began.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Quiet(u64);

impl Host {
    pub(super) fn memory_changed(&self, rank: Rank) {
        let node = &self.nodes[self.placement.node(rank).index()];
        node.changes.update(|changes| changes + 1);
        node.pollers.take().into_iter().for_each(|poller| self.wake(poller));
    }
}

impl Process {
    /// Says that this rank now holds the lock in `word`, so that a hang can name the holder.
    pub fn acquired(&self, word: &Word, kind: LockType) {
        self.host.observe(Observation::Acquired(self.rank(), word.as_lock(), kind));
        self.host.end_retries_of(self.rank(), word.as_lock());
    }

    /// Says that this rank is giving up the lock in `word`.
    pub fn released(&self, word: &Word) {
        self.host.observe(Observation::Released(self.rank(), word.as_lock()));
    }

    /// Says that an attempt on `word` found `value` there, and makes progress before the next. A
    /// loop that calls this is found out if it never ends.
    pub async fn retry(&self, word: &Word, value: u64) {
        self.host.metrics.lock_retries.add(1);
        self.host.observe(Observation::Retry(self.rank(), word.as_lock(), value));
        self.weigh_overtakings(word.as_lock());
        let mut wait = self.thread().retries.get();
        wait.count(self);
        self.thread().retries.set(wait);
        self.sim().sleep(self.retry_pause(wait)).await;
        self.back_off_if_stalled().await;
        self.progress().await;
    }

    /// The pause before another attempt. Exact costs could keep two ranks in step for ever, as no
    /// real machine does, so the attempts of a long wait are a little late.
    pub fn retry_pause(&self, wait: Wait) -> Time {
        let lateness = if wait.is_long() { self.jitter(self.trip()) } else { Time::ZERO };
        wait.pause(self, self.delay_left()) + lateness
    }

    /// A time below `below` that no schedule decides, to part ranks that move in step.
    pub fn jitter(&self, below: Time) -> Time {
        let jitter =
            self.host.delays.jitter.get_or_init(|| self.sim().noise("retry-jitter", 0).into());
        jitter.borrow_mut().time_below(below)
    }

    /// Makes progress until a `word` of this node has a value worth another attempt.
    pub async fn watch(&self, word: &Word, mut promising: impl FnMut(u64) -> bool) {
        self.progress_until(|| promising(word.watch(self.rank()))).await;
    }

    fn node_watch(&self) -> &NodeWatch {
        &self.host.nodes[self.node().index()]
    }

    /// How much has happened to the memory of its node.
    pub fn quiet(&self) -> Quiet {
        Quiet(self.node_watch().changes.get())
    }

    /// Says that it may have stored to memory that others on its node poll.
    pub fn note_stores(&self) {
        self.host.memory_changed(self.rank());
    }

    /// Parks the rank until it has work, until memory of its node changes, or for `longest`.
    pub async fn doze(&self, longest: Time) {
        let (alarm, sleeper) = (Rc::new(()), self.clone());
        let is_set = Rc::downgrade(&alarm);
        self.sim().spawn(async move {
            sleeper.sim().sleep_aside(longest).await;
            is_set.upgrade().iter().for_each(|_| sleeper.wake());
        });
        let pollers = &self.node_watch().pollers;
        if !pollers.borrow().contains(&self.rank()) {
            pollers.borrow_mut().push(self.rank());
        }
        self.idle().await;
    }

    /// One trip of a small message on the slowest transport.
    pub fn trip(&self) -> Time {
        self.host.hold_scale.max(Time::from_ns(1))
    }

    /// Marks the start of a round of a polling loop.
    pub fn begin_round(&self) -> Quiet {
        self.thread().has_polled.set(false);
        self.thread().undisturbed.set(self.sim().current());
        self.quiet()
    }

    /// Notes that this round has reached beyond the node's memory, so the next may differ.
    pub fn note_activity(&self) {
        self.thread().undisturbed.set(None);
    }

    /// Ends a round that did not end the loop. `round` is what the program says of its own state.
    pub async fn end_round(&self, Quiet(changes): Quiet, round: Round, wait: &mut Wait) {
        self.charge(self.host.cpu.poll);
        self.settle().await;
        let node = self.node_watch();
        let round = if node.changes.get() == changes { round } else { Round::Changed };
        self.host.observe(Observation::PollRound(self.thread_id(), round));
        if round == Round::Changed {
            return;
        }
        if self.thread().undisturbed.get().is_some() && !self.has_work() {
            node.pollers.borrow_mut().push(self.rank());
            self.idle().await;
        } else {
            wait.count(self);
            self.sim().sleep(wait.pause(self, self.delay_left())).await;
            self.back_off_if_stalled().await;
        }
    }

    /// Says that the schedule keeps something of this rank's back for so long.
    pub fn note_delay(&self, delay: Time) {
        let (Delays { held_until, drawn, .. }, now) = (&self.host.delays, self.sim().now());
        drawn.update(|(at, sum)| (now, if at == now { sum + delay } else { delay }));
        held_until.update(|latest| latest.max(self.charge(Time::ZERO) + drawn.get().1));
    }

    /// Sleeps, and lets those who wait for this rank meanwhile skim through that time.
    pub async fn oversleep(&self, duration: Time) {
        let end = self.sim().now() + duration;
        self.host.delays.asleep_until.update(|latest| latest.max(end));
        self.sim().sleep_until(end).await;
    }

    /// What is left of the schedule's longest hold that is under way.
    pub fn hold_left(&self) -> Time {
        self.host.delays.held_until.get() - self.sim().now()
    }

    pub(super) fn is_any_held(&self) -> bool {
        self.hold_left() > Time::ZERO
    }

    /// The same of the program's sleeps, in any rank.
    pub fn sleep_left(&self) -> Time {
        self.host.delays.asleep_until.get() - self.sim().now()
    }

    /// The same of any hold or sleep.
    pub fn delay_left(&self) -> Time {
        self.hold_left().max(self.sleep_left())
    }
}
