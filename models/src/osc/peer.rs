//! What an origin knows of one target, and how it reaches that target's words and data.

use std::rc::Rc;

use super::Region;
use super::state::Field;
use crate::error::{Error, ErrorClass, Result};
use crate::host::{Atomic, Block, Location, Process};
use crate::observation::{Address, Buffer, Operation, OperationKind, Rank};
use crate::transport::{Action, Counter, Endpoint};

/// A way to another rank's memory.
#[derive(Clone)]
pub(super) enum Path {
    /// It is mapped here, so the CPU does it.
    Direct,
    Through(Endpoint),
    /// There is none, which matters only if it is needed.
    Missing(Error),
}

impl From<Result<Endpoint>> for Path {
    fn from(endpoint: Result<Endpoint>) -> Self {
        endpoint.map_or_else(Self::Missing, Self::Through)
    }
}

impl Path {
    /// Starts `action`, which `counter` counts unless the CPU does it on the spot.
    pub(super) async fn start(
        &self,
        origin: &Process,
        action: Action,
        remote: Location,
        operation: Option<&Rc<Operation>>,
        counter: &Counter,
    ) -> Result {
        let tag = operation.map(Rc::as_ref);
        match self {
            Self::Missing(error) => return Err(error.clone()),
            Self::Through(endpoint) => endpoint.start(action, remote, operation, counter),
            Self::Direct => {
                origin.host.witness.took([action.name(), "by", "the CPU"]);
                match action {
                    Action::Put(local, len) => origin.copy(&local, &remote, len, tag).await,
                    Action::Get(local, len) => origin.copy(&remote, &local, len, tag).await,
                    Action::Atomic(atomic) => {
                        counter.set_fetched(origin.atomic(&remote, atomic, tag).await);
                    }
                }
            }
        }
        Ok(())
    }

    /// Does `action` and waits for its completion. Returns what an atomic fetched.
    pub(super) async fn run(
        &self,
        origin: &Process,
        action: Action,
        remote: Location,
        operation: Option<&Rc<Operation>>,
    ) -> Result<u64> {
        let counter = Counter::default();
        self.start(origin, action, remote, operation, &counter).await?;
        origin.progress_until(|| counter.is_drained()).await;
        Ok(counter.fetched())
    }

    /// Gets `count` words of the runtime's memory, and waits for them.
    pub(super) async fn read_words(
        &self,
        origin: &Process,
        first: Location,
        count: u32,
    ) -> Result<Block> {
        let len = u64::from(count) * 8;
        let copy = Block::new(origin.rank(), len);
        self.run(origin, Action::Get(copy.word(0, "bounce buffer").into(), len), first, None)
            .await?;
        Ok(copy)
    }
}

pub(super) struct Peer {
    pub(super) origin: Process,
    pub(super) state: Block,
    pub(super) state_path: Path,
    pub(super) data_path: Path,
    /// The target's window as the origin believes it to be.
    pub(super) region: Region,
}

impl Peer {
    pub(super) fn rank(&self) -> Rank {
        self.state.owner()
    }

    pub(super) fn word(&self, field: Field) -> Location {
        self.state.word(field.index, field.name).into()
    }

    /// An atomic on a word of the peer's state. Waits for the old value.
    pub(super) async fn atomic(&self, field: Field, atomic: Atomic) -> Result<u64> {
        self.state_path.run(&self.origin, Action::Atomic(atomic), self.word(field), None).await
    }

    /// Where `operation` falls in the peer's window.
    pub(super) fn locate(&self, operation: &Operation) -> Result<Address> {
        let extent = operation.target_buffer.layout.extent();
        self.region.locate(operation.displacement, extent).ok_or_else(|| {
            let (rank, size) = (self.rank(), self.region.size);
            let cause =
                format!("it takes {rank}'s window to have {size} bytes, too few for the access");
            Error::runtime(ErrorClass::RmaRange, cause)
        })
    }

    /// Starts a put or a get on the data at `address`, one transfer for each contiguous piece.
    pub(super) async fn transfer(
        &self,
        operation: &Rc<Operation>,
        address: Address,
        counter: &Counter,
    ) -> Result {
        let (buffer, action): (&Buffer, fn(Location, u64) -> Action) = match &operation.kind {
            OperationKind::Put { origin } => (origin, Action::Put),
            OperationKind::Get { result } => (result, Action::Get),
        };
        for (here, there, len) in buffer.layout.zip(&operation.target_buffer.layout) {
            let local = Location::Application(self.origin.rank(), buffer.address + here);
            let remote = Location::Application(self.rank(), address + there);
            self.data_path
                .start(&self.origin, action(local, len), remote, Some(operation), counter)
                .await?;
        }
        Ok(())
    }
}
