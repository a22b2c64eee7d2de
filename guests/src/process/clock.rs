//! What a process's clocks read. The calendar starts at the first instant of 2020, and the others at 0.

use std::time::Duration;

use nix::time::{ClockId, clock_gettime};
use rankle_sim_core::Time;

use super::memory::{Fault, Memory};
use super::syscall::{ClockRead, Deadline, Fraction, to_pair};
use super::waits::duration;

pub(super) const START_OF_2020: Duration = Duration::from_secs(1_577_836_800);

/// No machine has been up this long, so a later deadline is a date.
const DATE_MIN: Duration = Duration::from_secs(1_000_000_000);

/// Host time passes between reading a clock and waiting by it, and must not show in the wait.
const HOST_DEADLINE_STEP_MS: u64 = 50;

/// Whose clock a process has read to make a deadline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Simulation,
    /// A program without the shim reads the host's, through the vDSO, where no filter sees it.
    Host,
}

#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub(super) now: Time,
    pub(super) source: Source,
}

impl Clock {
    pub(super) fn span(duration: Duration) -> Time {
        Time::from_ns(duration.as_nanos().try_into().unwrap_or(u64::MAX))
    }

    /// The simulated time of a deadline.
    pub(super) fn when(self, deadline: Deadline) -> Time {
        let left = match (deadline, self.source) {
            (Deadline::After(left), _) => left,
            (Deadline::At(reading), Source::Simulation) => {
                let start = if reading < DATE_MIN { Duration::ZERO } else { START_OF_2020 };
                reading.saturating_sub(start + duration(self.now))
            }
            (Deadline::At(reading), Source::Host) => left_on_host(reading),
        };
        self.now + Self::span(left)
    }
}

fn left_on_host(reading: Duration) -> Duration {
    let clock = if reading < DATE_MIN { ClockId::CLOCK_MONOTONIC } else { ClockId::CLOCK_REALTIME };
    let left = clock_gettime(clock).map_or(reading, |now| reading.saturating_sub(now.into()));
    let steps = left.as_millis().div_ceil(HOST_DEADLINE_STEP_MS.into()).max(1);
    Duration::from_millis(HOST_DEADLINE_STEP_MS)
        .saturating_mul(steps.try_into().unwrap_or(u32::MAX))
}

impl ClockRead {
    /// Stores `now` as the call asks, and gives what it returns.
    pub(super) fn store(&self, memory: Memory, now: Time) -> Result<i64, Fault> {
        let (uptime, date) = (duration(now), START_OF_2020 + duration(now));
        let optional = |address, words: &[u64]| match address {
            0 => Ok(()),
            _ => memory.write(address, bytemuck::cast_slice(words)),
        };
        match *self {
            Self::Gettime { clock, into } => {
                let is_calendar = matches!(
                    clock,
                    libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE | libc::CLOCK_TAI
                );
                let reading = if is_calendar { date } else { uptime };
                memory.set(into, to_pair(reading, Fraction::Nano)).map(|()| 0)
            }
            Self::TimeOfDay { into, zone } => {
                optional(into, &to_pair(date, Fraction::Micro))?;
                optional(zone, &[0]).map(|()| 0)
            }
            #[cfg(target_arch = "x86_64")]
            Self::Seconds { into } => {
                optional(into, &[date.as_secs()]).map(|()| date.as_secs() as i64)
            }
        }
    }
}
