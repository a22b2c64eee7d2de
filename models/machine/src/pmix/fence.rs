//! `PMIx_Fence`. A server waits for all its ranks, and then contributes once for the node.

use std::rc::Rc;

use rankle_sim_core::TaskId;

use super::Pmix;
use crate::daemon::Exchange;
use crate::fabric::Node;
use crate::host::Process;

/// What a fence does. Ranks should agree on whether it collects; the first node to be ready decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fence {
    /// It returns once every rank has entered it.
    Barrier,
    /// It also brings every node what the ranks had committed, as with `PMIX_COLLECT_DATA`.
    Collect,
    /// The same, but the caller does not wait for it, as with `PMIx_Fence_nb`.
    CollectInBackground,
}

/// A fence that some rank of a node has entered, and that has not ended there.
pub(super) struct OpenFence {
    /// How many of the job's came before it.
    number: u32,
    entered: u32,
    waiting: Vec<TaskId>,
}

impl Pmix {
    /// `PMIx_Fence` among all the ranks. Each rank's nth fence meets the nth of the others.
    pub async fn fence(self: &Rc<Self>, process: &Process, fence: Fence) {
        let daemon = self.daemons.on(process.node());
        self.daemons.serve(daemon).await;
        self.enter(process, fence);
        if fence != Fence::CollectInBackground {
            self.daemons.sim.park().await;
            self.daemons.serve(daemon).await;
        }
    }

    fn enter(self: &Rc<Self>, process: &Process, fence: Fence) {
        let (node, sim) = (process.node(), &self.daemons.sim);
        let number = self.store.borrow_mut().enter_fence(process.rank());
        let mut fences = self.servers[node.index()].fences.borrow_mut();
        let place = fences.iter().position(|open| open.number == number).unwrap_or_else(|| {
            // Most servers never have a second, and there may be a million servers.
            fences.reserve_exact(1);
            fences.push(OpenFence { number, entered: 0, waiting: Vec::new() });
            fences.len() - 1
        });
        let open = &mut fences[place];
        open.waiting.extend(sim.current().filter(|_| fence != Fence::CollectInBackground));
        open.entered += 1;
        if open.entered as usize == self.placement.ranks_on(node).len() {
            let daemon = self.daemons.on(node);
            sim.spawn(self.clone().contribute(daemon, number, fence));
            // A launcher with no ranks joins as soon as there is a fence to join.
            if node == Node(0) && daemon != 0 {
                sim.spawn(self.clone().contribute(0, number, fence));
            }
        }
    }

    async fn contribute(self: Rc<Self>, daemon: u32, number: u32, fence: Fence) {
        let (exchange, node) = (self.exchange(number, fence), self.daemons.serves(daemon));
        let own = node.filter(|_| exchange.collects()).map_or(0, |node| {
            let store = self.store.borrow();
            self.placement.ranks_on(node).map(|rank| store.remote_bytes(rank)).sum()
        });
        exchange.join(daemon, self.algorithm, own).await;
        let Some(server) = node.map(|node| &self.servers[node.index()]) else { return };
        if exchange.collects() {
            server.collected.update(|fences| fences.max(number + 1));
        }
        let mut fences = server.fences.borrow_mut();
        let place = fences.iter().position(|open| open.number == number);
        let ended = fences.remove(place.expect("a fence ends once on each node"));
        fences.shrink_to_fit();
        ended.waiting.into_iter().for_each(|rank| self.daemons.sim.wake(rank));
    }

    /// The daemons' side of a fence, for one more daemon.
    fn exchange(&self, number: u32, fence: Fence) -> Rc<Exchange> {
        let mut exchanges = self.exchanges.borrow_mut();
        let (exchange, absent) = exchanges.entry(number).or_insert_with(|| {
            (Exchange::new(&self.daemons, fence != Fence::Barrier), self.daemons.count())
        });
        let exchange = exchange.clone();
        *absent -= 1;
        if *absent == 0 {
            exchanges.swap_remove(&number);
        }
        exchange
    }
}
