//! MPI's predefined reduction operations.

use serde::{Deserialize, Serialize};

use super::Element;
use super::element::{Class, load_integer, load_real, store_integer, store_real};

/// A predefined operation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ReduceOp {
    /// `MPI_SUM`. Integers wrap.
    #[default]
    Sum,
    /// `MPI_MIN`.
    Min,
    /// `MPI_MAX`.
    Max,
}

impl ReduceOp {
    /// Whether MPI defines it for `element`.
    pub fn applies_to(self, element: Element) -> bool {
        element.form().0 != Class::Byte
    }

    /// Combines each element of `operand` into the matching one of `target`.
    pub fn apply(self, element: Element, target: &mut [u8], operand: &[u8]) {
        let (class, size) = element.form();
        let operands = operand.chunks_exact(size as usize);
        for (target, operand) in target.chunks_exact_mut(size as usize).zip(operands) {
            if class == Class::Real {
                store_real(self.on_reals(load_real(target), load_real(operand)), target);
            } else {
                let (old, operand) = (load_integer(class, target), load_integer(class, operand));
                store_integer(self.on_integers(old, operand), target);
            }
        }
    }

    fn on_integers(self, old: i128, operand: i128) -> i128 {
        match self {
            Self::Sum => old + operand,
            Self::Min => old.min(operand),
            Self::Max => old.max(operand),
        }
    }

    fn on_reals(self, old: f64, operand: f64) -> f64 {
        match self {
            Self::Sum => old + operand,
            Self::Min if operand < old => operand,
            Self::Max if operand > old => operand,
            _ => old,
        }
    }
}
