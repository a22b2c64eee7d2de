//! An RDMA NIC with configurable completion, ordering and atomics.

use std::cell::Cell;
use std::rc::Rc;

use rankle_observation::Rank;
use rankle_sim_core::{Actor, Bytes, Probe, RecordKind, Sim, Site, Time};
use serde::{Deserialize, Serialize};

use super::order::Ticket;
use super::request::{LANDED_AFTER_COMPLETION, Request, TEAR, TORN, WIRE, tear_point};
use super::{
    Action, AtomicScope, Capabilities, Carrier, Completion, Order, Passage, Route, Sent, Traffic,
    Transport, TransportKind,
};
use crate::fabric::{Fabric, Transit};
use crate::host::{Atomic, Location, Payload, Process};

pub(super) const SOURCE_READ_LATE: Probe = Probe::new("a NIC read a buffer late");

static SOURCE_READ: Site = Site::new("source-read", "has its NIC's read of a buffer delayed");
static LANDING: Site =
    Site::new("landing", "has a transfer delayed between the peer's NIC and memory");
static COMPLETION: Site = Site::new("completion", "has a completion delayed");
static ATOMIC_GAP: Site = Site::new("atomic-gap", "has the write of a NIC atomic delayed");

const HEADER: u64 = 32;

/// Who moves data between the target's NIC and its memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Landing {
    /// The NIC, whatever the target is doing.
    Hardware,
    /// The target, inside its progress engine.
    TargetPolls,
}

/// The RDMA NIC. Its speed is the fabric's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RdmaSettings {
    /// What the completion of a put means. Gets and atomics complete when their data is back.
    pub completion: Completion,
    /// What it says that it means, if that differs.
    pub advertised_completion: Option<Completion>,
    /// The orders that it keeps. Anything else may overtake.
    pub orders: Vec<Order>,
    /// With `NicOnly`, an atomic is a read and a later write, and the CPU can get between them.
    pub atomics: AtomicScope,
    /// What it says of its atomics, if that differs.
    pub advertised_atomics: Option<AtomicScope>,
    /// Whether one-sided transfers need the target's progress.
    pub landing: Landing,
    /// The time to cross between NIC and memory.
    pub dma: Time,
    /// A put of up to this size is copied inside the call. Others are read whenever the NIC likes.
    pub inline_limit: Bytes,
    /// The largest message that is sent without asking the receiver first.
    pub eager_limit: Bytes,
    /// The largest single send.
    pub max_send: Bytes,
}

impl Default for RdmaSettings {
    fn default() -> Self {
        Self {
            completion: Completion::Delivery,
            advertised_completion: None,
            orders: Vec::new(),
            atomics: AtomicScope::NicOnly,
            advertised_atomics: None,
            landing: Landing::Hardware,
            dma: Time::from_ns(100),
            inline_limit: Bytes(0),
            eager_limit: Bytes::from_kib(8),
            max_send: Bytes::from_kib(64),
        }
    }
}

pub(super) struct Rdma {
    settings: RdmaSettings,
    fabric: Rc<Fabric>,
    carrier: Rc<Carrier>,
    /// CPU time to post a request.
    posting: Time,
    /// When each NIC can begin its next atomic.
    atomic_units: Vec<Cell<Time>>,
}

/// One request on its way. Its delays are drawn when it is issued, under the issuing call's key.
struct Flight {
    nic: Rc<Rdma>,
    route: Route,
    request: Request,
    departure: Time,
    landing: Time,
    /// Between the two halves of a transfer, or between an atomic's read and its write.
    gap: Time,
    completion: Time,
    /// The stage at which a put's completion is reported.
    completes_at: Completion,
    /// Whether a put's completion has been reported, on a NIC that may do so before it lands.
    reported: Option<Rc<Cell<bool>>>,
}

impl Rdma {
    pub(super) fn new(sim: &Sim, settings: &RdmaSettings, fabric: &Rc<Fabric>, nodes: u32) -> Self {
        Self {
            settings: settings.clone(),
            fabric: fabric.clone(),
            carrier: Carrier::new(sim, fabric, &settings.orders),
            posting: fabric.settings.overhead,
            atomic_units: vec![Cell::default(); nodes as usize],
        }
    }

    /// The same NIC, for a caller that has already paid for posting its requests.
    pub(super) fn without_overhead(self) -> Self {
        Self { posting: Time::ZERO, ..self }
    }

    /// It does as little as it is asked, and less if it advertises more than it does.
    fn completion_for(&self, request: &Request) -> Completion {
        let RdmaSettings { completion, advertised_completion, .. } = self.settings;
        match request.terms.as_ref().map(|terms| terms.completion) {
            Some(asked) if asked > advertised_completion.unwrap_or(completion) => asked,
            Some(asked) => asked.min(completion),
            None => completion,
        }
    }

    fn delay(&self, origin: &Process, site: &'static Site) -> Time {
        origin.delay(site, self.fabric.settings.latency + self.settings.dma)
    }
}

impl Transport for Rdma {
    fn capabilities(&self) -> Capabilities {
        let settings = &self.settings;
        Capabilities {
            kind: TransportKind::Rdma,
            put: Some(settings.advertised_completion.unwrap_or(settings.completion)),
            get: true,
            atomics: Some(settings.advertised_atomics.unwrap_or(settings.atomics)),
            eager_limit: settings.eager_limit.0,
            max_send: settings.max_send.0,
        }
    }

    fn reaches(&self, _: &Process, _: Rank) -> bool {
        true
    }

    fn send(self: Rc<Self>, route: &Route, bytes: u64, traffic: Traffic) -> Sent {
        let (Route { from, to }, overhead) = (route, self.fabric.settings.overhead);
        let passage = Passage {
            ticket: self.carrier.order.join(route, traffic),
            departure: from.charge(overhead) + self.delay(from, &WIRE),
            transit: Some(Transit::new(from.node(), to.node(), HEADER + bytes)),
            handling: overhead,
        };
        Sent::Planned(self.carrier.clone(), passage)
    }

    fn start(self: Rc<Self>, route: Route, request: Request) -> Option<Request> {
        let (nic, origin) = (&self, route.from.clone());
        let posted = origin.charge(nic.posting);
        let (traffic, gap) = match request.action {
            Action::Put(..) if request.arrival().is_some() => (Traffic::ActiveMessage, None),
            Action::Put(_, len) => (Traffic::Write, tear_point(len).map(|_| &TEAR)),
            Action::Get(_, len) => (Traffic::Read, tear_point(len).map(|_| &TEAR)),
            Action::Atomic(_) => {
                let divisible = nic.settings.atomics == AtomicScope::NicOnly;
                (Traffic::Atomic, divisible.then_some(&ATOMIC_GAP))
            }
        };
        let ticket = match &request.terms {
            Some(terms) => nic.carrier.order.join_on_terms(&route, traffic, terms),
            None => nic.carrier.order.join(&route, traffic),
        };
        let (action, completes_at) = (request.action.clone(), nic.completion_for(&request));
        let flight = Flight {
            nic: nic.clone(),
            route,
            request,
            departure: posted + nic.delay(&origin, &WIRE),
            landing: nic.settings.dma + nic.delay(&origin, &LANDING),
            gap: gap.map(|site| nic.delay(&origin, site)).unwrap_or_default(),
            completion: nic.delay(&origin, &COMPLETION),
            completes_at,
            reported: (completes_at != Completion::Delivery).then(Rc::default),
        };
        match action {
            Action::Put(local, len) => {
                let source = if len <= nic.settings.inline_limit.0 {
                    Source::Copied(origin.host.read(&local, len, flight.request.tag()), posted)
                } else {
                    Source::Read(local, len, posted, nic.delay(&origin, &SOURCE_READ))
                };
                origin.sim().spawn(flight.put(ticket, source))
            }
            Action::Get(local, len) => origin.sim().spawn(flight.get(ticket, local, len)),
            Action::Atomic(atomic) => origin.sim().spawn(flight.atomic(ticket, atomic)),
        };
        None
    }
}

/// The data of a put.
enum Source {
    /// The bytes, and when the request was posted.
    Copied(Payload, Time),
    /// Where the bytes are, how many, when the request was posted and how much later they are read.
    Read(Location, u64, Time, Time),
}

impl Flight {
    #[expect(clippy::manual_async_fn, reason = "an async fn would hold its arguments twice")]
    fn put(mut self, ticket: Ticket, source: Source) -> impl Future<Output = ()> {
        async move {
            let host = self.route.from.host.clone();
            let bytes = match source {
                Source::Copied(bytes, posted) => {
                    host.sim.sleep_until(posted).await;
                    bytes
                }
                Source::Read(local, len, posted, lateness) => {
                    self.departure += lateness;
                    if lateness > Time::ZERO {
                        SOURCE_READ_LATE.reach(&host.sim);
                    }
                    host.sim.sleep_until(posted + self.nic.settings.dma + lateness).await;
                    self.note(&self.route.from, || format!("reads {len} bytes of {local}"));
                    host.read(&local, len, self.request.tag())
                }
            };
            self.report_at(Completion::Inject, "the NIC has read the buffer");
            let len = bytes.len() as u64;
            self.travel(len).await;
            self.report_at(Completion::Transmit, "the peer's NIC has the data");
            self.reach_memory(&ticket).await;
            for (start, end) in self.pieces(len) {
                self.pause_before(start).await;
                let remote = self.request.remote.offset(start);
                self.note(&self.route.to, || format!("writes {} bytes to {remote}", end - start));
                host.write(&remote, &bytes[start as usize..end as usize], self.request.tag());
            }
            if self.reported.as_ref().is_some_and(|reported| reported.get()) {
                LANDED_AFTER_COMPLETION.reach(&host.sim);
            }
            self.nic.carrier.order.leave(ticket);
            self.report_at(Completion::Delivery, "the data is in the target's memory");
            if let Some(arrival) = self.request.arrival() {
                self.route.to.turn().await;
                arrival.complete(&host.sim);
            }
        }
    }

    #[expect(clippy::manual_async_fn, reason = "an async fn would hold its arguments twice")]
    fn get(self, ticket: Ticket, local: Location, len: u64) -> impl Future<Output = ()> {
        async move {
            let host = &self.route.from.host;
            self.travel(0).await;
            self.reach_memory(&ticket).await;
            let mut bytes = Payload::new();
            for (start, end) in self.pieces(len) {
                self.pause_before(start).await;
                let remote = self.request.remote.offset(start);
                self.note(&self.route.to, || format!("reads {} bytes of {remote}", end - start));
                bytes.extend_from_slice(&host.read(&remote, end - start, self.request.tag()));
            }
            self.nic.carrier.order.leave(ticket);
            self.travel_back(len).await;
            host.write(&local, &bytes, self.request.tag());
            self.route.from.turn().await;
            self.request.complete(&self.route.from, "the data is back");
        }
    }

    #[expect(clippy::manual_async_fn, reason = "an async fn would hold its arguments twice")]
    fn atomic(self, ticket: Ticket, atomic: Atomic) -> impl Future<Output = ()> {
        async move {
            let (host, request) = (&self.route.from.host, &self.request);
            self.travel(2 * atomic.width()).await;
            self.reach_memory(&ticket).await;
            let mut pause = Time::ZERO;
            if self.nic.settings.atomics == AtomicScope::NicOnly {
                // The NIC does one at a time. The odd picosecond puts its next read after this write.
                pause = self.nic.settings.dma + self.gap;
                let unit = &self.nic.atomic_units[self.route.to.node().index()];
                let begin = unit.get().max(host.sim.now());
                unit.set(begin + pause + Time::from_ps(1));
                host.sim.sleep_until(begin).await;
            }
            let old = host.read_element(&request.remote, atomic, request.tag());
            host.sim.sleep(pause).await;
            self.note(&self.route.to, || format!("does {}'s {request}", self.route.from.rank()));
            host.write_element(&request.remote, atomic, old, request.tag());
            self.nic.carrier.order.leave(ticket);
            self.travel_back(atomic.width()).await;
            self.route.from.turn().await;
            request.counter.set_fetched(old);
            request.complete(&self.route.from, "the old value is back");
        }
    }

    async fn travel(&self, bytes: u64) {
        let Route { from, to } = &self.route;
        from.sim().sleep_until(self.departure).await;
        self.nic.fabric.carry(from.node(), to.node(), HEADER + bytes).await;
    }

    async fn travel_back(&self, bytes: u64) {
        let Route { from, to } = &self.route;
        self.nic.fabric.carry(to.node(), from.node(), HEADER + bytes).await;
        from.sim().sleep(self.nic.settings.dma + self.completion).await;
    }

    async fn reach_memory(&self, ticket: &Ticket) {
        self.route.to.sim().sleep(self.landing).await;
        self.nic.carrier.order.wait(ticket).await;
        if self.nic.settings.landing == Landing::TargetPolls {
            self.route.to.turn().await;
        }
    }

    /// The transfer as (start, end) pieces: whole, unless the schedule tears it.
    fn pieces(&self, len: u64) -> impl Iterator<Item = (u64, u64)> + use<> {
        let tear = tear_point(len).filter(|_| self.gap > Time::ZERO);
        [(0, tear.unwrap_or(len))].into_iter().chain(tear.map(|tear| (tear, len)))
    }

    async fn pause_before(&self, piece_start: u64) {
        if piece_start > 0 {
            TORN.reach(self.route.to.sim());
            self.route.to.sim().sleep(self.gap).await;
            if self.nic.settings.landing == Landing::TargetPolls {
                self.route.to.turn().await;
            }
        }
    }

    /// Reports a put's completion, if `stage` is the one at which this NIC does.
    fn report_at(&self, stage: Completion, why: &'static str) {
        if stage != self.completes_at {
            return;
        }
        let acknowledged = stage != Completion::Inject;
        let way_back = if acknowledged {
            self.nic.fabric.flight(self.route.to.node(), self.route.from.node())
        } else {
            Time::ZERO
        };
        let (origin, request) = (self.route.from.clone(), self.request.clone());
        let (wait, reported) = (way_back + self.completion, self.reported.clone());
        self.route.from.sim().spawn(async move {
            origin.sim().sleep(wait).await;
            origin.turn().await;
            reported.inspect(|reported| reported.set(true));
            request.complete(&origin, why);
        });
    }

    fn note(&self, at: &Process, text: impl FnOnce() -> String) {
        let subject = self.request.tag().map(|operation| operation.call.subject());
        let nic = Actor { role: "NIC", index: at.node().0 };
        at.sim().record(nic, RecordKind::Event, subject, text);
    }
}
