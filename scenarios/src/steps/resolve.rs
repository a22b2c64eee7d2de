//! Gives every name its slot, so that a misspelling is caught before the run, and nothing is looked
//! up by name during it.

use std::sync::Arc;

use indexmap::IndexSet;
use rankle_mpi::{Assertion, Element, LockType, ReduceOp, SendMode};
use rankle_sim_core::Time;

use super::expression::{Expr, Indexed, Ranks, Slice, Term};
use super::name::{BUFFER, COMM, KINDS, Known, New, VALUE};
use super::{Hint, Program, parser};
use crate::diagnostic::Problem;
use crate::scenario::Invalid;

/// The values that the language itself defines, in the order of their slots.
const BUILT_IN: [&str; 5] = ["rank", "size", "node", "i", "peer"];
pub(super) const RANK: usize = 0;
pub(super) const SIZE: usize = 1;
pub(super) const NODE: usize = 2;
/// The element's index, in `Fill` and `Expect`.
pub(super) const INDEX: usize = 3;
/// The candidate, in the condition of a group.
pub(super) const PEER: usize = 4;
/// The slot of the first of [`Program::values`].
pub(super) const FIRST_VALUE: usize = BUILT_IN.len();

pub(super) type Resolved = Result<(), Problem>;

pub(super) trait Resolve {
    fn resolve(&mut self, _: &mut Resolver) -> Resolved {
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct Resolver {
    names: [IndexSet<String>; KINDS.len()],
    /// `INDEX` or `PEER`, where one of them has a meaning.
    bound: Option<usize>,
    /// The path to a problem, innermost first.
    unwound: Vec<String>,
}

impl Program {
    pub(crate) fn resolve(&mut self) -> Result<(), Invalid> {
        let mut resolver = Resolver::default();
        resolver.names[VALUE].extend(BUILT_IN.map(String::from));
        resolver.names[COMM].insert(String::new());
        let values = self.values.iter_mut().try_for_each(|(name, value)| {
            resolver.field(name, value)?;
            resolver.field(name, &mut New::<VALUE>::from(name.as_str()))
        });
        let values = values.inspect_err(|_| resolver.unwound.push("values".into()));
        values.and_then(|()| resolver.field("steps", &mut self.steps)).map_err(|problem| {
            (resolver.unwound.into_iter().chain(["program".into()]).rev().collect(), problem)
        })
    }
}

impl Resolver {
    pub(super) fn field(&mut self, name: impl ToString, value: &mut impl Resolve) -> Resolved {
        value.resolve(self).inspect_err(|_| self.unwound.push(name.to_string()))
    }

    fn binding(&mut self, slot: usize, expr: &mut Expr) -> Resolved {
        self.bound = Some(slot);
        let resolved = expr.resolve(self);
        self.bound = None;
        resolved
    }
}

impl Resolve for Assertion {}
impl Resolve for Element {}
impl Resolve for Hint {}
impl Resolve for LockType {}
impl Resolve for ReduceOp {}
impl Resolve for SendMode {}
impl Resolve for Time {}

impl<T: Resolve> Resolve for Option<T> {
    fn resolve(&mut self, resolver: &mut Resolver) -> Resolved {
        self.iter_mut().try_for_each(|value| value.resolve(resolver))
    }
}

impl<T: Resolve> Resolve for Vec<T> {
    fn resolve(&mut self, resolver: &mut Resolver) -> Resolved {
        self.iter_mut().enumerate().try_for_each(|(index, item)| resolver.field(index, item))
    }
}

impl<T: Resolve + Clone> Resolve for Arc<T> {
    fn resolve(&mut self, resolver: &mut Resolver) -> Resolved {
        Self::make_mut(self).resolve(resolver)
    }
}

impl<const KIND: usize> Resolve for New<KIND> {
    fn resolve(&mut self, resolver: &mut Resolver) -> Resolved {
        let text = self.text.as_str();
        if KIND == VALUE && BUILT_IN.contains(&text) {
            return Err(Problem::new(format!("`{text}` is built in; choose another name")));
        }
        if [VALUE, BUFFER, COMM].contains(&KIND) && !parser::is_name(text) {
            return Err(Problem::new(format!(
                "`{text}` is not a name: use letters, digits and `_`"
            )));
        }
        self.slot = resolver.names[KIND].insert_full(text.to_owned()).0;
        Ok(())
    }
}

impl<const KIND: usize> Resolve for Known<KIND> {
    fn resolve(&mut self, resolver: &mut Resolver) -> Resolved {
        let known = &resolver.names[KIND];
        self.slot = known.get_index_of(&self.text).ok_or_else(|| match self.text.as_str() {
            "" => Problem::new(format!("no step before this one makes an unnamed {}", KINDS[KIND])),
            text => Problem::unknown(
                KINDS[KIND],
                text,
                known.iter().map(String::as_str).filter(|it| !it.is_empty()),
            ),
        })?;
        Ok(())
    }
}

impl Resolve for Expr {
    fn resolve(&mut self, resolver: &mut Resolver) -> Resolved {
        self.term.resolve(resolver)
    }
}

impl Resolve for Indexed {
    fn resolve(&mut self, resolver: &mut Resolver) -> Resolved {
        resolver.binding(INDEX, &mut self.0)
    }
}

impl Resolve for Slice {
    fn resolve(&mut self, resolver: &mut Resolver) -> Resolved {
        self.buffer.resolve(resolver)?;
        [&mut self.start, &mut self.end, &mut self.stride]
            .into_iter()
            .try_for_each(|term| term.resolve(resolver))
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

impl Resolve for Ranks {
    fn resolve(&mut self, resolver: &mut Resolver) -> Resolved {
        match self {
            Self::Listed(ranks) => ranks.resolve(resolver),
            Self::Where(condition)
                if !words(&condition.text).any(|word| word == BUILT_IN[PEER]) =>
            {
                let problem = Problem::new(
                    "a group in quotes is a condition, and this one does not use `peer`",
                );
                Err(problem.help(format!("for one rank, write [{:?}]", condition.text)))
            }
            Self::Where(condition) => resolver.binding(PEER, condition),
        }
    }
}

impl Resolve for Term {
    fn resolve(&mut self, resolver: &mut Resolver) -> Resolved {
        match self {
            Self::Number(_) => Ok(()),
            Self::Value(name) => {
                name.resolve(resolver)?;
                let place = match name.slot {
                    slot if Some(slot) == resolver.bound => return Ok(()),
                    INDEX => "the value of `Fill` or `Expect`",
                    PEER => "the condition of a group",
                    _ => return Ok(()),
                };
                Err(Problem::new(format!("`{}` has a meaning only in {place}", name.text)))
            }
            Self::Address(buffer) => buffer.resolve(resolver),
            Self::Load(buffer, index) => {
                buffer.resolve(resolver).and_then(|()| index.resolve(resolver))
            }
            Self::Binary(_, terms) => terms.iter_mut().try_for_each(|term| term.resolve(resolver)),
            Self::Choice(terms) => terms.iter_mut().try_for_each(|term| term.resolve(resolver)),
        }
    }
}
