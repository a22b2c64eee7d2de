//! Shared memory within a node, and a rank's loop-back to itself.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use rankle_observation::Rank;
use rankle_sim_core::{Bytes, Sim, Time};
use serde::{Deserialize, Serialize};

use super::order::Sequencer;
use super::request::{Request, WIRE};
use super::{
    Action, Arrival, Capabilities, Completion, Order, Route, Traffic, Transport, TransportKind,
};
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
    order: Sequencer,
    /// Each rank that never attached to a peer's queue, with that peer.
    unattached: RefCell<BTreeSet<(Rank, Rank)>>,
}

impl SharedMemory {
    pub(super) fn new(sim: &Sim, settings: SharedMemorySettings) -> Self {
        Self {
            kind: TransportKind::SharedMemory,
            settings,
            order: Sequencer::new(sim, &Order::ALL),
            unattached: RefCell::default(),
        }
    }

    /// btl/self: the same queue, with no other core to reach.
    pub(super) fn loopback(sim: &Sim, settings: SharedMemorySettings) -> Self {
        let settings = SharedMemorySettings {
            latency: Time::ZERO,
            single_copy: SingleCopy::Available,
            ..settings
        };
        Self { kind: TransportKind::Loopback, ..Self::new(sim, settings) }
    }

    fn handle(&self, process: &Process, bytes: u64) -> Time {
        process.charge(self.settings.overhead);
        process.charge_copy(bytes)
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
            && !self.unattached.borrow().contains(&(from.rank(), to))
    }

    fn mark_unattached(&self, rank: Rank, peer: Rank) {
        self.unattached.borrow_mut().insert((rank, peer));
    }

    fn send(self: Rc<Self>, route: Route, bytes: u64, traffic: Traffic) -> Arrival {
        let ticket = self.order.join(&route, traffic);
        let Route { from, to } = route;
        let mut visible = self.handle(&from, bytes) + self.settings.latency;
        if self.settings.latency > Time::ZERO {
            visible += from.delay(&WIRE, self.settings.latency);
        }
        Box::pin(async move {
            to.sim().sleep_until(visible).await;
            while self.unattached.borrow().contains(&(to.rank(), from.rank())) {
                from.premise(|| {
                    format!("leaves a message in a queue that {} never polls", to.rank())
                });
                to.sim().park().await;
            }
            self.order.pass(ticket).await;
            to.turn().await;
            self.handle(&to, bytes);
        })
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
