//! A guess at a program's memory, made without running it.

use super::expression::Term;
use super::resolve::{FIRST_VALUE, SIZE};
use super::{Program, Step};

impl Program {
    /// The bytes of rank 0's buffers, as far as the program's `values` decide them.
    pub(crate) fn buffer_bytes(&self, ranks: u32) -> u64 {
        let mut values = vec![Some(0); FIRST_VALUE];
        values[SIZE] = Some(ranks.into());
        self.values.values().for_each(|value| values.push(constant(&value.term, &values)));
        bytes_of(&self.steps, &values)
    }
}

fn constant(term: &Term, values: &[Option<i64>]) -> Option<i64> {
    match term {
        Term::Number(number) => Some(*number),
        Term::Value(name) => *values.get(name.slot)?,
        Term::Binary(operator, terms) => {
            operator.apply(constant(&terms[0], values)?, constant(&terms[1], values)?).ok()
        }
        Term::Choice(terms) => constant(&terms[1], values).max(constant(&terms[2], values)),
        Term::Address(_) | Term::Load(..) => None,
    }
}

fn bytes_of(steps: &[Step], values: &[Option<i64>]) -> u64 {
    let bytes = |step: &Step| match step {
        Step::Buffer { count, of, .. }
        | Step::WinAllocate { count, of, .. }
        | Step::WinAllocateShared { count, of, .. } => {
            of.size().saturating_mul(constant(&count.term, values).unwrap_or(0).max(0) as u64)
        }
        Step::If { then, otherwise, .. } => bytes_of(then, values).max(bytes_of(otherwise, values)),
        Step::For { steps, .. } | Step::Poll { steps, .. } | Step::Measure { steps, .. } => {
            bytes_of(steps, values)
        }
        _ => 0,
    };
    steps.iter().map(bytes).fold(0, u64::saturating_add)
}
