//! Ways to move bytes between ranks.
//!
//! A write has four instants: its source is read, it arrives at the peer, it becomes visible there,
//! and its completion is reported. A transport's settings say which of the first three the fourth
//! implies, and which orders it keeps. The schedule may do whatever else.
//!
//! Each one-sided transfer is a task of its own, so it reads as the story of one packet.

mod carrier;
mod counter;
mod emulation;
mod endpoint;
mod message;
mod network;
mod order;
mod queue;
mod rdma;
mod request;
mod shared_memory;
mod tcp;
mod terms;
pub mod ugni;

use std::pin::Pin;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use carrier::{Carrier, Passage};
pub use counter::Counter;
pub use emulation::{Emulate, EmulationSettings};
pub use endpoint::Endpoint;
pub use message::Message;
pub use network::{Network, OneNode, TransportKind, TransportSettings};
pub use order::Order;
use order::Traffic;
pub use queue::{CompletionEntry, CompletionQueue};
pub use rdma::{Landing, RdmaSettings};
pub use request::Action;
pub use shared_memory::{SharedMemorySettings, SingleCopy};
pub use tcp::{SelfConnection, TcpSettings};
pub use terms::Terms;

use crate::host::{Process, Registrar};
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
    /// Which transport it is.
    pub kind: TransportKind,
    /// What the completion of its put means. It is absent without a native put.
    pub put: Option<Completion>,
    /// Whether it has a native get.
    pub get: bool,
    /// What its atomics are atomic against. It is absent without native atomics.
    pub atomics: Option<AtomicScope>,
    /// The largest message that should be sent without asking the receiver first.
    pub eager_limit: u64,
    /// The largest fragment of an emulated transfer.
    pub max_send: u64,
}

/// Why a process could not open a device.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct OpenError(String);

/// One direction between two processes.
#[derive(Clone)]
struct Route {
    from: Process,
    to: Process,
}

/// A message on its way. Whoever awaits it goes on inside the receiver's progress engine, as the
/// message's handler.
type Arrival = Pin<Box<dyn Future<Output = ()>>>;

/// A message that has been sent.
enum Sent {
    /// Its whole way is known.
    Planned(Rc<Carrier>, Passage),
    /// It may have to wait for more than the network, as for a credit.
    Unplanned(Arrival),
}

trait Transport {
    fn capabilities(&self) -> Capabilities;

    fn reaches(&self, from: &Process, to: Rank) -> bool;

    /// Opens it in `process`, before any use.
    fn open(self: Rc<Self>, _process: &Process) -> Result<(), OpenError> {
        Ok(())
    }

    /// Whether it makes all its connections at start-up, and none on demand.
    fn connects_statically(&self) -> bool {
        false
    }

    /// Makes those connections. The caller knows every address.
    fn connect_to_all(
        self: Rc<Self>,
        _process: &Process,
    ) -> Pin<Box<dyn Future<Output = ()> + '_>> {
        Box::pin(async {})
    }

    /// What pins the regions of `process`, if it cannot reach memory that is not pinned.
    fn registrar(&self, _process: &Process) -> Option<Rc<dyn Registrar>> {
        None
    }

    /// `rank` has failed to wire up with `peer`, and so neither sends to it nor polls for it.
    fn mark_unattached(&self, _rank: Rank, _peer: Rank) {}

    fn send(self: Rc<Self>, route: &Route, bytes: u64, traffic: Traffic) -> Sent;

    /// Starts `request` natively, or gives it back if this transport has no such operation.
    fn start(self: Rc<Self>, route: Route, request: Request) -> Option<Request>;
}
