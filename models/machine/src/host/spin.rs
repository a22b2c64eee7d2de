//! Retrying and polling: what they cost the host, and when they amount to a livelock.
//!
//! A rank that spins on memory of its own node is parked until that memory changes. One that spins
//! across the network sends real traffic. Neither is called a livelock on suspicion: first the
//! strategy is paused, and the retries are spread out at random, so that a stall of the schedule's
//! making, or of ranks moving in step, can end.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use rankle_observation::{LockType, Observation, Rank, Round};
use rankle_sim_core::{Probe, Rng, Steering, Time};

use super::{Host, Process, Word};

pub(super) const BACKED_OFF: Probe = Probe::new("a retry loop ran long enough to back off");

/// The retries after which one call counts as starved, even if other ranks get on. Until it ends, the
/// strategy is paused and each retry is a little late: a slowed holder, or exact costs that keep two
/// ranks in step, could otherwise shut it out for ever.
const RETRIES_TO_STARVE: u16 = 128;
/// The rounds without progress anywhere after which the strategy is paused and retries back off.
const ROUNDS_TO_SUSPECT: u32 = 100;
/// The further rounds after which it is a livelock.
const ROUNDS_TO_CONFIRM: u32 = 64;
/// The longest back-off is 2 to this power times one trip on the slowest transport.
const BACKOFF_DOUBLINGS: u32 = 8;

/// How many times a rank looks for work while it backs off.
const BACKOFF_SLICES: u64 = 4;
/// The rounds that are simulated in full while a delay of the schedule's lasts.
const ROUNDS_DURING_DELAY: u32 = 256;

#[derive(Default)]
pub(super) struct Watchdog {
    /// When the schedule's latest delay ends, and the rounds that have gone by under it.
    delayed_until: Cell<Time>,
    rounds_delayed: Cell<u32>,
    /// When the latest delays were drawn, and their sum: those of one transfer follow one another.
    drawn: Cell<(Time, Time)>,
    /// The rank whose spinning has paused the strategy.
    suspect: Cell<Option<Rank>>,
    /// The rank whose starving has.
    starved: Cell<Option<Rank>>,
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

    pub(super) fn stand_down_if_moving(&self) {
        if self.watchdog.suspect.get().is_some_and(|rank| self.witness.futile_rounds(rank) == 0) {
            self.watchdog.suspect.set(None);
            self.steer();
        }
    }

    /// Notes that `rank` has begun a new call.
    pub(super) fn end_starvation(&self, rank: Rank) {
        if self.watchdog.starved.get() == Some(rank) {
            self.watchdog.starved.set(None);
            self.steer();
        }
    }

    fn steer(&self) {
        let is_paused = self.watchdog.suspect.get().or(self.watchdog.starved.get()).is_some();
        self.sim.steer(if is_paused { Steering::Paused } else { Steering::On });
    }
}

impl Process {
    /// Says that this rank now holds the lock in `word`, so that a hang can name the holder.
    pub fn acquired(&self, word: &Word, kind: LockType) {
        self.host.observe(Observation::Acquired(self.rank(), word.as_lock(), kind));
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
        self.back_off_if_stalled().await;
        let retries = &self.thread().retries;
        if retries.replace(retries.get().saturating_add(1)) >= RETRIES_TO_STARVE {
            self.host.watchdog.starved.update(|first| first.or(Some(self.rank())));
            self.host.steer();
            self.charge(self.jitter(self.host.hold_scale));
        }
        self.progress().await;
    }

    /// A time below `below` that no schedule decides, to part ranks that move in step.
    pub fn jitter(&self, below: Time) -> Time {
        let jitter =
            self.host.watchdog.jitter.get_or_init(|| self.sim().noise("retry-jitter", 0).into());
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
            sleeper.sim().sleep(longest).await;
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
    pub async fn end_round(&self, Quiet(changes): Quiet, round: Round) {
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
            self.back_off_if_stalled().await;
        }
    }

    pub(super) fn note_delay(&self, delay: Time) {
        let (Watchdog { delayed_until, drawn, .. }, now) = (&self.host.watchdog, self.sim().now());
        drawn.update(|(at, sum)| (now, if at == now { sum + delay } else { delay }));
        delayed_until.update(|latest| latest.max(self.charge(Time::ZERO) + drawn.get().1));
    }

    /// Sleeps, and lets those who wait for this rank meanwhile skim through that time.
    pub async fn oversleep(&self, duration: Time) {
        let end = self.sim().now() + duration;
        self.host.watchdog.delayed_until.update(|latest| latest.max(end));
        self.sim().sleep_until(end).await;
    }

    /// What is left of the longest delay or sleep that is under way, in any rank.
    pub fn delay_left(&self) -> Time {
        self.host.watchdog.delayed_until.get() - self.sim().now()
    }

    /// Spinning through a long hold would use up the budget, and the schedule must not do that.
    async fn skim_through_delay(&self) {
        let (rounds_delayed, left) = (&self.host.watchdog.rounds_delayed, self.delay_left());
        rounds_delayed
            .update(|rounds| if left == Time::ZERO { 0 } else { rounds.saturating_add(1) });
        if rounds_delayed.get() > ROUNDS_DURING_DELAY {
            self.sim().sleep(Time::from_ps(left.as_ps() / 8)).await;
        }
    }

    async fn back_off_if_stalled(&self) {
        self.skim_through_delay().await;
        let (host, sim) = (&self.host, self.sim());
        // Everyone backs off with the rank that has spun most: a slower loop may be what starves it.
        let spinners = host.watchdog.suspect.get().into_iter().chain([self.rank()]);
        let most = spinners.map(|rank| (host.witness.futile_rounds(rank), rank)).max();
        let Some((rounds @ ROUNDS_TO_SUSPECT.., suspect)) = most else { return };
        let rounds = rounds - ROUNDS_TO_SUSPECT;
        host.watchdog.suspect.set(Some(suspect));
        host.steer();
        BACKED_OFF.reach(sim);
        let trip = self.trip();
        // A hold or a long transfer that is still under way may yet change things.
        let all_settled = sim.horizon() <= sim.now() + trip * (2 << BACKOFF_DOUBLINGS);
        if rounds >= ROUNDS_TO_CONFIRM && all_settled {
            host.witness
                .diagnose_hang()
                .into_iter()
                .for_each(|finding| host.witness.report(finding));
            sim.halt();
        }
        let pause = self.jitter(trip * (1 << rounds.min(BACKOFF_DOUBLINGS)));
        // The release of a lock may be waiting for this rank's progress, as for a credit. A loop
        // that makes none is given none.
        for _ in 0..BACKOFF_SLICES {
            sim.sleep(Time::from_ps(pause.as_ps() / BACKOFF_SLICES)).await;
            if self.thread().has_polled.get() && self.has_work() {
                self.progress().await;
            }
        }
    }
}
