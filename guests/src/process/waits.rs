//! Waits, which rankle holds until their event comes or simulated time runs out.

use std::io;
use std::os::fd::{AsFd, OwnedFd, RawFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::{SFlag, fstat};
use rankle_sim_core::Time;

use super::seccomp::{Answer, Listener, Trap};
use super::syscall::{Awaited, Deadline, Wait, to_pair};
use super::tasks::Task;

/// Another rank may end a wait, so a long one is looked at again after this long, and then each time
/// that it has lasted twice as long.
const FIRST_LOOK: Time = Time::from_us(1000);

struct Held {
    trap: Trap,
    wait: Wait,
    since: Time,
    /// `Time::MAX` if it has none.
    deadline: Time,
    /// The kernel is to make the call at that deadline.
    is_put_off: bool,
}

/// The waits of one rank's threads and children, in order of their ids, which the host's timing
/// does not change.
#[derive(Default)]
pub(super) struct Waits(Vec<Held>);

pub(super) fn duration(time: Time) -> Duration {
    Duration::from_nanos(time.as_ns())
}

/// Duplicates of a thread's descriptors, unless one is not open or the host forbids that.
fn duplicates(thread: Task, wanted: &[(RawFd, PollFlags)]) -> Option<Vec<(OwnedFd, PollFlags)>> {
    wanted.iter().map(|&(fd, events)| Some((thread.descriptor(fd)?, events))).collect()
}

impl Wait {
    /// Whether it is on a socket or a device, which something outside the job may answer.
    pub(super) fn is_on_the_world(&self, thread: Task) -> bool {
        let Awaited::Descriptors(wanted) = &self.awaited else { return false };
        let kind = |file: &OwnedFd| fstat(file).map(|it| it.st_mode & SFlag::S_IFMT.bits());
        let is_outside = |file: &OwnedFd| matches!(kind(file), Ok(libc::S_IFSOCK | libc::S_IFCHR));
        duplicates(thread, wanted).is_none_or(|files| files.iter().any(|it| is_outside(&it.0)))
    }
}

impl Waits {
    pub(super) fn hold(&mut self, trap: Trap, wait: Wait, now: Time, deadline: Time) {
        let place = self.0.partition_point(|held| held.trap.thread < trap.thread);
        self.0.insert(place, Held { trap, wait, since: now, deadline, is_put_off: false });
    }

    /// Holds a call that is no wait.
    pub(super) fn put_off(&mut self, trap: Trap, now: Time, until: Time) {
        self.hold(trap, Wait::new(Deadline::After(Duration::ZERO), Awaited::Nothing), now, until);
        self.0
            .iter_mut()
            .filter(|held| held.trap.id == trap.id)
            .for_each(|held| held.is_put_off = true);
    }

    pub(super) fn is_any_futex_changed(&self) -> bool {
        self.0.iter().any(|held| match held.wait.awaited {
            Awaited::Futex(word, value) => {
                held.trap.memory().get::<u32>(word).is_ok_and(|it| it != value)
            }
            _ => false,
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn trap_of(&self, task: Task) -> Option<&Trap> {
        self.0.iter().map(|held| &held.trap).find(|trap| trap.thread == task.0)
    }

    pub(super) fn is_any_for_descriptors(&self) -> bool {
        self.0.iter().any(|held| matches!(held.wait.awaited, Awaited::Descriptors(_)))
    }

    /// When one must next be looked at.
    pub(super) fn next(&self, now: Time) -> Option<Time> {
        let next = |held: &Held| match held.wait.awaited {
            Awaited::Nothing => held.deadline,
            _ => held.deadline.min(now + (now - held.since).max(FIRST_LOOK)),
        };
        self.0.iter().filter(|held| held.deadline < Time::MAX).map(next).min()
    }

    /// Ends one whose event has come. Returns whether there was any.
    pub(super) fn release_ready(&mut self, listener: &Listener, now: Time) -> io::Result<bool> {
        self.release(listener, |held| held.early_end(now))
    }

    /// The same for one that a signal interrupts.
    pub(super) fn release_signalled(&mut self, listener: &Listener, now: Time) -> io::Result<bool> {
        self.release(listener, |held| held.interruption(now))
    }

    /// The same for one whose thread a debugger is trying to stop, as it does before it detaches.
    pub(super) fn release_stopped(&mut self, listener: &Listener, now: Time) -> io::Result<bool> {
        let is_stopped = |held: &Held| {
            Task(held.trap.thread)
                .status()
                .is_some_and(|it| it.sigpnd >> (libc::SIGSTOP - 1) & 1 == 1)
        };
        self.release(listener, |held| {
            is_stopped(held).then(|| held.interruption(now).unwrap_or(Answer::Proceed))
        })
    }

    /// The same for the one whose deadline came first.
    pub(super) fn release_due(&mut self, listener: &Listener, now: Time) -> io::Result<bool> {
        let Some(first) = self.0.iter().map(|held| held.deadline).min().filter(|&it| it <= now)
        else {
            return Ok(false);
        };
        self.release(listener, |held| (held.deadline == first).then(|| held.expire(now)))
    }

    fn release(
        &mut self,
        listener: &Listener,
        end: impl Fn(&Held) -> Option<Answer>,
    ) -> io::Result<bool> {
        for (place, held) in self.0.iter().enumerate() {
            // Once a thread has left its call, its pid and its memory are not to be touched.
            if listener.is_pending(&held.trap) {
                let Some(answer) = end(held) else { continue };
                listener.answer(&held.trap, answer)?;
            }
            self.0.remove(place);
            return Ok(true);
        }
        Ok(false)
    }
}

impl Held {
    /// If the event has come, the kernel makes the call, which then returns at once.
    fn early_end(&self, now: Time) -> Option<Answer> {
        let thread = Task(self.trap.thread);
        let has_come = match &self.wait.awaited {
            Awaited::Nothing => false,
            // The kernel would take the simulated deadline for a real one, if the word changed back.
            &Awaited::Futex(word, value) => match self.trap.memory().get::<u32>(word) {
                Ok(present) => return (present != value).then_some(Answer::Return(0)),
                Err(fault) => return Some(Answer::Fail(fault.into())),
            },
            Awaited::Descriptors(wanted) => duplicates(thread, wanted).is_none_or(|files| {
                let files = files.iter().map(|(file, events)| PollFd::new(file.as_fd(), *events));
                poll(&mut Vec::from_iter(files), PollTimeout::ZERO).is_ok_and(|ready| ready > 0)
            }),
            Awaited::Signals(set) => {
                thread.status().is_some_and(|it| (it.sigpnd | it.shdpnd) & set != 0)
            }
        };
        has_come.then(|| self.leaving_time(now, Answer::Proceed))
    }

    fn interruption(&self, now: Time) -> Option<Answer> {
        let status = Task(self.trap.thread).status().filter(|_| !self.is_put_off)?;
        let blocked = self.wait.signal_mask.unwrap_or(status.sigblk);
        // Only the kernel can deliver a signal under a mask of the call's own.
        let answer = match self.wait.signal_mask {
            Some(_) => Answer::Proceed,
            None => Answer::Fail(Errno::EINTR),
        };
        let is_signalled = (status.sigpnd | status.shdpnd) & !blocked != 0;
        is_signalled.then(|| self.leaving_time(now, answer))
    }

    fn expire(&self, now: Time) -> Answer {
        if self.is_put_off {
            return Answer::Proceed;
        }
        let clear = |&(address, len)| self.trap.memory().write(address, &vec![0; len]);
        match self.wait.results.iter().try_for_each(clear) {
            Ok(()) => {
                self.leaving_time(now, self.wait.expiry.map_or(Answer::Return(0), Answer::Fail))
            }
            Err(fault) => Answer::Fail(fault.into()),
        }
    }

    /// Stores the time that is left. As in the kernel, a read-only place for it is no error.
    fn leaving_time(&self, now: Time, answer: Answer) -> Answer {
        if let Some((address, fraction)) = self.wait.remaining {
            let _ =
                self.trap.memory().set(address, to_pair(duration(self.deadline - now), fraction));
        }
        answer
    }
}
