//! Collective calls.

use rankle_observation::{Buffer, Call, Collective, Element, ReduceOp};

use super::{Mpi, Request};
use crate::comm::Comm;
use crate::error::{ErrorClass, Result, require};

impl Mpi {
    /// Makes `body`, which uses the runtime's own collectives on `comm`, a call of `function`.
    pub async fn collectively<T>(
        &self,
        (function, root): (&'static str, Option<u32>),
        comm: &Comm,
        body: impl AsyncFnOnce() -> Result<T>,
    ) -> Result<T> {
        self.call(collective(Collective::Other(function, root), comm), body).await
    }

    /// `MPI_Ibarrier`.
    pub async fn ibarrier(&self, comm: &Comm) -> Result<Request> {
        let call = collective(Collective::Other("MPI_Ibarrier", None), comm);
        let counter = self.call(call.clone(), async || comm.start_barrier().await).await?;
        Ok(Request { call, counter, receive: None })
    }

    /// `MPI_Barrier`.
    pub async fn barrier(&self, comm: &Comm) -> Result {
        self.call(collective(Collective::Barrier, comm), async || comm.barrier().await).await
    }

    /// `MPI_Comm_split`. A `color` of `None` is `MPI_UNDEFINED`, and [`node`](Self::node) as the
    /// color splits by shared memory.
    pub async fn comm_split(
        &self,
        color: Option<u32>,
        key: i64,
        comm: &Comm,
    ) -> Result<Option<Comm>> {
        self.call(collective(Collective::CommSplit, comm), async || comm.split(color, key).await)
            .await
    }

    /// `MPI_Allreduce`, in place.
    pub async fn allreduce(&self, buffer: &Buffer, op: ReduceOp, comm: &Comm) -> Result {
        let element = buffer.layout.element();
        self.validate("MPI_Allreduce", || {
            self.require_buffer(buffer).and(require_reduction(op, element))
        })?;
        let reduce = async || {
            let mut data = self.process().pack(buffer);
            comm.allreduce(&mut data, element, op).await?;
            self.process().unpack(&data, buffer);
            Ok(())
        };
        self.call(collective(Collective::Allreduce, comm), reduce).await
    }
}

pub(super) fn collective(kind: Collective, comm: &Comm) -> Call {
    Call::Collective(kind, comm.context(), comm.group().clone())
}

pub fn require_reduction(op: ReduceOp, element: Element) -> Result {
    require(!matches!(op, ReduceOp::Replace | ReduceOp::NoOp), ErrorClass::Op, || {
        format!("{op} is for one-sided calls only")
    })?;
    require_op(op, element)
}

pub(super) fn require_op(op: ReduceOp, element: Element) -> Result {
    require(op.applies_to(element), ErrorClass::Op, || {
        format!("{op:?} is not defined on {element:?}")
    })
}
