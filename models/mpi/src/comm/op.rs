//! The operations of reductions.

use std::rc::Rc;

use rankle_observation::{Element, ReduceOp, Reduction};

use crate::error::{ErrorClass, Result, require};

/// How a reduction combines two operands. It always takes them in rank order, so an operation need
/// not commute. A [`ReduceOp`] converts into one.
#[derive(Clone)]
pub struct Op(Kind);

type UserFunction = dyn Fn(&[u8], &mut [u8]);

#[derive(Clone)]
enum Kind {
    Predefined(ReduceOp),
    User(Rc<UserFunction>),
}

impl From<ReduceOp> for Op {
    fn from(op: ReduceOp) -> Self {
        Self(Kind::Predefined(op))
    }
}

impl Op {
    /// `MPI_Op_create`. `function` is given packed data from the lower ranks and from the higher, and
    /// leaves its result in the second.
    pub fn user(function: impl Fn(&[u8], &mut [u8]) + 'static) -> Self {
        Self(Kind::User(Rc::new(function)))
    }

    pub(crate) fn is_predefined(&self) -> bool {
        matches!(self.0, Kind::Predefined(_))
    }

    pub(crate) fn reduction(&self) -> Reduction {
        match self.0 {
            Kind::Predefined(op) => Reduction::Predefined(op),
            Kind::User(_) => Reduction::User,
        }
    }

    pub(crate) fn require_reduces(&self, element: Element) -> Result {
        let Kind::Predefined(op) = self.0 else { return Ok(()) };
        require(!matches!(op, ReduceOp::Replace | ReduceOp::NoOp), ErrorClass::Op, || {
            format!("{op} is for one-sided calls only")
        })?;
        require_op(op, element)
    }

    pub(crate) fn apply(&self, element: Element, input: &[u8], inout: &mut [u8]) {
        match &self.0 {
            Kind::Predefined(op) => op.apply(element, inout, input),
            Kind::User(function) => function(input, inout),
        }
    }
}

pub(crate) fn require_op(op: ReduceOp, element: Element) -> Result {
    require(op.applies_to(element), ErrorClass::Op, || {
        format!("{op:?} is not defined on {element:?}")
    })
}
