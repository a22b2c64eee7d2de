//! Open MPI's osc/rdma: one-sided communication straight on the transports.
//!
//! Every synchronisation starts with a *drain*, which waits for completions and sends nothing. So
//! the whole protocol assumes that a completed transfer has been delivered.

mod peers;
mod selection;
mod settings;

use std::rc::Rc;

use async_trait::async_trait;

pub use settings::{Accelerated, Alternates, CpuAtomics, OscRdmaSettings, StateRoute};

use super::peer::Peer;
use super::pscw::Pscw;
use super::{Assertion, Flavor, Osc, Protocol, Region};
use crate::comm::Comm;
use crate::error::Result;
use crate::observation::{Group, Operation, Rank};
use crate::transport::Counter;
use peers::Peers;

#[async_trait(?Send)]
impl Protocol for OscRdmaSettings {
    async fn create(&self, comm: Comm, flavor: Flavor, region: Region) -> Result<Box<dyn Osc>> {
        let peers = Peers::new(*self, &comm, flavor, region).await?;
        let pscw = Pscw::new(&comm, peers.own_state());
        Ok(Box::new(Window { comm, peers, pscw, outstanding: Counter::default() }))
    }
}

struct Window {
    comm: Comm,
    peers: Peers,
    pscw: Pscw,
    outstanding: Counter,
}

impl Window {
    /// Makes progress at least once, and until `counter` has no transfer outstanding.
    async fn drain(&self, counter: &Counter) {
        self.comm.process().progress().await;
        self.comm.process().progress_until(|| counter.is_drained()).await;
    }

    async fn peer(&self, member: Rank) -> Result<Rc<Peer>> {
        self.peers.get(self.comm.group().position(member).unwrap_or_default()).await
    }
}

#[async_trait(?Send)]
impl Osc for Window {
    async fn access(&self, operation: &Rc<Operation>) -> Result {
        let peer = self.peers.get(operation.target_rank).await?;
        peer.transfer(operation, peer.locate(operation)?, &self.outstanding).await
    }

    async fn free(&self) -> Result {
        self.comm.barrier().await
    }

    async fn fence(&self, _: &[Assertion]) -> Result {
        self.drain(&self.outstanding).await;
        self.comm.barrier().await
    }

    async fn post(&self, origins: &Group, assertions: &[Assertion]) -> Result {
        self.pscw.expose();
        if !assertions.contains(&Assertion::NoCheck) {
            for origin in origins.members() {
                self.pscw.post_to(&*self.peer(origin).await?).await?;
            }
        }
        Ok(())
    }

    async fn start(&self, targets: &Group, assertions: &[Assertion]) -> Result {
        if !assertions.contains(&Assertion::NoCheck) {
            self.pscw.await_posts(targets).await;
        }
        Ok(())
    }

    async fn complete(&self, targets: &Group) -> Result {
        self.drain(&self.outstanding).await;
        for target in targets.members() {
            self.pscw.complete_to(&*self.peer(target).await?).await?;
        }
        Ok(())
    }

    async fn wait(&self, origins: &Group) -> Result {
        self.pscw.wait(origins).await;
        Ok(())
    }
}
