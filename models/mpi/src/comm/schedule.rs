//! A collective as one rank's list of steps, and the one piece of code that runs such a list.
//!
//! A blocking collective runs its schedule in the caller's task, whose program is not resumed until the
//! end. Any other runs it in the progress engine.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use rankle_machine::host::Payload;
use rankle_machine::transport::{Counter, Endpoint};
use rankle_observation::{Buffer, Element};
use rankle_sim_core::{Map, Time};

use super::{Comm, Op, Tag};
use crate::error::{Error, ErrorClass, Result, require};
use crate::liberty::Liberty;

/// Consecutive blocks of a schedule's scratch memory, where data lies packed.
#[derive(Debug, Clone, Copy)]
pub(super) struct Blocks {
    first: u32,
    end: u32,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Step {
    /// Reads one of the program's buffers, by its number.
    Pack(u32, Blocks),
    Unpack(u32, Blocks),
    Send(u32, Blocks),
    Recv(u32, Blocks),
    /// Sends a message that is so many bytes on the wire, and has nothing in it.
    Signal(u32, u64),
    AwaitSignal(u32),
    /// Copies the first to the second, which is as long.
    Copy(Blocks, Blocks),
    /// Makes the second the result of the first op the second.
    Reduce(Blocks, Blocks),
}

/// One rank's part in a collective. It can be run any number of times.
pub(crate) struct Schedule {
    tag: Tag,
    pub(super) steps: Vec<Step>,
    /// Where each block ends in the scratch memory.
    block_ends: Vec<u64>,
    buffers: Vec<Buffer>,
    pub(super) reduction: Option<Box<Reduction>>,
}

pub(super) struct Reduction {
    pub(super) op: Op,
    pub(super) element: Element,
    /// What a story should know of how it is done.
    pub(super) premise: Option<&'static str>,
}

/// A schedule that runs in the progress engine.
#[derive(Debug, Clone)]
pub(crate) struct Running {
    pub(crate) done: Counter,
    pub(crate) error: Rc<OnceCell<Error>>,
}

enum Runner {
    Caller,
    /// It cannot wait for a look-up, so it is given its endpoints. Several may be under way, so its
    /// messages have a number.
    ProgressEngine {
        endpoints: Map<u32, Endpoint>,
        number: u32,
    },
}

impl Blocks {
    pub(super) fn within(self, blocks: Range<u32>) -> Self {
        Self { first: self.first + blocks.start, end: self.first + blocks.end }
    }

    pub(super) fn nth(self, block: u32) -> Self {
        self.within(block..block + 1)
    }
}

impl Schedule {
    pub(super) fn new(tag: Tag) -> Self {
        let (steps, block_ends, buffers) = Default::default();
        Self { tag, steps, block_ends, buffers, reduction: None }
    }

    /// Sets aside a block of each length.
    pub(super) fn reserve(&mut self, lens: impl IntoIterator<Item = u64>) -> Blocks {
        let first = self.block_ends.len() as u32;
        for len in lens {
            self.block_ends.push(self.scratch_len().saturating_add(len));
        }
        Blocks { first, end: self.block_ends.len() as u32 }
    }

    pub(super) fn pack(&mut self, buffer: &Buffer, into: Blocks) {
        self.steps.push(Step::Pack(self.buffers.len() as u32, into));
        self.buffers.push(buffer.clone());
    }

    pub(super) fn unpack(&mut self, from: Blocks, buffer: &Buffer) {
        self.steps.push(Step::Unpack(self.buffers.len() as u32, from));
        self.buffers.push(buffer.clone());
    }

    pub(super) fn copy(&mut self, from: Blocks, to: Blocks) {
        self.steps.push(Step::Copy(from, to));
    }

    pub(super) fn fold(&mut self, input: Blocks, inout: Blocks) {
        self.steps.push(Step::Reduce(input, inout));
    }

    /// The program's buffers that it reads or writes.
    pub(crate) fn buffers(&self) -> &[Buffer] {
        &self.buffers
    }

    /// Those that it reads, and those that it writes.
    pub(crate) fn reads_and_writes(&self) -> [Vec<Buffer>; 2] {
        let [mut reads, mut writes] = [Vec::new(), Vec::new()];
        for step in &self.steps {
            match *step {
                Step::Pack(buffer, _) => reads.push(self.buffers[buffer as usize].clone()),
                Step::Unpack(buffer, _) => writes.push(self.buffers[buffer as usize].clone()),
                _ => {}
            }
        }
        [reads, writes]
    }

    pub(crate) fn op(&self) -> Option<&Op> {
        self.reduction.as_ref().map(|reduction| &reduction.op)
    }

    /// Lets the schedule put a barrier in front of it, unless it is as good as one already.
    pub(crate) fn may_synchronise(&mut self, comm: &Comm) {
        let liberties = &comm.messaging().liberties;
        if self.tag == Tag::Movement
            && liberties.is_habit(Liberty::SynchronisingCollective, comm.process().sim())
        {
            self.steps.splice(..0, Self::signals(comm, self.tag, 0).steps);
        }
    }

    /// Where `blocks` lie in the scratch memory.
    pub(super) fn bytes(&self, blocks: Blocks) -> Range<usize> {
        let start = |block: u32| block.checked_sub(1).map_or(0, |it| self.block_ends[it as usize]);
        start(blocks.first) as usize..start(blocks.end) as usize
    }

    pub(super) fn len(&self, blocks: Blocks) -> u64 {
        self.bytes(blocks).len() as u64
    }

    fn scratch_len(&self) -> u64 {
        self.block_ends.last().copied().unwrap_or(0)
    }

    pub(super) fn scratch(&self) -> Result<Box<[u8]>> {
        let len = self.scratch_len();
        bytemuck::try_zeroed_slice_box(len as usize).map_err(|()| {
            Error::limit(ErrorClass::NoMem, format!("the host has no room for {len} bytes"))
        })
    }

    /// Runs it to its end.
    pub(crate) fn run(self, comm: &Comm) -> impl Future<Output = Result> + use<> {
        let run = self.scratch().map(|scratch| self.run_on(comm, scratch));
        async { run?.await.map(drop) }
    }

    /// The same on `scratch`, which it gives back.
    pub(super) fn run_on(
        self,
        comm: &Comm,
        mut scratch: Box<[u8]>,
    ) -> impl Future<Output = Result<Box<[u8]>>> + use<> {
        let own = comm.clone();
        comm.process().sim().nest(async move {
            self.execute(&own, &Runner::Caller, &mut scratch).await.map(|()| scratch)
        })
    }

    /// Runs it until it must wait, and leaves the rest to the progress engine.
    pub(crate) async fn start(self: Rc<Self>, comm: &Comm) -> Result<Running> {
        let (number, mut endpoints) = (comm.next_share(), Map::default());
        for step in &self.steps {
            if let Step::Send(peer, _) | Step::Signal(peer, _) = *step {
                endpoints.insert(peer, comm.connect(peer, |_| true).await?);
            }
        }
        let (runner, mut scratch) = (Runner::ProgressEngine { endpoints, number }, self.scratch()?);
        let running = Running { done: Counter::default(), error: Rc::default() };
        let (own, error) = (comm.clone(), running.error.clone());
        running.done.defer(comm.process(), async move {
            if let Err(failure) = self.execute(&own, &runner, &mut scratch).await {
                error.get_or_init(|| failure);
            }
        });
        comm.process().sim().yield_now().await;
        Ok(running)
    }

    /// A rank that is sent the wrong amount still sends what it owes, so that no other waits for it.
    async fn execute(&self, comm: &Comm, runner: &Runner, scratch: &mut [u8]) -> Result {
        let (process, mut result) = (comm.process(), Ok(()));
        if let Some(premise) = self.reduction.as_ref().and_then(|it| it.premise) {
            process.premise(|| premise.into());
        }
        // Messages only queue for the CPU, so only other steps wait for it to finish a receive.
        let mut in_hand = Time::ZERO;
        for step in &self.steps {
            if matches!(step, Step::Pack(..) | Step::Unpack(..) | Step::Reduce(..)) {
                process.sim().sleep_until(in_hand).await;
            }
            match *step {
                Step::Pack(buffer, into) => {
                    let data = process.pack(&self.buffers[buffer as usize]);
                    result = result.and(self.fill(scratch, into, &data, unreadable));
                }
                Step::Unpack(..) | Step::Reduce(..) if result.is_err() => {}
                Step::Unpack(buffer, from) => {
                    process.unpack(&scratch[self.bytes(from)], &self.buffers[buffer as usize]);
                }
                Step::Send(peer, blocks) => {
                    let data = &scratch[self.bytes(blocks)];
                    runner.send(comm, (peer, self.tag), data.len() as u64, data).await?;
                }
                Step::Recv(peer, into) => {
                    let (data, time) = runner.recv(comm, peer, self.tag).await;
                    in_hand = in_hand.max(time);
                    result = result.and(self.fill(scratch, into, &data, require_amount));
                }
                Step::Signal(peer, len) => runner.send(comm, (peer, self.tag), len, &[]).await?,
                Step::AwaitSignal(peer) => {
                    in_hand = runner.recv(comm, peer, self.tag).await.1.max(in_hand)
                }
                Step::Copy(from, to) => scratch.copy_within(self.bytes(from), self.bytes(to).start),
                Step::Reduce(input, inout) => {
                    process.charge_copy(self.reduce_block(scratch, input, inout));
                }
            }
        }
        process.sim().sleep_until(in_hand).await;
        result
    }

    fn fill(
        &self,
        scratch: &mut [u8],
        blocks: Blocks,
        data: &[u8],
        check: fn(u64, u64) -> Result,
    ) -> Result {
        let room = &mut scratch[self.bytes(blocks)];
        check(room.len() as u64, data.len() as u64).map(|()| room.copy_from_slice(data))
    }

    /// Returns the length of the block.
    fn reduce_block(&self, scratch: &mut [u8], input: Blocks, inout: Blocks) -> u64 {
        let reduction = self.reduction.as_ref().expect("a schedule that reduces has an operation");
        let operands = [input, inout].map(|blocks| self.bytes(blocks));
        let [input, inout] = scratch.get_disjoint_mut(operands).expect("operands are two blocks");
        reduction.op.apply(reduction.element, input, inout);
        inout.len() as u64
    }
}

/// Unlike a receive, a collective must be sent exactly what it expects.
pub(crate) fn require_amount(expected: u64, sent: u64) -> Result {
    let class = if sent < expected { ErrorClass::Count } else { ErrorClass::Truncate };
    require(sent == expected, class, || format!("it expects {expected} bytes, and is sent {sent}"))
}

fn unreadable(len: u64, read: u64) -> Result {
    require(read == len, ErrorClass::Buffer, || {
        format!("a buffer of {len} bytes is not all mapped")
    })
}

impl Runner {
    async fn send(&self, comm: &Comm, (to, tag): (u32, Tag), len: u64, data: &[u8]) -> Result {
        match self {
            Self::Caller => comm.send_internal(to, tag, len, data).await?,
            Self::ProgressEngine { endpoints, number } => {
                comm.send_through(endpoints[&to].clone(), Tag::Nonblocking(*number), len, data);
            }
        }
        Ok(())
    }

    async fn recv(&self, comm: &Comm, from: u32, tag: Tag) -> (Payload, Time) {
        match self {
            Self::Caller => comm.recv_internal(from, tag).await,
            Self::ProgressEngine { number, .. } => {
                (comm.recv_in_progress_engine(from, *number).await, Time::ZERO)
            }
        }
    }
}
