//! A rank's life: `MPI_Init`, the program, and `MPI_Finalize` or an abort.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rankle_observation::{Call, Collective, ContextId};
use rankle_sim_core::{Map, Time};

use super::{Mpi, Scrutiny};
use crate::comm::Comm;
use crate::error::Result;
use crate::osc::Protocol;

type EndKind = (ContextId, [u32; 3], bool);

/// What the ranks of a job have in common.
pub(crate) struct Job {
    pub(super) protocol: Arc<dyn Protocol>,
    pub(crate) scrutiny: Scrutiny,
    /// The program's timings, and the bytes moved in them.
    pub(crate) samples: RefCell<(Vec<Time>, u64)>,
    /// How many ends of partitioned transfers there have been before the latest: by communicator, by
    /// the seats of the owner and its peer and the tag, and by whether they send.
    pub(super) partitioned_ends: RefCell<Map<EndKind, u64>>,
    finalizing: Cell<u32>,
    /// How many ranks have returned from `MPI_Finalize`, and when the last one did.
    pub(crate) finished: Cell<(u32, Time)>,
}

impl Job {
    pub(crate) fn new(protocol: Arc<dyn Protocol>, scrutiny: Scrutiny) -> Self {
        let (samples, partitioned_ends, finalizing, finished) = Default::default();
        Self { protocol, scrutiny, samples, partitioned_ends, finalizing, finished }
    }

    /// Starts the rank of `world` at `start`. Its `life` must call `init` and `finalize`.
    pub(crate) fn launch<F>(
        self: &Rc<Self>,
        world: Comm,
        start: Time,
        life: impl FnOnce(Mpi) -> F + 'static,
    ) where
        F: Future<Output = Result> + 'static,
    {
        let mpi = Mpi { job: self.clone(), world };
        mpi.process().sim().clone().spawn(async move {
            mpi.process().sim().sleep_until(start).await;
            if let Err(error) = life(mpi.clone()).await {
                mpi.abort(&error);
            }
        });
    }
}

impl Mpi {
    /// Runs `program` between `MPI_Init` and `MPI_Finalize`.
    #[expect(clippy::manual_async_fn, reason = "an async fn would hold its arguments twice")]
    pub fn live<F: Future<Output = Result>>(
        self,
        program: Rc<impl Fn(Mpi) -> F>,
    ) -> impl Future<Output = Result> {
        async move {
            self.init().await?;
            // Boxed, so that a rank is small until it gets here.
            Box::pin(program(self.clone())).await?;
            self.join_all().await?;
            self.finalize().await
        }
    }

    /// `MPI_Init`.
    pub async fn init(&self) -> Result {
        let startup = &self.world.messaging().startup;
        self.call(Call::Local("MPI_Init"), async || startup.init(self.process()).await).await
    }

    /// Counts the rank as finished, as `MPI_Finalize` does. One that never calls `MPI_Init` needs that too.
    pub fn count_as_finished(&self) {
        self.job.finished.update(|(ranks, _)| (ranks + 1, self.time()));
    }

    /// Waits for every rank, making progress meanwhile. As in Open MPI, the ranks meet out of band.
    pub async fn finalize(&self) -> Result {
        let (job, process) = (&self.job, self.process());
        let call = Call::Collective(
            Collective::Finalize,
            self.world.context(),
            self.world.group().clone(),
        );
        let meet = async || {
            job.finalizing.update(|ranks| ranks + 1);
            if job.finalizing.get() == self.size() {
                self.world.group().members().for_each(|rank| process.peer(rank).wake());
            }
            // Every rank comes to wait here, and few have anything to do meanwhile.
            while job.finalizing.get() < self.size() {
                if process.has_work() {
                    Box::pin(process.progress()).await;
                } else {
                    process.idle().await;
                }
            }
            Ok(())
        };
        self.call(call, meet).await?;
        self.count_as_finished();
        Ok(())
    }
}
