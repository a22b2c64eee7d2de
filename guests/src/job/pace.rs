//! Loops that wait. A loop of a process may be finite, so every round is run, at the pace that the
//! machine's [`Wait`] sets.

use rankle_machine::host::{Process, Wait};
use rankle_sim_core::Time;

/// A loop on the clock waits for time itself, so this is as far as one of its rounds goes.
const CLOCK_STEP_MAX: Time = Time::from_us(10_000);

/// How much a call does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Activity {
    Clock,
    LocalPoll,
    RemotePoll,
    Work,
}

/// What comes before a call.
pub(super) enum Pause {
    Sleep(Time),
    /// Anything that the rank could notice ends it.
    Doze(Time),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Pace {
    /// The latest run of calls that do no work, and of those that stay on the node.
    pub(super) polls: Wait,
    pub(super) local_polls: Wait,
    has_read_clock: bool,
}

impl Pace {
    /// Counts a call of `process`.
    pub(super) fn count(&mut self, activity: Activity, process: &Process) -> Pause {
        let (polls, local) = (&mut self.polls, &mut self.local_polls);
        self.has_read_clock |= activity == Activity::Clock;
        if activity <= Activity::LocalPoll {
            local.count(process)
        } else {
            *local = Wait::default()
        }
        match activity {
            Activity::Work => *polls = Wait::default(),
            _ if self.has_read_clock && !local.is_long() => polls.count_timed(process),
            _ => polls.count(process),
        }
        let (sim, left) = (process.sim(), process.delay_left());
        match activity {
            Activity::Clock if local.is_long() => {
                Pause::Sleep(local.pause(process, CLOCK_STEP_MAX))
            }
            Activity::LocalPoll if local.rounds() == polls.rounds() || local.is_long() => {
                Pause::Doze(local.pause(process, left.max(sim.horizon() - sim.now())))
            }
            _ => Pause::Sleep(polls.pause(process, left)),
        }
    }
}
