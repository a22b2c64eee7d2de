//! The schedule of each collective. A buffer of `None` is `MPI_IN_PLACE`, or one that the rank does
//! not need.

use std::ops::Range;

use rankle_observation::{Buffer, Element};

use super::schedule::{Blocks, Reduction, Schedule, Step, require_amount};
use super::{Comm, Op, Signedness, Tag};
use crate::error::{Error, ErrorClass, Result, require};

/// Data with a part for each rank.
#[derive(Clone, Copy)]
pub(crate) enum Parts<'a> {
    /// Equal parts, one after another.
    Even(&'a Buffer),
    /// As in the `v` forms.
    Varied(&'a [Buffer]),
}

/// Whether a scan takes in the rank's own data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scan {
    Inclusive,
    Exclusive,
}

/// One rank's part in a recursive doubling. A range is of the ranks whose data a message holds.
enum Round {
    Give(u32, Range<u32>),
    /// Combines what a peer sends with what it has.
    Combine(u32, Range<u32>),
    /// Takes the finished result from a peer.
    Adopt(u32),
}

/// Where the size is no power of two, the first even ranks hand their data to their odd neighbour
/// and sit out.
fn recursive_doubling(comm: &Comm) -> impl Iterator<Item = Round> {
    let (rank, size) = (comm.rank(), comm.size());
    let steps = size.ilog2();
    let extra = size - (1 << steps);
    let (paired, odd) = (rank < 2 * extra, rank % 2 == 1);
    let (sits_out, stands_in) = (paired && !odd, paired && odd);
    let seat = if paired { rank / 2 } else { rank - extra };
    let first_rank = move |seat: u32| seat + seat.min(extra);
    let exchange = move |step: u32| {
        let held =
            |seat: u32| first_rank(seat >> step << step)..first_rank(((seat >> step) + 1) << step);
        let other = seat ^ (1 << step);
        let peer = first_rank(other + 1) - 1;
        [Round::Give(peer, held(seat)), Round::Combine(peer, held(other))]
    };
    let hand_over = || [Round::Give(rank + 1, rank..rank + 1), Round::Adopt(rank + 1)];
    (sits_out.then(hand_over).into_iter().flatten())
        .chain(stands_in.then(|| Round::Combine(rank - 1, rank - 1..rank)))
        .chain((0..if sits_out { 0 } else { steps }).flat_map(exchange))
        .chain(stands_in.then(|| Round::Give(rank - 1, 0..size)))
}

fn others(comm: &Comm) -> impl Iterator<Item = u32> {
    (0..comm.size()).filter(|&rank| rank != comm.rank())
}

fn needed<T>(buffer: Option<T>, what: &str) -> Result<T> {
    buffer.ok_or_else(|| Error::program(ErrorClass::Buffer, format!("it needs a {what} buffer")))
}

impl Parts<'_> {
    fn reserve(self, schedule: &mut Schedule, comm: &Comm) -> Result<Blocks> {
        let size = comm.size();
        match self {
            Self::Even(buffer) => {
                let count = buffer.layout.count();
                require(count.is_multiple_of(size.into()), ErrorClass::Count, || {
                    format!("{count} elements do not divide among {size} ranks")
                })?;
                Ok(schedule.reserve((0..size).map(|_| buffer.layout.len() / u64::from(size))))
            }
            Self::Varied(buffers) => {
                require(buffers.len() == size as usize, ErrorClass::Count, || {
                    format!("it has {} buffers for {size} ranks", buffers.len())
                })?;
                Ok(schedule.reserve(buffers.iter().map(|it| it.layout.len())))
            }
        }
    }

    /// Each buffer, with the ones among `blocks` that it fills.
    fn each(self, blocks: Blocks, mut visit: impl FnMut(&Buffer, Blocks)) {
        match self {
            Self::Even(buffer) => visit(buffer, blocks),
            Self::Varied(buffers) => {
                buffers.iter().zip(0..).for_each(|(buffer, rank)| visit(buffer, blocks.nth(rank)));
            }
        }
    }
}

impl Schedule {
    /// The messages of an allgather of `bytes` for each rank, with nothing in them.
    pub(super) fn signals(comm: &Comm, tag: Tag, bytes: u64) -> Self {
        let mut schedule = Self::new(tag);
        // There may be a million ranks in a barrier.
        schedule.steps.reserve_exact(2 * comm.size().ilog2() as usize + 2);
        schedule.steps.extend(recursive_doubling(comm).map(|round| match round {
            Round::Give(peer, ranks) => Step::Signal(peer, bytes * ranks.len() as u64),
            Round::Combine(peer, _) | Round::Adopt(peer) => Step::AwaitSignal(peer),
        }));
        schedule
    }

    /// By recursive doubling.
    pub(crate) fn barrier(comm: &Comm) -> Self {
        Self::signals(comm, Tag::Barrier, 0)
    }

    /// Down a binomial tree.
    pub(crate) fn bcast(comm: &Comm, buffer: &Buffer, root: u32) -> Self {
        let (mut schedule, size) = (Self::new(Tag::Movement), comm.size());
        let (seat, rank_of) = ((comm.rank() + size - root) % size, |seat| (seat + root) % size);
        let levels = seat.trailing_zeros().min(size.next_power_of_two().ilog2());
        let data = schedule.reserve([buffer.layout.len()]);
        if seat == 0 {
            schedule.pack(buffer, data);
        } else {
            schedule.steps.push(Step::Recv(rank_of(seat - (1 << levels)), data));
        }
        let children = (0..levels).rev().map(|level| seat + (1 << level)).filter(|&it| it < size);
        schedule.steps.extend(children.map(|child| Step::Send(rank_of(child), data)));
        if seat > 0 {
            schedule.unpack(data, buffer);
        }
        schedule
    }

    /// Each rank sends straight to the root.
    pub(crate) fn gather(
        comm: &Comm,
        send: Option<&Buffer>,
        recv: Option<Parts<'_>>,
        root: u32,
    ) -> Result<Self> {
        let mut schedule = Self::new(Tag::Movement);
        if comm.rank() != root {
            schedule.send_buffer(needed(send, "send")?, root);
            return Ok(schedule);
        }
        let recv = needed(recv, "receive")?;
        let all = schedule.contribute(comm, send, recv)?;
        schedule.steps.extend(others(comm).map(|from| Step::Recv(from, all.nth(from))));
        recv.each(all, |buffer, blocks| schedule.unpack(blocks, buffer));
        Ok(schedule)
    }

    /// The root sends straight to each rank.
    pub(crate) fn scatter(
        comm: &Comm,
        send: Option<Parts<'_>>,
        recv: Option<&Buffer>,
        root: u32,
    ) -> Result<Self> {
        let mut schedule = Self::new(Tag::Movement);
        if comm.rank() != root {
            schedule.recv_buffer(needed(recv, "receive")?, root);
            return Ok(schedule);
        }
        let own = schedule.distribute(comm, needed(send, "send")?)?;
        if let Some(recv) = recv {
            require_amount(recv.layout.len(), schedule.len(own))?;
            schedule.unpack(own, recv);
        }
        Ok(schedule)
    }

    /// By recursive doubling.
    pub(crate) fn allgather(comm: &Comm, send: Option<&Buffer>, recv: Parts<'_>) -> Result<Self> {
        let mut schedule = Self::new(Tag::Allgather);
        let all = schedule.contribute(comm, send, recv)?;
        schedule.steps.extend(recursive_doubling(comm).map(|round| match round {
            Round::Give(peer, ranks) => Step::Send(peer, all.within(ranks)),
            Round::Combine(peer, ranks) => Step::Recv(peer, all.within(ranks)),
            Round::Adopt(peer) => Step::Recv(peer, all),
        }));
        recv.each(all, |buffer, blocks| schedule.unpack(blocks, buffer));
        Ok(schedule)
    }

    /// Each rank sends straight to each other.
    pub(crate) fn alltoall(comm: &Comm, send: Option<Parts<'_>>, recv: Parts<'_>) -> Result<Self> {
        let mut schedule = Self::new(Tag::Movement);
        let own = schedule.distribute(comm, send.unwrap_or(recv))?;
        let all = recv.reserve(&mut schedule, comm)?;
        require_amount(schedule.len(all.nth(comm.rank())), schedule.len(own))?;
        schedule.copy(own, all.nth(comm.rank()));
        schedule.steps.extend(others(comm).map(|from| Step::Recv(from, all.nth(from))));
        recv.each(all, |buffer, blocks| schedule.unpack(blocks, buffer));
        Ok(schedule)
    }

    /// Each rank sends straight to the root.
    pub(crate) fn reduce(
        comm: &Comm,
        send: Option<&Buffer>,
        recv: Option<&Buffer>,
        op: Op,
        root: u32,
    ) -> Result<Self> {
        if comm.rank() != root {
            let send = needed(send, "send")?;
            let mut schedule = Self::reducing(Tag::Movement, op, send)?;
            schedule.send_buffer(send, root);
            return Ok(schedule);
        }
        let recv = needed(recv, "receive")?;
        let (mut schedule, own) = (Self::reducing(Tag::Movement, op, recv)?, operand(send, recv)?);
        let total = schedule.reserve([own.layout.len()]);
        schedule.fold_all(comm, own, total);
        schedule.unpack(total, recv);
        Ok(schedule)
    }

    /// By recursive doubling.
    pub(crate) fn allreduce(
        comm: &Comm,
        send: Option<&Buffer>,
        recv: &Buffer,
        op: Op,
    ) -> Result<Self> {
        let mut schedule = Self::reducing(Tag::Allreduce, op, recv)?;
        let own = schedule.reserve([recv.layout.len()]);
        schedule.pack(operand(send, recv)?, own);
        let total = schedule.combine_everywhere(comm, own);
        schedule.unpack(total, recv);
        Ok(schedule)
    }

    /// Rank 0 reduces everything, and sends each rank its part, which has so many bytes.
    pub(crate) fn reduce_scatter(
        comm: &Comm,
        send: &Buffer,
        recv: &Buffer,
        parts: &[u64],
        op: Op,
    ) -> Result<Self> {
        let mut schedule = Self::reducing(Tag::Movement, op, recv)?;
        if comm.rank() != 0 {
            schedule.send_buffer(send, 0);
            schedule.recv_buffer(recv, 0);
            return Ok(schedule);
        }
        let total = schedule.reserve(parts.iter().copied());
        schedule.fold_all(comm, send, total);
        schedule.steps.extend(others(comm).map(|to| Step::Send(to, total.nth(to))));
        schedule.unpack(total.nth(0), recv);
        Ok(schedule)
    }

    /// The running total goes from rank to rank, so none waits for a later one.
    pub(crate) fn scan(
        comm: &Comm,
        scan: Scan,
        send: Option<&Buffer>,
        recv: &Buffer,
        op: Op,
    ) -> Result<Self> {
        let mut schedule = Self::reducing(Tag::Movement, op, recv)?;
        let [own, earlier] = [recv.layout.len(); 2].map(|len| schedule.reserve([len]));
        schedule.pack(operand(send, recv)?, own);
        if comm.rank() > 0 {
            schedule.steps.push(Step::Recv(comm.rank() - 1, earlier));
            schedule.fold(earlier, own);
        }
        if comm.rank() + 1 < comm.size() {
            schedule.steps.push(Step::Send(comm.rank() + 1, own));
        }
        match scan {
            Scan::Inclusive => schedule.unpack(own, recv),
            Scan::Exclusive if comm.rank() > 0 => schedule.unpack(earlier, recv),
            Scan::Exclusive => {}
        }
        Ok(schedule)
    }

    pub(super) fn reducing(tag: Tag, op: Op, data: &Buffer) -> Result<Self> {
        op.require_reduces(data.layout.element())?;
        Ok(Self::with_op(tag, op, data.layout.element()))
    }

    pub(super) fn with_op(tag: Tag, op: Op, element: Element) -> Self {
        let mut schedule = Self::new(tag);
        schedule.reduction = Some(Box::new(Reduction { op, element, premise: None }));
        schedule
    }

    pub(super) fn send_buffer(&mut self, buffer: &Buffer, to: u32) {
        let data = self.reserve([buffer.layout.len()]);
        self.pack(buffer, data);
        self.steps.push(Step::Send(to, data));
    }

    pub(super) fn recv_buffer(&mut self, buffer: &Buffer, from: u32) {
        let data = self.reserve([buffer.layout.len()]);
        self.steps.push(Step::Recv(from, data));
        self.unpack(data, buffer);
    }

    /// Makes a block for each rank's part of `recv`, and fills this rank's.
    fn contribute(
        &mut self,
        comm: &Comm,
        send: Option<&Buffer>,
        recv: Parts<'_>,
    ) -> Result<Blocks> {
        let all = recv.reserve(self, comm)?;
        let own = all.nth(comm.rank());
        match (send, recv) {
            (Some(send), _) => {
                require_amount(self.len(own), send.layout.len())?;
                self.pack(send, own);
            }
            (None, Parts::Even(whole)) => self.pack(whole, all),
            (None, Parts::Varied(parts)) => self.pack(&parts[comm.rank() as usize], own),
        }
        Ok(all)
    }

    /// Sends the others their parts, and returns the block of this rank's.
    fn distribute(&mut self, comm: &Comm, parts: Parts<'_>) -> Result<Blocks> {
        let all = parts.reserve(self, comm)?;
        parts.each(all, |buffer, blocks| self.pack(buffer, blocks));
        self.steps.extend(others(comm).map(|to| Step::Send(to, all.nth(to))));
        Ok(all.nth(comm.rank()))
    }

    /// Reduces every rank's data into `total`, at the rank that the others send theirs to.
    fn fold_all(&mut self, comm: &Comm, own: &Buffer, total: Blocks) {
        let next = self.reserve([own.layout.len()]);
        for from in (0..comm.size()).rev() {
            let is_first = from + 1 == comm.size();
            let into = if is_first { total } else { next };
            if from == comm.rank() {
                self.pack(own, into);
            } else {
                self.steps.push(Step::Recv(from, into));
            }
            if !is_first {
                self.fold(next, total);
            }
        }
    }

    /// Reduces every rank's `own`, and returns the block that then holds the result.
    pub(super) fn combine_everywhere(&mut self, comm: &Comm, mut own: Blocks) -> Blocks {
        if let Some(reduction) = &mut self.reduction
            && (reduction.element, reduction.op.is_predefined()) == (Element::Long, true)
            && comm.messaging().collectives.long == Signedness::Unsigned
        {
            reduction.element = Element::UnsignedLong;
            reduction.premise = Some(
                "reduces MPI_LONG as unsigned in an allreduce, so a negative value looks huge",
            );
        }
        let mut theirs = self.reserve([self.len(own)]);
        for round in recursive_doubling(comm) {
            match round {
                Round::Give(peer, _) => self.steps.push(Step::Send(peer, own)),
                Round::Adopt(peer) => self.steps.push(Step::Recv(peer, own)),
                Round::Combine(peer, _) => {
                    self.steps.push(Step::Recv(peer, theirs));
                    // The lower rank's data is the left operand, and the result replaces the right.
                    if peer > comm.rank() {
                        std::mem::swap(&mut own, &mut theirs);
                    }
                    self.fold(theirs, own);
                }
            }
        }
        own
    }
}

/// What a rank gives to a reduction whose result is `recv`.
fn operand<'a>(send: Option<&'a Buffer>, recv: &'a Buffer) -> Result<&'a Buffer> {
    let operand = send.unwrap_or(recv);
    let (ours, theirs) = (operand.layout.element(), recv.layout.element());
    require(ours == theirs, ErrorClass::Type, || format!("it reduces {ours:?} into {theirs:?}"))?;
    require_amount(recv.layout.len(), operand.layout.len()).map(|()| operand)
}
