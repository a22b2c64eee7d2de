//! The one policy for every loop that waits: a retried lock, a polling loop of a program, or the
//! progress loop of a real library.
//!
//! A round takes nanoseconds, and a wait may be for seconds. So a wait has [`PATIENCE`] rounds at full
//! pace, and then pauses ever longer, but never past the end of what is under way. All other figures
//! derive from that one.

use rankle_sim_core::Time;

use super::Process;

/// The rounds that are simulated at full pace.
pub const PATIENCE: u16 = 64;
/// The rounds after which a wait is costly to the host, or a loop that is timed must yet be a wait.
const ENDURANCE: u16 = 256 * PATIENCE;
/// The pause doubles once in so many rounds. A round under a hold of the schedule's counts as that
/// many, since there is then no timing to get right, and a hold must not use up the budget.
const ROUNDS_PER_DOUBLING: u16 = PATIENCE / 8;
/// A hand-over to a process costs the host about as much as this many events.
const HAND_OVER_EVENTS: u64 = PATIENCE as u64;

/// How long one wait has gone on.
#[derive(Debug, Clone, Copy, Default)]
pub struct Wait {
    rounds: u16,
    weight: u16,
}

impl Wait {
    /// Counts a round of `process`.
    pub fn count(&mut self, process: &Process) {
        self.add(if process.is_any_held() { ROUNDS_PER_DOUBLING } else { 1 });
    }

    /// The same where the program may be timing its rounds, as a benchmark does.
    pub fn count_timed(&mut self, process: &Process) {
        if process.is_any_held() || self.is_costly() { self.count(process) } else { self.add(0) }
    }

    fn add(&mut self, weight: u16) {
        (self.rounds, self.weight) =
            (self.rounds.saturating_add(1), self.weight.saturating_add(weight));
    }

    /// How many rounds it has had, up to a limit.
    pub fn rounds(self) -> u16 {
        self.rounds
    }

    /// Whether it has had all its rounds at full pace.
    pub fn is_long(self) -> bool {
        self.rounds > PATIENCE
    }

    fn is_costly(self) -> bool {
        self.rounds > ENDURANCE
    }

    /// The pause before its next round, where whatever could end it is over within `left`.
    pub fn pause(self, process: &Process, left: Time) -> Time {
        let Some(excess) = self.weight.checked_sub(PATIENCE) else { return Time::ZERO };
        let doublings = u32::from(excess / ROUNDS_PER_DOUBLING);
        let first = process.cpu().poll.max(Time::from_ns(1)).as_ps();
        Time::from_ps(first.saturating_mul(2u64.saturating_pow(doublings))).min(left)
    }

    /// What a round costs the budget if it is a hand-over, so that a loop which only counts ends soon.
    pub fn events(self) -> u64 {
        if self.is_costly() { HAND_OVER_EVENTS } else { 1 }
    }
}
