//! Gives every name its slot, so that a misspelling is caught before the run, and nothing is looked
//! up by name during it.

use indexmap::IndexSet;

use super::expression::{Expr, Name, Ranks, Slice, Term};
use super::{Program, Step, parser};
use crate::diagnostic::Problem;
use crate::scenario::Invalid;

/// The values that the language itself defines, in the order of their slots.
const BUILT_IN: [&str; 4] = ["rank", "size", "i", "peer"];
pub(super) const RANK: usize = 0;
pub(super) const SIZE: usize = 1;
/// The element's index, in `Fill` and `Expect`.
pub(super) const INDEX: usize = 2;
/// The candidate, in the condition of a group.
pub(super) const PEER: usize = 3;
/// The slot of the first of [`Program::values`].
pub(super) const FIRST_VALUE: usize = BUILT_IN.len();

#[derive(Clone, Copy)]
enum Kind {
    Value,
    Buffer,
    Window,
}

impl Kind {
    fn name(self) -> &'static str {
        ["value", "buffer", "window"][self as usize]
    }
}

#[derive(Default)]
struct Resolver {
    names: [IndexSet<String>; 3],
    /// `INDEX` or `PEER`, where one of them has a meaning.
    bound: Option<usize>,
    path: Vec<String>,
}

type Resolved = Result<(), Invalid>;

impl Program {
    pub(crate) fn resolve(&mut self) -> Resolved {
        let mut resolver = Resolver { path: vec!["program".into()], ..Resolver::default() };
        resolver.names[Kind::Value as usize].extend(BUILT_IN.map(String::from));
        resolver.within("values", |resolver| {
            self.values.iter_mut().try_for_each(|(name, value)| {
                resolver.expr(name, value)?;
                resolver.define(name, Kind::Value, &mut name.as_str().into())
            })
        })?;
        resolver.steps("steps", &mut self.steps)
    }
}

impl Resolver {
    fn within(&mut self, field: &str, inner: impl FnOnce(&mut Self) -> Resolved) -> Resolved {
        self.path.push(field.to_owned());
        inner(self)?;
        self.path.pop();
        Ok(())
    }

    fn invalid(&self, field: &str, problem: Problem) -> Invalid {
        (self.path.iter().cloned().chain([field.to_owned()]).collect(), problem)
    }

    fn steps(&mut self, field: &str, steps: &mut [Step]) -> Resolved {
        self.within(field, |this| {
            let mut numbered = steps.iter_mut().enumerate();
            numbered.try_for_each(|(index, step)| {
                this.within(&index.to_string(), |this| this.step(step))
            })
        })
    }

    fn step(&mut self, step: &mut Step) -> Resolved {
        match step {
            Step::Let(name, value) => {
                self.expr("1", value)?;
                self.define("0", Kind::Value, name)
            }
            Step::If { when, then, otherwise } => {
                self.expr("when", when)?;
                self.steps("then", then)?;
                self.steps("otherwise", otherwise)
            }
            Step::For { each, from, below, steps } => {
                self.expr("from", from)?;
                self.expr("below", below)?;
                self.define("each", Kind::Value, each)?;
                self.steps("steps", steps)
            }
            Step::Compute(_) | Step::Barrier {} => Ok(()),
            Step::Buffer { name, count, .. } => {
                self.expr("count", count)?;
                self.define("name", Kind::Buffer, name)
            }
            Step::Fill { buffer, with } => self.elementwise(buffer, "with", with),
            Step::Expect { buffer, equals } => self.elementwise(buffer, "equals", equals),
            Step::Assert(condition) => self.expr("0", condition),
            Step::Send { buffer, to, tag } => {
                self.slice("buffer", buffer)?;
                self.expr("to", to)?;
                self.expr("tag", tag)
            }
            Step::Recv { buffer, from, tag } => {
                self.slice("buffer", buffer)?;
                self.optional("from", from)?;
                self.optional("tag", tag)
            }
            Step::Allreduce { buffer, .. } => self.slice("buffer", buffer),
            Step::WinCreate { buffer, win } => {
                self.slice("buffer", buffer)?;
                self.define("win", Kind::Window, win)
            }
            Step::WinAllocate { name, count, win, .. } => {
                self.expr("count", count)?;
                self.define("name", Kind::Buffer, name)?;
                self.define("win", Kind::Window, win)
            }
            Step::Put { from, rank, at, win } => {
                self.slice("from", from)?;
                self.target(rank, at, win)
            }
            Step::Get { into, rank, at, win } => {
                self.slice("into", into)?;
                self.target(rank, at, win)
            }
            Step::Post { group, win, .. } | Step::Start { group, win, .. } => {
                self.ranks(group)?;
                self.refer("win", Kind::Window, win)
            }
            Step::WinFree { win }
            | Step::Fence { win, .. }
            | Step::Complete { win }
            | Step::Wait { win } => self.refer("win", Kind::Window, win),
        }
    }

    fn target(&mut self, rank: &mut Expr, at: &mut Expr, win: &mut Name) -> Resolved {
        self.expr("rank", rank)?;
        self.expr("at", at)?;
        self.refer("win", Kind::Window, win)
    }

    fn elementwise(&mut self, buffer: &mut Slice, field: &str, value: &mut Expr) -> Resolved {
        self.slice("buffer", buffer)?;
        self.binding(INDEX, field, value)
    }

    fn ranks(&mut self, ranks: &mut Ranks) -> Resolved {
        match ranks {
            Ranks::Listed(ranks) => ranks.iter_mut().try_for_each(|rank| self.expr("group", rank)),
            Ranks::Where(condition) if !condition.text.contains(BUILT_IN[PEER]) => {
                let problem = Problem::new(
                    "a group in quotes is a condition, and this one does not use `peer`",
                );
                Err(self.invalid(
                    "group",
                    problem.help(format!("for one rank, write [{:?}]", condition.text)),
                ))
            }
            Ranks::Where(condition) => self.binding(PEER, "group", condition),
        }
    }

    fn binding(&mut self, slot: usize, field: &str, expr: &mut Expr) -> Resolved {
        self.bound = Some(slot);
        let resolved = self.expr(field, expr);
        self.bound = None;
        resolved
    }

    fn slice(&mut self, field: &str, slice: &mut Slice) -> Resolved {
        self.refer(field, Kind::Buffer, &mut slice.buffer)?;
        slice.start.iter_mut().chain(&mut slice.end).try_for_each(|term| self.term(field, term))
    }

    fn optional(&mut self, field: &str, expr: &mut Option<Expr>) -> Resolved {
        expr.iter_mut().try_for_each(|expr| self.expr(field, expr))
    }

    fn expr(&mut self, field: &str, expr: &mut Expr) -> Resolved {
        self.term(field, &mut expr.term)
    }

    fn term(&mut self, field: &str, term: &mut Term) -> Resolved {
        match term {
            Term::Number(_) => Ok(()),
            Term::Value(name) => {
                self.refer(field, Kind::Value, name)?;
                let place = match name.slot {
                    slot if Some(slot) == self.bound => return Ok(()),
                    INDEX => "the value of `Fill` or `Expect`",
                    PEER => "the condition of a group",
                    _ => return Ok(()),
                };
                Err(self.invalid(
                    field,
                    Problem::new(format!("`{}` has a meaning only in {place}", name.text)),
                ))
            }
            Term::Load(buffer, index) => {
                self.refer(field, Kind::Buffer, buffer)?;
                self.term(field, index)
            }
            Term::Binary(_, terms) => terms.iter_mut().try_for_each(|term| self.term(field, term)),
            Term::Choice(terms) => terms.iter_mut().try_for_each(|term| self.term(field, term)),
        }
    }

    fn define(&mut self, field: &str, kind: Kind, name: &mut Name) -> Resolved {
        let text = name.text.as_str();
        let refusal = match kind {
            Kind::Value if BUILT_IN.contains(&text) => "is built in; choose another name",
            Kind::Value | Kind::Buffer if !parser::is_name(text) => {
                "is not a name: use letters, digits and `_`"
            }
            _ => {
                name.slot = self.names[kind as usize].insert_full(text.to_owned()).0;
                return Ok(());
            }
        };
        Err(self.invalid(field, Problem::new(format!("`{text}` {refusal}"))))
    }

    fn refer(&mut self, field: &str, kind: Kind, name: &mut Name) -> Resolved {
        let known = &self.names[kind as usize];
        name.slot = known.get_index_of(&name.text).ok_or_else(|| {
            let problem = match name.text.as_str() {
                "" => Problem::new(format!(
                    "no step before this one makes an unnamed {}",
                    kind.name()
                )),
                text => Problem::unknown(
                    kind.name(),
                    text,
                    known.iter().map(String::as_str).filter(|it| !it.is_empty()),
                ),
            };
            self.invalid(field, problem)
        })?;
        Ok(())
    }
}
