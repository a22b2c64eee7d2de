//! Cray's uGNI: as a transport under MPI, and as domains that a second library opens beside it.
//!
//! libugni is closed source. The mechanisms follow its header and the libraries that use it.

mod cache;
mod datagram;
mod domain;
mod driver;
mod section;
mod settings;
mod smsg;
mod station;
mod transfer;

use std::cell::RefMut;
use std::rc::Rc;

use rankle_sim_core::{Bytes, Time};

pub use domain::Domain;
pub use driver::{AttachError, Driver, Library};
pub use settings::{
    CacheMode, CacheSettings, CompletionEvent, Connections, InstanceIds, LibrarySettings, Locks,
    Notification, Overrun, Pids, ThreadSafety, UgniSettings,
};
pub use transfer::{Direction, End};

use super::order::Sequencer;
use super::rdma::Rdma;
use super::request::Request;
use super::{
    Arrival, Capabilities, Completion, Order, RdmaSettings, Route, Traffic, Transport,
    TransportKind,
};
use crate::host::{Host, Process};
use rankle_observation::{Address, ContextId, Rank};
use station::{PostOffice, Station};

/// MPI's transport.
pub struct Ugni {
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

    /// Opens the component, in `MPI_Init`.
    pub fn attach(self: &Rc<Self>, process: &Process) -> Result<(), AttachError> {
        let domain = self.driver.attach(process, Library::Mpi)?;
        self.stations[process.rank().index()].domain.get_or_init(|| domain);
        if !self.connects_statically() {
            (0..self.driver.settings.wildcards).for_each(|_| self.post_wildcard(process));
        }
        Ok(())
    }

    pub fn connects_statically(&self) -> bool {
        self.driver.settings.connections == Connections::Static
    }

    /// Connects to every rank of another node. The caller knows their addresses.
    pub async fn connect_to_all(self: &Rc<Self>, process: &Process) {
        let remote = process.host.placement.ranks().filter(|&peer| !process.shares_node(peer));
        remote.for_each(|peer| self.connect(process, peer));
        process.progress_until(|| self.office(process.rank()).connecting == 0).await;
    }

    pub(super) fn expose(&self, process: &Process, window: ContextId, base: Address, size: u64) {
        if let Some(domain) = self.domain(process.rank()).filter(|_| size > 0) {
            let registration = domain.register(process, base, size);
            self.stations[process.rank().index()].exposed.borrow_mut().push((
                window,
                base,
                registration,
            ));
        }
    }

    pub(super) fn withdraw(&self, process: &Process, window: ContextId, base: Option<Address>) {
        let Some(domain) = self.domain(process.rank()) else { return };
        let mut exposed = self.stations[process.rank().index()].exposed.borrow_mut();
        let gone =
            exposed.extract_if(.., |it| it.0 == window && base.is_none_or(|base| base == it.1));
        gone.for_each(|(.., registration)| domain.release(process, registration));
    }

    pub fn overwrite_nic_handle(&self, rank: Rank) {
        self.domain(rank).into_iter().for_each(Domain::overwrite_nic_handle);
    }

    fn domain(&self, rank: Rank) -> Option<&Domain> {
        self.stations[rank.index()].domain.get()
    }

    fn office(&self, rank: Rank) -> RefMut<'_, PostOffice> {
        self.stations[rank.index()].post_office.borrow_mut()
    }

    fn credits(&self) -> u64 {
        self.driver.settings.credits.into()
    }

    fn call(&self, process: &Process, function: &'static str) -> Time {
        self.domain(process.rank()).map_or(Time::ZERO, |domain| domain.call(process, function))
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

    fn send(self: Rc<Self>, route: Route, bytes: u64, traffic: Traffic) -> Arrival {
        self.send_message(route, bytes, traffic)
    }

    fn start(self: Rc<Self>, route: Route, request: Request) -> Option<Request> {
        self.start_transfer(route, request)
    }
}
