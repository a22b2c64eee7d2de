//! What an interpreter does before it first communicates is done once, and not for each schedule.
//!
//! Each rank runs to its first call before the simulation begins, and the snapshot is taken there. A
//! script goes on importing after `MPI_Init`, so its ranks gather for the snapshot at their first
//! communication instead, and the schedule begins only there.

use rankle_sim_core::{Steering, Time};

use super::{Ended, GuestRank, Job};
use crate::process::{Event, HostError, Sequel};

/// A loop on the clock is left to the simulation after so many reads, in which no time passes.
const CLOCK_READS_MAX: u32 = 10_000;

impl Job {
    pub(super) fn run_prologue(&self) -> Sequel {
        if self.failure_to_start.is_some() {
            return Sequel::GoesOn;
        }
        let (size, mut is_script) = (self.histories.len() as u32, true);
        for rank in 0..size {
            let event = self.run_to_first_call(rank);
            let line =
                if let Ok(Event::Call(request)) = &event { Some(request.line) } else { None };
            let is_outgrown = matches!(event, Ok(Event::Outgrown));
            self.first_events.borrow_mut().insert(rank, event);
            if is_outgrown {
                return Sequel::StartsAgain;
            }
            let Some(line) = line else {
                self.processes().forgo_snapshots();
                return Sequel::GoesOn;
            };
            is_script &= line > 0;
        }
        if is_script {
            self.stragglers.set(size);
            return Sequel::GoesOn;
        }
        self.reach_snapshot().unwrap_or_else(|cause| {
            self.first_events.borrow_mut().insert(0, Err(cause));
            Sequel::GoesOn
        })
    }

    fn run_to_first_call(&self, rank: u32) -> Result<Event, HostError> {
        let mut processes = self.processes();
        let mut event = processes.begin(rank, Time::ZERO)?;
        for _ in 0..CLOCK_READS_MAX {
            let Event::ReadsClock = event else { break };
            event = processes.go_on(rank, Time::ZERO)?;
        }
        Ok(event)
    }

    fn reach_snapshot(&self) -> Result<Sequel, HostError> {
        let mut processes = self.processes();
        (0..self.histories.len() as u32).for_each(|rank| processes.begin_library_start(rank));
        processes.reach_snapshot()
    }

    pub(super) fn steering_at_launch(&self) -> Steering {
        if self.stragglers.get() > 0 { Steering::Paused } else { Steering::On }
    }
}

impl GuestRank {
    /// Waits until every rank of a script is about to communicate.
    pub(crate) async fn gather(&self) -> Result<(), Ended> {
        let stragglers = &self.job.stragglers;
        match stragglers.get() {
            0 => {}
            1 => match self.job.reach_snapshot() {
                Ok(Sequel::GoesOn) => self.begin_schedule(),
                Ok(Sequel::StartsAgain) => return Err(self.start_again()),
                Err(cause) => return Err(self.stopped(Err(cause))),
            },
            more => {
                stragglers.set(more - 1);
                self.process.progress_until(|| stragglers.get() == 0).await;
            }
        }
        Ok(())
    }

    /// The rank does what may wait for another, or ends, so none is kept waiting for it.
    pub(crate) fn call_off_gathering(&self) {
        if self.job.stragglers.get() > 0 && !self.job.processes().has_diverged() {
            self.job.processes().forgo_snapshots();
            self.begin_schedule();
        }
    }

    fn begin_schedule(&self) {
        self.job.stragglers.set(0);
        self.process.sim().steer(Steering::On);
        self.process.placement().ranks().for_each(|rank| self.process.peer(rank).wake());
    }
}
