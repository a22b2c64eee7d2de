//! A node's PMIx server: commits and fences.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rankle_machine::fabric::Node;
use rankle_machine::host::Process;
use rankle_observation::Rank;
use rankle_sim_core::{Map, TaskId, Time};

use super::exchange::Exchange;
use super::store::Blob;
use super::{Modex, Startup};

/// The two fences of `MPI_Init`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fence {
    Modex,
    Closing,
}

/// The server's one record of a remote rank, whatever the key.
pub(super) enum Tracker {
    /// With the requests that have joined the first.
    Fetching(Vec<TaskId>),
    Cached,
    /// The last fetch ended after this time-out. The next request tries again.
    Failed(Time),
}

#[derive(Default)]
pub(super) struct Server {
    pub(super) committed: Cell<usize>,
    /// Requests that wait for a rank of the node to commit, or with `None` for all of them.
    pub(super) parked: RefCell<Vec<(Option<Rank>, TaskId)>>,
    /// For each fence, how many ranks have entered and those that wait for its end.
    fences: [RefCell<(usize, Vec<TaskId>)>; 2],
    /// Whether a fence has brought every rank's data.
    pub(super) has_everything: Cell<bool>,
    pub(super) trackers: RefCell<Map<Rank, Tracker>>,
}

impl Startup {
    /// `PMIx_Commit`.
    pub(super) async fn commit(&self, process: &Process, blob: Blob) {
        let (node, rank) = (process.node(), process.rank());
        self.daemons.serve(self.daemons.on(node)).await;
        process.note(None, || "commits its keys to PMIx".into());
        self.clients[rank.index()].committed.set(Some(blob));
        let server = &self.servers[node.index()];
        server.committed.update(|ranks| ranks + 1);
        let all = server.committed.get() == self.placement.ranks_on(node).len();
        let mut parked = server.parked.borrow_mut();
        let due =
            parked.extract_if(.., |(awaited, _)| awaited.map_or(all, |awaited| awaited == rank));
        due.for_each(|(_, request)| self.daemons.sim.wake(request));
    }

    /// `PMIx_Fence`. The server waits for all its ranks, and then contributes once for the node.
    pub(super) async fn fence(self: &Rc<Self>, process: &Process, fence: Fence) {
        let (node, sim) = (process.node(), &self.daemons.sim);
        let daemon = self.daemons.on(node);
        self.daemons.serve(daemon).await;
        let blocks = fence == Fence::Closing || self.settings.modex != Modex::Background;
        let entered = {
            let (entered, waiting) =
                &mut *self.servers[node.index()].fences[fence as usize].borrow_mut();
            waiting.extend(sim.current().filter(|_| blocks));
            *entered += 1;
            *entered
        };
        if entered == self.placement.ranks_on(node).len() {
            sim.spawn(self.clone().contribute(daemon, fence));
            // A launcher with no ranks joins as soon as there is a fence to join.
            if node == Node(0) && daemon != 0 {
                sim.spawn(self.clone().contribute(0, fence));
            }
        }
        if blocks {
            sim.park().await;
            self.daemons.serve(daemon).await;
        }
    }

    async fn contribute(self: Rc<Self>, daemon: u32, fence: Fence) {
        let collects =
            fence == Fence::Modex && matches!(self.settings.modex, Modex::Full | Modex::Background);
        let new = || Exchange::new(&self.daemons, collects.then(|| self.modex.clone()));
        let exchange = self.exchanges[fence as usize].get_or_init(new);
        if collects {
            let before = self.bytes_before.get_or_init(|| self.running_totals());
            exchange.allgather(daemon, self.settings.fence, |daemon| before[daemon as usize]).await;
        } else {
            exchange.up_and_down(daemon, 0, 0).await;
        }
        let Some(server) = self.daemons.serves(daemon).map(|node| &self.servers[node.index()])
        else {
            return;
        };
        server.has_everything.update(|had| had || collects);
        server.fences[fence as usize]
            .take()
            .1
            .into_iter()
            .for_each(|rank| self.daemons.sim.wake(rank));
    }

    /// For each daemon, the bytes that all those before it will contribute to the modex.
    fn running_totals(&self) -> Vec<u64> {
        let bytes = |rank| self.staged(rank).remote_bytes(self.settings.address_bytes.0);
        let own = |daemon| {
            self.daemons
                .serves(daemon)
                .map_or(0, |node| self.placement.ranks_on(node).map(bytes).sum())
        };
        let totals = (0..self.daemons.tree.size).scan(0, |total, daemon| {
            *total += own(daemon);
            Some(*total)
        });
        [0].into_iter().chain(totals).collect()
    }
}
