//! Open MPI's osc/ucx. There are no leaders and no CPU atomics: every word and every byte, a rank's
//! own included, is reached through a transport.
//!
//! UCX promises that a flush delivers. Here that rests on the NIC if it advertises `Delivery`, and
//! otherwise on active messages.

mod accumulate;
mod settings;

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::rc::Rc;

use async_trait::async_trait;
use rankle_sim_core::{Map, Probe, Site};

pub use settings::{
    AccumulateMode, ExclusiveRelease, GetAccumulate, HardwareAtomics, NoCheckType, OscUcxSettings,
    Overlap, TrailingFlush,
};

use super::dynamic::{DynamicSettings, Regions};
use super::lock::Hold;
use super::peer::{Path, Peer, own_key};
use super::pscw::{FullPostSlot, Pscw};
use super::state::{self, LOCAL_LOCK};
use super::{Flavor, Osc, Protocol, Region};
use crate::comm::Comm;
use crate::error::Result;
use rankle_machine::host::{Atomic, Block, RemoteKey};
use rankle_machine::transport::{Completion, Counter, Emulate};
use rankle_observation::{Address, Assertion, Flush, Group, LockType, Operation};

pub(crate) const PROBES: [Probe; 1] = [accumulate::OVERLAP_FLUSHED];

static HEAP: Site =
    Site::new("uninitialised-lock-type", "gets a lock record whose unset type is not zero");

const EXCLUSIVE: u64 = 1 << 32;
/// Two addresses and their packed keys.
const LISTING_BYTES: u64 = 64;

#[async_trait(?Send)]
impl Protocol for OscUcxSettings {
    fn name(&self) -> &str {
        "osc/ucx"
    }

    async fn create(&self, comm: Comm, flavor: Flavor, region: Region) -> Result<Box<dyn Osc>> {
        let state = state::new_block(comm.process().rank(), flavor, region);
        Ok(Box::new(Window {
            settings: *self,
            flavor,
            pscw: Pscw::new(&comm, &state, FullPostSlot::default()),
            regions: Regions::new(DynamicSettings::default()),
            listings: comm
                .allgather((state, region, own_key(&comm, region)), LISTING_BYTES)
                .await?,
            comm,
            peers: RefCell::default(),
            locks: RefCell::default(),
            locked_all: RefCell::default(),
            worker: Counter::default(),
            releases: Counter::default(),
            deferred: Counter::default(),
            ranges_in_flight: RefCell::default(),
        }))
    }
}

/// What `MPI_Win_lock` remembers. `MPI_Win_lock_all` makes no such record.
struct LockRecord {
    kind: LockType,
    no_check: bool,
}

struct Window {
    settings: OscUcxSettings,
    flavor: Flavor,
    comm: Comm,
    pscw: Pscw,
    regions: Regions,
    listings: Rc<[(Block, Region, Option<RemoteKey>)]>,
    peers: RefCell<Map<u32, Rc<Peer>>>,
    locks: RefCell<Map<u32, LockRecord>>,
    /// The peers that `lock_all` holds.
    locked_all: RefCell<Vec<Rc<Peer>>>,
    /// The transfers to every peer.
    worker: Counter,
    releases: Counter,
    /// The nonblocking accumulates that are under way, and the addresses of those without a lock.
    deferred: Counter,
    ranges_in_flight: RefCell<Vec<RangeInclusive<u64>>>,
}

impl Window {
    async fn peer(&self, rank: u32) -> Result<Rc<Peer>> {
        if let Some(peer) = self.peers.borrow().get(&rank) {
            return Ok(peer.clone());
        }
        let native =
            self.comm.messaging().startup.network().offering_all_of_rdma(Completion::Delivery);
        let endpoint =
            self.comm.connect(rank, |kind| native.is_none_or(|offer| offer.kind == kind)).await?;
        let path = Path::Through(
            endpoint.emulating(native.map_or(Emulate::Everything, |_| Emulate::MissingOperations)),
        );
        let (state, region, key) = self.listings[rank as usize].clone();
        let region = (self.flavor != Flavor::Dynamic).then_some(region);
        let peer =
            Peer::new(&self.comm, state, [path.clone(), path], (region, key), &self.releases);
        let peer = Rc::new(Peer { transfers: self.worker.child(), ..peer });
        self.peers.borrow_mut().insert(rank, peer.clone());
        Ok(peer)
    }

    /// A flush of one endpoint, or of the worker.
    fn wait_for(&self, transfers: &Counter) -> impl Future<Output = ()> {
        transfers.flush(self.comm.process())
    }

    fn recorded_type(&self, kind: LockType) -> LockType {
        let process = self.comm.process();
        match self.settings.nocheck_type {
            NoCheckType::Recorded => kind,
            NoCheckType::Ignored => LockType::Shared,
            NoCheckType::Uninitialised if process.sim().choose(process.agent(), &HEAP, 2) == 0 => {
                process.premise(|| {
                    "leaves the type in its lock record unset, and the 0 there means exclusive"
                        .into()
                });
                LockType::Exclusive
            }
            NoCheckType::Uninitialised => LockType::Shared,
        }
    }
}

const fn window_lock(kind: LockType) -> Hold {
    Hold::new(LOCAL_LOCK, kind, EXCLUSIVE)
}

#[async_trait(?Send)]
impl Osc for Window {
    async fn access(&self, operation: &Rc<Operation>) -> Result {
        self.request(operation).await.map(drop)
    }

    async fn request(&self, operation: &Rc<Operation>) -> Result<Counter> {
        let access =
            self.peer(operation.target_rank).await?.locate(operation, &self.regions).await?;
        let request = access.peer.transfers.child();
        if operation.is_atomic() {
            Box::pin(self.accumulate(access, &request)).await?;
        } else {
            access.move_data(&request).await?;
        }
        Ok(request)
    }

    async fn free(&self) -> Result {
        self.wait_for(&self.releases).await;
        self.comm.barrier().await
    }

    async fn fence(&self, _: &[Assertion]) -> Result {
        self.wait_for(&self.worker).await;
        self.comm.barrier().await
    }

    async fn post(&self, origins: &Group, assertions: &[Assertion]) -> Result {
        self.pscw.post(origins, assertions, async |rank| self.peer(rank).await).await
    }

    async fn start(&self, targets: &Group, assertions: &[Assertion]) -> Result {
        self.pscw.start(targets, assertions).await
    }

    async fn complete(&self, targets: &Group) -> Result {
        self.wait_for(&self.worker).await;
        self.pscw.complete(targets, async |rank| self.peer(rank).await).await
    }

    async fn wait(&self, origins: &Group) -> Result {
        self.pscw.wait(origins).await
    }

    async fn test(&self, origins: &Group) -> Result<bool> {
        self.pscw.test(origins).await
    }

    async fn lock(&self, target: u32, kind: LockType, assertions: &[Assertion]) -> Result {
        let no_check = assertions.contains(&Assertion::NoCheck);
        if !no_check {
            self.peer(target).await?.acquire(window_lock(kind)).await?;
        }
        let kind = if no_check { self.recorded_type(kind) } else { kind };
        self.locks.borrow_mut().insert(target, LockRecord { kind, no_check });
        Ok(())
    }

    async fn unlock(&self, target: u32) -> Result {
        let peer = self.peer(target).await?;
        self.wait_for(&peer.transfers).await;
        let record = self.locks.borrow_mut().swap_remove(&target);
        match (
            record.filter(|record| !record.no_check).map(|record| record.kind),
            self.settings.exclusive_release,
        ) {
            (None, _) => Ok(()),
            (Some(kind @ LockType::Exclusive), ExclusiveRelease::StoreZero) => {
                peer.release_by(window_lock(kind), Atomic::swap(0)).await
            }
            (Some(kind), _) => peer.release(window_lock(kind)).await,
        }
    }

    async fn lock_all(&self, assertions: &[Assertion]) -> Result {
        if !assertions.contains(&Assertion::NoCheck) {
            for rank in 0..self.comm.size() {
                let peer = self.peer(rank).await?;
                peer.acquire(window_lock(LockType::Shared)).await?;
                self.locked_all.borrow_mut().push(peer);
            }
        }
        Ok(())
    }

    async fn unlock_all(&self) -> Result {
        self.wait_for(&self.worker).await;
        for peer in self.locked_all.take() {
            peer.release(window_lock(LockType::Shared)).await?;
        }
        Ok(())
    }

    async fn flush(&self, target: Option<u32>, _: Flush) -> Result {
        match target {
            Some(target) => self.wait_for(&self.peer(target).await?.transfers).await,
            None => self.wait_for(&self.worker).await,
        }
        Ok(())
    }

    async fn attach(&self, base: Address, size: u64) -> Result {
        self.regions.attach(&*self.peer(self.comm.rank()).await?, base, size).await
    }

    async fn detach(&self, base: Address) -> Result {
        self.regions.detach(&*self.peer(self.comm.rank()).await?, base).await
    }
}
