//! Adding peers: the one source of endpoints.

use rankle_machine::host::Process;
use rankle_machine::pmix::{Effort, Scope};
use rankle_machine::transport::{Endpoint, TransportKind};
use rankle_observation::Rank;

use super::{Modex, PmlCheck, SlowPeer, Startup};
use crate::error::{Error, ErrorClass, Result};

/// The key of a rank's address on the fabric. The value is the number of its node.
const FABRIC_ADDRESS: &str = "btl.address";
/// The key that says that a rank's shared-memory queue is there to be attached. It has no value.
const SHARED_MEMORY: &str = "btl.sm";

impl Startup {
    pub(super) fn put_addresses(&self, process: &Process) {
        self.pmix().put(process, SHARED_MEMORY, &[], Scope::Local, 0);
        if self.settings.modex != Modex::InstantOn {
            let packed = self.settings.address_bytes.0.try_into().expect("it is at most 1 GiB");
            let address = process.node().0.to_le_bytes();
            self.pmix().put(process, FABRIC_ADDRESS, &address, Scope::Remote, packed);
        }
    }

    /// Whether add_procs is eager.
    pub(super) fn adds_everyone(&self) -> bool {
        self.placement().size < self.settings.add_procs_cutoff
    }

    /// What an eager add_procs does besides [`add_own_node`](Self::add_own_node).
    pub(super) async fn add_other_nodes(&self, process: &Process) -> Result {
        let node = process.node();
        let remote = self.placement().size - self.placement().ranks_on(node).len() as u32;
        if self.pmix().has_collected(node) && self.pml_check(node) != PmlCheck::EachPeer {
            // Every get would hit the shared store, so only their time is simulated.
            self.pmix().charge_lookups(process, remote.into());
            process.settle().await;
            return Ok(());
        }
        for peer in self.placement().ranks().filter(|&peer| !process.shares_node(peer)) {
            self.add_remote(process, peer).await?;
        }
        Ok(())
    }

    /// Reads the shared-memory addresses of the node's other ranks, as one step.
    pub(super) async fn add_own_node(&self, process: &Process) {
        let node = process.node();
        let pmix = self.pmix();
        if !pmix.all_have_committed(node) && self.settings.slow_peer == SlowPeer::Unreachable {
            return Box::pin(self.add_those_ready(process)).await;
        }
        pmix.await_commits(node).await;
        pmix.charge_lookups(process, self.placement().ranks_on(node).len() as u64 - 1);
        process.settle().await;
    }

    async fn add_those_ready(&self, process: &Process) {
        for peer in self.placement().ranks_on(process.node()) {
            if self.pmix().get(process, peer, SHARED_MEMORY, Effort::Immediate).await.is_none() {
                process.premise(|| format!("finds no address for {peer}, and takes it to be unreachable by shared memory"));
                self.network().mark_unattached(process.rank(), peer);
            }
        }
    }

    pub(super) async fn connect_statically(&self, process: &Process) -> Result {
        for peer in self.placement().ranks() {
            self.look_up(process, peer, |_| true).await?;
        }
        self.network().connect_to_all(process).await;
        Ok(())
    }

    async fn add_remote(&self, process: &Process, peer: Rank) -> Result {
        if self.settings.modex == Modex::InstantOn {
            self.pmix().charge_lookups(process, 1);
        } else if let Some(address) =
            self.pmix().get(process, peer, FABRIC_ADDRESS, Effort::Blocking).await
        {
            assert_eq!(
                *address,
                self.placement().node(peer).0.to_le_bytes(),
                "an address leads to its owner"
            );
        } else {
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
        let added = &self.added[from.rank().index()];
        if !from.shares_node(to)
            && !self.adds_everyone()
            && added.borrow().binary_search(&to).is_err()
        {
            Box::pin(self.add_remote(from, to)).await?;
            let mut added = added.borrow_mut();
            let place = added.partition_point(|&peer| peer < to);
            added.insert(place, to);
        }
        Ok(self.network().endpoint(from, to, usable))
    }
}
