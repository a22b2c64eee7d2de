//! How long a run may go on, and why it ended.

use crate::Time;

/// The limits at which a run is cut short.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budget {
    /// How many events: each time that a task goes on after a wait, and what tasks [spend](crate::Sim::spend).
    pub events: u64,
    /// The latest virtual time.
    pub time: Time,
}

impl Default for Budget {
    fn default() -> Self {
        Self { events: u64::MAX, time: Time::MAX }
    }
}

impl Budget {
    /// So many events, up to this time.
    pub fn new(events: u64, time: Time) -> Self {
        Self { events, time }
    }

    /// A saturated deadline has overflowed, so no budget covers it.
    pub(crate) fn covers(&self, deadline: Time) -> bool {
        deadline <= self.time && deadline < Time::MAX
    }
}

/// Why [`Sim::run`](crate::Sim::run) returned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// Nothing can run: every task has finished or is parked.
    Idle,
    /// A task called [`Sim::halt`](crate::Sim::halt).
    Halted,
    /// The event budget ran out.
    EventBudget,
    /// The next event lies beyond the time budget.
    TimeBudget,
}
