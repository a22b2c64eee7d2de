//! Cray's uGNI: as a transport under MPI, and as domains that a second library opens beside it.
//!
//! libugni is closed source. The mechanisms follow its header and the libraries that use it.

mod cache;
mod datagram;
mod domain;
mod driver;
mod provider;
mod section;
mod settings;
mod smsg;
mod station;
mod transfer;

use std::cell::RefMut;
use std::pin::Pin;
use std::rc::Rc;

use rankle_sim_core::{Bytes, Probe, Time};

use domain::Domain;
use driver::Library;
pub(super) use driver::{Driver, Metrics};
pub use provider::{Provider, ProviderDomain};
pub use settings::{
    CacheMode, CacheSettings, CompletionEvent, Connections, InstanceIds, LibrarySettings, Locks,
    Notification, Overrun, Pids, ThreadSafety, UgniSettings,
};
pub use transfer::Direction;

use super::order::Sequencer;
use super::rdma::Rdma;
use super::request::Request;
use super::{
    Capabilities, Completion, OpenError, Order, RdmaSettings, Route, Sent, Traffic, Transport,
    TransportKind,
};
use crate::host::{Host, Process, Registrar};
use rankle_observation::Rank;
use station::{PostOffice, Station};

pub(super) const PROBES: [Probe; 4] =
    [smsg::OUT_OF_CREDITS, datagram::OUT_OF_WILDCARDS, smsg::QUEUE_OVERRAN, cache::CACHE_HIT];

/// MPI's transport.
pub(super) struct Ugni {
    driver: Rc<Driver>,
    stations: Vec<Station>,
    smsg_limit: u64,
    order: Sequencer,
    /// FMA and the BTE. Neither keeps any order.
    engines: [Rc<Rdma>; 2],
}

impl Ugni {
    pub(super) fn new(host: &Host, driver: &Rc<Driver>) -> Rc<Self> {
        let settings = &driver.settings;
        let completion = match settings.completion {
            CompletionEvent::Global => Completion::Delivery,
            CompletionEvent::Local => Completion::Inject,
        };
        let fma = RdmaSettings { completion, inline_limit: Bytes(u64::MAX), ..Default::default() };
        let dma = fma.dma + Time::from_ps(settings.bte_latency.as_ps() / 2);
        let bte = RdmaSettings { completion, dma, ..Default::default() };
        let engine = |settings| {
            Rc::new(
                Rdma::new(&host.sim, &settings, &driver.fabric, host.placement.nodes)
                    .without_overhead(),
            )
        };
        let ugni = Rc::new(Self {
            driver: driver.clone(),
            stations: host.placement.ranks().map(|_| Station::default()).collect(),
            smsg_limit: settings.smsg_limit(host.placement.size),
            order: Sequencer::new(&host.sim, &Order::ALL),
            engines: [fma, bte].map(engine),
        });
        if settings.connections == Connections::OnDemand {
            let ugni = Rc::downgrade(&ugni);
            let probe =
                move |process: &Process| ugni.upgrade().iter().for_each(|it| it.probe(process));
            host.every_poll.get_or_init(|| Box::new(probe));
        }
        ugni
    }

    fn domain(&self, rank: Rank) -> &Rc<Domain> {
        self.stations[rank.index()].domain.get().expect("a process opens uGNI before it uses it")
    }

    fn office(&self, rank: Rank) -> RefMut<'_, PostOffice> {
        self.stations[rank.index()].post_office.borrow_mut()
    }

    fn credits(&self) -> u64 {
        self.driver.settings.credits.into()
    }

    fn call(&self, process: &Process, function: &'static str) -> Time {
        self.domain(process.rank()).call(process, function)
    }
}

impl Transport for Ugni {
    fn capabilities(&self) -> Capabilities {
        let (kind, limit) = (TransportKind::Ugni, self.smsg_limit);
        Capabilities { kind, eager_limit: limit, max_send: limit, ..self.engines[0].capabilities() }
    }

    fn reaches(&self, _: &Process, _: Rank) -> bool {
        true
    }

    fn open(self: Rc<Self>, process: &Process) -> Result<(), OpenError> {
        let domain = Rc::new(self.driver.attach(process, Library::Mpi)?);
        let is_first = self.stations[process.rank().index()].domain.set(domain).is_ok();
        assert!(is_first, "a process opens uGNI once");
        if !self.connects_statically() {
            (0..self.driver.settings.wildcards).for_each(|_| self.post_wildcard(process));
        }
        Ok(())
    }

    fn connects_statically(&self) -> bool {
        self.driver.settings.connections == Connections::Static
    }

    fn connect_to_all(self: Rc<Self>, process: &Process) -> Pin<Box<dyn Future<Output = ()> + '_>> {
        Box::pin(async move {
            let remote = process.placement().ranks().filter(|&peer| !process.shares_node(peer));
            remote.for_each(|peer| self.connect(process, peer));
            process.progress_until(|| self.office(process.rank()).connecting == 0).await;
        })
    }

    fn registrar(&self, process: &Process) -> Option<Rc<dyn Registrar>> {
        Some(self.domain(process.rank()).clone())
    }

    fn send(self: Rc<Self>, route: &Route, bytes: u64, traffic: Traffic) -> Sent {
        Sent::Unplanned(self.send_message(route.clone(), bytes, traffic))
    }

    fn start(self: Rc<Self>, route: Route, request: Request) -> Option<Request> {
        self.start_transfer(route, request);
        None
    }
}
