//! Tells when all of a rank's threads and children have come to rest.
//!
//! Nothing reports that a thread has blocked, so rankle looks in `/proc`. Most ranks are one thread
//! and need no look, and the filter tells when one starts another.

use std::time::Duration;

use rankle_sim_core::Map;

use super::job::Job;
use super::tasks::Task;
use super::turn::Goal;

/// A thread that uses this much processor time may be spinning, and is not waited for any longer.
const COMPUTATION_MAX: Duration = Duration::from_millis(250);
/// The same where threads take turns, since the others then stand still however long it computes.
const TURN_MAX: Duration = Duration::from_secs(3);

/// From then on it gets this much, in which to notice what has changed.
const SPINNER_SLICE: Duration = Duration::from_millis(1);

/// The threads and processes of a rank, besides the one that makes its calls.
#[derive(Default)]
pub(super) struct Company {
    /// Whether there may be any that can run.
    pub(super) is_present: bool,
    /// Those whose parent has ended.
    orphans: Vec<Task>,
    /// The processor time of each when it was first seen, since the rank was last woken.
    marks: Map<Task, Duration>,
    spinners: Vec<Task>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Activity {
    Running,
    /// All that are not blocked have run for this long at least, and may never block.
    Spinning(Duration),
    /// None can do anything by itself.
    Blocked,
}

/// Each thread, with its count of switches if it is blocked.
type Glance = Vec<(Task, Option<u64>)>;

impl Company {
    /// Notes that something has changed for the rank, so its threads need time to run again.
    pub(super) fn stir(&mut self) {
        self.marks.clear();
    }

    /// Notes that a thread has made a call, and so has stopped spinning.
    pub(super) fn acquit(&mut self, thread: Task) {
        self.spinners.retain(|&spinner| spinner != thread);
    }

    fn spinning(&mut self, first: &Glance, second: &Glance, patience: Duration) -> Activity {
        let (mut spinners, mut least, mut is_any_running) = (Vec::new(), Duration::MAX, false);
        for seen @ &(task, switches) in second {
            let total = task.processor_time().unwrap_or_default();
            let used = total.saturating_sub(*self.marks.entry(task).or_insert(total));
            if used >= if self.spinners.contains(&task) { SPINNER_SLICE } else { patience } {
                spinners.push(task);
                least = least.min(used);
            } else {
                is_any_running |= switches.is_none() || !first.contains(seen);
            }
        }
        if is_any_running || spinners.is_empty() {
            return Activity::Running;
        }
        self.spinners = spinners;
        Activity::Spinning(least)
    }
}

impl Job {
    /// Whether a thread of the rank's runs on outside its turns.
    pub fn has_spinners(&self, rank: u32) -> bool {
        !self.guests[rank as usize].company.spinners.is_empty()
    }

    /// Every thread of the rank's, and of the processes that it has started.
    pub(super) fn family(&self, rank: usize) -> Vec<Task> {
        let guest = &self.guests[rank];
        let heads = guest.root.iter().map(|root| &root.task).chain(&guest.company.orphans);
        heads.flat_map(|head| head.family()).collect()
    }

    /// Only one rank runs at a time, so any new orphan is that one's.
    pub(super) fn adopt_orphans(&mut self, running: usize) {
        for orphan in self.stage.sandbox.orphans() {
            self.ranks.entry(orphan).or_insert_with(|| {
                self.guests[running].company.orphans.push(orphan);
                running
            });
        }
    }

    fn glance(&mut self, rank: usize) -> Glance {
        if self.guests[rank].company.is_present {
            self.adopt_orphans(rank);
        }
        let guest = &self.guests[rank];
        // One that rankle holds still wakes, to die, when another thread ends the process.
        let rest = |task: Task| match guest.held_call(task) {
            Some(_) if task.is_runnable() => None,
            Some(trap) if self.stage.sandbox.listener.is_pending(trap) => Some(0),
            _ => task.rest(),
        };
        self.family(rank).into_iter().map(|task| (task, rest(task))).collect()
    }

    pub(super) fn activity(&mut self, rank: usize, goal: Goal) -> Activity {
        let guest = &self.guests[rank];
        let patience = if guest.threads.is_some() { TURN_MAX } else { COMPUTATION_MAX };
        let is_caller_held =
            guest.caller.as_ref().and_then(|it| guest.held_call(it.task)).is_some();
        if guest.company.is_present || !is_caller_held {
            // One may wake another between two glances, so the second must find that none has run.
            let (first, second) = (self.glance(rank), self.glance(rank));
            // One that is blocked in a call to rankle is not at rest.
            let Ok(ready) = self.poll(rank, goal, Duration::ZERO) else { return Activity::Running };
            if !ready.is_empty() || first != second || first.iter().any(|it| it.1.is_none()) {
                return match ready.iter().any(|source| source.ends_turn()) {
                    true => Activity::Running,
                    false => self.guests[rank].company.spinning(&first, &second, patience),
                };
            }
        }
        self.guests[rank].company.spinners.clear();
        Activity::Blocked
    }

    /// Of a rank at rest: finds out whether only its caller can run again, which spares later looks.
    pub(super) fn review_company(&mut self, rank: usize) {
        self.guests[rank].company.orphans.retain(|orphan| !orphan.has_ended());
        let guest = &self.guests[rank];
        let Some(caller) = guest.caller.as_ref().filter(|_| guest.waits.is_empty()) else { return };
        let is_idle = |task: Task| task == caller.task || task.has_ended() || task.awaits_child();
        self.guests[rank].company.is_present = !self.family(rank).into_iter().all(is_idle);
    }
}
