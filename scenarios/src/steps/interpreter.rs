//! Runs the steps on one rank: control flow, and the steps that are not MPI calls.

use std::ops::Range;

use rankle_mpi::{Mpi, Poll, Result};
use rankle_sim_core::Time;

use super::expression::{Expr, Indexed, Part, Slice};
use super::name::{New, VALUE};
use super::resolve::{FIRST_VALUE, INDEX};
use super::state::State;
use super::{Program, Step};

/// A list of steps that is under way.
struct Frame<'a> {
    steps: &'a [Step],
    next: usize,
    repeat: Repeat<'a>,
}

enum Repeat<'a> {
    Never,
    /// With the values that the counter has still to take.
    Counting(&'a New<VALUE>, Range<i64>),
    Until(&'a Expr, Box<Poll>),
    /// Never, and its time since then is a sample of so many bytes.
    Measured(Time, u64),
}

impl<'a> Frame<'a> {
    fn new(steps: &'a [Step], repeat: Repeat<'a>) -> Self {
        // A counted loop starts at its end, where it takes its first value if it has one.
        let next = if matches!(repeat, Repeat::Counting(..)) { steps.len() } else { 0 };
        Self { steps, next, repeat }
    }
}

impl Program {
    pub(crate) async fn run(&self, mpi: Mpi) -> Result {
        let mut state = State::new(mpi, FIRST_VALUE + self.values.len());
        for (value, slot) in self.values.values().zip(FIRST_VALUE..) {
            state.values.put(slot, Some(state.value(value)?));
        }
        state.run(&self.steps).await
    }
}

impl State {
    pub(super) async fn run(&mut self, steps: &[Step]) -> Result {
        let mut frames = vec![Frame::new(steps, Repeat::Never)];
        while let Some(frame) = frames.last_mut() {
            if let Some(step) = frame.steps.get(frame.next) {
                frame.next += 1;
                if let Some(nested) = self.step(step).await? {
                    frames.reserve_exact(1);
                    frames.push(nested);
                }
            } else if self.goes_round_again(&mut frame.repeat).await? {
                frame.next = 0;
            } else {
                frames.pop();
            }
        }
        Ok(())
    }

    async fn goes_round_again(&mut self, repeat: &mut Repeat<'_>) -> Result<bool> {
        match repeat {
            Repeat::Counting(counter, values) => {
                self.mpi.spend(1).await;
                Ok(values.next().map(|value| self.values.set(counter, value)).is_some())
            }
            Repeat::Until(done, poll) if self.value(done)? == 0 => {
                Box::pin(poll.again(self.fingerprint())).await;
                Ok(true)
            }
            Repeat::Measured(start, bytes) => {
                self.mpi.sample(self.mpi.time() - *start, *bytes);
                Ok(false)
            }
            _ => Ok(false),
        }
    }

    /// Returns the steps nested in `step`, if they are to run next.
    async fn step<'p>(&mut self, step: &'p Step) -> Result<Option<Frame<'p>>> {
        let mpi = &self.mpi;
        match step {
            Step::If { when, then, otherwise } => {
                return Ok(Some(Frame::new(
                    if self.value(when)? != 0 { then } else { otherwise },
                    Repeat::Never,
                )));
            }
            Step::For { each, from, below, steps } => {
                return Ok(Some(Frame::new(
                    steps,
                    Repeat::Counting(each, self.value(from)?..self.value(below)?),
                )));
            }
            Step::Poll { steps, until } => {
                return Ok(Some(Frame::new(
                    steps,
                    Repeat::Until(until, Box::new(mpi.poll(&until.text))),
                )));
            }
            Step::Measure { steps, bytes } => {
                return Ok(Some(Frame::new(
                    steps,
                    Repeat::Measured(mpi.time(), self.natural(bytes)?),
                )));
            }
            Step::Let(name, value) => self.values.set(name, self.value(value)?),
            Step::Compute(duration) => mpi.compute(*duration).await,
            Step::Buffer { name, of, count } => {
                self.buffers.set(name, mpi.allocate(*of, self.natural(count)?)?)
            }
            Step::Unmap { buffer } => mpi.unmap(self.buffers.get(buffer)?)?,
            Step::SharedQuery { name, rank, of, win } => {
                self.buffers
                    .set(name, self.windows.get(win)?.shared_query(self.natural(rank)?, *of)?);
            }
            Step::Fill { buffer, with: values } | Step::Expect { buffer, equals: values } => {
                let whole = self.slice(buffer)?;
                self.work(whole.layout.count()).await;
                let values = self.for_each_index(whole.layout.count(), values)?;
                match step {
                    Step::Fill { .. } => self.mpi.store_values(&whole, &values)?,
                    _ => self.expect(buffer, &self.mpi.load_values(&whole)?, &values)?,
                }
            }
            Step::Assert(condition) if self.value(condition)? == 0 => {
                mpi.wrong_value(format_args!("`{}` is false", condition.text));
            }
            Step::Assert(_) => {}
            call => self.call(call).await?,
        }
        Ok(None)
    }

    fn for_each_index(&mut self, count: u64, Indexed(value): &Indexed) -> Result<Vec<i64>> {
        let at_index = |index| {
            self.values.put(INDEX, Some(index));
            self.value(value)
        };
        (0..count as i64).map(at_index).collect()
    }

    fn expect(&self, slice: &Slice, found: &[i64], expected: &[i64]) -> Result {
        let mut wrong = (0..found.len()).filter(|&place| found[place] != expected[place]);
        if let Some(first) = wrong.next() {
            let (start, _, stride) = self.bounds(slice)?;
            let (name, index) = (&slice.buffer.text, start + first as i64 * stride);
            let part = if slice.part == Part::Location { ".loc" } else { "" };
            let others = match wrong.count() {
                0 => String::new(),
                others => format!(" ({} of {} elements are wrong)", others + 1, found.len()),
            };
            let (found, expected) = (found[first], expected[first]);
            self.mpi.wrong_value(format_args!(
                "{name}[{index}]{part} is {found}, not {expected}{others}"
            ));
        }
        Ok(())
    }
}
