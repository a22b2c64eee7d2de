//! The info hints that a step can give a new window.

use rankle_mpi::WindowHints;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Hint {
    NoLocks,
    SameSize,
    SameDispUnit,
    Noncontiguous,
    Unordered,
    SameOp,
}

impl Hint {
    pub(super) fn key_and_value(self) -> [&'static str; 2] {
        match self {
            Self::NoLocks => ["no_locks", "true"],
            Self::SameSize => ["same_size", "true"],
            Self::SameDispUnit => ["same_disp_unit", "true"],
            Self::Noncontiguous => ["alloc_shared_noncontig", "true"],
            Self::Unordered => ["accumulate_ordering", "none"],
            Self::SameOp => ["accumulate_ops", "same_op"],
        }
    }

    pub(super) fn combine(hints: &[Self]) -> WindowHints {
        let mut all = WindowHints::default();
        for hint in hints {
            match hint {
                Self::NoLocks => all.no_locks = true,
                Self::SameSize => all.same_size = true,
                Self::SameDispUnit => all.same_disp_unit = true,
                Self::Noncontiguous => all.noncontiguous = true,
                Self::Unordered => all.accumulates.unordered = [[true; 2]; 2],
                Self::SameOp => all.accumulates.same_op = true,
            }
        }
        all
    }
}
