//! Read-modify-write on one element, as CPUs and NICs offer it.

use std::fmt;

use rankle_observation::{Element, ReduceOp};

/// An atomic operation on one element of at most 8 bytes. Operands hold the element's bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Atomic {
    /// Combines an operand into the element.
    Reduce(Element, ReduceOp, u64),
    /// Stores the second operand if the element equals the first.
    CompareSwap(Element, u64, u64),
}

impl Atomic {
    /// Adds to a 64-bit word, wrapping.
    pub fn add(amount: u64) -> Self {
        Self::Reduce(Element::UnsignedLong, ReduceOp::Sum, amount)
    }

    /// Replaces a 64-bit word.
    pub fn swap(new: u64) -> Self {
        Self::Reduce(Element::UnsignedLong, ReduceOp::Replace, new)
    }

    /// Replaces a 64-bit word if it equals `expected`.
    pub fn compare_swap(expected: u64, new: u64) -> Self {
        Self::CompareSwap(Element::UnsignedLong, expected, new)
    }

    pub(crate) fn width(self) -> u64 {
        let (Self::Reduce(element, ..) | Self::CompareSwap(element, ..)) = self;
        element.size().min(8)
    }

    /// What it stores over `old`, if anything.
    pub fn outcome(self, old: u64) -> Option<u64> {
        match self {
            Self::Reduce(_, ReduceOp::NoOp, _) => None,
            Self::Reduce(element, op, operand) => {
                let (mut bytes, width) = (old.to_le_bytes(), self.width() as usize);
                op.apply(element, &mut bytes[..width], &operand.to_le_bytes());
                Some(u64::from_le_bytes(bytes))
            }
            Self::CompareSwap(_, expected, new) => (old == expected).then_some(new),
        }
    }
}

impl fmt::Display for Atomic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reduce(Element::UnsignedLong, ReduceOp::Sum, amount)
                if (*amount as i64).unsigned_abs() == 1 =>
            {
                write!(out, "fetch-and-add of {}", *amount as i64)
            }
            Self::Reduce(_, ReduceOp::Sum, _) => out.write_str("fetch-and-add"),
            Self::Reduce(_, ReduceOp::Replace, _) => out.write_str("swap"),
            Self::Reduce(_, ReduceOp::NoOp, _) => out.write_str("fetch"),
            Self::Reduce(_, op, _) => write!(out, "fetch-and-{}", format!("{op:?}").to_lowercase()),
            Self::CompareSwap(..) => out.write_str("compare-and-swap"),
        }
    }
}
