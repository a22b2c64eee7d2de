//! `alarm`, interval timers, POSIX timers and timerfds. The kernel's are never armed: rankle keeps
//! their deadlines in simulated time, and delivers their expiry itself.

use std::fs;
use std::os::fd::{AsFd, RawFd};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rankle_sim_core::Time;

use super::clock::Clock;
use super::error::{Attempt, HostError};
use super::seccomp::{Answer, Trap};
use super::syscall::{Setting, TimerCall, TimerId, to_pair};
use super::tasks::Task;
use super::waits::duration;
use crate::sys;

struct Timer {
    process: Task,
    id: TimerId,
    due: Time,
    /// Zero if it expires only once.
    interval: Time,
}

/// The armed timers of one rank's processes.
#[derive(Default)]
pub(super) struct Timers(Vec<Timer>);

impl Timers {
    pub(super) fn next(&self) -> Option<Time> {
        self.0.iter().map(|timer| timer.due).min()
    }

    pub(super) fn answer(&mut self, trap: &Trap, call: TimerCall, clock: Clock) -> Answer {
        let Some(process) = Task(trap.thread).process() else { return Answer::Fail(Errno::ESRCH) };
        match call {
            TimerCall::Exchange { id, .. } if !id.exists_in(process) => Answer::Proceed,
            TimerCall::Exchange { id, new, old: (address, fraction) } => {
                let old = self.reading(process, id, clock.now);
                new.into_iter().for_each(|new| self.set(process, id, &new, clock));
                let old = old.map(|time| to_pair(duration(time), fraction));
                match (address != 0).then(|| trap.memory().set(address, old)) {
                    Some(Err(fault)) => Answer::Fail(fault.into()),
                    _ => Answer::Return(0),
                }
            }
            #[cfg(target_arch = "x86_64")]
            TimerCall::Alarm(new) => {
                let [_, left] = self.reading(process, TimerId::Alarm, clock.now);
                self.set(process, TimerId::Alarm, &new, clock);
                Answer::Return(left.as_ns().div_ceil(1_000_000_000) as i64)
            }
            TimerCall::Delete(id) => {
                self.disarm(process, id);
                Answer::Proceed
            }
        }
    }

    /// Its interval, and the time until it expires.
    fn reading(&self, process: Task, id: TimerId, now: Time) -> [Time; 2] {
        let timer = self.0.iter().find(|it| (it.process, it.id) == (process, id));
        timer.map_or([Time::ZERO; 2], |timer| [timer.interval, timer.due - now])
    }

    fn disarm(&mut self, process: Task, id: TimerId) {
        self.0.retain(|it| (it.process, it.id) != (process, id));
    }

    fn set(&mut self, process: Task, id: TimerId, setting: &Setting, clock: Clock) {
        self.disarm(process, id);
        let interval = Clock::span(setting.interval);
        let timer = |first| Timer { process, id, due: clock.when(first), interval };
        self.0.extend(setting.first.map(timer));
    }

    /// Delivers the expiries that are due. Returns whether there were any.
    pub(super) fn fire(&mut self, now: Time) -> Result<bool, HostError> {
        let due = Vec::from_iter(self.0.extract_if(.., |timer| timer.due <= now));
        let has_fired = !due.is_empty();
        for timer in due.into_iter().filter(|it| it.id.exists_in(it.process)) {
            let missed = (now - timer.due).as_ps().checked_div(timer.interval.as_ps());
            let ticks = missed.unwrap_or(0) + 1;
            timer.deliver(ticks)?;
            if missed.is_some() {
                self.0.push(Timer { due: timer.due + timer.interval * ticks, ..timer });
            }
        }
        Ok(has_fired)
    }
}

impl TimerId {
    fn exists_in(self, process: Task) -> bool {
        match self {
            Self::Alarm => process.status().is_some(),
            Self::Posix(id) => Notification::of(process, id).is_some(),
            Self::Descriptor(fd) => fs::read_link(process.entry(&format!("fd/{fd}")))
                .is_ok_and(|file| file.as_os_str() == "anon_inode:[timerfd]"),
        }
    }
}

impl Timer {
    fn deliver(&self, ticks: u64) -> Result<(), HostError> {
        let process = self.process;
        match self.id {
            TimerId::Alarm => kill(process.0, Signal::SIGALRM).to("deliver an alarm"),
            TimerId::Posix(id) => match Notification::of(process, id) {
                Some(Notification::Signal { number, value, thread }) => {
                    sys::send_timer_signal(process.0, thread, number, id, value)
                        .to("deliver the signal of a timer")
                }
                _ => Ok(()),
            },
            TimerId::Descriptor(fd) => {
                let timer = process.descriptor(fd).ok_or(Errno::EPERM).to("reach a timerfd")?;
                let ticks = ticks + unread_ticks(process, fd).unwrap_or(0);
                sys::set_timerfd_ticks(timer.as_fd(), ticks).to("make a timerfd expire")
            }
        }
    }
}

fn unread_ticks(process: Task, fd: RawFd) -> Option<u64> {
    let info = fs::read_to_string(process.entry(&format!("fdinfo/{fd}"))).ok()?;
    info.lines().find_map(|line| line.strip_prefix("ticks:"))?.trim().parse().ok()
}

/// What a POSIX timer does when it expires.
enum Notification {
    None,
    Signal { number: i32, value: u64, thread: Option<Pid> },
}

impl Notification {
    /// `/proc/PID/timers` has lines like `ID: 0`, `signal: 14/00000000` and `notify: signal/tid.7`.
    fn of(process: Task, id: i32) -> Option<Self> {
        let timers = fs::read_to_string(process.entry("timers")).ok()?;
        let mut lines = timers.lines().skip_while(|line| *line != format!("ID: {id}")).skip(1);
        let (number, value) = lines.next()?.strip_prefix("signal: ")?.split_once('/')?;
        let (how, whom) = lines.next()?.strip_prefix("notify: ")?.split_once('/')?;
        if how == "none" {
            return Some(Self::None);
        }
        let thread = whom.strip_prefix("tid.").and_then(|tid| tid.parse().ok()).map(Pid::from_raw);
        let (number, value) = (number.parse().ok()?, u64::from_str_radix(value, 16).ok()?);
        Some(Self::Signal { number, value, thread })
    }
}
