//! What one rank's names stand for, and the value of expressions over them.

use rankle_mpi::{Buffer, Comm, Error, ErrorClass, Group, Layout, Mpi, Request, Result, Window};
use rankle_sim_core::Digest;

use super::expression::{Expr, Operator, Part, Ranks, Slice, Term};
use super::libraries::Handles;
use super::name::{BUFFER, COMM, KINDS, Known, New, REQUEST, VALUE, WINDOW};
use super::resolve::{NODE, PEER, RANK, SIZE};

/// The things of one kind, by slot.
#[derive(Clone)]
pub(super) struct Slots<T, const KIND: usize>(Vec<Option<T>>);

impl<T, const KIND: usize> Default for Slots<T, KIND> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T, const KIND: usize> Slots<T, KIND> {
    pub(super) fn put(&mut self, slot: usize, value: Option<T>) {
        if self.0.len() <= slot {
            // Each of a million ranks has its own.
            self.0.reserve_exact(slot + 1 - self.0.len());
            self.0.resize_with(slot + 1, || None);
        }
        self.0[slot] = value;
    }

    pub(super) fn set(&mut self, name: &New<KIND>, value: T) {
        self.put(name.slot, Some(value));
    }

    pub(super) fn get(&self, name: &Known<KIND>) -> Result<&T> {
        self.0.get(name.slot).and_then(Option::as_ref).ok_or_else(|| match name.text.as_str() {
            "" => mistake(format!(
                "it uses the unnamed {}, but skipped the step that makes it",
                KINDS[KIND]
            )),
            name => mistake(format!("it uses `{name}`, but skipped the step that defines it")),
        })
    }
}

/// A new thread starts with a copy.
#[derive(Clone)]
pub(super) struct State {
    pub(super) mpi: Mpi,
    pub(super) values: Slots<i64, VALUE>,
    pub(super) buffers: Slots<Buffer, BUFFER>,
    pub(super) windows: Slots<Window, WINDOW>,
    pub(super) comms: Slots<Comm, COMM>,
    pub(super) requests: Slots<Request, REQUEST>,
    /// Boxed, since few programs have any.
    pub(super) handles: Option<Box<Handles>>,
}

fn mistake(cause: String) -> Error {
    Error::program(ErrorClass::Arg, cause)
}

impl State {
    /// With room for so many values, and for a loop's counter.
    pub(super) fn new(mpi: Mpi, values: usize) -> Self {
        let mut values = Slots(Vec::with_capacity(values + 1));
        for (slot, value) in [(RANK, mpi.rank()), (SIZE, mpi.size()), (NODE, mpi.node())] {
            values.put(slot, Some(value.into()));
        }
        let (buffers, windows, comms, requests, handles) = Default::default();
        Self { mpi, values, buffers, windows, comms, requests, handles }
    }

    pub(super) fn comm(&self, name: &Known<COMM>) -> Result<&Comm> {
        if name.text.is_empty() { Ok(self.mpi.world()) } else { self.comms.get(name) }
    }

    /// A hash of every named value.
    pub(super) fn fingerprint(&self) -> u64 {
        self.values
            .0
            .iter()
            .flatten()
            .fold(Digest::default(), |digest, &value| digest.with(value as u64))
            .into()
    }

    pub(super) fn value(&self, expr: &Expr) -> Result<i64> {
        self.evaluate(&expr.term, &expr.text)
    }

    /// A rank, a tag, a count or a displacement.
    pub(super) fn natural<T: TryFrom<i64>>(&self, expr: &Expr) -> Result<T> {
        let value = self.value(expr)?;
        T::try_from(value)
            .map_err(|_| mistake(format!("`{}` is {value}, which is out of range here", expr.text)))
    }

    pub(super) fn optional<T: TryFrom<i64>>(&self, expr: &Option<Expr>) -> Result<Option<T>> {
        expr.as_ref().map(|expr| self.natural(expr)).transpose()
    }

    fn evaluate(&self, term: &Term, text: &str) -> Result<i64> {
        match term {
            Term::Number(number) => Ok(*number),
            Term::Value(name) => self.values.get(name).copied(),
            Term::Address(buffer) => Ok(self.buffers.get(buffer)?.address.0 as i64),
            Term::Load(buffer, index) => {
                let index = self.evaluate(index, text)?;
                let element = self.elements(buffer, index, index.saturating_add(1), 1)?;
                Ok(self.mpi.load_values(&element)?.first().copied().unwrap_or_default())
            }
            Term::Binary(operator, terms) => match (operator, self.evaluate(&terms[0], text)?) {
                (Operator::And, 0) => Ok(0),
                (Operator::Or, left) if left != 0 => Ok(1),
                (_, left) => (operator.apply(left, self.evaluate(&terms[1], text)?))
                    .map_err(|fault| mistake(format!("`{text}` {fault}"))),
            },
            Term::Choice(terms) => {
                let chosen = if self.evaluate(&terms[0], text)? != 0 { 1 } else { 2 };
                self.evaluate(&terms[chosen], text)
            }
        }
    }

    /// The first index of a slice, the index past its last, and its stride.
    pub(super) fn bounds(&self, slice: &Slice) -> Result<(i64, i64, i64)> {
        let [start, end, stride] = [&slice.start, &slice.end, &slice.stride]
            .map(|term| term.as_ref().map(|term| self.evaluate(term, &slice.text)).transpose());
        Ok(match start? {
            None => (0, self.buffers.get(&slice.buffer)?.layout.count() as i64, 1),
            Some(start) => (start, end?.unwrap_or(start.saturating_add(1)), stride?.unwrap_or(1)),
        })
    }

    pub(super) fn slice(&self, slice: &Slice) -> Result<Buffer> {
        let (start, end, stride) = self.bounds(slice)?;
        let elements = self.elements(&slice.buffer, start, end, stride)?;
        match slice.part {
            Part::Whole => Ok(elements),
            Part::Location => elements
                .locations()
                .ok_or_else(|| mistake(format!("`{}` holds no pairs", slice.buffer.text))),
        }
    }

    fn elements(&self, name: &Known<BUFFER>, start: i64, end: i64, stride: i64) -> Result<Buffer> {
        let whole = self.buffers.get(name)?;
        let (element, count) = (whole.layout.element(), whole.layout.count());
        if start < 0 || end < start || end as u64 > count {
            return Err(mistake(format!(
                "`{}` has {count} elements, and no {start}..{end}",
                name.text
            )));
        }
        if stride < 1 {
            return Err(mistake(format!("it goes through `{}` by {stride}", name.text)));
        }
        let (count, stride) = (
            ((end - start) as u64).div_ceil(stride as u64),
            element.size().saturating_mul(stride as u64),
        );
        Ok(Buffer::new(
            whole.address + start as u64 * element.size(),
            Layout::strided(element, count, stride),
        ))
    }

    pub(super) async fn group(&mut self, ranks: &Ranks, win: &Known<WINDOW>) -> Result<Group> {
        let mut members = Vec::new();
        match ranks {
            Ranks::Listed(ranks) => {
                for rank in ranks {
                    members.push(self.natural(rank)?);
                }
            }
            Ranks::Where(condition) => {
                let size = self.windows.get(win)?.group().size();
                self.work(size.into()).await;
                for peer in 0..size {
                    self.values.put(PEER, Some(peer.into()));
                    members.extend((self.value(condition)? != 0).then_some(peer));
                }
            }
        }
        self.windows.get(win)?.subgroup(members)
    }

    /// Counts the work on `items` against the run's budget, at about an event's cost for each 32.
    pub(super) async fn work(&self, items: u64) {
        self.mpi.spend(items / 32).await;
    }
}
