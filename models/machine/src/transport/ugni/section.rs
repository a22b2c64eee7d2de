//! State that one thread at a time may use.

use std::cell::RefCell;

use rankle_observation::ThreadId;
use rankle_sim_core::Time;
use smallvec::SmallVec;

use crate::host::Process;

/// Whether callers hold a lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Guard {
    Locked,
    Unlocked,
}

/// A stretch of one thread's CPU time.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    thread: ThreadId,
    function: &'static str,
    start: Time,
    pub(super) end: Time,
}

/// The visits that are booked and not yet over.
#[derive(Default)]
pub(super) struct Section(RefCell<SmallVec<[Visit; 2]>>);

impl Section {
    /// Spends `cost` of the running thread's CPU in `function`, after any wait for the lock.
    pub(super) fn book(
        &self,
        process: &Process,
        guard: Guard,
        function: &'static str,
        cost: Time,
    ) -> Visit {
        let (thread, mut start) = (process.thread_id(), process.charge(Time::ZERO));
        if guard == Guard::Locked {
            let free = self.0.borrow().iter().map(|visit| visit.end).max().unwrap_or_default();
            start = process.charge(free - start);
        }
        Visit { thread, function, start, end: process.charge(cost) }
    }

    /// Two threads inside at once leave `state` broken, and the job aborts.
    pub(super) fn enter(&self, process: &Process, visit: Visit, state: impl FnOnce() -> String) {
        let mut visits = self.0.borrow_mut();
        visits.retain(|other| other.end > process.sim().now());
        let overlaps = |other: &&Visit| {
            other.thread != visit.thread && other.start < visit.end && visit.start < other.end
        };
        if let Some(Visit { thread, function, .. }) = visits.iter().find(overlaps) {
            let cause = format!("{thread} was in {function} at the same time, and {}", state());
            process.abort(visit.function, &cause);
        }
        // A burst of calls is one visit, so that booking stays cheap.
        match visits.last_mut() {
            Some(last) if (last.thread, last.end) == (visit.thread, visit.start) => {
                *last = Visit { start: last.start, ..visit };
            }
            _ => visits.push(visit),
        }
    }
}
