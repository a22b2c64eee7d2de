//! The transports that a job has loaded.

use std::rc::Rc;

use rankle_observation::{Address, ContextId, Rank};
use rankle_sim_core::{Bytes, Time};
use serde::{Deserialize, Serialize};

use super::emulation::REQUEST_HEADER;
use super::rdma::Rdma;
use super::shared_memory::SharedMemory;
use super::tcp::Tcp;
use super::ugni::{Driver, Ugni, UgniSettings};
use super::{
    Capabilities, Completion, Emulate, EmulationSettings, Endpoint, RdmaSettings, Route,
    SharedMemorySettings, TcpSettings, Transport,
};
use crate::fabric::{Fabric, FabricSettings};
use crate::host::{Host, Process};

/// A transport. Where several reach a peer, the first in this order is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TransportKind {
    /// From a rank to itself. Scenarios write it `Self`.
    #[serde(rename = "Self")]
    Loopback,
    /// To other ranks of the node.
    SharedMemory,
    /// To any rank, itself included, through Cray's uGNI.
    Ugni,
    /// To any rank, itself included, through the node's RDMA NIC.
    Rdma,
    /// To any other rank, through a socket.
    Tcp,
}

impl TransportKind {
    const ALL: [Self; 5] = [Self::Loopback, Self::SharedMemory, Self::Ugni, Self::Rdma, Self::Tcp];

    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Loopback => "self",
            Self::SharedMemory => "shared memory",
            Self::Ugni => "uGNI",
            Self::Rdma => "the RDMA NIC",
            Self::Tcp => "TCP",
        }
    }
}

/// Which transports are loaded, and how each behaves.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TransportSettings {
    /// The transports in use, as with `--mca btl`.
    pub loaded: Vec<TransportKind>,
    /// The RDMA NIC.
    pub rdma: RdmaSettings,
    /// uGNI.
    pub ugni: UgniSettings,
    /// TCP.
    pub tcp: TcpSettings,
    /// Shared memory.
    pub shared_memory: SharedMemorySettings,
    /// Active messages.
    pub emulation: EmulationSettings,
}

impl Default for TransportSettings {
    fn default() -> Self {
        Self {
            loaded: vec![TransportKind::Loopback, TransportKind::SharedMemory, TransportKind::Rdma],
            rdma: RdmaSettings::default(),
            ugni: UgniSettings::default(),
            tcp: TcpSettings::default(),
            shared_memory: SharedMemorySettings::default(),
            emulation: EmulationSettings::default(),
        }
    }
}

impl TransportSettings {
    /// A send must hold an active message's header and one word.
    pub const MAX_SEND_MIN: Bytes = Bytes(REQUEST_HEADER + 8);

    /// One trip of a small message on the slowest transport.
    pub fn slowest_trip(&self, fabric: &FabricSettings) -> Time {
        let trips = self.loaded.iter().map(|kind| match kind {
            TransportKind::Loopback | TransportKind::SharedMemory => {
                self.shared_memory.latency + self.shared_memory.overhead * 2
            }
            TransportKind::Rdma => fabric.latency + fabric.overhead * 2 + self.rdma.dma,
            TransportKind::Ugni => fabric.latency + fabric.overhead * 2 + self.ugni.system_call,
            TransportKind::Tcp => Tcp::trip(&self.tcp, fabric.latency),
        });
        trips.max().unwrap_or_default()
    }
}

pub struct Network {
    /// In order of preference.
    transports: Vec<Rc<dyn Transport>>,
    pub emulation: EmulationSettings,
    /// A second library may use it, whatever MPI has loaded.
    pub driver: Rc<Driver>,
    pub ugni: Option<Rc<Ugni>>,
}

impl Network {
    pub fn new(host: &Host, fabric: &Rc<Fabric>, settings: &TransportSettings) -> Self {
        let (sim, nodes) = (&host.sim, host.placement.nodes);
        let driver = Rc::new(Driver::new(settings.ugni, fabric));
        let mut ugni = None;
        let load = |kind: TransportKind| -> Rc<dyn Transport> {
            match kind {
                TransportKind::Loopback => {
                    Rc::new(SharedMemory::loopback(sim, settings.shared_memory))
                }
                TransportKind::SharedMemory => {
                    Rc::new(SharedMemory::new(sim, settings.shared_memory))
                }
                TransportKind::Ugni => ugni.insert(Ugni::new(host, &driver)).clone(),
                TransportKind::Rdma => Rc::new(Rdma::new(sim, &settings.rdma, fabric, nodes)),
                TransportKind::Tcp => Rc::new(Tcp::new(sim, settings.tcp, fabric)),
            }
        };
        let loaded = TransportKind::ALL.into_iter().filter(|kind| settings.loaded.contains(kind));
        let transports = loaded.map(load).collect();
        Self { transports, emulation: settings.emulation, driver, ugni }
    }

    /// Registers memory of a window, with the transports that need that.
    pub fn expose(&self, process: &Process, window: ContextId, base: Address, size: u64) {
        self.ugni.iter().for_each(|ugni| ugni.expose(process, window, base, size));
    }

    /// Releases what was exposed at `base`, or with `None` all of the window.
    pub fn withdraw(&self, process: &Process, window: ContextId, base: Option<Address>) {
        self.ugni.iter().for_each(|ugni| ugni.withdraw(process, window, base));
    }

    /// The best transport with a native get, atomics, and a put that advertises at least `least`.
    pub fn offering_all_of_rdma(&self, least: Completion) -> Option<Capabilities> {
        let mut offers = self.transports.iter().map(|transport| transport.capabilities());
        offers.find(|offer| offer.put >= Some(least) && offer.get && offer.atomics.is_some())
    }

    pub fn forgo_shared_memory(&self, rank: Rank, peer: Rank) {
        let shared = self
            .transports
            .iter()
            .filter(|it| it.capabilities().kind == TransportKind::SharedMemory);
        shared.for_each(|transport| transport.forgo(rank, peer));
    }

    /// An endpoint on the best `usable` transport that reaches `to`. For the address look-up only.
    pub fn endpoint(
        &self,
        from: &Process,
        to: Rank,
        usable: impl Fn(TransportKind) -> bool,
    ) -> Option<Endpoint> {
        let transport = (self.transports.iter()).find(|transport| {
            transport.reaches(from, to) && usable(transport.capabilities().kind)
        })?;
        let route = Route { from: from.clone(), to: from.peer(to) };
        Some(Endpoint { transport: transport.clone(), route, emulate: Emulate::MissingOperations })
    }
}
