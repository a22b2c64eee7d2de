//! Sends, receives and probes. A peer is a rank and a tag.

use std::rc::Rc;

use rankle_mpi::{Comm, Destination, ErrorClass, Message, Request, SendMode, Source};
use rankle_observation::{Buffer, Element, Layout};

use super::memory::Data;
use super::pending::{Origin, Pending};
use super::{Call, Done, buffers, natural, peer, rank_number};
use crate::mpi::abi::*;

fn tag_number(tag: Int) -> Done<u32> {
    natural(tag, ErrorClass::Tag, "tag").map(|tag| tag as u32)
}

/// `None` is `MPI_PROC_NULL`.
pub(super) fn destination((rank, tag): (Int, Int)) -> Done<Option<Destination>> {
    peer(rank)?.map(|rank| Ok(Destination { rank, tag: tag_number(tag)? })).transpose()
}

/// `None` is `MPI_PROC_NULL`.
pub(super) fn source((rank, tag): (Int, Int)) -> Done<Option<Source>> {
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
    match mode {
        SendMode::Buffered => bsend(call, &buffer, to, &comm).await.map(drop),
        _ => Ok(call.mpi.send_as(mode, &buffer, to, &comm).await?),
    }
}

async fn bsend(call: &Call<'_>, buffer: &Buffer, to: Destination, comm: &Comm) -> Done<Request> {
    let room = buffers::room(call, call.error_subject.get());
    Ok(call.mpi.bsend(call.function, room.as_ref(), buffer, to, comm).await?)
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
    let Some(to) = destination(to)? else { return call.give(out, Pending::with_null_peer(call)) };
    let request = match mode {
        SendMode::Buffered => bsend(call, &buffer, to, &comm).await?,
        _ => call.mpi.isend_as(mode, &buffer, to, &comm).await?,
    };
    call.give(out, Pending::started(call, request))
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
    let Some(from) = source(from)? else { return call.give(out, Pending::with_null_peer(call)) };
    call.give(
        out,
        Pending::started(call, call.mpi.irecv(&buffer, from.rank, from.tag, &comm).await?),
    )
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
    let spare = spare_for(call, &buffer)?;
    let result = call.mpi.sendrecv_replace(&buffer, &spare, to, from, &comm).await;
    call.rank.deallocate(spare.address);
    status.report(call, result, MPI_PROC_NULL)
}

fn spare_for(call: &Call<'_>, buffer: &Buffer) -> Done<Buffer> {
    let len = buffer.layout.len();
    Ok(Buffer::new(call.rank.allocate(len)?, Layout::contiguous(Element::Byte, len)))
}

/// Without data to `send`, it sends what it then replaces.
pub(in crate::mpi) async fn isendrecv(
    call: &Call<'_>,
    send: Option<Data>,
    to: (Int, Int),
    recv: Data,
    from: (Int, Int),
    comm: MPI_Comm,
    out: Out<MPI_Request>,
) -> Done {
    let (recv, comm, to, from) =
        (recv.buffer(call)?, call.get(comm)?, destination(to)?, source(from)?);
    let (send, origin) = match send {
        Some(send) => (send.buffer(call)?, Origin::Ordinary),
        None => {
            let copy = call.mpi.set_aside(call.function, &recv, &spare_for(call, &recv)?)?;
            (copy.clone(), Origin::Replacement(copy.address))
        }
    };
    let origin =
        if let (Origin::Ordinary, None) = (&origin, from) { Origin::NullPeer } else { origin };
    let (send, recv) = (to.map(|to| (&send, to)), from.map(|from| (&recv, from)));
    let request = call.mpi.isendrecv(call.function, send, recv, &comm).await?;
    call.give(out, Pending::new(call, Some(request), origin))
}

/// With a `flag`, it does not wait.
pub(in crate::mpi) async fn mprobe(
    call: &Call<'_>,
    from: (Int, Int),
    comm: MPI_Comm,
    flag: Option<Out<Flag>>,
    out: Out<MPI_Message>,
    status: Out<MPI_Status>,
) -> Done {
    let found = match (call.get(comm)?, source(from)?, flag) {
        (_, None, _) => Some(None),
        (comm, Some(from), None) => Some(Some(call.mpi.mprobe(from, &comm).await?)),
        (comm, Some(from), Some(_)) => call.mpi.improbe(from, &comm).await?.map(Some),
    };
    flag.map_or(Ok(()), |flag| flag.write(call, found.is_some()))?;
    let Some(found) = found else { return out.write(call, MPI_MESSAGE_NULL) };
    status.report(call, Ok(found.as_ref().map(|message| message.status)), MPI_PROC_NULL)?;
    match found {
        Some(message) => call.give(out, Rc::new(message)),
        None => out.write(call, MPI_MESSAGE_NO_PROC),
    }
}

/// `None` is `MPI_MESSAGE_NO_PROC`.
fn take_message(call: &Call<'_>, pointer: InOut<MPI_Message>) -> Done<Option<Message>> {
    match pointer.read(call)? {
        MPI_MESSAGE_NO_PROC => pointer.write(call, MPI_MESSAGE_NULL).map(|()| None),
        handle => {
            let message = call.get(handle)?;
            call.free(pointer)?;
            Ok(Some(Rc::into_inner(message).expect("only its handle had it")))
        }
    }
}

pub(in crate::mpi) async fn mrecv(
    call: &Call<'_>,
    data: Data,
    message: InOut<MPI_Message>,
    status: Out<MPI_Status>,
) -> Done {
    let result = match (data.buffer(call)?, take_message(call, message)?) {
        (buffer, Some(message)) => call.mpi.mrecv(&buffer, message).await,
        (_, None) => Ok(None),
    };
    status.report(call, result, MPI_PROC_NULL)
}

pub(in crate::mpi) async fn imrecv(
    call: &Call<'_>,
    data: Data,
    message: InOut<MPI_Message>,
    out: Out<MPI_Request>,
) -> Done {
    let pending = match (data.buffer(call)?, take_message(call, message)?) {
        (buffer, Some(message)) => Pending::started(call, call.mpi.imrecv(&buffer, message).await?),
        (_, None) => Pending::with_null_peer(call),
    };
    call.give(out, pending)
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
