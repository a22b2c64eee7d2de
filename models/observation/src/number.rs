//! Little-endian numbers of any width. A slice's length tells its format.

use std::ops::{Add, Mul, Sub};

use rustc_apfloat::ieee::{Double, Quad, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

/// The unsigned integer that `bytes` hold.
pub fn load_integer(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte))
}

pub(super) fn store_integer(value: i128, bytes: &mut [u8]) {
    bytes.iter_mut().zip(value.to_le_bytes()).for_each(|(byte, new)| *byte = new);
}

/// A type in which reals are combined.
pub(super) trait Real:
    Copy + PartialOrd + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    fn load(bytes: &[u8]) -> Self;
    fn store(self, bytes: &mut [u8]);
}

/// A `long double`: the x87's 80 bits, in 16 bytes.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Extended(X87DoubleExtended);

fn convert<From: FloatConvert<To>, To: Float>(value: From) -> To {
    value.convert(&mut false).value
}

impl Real for f64 {
    fn load(bytes: &[u8]) -> Self {
        match bytes.len() {
            4 => f32::from_bits(load_integer(bytes) as u32).into(),
            8 => Self::from_bits(load_integer(bytes) as u64),
            _ => Self::from_bits(convert::<_, Double>(Extended::load(bytes).0).to_bits() as u64),
        }
    }

    fn store(self, bytes: &mut [u8]) {
        // The payload of a computed NaN depends on the platform.
        let value = if self.is_nan() { Self::NAN } else { self };
        match bytes.len() {
            4 => store_integer((value as f32).to_bits().into(), bytes),
            8 => store_integer(value.to_bits().into(), bytes),
            _ => Extended(convert(Double::from_bits(value.to_bits().into()))).store(bytes),
        }
    }
}

impl Real for Extended {
    fn load(bytes: &[u8]) -> Self {
        Self(X87DoubleExtended::from_bits(load_integer(bytes) & ((1 << 80) - 1)))
    }

    fn store(self, bytes: &mut [u8]) {
        store_integer(self.0.to_bits() as i128, bytes);
    }
}

impl Extended {
    pub(super) fn to_quad(self) -> u128 {
        convert::<_, Quad>(self.0).to_bits()
    }

    pub(super) fn from_quad(bits: u128) -> Self {
        Self(convert(Quad::from_bits(bits)))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Extended {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0).value)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_doubles_have_the_x87_layout() {
        for (value, bits) in
            [(1.0, 0x3fff_8000_0000_0000_0000), (-2.5, 0xc000_a000_0000_0000_0000), (0.0, 0)]
        {
            let mut bytes = [0; 16];
            value.store(&mut bytes);
            assert_eq!((load_integer(&bytes), f64::load(&bytes)), (bits, value));
        }
    }

    #[test]
    fn they_keep_all_64_bits_of_their_significand() {
        let [one, least] = [0x3fff_8000_0000_0000_0000u128, 0x3fc0_8000_0000_0000_0000]
            .map(|bits| Extended::load(&bits.to_le_bytes()));
        assert_eq!((one + least).0.to_bits(), 0x3fff_8000_0000_0000_0001);
    }
}
