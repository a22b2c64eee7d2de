//! Shared memory within a node, and a rank's loop-back to itself.

use std::rc::Rc;

use rankle_observation::Rank;
use rankle_sim_core::{Bytes, Sim, Time};
use serde::{Deserialize, Serialize};

use super::request::{Request, WIRE};
use super::{
    Action, Capabilities, Carrier, Completion, Order, Passage, Route, Sent, Traffic, Transport,
    TransportKind,
};
use crate::fabric::Fabric;
use crate::host::Process;

/// Whether one process can copy straight from and to another's private memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SingleCopy {
    /// It can, as with CMA or XPMEM. Put and get then finish inside the call.
    Available,
    /// It cannot, so there are only sends.
    Unavailable,
}

/// Shared memory, as in Open MPI's btl/sm. The costs are round figures, not measurements.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SharedMemorySettings {
    /// From one core's store to another's load.
    pub latency: Time,
    /// CPU time to queue a message, and again to take it, on top of copying it.
    pub overhead: Time,
    /// Whether there is a native put and get.
    pub single_copy: SingleCopy,
    /// The largest message that is sent without asking the receiver first.
    pub eager_limit: Bytes,
    /// The largest single send.
    pub max_send: Bytes,
}

impl Default for SharedMemorySettings {
    fn default() -> Self {
        Self {
            latency: Time::from_ns(150),
            overhead: Time::from_ns(40),
            single_copy: SingleCopy::Available,
            eager_limit: Bytes::from_kib(4),
            max_send: Bytes::from_kib(32),
        }
    }
}

pub(super) struct SharedMemory {
    kind: TransportKind,
    settings: SharedMemorySettings,
    carrier: Rc<Carrier>,
}

impl SharedMemory {
    pub(super) fn new(sim: &Sim, settings: SharedMemorySettings, fabric: &Rc<Fabric>) -> Self {
        let carrier = Carrier::new(sim, fabric, &Order::ALL);
        Self { kind: TransportKind::SharedMemory, settings, carrier }
    }

    /// btl/self: the same queue, with no other core to reach.
    pub(super) fn loopback(self) -> Self {
        let settings = SharedMemorySettings {
            latency: Time::ZERO,
            single_copy: SingleCopy::Available,
            ..self.settings
        };
        Self { kind: TransportKind::Loopback, settings, ..self }
    }
}

impl Transport for SharedMemory {
    fn capabilities(&self) -> Capabilities {
        let single_copy = self.settings.single_copy == SingleCopy::Available;
        Capabilities {
            kind: self.kind,
            // Its put delivers, but btl/sm does not say so.
            put: single_copy.then_some(Completion::Inject),
            get: single_copy,
            atomics: None,
            eager_limit: self.settings.eager_limit.0,
            max_send: self.settings.max_send.0,
        }
    }

    fn reaches(&self, from: &Process, to: Rank) -> bool {
        from.shares_node(to)
            && (from.rank() == to) == (self.kind == TransportKind::Loopback)
            && !self.carrier.unpolled.borrow().contains(&(from.rank(), to))
    }

    fn mark_unattached(&self, rank: Rank, peer: Rank) {
        self.carrier.unpolled.borrow_mut().insert((rank, peer));
    }

    fn send(self: Rc<Self>, route: &Route, bytes: u64, traffic: Traffic) -> Sent {
        let (from, SharedMemorySettings { overhead, latency, .. }) = (&route.from, self.settings);
        let ticket = self.carrier.order.join(route, traffic);
        let handling = overhead + from.cpu().copy.time(bytes);
        let mut departure = from.charge(handling) + latency;
        if latency > Time::ZERO {
            departure += from.delay(&WIRE, latency);
        }
        Sent::Planned(self.carrier.clone(), Passage { ticket, departure, transit: None, handling })
    }

    fn start(self: Rc<Self>, route: Route, request: Request) -> Option<Request> {
        let (from, to, len) = match (&request.action, self.settings.single_copy) {
            (Action::Put(local, len), SingleCopy::Available) => (local, &request.remote, *len),
            (Action::Get(local, len), SingleCopy::Available) => (&request.remote, local, *len),
            _ => return Some(request),
        };
        route.from.charge(self.settings.overhead + self.settings.latency);
        route.from.copy_now(from, to, len, request.tag());
        request.complete(&route.from, "the copy is done");
        None
    }
}
