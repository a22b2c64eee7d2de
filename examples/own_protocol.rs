//! A one-sided protocol of one's own, judged by the stock checkers.
//!
//! It offers put, get and fence. Its author wonders whether a fence may start its barrier first, to
//! overlap it with the transfers. This program is rankle's command line with that protocol in it:
//!
//! ```sh
//! cargo run --example own_protocol -- explore fence-halo
//! cargo run --example own_protocol -- explore fence-halo --set protocol=drain-first
//! ```

use std::process::ExitCode;
use std::rc::Rc;

use rankle::protocol::{
    Action, Counter, Flavor, Location, Operation, Osc, Protocol, Region, async_trait,
};
use rankle::settings::TransportKind;
use rankle::{Assertion, Comm, Error, ErrorClass, OperationKind, Result};

/// The one design choice.
#[derive(Debug, Clone, Copy)]
enum Fence {
    BarrierThenDrain,
    DrainThenBarrier,
}

struct Window {
    fence: Fence,
    comm: Comm,
    regions: Rc<[Region]>,
    outstanding: Counter,
}

#[async_trait(?Send)]
impl Protocol for Fence {
    fn name(&self) -> &str {
        match self {
            Self::BarrierThenDrain => "barrier-first",
            Self::DrainThenBarrier => "drain-first",
        }
    }

    async fn create(&self, comm: Comm, _: Flavor, region: Region) -> Result<Box<dyn Osc>> {
        let regions = comm.allgather(region, 24).await?;
        Ok(Box::new(Window { fence: *self, comm, regions, outstanding: Counter::default() }))
    }
}

impl Window {
    async fn drain(&self) {
        self.comm.process().progress_until(|| self.outstanding.is_drained()).await;
    }
}

#[async_trait(?Send)]
impl Osc for Window {
    async fn access(&self, operation: &Rc<Operation>) -> Result {
        let (buffer, action): (_, fn(Location, u64) -> Action) = match &operation.kind {
            OperationKind::Put { origin } => (origin, Action::Put),
            OperationKind::Get { result } => (result, Action::Get),
            _ => return Err(Error::runtime(ErrorClass::Unsupported, "only put and get")),
        };
        let (rank, layout) = (operation.target_rank, &operation.target_buffer.layout);
        let address = self.regions[rank as usize].locate(operation.displacement, layout.extent());
        let address =
            address.ok_or_else(|| Error::runtime(ErrorClass::RmaRange, "outside the window"))?;
        let endpoint = self.comm.connect(rank, |kind| kind == TransportKind::Rdma).await?;
        for (here, there, len) in buffer.layout.zip(layout) {
            let local = Location::Application(self.comm.process().rank(), buffer.address + here);
            let remote = Location::Application(self.comm.member(rank)?, address + there);
            endpoint.start(action(local, len), remote, Some(operation), &self.outstanding);
        }
        Ok(())
    }

    async fn fence(&self, _: &[Assertion]) -> Result {
        if let Fence::DrainThenBarrier = self.fence {
            self.drain().await;
        }
        self.comm.barrier().await?;
        self.drain().await;
        Ok(())
    }

    async fn free(&self) -> Result {
        self.comm.barrier().await
    }
}

fn main() -> ExitCode {
    rankle::scenarios::register_protocol(Fence::DrainThenBarrier);
    rankle::cli::main_with_protocol(Fence::BarrierThenDrain)
}
