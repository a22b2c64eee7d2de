//! What one rank's names stand for, and the value of expressions over them.

use rankle_models::{Buffer, Error, ErrorClass, Group, Layout, Mpi, Result, Window};

use super::expression::{Expr, Name, Operator, Ranks, Slice, Term};
use super::resolve::{PEER, RANK, SIZE};

/// The things of one kind, by slot.
pub(super) struct Slots<T>(Vec<Option<T>>);

impl<T> Slots<T> {
    pub(super) fn set(&mut self, slot: usize, value: T) {
        if self.0.len() <= slot {
            self.0.resize_with(slot + 1, || None);
        }
        self.0[slot] = Some(value);
    }

    pub(super) fn get(&self, name: &Name) -> Result<&T> {
        self.0.get(name.slot).and_then(Option::as_ref).ok_or_else(|| match name.text.as_str() {
            "" => mistake("it uses a window that only other ranks have made".into()),
            name => mistake(format!("it uses `{name}`, but skipped the step that defines it")),
        })
    }
}

pub(super) struct State<'a> {
    pub(super) mpi: &'a Mpi,
    pub(super) values: Slots<i64>,
    pub(super) buffers: Slots<Buffer>,
    pub(super) windows: Slots<Window>,
}

fn mistake(cause: String) -> Error {
    Error::program(ErrorClass::Arg, cause)
}

impl<'a> State<'a> {
    pub(super) fn new(mpi: &'a Mpi) -> Self {
        let mut values = Slots(Vec::with_capacity(8));
        values.set(RANK, mpi.rank().into());
        values.set(SIZE, mpi.size().into());
        Self { mpi, values, buffers: Slots(Vec::new()), windows: Slots(Vec::new()) }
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

    fn evaluate(&self, term: &Term, text: &str) -> Result<i64> {
        match term {
            Term::Number(number) => Ok(*number),
            Term::Value(name) => self.values.get(name).copied(),
            Term::Load(buffer, index) => {
                let index = self.evaluate(index, text)?;
                let element = self.elements(buffer, index, index.saturating_add(1))?;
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

    pub(super) fn slice(&self, slice: &Slice) -> Result<Buffer> {
        let Some(start) = &slice.start else { return self.buffers.get(&slice.buffer).cloned() };
        let start = self.evaluate(start, &slice.text)?;
        let end = slice.end.as_ref().map(|end| self.evaluate(end, &slice.text)).transpose()?;
        self.elements(&slice.buffer, start, end.unwrap_or(start.saturating_add(1)))
    }

    fn elements(&self, name: &Name, start: i64, end: i64) -> Result<Buffer> {
        let whole = self.buffers.get(name)?;
        let (element, count) = (whole.layout.element(), whole.layout.count());
        if start < 0 || end < start || end as u64 > count {
            return Err(mistake(format!(
                "`{}` has {count} elements, and no {start}..{end}",
                name.text
            )));
        }
        let address = whole.address + start as u64 * element.size();
        Ok(Buffer::new(address, Layout::contiguous(element, (end - start) as u64)))
    }

    /// The index, in its whole buffer, of the element at `offset` bytes into `part`.
    pub(super) fn index_in(&self, name: &Name, part: &Buffer, offset: u64) -> Result<u64> {
        Ok((part.address.0 + offset - self.buffers.get(name)?.address.0)
            / part.layout.element().size())
    }

    pub(super) async fn group(&mut self, ranks: &Ranks, win: &Name) -> Result<Group> {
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
                    self.values.set(PEER, peer.into());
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
