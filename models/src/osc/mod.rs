//! One-sided protocols.

mod peer;
mod pscw;
pub(crate) mod rdma;
mod state;

use std::rc::Rc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::comm::Comm;
use crate::error::{Error, ErrorClass, Result};
use crate::observation::{Address, Group, Operation};

/// Where a window's memory came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flavor {
    /// `MPI_Win_create`: the program's private memory.
    Create,
    /// `MPI_Win_allocate`: memory that the runtime may share within a node.
    Allocate,
}

/// What one rank exposes in a window.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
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

/// An `MPI_MODE_*` assertion: a promise that lets a synchronisation call do less.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Assertion {
    /// The matching call needs no handshake.
    NoCheck,
    /// The window was not stored to since the last synchronisation.
    NoStore,
    /// The window will not be updated until the next synchronisation.
    NoPut,
    /// This fence completes no operation.
    NoPrecede,
    /// No operation follows this fence.
    NoSucceed,
}

/// A one-sided component, such as osc/rdma.
#[async_trait(?Send)]
pub trait Protocol: Send + Sync {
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
}

fn unsupported<T>() -> Result<T> {
    Err(Error::runtime(ErrorClass::Unsupported, "the one-sided protocol does not offer this call"))
}
