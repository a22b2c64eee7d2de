//! Runs the steps on one rank.

use rankle_models::{Mpi, Result, Target};

use super::expression::{Expr, Name, Slice};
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
    Counting(&'a Name, std::ops::Range<i64>),
}

impl<'a> Frame<'a> {
    fn once(steps: &'a [Step]) -> Self {
        Self { steps, next: 0, repeat: Repeat::Never }
    }
}

impl Program {
    pub(crate) async fn run(&self, mpi: &Mpi) -> Result {
        let mut state = State::new(mpi);
        for (value, slot) in self.values.values().zip(FIRST_VALUE..) {
            state.values.set(slot, state.value(value)?);
        }
        let mut frames = vec![Frame::once(&self.steps)];
        while let Some(frame) = frames.last_mut() {
            if let Some(step) = frame.steps.get(frame.next) {
                frame.next += 1;
                frames.extend(state.step(step).await?);
            } else if state.goes_round_again(&mut frame.repeat).await {
                frame.next = 0;
            } else {
                frames.pop();
            }
        }
        Ok(())
    }
}

impl State<'_> {
    async fn goes_round_again(&mut self, repeat: &mut Repeat<'_>) -> bool {
        let Repeat::Counting(counter, values) = repeat else { return false };
        self.mpi.spend(1).await;
        values.next().map(|value| self.values.set(counter.slot, value)).is_some()
    }

    /// Returns the steps nested in `step`, if they are to run next.
    async fn step<'p>(&mut self, step: &'p Step) -> Result<Option<Frame<'p>>> {
        let (mpi, world) = (self.mpi, self.mpi.world());
        match step {
            Step::Let(name, value) => self.values.set(name.slot, self.value(value)?),
            Step::If { when, then, otherwise } => {
                return Ok(Some(Frame::once(if self.value(when)? != 0 {
                    then
                } else {
                    otherwise
                })));
            }
            Step::For { each, from, below, steps } => {
                let repeat = Repeat::Counting(each, self.value(from)?..self.value(below)?);
                return Ok(Some(Frame { steps, next: steps.len(), repeat }));
            }
            Step::Compute(duration) => mpi.compute(*duration).await,

            Step::Buffer { name, of, count } => {
                self.buffers.set(name.slot, mpi.allocate(*of, self.natural(count)?)?);
            }
            Step::Fill { buffer, with } => {
                let buffer = self.slice(buffer)?;
                mpi.store_values(
                    &buffer,
                    &self.for_each_index(buffer.layout.count(), with).await?,
                )?;
            }
            Step::Expect { buffer, equals } => self.expect(buffer, equals).await?,
            Step::Assert(condition) if self.value(condition)? == 0 => {
                mpi.wrong_value(format_args!("`{}` is false", condition.text));
            }
            Step::Assert(_) => {}

            Step::Send { buffer, to, tag } => {
                mpi.send(&self.slice(buffer)?, self.natural(to)?, self.natural(tag)?, world)
                    .await?;
            }
            Step::Recv { buffer, from, tag } => {
                let [from, tag] =
                    [from, tag].map(|it| it.as_ref().map(|it| self.natural(it)).transpose());
                mpi.recv(&self.slice(buffer)?, from?, tag?, world).await?;
            }
            Step::Barrier {} => mpi.barrier(world).await?,
            Step::Allreduce { buffer, op } => {
                mpi.allreduce(&self.slice(buffer)?, *op, world).await?
            }

            Step::WinCreate { buffer, win } => {
                let window = mpi.win_create(&self.slice(buffer)?, world).await?;
                self.windows.set(win.slot, window);
            }
            Step::WinAllocate { name, of, count, win } => {
                let (window, memory) = mpi.win_allocate(*of, self.natural(count)?, world).await?;
                self.windows.set(win.slot, window);
                self.buffers.set(name.slot, memory);
            }
            Step::WinFree { win } => mpi.win_free(self.windows.get(win)?).await?,

            Step::Put { from, rank, at, win } => {
                mpi.put(&self.slice(from)?, self.target(rank, at)?, self.windows.get(win)?).await?;
            }
            Step::Get { into, rank, at, win } => {
                mpi.get(&self.slice(into)?, self.target(rank, at)?, self.windows.get(win)?).await?;
            }

            Step::Fence { assert, win } => mpi.win_fence(assert, self.windows.get(win)?).await?,
            Step::Post { group, assert, win } => {
                let group = self.group(group, win).await?;
                mpi.win_post(&group, assert, self.windows.get(win)?).await?;
            }
            Step::Start { group, assert, win } => {
                let group = self.group(group, win).await?;
                mpi.win_start(&group, assert, self.windows.get(win)?).await?;
            }
            Step::Complete { win } => mpi.win_complete(self.windows.get(win)?).await?,
            Step::Wait { win } => mpi.win_wait(self.windows.get(win)?).await?,
        }
        Ok(None)
    }

    fn target(&self, rank: &Expr, at: &Expr) -> Result<Target> {
        Ok(Target::new(self.natural(rank)?, self.natural(at)?))
    }

    async fn for_each_index(&mut self, count: u64, value: &Expr) -> Result<Vec<i64>> {
        self.work(count).await;
        let at_index = |index| {
            self.values.set(INDEX, index);
            self.value(value)
        };
        (0..count as i64).map(at_index).collect()
    }

    async fn expect(&mut self, slice: &Slice, equals: &Expr) -> Result {
        let buffer = self.slice(slice)?;
        let expected = self.for_each_index(buffer.layout.count(), equals).await?;
        let found = self.mpi.load_values(&buffer)?;
        let mut wrong = (0..found.len()).filter(|&place| found[place] != expected[place]);
        if let Some(first) = wrong.next() {
            let offset = first as u64 * buffer.layout.element().size();
            let (name, index) =
                (&slice.buffer.text, self.index_in(&slice.buffer, &buffer, offset)?);
            let others = match wrong.count() {
                0 => String::new(),
                others => format!(" ({} of {} elements are wrong)", others + 1, found.len()),
            };
            let (found, expected) = (found[first], expected[first]);
            self.mpi
                .wrong_value(format_args!("{name}[{index}] is {found}, not {expected}{others}"));
        }
        Ok(())
    }
}
