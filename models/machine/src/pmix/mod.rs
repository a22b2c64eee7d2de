//! PMIx: a store of bytes, through which the processes of a job learn each other's addresses.
//!
//! A process [puts](Pmix::put) values under keys, and [commits](Pmix::commit) them to the server
//! inside its node's daemon. Another node has them once a [fence](Pmix::fence) has collected them,
//! or once a [get](Pmix::get) has fetched them. No call here makes progress on the transports.

mod fence;
mod get;
mod settings;
mod store;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rankle_observation::Rank;
use rankle_sim_core::{Map, Probe, TaskId};

pub use fence::Fence;
pub use get::Effort;
pub use settings::{LocalTargets, MissingKey, PmixSettings};
pub use store::Scope;

use crate::daemon::{self, Daemons, Exchange, FenceAlgorithm};
use crate::fabric::Node;
use crate::host::{Placement, Process};
use fence::OpenFence;
use get::Tracker;
use store::Store;

const AWAITED_COMMIT: Probe = Probe::new("a get waited for its target to commit");

/// The probes that only a fetch on demand can reach.
pub const FETCH_PROBES: [Probe; 3] =
    [AWAITED_COMMIT, get::JOINED_FETCH, daemon::CONNECTIONS_CROSSED];

/// The PMIx server of one node.
#[derive(Default)]
struct Server {
    /// How many of its ranks have made a commit.
    committed: Cell<u32>,
    /// How many of the job's fences there have been, up to the last that brought it data.
    collected: Cell<u32>,
    /// Requests that wait for a rank of the node to commit, or with `None` for all of them.
    parked: RefCell<Vec<(Option<Rank>, TaskId)>>,
    fences: RefCell<Vec<OpenFence>>,
}

/// The PMIx clients and servers of a job.
pub struct Pmix {
    settings: PmixSettings,
    algorithm: FenceAlgorithm,
    placement: Placement,
    daemons: Rc<Daemons>,
    servers: Vec<Server>,
    /// What each server knows of each remote rank that it has been asked for.
    trackers: RefCell<Map<(Node, Rank), Tracker>>,
    store: RefCell<Store>,
    /// The daemons' side of each fence that is under way, with how many are still to join it.
    exchanges: RefCell<Map<u32, (Rc<Exchange>, u32)>>,
}

impl Pmix {
    pub(crate) fn new(
        settings: PmixSettings,
        algorithm: FenceAlgorithm,
        placement: &Placement,
        daemons: &Rc<Daemons>,
    ) -> Self {
        Self {
            settings,
            algorithm,
            placement: placement.clone(),
            daemons: daemons.clone(),
            servers: (0..placement.nodes).map(|_| Server::default()).collect(),
            trackers: RefCell::default(),
            store: RefCell::new(Store::new(placement.size)),
            exchanges: RefCell::default(),
        }
    }

    /// `PMIx_Put`: stages `value` under `key` until the next commit. The entry takes `packed_bytes`
    /// in the messages of the daemons, key and framing included.
    ///
    /// # Panics
    ///
    /// If the values of the whole job come to 4 GiB.
    pub fn put(&self, process: &Process, key: &str, value: &[u8], scope: Scope, packed_bytes: u32) {
        self.store.borrow_mut().put(process.rank(), key, value, scope, packed_bytes);
    }

    /// `PMIx_Commit`: hands what has been put to the node's server.
    pub async fn commit(&self, process: &Process) {
        let (node, rank) = (process.node(), process.rank());
        self.daemons.serve(self.daemons.on(node)).await;
        process.note(None, || "commits its keys to PMIx".into());
        let server = &self.servers[node.index()];
        let is_first = self.store.borrow_mut().commit(rank);
        server.committed.update(|ranks| ranks + u32::from(is_first));
        let all = self.all_have_committed(node);
        let mut parked = server.parked.borrow_mut();
        let due = parked.extract_if(.., |(awaited, _)| awaited.map_or(all, |it| it == rank));
        due.for_each(|(_, request)| self.daemons.sim.wake(request));
        if parked.is_empty() {
            parked.shrink_to_fit();
        }
    }

    /// Whether every rank of `node` has made a commit.
    pub fn all_have_committed(&self, node: Node) -> bool {
        self.servers[node.index()].committed.get() as usize == self.placement.ranks_on(node).len()
    }

    /// Waits until they have. It stands for a blocking get from each of them, and costs nothing.
    pub async fn await_commits(&self, node: Node) {
        if !self.all_have_committed(node) {
            self.park(node, None).await;
        }
    }

    /// Whether a fence has brought `node` the data of every rank.
    pub fn has_collected(&self, node: Node) -> bool {
        self.servers[node.index()].collected.get() > 0
    }

    /// Sends the daemon of `target` an empty message of the modex, and returns when that daemon
    /// has both the message and a commit from `target`.
    pub async fn notify(&self, process: &Process, target: Rank) {
        self.send(self.daemons.on(process.node()), self.daemon_of(target), 0).await;
        self.await_commit(target).await;
    }

    fn daemon_of(&self, rank: Rank) -> u32 {
        self.daemons.on(self.placement.node(rank))
    }

    /// A message of the modex, from one daemon to another.
    async fn send(&self, from: u32, to: u32, bytes: u64) {
        self.daemons.count_modex_message(bytes);
        self.daemons.send(from, to, bytes).await;
    }

    /// Waits for the first commit of `target`.
    async fn await_commit(&self, target: Rank) {
        while self.store.borrow().last_commit(target).is_none() {
            AWAITED_COMMIT.reach(&self.daemons.sim);
            self.park(self.placement.node(target), Some(target)).await;
        }
    }

    /// Parks the running request until `target` commits, or with `None` every rank of `node`.
    fn park(&self, node: Node, target: Option<Rank>) -> impl Future<Output = ()> + use<> {
        let sim = &self.daemons.sim;
        let request = sim.current().expect("only a task can wait");
        self.servers[node.index()].parked.borrow_mut().push((target, request));
        sim.park()
    }
}
