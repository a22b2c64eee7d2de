//! MPI's predefined datatypes.

use serde::{Deserialize, Serialize};

/// A predefined datatype, with the size that it has on 64-bit Linux. Values are little-endian.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Element {
    /// `MPI_BYTE`.
    Byte,
    /// `MPI_INT`, `MPI_INT32_T`.
    #[default]
    Int,
    /// `MPI_LONG`, `MPI_LONG_LONG`, `MPI_INT64_T`, `MPI_AINT`, `MPI_OFFSET`, `MPI_COUNT`.
    Long,
    /// `MPI_UNSIGNED_LONG`, `MPI_UNSIGNED_LONG_LONG`, `MPI_UINT64_T`.
    UnsignedLong,
    /// `MPI_DOUBLE`.
    Double,
}

/// How an element's bytes are understood.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Byte,
    Signed,
    Unsigned,
    Real,
}

impl Element {
    /// Its size in bytes.
    pub fn size(self) -> u64 {
        self.form().1
    }

    pub(super) fn form(self) -> (Class, u64) {
        match self {
            Self::Byte => (Class::Byte, 1),
            Self::Int => (Class::Signed, 4),
            Self::Long => (Class::Signed, 8),
            Self::UnsignedLong => (Class::Unsigned, 8),
            Self::Double => (Class::Real, 8),
        }
    }

    /// Stores `value` in the element `bytes`, converting as a C assignment would.
    pub fn encode(self, value: i64, bytes: &mut [u8]) {
        match self.form().0 {
            Class::Real => store_real(value as f64, bytes),
            _ => store_integer(value.into(), bytes),
        }
    }

    /// The value of the element `bytes`, converted as a C cast would.
    pub fn decode(self, bytes: &[u8]) -> i64 {
        match self.form().0 {
            Class::Real => load_real(bytes) as i64,
            class => load_integer(class, bytes) as i64,
        }
    }
}

pub(super) fn load_integer(class: Class, bytes: &[u8]) -> i128 {
    let negative = class == Class::Signed && bytes.last().is_some_and(|top| top & 0x80 != 0);
    bytes.iter().rev().fold(-i128::from(negative), |value, &byte| value << 8 | i128::from(byte))
}

pub(super) fn store_integer(value: i128, bytes: &mut [u8]) {
    bytes.iter_mut().zip(value.to_le_bytes()).for_each(|(byte, new)| *byte = new);
}

pub(super) fn load_real(bytes: &[u8]) -> f64 {
    f64::from_bits(load_integer(Class::Unsigned, bytes) as u64)
}

pub(super) fn store_real(value: f64, bytes: &mut [u8]) {
    store_integer(value.to_bits().into(), bytes);
}
