//! Launch and wire-up: the daemons, PMIx, the choice of a PML, and how a rank learns an address.

mod daemon;
mod exchange;
mod get;
mod launch;
mod pml;
mod pml_settings;
mod server;
mod settings;
mod store;
mod tree;
mod wire_up;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use rankle_sim_core::{Probe, Site, Time};
use smallvec::SmallVec;

pub use pml_settings::{Pml, PmlCheck, PmlCheckers, PmlPriorities, PmlSettings};
pub use settings::{
    ClosingBarrier, DaemonSettings, FenceAlgorithm, Launcher, LocalTargets, MissingKey, Modex,
    PmixSettings, Refusal, Routing, SlowPeer, StartupSettings,
};

use crate::error::Result;
use crate::outcome::Metrics;
use daemon::{DaemonTraffic, Daemons};
use exchange::Exchange;
use rankle_machine::fabric::Fabric;
use rankle_machine::host::{Host, Placement, Process};
use rankle_machine::transport::Network;
use rankle_observation::Rank;
use server::{Fence, Server};
use store::{Blob, Key, Scope};

pub(crate) const FETCH_PROBES: [Probe; 3] =
    [get::AWAITED_COMMIT, get::JOINED_FETCH, daemon::CONNECTIONS_CROSSED];

static OPEN: Site = Site::new("open", "is held back, while it opens its components,");

/// The phases of start-up, in order.
#[derive(Clone, Copy)]
enum Phase {
    Launch,
    Open,
    Modex,
    AddProcs,
    Barrier,
}

/// A rank, as PMIx knows it.
#[derive(Default)]
struct Client {
    committed: Cell<Option<Blob>>,
    /// The remote peers that it has added at first contact, in order.
    added: RefCell<SmallVec<[Rank; 4]>>,
}

pub(crate) struct Startup {
    settings: StartupSettings,
    placement: Placement,
    pub(crate) network: Network,
    daemons: Rc<Daemons>,
    servers: Vec<Server>,
    clients: Vec<Client>,
    /// The daemons' side of each [`Fence`].
    exchanges: [OnceCell<Rc<Exchange>>; 2],
    bytes_before: OnceCell<Vec<u64>>,
    /// Messages that carry or ask for ranks' keys, each counted once from end to end.
    modex: Rc<DaemonTraffic>,
    fetches: Cell<u64>,
    /// When a rank last finished each [`Phase`].
    phase_ends: [Cell<Time>; 5],
}

impl Startup {
    /// The daemons talk over `management`.
    pub(crate) fn new(
        host: &Host,
        settings: &StartupSettings,
        network: Network,
        management: Rc<Fabric>,
    ) -> Self {
        let placement = &host.placement;
        Self {
            settings: settings.clone(),
            placement: placement.clone(),
            network,
            daemons: Rc::new(Daemons::new(
                &host.sim,
                settings.daemons,
                placement.nodes,
                management,
            )),
            servers: (0..placement.nodes).map(|_| Server::default()).collect(),
            clients: placement.ranks().map(|_| Client::default()).collect(),
            exchanges: Default::default(),
            bytes_before: OnceCell::new(),
            modex: Rc::default(),
            fetches: Cell::new(0),
            phase_ends: Default::default(),
        }
    }

    /// The body of `MPI_Init`.
    pub(crate) async fn init(self: &Rc<Self>, process: &Process) -> Result {
        let finish = |phase: Phase| self.phase_ends[phase as usize].set(process.sim().now());
        finish(Phase::Launch);

        let opening = self.settings.pml.open * self.viable_pmls(process.node()).len() as u64;
        self.network.open(process)?;
        process.charge(opening + process.delay(&OPEN, self.settings.daemons.fork));
        process.settle().await;
        self.commit(process, self.staged(process.rank())).await;
        finish(Phase::Open);

        if !matches!(self.settings.modex, Modex::Direct | Modex::InstantOn) {
            self.fence(process, Fence::Modex).await;
        }
        finish(Phase::Modex);

        self.check_pml_at_init(process).await?;
        self.add_procs(process).await?;
        if self.network.connects_statically() {
            Box::pin(self.connect_statically(process)).await?;
        }
        finish(Phase::AddProcs);

        if self.settings.closing_barrier == ClosingBarrier::Awaited {
            self.fence(process, Fence::Closing).await;
        }
        finish(Phase::Barrier);
        Ok(())
    }

    /// What `rank` puts.
    fn staged(&self, rank: Rank) -> Blob {
        let mut blob = Blob::default();
        blob.put(Key::SharedMemoryAddress, Scope::Local);
        if self.settings.modex != Modex::InstantOn {
            blob.put(Key::FabricAddress, Scope::Remote);
        }
        blob.pml = self.pml(self.placement.node(rank));
        self.pml_scope(rank).into_iter().for_each(|scope| blob.put(Key::Pml, scope));
        blob
    }

    /// What start-up cost. A phase lasts from when the last rank finished the one before until the
    /// last rank finishes it, so the phases add up to the whole.
    pub(crate) fn metrics(&self) -> Metrics {
        let mut init_time_ns = 0;
        let [launch, open, modex, add_procs, barrier] = self.phase_ends.each_ref().map(|end| {
            let phase = end.get().as_ns().saturating_sub(init_time_ns);
            init_time_ns += phase;
            phase
        });
        let ugni = self
            .network
            .provider::<rankle_machine::transport::ugni::Provider>()
            .expect("every machine has the GNI provider")
            .metrics();
        Metrics {
            init_time_ns,
            launch_time_ns: launch,
            open_time_ns: open,
            modex_time_ns: modex,
            add_procs_time_ns: add_procs,
            barrier_time_ns: barrier,
            modex_messages: self.modex.messages.get(),
            modex_bytes: self.modex.bytes.get(),
            direct_fetches: self.fetches.get(),
            daemon_messages: self.daemons.traffic.messages.get(),
            daemon_bytes: self.daemons.traffic.bytes.get(),
            deepest_server_queue: self.daemons.deepest_queue.get(),
            datagrams: ugni.datagrams,
            datagrams_after_init: ugni.datagrams_after_init,
            mailbox_bytes: ugni.mailbox_bytes,
            queue_overruns: ugni.queue_overruns,
            registrations: ugni.registrations,
            registration_time_ns: ugni.registration_time_ns,
            cache_hits: ugni.cache_hits,
            cache_evictions: ugni.cache_evictions,
            ..Metrics::default()
        }
    }
}
