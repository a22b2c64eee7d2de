//! Sends, receives and probes.

use rankle_mpi::ErrorClass;
use rankle_mpi::SendMode;
use rankle_mpi::{Request, Returns};
use rankle_observation::{Address, Buffer, Element, Layout};

use super::objects::Handle;
use super::requests::{self, NO_PEER};
use super::{Call, Done, natural, peer, rank_number};
use crate::mpi::header::constant;
use crate::process::Helper;

pub(super) async fn bind(call: &Call<'_>) -> Done {
    let [address, count, datatype, other, tag, comm, out, ..] = call.arguments;
    let buffer = || call.buffer([address, count, datatype]);
    match call.function {
        "MPI_Send" | "MPI_Ssend" | "MPI_Rsend" => {
            send(call, Returns::WhenComplete, &buffer()?, [other, tag], comm).await.map(drop)
        }
        "MPI_Isend" | "MPI_Issend" | "MPI_Irsend" => requests::give(
            call,
            out,
            comm,
            send(call, Returns::AtOnce, &buffer()?, [other, tag], comm).await?,
        ),
        "MPI_Recv" => requests::report(
            call,
            out,
            receive(call, Returns::WhenComplete, &buffer()?, [other, tag], comm).await?.as_ref(),
        ),
        "MPI_Irecv" => requests::give(
            call,
            out,
            comm,
            receive(call, Returns::AtOnce, &buffer()?, [other, tag], comm).await?,
        ),
        "MPI_Sendrecv" => {
            let [.., into, room, kind, from, from_tag, comm, status, _] = call.arguments;
            exchange(
                call,
                (&buffer()?, [other, tag]),
                (&call.buffer([into, room, kind])?, [from, from_tag]),
                comm,
                status,
            )
            .await
        }
        "MPI_Sendrecv_replace" => {
            let ([_, _, _, _, _, from, from_tag, comm, status, ..], buffer) =
                (call.arguments, buffer()?);
            let (data, temporary) = (call.pack(&buffer)?, call.allocate(buffer.layout.len())?);
            let copy = Buffer::new(
                Address(temporary as u64),
                Layout::contiguous(Element::Byte, buffer.layout.len()),
            );
            call.unpack(&data, &copy)?;
            exchange(call, (&copy, [other, tag]), (&buffer, [from, from_tag]), comm, status)
                .await?;
            call.rank.ask(Helper::Free, &[temporary]);
            Ok(())
        }
        "MPI_Probe" | "MPI_Iprobe" => probe(call).await,
        _ => Err(call.rank.unimplemented()),
    }
}

fn tag_number(tag: i64) -> Done<u32> {
    natural(tag, ErrorClass::Tag, "tag").map(|tag| tag as u32)
}

/// `None` for `MPI_PROC_NULL`, and inside for a wildcard.
fn wanted([source, tag]: [i64; 2]) -> Done<Option<(Option<u32>, Option<u32>)>> {
    if source == constant!(MPI_PROC_NULL) {
        return Ok(None);
    }
    let from = (source != constant!(MPI_ANY_SOURCE)).then(|| rank_number(source)).transpose()?;
    Ok(Some((from, (tag != constant!(MPI_ANY_TAG)).then(|| tag_number(tag)).transpose()?)))
}

async fn send(
    call: &Call<'_>,
    returns: Returns,
    buffer: &Buffer,
    [to, tag]: [i64; 2],
    comm: Handle,
) -> Done<Option<Request>> {
    let (comm, Some(to)) = (call.objects.comms.get(comm)?, peer(to)?) else { return Ok(None) };
    let mode = if matches!(call.function, "MPI_Ssend" | "MPI_Issend") {
        SendMode::Synchronous
    } else {
        SendMode::Standard
    };
    Ok(Some(
        call.mpi
            .start_send((call.function, mode, returns), buffer, (to, tag_number(tag)?), &comm)
            .await?,
    ))
}

async fn receive(
    call: &Call<'_>,
    returns: Returns,
    buffer: &Buffer,
    from: [i64; 2],
    comm: Handle,
) -> Done<Option<Request>> {
    let (comm, Some(wanted)) = (call.objects.comms.get(comm)?, wanted(from)?) else {
        return Ok(None);
    };
    Ok(Some(call.mpi.start_recv((call.function, returns), buffer, wanted, &comm).await?))
}

async fn exchange(
    call: &Call<'_>,
    out: (&Buffer, [i64; 2]),
    back: (&Buffer, [i64; 2]),
    comm: Handle,
    status: i64,
) -> Done {
    let sent = send(call, Returns::AtOnce, out.0, out.1, comm).await?;
    let received = receive(call, Returns::WhenComplete, back.0, back.1, comm).await?;
    if let Some(sent) = sent.filter(|it| !it.is_complete()) {
        call.mpi.complete(call.function, &sent).await?;
    }
    requests::report(call, status, received.as_ref())
}

async fn probe(call: &Call<'_>) -> Done {
    let [source, tag, comm, fourth, fifth, ..] = call.arguments;
    let (returns, status) = if call.function == "MPI_Probe" {
        (Returns::WhenComplete, fourth)
    } else {
        (Returns::AtOnce, fifth)
    };
    let comm = call.objects.comms.get(comm)?;
    let found = match wanted([source, tag])? {
        Some(wanted) => {
            call.mpi.probe((call.function, returns), wanted, &comm).await?.map(requests::fields)
        }
        None => Some(*NO_PEER),
    };
    if returns == Returns::AtOnce {
        call.set_int(fourth, found.is_some())?;
    }
    found.map_or(Ok(()), |fields| requests::set_status(call, status, fields))
}
