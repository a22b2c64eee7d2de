//! Loops that the program declares to be waiting.

use rankle_machine::host::{Process, Quiet, Wait};
use rankle_observation::{Loop, Observation, Round, ThreadId};

use super::Mpi;

/// A polling loop, from [`Mpi::poll`] until it is dropped.
///
/// MPI calls that return inside it do not count as progress, so a loop that can never end is a
/// livelock and not merely out of budget. A round that touches only the node's memory is not
/// repeated until something has changed.
pub struct Poll {
    process: Process,
    thread: ThreadId,
    quiet: Quiet,
    state: Option<u64>,
    wait: Wait,
}

impl Mpi {
    /// Begins a loop that polls until `condition`, which is text for reports.
    pub fn poll(&self, condition: &str) -> Poll {
        let process = self.process().clone();
        process.observe(Observation::PollBegan(process.thread_id(), Loop::Declared(condition)));
        Poll {
            quiet: process.begin_round(),
            thread: process.thread_id(),
            process,
            state: None,
            wait: Wait::default(),
        }
    }
}

impl Poll {
    /// Ends a round that did not end the loop. `state` stands for whatever the next round depends
    /// on besides simulated memory, such as a counter or the time.
    pub async fn again(&mut self, state: u64) {
        let round =
            if self.state.replace(state) == Some(state) { Round::Repeated } else { Round::Changed };
        self.process.sim().spend(1).await;
        self.process.end_round(self.quiet, round, &mut self.wait).await;
        self.quiet = self.process.begin_round();
    }
}

impl Drop for Poll {
    fn drop(&mut self) {
        self.process.observe(Observation::PollEnded(self.thread));
    }
}
