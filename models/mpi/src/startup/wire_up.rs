//! Adding peers: the one source of endpoints.

use rankle_machine::host::Process;
use rankle_machine::transport::{Endpoint, TransportKind};
use rankle_observation::Rank;

use super::get::Effort;
use super::store::Key;
use super::{Modex, PmlCheck, SlowPeer, Startup};
use crate::error::{Error, ErrorClass, Result};

impl Startup {
    /// Whether add_procs is eager.
    pub(super) fn adds_everyone(&self) -> bool {
        self.placement.size < self.settings.add_procs_cutoff
    }

    /// The add_procs of `MPI_Init`.
    pub(super) async fn add_procs(&self, process: &Process) -> Result {
        self.add_own_node(process).await;
        if !self.adds_everyone() {
            return Ok(());
        }
        let (node, remote) = (
            process.node(),
            self.placement.size - self.placement.ranks_on(process.node()).len() as u32,
        );
        if self.servers[node.index()].has_everything.get()
            && self.pml_check(node) != PmlCheck::EachPeer
        {
            // Every get would hit the shared store, so only their time is simulated.
            process.charge(self.settings.pmix.lookup * remote.into());
            process.settle().await;
            return Ok(());
        }
        for peer in self.placement.ranks().filter(|&peer| !process.shares_node(peer)) {
            self.add_remote(process, peer).await?;
        }
        Ok(())
    }

    /// Reads the shared-memory addresses of the node's other ranks, as one step.
    async fn add_own_node(&self, process: &Process) {
        let node = process.node();
        let (server, neighbours) = (&self.servers[node.index()], self.placement.ranks_on(node));
        if server.committed.get() < neighbours.len()
            && self.settings.slow_peer == SlowPeer::Unreachable
        {
            for peer in neighbours {
                if self
                    .get(process, peer, Key::SharedMemoryAddress, Effort::Immediate)
                    .await
                    .is_none()
                {
                    process.premise(|| format!("finds no address for {peer}, and takes it to be unreachable by shared memory"));
                    self.network.mark_unattached(process.rank(), peer);
                }
            }
            return;
        }
        if server.committed.get() < neighbours.len() {
            self.park_at(node, None).await;
        }
        process.charge(self.settings.pmix.lookup * (neighbours.len() as u64 - 1));
        process.settle().await;
    }

    pub(super) async fn connect_statically(&self, process: &Process) -> Result {
        for peer in self.placement.ranks() {
            self.look_up(process, peer, |_| true).await?;
        }
        self.network.connect_to_all(process).await;
        Ok(())
    }

    async fn add_remote(&self, process: &Process, peer: Rank) -> Result {
        if self.settings.modex == Modex::InstantOn {
            process.charge(self.settings.pmix.lookup);
        } else if self.get(process, peer, Key::FabricAddress, Effort::Blocking).await.is_none() {
            return Err(Error::runtime(
                ErrorClass::Intern,
                format!("it cannot learn the address of {peer}"),
            ));
        }
        if self.pml_check(process.node()) == PmlCheck::EachPeer {
            self.check_pml_of(process, peer).await?;
        }
        Ok(())
    }

    /// An endpoint on the best `usable` transport that reaches `to`, if any does. The first contact
    /// with a rank of another node waits for its address, and makes no progress meanwhile.
    pub(crate) async fn look_up(
        &self,
        from: &Process,
        to: Rank,
        usable: impl Fn(TransportKind) -> bool,
    ) -> Result<Option<Endpoint>> {
        let added = &self.clients[from.rank().index()].added;
        if !from.shares_node(to)
            && !self.adds_everyone()
            && added.borrow().binary_search(&to).is_err()
        {
            Box::pin(self.add_remote(from, to)).await?;
            let mut added = added.borrow_mut();
            let place = added.partition_point(|&peer| peer < to);
            added.insert(place, to);
        }
        Ok(self.network.endpoint(from, to, usable))
    }
}
