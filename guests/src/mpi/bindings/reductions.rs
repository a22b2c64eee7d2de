//! The collectives that reduce.

use rankle_mpi::{Op, Root};
use rankle_observation::Buffer;

use super::collectives::{Described, Rooted, require_own_buffer, rooted};
use super::memory::Data;
use super::{Call, Done, length, operations};
use crate::mpi::abi::*;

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

pub(in crate::mpi) fn reduce(
    call: &Call<'_>,
    send: In<Void>,
    recv: Data,
    op: MPI_Op,
    root: Int,
    comm: MPI_Comm,
) -> Described {
    let (comm, root) = rooted(call, comm, root)?;
    if let Rooted::Inter(root @ Root::Fellow) = root {
        return Ok(call.mpi.move_between(call.function, Some(root), [&[]; 2], &comm));
    }
    let (send, recv, op) = operands(call, send, recv, op)?;
    Ok(match root {
        Rooted::Intra(root) => call.mpi.reduce(send.as_ref(), Some(&recv), op, root, &comm),
        Rooted::Inter(root) => {
            require_own_buffer(root != Root::This && send.is_none())?;
            let buffers =
                if root == Root::This { [None, Some(&recv)] } else { [send.as_ref(), None] };
            call.mpi.reduce_between(call.function, Some(root), buffers, op, &comm)
        }
    })
}

pub(in crate::mpi) fn allreduce(
    call: &Call<'_>,
    send: In<Void>,
    recv: Data,
    op: MPI_Op,
    comm: MPI_Comm,
) -> Described {
    let ((send, recv, op), comm) = (operands(call, send, recv, op)?, call.get(comm)?);
    if comm.remote_group().is_none() {
        return Ok(call.mpi.allreduce_into(send.as_ref(), &recv, op, &comm));
    }
    require_own_buffer(send.is_none())?;
    Ok(call.mpi.reduce_between(call.function, None, [send.as_ref(), Some(&recv)], op, &comm))
}

pub(in crate::mpi) fn scan(
    call: &Call<'_>,
    send: In<Void>,
    recv: Data,
    op: MPI_Op,
    comm: MPI_Comm,
) -> Described {
    let (send, recv, op) = operands(call, send, recv, op)?;
    Ok(call.mpi.scan(send.as_ref(), &recv, op, &call.get(comm)?))
}

pub(in crate::mpi) fn exscan(
    call: &Call<'_>,
    send: In<Void>,
    recv: Data,
    op: MPI_Op,
    comm: MPI_Comm,
) -> Described {
    let (send, recv, op) = operands(call, send, recv, op)?;
    Ok(call.mpi.exscan(send.as_ref(), &recv, op, &call.get(comm)?))
}

/// Without `counts`, every rank has that of `recv`.
pub(in crate::mpi) fn scatter(
    call: &Call<'_>,
    send: In<Void>,
    recv: Data,
    counts: Option<In<Count>>,
    op: MPI_Op,
    comm: MPI_Comm,
) -> Described {
    let (op, comm) = (operations::op(call, op, recv.datatype)?, call.get(comm)?);
    let (ranks, size) = (comm.local_group().size(), call.datatype(recv.datatype)?.size());
    let counts = match counts {
        Some(counts) => counts.read_all(call, ranks)?,
        None => vec![Count(recv.count); ranks as usize],
    };
    let parts = counts
        .iter()
        .map(|&count| Ok(length(count)?.saturating_mul(size)))
        .collect::<Done<Vec<_>>>()?;
    let send = send
        .of(counts.iter().fold(0, |all: i64, count| all.saturating_add(count.0)), recv.datatype);
    let whole = if send.is_in_place() { Data { address: recv.address, ..send } } else { send };
    let recv = Data { count: counts[comm.local_rank() as usize].0, ..recv }.buffer(call)?;
    Ok(call.mpi.reduce_scatter(
        (&whole.buffer(call)?, send.is_in_place()),
        &recv,
        &parts,
        op,
        &comm,
    ))
}
