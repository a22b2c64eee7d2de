//! The steps from which both protocols build operations. None of them is atomic against another
//! rank's: that is up to the protocol's locks.

use std::ops::Range;
use std::rc::Rc;

use rankle_machine::host::{Atomic, Block, Location, Payload};
use rankle_machine::transport::{Action, Counter};
use rankle_observation::{Address, Buffer, Element, Operation, ReduceOp, load_integer};

use super::peer::Peer;
use crate::error::Result;

/// An operation whose target has been found.
#[derive(Clone)]
pub(super) struct Access {
    pub(super) peer: Rc<Peer>,
    pub(super) operation: Rc<Operation>,
    pub(super) address: Address,
}

/// A copy of part of the target's data, at the origin.
pub(super) struct Bounce {
    start: Location,
    packed: Range<u64>,
}

impl Access {
    pub(super) fn op(&self) -> ReduceOp {
        self.operation.kind.op().unwrap_or(ReduceOp::NoOp)
    }

    pub(super) fn element(&self) -> Element {
        self.operation.target_buffer.layout.element()
    }

    pub(super) fn count(&self) -> u64 {
        self.operation.target_buffer.layout.count()
    }

    /// Whether the new values are the operands, whatever the old ones were.
    pub(super) fn overwrites(&self) -> bool {
        self.op() == ReduceOp::Replace && self.operation.compare().is_none()
    }

    /// Whether its elements are the aligned integers of 4 or 8 bytes that network atomics work on.
    pub(super) fn suits_atomics(&self) -> bool {
        let (element, size) = (self.element(), self.element().size());
        let mut runs = self.operation.target_buffer.layout.runs();
        element.is_discrete()
            && size >= 4
            && runs.all(|run| (self.address + run.offset).0.is_multiple_of(size))
    }

    pub(super) fn read(&self, buffer: Option<&Buffer>, packed: Range<u64>) -> Payload {
        let origin = &self.peer.origin;
        let gather = |buffer| origin.gather(buffer, packed, Some(&self.operation));
        buffer.map(gather).unwrap_or_default()
    }

    pub(super) fn deliver(&self, start: u64, old: &[u8]) {
        if let Some(result) = self.operation.result() {
            let origin = &self.peer.origin;
            origin.scatter(result, start, old, Some(&self.operation));
        }
    }

    fn remote(&self, offset: u64) -> Location {
        let (rank, address) = (self.peer.rank(), self.address + offset);
        match self.peer.key {
            Some(key) => Location::Registered(rank, address, key),
            None => Location::Application(rank, address),
        }
    }

    /// Does it with one atomic for each element, waiting for each.
    pub(super) async fn by_atomics(&self) -> Result {
        let (operation, element, size) = (&self.operation, self.element(), self.element().size());
        for run in operation.target_buffer.layout.runs() {
            for within in (0..run.len).step_by(size as usize) {
                let start = run.packed_offset + within;
                let bits = |buffer| load_integer(&self.read(buffer, start..start + size)) as u64;
                let atomic = match operation.compare() {
                    None => Atomic::Reduce(element, self.op(), bits(operation.source())),
                    compare => {
                        Atomic::CompareSwap(element, bits(compare), bits(operation.source()))
                    }
                };
                let remote = self.remote(run.offset + within);
                let old = self.peer.data_path.run(
                    &self.peer.origin,
                    Action::Atomic(atomic),
                    remote,
                    Some(operation),
                );
                self.deliver(start, &old.await?.to_le_bytes()[..size as usize]);
            }
        }
        Ok(())
    }

    /// Starts to get the part `packed` of the target's data.
    pub(super) async fn get(&self, packed: Range<u64>, counter: &Counter) -> Result<Bounce> {
        let block = Block::new(self.peer.origin.rank(), packed.end - packed.start);
        let bounce = Bounce { start: block.word(0, "bounce buffer").into(), packed };
        self.exchange(&bounce, Action::Get, counter).await.map(|()| bounce)
    }

    /// Once that get has completed: hands over the old values, combines, and starts to put back.
    pub(super) async fn combine_and_put(&self, bounce: &Bounce, counter: &Counter) -> Result {
        let (origin, operation, packed) = (&self.peer.origin, &self.operation, &bounce.packed);
        let mut data = origin.read(&bounce.start, packed.end - packed.start, None);
        let operand = self.read(operation.source(), packed.clone());
        let differs =
            operation.compare().is_some() && self.read(operation.compare(), packed.clone()) != data;
        self.deliver(packed.start, &data);
        if differs || self.op() == ReduceOp::NoOp {
            return Ok(());
        }
        origin.charge_copy(data.len() as u64);
        origin.note(Some(operation), || {
            format!("combines its operand with what it got, in {operation}")
        });
        self.op().apply(self.element(), &mut data, &operand);
        origin.write(&bounce.start, &data, None);
        self.exchange(bounce, Action::Put, counter).await
    }

    async fn exchange(
        &self,
        bounce: &Bounce,
        action: fn(Location, u64) -> Action,
        counter: &Counter,
    ) -> Result {
        let Self { peer, operation, .. } = self;
        for run in operation.target_buffer.layout.runs_within(bounce.packed.clone()) {
            let action =
                action(bounce.start.offset(run.packed_offset - bounce.packed.start), run.len);
            peer.data_path
                .start(&peer.origin, action, self.remote(run.offset), Some(operation), counter)
                .await?;
        }
        Ok(())
    }

    /// Starts to put the operands, if there are any, straight from the origin buffer.
    pub(super) async fn put_operands(&self, counter: &Counter) -> Result {
        self.transfer(self.operation.source(), Action::Put, counter).await
    }

    /// Starts to get the target's data, if it is wanted, straight into the result buffer.
    pub(super) async fn get_results(&self, counter: &Counter) -> Result {
        self.transfer(self.operation.result(), Action::Get, counter).await
    }

    /// One transfer for each piece that is contiguous at both ends.
    async fn transfer(
        &self,
        buffer: Option<&Buffer>,
        action: fn(Location, u64) -> Action,
        counter: &Counter,
    ) -> Result {
        let (Self { peer, operation, .. }, Some(buffer)) = (self, buffer) else { return Ok(()) };
        for (here, there, len) in buffer.layout.zip(&operation.target_buffer.layout) {
            let action =
                action(Location::Application(peer.origin.rank(), buffer.address + here), len);
            peer.data_path
                .start(&peer.origin, action, self.remote(there), Some(operation), counter)
                .await?;
        }
        Ok(())
    }

    /// Starts a plain put or get.
    pub(super) async fn move_data(&self, counter: &Counter) -> Result {
        self.get_results(counter).await?;
        self.put_operands(counter).await
    }
}
