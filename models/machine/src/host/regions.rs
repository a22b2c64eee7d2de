//! Memory that is registered for remote access, and the keys that name it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use rankle_observation::{Address, Rank};
use rankle_sim_core::Map;

use super::{Pinned, Process};

/// Names registered memory to a peer. It is a number, so that a message can carry it. No key is
/// given out twice in a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RemoteKey(pub u64);

/// Why a NIC refused to touch registered memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AccessError {
    /// The key was never given out, or its region has been closed.
    #[error("no open registration has the key {}", .0.0)]
    UnknownKey(RemoteKey),
    /// The key names memory of this other process.
    #[error("the key is {0}'s")]
    WrongOwner(Rank),
    /// Some of the bytes lie outside the region.
    #[error("{len} bytes from byte {start} do not fit the {size} that {owner} registered")]
    OutOfBounds {
        /// Who registered the region.
        owner: Rank,
        /// The length of the region.
        size: u64,
        /// Where the access starts, counted from the start of the region.
        start: i64,
        /// The length of the access.
        len: u64,
    },
}

/// A device that needs pages pinned before it can reach them.
pub(crate) trait Registrar {
    /// Pins `len` bytes at `address`, until they are [released](Self::release).
    fn register(&self, process: &Process, address: Address, len: u64) -> Rc<Pinned>;

    fn release(&self, process: &Process, pinned: Rc<Pinned>);
}

/// Some bytes of one process, as `fi_mr_reg` or `ibv_reg_mr` registers them.
#[derive(Clone, Copy)]
pub(crate) struct MemoryRegion {
    pub(crate) owner: Rank,
    pub(crate) base: Address,
    pub(crate) len: u64,
    /// The bytes in one unit of an offset, for a library that does not address memory directly.
    pub(crate) unit: u64,
}

struct Registration {
    region: MemoryRegion,
    pinning: Option<(Rc<dyn Registrar>, Rc<Pinned>)>,
}

/// The open regions of one protection domain. A key of one table means nothing in another.
#[derive(Default)]
pub(crate) struct RegionTable {
    last_key: Cell<u64>,
    open: RefCell<Map<RemoteKey, Registration>>,
    /// The keys of `open`, by owner and then by age.
    by_owner: RefCell<BTreeSet<(Rank, RemoteKey)>>,
}

impl RegionTable {
    /// Opens a region over memory of `process`, which `registrar` pins if there is one.
    pub(crate) fn register(
        &self,
        process: &Process,
        (base, len): (Address, u64),
        unit: u64,
        registrar: Option<Rc<dyn Registrar>>,
    ) -> RemoteKey {
        let pinning = registrar.map(|it| (it.clone(), it.register(process, base, len)));
        let region = MemoryRegion { owner: process.rank(), base, len, unit };
        self.last_key.update(|key| key + 1);
        let key = RemoteKey(self.last_key.get());
        self.open.borrow_mut().insert(key, Registration { region, pinning });
        self.by_owner.borrow_mut().insert((region.owner, key));
        key
    }

    /// Closes a region of `process`. Transfers that have been posted already still land.
    pub(crate) fn close(&self, process: &Process, key: RemoteKey) -> Result<(), AccessError> {
        self.region(key)?.require_owner(process.rank())?;
        self.by_owner.borrow_mut().remove(&(process.rank(), key));
        let closed = self.open.borrow_mut().swap_remove(&key).expect("the region is open");
        if let Some((registrar, pinned)) = closed.pinning {
            registrar.release(process, pinned);
        }
        Ok(())
    }

    pub(crate) fn region(&self, key: RemoteKey) -> Result<MemoryRegion, AccessError> {
        self.open.borrow().get(&key).map(|it| it.region).ok_or(AccessError::UnknownKey(key))
    }

    /// The pages behind `key`, if its region is open and a device has pinned them.
    pub(crate) fn pinned(&self, key: RemoteKey) -> Option<Rc<Pinned>> {
        Some(self.open.borrow().get(&key)?.pinning.as_ref()?.1.clone())
    }

    /// The newest open region of `owner` that is `wanted`.
    pub(crate) fn find(
        &self,
        owner: Rank,
        wanted: impl Fn(RemoteKey) -> bool,
    ) -> Option<RemoteKey> {
        let by_owner = self.by_owner.borrow();
        let owned = by_owner.range((owner, RemoteKey(0))..=(owner, RemoteKey(u64::MAX)));
        owned.map(|&(_, key)| key).rfind(|&key| wanted(key))
    }
}

impl MemoryRegion {
    pub(crate) fn require_owner(&self, rank: Rank) -> Result<(), AccessError> {
        if rank == self.owner { Ok(()) } else { Err(AccessError::WrongOwner(self.owner)) }
    }

    pub(crate) fn require_inside(&self, address: Address, len: u64) -> Result<(), AccessError> {
        let end = address.0.checked_sub(self.base.0).and_then(|start| start.checked_add(len));
        if end.is_some_and(|end| end <= self.len) {
            return Ok(());
        }
        let start = i128::from(address.0) - i128::from(self.base.0);
        let start = start.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        Err(AccessError::OutOfBounds { owner: self.owner, size: self.len, start, len })
    }
}
