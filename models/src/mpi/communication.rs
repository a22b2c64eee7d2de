//! Two-sided and collective calls.

use super::Mpi;
use crate::comm::Comm;
use crate::error::{ErrorClass, Result, require};
use crate::observation::{Buffer, Call, Collective, Element, Envelope, Observation, ReduceOp};

/// What a receive got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The sender's rank in the communicator.
    pub source: u32,
    /// The message's tag.
    pub tag: u32,
    /// The message's length.
    pub bytes: u64,
}

impl Mpi {
    /// `MPI_Send`.
    pub async fn send(&self, buffer: &Buffer, to: u32, tag: u32, comm: &Comm) -> Result {
        let peer =
            self.validate("MPI_Send", || self.require_buffer(buffer).and(comm.member(to)))?;
        let envelope =
            Envelope { context: comm.context(), from: self.process().rank(), to: peer, tag };
        self.call(Call::Send(envelope), async || comm.send(buffer, to, tag).await).await
    }

    /// `MPI_Recv`. `None` stands for `MPI_ANY_SOURCE` or `MPI_ANY_TAG`.
    pub async fn recv(
        &self,
        buffer: &Buffer,
        from: Option<u32>,
        tag: Option<u32>,
        comm: &Comm,
    ) -> Result<Status> {
        let peer = self.validate("MPI_Recv", || {
            self.require_buffer(buffer)?;
            from.map(|from| comm.member(from)).transpose()
        })?;
        let (context, process) = (comm.context(), self.process());
        let receive = async || {
            let (source, tag, bytes) = comm.receive(buffer, from, tag).await?;
            let envelope =
                Envelope { context, from: comm.member(source)?, to: process.rank(), tag };
            process.host.observe(Observation::Matched(envelope));
            Ok(Status { source, tag, bytes })
        };
        self.call(Call::Recv { context, from: peer, tag }, receive).await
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
            self.require_buffer(buffer)?;
            require(!matches!(op, ReduceOp::Replace | ReduceOp::NoOp), ErrorClass::Op, || {
                format!("{op:?} is for one-sided calls only")
            })?;
            require_op(op, element)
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

pub(super) fn require_op(op: ReduceOp, element: Element) -> Result {
    require(op.applies_to(element), ErrorClass::Op, || {
        format!("{op:?} is not defined on {element:?}")
    })
}
