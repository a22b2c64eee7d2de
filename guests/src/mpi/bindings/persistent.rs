//! Persistent and partitioned requests.

use std::rc::Rc;

use rankle_mpi::{Comm, Datatype, Destination, ErrorClass, Mpi, Partitioned, Persistent, SendMode};
use rankle_observation::Address;

use super::memory::Data;
use super::messages::{destination, source};
use super::pending::{Origin, Pending};
use super::{Call, Done, buffers, length, natural, refuse};
use crate::mpi::abi::*;

type MakePartitioned =
    fn(&Mpi, (Address, u64, Datatype), Destination, &Comm) -> rankle_mpi::Result<Partitioned>;

fn give(call: &Call<'_>, out: Out<MPI_Request>, persistent: Option<Persistent>) -> Done {
    call.give(out, Pending::inactive(call, persistent.unwrap_or(Persistent::Nothing)))
}

pub(in crate::mpi) fn send(
    call: &Call<'_>,
    mode: SendMode,
    data: Data,
    to: (Int, Int),
    comm: MPI_Comm,
    out: Out<MPI_Request>,
) -> Done {
    let (buffer, comm) = (data.buffer(call)?, call.get(comm)?);
    give(call, out, destination(to)?.map(|to| Persistent::Send(mode, buffer, to, comm)))
}

pub(in crate::mpi) fn receive(
    call: &Call<'_>,
    data: Data,
    from: (Int, Int),
    comm: MPI_Comm,
    out: Out<MPI_Request>,
) -> Done {
    let (buffer, comm) = (data.buffer(call)?, call.get(comm)?);
    give(call, out, source(from)?.map(|from| Persistent::Receive(buffer, from, comm)))
}

pub(in crate::mpi) fn partitioned(
    call: &Call<'_>,
    make: MakePartitioned,
    each: Data,
    partitions: Int,
    peer: (Int, Int),
    comm: MPI_Comm,
    out: Out<MPI_Request>,
) -> Done {
    let (partition, comm) =
        (each.resolved_type(call)?.contiguous(length(each.count)?)?, call.get(comm)?);
    let data = (each.address, length(partitions)?, partition);
    let transfer = destination(peer)?.map(|peer| make(call.mpi, data, peer, &comm)).transpose()?;
    give(call, out, transfer.map(|it| Persistent::Partitioned(Rc::new(it))))
}

pub(in crate::mpi) async fn start(call: &Call<'_>, handles: &[MPI_Request]) -> Done {
    for &handle in handles {
        let pending = Pending::of(call, handle)?;
        let persistent = match (&pending.origin, &pending.request) {
            (Origin::Persistent(persistent), None) => persistent,
            (Origin::Persistent(_), Some(_)) => {
                return refuse(ErrorClass::Request, "its request is still active");
            }
            _ => return refuse(ErrorClass::Request, "its request is not persistent"),
        };
        let room = buffers::room(call, pending.error_subject);
        let request = Some(call.mpi.start(persistent, room.as_ref()).await?);
        call.objects.requests.set(handle, Pending { request, ..pending });
    }
    Ok(())
}

/// There is none if its peer is `MPI_PROC_NULL`, or it is inactive.
fn active_transfer(call: &Call<'_>, handle: MPI_Request) -> Done<Option<Rc<Partitioned>>> {
    let Pending { origin, request, .. } = Pending::of(call, handle)?;
    match origin {
        Origin::Persistent(Persistent::Partitioned(transfer)) => Ok(request.map(|_| transfer)),
        Origin::Persistent(Persistent::Nothing) => Ok(None),
        _ => refuse(ErrorClass::Request, "its request is not partitioned"),
    }
}

pub(in crate::mpi) async fn mark_ready(
    call: &Call<'_>,
    partitions: impl IntoIterator<Item = Int>,
    handle: MPI_Request,
) -> Done {
    if call.get(handle)?.request.is_none() {
        return refuse(ErrorClass::Request, "its request is inactive");
    }
    let Some(transfer) = active_transfer(call, handle)? else { return Ok(()) };
    for partition in partitions {
        call.mpi
            .pready(call.function, natural(partition, ErrorClass::Arg, "partition")?, &transfer)
            .await?;
    }
    Ok(())
}

pub(in crate::mpi) async fn has_arrived(
    call: &Call<'_>,
    handle: MPI_Request,
    partition: Int,
) -> Done<bool> {
    match (handle != MPI_REQUEST_NULL).then(|| active_transfer(call, handle)).transpose()?.flatten()
    {
        Some(transfer) => Ok(call
            .mpi
            .parrived(natural(partition, ErrorClass::Arg, "partition")?, &transfer)
            .await?),
        None => Ok(true),
    }
}
