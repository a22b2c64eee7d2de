//! Amounts of data, and the rates at which they move.

use std::num::NonZeroU64;
use std::str::FromStr;

use crate::Time;
use crate::quantity::{QuantityError, Units, text_form};

const K: u64 = 1_000;
const M: u64 = K * K;
const G: u64 = K * M;
const T: u64 = K * G;

// "K", "KB" and "M" are left out: they mean 1,000 to some and 1,024 to others.
static SIZE: Units = Units {
    what: "a size",
    example: "64KiB",
    step: "bytes",
    usual: &[
        ("B", 1),
        ("kB", K),
        ("KiB", 1 << 10),
        ("MB", M),
        ("MiB", 1 << 20),
        ("GB", G),
        ("GiB", 1 << 30),
    ],
    also: &[("", 1), ("byte", 1), ("bytes", 1), ("kiB", 1 << 10)],
};

static RATE: Units = Units {
    what: "a bandwidth",
    example: "100Gb/s",
    step: "bits per second",
    usual: &[("b/s", 1), ("kb/s", K), ("Mb/s", M), ("MB/s", 8 * M), ("Gb/s", G), ("GB/s", 8 * G)],
    also: &[
        ("Tb/s", T),
        ("bit/s", 1),
        ("kbit/s", K),
        ("Mbit/s", M),
        ("Gbit/s", G),
        ("Tbit/s", T),
        ("bps", 1),
        ("kbps", K),
        ("Mbps", M),
        ("Gbps", G),
        ("Tbps", T),
        ("B/s", 8),
        ("kB/s", 8 * K),
        ("TB/s", 8 * T),
        ("MBps", 8 * M),
        ("GBps", 8 * G),
        ("KiB/s", 8 << 10),
        ("MiB/s", 8 << 20),
        ("GiB/s", 8 << 30),
    ],
};

/// A number of bytes, written as `"64KiB"` or as a bare count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(pub u64);

impl Bytes {
    /// From units of 1,024 bytes.
    pub const fn from_kib(kib: u64) -> Self {
        Self(kib.saturating_mul(1024))
    }
}

impl FromStr for Bytes {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        SIZE.parse(text).map(Self)
    }
}

text_form!(Bytes, SIZE);

/// A rate above zero, written as `"100Gb/s"` or `"12.5GB/s"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bandwidth(NonZeroU64);

impl Bandwidth {
    /// From gigabits per second. Zero gives the lowest rate there is, one bit per second.
    pub fn from_gbps(gbps: u64) -> Self {
        Self::from_mbps(gbps.saturating_mul(K))
    }

    /// The same from megabits per second.
    pub fn from_mbps(mbps: u64) -> Self {
        Self::from_bps(mbps.saturating_mul(M))
    }

    /// The same from bits per second.
    pub fn from_bps(bps: u64) -> Self {
        Self(NonZeroU64::new(bps).unwrap_or(NonZeroU64::MIN))
    }

    /// In bits per second.
    pub fn as_bps(self) -> u64 {
        self.0.get()
    }

    /// How long `bytes` take at this rate, rounded up.
    pub fn time(self, bytes: u64) -> Time {
        // Dividing 128 bits is slow, and only transfers of megabytes need it.
        Time::from_ps(match bytes.checked_mul(8 * T) {
            Some(scaled) => scaled.div_ceil(self.0.get()),
            None => (u128::from(bytes) * u128::from(8 * T))
                .div_ceil(self.0.get().into())
                .try_into()
                .unwrap_or(u64::MAX),
        })
    }
}

impl FromStr for Bandwidth {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let rate = NonZeroU64::new(RATE.parse(text)?);
        rate.map(Self).ok_or_else(|| RATE.error(text, "nothing would ever arrive".into()))
    }
}

text_form!(Bandwidth, RATE);
