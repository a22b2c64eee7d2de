//! A protocol of put and fence, with a mistake that makes it panic.

use std::rc::Rc;

use rankle::protocol::{
    Action, Counter, Flavor, Location, Operation, Osc, Protocol, Region, async_trait,
};
use rankle::settings::TransportKind;
use rankle::{Assertion, Comm, OperationKind, Result};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fault {
    /// It indexes past its table in every schedule.
    MiscountsRanks,
    /// Its assertion holds in the nominal schedule, and fails when a put is delayed.
    AssumesFastPuts,
}

struct Window {
    fault: Fault,
    comm: Comm,
    regions: Rc<[Region]>,
    outstanding: Counter,
}

#[async_trait(?Send)]
impl Protocol for Fault {
    fn name(&self) -> &str {
        match self {
            Self::MiscountsRanks => "miscounts",
            Self::AssumesFastPuts => "assumes",
        }
    }

    async fn create(&self, comm: Comm, _: Flavor, region: Region) -> Result<Box<dyn Osc>> {
        let regions = comm.allgather(region, 24).await?;
        Ok(Box::new(Window { fault: *self, comm, regions, outstanding: Counter::default() }))
    }
}

#[async_trait(?Send)]
impl Osc for Window {
    async fn access(&self, operation: &Rc<Operation>) -> Result {
        let OperationKind::Put { origin } = &operation.kind else { unreachable!("only puts") };
        let (rank, layout) = (operation.target_rank, &operation.target_buffer.layout);
        let region = self.regions[rank as usize + usize::from(self.fault == Fault::MiscountsRanks)];
        let address = region.locate(operation.displacement, layout.extent()).expect("in range");
        let endpoint = self.comm.connect(rank, |kind| kind == TransportKind::Rdma).await?;
        for (here, there, len) in origin.layout.zip(layout) {
            let local = Location::Application(self.comm.process().rank(), origin.address + here);
            let remote = Location::Application(self.comm.member(rank)?, address + there);
            endpoint.start(Action::Put(local, len), remote, Some(operation), &self.outstanding);
        }
        Ok(())
    }

    async fn fence(&self, _: &[Assertion]) -> Result {
        for _ in 0..8 {
            self.comm.barrier().await?;
        }
        assert!(self.outstanding.is_drained(), "eight barriers outlast any put");
        self.comm.barrier().await
    }

    async fn free(&self) -> Result {
        self.comm.barrier().await
    }
}
