//! How long a run may go on, and why it ended.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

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

/// Stops runs from outside, as a signal or a time limit must. Clones are handles to the same one.
#[derive(Debug, Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Ends every run that has it, at its next event. It stays raised.
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether it has been raised.
    #[inline]
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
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
    /// Its [`Interrupt`] was raised.
    Interrupted,
}
