//! The buffers of collectives. Each serves the blocking function and the nonblocking one.

use rankle_mpi::{CollectiveCall, Comm, ErrorClass, Op};
use rankle_observation::Buffer;

use super::memory::{Data, VariedData};
use super::{Call, Done, natural, operations, refuse};
use crate::mpi::abi::*;

fn rooted(call: &Call<'_>, comm: MPI_Comm, root: Int) -> Done<(Comm, u32)> {
    Ok((call.get(comm)?, natural(root, ErrorClass::Root, "root")? as u32))
}

/// An argument that only the root need give.
fn at_root<T>(comm: &Comm, root: u32, read: impl FnOnce() -> Done<T>) -> Done<Option<T>> {
    (comm.rank() == root).then(read).transpose()
}

/// The send buffer of a reduction, its receive buffer and its operation.
fn operands(
    call: &Call<'_>,
    send: In<Void>,
    recv: Data,
    op: MPI_Op,
) -> Done<(Option<Buffer>, Buffer, Op)> {
    let op = operations::op(call, op, recv.datatype)?;
    Ok((send.of(recv.count, recv.datatype).unless_in_place(call, 1)?, recv.buffer(call)?, op))
}

pub(in crate::mpi) fn bcast(
    call: &Call<'_>,
    data: Data,
    root: Int,
    comm: MPI_Comm,
) -> Done<CollectiveCall> {
    let (comm, root) = rooted(call, comm, root)?;
    Ok(call.mpi.bcast(&data.buffer(call)?, root, &comm))
}

pub(in crate::mpi) fn gather(
    call: &Call<'_>,
    send: Data,
    recv: Data,
    root: Int,
    comm: MPI_Comm,
) -> Done<CollectiveCall> {
    let (comm, root) = rooted(call, comm, root)?;
    let recv = at_root(&comm, root, || recv.times(call, comm.size()))?;
    Ok(call.mpi.gather(send.unless_in_place(call, 1)?.as_ref(), recv.as_ref(), root, &comm))
}

pub(in crate::mpi) fn gatherv(
    call: &Call<'_>,
    send: Data,
    recv: VariedData,
    root: Int,
    comm: MPI_Comm,
) -> Done<CollectiveCall> {
    let (comm, root) = rooted(call, comm, root)?;
    let recv = at_root(&comm, root, || recv.buffers(call, comm.size()))?;
    Ok(call.mpi.gatherv(send.unless_in_place(call, 1)?.as_ref(), recv.as_deref(), root, &comm))
}

pub(in crate::mpi) fn scatter(
    call: &Call<'_>,
    send: Data,
    recv: Data,
    root: Int,
    comm: MPI_Comm,
) -> Done<CollectiveCall> {
    let (comm, root) = rooted(call, comm, root)?;
    let send = at_root(&comm, root, || send.times(call, comm.size()))?;
    Ok(call.mpi.scatter(send.as_ref(), recv.unless_in_place(call, 1)?.as_ref(), root, &comm))
}

pub(in crate::mpi) fn scatterv(
    call: &Call<'_>,
    send: VariedData,
    recv: Data,
    root: Int,
    comm: MPI_Comm,
) -> Done<CollectiveCall> {
    let (comm, root) = rooted(call, comm, root)?;
    let send = at_root(&comm, root, || send.buffers(call, comm.size()))?;
    Ok(call.mpi.scatterv(send.as_deref(), recv.unless_in_place(call, 1)?.as_ref(), root, &comm))
}

pub(in crate::mpi) fn allgather(
    call: &Call<'_>,
    send: Data,
    recv: Data,
    comm: MPI_Comm,
) -> Done<CollectiveCall> {
    let comm = call.get(comm)?;
    let (send, recv) = (send.unless_in_place(call, 1)?, recv.times(call, comm.size())?);
    Ok(call.mpi.allgather(send.as_ref(), &recv, &comm))
}

pub(in crate::mpi) fn allgatherv(
    call: &Call<'_>,
    send: Data,
    recv: VariedData,
    comm: MPI_Comm,
) -> Done<CollectiveCall> {
    let comm = call.get(comm)?;
    let (send, recv) = (send.unless_in_place(call, 1)?, recv.buffers(call, comm.size())?);
    Ok(call.mpi.allgatherv(send.as_ref(), &recv, &comm))
}

pub(in crate::mpi) fn alltoall(
    call: &Call<'_>,
    send: Data,
    recv: Data,
    comm: MPI_Comm,
) -> Done<CollectiveCall> {
    let comm = call.get(comm)?;
    let (send, recv) = (send.unless_in_place(call, comm.size())?, recv.times(call, comm.size())?);
    Ok(call.mpi.alltoall(send.as_ref(), &recv, &comm))
}

pub(in crate::mpi) fn alltoallv(
    call: &Call<'_>,
    send: VariedData,
    recv: VariedData,
    comm: MPI_Comm,
) -> Done<CollectiveCall> {
    let comm = call.get(comm)?;
    let send = (send.address != MPI_IN_PLACE.address()).then(|| send.buffers(call, comm.size()));
    Ok(call.mpi.alltoallv(send.transpose()?.as_deref(), &recv.buffers(call, comm.size())?, &comm))
}

pub(in crate::mpi) fn reduce(
    call: &Call<'_>,
    send: In<Void>,
    recv: Data,
    op: MPI_Op,
    root: Int,
    comm: MPI_Comm,
) -> Done<CollectiveCall> {
    let (send, recv, op) = operands(call, send, recv, op)?;
    let (comm, root) = rooted(call, comm, root)?;
    Ok(call.mpi.reduce(send.as_ref(), Some(&recv), op, root, &comm))
}

pub(in crate::mpi) fn allreduce(
    call: &Call<'_>,
    send: In<Void>,
    recv: Data,
    op: MPI_Op,
    comm: MPI_Comm,
) -> Done<CollectiveCall> {
    let (send, recv, op) = operands(call, send, recv, op)?;
    Ok(call.mpi.allreduce_into(send.as_ref(), &recv, op, &call.get(comm)?))
}

pub(in crate::mpi) fn scan(
    call: &Call<'_>,
    send: In<Void>,
    recv: Data,
    op: MPI_Op,
    comm: MPI_Comm,
) -> Done<CollectiveCall> {
    let (send, recv, op) = operands(call, send, recv, op)?;
    Ok(call.mpi.scan(send.as_ref(), &recv, op, &call.get(comm)?))
}

pub(in crate::mpi) fn exscan(
    call: &Call<'_>,
    send: In<Void>,
    recv: Data,
    op: MPI_Op,
    comm: MPI_Comm,
) -> Done<CollectiveCall> {
    let (send, recv, op) = operands(call, send, recv, op)?;
    Ok(call.mpi.exscan(send.as_ref(), &recv, op, &call.get(comm)?))
}

pub(in crate::mpi) fn reduce_scatter_block(
    call: &Call<'_>,
    send: In<Void>,
    recv: Data,
    op: MPI_Op,
    comm: MPI_Comm,
) -> Done<CollectiveCall> {
    let (op, comm) = (operations::op(call, op, recv.datatype)?, call.get(comm)?);
    let send = send.of(recv.count, recv.datatype).unless_in_place(call, comm.size())?;
    if send.as_ref().zip(recv.buffer(call).ok()).is_some_and(|(send, recv)| send.overlaps(&recv)) {
        return refuse(
            ErrorClass::Buffer,
            "its send and receive buffers overlap, where it could have MPI_IN_PLACE",
        );
    }
    let send = send.map_or_else(|| recv.times(call, comm.size()), Ok)?;
    Ok(call.mpi.reduce_scatter_block(&send, &recv.buffer(call)?, op, &comm))
}
