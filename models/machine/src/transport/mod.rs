//! Ways to move bytes between ranks.
//!
//! A write has four instants: its source is read, it arrives at the peer, it becomes visible there,
//! and its completion is reported. A transport's settings say which of the first three the fourth
//! implies, and which orders it keeps. The schedule may do whatever else.
//!
//! Each transfer is a task of its own, so it reads as the story of one packet.

mod counter;
mod emulation;
mod endpoint;
mod network;
mod order;
mod rdma;
mod request;
mod shared_memory;
mod tcp;
#[cfg(test)]
mod tests;
pub mod ugni;

use std::pin::Pin;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

pub use counter::Counter;
pub use emulation::{Emulate, EmulationSettings};
pub use endpoint::Endpoint;
pub use network::Network;
pub use network::{TransportKind, TransportSettings};
pub use order::Order;
pub use order::Traffic;
pub use rdma::{Landing, RdmaSettings};
pub use request::Action;
pub use shared_memory::{SharedMemorySettings, SingleCopy};
pub use tcp::{SelfConnection, TcpSettings};

use crate::host::Process;
use rankle_observation::Rank;
use request::Request;

/// What the completion of a put tells its origin.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Completion {
    /// The source buffer has been read. The data may not have left the host.
    Inject,
    /// The data has reached the peer's NIC. Its memory may lag.
    Transmit,
    /// The data is visible in the target's memory.
    Delivery,
}

/// What an atomic is atomic against.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum AtomicScope {
    /// Other atomics through the same transport.
    NicOnly,
    /// CPU atomics too. Open MPI calls this `MCA_BTL_ATOMIC_SUPPORTS_GLOB`.
    NicAndCpu,
}

/// What a transport tells its users. It need not be the truth.
#[derive(Debug, Clone, Copy)]
pub struct Capabilities {
    pub kind: TransportKind,
    /// Absent without a native put.
    pub put: Option<Completion>,
    pub get: bool,
    /// Absent without native atomics.
    pub atomics: Option<AtomicScope>,
    pub eager_limit: u64,
    pub max_send: u64,
}

/// One direction between two processes.
#[derive(Clone)]
pub struct Route {
    pub from: Process,
    pub to: Process,
}

/// A message on its way. Whoever awaits it goes on inside the receiver's progress engine, as the
/// message's handler.
pub(crate) type Arrival = Pin<Box<dyn Future<Output = ()>>>;

trait Transport {
    fn capabilities(&self) -> Capabilities;

    fn reaches(&self, from: &Process, to: Rank) -> bool;

    /// `rank` has failed to wire up with `peer`, and so neither sends to it nor polls for it.
    fn forgo(&self, _rank: Rank, _peer: Rank) {}

    fn send(self: Rc<Self>, route: Route, bytes: u64, traffic: Traffic) -> Arrival;

    /// Starts `request` natively, or gives it back if this transport has no such operation.
    fn start(self: Rc<Self>, route: Route, request: Request) -> Option<Request>;
}
