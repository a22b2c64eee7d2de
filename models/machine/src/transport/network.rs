//! The transports that a job has loaded.

use std::any::Any;
use std::rc::Rc;

use rankle_observation::{Address, Rank};
use rankle_sim_core::{Probe, Readings, Time};
use serde::{Deserialize, Serialize};

use super::emulation::require_room;
use super::rdma::Rdma;
use super::shared_memory::SharedMemory;
use super::tcp::Tcp;
use super::ugni::{self, UgniSettings};
use super::{
    AtomicScope, Capabilities, Completion, Emulate, EmulationSettings, Endpoint, OpenError,
    RdmaSettings, Route, SharedMemorySettings, TcpSettings, Transport, order, rdma, request,
};
use crate::SettingError;
use crate::fabric::{Fabric, FabricSettings};
use crate::host::{AccessError, Host, Process, RemoteKey};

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

/// What a job has when all its ranks are on one node.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum OneNode {
    /// Every transport that is loaded, as on a node of a cluster.
    #[default]
    KeepsNic,
    /// No RDMA NIC, if there is shared memory, as on a workstation.
    HasNoNic,
}

/// Which transports are loaded, and how each behaves.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TransportSettings {
    /// The transports in use, as with `--mca btl`.
    pub loaded: Vec<TransportKind>,
    /// Whether a job of one node goes without the NIC.
    #[serde(skip_serializing_if = "OneNode::is_default")]
    pub one_node: OneNode,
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
            one_node: OneNode::default(),
            rdma: RdmaSettings::default(),
            ugni: UgniSettings::default(),
            tcp: TcpSettings::default(),
            shared_memory: SharedMemorySettings::default(),
            emulation: EmulationSettings::default(),
        }
    }
}

impl OneNode {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl TransportSettings {
    /// Those that a job of so many `nodes` has.
    pub fn in_use(&self, nodes: u32) -> Vec<TransportKind> {
        let has_no_nic = (nodes, self.one_node) == (1, OneNode::HasNoNic)
            && self.loaded.contains(&TransportKind::SharedMemory);
        self.loaded
            .iter()
            .copied()
            .filter(|&kind| !has_no_nic || kind != TransportKind::Rdma)
            .collect()
    }

    pub(crate) fn validate(&self) -> Result<(), SettingError> {
        self.ugni.validate()?;
        require_room("stack.transports.rdma.max_send", self.rdma.max_send)?;
        require_room("stack.transports.tcp.max_send", self.tcp.max_send)?;
        require_room("stack.transports.shared_memory.max_send", self.shared_memory.max_send)
    }

    /// The probes of transfers, as far as the loaded transports can reach them.
    pub fn probes(&self) -> impl Iterator<Item = Probe> {
        let has_nic = self
            .loaded
            .iter()
            .any(|kind| matches!(kind, TransportKind::Rdma | TransportKind::Ugni));
        let on_nic = has_nic.then_some([order::OVERTOOK, rdma::SOURCE_READ_LATE]);
        [request::LANDED_AFTER_COMPLETION, request::TORN, order::KEPT_IN_ORDER]
            .into_iter()
            .chain(on_nic.into_iter().flatten())
    }

    /// The names of the metrics that belong to transports which are not loaded.
    pub fn unloaded_metrics(&self) -> impl Iterator<Item = &'static str> {
        let names = ugni::Metrics::default().readings().map(|(name, _)| name);
        (!self.loaded.contains(&TransportKind::Ugni)).then_some(names).into_iter().flatten()
    }

    /// The probes that a loaded transport has to itself.
    pub fn device_probes(&self) -> impl Iterator<Item = Probe> {
        self.loaded.contains(&TransportKind::Ugni).then_some(ugni::PROBES).into_iter().flatten()
    }

    /// One trip of a small message on the slowest transport.
    pub(crate) fn slowest_trip(&self, fabric: &FabricSettings) -> Time {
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

/// The native interface of a device, which counts what that device does for any client.
pub(super) trait Provider: Any {
    fn add_metrics(&self, readings: Readings) -> Readings;
}

/// The transports that are loaded: where endpoints come from, and where memory is registered.
pub struct Network {
    /// In order of preference.
    transports: Vec<Rc<dyn Transport>>,
    emulation: EmulationSettings,
    /// What a library may use beside the transports, whichever of them are loaded.
    providers: Vec<Box<dyn Provider>>,
}

impl Network {
    pub(crate) fn new(host: &Host, fabric: &Rc<Fabric>, settings: &TransportSettings) -> Self {
        let (sim, nodes) = (&host.sim, host.placement.nodes);
        let driver = Rc::new(ugni::Driver::new(settings.ugni, fabric));
        let load = |kind: TransportKind| -> Rc<dyn Transport> {
            match kind {
                TransportKind::Loopback => {
                    Rc::new(SharedMemory::new(sim, settings.shared_memory, fabric).loopback())
                }
                TransportKind::SharedMemory => {
                    Rc::new(SharedMemory::new(sim, settings.shared_memory, fabric))
                }
                TransportKind::Ugni => ugni::Ugni::new(host, &driver),
                TransportKind::Rdma => Rc::new(Rdma::new(sim, &settings.rdma, fabric, nodes)),
                TransportKind::Tcp => Rc::new(Tcp::new(sim, settings.tcp, fabric)),
            }
        };
        let in_use = settings.in_use(nodes);
        let loaded = TransportKind::ALL.into_iter().filter(|kind| in_use.contains(kind));
        let transports = loaded.map(load).collect();
        let providers: Vec<Box<dyn Provider>> = vec![Box::new(ugni::Provider::new(driver))];
        Self { transports, emulation: settings.emulation, providers }
    }

    /// The native interface of a device, by its type, if the machine has that device.
    pub fn provider<T: Any>(&self) -> Option<&T> {
        self.providers.iter().find_map(|provider| (provider.as_ref() as &dyn Any).downcast_ref())
    }

    /// Adds what the devices have counted to `readings`.
    pub(crate) fn add_metrics(&self, readings: Readings) -> Readings {
        self.providers.iter().fold(readings, |readings, provider| provider.add_metrics(readings))
    }

    /// The same before a run, when every count is zero.
    pub(crate) fn add_initial_metrics(readings: Readings) -> Readings {
        readings.and(&ugni::Metrics::default().readings())
    }

    /// Opens every transport in `process`. It must do so once, before it uses any of them.
    pub fn open(&self, process: &Process) -> Result<(), OpenError> {
        self.transports.iter().try_for_each(|transport| transport.clone().open(process))
    }

    /// Whether some transport needs [`connect_to_all`](Self::connect_to_all) at start-up.
    pub fn connects_statically(&self) -> bool {
        self.transports.iter().any(|transport| transport.connects_statically())
    }

    /// Has those transports connect `process` to every other, whose addresses it must know.
    pub async fn connect_to_all(&self, process: &Process) {
        for transport in self.transports.iter().filter(|it| it.connects_statically()) {
            transport.clone().connect_to_all(process).await;
        }
    }

    /// Registers `len` bytes of `process` for remote access, as `fi_mr_reg` does. A peer reaches
    /// them as a [`Location::Registered`](crate::host::Location::Registered) with the key.
    pub fn register(&self, process: &Process, base: Address, len: u64) -> RemoteKey {
        let mut registrars = self.transports.iter().filter_map(|it| it.registrar(process));
        let registrar = if len > 0 { registrars.next() } else { None };
        process.host.regions.register(process, (base, len), 1, registrar)
    }

    /// Closes a region of `process`, so that its key is stale. What has been posted still lands.
    pub fn deregister(&self, process: &Process, key: RemoteKey) -> Result<(), AccessError> {
        process.host.regions.close(process, key)
    }

    /// The key of the newest region of `process` that holds `len` bytes at `base`, if any does.
    pub fn key_of(&self, process: &Process, base: Address, len: u64) -> Option<RemoteKey> {
        let regions = &process.host.regions;
        let holds = |key| regions.region(key).and_then(|it| it.require_inside(base, len)).is_ok();
        regions.find(process.rank(), holds)
    }

    /// The best transport with a native get, atomics, and a put that advertises at least `least`.
    pub fn offering_all_of_rdma(&self, least: Completion) -> Option<Capabilities> {
        let mut offers = self.transports.iter().map(|transport| transport.capabilities());
        offers.find(|offer| offer.put >= Some(least) && offer.get && offer.atomics.is_some())
    }

    /// Whether it has this transport.
    pub fn has(&self, kind: TransportKind) -> bool {
        self.transports.iter().any(|transport| transport.capabilities().kind == kind)
    }

    /// What the emulation by active messages says of its atomics.
    pub fn emulated_atomics(&self) -> AtomicScope {
        self.emulation.advertised_atomics
    }

    /// Notes that `rank` has not attached to the shared-memory queue of `peer`, so that it neither
    /// sends to that peer by shared memory nor polls for its messages.
    pub fn mark_unattached(&self, rank: Rank, peer: Rank) {
        let shared = self
            .transports
            .iter()
            .filter(|it| it.capabilities().kind == TransportKind::SharedMemory);
        shared.for_each(|transport| transport.mark_unattached(rank, peer));
    }

    /// An endpoint on the best `usable` transport that reaches `to`, if any does. The caller should
    /// have learnt the address of `to` first, as a real library must.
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
