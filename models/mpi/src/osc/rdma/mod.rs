//! Open MPI's osc/rdma: one-sided communication straight on the transports.
//!
//! Every synchronisation starts with a *drain*, which waits for completions and sends nothing. So
//! the whole protocol assumes that a completed transfer has been delivered.

mod accumulate;
mod locking;
mod peers;
mod selection;
mod settings;

use std::cell::RefCell;
use std::rc::Rc;

use async_trait::async_trait;
use rankle_sim_core::Map;

pub use settings::{
    Accelerated, Alternates, CompareAndSwap, CpuAtomics, EmptyStart, EmulatedLogic, FlushAll,
    FlushLocal, Locking, NicOperations, OpeningFence, OscRdmaSettings, ScatteredFetch, StateRoute,
};

use super::dynamic::Regions;
use super::pscw::Pscw;
use super::{Flavor, Osc, Protocol, Region};
use crate::comm::Comm;
use crate::error::{Error, ErrorClass, Result};
use locking::LockEpoch;
use peers::Peers;
use rankle_machine::transport::Counter;
use rankle_observation::{Address, Assertion, Flush, Group, LockType, Operation};
use selection::Selection;

/// Up to this many ranks, Open MPI keeps a window's locks in an array, and beyond it in a table.
const LOCK_ARRAY_RANKS_MAX: u32 = 256;

#[async_trait(?Send)]
impl Protocol for OscRdmaSettings {
    fn name(&self) -> &str {
        "osc/rdma"
    }

    async fn create(&self, comm: Comm, flavor: Flavor, region: Region) -> Result<Box<dyn Osc>> {
        if !Selection::new(*self, &comm).can_serve(&comm) {
            if self.alternates != Alternates::SharedMemoryOrPt2pt {
                let cause = "osc/rdma finds no transport with atomics that reaches all its ranks";
                return Err(Error::runtime(ErrorClass::Win, cause));
            }
            comm.process().note_path(["a sound osc/rdma", "in the place of", "osc/pt2pt"]);
            return Self::default().create(comm, flavor, region).await;
        }
        let peers = Peers::new(*self, &comm, flavor, region).await?;
        Ok(Box::new(Window {
            settings: *self,
            pscw: Pscw::new(&comm, peers.own_state(), self.full_post_slot),
            regions: Regions::new(self.dynamic),
            peers,
            comm,
            active: Counter::default(),
            locks: RefCell::default(),
        }))
    }
}

struct Window {
    settings: OscRdmaSettings,
    comm: Comm,
    peers: Peers,
    pscw: Pscw,
    regions: Regions,
    /// The transfers of the fence or start epoch.
    active: Counter,
    /// The open lock epochs by target, and that of `lock_all` under `None`.
    locks: RefCell<Map<Option<u32>, LockEpoch>>,
}

impl Window {
    fn drain(&self, counter: &Counter) -> impl Future<Output = ()> {
        counter.flush(self.comm.process())
    }

    /// The transfers of the epoch that covers `target`.
    fn outstanding(&self, target: u32) -> Counter {
        let locks = self.locks.borrow();
        let epoch = locks.get(&Some(target)).or_else(|| locks.get(&None));
        epoch.map_or(&self.active, |epoch| &epoch.outstanding).clone()
    }

    async fn issue(&self, operation: &Rc<Operation>, counter: &Counter) -> Result {
        let peer = self.peers.get(operation.target_rank).await?;
        self.lock_on_demand(&peer).await?;
        let access = peer.locate(operation, &self.regions).await?;
        if operation.is_atomic() {
            return Box::pin(self.accumulate(access, counter)).await;
        }
        Box::pin(access.move_data(counter)).await
    }
}

#[async_trait(?Send)]
impl Osc for Window {
    async fn access(&self, operation: &Rc<Operation>) -> Result {
        self.issue(operation, &self.outstanding(operation.target_rank)).await
    }

    async fn request(&self, operation: &Rc<Operation>) -> Result<Counter> {
        let request = self.outstanding(operation.target_rank).child();
        self.issue(operation, &request).await.map(|()| request)
    }

    async fn free(&self) -> Result {
        self.comm.process().progress_until(|| self.peers.releases.is_drained()).await;
        self.comm.barrier().await
    }

    async fn fence(&self, assertions: &[Assertion]) -> Result {
        if self.settings.opening_fence == OpeningFence::Skipped
            && assertions.contains(&Assertion::NoPrecede)
        {
            self.comm
                .process()
                .premise(|| "skips the barrier of a fence with MPI_MODE_NOPRECEDE".into());
            return Ok(());
        }
        self.drain(&self.active).await;
        self.comm.barrier().await
    }

    async fn post(&self, origins: &Group, assertions: &[Assertion]) -> Result {
        self.pscw.post(origins, assertions, async |rank| self.peers.get(rank).await).await
    }

    async fn start(&self, targets: &Group, assertions: &[Assertion]) -> Result {
        self.pscw.start(targets, assertions).await
    }

    async fn complete(&self, targets: &Group) -> Result {
        if self.settings.empty_start == EmptyStart::OpensNone && targets.size() == 0 {
            return Err(Error::runtime(
                ErrorClass::RmaSync,
                "its start with no target opened no epoch",
            ));
        }
        self.drain(&self.active).await;
        self.pscw.complete(targets, async |rank| self.peers.get(rank).await).await
    }

    async fn wait(&self, origins: &Group) -> Result {
        self.pscw.wait(origins).await
    }

    async fn test(&self, origins: &Group) -> Result<bool> {
        self.pscw.test(origins).await
    }

    async fn lock(&self, target: u32, kind: LockType, assertions: &[Assertion]) -> Result {
        let epoch = self.lock_one(target, kind, assertions).await?;
        self.locks.borrow_mut().insert(Some(target), epoch);
        Ok(())
    }

    async fn unlock(&self, target: u32) -> Result {
        self.close_lock_epoch(Some(target)).await
    }

    async fn lock_all(&self, assertions: &[Assertion]) -> Result {
        let epoch = self.lock_everyone(assertions).await?;
        self.locks.borrow_mut().insert(None, epoch);
        Ok(())
    }

    async fn unlock_all(&self) -> Result {
        self.close_lock_epoch(None).await
    }

    async fn flush(&self, target: Option<u32>, depth: Flush) -> Result {
        let skips_array = self.settings.flush_all == FlushAll::SkipsLockArray
            && self.comm.size() <= LOCK_ARRAY_RANKS_MAX;
        let epochs: Vec<_> = match target {
            Some(target) => vec![self.outstanding(target)],
            None => (self.locks.borrow().iter())
                .filter(|(target, _)| target.is_none() || !skips_array)
                .map(|(_, epoch)| epoch.outstanding.clone())
                .collect(),
        };
        let polls =
            depth == Flush::Remote || self.settings.flush_local == FlushLocal::AlwaysProgresses;
        if !polls && epochs.iter().all(Counter::is_drained) {
            self.comm.process().premise(|| {
                "has nothing to wait for, and so does not poll for others' requests".into()
            });
        }
        for epoch in epochs.iter().filter(|epoch| polls || !epoch.is_drained()) {
            self.drain(epoch).await;
        }
        Ok(())
    }

    async fn attach(&self, base: Address, size: u64) -> Result {
        self.regions.attach(&*self.peers.get(self.comm.rank()).await?, base, size).await
    }

    async fn detach(&self, base: Address) -> Result {
        self.regions.detach(&*self.peers.get(self.comm.rank()).await?, base).await
    }
}
