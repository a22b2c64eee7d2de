//! Virtual time.

use std::ops::{Add, AddAssign, Mul, Sub};
use std::str::FromStr;

use crate::quantity::{QuantityError, Units, text_form};

const NS: u64 = 1_000;
const US: u64 = 1_000 * NS;
const MS: u64 = 1_000 * US;
const S: u64 = 1_000 * MS;

static UNITS: Units = Units {
    what: "a time",
    example: "1.2us",
    step: "picoseconds",
    usual: &[("ps", 1), ("ns", NS), ("us", US), ("ms", MS), ("s", S)],
    // The micro sign and the Greek mu look alike, and keyboards give either.
    also: &[
        ("\u{b5}s", US),
        ("\u{3bc}s", US),
        ("nsec", NS),
        ("usec", US),
        ("msec", MS),
        ("sec", S),
        ("min", 60 * S),
        ("h", 3_600 * S),
    ],
};

/// An instant or a duration, in whole picoseconds. It spans 213 days, and arithmetic saturates.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

impl Time {
    /// The start of a run, or no time at all.
    pub const ZERO: Self = Self(0);
    /// Where arithmetic saturates. No run reaches it.
    pub const MAX: Self = Self(u64::MAX);

    /// From picoseconds.
    pub const fn from_ps(ps: u64) -> Self {
        Self(ps)
    }

    /// From nanoseconds.
    pub const fn from_ns(ns: u64) -> Self {
        Self(ns.saturating_mul(NS))
    }

    /// From microseconds.
    pub const fn from_us(us: u64) -> Self {
        Self(us.saturating_mul(US))
    }

    /// From seconds.
    pub const fn from_secs(seconds: u64) -> Self {
        Self(seconds.saturating_mul(S))
    }

    /// In picoseconds.
    pub const fn as_ps(self) -> u64 {
        self.0
    }

    /// In nanoseconds, rounded down.
    pub const fn as_ns(self) -> u64 {
        self.0 / NS
    }

    /// Cut to four significant digits, for people to read.
    pub fn rounded(self) -> Self {
        let step = 10u64.pow(self.0.checked_ilog10().unwrap_or(0).saturating_sub(3));
        Self(self.0 / step * step)
    }
}

impl Add for Time {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Time {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Time {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<u64> for Time {
    type Output = Self;

    fn mul(self, factor: u64) -> Self {
        Self(self.0.saturating_mul(factor))
    }
}

impl FromStr for Time {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        UNITS.parse(text).map(Self)
    }
}

text_form!(Time, UNITS);
