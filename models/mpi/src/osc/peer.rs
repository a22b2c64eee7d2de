//! What an origin knows of one target, and how it reaches that target's words and data.

use std::cell::RefCell;
use std::rc::Rc;

use rankle_machine::host::{Atomic, Block, Location, Process, RemoteKey, Word};
use rankle_machine::transport::{Action, CompletionEntry, CompletionQueue, Counter, Endpoint};
use rankle_observation::{Address, Buffer, Operation, Rank};

use super::Region;
use super::access::Access;
use super::dynamic::{RegionCache, Regions};
use super::state::Field;
use crate::comm::Comm;
use crate::error::{Error, ErrorClass, Result};
use crate::settings::Fairness;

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
                origin.note_path([action.name(), "by", "the CPU"]);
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
        let Self::Through(endpoint) = self else {
            let counter = Counter::default();
            self.start(origin, action, remote, operation, &counter).await?;
            return Ok(counter.fetched());
        };
        let queue = CompletionQueue::default();
        endpoint.post(action, remote, operation, &queue, 0);
        let CompletionEntry::Transferred { result, .. } = queue.wait(origin).await else {
            unreachable!("no peer knows of the queue");
        };
        result.map_err(|cause| {
            Error::runtime(ErrorClass::RmaRange, format!("the NIC refused its access: {cause}"))
        })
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

/// The key under which this rank's part of a new window is registered, for it to give its peers.
pub(super) fn own_key(comm: &Comm, region: Region) -> Option<RemoteKey> {
    let network = comm.messaging().startup.network();
    (region.size > 0).then(|| {
        let key = network.key_of(comm.process(), region.base, region.size);
        key.expect("a window's memory is registered before its protocol is called")
    })
}

pub(super) struct Peer {
    pub(super) origin: Process,
    pub(super) fairness: Fairness,
    pub(super) state: Block,
    pub(super) state_path: Path,
    pub(super) data_path: Path,
    /// The target's window as the origin believes it to be. A dynamic one has `regions` instead.
    pub(super) region: Option<Region>,
    /// The key of that window. One that is empty or dynamic has none.
    pub(super) key: Option<RemoteKey>,
    pub(super) regions: RefCell<RegionCache>,
    /// The window's releases of locks, which nobody waits for until it is freed.
    pub(super) releases: Counter,
    /// What is under way to this peer, for a protocol that counts by peer.
    pub(super) transfers: Counter,
}

impl Peer {
    pub(super) fn new(
        comm: &Comm,
        state: Block,
        [state_path, data_path]: [Path; 2],
        (region, key): (Option<Region>, Option<RemoteKey>),
        releases: &Counter,
    ) -> Self {
        Self {
            origin: comm.process().clone(),
            fairness: comm.messaging().locks,
            state,
            state_path,
            data_path,
            region,
            key,
            regions: RefCell::default(),
            releases: releases.clone(),
            transfers: Counter::default(),
        }
    }

    pub(super) fn rank(&self) -> Rank {
        self.state.owner()
    }

    pub(super) fn word(&self, field: Field) -> Word {
        self.state.word(field.index, field.name)
    }

    /// An atomic on a word of the peer's state. Waits for the old value.
    pub(super) async fn atomic(&self, field: Field, atomic: Atomic) -> Result<u64> {
        self.state_path
            .run(&self.origin, Action::Atomic(atomic), self.word(field).into(), None)
            .await
    }

    pub(super) async fn read_words(&self, first: Field, count: u32) -> Result<Block> {
        self.state_path.read_words(&self.origin, self.word(first).into(), count).await
    }

    /// Finds where `operation` falls in the peer's window.
    pub(super) async fn locate(
        self: Rc<Self>,
        operation: &Rc<Operation>,
        dynamic: &Regions,
    ) -> Result<Access> {
        let (displacement, extent) =
            (operation.displacement, operation.target_buffer.layout.extent());
        let address = match self.region {
            Some(region) => region.locate(displacement, extent).ok_or_else(|| {
                let cause =
                    format!("it takes {}'s window to have only {} bytes", self.rank(), region.size);
                Error::runtime(ErrorClass::RmaRange, cause)
            })?,
            None => {
                let data =
                    Buffer::new(Address(displacement), operation.target_buffer.layout.clone());
                Box::pin(dynamic.translate(&self, &data)).await?;
                Address(displacement)
            }
        };
        Ok(Access { peer: self, operation: operation.clone(), address })
    }
}
