//! Turns a generated program into the C calls of each rank.
//!
//! It takes the part of the step language that the generator writes, in which a rank's path through the
//! steps depends on nothing but its number.

mod calls;
mod datatypes;

use std::collections::{BTreeMap, BTreeSet};

use rankle_guests::listing::{Argument, Listing, Member, Statement, Values, Variable, extent};

use super::expression::{Expr, Indexed, Operator, Part, Slice, Term};
use super::resolve::RANK;
use super::{Program, Step};
pub(crate) use datatypes::{Spelling, Spellings};

/// What no reader would take for a part of a failure's cause.
const PLAIN_WORDS: [&str; 14] = [
    "MPI_Barrier",
    "MPI_COMM_WORLD",
    "MPI_INFO_NULL",
    "MPI_INT",
    "MPI_LOCK_EXCLUSIVE",
    "MPI_LOCK_SHARED",
    "MPI_STATUS_IGNORE",
    "MPI_SUM",
    "MPI_Type_commit",
    "MPI_Type_free",
    "MPI_Win_create",
    "MPI_Win_free",
    "MPI_Win_unlock",
    "MPI_Win_unlock_all",
];

/// Libraries change protocol at about these sizes.
const SIZE_CLASSES: [u64; 3] = [64, 2000, 30_000];

pub(crate) struct Lowered {
    pub(crate) listing: Listing,
    /// The functions, constants, hints and sizes that it uses.
    pub(crate) traits: BTreeSet<String>,
}

/// What one rank's names stand for so far.
#[derive(Default)]
struct Scope {
    values: BTreeMap<usize, i64>,
    /// Each with its number of elements.
    buffers: BTreeMap<String, (Variable, u64)>,
}

/// The lowering of some steps for one rank.
struct Writer<'a> {
    whole: &'a mut Lowered,
    scope: &'a mut Scope,
    spellings: Spellings,
    statements: Vec<Statement>,
}

fn not_generated(what: &dyn std::fmt::Debug) -> ! {
    unreachable!("the generator writes nothing like {what:?}")
}

impl Program {
    pub(crate) fn lower(&self, ranks: u32, spellings: Spellings) -> Lowered {
        let listing = Listing { ranks, ..Listing::default() };
        let mut whole = Lowered { listing, traits: BTreeSet::new() };
        let scope = |rank: u32| Scope { values: [(RANK, rank.into())].into(), ..Scope::default() };
        let mut scopes = Vec::from_iter((0..ranks).map(scope));
        for step in &self.steps {
            let by_rank = Vec::from_iter(scopes.iter_mut().map(|scope| {
                let mut writer = Writer { whole: &mut whole, scope, spellings, statements: vec![] };
                writer.step(step);
                writer.statements
            }));
            // So that a call which all ranks make stays one line, though what leads up to it differs.
            let longest = by_rank.iter().map(Vec::len).max().unwrap_or(0);
            let is_aligned = by_rank.iter().all(|it| it.is_empty() || it.len() == longest);
            let span = if is_aligned { 1 } else { longest };
            for start in (0..longest).step_by(span) {
                let part = |all: &Vec<_>| all.iter().skip(start).take(span).cloned().collect();
                whole.listing.append(&Vec::from_iter(by_rank.iter().map(part)));
            }
        }
        whole.traits.retain(|word| !PLAIN_WORDS.contains(&word.as_str()));
        whole
    }
}

impl Writer<'_> {
    fn step(&mut self, step: &Step) {
        match step {
            Step::Let(name, value) => drop(self.scope.values.insert(name.slot, self.value(value))),
            Step::If { when, then, otherwise } => {
                let chosen = if self.value(when) != 0 { then } else { otherwise };
                chosen.iter().for_each(|step| self.step(step));
            }
            Step::Poll { steps, until } => {
                let start = self.statements.len();
                steps.iter().for_each(|step| self.step(step));
                let (body, value) = (self.statements.split_off(start), self.awaited(&until.term));
                self.statements.push(Statement::Until(body, value));
            }
            // The search makes delays of its own.
            Step::Compute(_) => {}
            Step::Buffer { name, count, of } => {
                let count = self.value(count) as u64;
                self.scope.buffers.insert(name.text.clone(), (Variable::Array(*of, count), count));
            }
            Step::Fill { buffer, with: Indexed(Expr { term: Term::Address(of), .. }) } => {
                let arguments = [self.element(&of.text, 0), self.start(buffer)];
                self.call("MPI_Get_address", arguments);
            }
            Step::Fill { buffer, with } => self.sweep(Statement::Fill, buffer, with),
            Step::Expect { buffer, equals } => self.sweep(Statement::Check, buffer, equals),
            call => self.mpi_call(call),
        }
    }

    fn value(&self, expr: &Expr) -> i64 {
        self.evaluate(&expr.term)
    }

    fn evaluate(&self, term: &Term) -> i64 {
        match term {
            Term::Number(number) => *number,
            Term::Value(name) => self.scope.values[&name.slot],
            Term::Binary(operator, terms) => {
                let value = operator.apply(self.evaluate(&terms[0]), self.evaluate(&terms[1]));
                value.unwrap_or_else(|_| not_generated(term))
            }
            Term::Choice(terms) => {
                self.evaluate(&terms[if self.evaluate(&terms[0]) != 0 { 1 } else { 2 }])
            }
            Term::Address(_) | Term::Load(..) => not_generated(term),
        }
    }

    /// The elements of `slice`, each holding 0. This declares its buffer.
    fn elements(&mut self, slice: &Slice) -> Values {
        let name = &slice.buffer.text;
        let [start, end, stride] = [&slice.start, &slice.end, &slice.stride]
            .map(|term| term.as_ref().map(|term| self.evaluate(term) as u64));
        let end = end.or(start.map(|it| it + 1)).unwrap_or(self.scope.buffers[name].1);
        let (start, stride) = (start.unwrap_or(0), stride.unwrap_or(1));
        let member = if slice.part == Part::Location { Member::Location } else { Member::Value };
        let count = (end - start).div_ceil(stride);
        let stride = if count > 1 { stride } else { 1 };
        Values { variable: self.declare(name), member, start, stride, count, first: 0, period: 1 }
    }

    /// A name that is used for several buffers becomes one array, as long as the longest.
    fn declare(&mut self, buffer: &str) -> String {
        let (ours, _) = self.scope.buffers[buffer];
        match (self.whole.listing.variables.entry(buffer.into()).or_insert(ours), ours) {
            (Variable::Array(element, longest), Variable::Array(of, count)) if *element == of => {
                *longest = count.max(*longest);
            }
            (declared, _) => assert_eq!(*declared, ours, "`{buffer}` has one type"),
        }
        buffer.into()
    }

    fn scalar(&mut self, of: &'static str, name: String) -> String {
        self.whole.listing.variables.insert(name.clone(), Variable::Scalar(of));
        name
    }

    fn element_of(&self, buffer: &str) -> rankle_mpi::Element {
        match self.scope.buffers[buffer].0 {
            Variable::Array(element, _) | Variable::Pointer(element) => element,
            Variable::Scalar(_) => unreachable!("a buffer has elements"),
        }
    }

    fn element(&mut self, buffer: &str, index: u64) -> Argument {
        Argument::Element(self.declare(buffer), index)
    }

    fn start(&mut self, slice: &Slice) -> Argument {
        let Values { variable, start, .. } = self.elements(slice);
        Argument::Element(variable, start)
    }

    /// A value is a number, or else `number + i % period`.
    fn sweep(&mut self, deed: fn(Values) -> Statement, slice: &Slice, Indexed(value): &Indexed) {
        let (first, period) = match &value.term {
            Term::Binary(Operator::Add, terms) => match &terms[1] {
                Term::Binary(Operator::Remainder, index) => {
                    (self.evaluate(&terms[0]), self.evaluate(&index[1]) as u64)
                }
                other => not_generated(other),
            },
            number => (self.evaluate(number), 1),
        };
        let values = Values { first, period, ..self.elements(slice) };
        self.statements.extend((values.count > 0).then(|| deed(values)));
    }

    /// A loop ends on a flag, or else on `buffer[index] == number`.
    fn awaited(&mut self, condition: &Term) -> Values {
        let (variable, start, first) = match condition {
            Term::Value(flag) => (flag.text.clone(), 0, 1),
            Term::Binary(Operator::Equal, terms) => match &terms[0] {
                Term::Load(buffer, index) => {
                    (buffer.text.clone(), self.evaluate(index) as u64, self.evaluate(&terms[1]))
                }
                other => not_generated(other),
            },
            other => not_generated(other),
        };
        Values { variable, member: Member::Value, start, stride: 1, count: 1, first, period: 1 }
    }

    fn call(&mut self, function: &'static str, arguments: impl IntoIterator<Item = Argument>) {
        let arguments = Vec::from_iter(arguments);
        let words = arguments.iter().filter_map(|argument| match argument {
            Argument::Constant(name) => Some(name.as_str()),
            Argument::Text(text) => Some(*text),
            _ => None,
        });
        self.whole.traits.extend(words.chain([function]).map(String::from));
        self.statements.push(Statement::Call(function, arguments));
    }

    fn note_size(&mut self, values: &Values) {
        let bytes = values.count * extent(self.element_of(&values.variable));
        let classes = SIZE_CLASSES.into_iter().filter(|&class| bytes > class);
        self.whole.traits.extend(classes.map(|class| format!("over {class} bytes")));
    }
}
