//! Tells a job that will never get on from one that is slow.
//!
//! Nothing is called a livelock on suspicion. First the strategy is paused and the rounds are spread
//! out at random, so that a stall of the schedule's making, or of ranks moving in step, can end. A rank
//! that others keep overtaking gets no such help, for that is starvation.

use std::cell::Cell;

use rankle_observation::{Blame, LockWord, Observation, Rank, Round, Standstill};
use rankle_sim_core::{Probe, Steering, Time};

use super::{Host, PATIENCE, Process, Word};

pub(super) const BACKED_OFF: Probe = Probe::new("a retry loop ran long enough to back off");

/// A standstill is suspected after so many futile rounds, and confirmed after as many again.
const ROUNDS: u32 = PATIENCE as u32;
/// A whole cycle of a process proves more than a round, so fewer will do to blame the program.
const CYCLES: u32 = ROUNDS / 16;
/// A fair lock gives way to a rank that has been overtaken so often, and an unfair one has starved it.
const OVERTAKINGS_TO_GIVE_WAY: u32 = ROUNDS / 4;
const OVERTAKINGS_TO_STARVE: u32 = ROUNDS * 16;
/// The longest back-off, in trips on the slowest transport.
const BACK_OFF_MAX: u64 = 4 * PATIENCE as u64;
/// How many times a rank looks for work while it backs off.
const BACK_OFF_SLICES: u64 = 4;

#[derive(Default)]
pub(super) struct Watchdog {
    /// The rank whose spinning has paused the strategy.
    suspect: Cell<Option<Rank>>,
    /// The rank that a fair lock gives way to, and that lock.
    overtaken: Cell<Option<(Rank, LockWord)>>,
}

impl Host {
    pub(super) fn stand_down_if_moving(&self) {
        let is_moving = |rank| self.witness.standstill(rank).futile_rounds == 0;
        if self.watchdog.suspect.get().is_some_and(is_moving) {
            self.watchdog.suspect.set(None);
            self.sim.steer(Steering::On);
        }
    }

    /// Notes that `rank` has got `word`.
    pub(super) fn end_retries_of(&self, rank: Rank, word: LockWord) {
        self.watchdog.overtaken.update(|overtaken| overtaken.filter(|&it| it != (rank, word)));
    }

    /// Notes that `rank` has gone on to another call.
    pub(super) fn end_retries(&self, rank: Rank) {
        self.watchdog.overtaken.update(|overtaken| overtaken.filter(|it| it.0 != rank));
    }

    fn suspect(&self, rank: Rank) {
        self.watchdog.suspect.set(Some(rank));
        self.sim.steer(Steering::Paused);
    }

    /// Whether every process that may be in a finite loop has shown so many times that it is not.
    fn have_all_cycled(&self, cycles: u32) -> bool {
        self.witness.fewest_cycles().is_none_or(|fewest| fewest >= cycles)
    }

    fn declare_hang(&self) {
        self.witness.diagnose_hang().into_iter().for_each(|finding| self.witness.report(finding));
        self.sim.halt();
    }
}

impl Process {
    /// How long the job has got nowhere.
    pub fn standstill(&self) -> Standstill {
        self.host.witness.standstill(self.rank())
    }

    /// Says that part of a message has reached this rank, which no loop need have noticed yet.
    #[inline]
    pub fn note_arrival(&self) {
        if self.host.watchdog.suspect.get().is_some() {
            self.observe(Observation::Arrived);
        }
    }

    /// Judges a rank that has failed to get `word`, and has been overtaken if others wait for it.
    pub(super) fn weigh_overtakings(&self, word: LockWord) {
        let (host, overtakings) = (&self.host, self.standstill().overtakings);
        if overtakings >= OVERTAKINGS_TO_GIVE_WAY {
            host.watchdog.overtaken.update(|first| first.or(Some((self.rank(), word))));
        }
        if overtakings >= OVERTAKINGS_TO_STARVE && host.have_all_cycled(1) {
            host.declare_hang();
        }
    }

    /// Holds back from `word` for a while, if another rank keeps being overtaken there. A lock that
    /// calls this before each attempt is fair.
    pub async fn give_way(&self, word: &Word) {
        let is_due = |(rank, lock): (Rank, LockWord)| rank != self.rank() && lock == word.as_lock();
        for _ in 0..OVERTAKINGS_TO_GIVE_WAY {
            if !self.host.watchdog.overtaken.get().is_some_and(is_due) {
                return;
            }
            self.doze(self.trip() * 4 + self.hold_left()).await;
            self.progress().await;
        }
    }

    /// Ends a cycle of a loop that was not declared, which has brought the process back to the same state.
    pub async fn end_cycle(&self) {
        let (host, sim, trip) = (&self.host, self.sim(), self.trip());
        let under_way = sim.horizon() - sim.now();
        let round = if under_way <= trip * 8 { Round::Repeated } else { Round::Pending };
        self.observe(Observation::PollRound(self.thread_id(), round));
        host.suspect(self.rank());
        // The runtime may need many passes of this rank's progress engine, and has one in each cycle.
        let is_programs =
            || host.witness.diagnose_hang().is_some_and(|it| it.blame == Blame::Program);
        if host.have_all_cycled(CYCLES) && (host.have_all_cycled(ROUNDS) || is_programs()) {
            host.declare_hang();
        }
        let doublings = self.standstill().futile_rounds.min(16);
        self.back_off(under_way + trip * (u64::from(PATIENCE) << doublings), 1).await;
    }

    pub(super) async fn back_off_if_stalled(&self) {
        let (host, sim) = (&self.host, self.sim());
        // Everyone backs off with the rank that has spun most: a slower loop may be in its way.
        let spinners = host.watchdog.suspect.get().into_iter().chain([self.rank()]);
        let most = spinners.map(|rank| (host.witness.standstill(rank).futile_rounds, rank)).max();
        let Some((rounds @ ROUNDS.., suspect)) = most else { return };
        host.suspect(suspect);
        BACKED_OFF.reach(sim);
        // A hold or a long transfer that is still under way may yet change things.
        let is_settled = sim.horizon() <= sim.now() + self.trip() * BACK_OFF_MAX;
        if rounds >= 2 * ROUNDS && is_settled && host.have_all_cycled(CYCLES) {
            host.declare_hang();
        }
        let trips = 2u64.saturating_pow(rounds - ROUNDS).min(BACK_OFF_MAX);
        self.back_off(self.trip() * (trips / 2), BACK_OFF_SLICES).await;
    }

    /// Pauses for `least`, and for up to as long again.
    async fn back_off(&self, least: Time, slices: u64) {
        let pause = least + self.jitter(least.max(self.trip()));
        for slice in 1..=slices {
            self.sim().sleep_aside(Time::from_ps(pause.as_ps() / slices)).await;
            // The release of a lock may be waiting for this rank's progress, as for a credit. A loop
            // that makes none is given none.
            if slice < slices && self.thread().has_polled.get() && self.has_work() {
                self.progress().await;
            }
        }
    }
}
