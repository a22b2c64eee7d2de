//! TCP sockets, as Open MPI's btl/tcp uses them: first in, first out, with a native put that is
//! never acknowledged, and nothing moving at the receiver until it polls.

use std::rc::Rc;

use rankle_observation::Rank;
use rankle_sim_core::{Bandwidth, Bytes, Sim, Time};
use serde::{Deserialize, Serialize};

use super::request::{LANDED_AFTER_COMPLETION, Request, TEAR, TORN, WIRE, tear_point};
use super::{
    Action, Capabilities, Carrier, Completion, Order, Passage, Route, Sent, Traffic, Transport,
    TransportKind,
};
use crate::fabric::{Fabric, Transit};
use crate::host::{Location, Process};

/// Ethernet, IP and TCP headers, and the frame's own.
const HEADER: u64 = 74;

/// Whether a rank can open a socket to itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SelfConnection {
    /// It cannot, as in Open MPI.
    Refused,
    /// It can.
    Allowed,
}

/// TCP. Between nodes it crosses the fabric. The costs are round figures, not measurements.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TcpSettings {
    /// CPU time in the kernel to write a frame, and again to read it.
    pub overhead: Time,
    /// From one socket to another within a node.
    pub loopback_latency: Time,
    /// The rate within a node.
    pub loopback_bandwidth: Bandwidth,
    /// Whether a rank has an endpoint to itself.
    pub self_connection: SelfConnection,
    /// The largest message that is sent without asking the receiver first.
    pub eager_limit: Bytes,
    /// The largest single send.
    pub max_send: Bytes,
}

impl Default for TcpSettings {
    fn default() -> Self {
        Self {
            overhead: Time::from_us(5),
            loopback_latency: Time::from_us(5),
            loopback_bandwidth: Bandwidth::from_gbps(40),
            self_connection: SelfConnection::Refused,
            eager_limit: Bytes::from_kib(64),
            max_send: Bytes::from_kib(128),
        }
    }
}

pub(super) struct Tcp {
    settings: TcpSettings,
    carrier: Rc<Carrier>,
}

impl Tcp {
    pub(super) fn new(sim: &Sim, settings: TcpSettings, fabric: &Rc<Fabric>) -> Self {
        Self { settings, carrier: Carrier::new(sim, fabric, &Order::ALL) }
    }

    /// One trip of a small frame, at its slowest.
    pub(super) fn trip(settings: &TcpSettings, fabric_latency: Time) -> Time {
        settings.overhead * 2 + settings.loopback_latency.max(fabric_latency)
    }

    fn delay_scale(&self) -> Time {
        Self::trip(&self.settings, self.carrier.fabric.settings.latency)
    }

    /// What the system call takes that moves `bytes` to or from a socket.
    fn system_call_time(&self, process: &Process, bytes: u64) -> Time {
        self.settings.overhead + process.cpu().copy.time(bytes)
    }

    /// Books that system call.
    fn system_call(&self, process: &Process, bytes: u64) -> Time {
        process.charge(self.system_call_time(process, bytes))
    }

    /// How long a frame takes within a node, or else its way across the fabric.
    fn way(&self, Route { from, to }: &Route, bytes: u64) -> (Time, Option<Transit>) {
        let TcpSettings { loopback_latency, loopback_bandwidth, .. } = self.settings;
        match from.shares_node(to.rank()) {
            true => (loopback_latency + loopback_bandwidth.time(bytes), None),
            false => (Time::ZERO, Some(Transit::new(from.node(), to.node(), HEADER + bytes))),
        }
    }

    fn put(self: Rc<Self>, route: Route, request: Request, local: Location, len: u64) {
        let ticket = self.carrier.order.join(&route, Traffic::Write);
        let late = route.from.delay(&WIRE, self.delay_scale());
        let tear = tear_point(len).map(|at| (at, route.from.delay(&TEAR, self.delay_scale())));
        let (tear, gap) = tear.filter(|&(_, gap)| gap > Time::ZERO).unwrap_or((len, Time::ZERO));
        route.from.sim().clone().spawn(async move {
            let (Route { from: origin, to: target }, tag) = (&route, request.tag());
            origin.turn().await;
            let bytes = origin.host.read(&local, len, tag);
            let written = self.system_call(origin, len);
            request.complete(origin, "the socket has the bytes, and nobody acknowledges");

            let (lag, transit) = self.way(&route, len);
            self.carrier.travel(written + late + lag, transit).await;
            self.carrier.order.wait(&ticket).await;
            let (head, tail) = bytes.split_at(bytes.len().min(tear as usize));
            let land = |offset: u64, piece: &[u8]| {
                self.system_call(target, piece.len() as u64);
                LANDED_AFTER_COMPLETION.reach(target.sim());
                let what = || format!("{} bytes of {}'s put", piece.len(), origin.rank());
                target.note(tag, || format!("reads {} from the socket into memory", what()));
                target.host.write(&request.remote.offset(offset), piece, tag);
            };
            if tail.is_empty() {
                self.carrier.order.leave(ticket);
                target.turn().await;
                land(0, head);
            } else {
                target.turn().await;
                land(0, head);
                target.sim().sleep(gap).await;
                self.carrier.order.leave(ticket);
                target.turn().await;
                TORN.reach(target.sim());
                land(tear, tail);
            }
        });
    }
}

impl Transport for Tcp {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            kind: TransportKind::Tcp,
            put: Some(Completion::Inject),
            get: false,
            atomics: None,
            eager_limit: self.settings.eager_limit.0,
            max_send: self.settings.max_send.0,
        }
    }

    fn reaches(&self, from: &Process, to: Rank) -> bool {
        from.rank() != to || self.settings.self_connection == SelfConnection::Allowed
    }

    fn send(self: Rc<Self>, route: &Route, bytes: u64, traffic: Traffic) -> Sent {
        let ticket = self.carrier.order.join(route, traffic);
        let written = self.system_call(&route.from, bytes);
        let (lag, transit) = self.way(route, bytes);
        let departure = written + route.from.delay(&WIRE, self.delay_scale()) + lag;
        let handling = self.system_call_time(&route.to, bytes);
        Sent::Planned(self.carrier.clone(), Passage { ticket, departure, transit, handling })
    }

    fn start(self: Rc<Self>, route: Route, request: Request) -> Option<Request> {
        let Action::Put(local, len) = request.action.clone() else { return Some(request) };
        self.put(route, request, local, len);
        None
    }
}
