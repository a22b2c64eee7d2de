//! The threads and children of a rank go on while it is in a call, and for a while after its end.
//!
//! They act only on processes, so it is enough to wake them, in order of time, before any rank's next
//! turn. They are no event of the simulation, and so a heartbeat does not hide a deadlock.

use rankle_sim_core::Time;

use super::error::HostError;
use super::job::Job;
use super::turn::{Event, Goal};

/// After so many wake-ups between two turns, sleeps last longer than was asked, as they may.
const PUNCTUAL_WAKE_UPS: u32 = 1000;

/// What a rank leaves behind may sleep for this long, and still be heard.
const AFTERLIFE: Time = Time::from_secs(5);

/// Spaces the wake-ups of a long stretch ever further apart.
#[derive(Default)]
struct Stretch {
    start: Option<Time>,
    wake_ups: u32,
}

impl Stretch {
    /// Counts a wake-up at `now`, and gives the earliest time for the next.
    fn count(&mut self, now: Time) -> Time {
        let length = now - *self.start.get_or_insert(now);
        self.wake_ups += 1;
        if self.wake_ups > PUNCTUAL_WAKE_UPS {
            now + Time::from_ps(length.as_ps() / 8)
        } else {
            now
        }
    }
}

impl Job {
    /// Sets when the company of a rank that is in a call must next be woken, if ever.
    pub(super) fn set_wake_up(&mut self, rank: usize, due: Option<Time>) {
        if let Some(earlier) = std::mem::replace(&mut self.guests[rank].wake_up, due) {
            self.wake_ups.remove(&(earlier, rank));
        }
        self.wake_ups.extend(due.map(|due| (due, rank)));
    }

    /// Makes the wake-ups that are due before a turn of the rank `next`. An event ends that turn.
    pub(super) fn catch_up(&mut self, next: usize, now: Time) -> Result<Option<Event>, HostError> {
        let mut stretch = Stretch::default();
        while let Some(&(due, rank)) = self.wake_ups.first().filter(|(due, _)| *due <= now) {
            self.set_wake_up(rank, None);
            match self.wake_company(rank, due, Goal::Rest)? {
                Some(Event::Ended(status)) if rank != next => {
                    return Ok(Some(Event::OtherEnded(rank as u32, status)));
                }
                Some(event) => return Ok(Some(event)),
                None => {}
            }
            let earliest = stretch.count(due).min(now);
            self.set_wake_up(rank, self.guests[rank].next_deadline(due).map(|it| it.max(earliest)));
        }
        Ok(None)
    }

    /// Lets what a rank has left behind finish, such as a `tee` that holds the last of its output.
    pub(super) fn see_out(&mut self, rank: usize, end: Time) -> Result<Option<Event>, HostError> {
        let (mut stretch, mut now) = (Stretch::default(), end);
        while now <= end + AFTERLIFE {
            if let Some(event) = self.wake_company(rank, now, Goal::End)? {
                return Ok(Some(event));
            }
            let Some(next) = self.guests[rank].next_deadline(now) else { break };
            now = next.max(stretch.count(now));
        }
        Ok(None)
    }

    fn wake_company(
        &mut self,
        rank: usize,
        now: Time,
        goal: Goal,
    ) -> Result<Option<Event>, HostError> {
        self.wake_one(rank, now)?;
        self.drive(rank, now, goal)
    }
}
