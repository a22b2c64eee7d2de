//! One-sided protocols.

mod access;
pub(crate) mod dynamic;
pub(crate) mod liberal;
mod lock;
mod peer;
pub(crate) mod pscw;
pub(crate) mod rdma;
pub(crate) mod sm;
mod state;
pub(crate) mod ucx;

use std::rc::Rc;

use async_trait::async_trait;
use rankle_machine::transport::Counter;
use rankle_observation::{Address, Assertion, Flush, Group, LockType, Operation};
use rankle_sim_core::Probe;

use crate::comm::Comm;
use crate::error::{Error, ErrorClass, Result};

/// The probes of the locks that both protocols use.
pub(crate) const LOCK_PROBES: [Probe; 2] = [lock::READER_TURNED_AWAY, lock::WRITER_TURNED_AWAY];
/// Those of the rest that they share.
pub(crate) const PROBES: [Probe; 2] = [pscw::POST_SLOT_TAKEN, dynamic::REGIONS_REFRESHED];

/// Where a window's memory came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    /// `MPI_Win_create`: the program's private memory.
    Create,
    /// `MPI_Win_allocate`: memory that the runtime may share within a node.
    Allocate,
    /// `MPI_Win_allocate_shared`: memory that every rank of the window has mapped.
    Shared,
    /// `MPI_Win_create_dynamic`: whatever is attached later. A displacement is an address.
    Dynamic,
}

/// What one rank exposes in a window.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Region {
    /// The first byte.
    pub base: Address,
    /// How many bytes.
    pub size: u64,
    /// The bytes in one unit of displacement.
    pub displacement_unit: u64,
}

impl Region {
    /// The address of `extent` bytes at `displacement`, if they lie inside.
    pub fn locate(&self, displacement: u64, extent: u64) -> Option<Address> {
        let offset = displacement.checked_mul(self.displacement_unit)?;
        (offset.checked_add(extent)? <= self.size).then(|| self.base + offset)
    }
}

/// A one-sided component, such as osc/rdma.
#[async_trait(?Send)]
pub trait Protocol: Send + Sync {
    /// Its name in reports.
    fn name(&self) -> &str;

    /// Makes one rank's part of a window. Every rank of `comm` calls it, and `comm` is the
    /// window's own.
    async fn create(&self, comm: Comm, flavor: Flavor, region: Region) -> Result<Box<dyn Osc>>;
}

/// One rank's part of a window. Every call that reaches it is valid, in its arguments and for its
/// epoch. A method that is left out refuses the call.
#[async_trait(?Send)]
pub trait Osc {
    /// Starts an operation that moves at least one byte.
    async fn access(&self, operation: &Rc<Operation>) -> Result;

    /// The same for a request-based call. The request is complete when the counter has drained.
    async fn request(&self, operation: &Rc<Operation>) -> Result<Counter> {
        self.access(operation).await?;
        self.flush(Some(operation.target_rank), Flush::Local).await.map(|()| Counter::default())
    }

    /// `MPI_Win_free`.
    async fn free(&self) -> Result;

    /// `MPI_Win_fence`.
    async fn fence(&self, _assertions: &[Assertion]) -> Result {
        unsupported()
    }

    /// `MPI_Win_post`.
    async fn post(&self, _origins: &Group, _assertions: &[Assertion]) -> Result {
        unsupported()
    }

    /// `MPI_Win_start`.
    async fn start(&self, _targets: &Group, _assertions: &[Assertion]) -> Result {
        unsupported()
    }

    /// `MPI_Win_complete`, with the group given to `start`.
    async fn complete(&self, _targets: &Group) -> Result {
        unsupported()
    }

    /// `MPI_Win_wait`, with the group given to `post`.
    async fn wait(&self, _origins: &Group) -> Result {
        unsupported()
    }

    /// `MPI_Win_test`, with the group given to `post`.
    async fn test(&self, _origins: &Group) -> Result<bool> {
        unsupported()
    }

    /// `MPI_Win_lock`.
    async fn lock(&self, _target: u32, _kind: LockType, _assertions: &[Assertion]) -> Result {
        unsupported()
    }

    /// `MPI_Win_unlock`.
    async fn unlock(&self, _target: u32) -> Result {
        unsupported()
    }

    /// `MPI_Win_lock_all`.
    async fn lock_all(&self, _assertions: &[Assertion]) -> Result {
        unsupported()
    }

    /// `MPI_Win_unlock_all`.
    async fn unlock_all(&self) -> Result {
        unsupported()
    }

    /// The four flushes. `None` is every target.
    async fn flush(&self, _target: Option<u32>, _depth: Flush) -> Result {
        unsupported()
    }

    /// `MPI_Win_attach`.
    async fn attach(&self, _base: Address, _size: u64) -> Result {
        unsupported()
    }

    /// `MPI_Win_detach`.
    async fn detach(&self, _base: Address) -> Result {
        unsupported()
    }
}

fn unsupported<T>() -> Result<T> {
    Err(Error::runtime(ErrorClass::Unsupported, "the one-sided protocol does not offer this call"))
}
