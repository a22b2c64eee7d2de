//! Open MPI's osc/sm: a window in memory that all its ranks have mapped.
//!
//! The origin's CPU does every operation inside its call, so there is nothing to flush.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use async_trait::async_trait;
use rankle_machine::host::{Atomic, Block};
use rankle_machine::transport::Counter;
use rankle_observation::{Assertion, Flush, Group, LockType, Operation};
use rankle_sim_core::Map;
use serde::{Deserialize, Serialize};

use super::dynamic::{DynamicSettings, Regions};
use super::lock::Hold;
use super::peer::{Path, Peer};
use super::pscw::{FullPostSlot, Pscw};
use super::state::{self, ACCUMULATE_LOCK, Field, NEXT_TICKET, READER_TICKET, WRITER_TICKET};
use super::{Flavor, Osc, Protocol, Region};
use crate::comm::Comm;
use crate::error::Result;

const ACCUMULATING: Hold = Hold::new(ACCUMULATE_LOCK, LockType::Exclusive, 1);
/// A rank tells the others its size.
const LISTING_BYTES: u64 = 8;

/// Open MPI's osc/sm.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OscSmSettings {
    /// The windows that it takes.
    pub windows: SmWindows,
    /// What a post with `MPI_MODE_NOCHECK` does with the count of completions.
    pub nocheck_post: NoCheckPost,
}

/// The windows that osc/sm takes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SmWindows {
    /// None, so that one protocol serves all.
    #[default]
    Never,
    /// Those of `MPI_Win_allocate_shared`. As in Open MPI 4.1.
    Shared,
    /// Those of `MPI_Win_allocate` too, if their ranks are on one node. Since Open MPI 5.0.
    SharedOrAllocated,
}

/// A post that needs no handshake.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum NoCheckPost {
    /// It sets the count to zero, like any other.
    #[default]
    ResetsCount,
    /// It leaves the count of the last epoch, as in Open MPI. The wait then ends early, or never.
    KeepsCount,
}

impl OscSmSettings {
    /// The protocol that leaves the other windows to `general`.
    pub(crate) fn before(self, general: Arc<dyn Protocol>) -> Arc<dyn Protocol> {
        match self.windows {
            SmWindows::Never => general,
            _ => Arc::new(Choice { settings: self, general }),
        }
    }
}

struct Choice {
    settings: OscSmSettings,
    general: Arc<dyn Protocol>,
}

#[async_trait(?Send)]
impl Protocol for Choice {
    fn name(&self) -> &str {
        self.general.name()
    }

    async fn create(&self, comm: Comm, flavor: Flavor, region: Region) -> Result<Box<dyn Osc>> {
        let OscSmSettings { windows, nocheck_post } = self.settings;
        let takes_allocated = windows == SmWindows::SharedOrAllocated && comm.nodes().count() == 1;
        if !(flavor == Flavor::Shared || flavor == Flavor::Allocate && takes_allocated) {
            return self.general.create(comm, flavor, region).await;
        }
        comm.process().note_path(["osc/sm", "for", "windows"]);
        let state = state::new_block(comm.process().rank(), flavor, region);
        Ok(Box::new(Window {
            pscw: Pscw::new(&comm, &state, FullPostSlot::SendMessage),
            parts: comm.allgather((state, region), LISTING_BYTES).await?,
            held: RefCell::default(),
            nocheck_post,
            comm,
        }))
    }
}

struct Window {
    comm: Comm,
    /// Each rank's state and memory.
    parts: Rc<[(Block, Region)]>,
    pscw: Pscw,
    nocheck_post: NoCheckPost,
    /// The locks that it really holds, by target.
    held: RefCell<Map<u32, LockType>>,
}

impl Window {
    fn peer(&self, rank: u32) -> Rc<Peer> {
        let (state, region) = self.parts[rank as usize].clone();
        let paths = [Path::Direct, Path::Direct];
        Rc::new(Peer::new(&self.comm, state, paths, (Some(region), None), &Counter::default()))
    }

    async fn increment(&self, target: u32, field: Field) -> Result<u64> {
        self.peer(target).atomic(field, Atomic::add(1)).await
    }
}

#[async_trait(?Send)]
impl Osc for Window {
    async fn access(&self, operation: &Rc<Operation>) -> Result {
        let (peer, done) = (self.peer(operation.target_rank), Counter::default());
        let access = peer.locate(operation, &Regions::new(DynamicSettings::default())).await?;
        if !operation.is_atomic() {
            return access.move_data(&done).await;
        }
        access.peer.acquire(ACCUMULATING).await?;
        let old = access.get(0..operation.len(), &done).await?;
        access.combine_and_put(&old, &done).await?;
        access.peer.release(ACCUMULATING).await
    }

    async fn free(&self) -> Result {
        self.comm.barrier().await
    }

    async fn fence(&self, _: &[Assertion]) -> Result {
        self.comm.barrier().await
    }

    async fn post(&self, origins: &Group, assertions: &[Assertion]) -> Result {
        if self.nocheck_post == NoCheckPost::KeepsCount && assertions.contains(&Assertion::NoCheck)
        {
            self.comm.process().premise(|| {
                "leaves its count of completions as it was, under MPI_MODE_NOCHECK".into()
            });
            return Ok(());
        }
        self.pscw.post(origins, assertions, async |rank| Ok(self.peer(rank))).await
    }

    async fn start(&self, targets: &Group, assertions: &[Assertion]) -> Result {
        self.pscw.start(targets, assertions).await
    }

    async fn complete(&self, targets: &Group) -> Result {
        self.pscw.complete(targets, async |rank| Ok(self.peer(rank))).await
    }

    async fn wait(&self, origins: &Group) -> Result {
        self.pscw.wait(origins).await
    }

    async fn test(&self, origins: &Group) -> Result<bool> {
        self.pscw.test(origins).await
    }

    /// A writer waits until all earlier tickets are given back, and a reader for those of writers.
    async fn lock(&self, target: u32, kind: LockType, assertions: &[Assertion]) -> Result {
        if assertions.contains(&Assertion::NoCheck) {
            return Ok(());
        }
        let ticket = self.increment(target, NEXT_TICKET).await?;
        let turn = if kind == LockType::Shared { READER_TICKET } else { WRITER_TICKET };
        self.comm.process().watch(&self.peer(target).word(turn), |served| served == ticket).await;
        self.held.borrow_mut().insert(target, kind);
        if kind == LockType::Shared {
            self.increment(target, READER_TICKET).await?;
        }
        Ok(())
    }

    async fn unlock(&self, target: u32) -> Result {
        let Some(kind) = self.held.borrow_mut().swap_remove(&target) else { return Ok(()) };
        self.increment(target, WRITER_TICKET).await?;
        if kind == LockType::Exclusive {
            self.increment(target, READER_TICKET).await?;
        }
        Ok(())
    }

    async fn lock_all(&self, assertions: &[Assertion]) -> Result {
        for target in 0..self.comm.size() {
            self.lock(target, LockType::Shared, assertions).await?;
        }
        Ok(())
    }

    async fn unlock_all(&self) -> Result {
        for target in 0..self.comm.size() {
            self.unlock(target).await?;
        }
        Ok(())
    }

    async fn flush(&self, _: Option<u32>, _: Flush) -> Result {
        Ok(())
    }
}
