//! Sends, receives and probes. A peer is a rank and a tag.

use rankle_mpi::{Destination, ErrorClass, SendMode, Source};
use rankle_observation::{Buffer, Element, Layout};

use super::memory::Data;
use super::{Call, Done, natural, peer, rank_number, requests};
use crate::mpi::abi::*;

fn tag_number(tag: Int) -> Done<u32> {
    natural(tag, ErrorClass::Tag, "tag").map(|tag| tag as u32)
}

/// `None` is `MPI_PROC_NULL`.
fn destination((rank, tag): (Int, Int)) -> Done<Option<Destination>> {
    peer(rank)?.map(|rank| Ok(Destination { rank, tag: tag_number(tag)? })).transpose()
}

/// `None` is `MPI_PROC_NULL`.
fn source((rank, tag): (Int, Int)) -> Done<Option<Source>> {
    if rank == MPI_PROC_NULL {
        return Ok(None);
    }
    let rank = (rank != MPI_ANY_SOURCE).then(|| rank_number(rank)).transpose()?;
    Ok(Some(Source { rank, tag: (tag != MPI_ANY_TAG).then(|| tag_number(tag)).transpose()? }))
}

pub(in crate::mpi) async fn send(
    call: &Call<'_>,
    mode: SendMode,
    data: Data,
    to: (Int, Int),
    comm: MPI_Comm,
) -> Done {
    let (buffer, comm) = (data.buffer(call)?, call.get(comm)?);
    let Some(to) = destination(to)? else { return Ok(()) };
    Ok(call.mpi.send_as(mode, &buffer, to, &comm).await?)
}

pub(in crate::mpi) async fn isend(
    call: &Call<'_>,
    mode: SendMode,
    data: Data,
    to: (Int, Int),
    comm: MPI_Comm,
    out: Out<MPI_Request>,
) -> Done {
    let (buffer, comm) = (data.buffer(call)?, call.get(comm)?);
    let Some(to) = destination(to)? else { return requests::give_null_peer(call, out) };
    requests::give(call, out, call.mpi.isend_as(mode, &buffer, to, &comm).await?)
}

pub(in crate::mpi) async fn recv(
    call: &Call<'_>,
    data: Data,
    from: (Int, Int),
    comm: MPI_Comm,
    status: Out<MPI_Status>,
) -> Done {
    let (buffer, comm) = (data.buffer(call)?, call.get(comm)?);
    let result = match source(from)? {
        Some(Source { rank, tag }) => call.mpi.recv(&buffer, rank, tag, &comm).await.map(Some),
        None => Ok(None),
    };
    status.report(call, result, MPI_PROC_NULL)
}

pub(in crate::mpi) async fn irecv(
    call: &Call<'_>,
    data: Data,
    from: (Int, Int),
    comm: MPI_Comm,
    out: Out<MPI_Request>,
) -> Done {
    let (buffer, comm) = (data.buffer(call)?, call.get(comm)?);
    let Some(from) = source(from)? else { return requests::give_null_peer(call, out) };
    requests::give(call, out, call.mpi.irecv(&buffer, from.rank, from.tag, &comm).await?)
}

pub(in crate::mpi) async fn sendrecv(
    call: &Call<'_>,
    send: Data,
    to: (Int, Int),
    recv: Data,
    from: (Int, Int),
    comm: MPI_Comm,
    status: Out<MPI_Status>,
) -> Done {
    let (send, recv, comm) = (&send.buffer(call)?, &recv.buffer(call)?, call.get(comm)?);
    let (send, recv) =
        (destination(to)?.map(|to| (send, to)), source(from)?.map(|from| (recv, from)));
    status.report(call, call.mpi.sendrecv(send, recv, &comm).await, MPI_PROC_NULL)
}

pub(in crate::mpi) async fn sendrecv_replace(
    call: &Call<'_>,
    data: Data,
    to: (Int, Int),
    from: (Int, Int),
    comm: MPI_Comm,
    status: Out<MPI_Status>,
) -> Done {
    let (buffer, comm, to, from) =
        (data.buffer(call)?, call.get(comm)?, destination(to)?, source(from)?);
    let len = buffer.layout.len();
    let spare = Buffer::new(call.rank.allocate(len)?, Layout::contiguous(Element::Byte, len));
    let result = call.mpi.sendrecv_replace(&buffer, &spare, to, from, &comm).await;
    call.rank.deallocate(spare.address);
    status.report(call, result, MPI_PROC_NULL)
}

pub(in crate::mpi) async fn probe(
    call: &Call<'_>,
    from: (Int, Int),
    comm: MPI_Comm,
    status: Out<MPI_Status>,
) -> Done {
    let result = match (call.get(comm)?, source(from)?) {
        (comm, Some(from)) => call.mpi.probe(from, &comm).await.map(Some),
        (_, None) => Ok(None),
    };
    status.report(call, result, MPI_PROC_NULL)
}

pub(in crate::mpi) async fn iprobe(
    call: &Call<'_>,
    from: (Int, Int),
    comm: MPI_Comm,
    flag: Out<Flag>,
    status: Out<MPI_Status>,
) -> Done {
    let found = match (call.get(comm)?, source(from)?) {
        (comm, Some(from)) => call.mpi.iprobe(from, &comm).await?.map(Some),
        (_, None) => Some(None),
    };
    flag.write(call, found.is_some())?;
    found.map_or(Ok(()), |found| status.report(call, Ok(found), MPI_PROC_NULL))
}
