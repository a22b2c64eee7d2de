//! A library's progress loop.
//!
//! Nothing says whether a poll that finds nothing is part of a wait. So the first costs what a poll
//! does, and after each later one the rank dozes for longer. Anything that it could notice wakes it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use rankle_machine::host::{Quiet, Wait};
use rankle_sim_core::{Digest, Time};

use super::{Client, Served};

/// Whether a transfer is one that its MPI call has made before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attempt {
    First,
    Retry,
}

#[derive(Default)]
pub(super) struct Waiting {
    /// The polls in a row that have found nothing, and the node's memory at the last of them.
    idle_polls: Cell<u32>,
    quiet: Cell<Option<Quiet>>,
    /// Of the current MPI call: its rounds, what it has posted, and how often it has posted the same.
    rounds: Cell<Wait>,
    posted: RefCell<BTreeSet<Digest>>,
    repeats: Cell<Wait>,
    /// The function that it has last polled with.
    pub(super) poller: Cell<Option<&'static str>>,
}

impl Client {
    /// Notes that the rank has entered an MPI call, or left one.
    pub(crate) fn set_in_library(&self, is_in_library: bool) {
        self.guest.is_in_library.set(is_in_library);
        self.waiting.rounds.take();
        if self.guest.polls_until_done() {
            // The rounds of such a loop are one wait.
            return self.note_news();
        }
        self.waiting.repeats.take();
        self.waiting.posted.borrow_mut().clear();
        self.waiting.poller.set(None);
        self.note_progress();
    }

    /// Notes that it has got somewhere, so that the job does not hang.
    pub(crate) fn note_progress(&self) {
        self.watchdog.note_progress(self.process().sim());
        self.note_news();
    }

    /// Notes that the library has something new to act on, and so may store to shared memory.
    pub(crate) fn note_news(&self) {
        self.waiting.idle_polls.set(0);
        self.process().note_stores();
    }

    /// Notes a transfer, by a digest of what it is. One that the call has made before is a retry.
    pub(crate) async fn note_transfer(&self, what: Digest) -> Attempt {
        let (process, waiting) = (self.process(), &self.waiting);
        self.note_news();
        if waiting.posted.borrow_mut().insert(what) {
            self.watchdog.note_progress(process.sim());
            return Attempt::First;
        }
        self.watchdog.note_retry();
        let pause = process.retry_pause(self.count(&waiting.repeats));
        process
            .sim()
            .sleep(pause + process.jitter(self.watchdog.back_off(process) - process.trip()))
            .await;
        Attempt::Retry
    }

    fn count(&self, rounds: &Cell<Wait>) -> Wait {
        let mut wait = rounds.get();
        wait.count(self.process());
        rounds.set(wait);
        wait
    }

    /// One round of the loop. `look` takes in what the progress engine has brought, and says whether the
    /// library now has something to be told. That is what this returns.
    pub(crate) async fn poll(
        &self,
        function: &'static str,
        mut look: impl FnMut() -> Served<bool>,
    ) -> Served<bool> {
        let (process, waiting) = (self.process(), &self.waiting);
        waiting.poller.set(Some(function));
        let wait = self.count(&waiting.rounds);
        process.sim().spend(wait.events()).await;
        // A library may retry with messages, which keep it from dozing.
        if wait.is_long() && waiting.idle_polls.get() == 0 {
            process.sim().sleep(wait.pause(process, process.hold_left())).await;
        }
        self.watchdog.count_round(self)?;
        if waiting.quiet.replace(Some(process.quiet())) != Some(process.quiet()) {
            waiting.idle_polls.set(0);
        }
        let idle_polls = waiting.idle_polls.get();
        // Only a poll that may find something is worth a decision.
        if idle_polls == 0 || process.has_work() {
            process.progress().await;
        } else {
            process.charge(process.cpu().poll);
            process.settle().await;
        }
        let mut is_ready = look()?;
        let is_quiet = waiting.quiet.get() == Some(process.quiet());
        if !is_ready && idle_polls > 0 && is_quiet {
            if !process.has_work() {
                process.doze(self.longest_doze(idle_polls - 1)).await;
            }
            if process.has_work() {
                process.progress().await;
            }
            is_ready = look()?;
        }
        waiting.idle_polls.set(idle_polls.saturating_add(1));
        if is_ready {
            self.note_news();
        }
        Ok(is_ready)
    }

    /// It grows fourfold, up to when the last thing that is under way will be over. It starts short where
    /// a peer's store may end the wait, since that wakes nobody.
    fn longest_doze(&self, dozes: u32) -> Time {
        let (process, sim) = (self.process(), self.process().sim());
        let is_alone = process.placement().ranks_on(process.node()).len() == 1;
        let first =
            if is_alone { process.trip() } else { process.cpu().poll.max(Time::from_ns(1)) * 4 };
        let grown = first * (1 << (2 * dozes.min(16)));
        grown.min((sim.horizon() - sim.now()).max(self.watchdog.back_off(process)))
    }
}
