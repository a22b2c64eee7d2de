//! The calls that read a clock, wait until a deadline or set a timer.

use std::os::fd::RawFd;
use std::time::Duration;

use libc::c_long;
use nix::errno::Errno;
use nix::poll::PollFlags;

use super::{ALWAYS, Decoded, Row, Syscall, equals, non_null};
use crate::process::seccomp::{Test, Trap};
use crate::process::wire::OWN_YIELD;

use Fraction::{Micro, Nano};

/// No process may have more descriptors, whatever count it gives.
const DESCRIPTORS_MAX: usize = 1 << 20;

/// The second word of a time: a `timespec` has nanoseconds, and a `timeval` microseconds.
#[derive(Clone, Copy)]
pub(in crate::process) enum Fraction {
    Nano = 1,
    Micro = 1000,
}

/// Each holds the address for its result.
pub(in crate::process) enum ClockRead {
    Gettime {
        clock: i32,
        into: u64,
    },
    TimeOfDay {
        into: u64,
        zone: u64,
    },
    #[cfg(target_arch = "x86_64")]
    Seconds {
        into: u64,
    },
}

#[derive(Clone, Copy)]
pub(in crate::process) enum Deadline {
    After(Duration),
    /// When the caller's clock reads this.
    At(Duration),
}

/// What ends a wait before its deadline.
pub(in crate::process) enum Awaited {
    Nothing,
    /// The word at this address changes from this value.
    Futex(u64, u32),
    /// One of these descriptors is ready for its events.
    Descriptors(Vec<(RawFd, PollFlags)>),
    /// One of this set of signals is pending.
    Signals(u64),
}

pub(in crate::process) struct Wait {
    pub(in crate::process) deadline: Deadline,
    pub(in crate::process) awaited: Awaited,
    /// The error that it ends in at its deadline, if it does not return 0.
    pub(in crate::process) expiry: Option<Errno>,
    /// The addresses and lengths of the results that are then all zero.
    pub(in crate::process) results: Vec<(u64, usize)>,
    /// Where it leaves the time that was left.
    pub(in crate::process) remaining: Option<(u64, Fraction)>,
    /// The signals that are blocked meanwhile, in place of the thread's own set.
    pub(in crate::process) signal_mask: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::process) enum TimerId {
    /// That of `alarm` and `setitimer`.
    Alarm,
    Posix(i32),
    Descriptor(RawFd),
}

/// When a timer first expires, unless it is disarmed, and how often after that.
pub(in crate::process) struct Setting {
    pub(in crate::process) first: Option<Deadline>,
    pub(in crate::process) interval: Duration,
}

pub(in crate::process) enum TimerCall {
    /// Stores the timer's old setting at `old`, unless that is null, and applies any new one.
    Exchange {
        id: TimerId,
        new: Option<Setting>,
        old: (u64, Fraction),
    },
    /// Returns the seconds that were left.
    #[cfg(target_arch = "x86_64")]
    Alarm(Setting),
    Delete(TimerId),
}

const FUTEX_OPERATION: u32 = 0x7f;
const FUTEX_WAKE: Test = Test::Masked(1, FUTEX_OPERATION, libc::FUTEX_WAKE as u32);
const FUTEX_WAIT: Test = Test::Masked(1, FUTEX_OPERATION, libc::FUTEX_WAIT as u32);
const FUTEX_WAIT_BITSET: Test = Test::Masked(1, FUTEX_OPERATION, libc::FUTEX_WAIT_BITSET as u32);
const ITIMER_REAL: Test = equals(0, libc::ITIMER_REAL);
const SYS_EPOLL_PWAIT2: c_long = 441;

/// An `int` above zero.
const fn positive(index: u32) -> [Test; 2] {
    [Test::AnyBit(index, u32::MAX as u64), Test::Masked(index, 1 << 31, 0)]
}

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    Row(libc::SYS_clock_gettime, ALWAYS, clock_gettime),
    Row(libc::SYS_gettimeofday, ALWAYS, gettimeofday),
    Row(libc::SYS_sched_yield, &[Test::Not(0, OWN_YIELD)], |_| Ok(Syscall::Yield)),
    Row(libc::SYS_nanosleep, ALWAYS, |call| sleep(call, 0, 0)),
    Row(libc::SYS_clock_nanosleep, ALWAYS, |call| sleep(call, call.int(1), 2)),
    Row(libc::SYS_futex, &[FUTEX_WAIT], futex),
    Row(libc::SYS_futex, &[FUTEX_WAIT_BITSET], futex),
    Row(libc::SYS_futex, &[FUTEX_WAKE], futex),
    Row(libc::SYS_pselect6, &[non_null(4)], pselect6),
    Row(libc::SYS_ppoll, &[non_null(2)], |call| poll(call, call.time(2, Nano)?, call.signals(3)?)),
    Row(libc::SYS_epoll_pwait, &positive(3), |call| epoll(call, call.millis(3), call.signals(4)?)),
    Row(SYS_EPOLL_PWAIT2, &[non_null(3)], |call| epoll(call, call.time(3, Nano)?, call.signals(4)?)),
    Row(libc::SYS_rt_sigtimedwait, &[non_null(2)], sigtimedwait),
    Row(libc::SYS_mq_timedsend, &[non_null(4)], |call| queue(call, PollFlags::POLLOUT)),
    Row(libc::SYS_mq_timedreceive, &[non_null(4)], |call| queue(call, PollFlags::POLLIN)),
    Row(libc::SYS_setitimer, &[ITIMER_REAL], |call| set_timer(call, TimerId::Alarm, 0, 1, Micro)),
    Row(libc::SYS_getitimer, &[ITIMER_REAL], |call| get_timer(call, TimerId::Alarm, Micro)),
    Row(libc::SYS_timer_settime, ALWAYS, |call| set_timer(call, call.posix(), call.int(1), 2, Nano)),
    Row(libc::SYS_timer_gettime, ALWAYS, |call| get_timer(call, call.posix(), Nano)),
    Row(libc::SYS_timer_delete, ALWAYS, |call| Ok(Syscall::Timer(TimerCall::Delete(call.posix())))),
    Row(libc::SYS_timerfd_settime, ALWAYS, |call| set_timer(call, call.timerfd(), call.int(1), 2, Nano)),
    Row(libc::SYS_timerfd_gettime, ALWAYS, |call| get_timer(call, call.timerfd(), Nano)),
];

#[cfg(target_arch = "x86_64")]
pub(super) const OLDER_ROWS: &[Row] = &[
    Row(libc::SYS_time, ALWAYS, |call| {
        Ok(Syscall::ReadClock(ClockRead::Seconds { into: call.arguments[0] }))
    }),
    Row(libc::SYS_select, &[non_null(4)], |call| select(call, Micro, None)),
    Row(libc::SYS_poll, &positive(2), |call| poll(call, call.millis(2), None)),
    Row(libc::SYS_epoll_wait, &positive(3), |call| epoll(call, call.millis(3), None)),
    Row(libc::SYS_alarm, ALWAYS, |call| {
        let seconds = Duration::from_secs((call.arguments[0] as u32).into());
        Ok(Syscall::Timer(TimerCall::Alarm(Setting::new(seconds, Duration::ZERO, 0))))
    }),
];

#[cfg(not(target_arch = "x86_64"))]
pub(super) const OLDER_ROWS: &[Row] = &[];

/// As a `timespec` or a `timeval`.
pub(in crate::process) fn to_pair(time: Duration, fraction: Fraction) -> [u64; 2] {
    [time.as_secs(), (time.subsec_nanos() / fraction as u32).into()]
}

fn from_pair([seconds, parts]: [i64; 2], fraction: Fraction) -> Result<Duration, Errno> {
    let nanos = parts.saturating_mul(fraction as i64);
    if seconds < 0 || !(0..1_000_000_000).contains(&nanos) {
        return Err(Errno::EINVAL);
    }
    Ok(Duration::new(seconds as u64, nanos as u32))
}

impl Trap {
    fn time(&self, index: usize, fraction: Fraction) -> Result<Duration, Errno> {
        from_pair(self.memory().get(self.arguments[index])?, fraction)
    }

    fn millis(&self, index: usize) -> Duration {
        Duration::from_millis(self.int(index) as u64)
    }

    fn signals(&self, index: usize) -> Result<Option<u64>, Errno> {
        self.signals_at(self.arguments[index])
    }

    fn signals_at(&self, address: u64) -> Result<Option<u64>, Errno> {
        Ok((address != 0).then(|| self.memory().get(address)).transpose()?)
    }

    fn posix(&self) -> TimerId {
        TimerId::Posix(self.int(0))
    }

    fn timerfd(&self) -> TimerId {
        TimerId::Descriptor(self.int(0))
    }
}

impl Deadline {
    fn new(time: Duration, flags: i32) -> Self {
        if flags & libc::TIMER_ABSTIME != 0 { Self::At(time) } else { Self::After(time) }
    }
}

impl Setting {
    fn new(first: Duration, interval: Duration, flags: i32) -> Self {
        Self { first: (!first.is_zero()).then(|| Deadline::new(first, flags)), interval }
    }
}

impl Wait {
    pub(in crate::process) fn new(deadline: Deadline, awaited: Awaited) -> Self {
        let (expiry, results, remaining, signal_mask) = Default::default();
        Self { deadline, awaited, expiry, results, remaining, signal_mask }
    }

    fn for_descriptors(timeout: Duration, descriptors: Vec<(RawFd, PollFlags)>) -> Self {
        let is_sleep = descriptors.is_empty();
        let awaited = if is_sleep { Awaited::Nothing } else { Awaited::Descriptors(descriptors) };
        Self::new(Deadline::After(timeout), awaited)
    }

    /// A call with no time to wait only looks, and the kernel can do that.
    fn unless_instant(self) -> Decoded {
        let is_instant = matches!(self.deadline, Deadline::After(Duration::ZERO));
        Ok(if is_instant { Syscall::Other } else { Syscall::Wait(self) })
    }
}

fn clock_gettime(call: &Trap) -> Decoded {
    Ok(Syscall::ReadClock(ClockRead::Gettime { clock: call.int(0), into: call.arguments[1] }))
}

fn gettimeofday(call: &Trap) -> Decoded {
    let [into, zone, ..] = call.arguments;
    Ok(Syscall::ReadClock(ClockRead::TimeOfDay { into, zone }))
}

/// The time is the argument `index`, and the place for what is left comes after it.
fn sleep(call: &Trap, flags: i32, index: usize) -> Decoded {
    let (deadline, left) =
        (Deadline::new(call.time(index, Nano)?, flags), call.arguments[index + 1]);
    let remaining = (left != 0 && matches!(deadline, Deadline::After(_))).then_some((left, Nano));
    Ok(Syscall::Wait(Wait { remaining, ..Wait::new(deadline, Awaited::Nothing) }))
}

fn futex(call: &Trap) -> Decoded {
    let [word, operation, value, timeout, ..] = call.arguments;
    if operation as u32 & FUTEX_OPERATION == libc::FUTEX_WAKE as u32 {
        return Ok(Syscall::WakeFutex);
    } else if timeout == 0 {
        let wait = Wait::new(Deadline::After(Duration::MAX), Awaited::Futex(word, value as u32));
        return Ok(Syscall::AwaitFutex(wait));
    }
    let time = call.time(3, Nano)?;
    let is_relative = operation as u32 & FUTEX_OPERATION == libc::FUTEX_WAIT as u32;
    let deadline = if is_relative { Deadline::After(time) } else { Deadline::At(time) };
    let wait = Wait::new(deadline, Awaited::Futex(word, value as u32));
    Wait { expiry: Some(Errno::ETIMEDOUT), ..wait }.unless_instant()
}

fn pselect6(call: &Trap) -> Decoded {
    let mask = match call.arguments[5] {
        0 => None,
        pointer => call.signals_at(call.memory().get(pointer)?)?,
    };
    select(call, Nano, mask)
}

fn select(call: &Trap, fraction: Fraction, signal_mask: Option<u64>) -> Decoded {
    let count = usize::try_from(call.int(0)).map_err(|_| Errno::EINVAL)?.min(DESCRIPTORS_MAX);
    let events = [PollFlags::POLLIN, PollFlags::POLLOUT, PollFlags::POLLPRI];
    let (mut descriptors, mut results) = (Vec::new(), Vec::new());
    for (&set, events) in call.arguments[1..].iter().zip(events).filter(|(set, _)| **set != 0) {
        let mut bits = vec![0; count.div_ceil(8)];
        call.memory().read(set, &mut bits)?;
        let members = (0..count).filter(|fd| bits[fd / 8] >> (fd % 8) & 1 == 1);
        descriptors.extend(members.map(|fd| (fd as RawFd, events)));
        results.push((set, bits.len()));
    }
    // Linux takes a `timeval` of a million microseconds or more.
    let timeout = match (fraction, call.memory().get::<[i64; 2]>(call.arguments[4])?) {
        (Micro, [seconds, micros]) => {
            [seconds.saturating_add(micros / 1_000_000), micros % 1_000_000]
        }
        (Nano, pair) => pair,
    };
    let wait = Wait::for_descriptors(from_pair(timeout, fraction)?, descriptors);
    let remaining = Some((call.arguments[4], fraction));
    Wait { results, remaining, signal_mask, ..wait }.unless_instant()
}

fn poll(call: &Trap, timeout: Duration, signal_mask: Option<u64>) -> Decoded {
    let (array, count) = (call.arguments[0], call.arguments[1] as u32 as usize);
    if count > DESCRIPTORS_MAX {
        return Err(Errno::EINVAL);
    }
    // A `pollfd` is a descriptor, and then two shorts: the events to wait for, and those that came.
    let mut entries = vec![[0i32; 2]; count];
    call.memory().read(array, bytemuck::cast_slice_mut(&mut entries))?;
    let used = entries.iter().filter(|[fd, _]| *fd >= 0);
    let descriptors = used.map(|&[fd, events]| (fd, PollFlags::from_bits_retain(events as i16)));
    let results = (0..count as u64).map(|index| (array + 8 * index + 6, 2)).collect();
    let wait = Wait::for_descriptors(timeout, descriptors.collect());
    Wait { results, signal_mask, ..wait }.unless_instant()
}

fn epoll(call: &Trap, timeout: Duration, signal_mask: Option<u64>) -> Decoded {
    let wait = Wait::for_descriptors(timeout, vec![(call.int(0), PollFlags::POLLIN)]);
    Wait { signal_mask, ..wait }.unless_instant()
}

fn sigtimedwait(call: &Trap) -> Decoded {
    let signals = Awaited::Signals(call.memory().get(call.arguments[0])?);
    let wait = Wait::new(Deadline::After(call.time(2, Nano)?), signals);
    Wait { expiry: Some(Errno::EAGAIN), ..wait }.unless_instant()
}

fn queue(call: &Trap, events: PollFlags) -> Decoded {
    let awaited = Awaited::Descriptors(vec![(call.int(0), events)]);
    let wait = Wait::new(Deadline::At(call.time(4, Nano)?), awaited);
    Wait { expiry: Some(Errno::ETIMEDOUT), ..wait }.unless_instant()
}

/// The new setting is the argument `index`, and the place for the old one comes after it.
fn set_timer(call: &Trap, id: TimerId, flags: i32, index: usize, fraction: Fraction) -> Decoded {
    let [interval, first]: [[i64; 2]; 2] = call.memory().get(call.arguments[index])?;
    let new = Setting::new(from_pair(first, fraction)?, from_pair(interval, fraction)?, flags);
    let old = (call.arguments[index + 1], fraction);
    Ok(Syscall::Timer(TimerCall::Exchange { id, new: Some(new), old }))
}

fn get_timer(call: &Trap, id: TimerId, fraction: Fraction) -> Decoded {
    Ok(Syscall::Timer(TimerCall::Exchange { id, new: None, old: (call.arguments[1], fraction) }))
}
