//! MPI's predefined reduction operations.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Element;
use super::element::Class;
use super::number::{Extended, Real, store_integer};

/// A predefined operation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ReduceOp {
    /// `MPI_SUM`. Integers wrap.
    #[default]
    Sum,
    /// `MPI_PROD`. Integers wrap.
    Prod,
    /// `MPI_MIN`.
    Min,
    /// `MPI_MAX`.
    Max,
    /// `MPI_LAND`.
    Land,
    /// `MPI_LOR`.
    Lor,
    /// `MPI_LXOR`.
    Lxor,
    /// `MPI_BAND`.
    Band,
    /// `MPI_BOR`.
    Bor,
    /// `MPI_BXOR`.
    Bxor,
    /// `MPI_MINLOC`.
    MinLoc,
    /// `MPI_MAXLOC`.
    MaxLoc,
    /// `MPI_REPLACE`, for one-sided calls only.
    Replace,
    /// `MPI_NO_OP`, for one-sided calls that fetch.
    NoOp,
}

impl fmt::Display for ReduceOp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoOp => out.write_str("MPI_NO_OP"),
            op => write!(out, "MPI_{}", format!("{op:?}").to_uppercase()),
        }
    }
}

impl ReduceOp {
    /// Every one.
    pub const ALL: &[Self] = &[
        Self::Sum,
        Self::Prod,
        Self::Min,
        Self::Max,
        Self::Land,
        Self::Lor,
        Self::Lxor,
        Self::Band,
        Self::Bor,
        Self::Bxor,
        Self::MinLoc,
        Self::MaxLoc,
        Self::Replace,
        Self::NoOp,
    ];

    /// Whether MPI defines it for `element`.
    pub fn applies_to(self, element: Element) -> bool {
        let class = element.form().0;
        let integer = matches!(class, Class::Signed | Class::Unsigned);
        match self {
            Self::Sum | Self::Prod => integer || matches!(class, Class::Real | Class::Complex(_)),
            Self::Min | Self::Max => integer || class == Class::Real,
            Self::Land | Self::Lor | Self::Lxor => integer || class == Class::Bool,
            Self::Band | Self::Bor | Self::Bxor => integer || class == Class::Byte,
            Self::MinLoc | Self::MaxLoc => matches!(class, Class::Pair(..)),
            Self::Replace | Self::NoOp => true,
        }
    }

    /// Combines each element of `operand` into the matching one of `target`.
    pub fn apply(self, element: Element, target: &mut [u8], operand: &[u8]) {
        if !super::vectorised::apply(self, element, (target, operand)) {
            self.apply_to_each(element, target, operand);
        }
    }

    pub(super) fn apply_to_each(self, element: Element, target: &mut [u8], operand: &[u8]) {
        let (class, size) = element.form();
        let operands = operand.chunks_exact(size as usize);
        for (target, operand) in target.chunks_exact_mut(size as usize).zip(operands) {
            match (self, class) {
                (Self::NoOp, _) => {}
                (Self::Replace, _) => target.copy_from_slice(operand),
                (_, Class::Pair(value, location)) => {
                    self.on_pairs([value, location], target, operand)
                }
                (_, Class::Complex(Element::LongDouble)) => {
                    self.on_complex::<Extended>(target, operand)
                }
                (_, Class::Complex(_)) => self.on_complex::<f64>(target, operand),
                _ if element == Element::LongDouble => self.on_reals::<Extended>(target, operand),
                (_, Class::Real) => self.on_reals::<f64>(target, operand),
                _ => store_integer(
                    self.on_integers(element.integer(target), element.integer(operand)),
                    target,
                ),
            }
        }
    }

    fn on_integers(self, old: i128, operand: i128) -> i128 {
        match self {
            Self::Sum => old + operand,
            Self::Prod => old.wrapping_mul(operand),
            Self::Min => old.min(operand),
            Self::Max => old.max(operand),
            Self::Land => (old != 0 && operand != 0).into(),
            Self::Lor => (old != 0 || operand != 0).into(),
            Self::Lxor => ((old != 0) != (operand != 0)).into(),
            Self::Band => old & operand,
            Self::Bor => old | operand,
            Self::Bxor => old ^ operand,
            _ => old,
        }
    }

    fn on_reals<R: Real>(self, target: &mut [u8], operand: &[u8]) {
        let (old, operand) = (R::load(target), R::load(operand));
        let new = match self {
            Self::Sum => old + operand,
            Self::Prod => old * operand,
            Self::Min if operand < old => operand,
            Self::Max if operand > old => operand,
            _ => old,
        };
        new.store(target);
    }

    fn on_complex<R: Real>(self, target: &mut [u8], operand: &[u8]) {
        let half = target.len() / 2;
        let [(a, b), (c, d)] =
            [&*target, operand].map(|it| (R::load(&it[..half]), R::load(&it[half..])));
        let (real, imaginary) =
            if self == Self::Prod { (a * c - b * d, a * d + b * c) } else { (a + c, b + d) };
        real.store(&mut target[..half]);
        imaginary.store(&mut target[half..]);
    }

    /// Of equal values, the lower location wins.
    fn on_pairs(self, [value, location]: [Element; 2], target: &mut [u8], operand: &[u8]) {
        let at = value.size() as usize;
        let wins = match compare(value, &operand[..at], &target[..at]) {
            Some(Ordering::Equal) => {
                compare(location, &operand[at..], &target[at..]) == Some(Ordering::Less)
            }
            Some(order) => order.is_gt() == (self == Self::MaxLoc),
            None => false,
        };
        if wins {
            target.copy_from_slice(operand);
        }
    }
}

fn compare(element: Element, one: &[u8], other: &[u8]) -> Option<Ordering> {
    match element.form().0 {
        _ if element == Element::LongDouble => {
            Extended::load(one).partial_cmp(&Extended::load(other))
        }
        Class::Real => element.real(one).partial_cmp(&element.real(other)),
        _ => Some(element.integer(one).cmp(&element.integer(other))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn element_of(element: Element, value: i64, second: i64) -> Vec<u8> {
        let mut bytes = vec![0; element.size() as usize];
        element.encode(value, &mut bytes);
        match element.form() {
            (Class::Pair(value, location), _) => {
                location.encode(second, &mut bytes[value.size() as usize..])
            }
            (Class::Complex(part), size) => part.encode(second, &mut bytes[size as usize / 2..]),
            _ => {}
        }
        bytes
    }

    fn reduce(op: ReduceOp, element: Element, [old, operand]: [(i64, i64); 2]) -> String {
        let mut target = element_of(element, old.0, old.1);
        op.apply(element, &mut target, &element_of(element, operand.0, operand.1));
        element.show(&target)
    }

    #[test]
    fn each_operation_gives_its_value_on_every_plain_type() {
        use ReduceOp::*;
        let table = [
            (Sum, 17),
            (Prod, 60),
            (Min, 5),
            (Max, 12),
            (Land, 1),
            (Lor, 1),
            (Lxor, 0),
            (Band, 4),
            (Bor, 13),
            (Bxor, 9),
            (Replace, 5),
            (NoOp, 12),
        ];
        let plain = |it: &&Element| {
            matches!(it.form().0, Class::Byte | Class::Signed | Class::Unsigned | Class::Real)
        };
        for &element in Element::ALL.iter().filter(plain) {
            for (op, value) in table.into_iter().filter(|(op, _)| op.applies_to(element)) {
                assert_eq!(
                    reduce(op, element, [(12, 0), (5, 0)]),
                    value.to_string(),
                    "{op:?} on {element:?}"
                );
            }
        }
    }

    #[test]
    fn signedness_and_width_matter() {
        assert_eq!(reduce(ReduceOp::Min, Element::Long, [(-4, 0), (0, 0)]), "-4");
        assert_eq!(reduce(ReduceOp::Min, Element::UnsignedLong, [(-4, 0), (0, 0)]), "0");
        assert_eq!(reduce(ReduceOp::Sum, Element::Char, [(127, 0), (1, 0)]), "-128");
    }

    #[test]
    fn pairs_break_ties_by_the_lower_location() {
        for &element in Element::ALL.iter().filter(|it| it.pair().is_some()) {
            assert_eq!(reduce(ReduceOp::MaxLoc, element, [(1, 3), (1, 2)]), "(1, 2)");
            assert_eq!(reduce(ReduceOp::MaxLoc, element, [(-1, 0), (1, 2)]), "(1, 2)");
            assert_eq!(reduce(ReduceOp::MinLoc, element, [(-1, 5), (1, 2)]), "(-1, 5)");
        }
    }

    #[test]
    fn complex_numbers_multiply() {
        for element in [Element::FloatComplex, Element::DoubleComplex, Element::LongDoubleComplex] {
            assert_eq!(reduce(ReduceOp::Prod, element, [(1, 2), (3, 4)]), "-5+10i");
        }
    }
}
