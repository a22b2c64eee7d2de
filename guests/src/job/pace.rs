//! Loops that wait. A C loop may be finite, so every round is run. But a round takes nanoseconds
//! here, and the wait may be for seconds, so the rounds of a long one are spaced ever further apart.

use rankle_sim_core::Time;

/// How many calls in a row are run at full pace: reads of the clock alone, polls of any kind, and
/// local polls with reads of the clock among them.
const CLOCK_READS: u64 = 32;
const POLLS: u64 = 256;
const TIMED_POLLS: u64 = 2_000;
/// Remote polls of a rank that has read the clock may be a benchmark, whose times must hold.
const MEASURED_POLLS: u64 = 40_000;
/// The longest step of a loop on the clock.
const CLOCK_STEP_MAX: Time = Time::from_us(10_000);
/// A hand-over costs the host as much as this many events. Past so many local polls, the budget is
/// charged for that, so that an endless loop is cut short in about a second.
const HAND_OVER_EVENTS: u64 = 50;
const FREE_LOCAL_POLLS: u64 = 10_000;

/// How much a call does. Each ends the streaks of those before it here.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Activity {
    Clock,
    LocalPoll,
    RemotePoll,
    Work,
}

#[derive(Clone, Copy, Default)]
struct Streak {
    calls: u64,
    since: Time,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Pace {
    /// For each [`Activity`] short of work, the latest run of calls that do no more than that.
    streaks: [Streak; 3],
    has_read_clock: bool,
}

impl Pace {
    /// Counts a call. Returns how long the rank pauses before it, and how many events it costs.
    /// `delay_left` is how long it is until every hold and sleep in the job has ended.
    pub(super) fn count(&mut self, activity: Activity, now: Time, delay_left: Time) -> (Time, u64) {
        for (level, streak) in self.streaks.iter_mut().enumerate() {
            let goes_on = activity as usize <= level;
            *streak = if goes_on {
                Streak { calls: streak.calls + 1, ..*streak }
            } else {
                Streak::default()
            };
            if streak.calls == 1 {
                streak.since = now;
            }
        }
        let [clock, local, any] = self.streaks;
        let step = |streak: Streak, after, most: Time| match streak.calls > after {
            true => Time::from_ps((now - streak.since).as_ps() / 8).min(most),
            false => Time::ZERO,
        };
        let most = if activity == Activity::Clock { CLOCK_STEP_MAX } else { Time::ZERO };
        self.has_read_clock |= activity == Activity::Clock;
        let may_be_measured = self.has_read_clock && local.calls <= POLLS;
        let pause = step(any, if may_be_measured { MEASURED_POLLS } else { POLLS }, delay_left)
            .max(step(clock, CLOCK_READS, most))
            .max(step(local, TIMED_POLLS, most));
        (pause, if local.calls > FREE_LOCAL_POLLS { HAND_OVER_EVENTS } else { 1 })
    }

    /// How many calls in a row have only polled, if that is enough to suggest a wait.
    pub(super) fn polls(&self) -> Option<u64> {
        Some(self.streaks[Activity::RemotePoll as usize].calls).filter(|&calls| calls > POLLS)
    }
}
