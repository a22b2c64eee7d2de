//! Making and freeing communicators.

use rankle_mpi::{Comm, Destination, ErrorClass};
use rankle_observation::Group;
use rankle_sim_core::Digest;

use super::pending::Pending;
use super::{Call, Done, attributes, buffers, errors, info, natural, rank_number, refuse};
use crate::mpi::abi::*;

pub(in crate::mpi) async fn dup(
    call: &Call<'_>,
    comm: MPI_Comm,
    info: MPI_Info,
    out: Out<MPI_Comm>,
) -> Done {
    info::hints(call, info)?;
    give_copy(call, out, comm, info, call.mpi.comm_dup(&call.get(comm)?).await?).await
}

pub(in crate::mpi) async fn idup(
    call: &Call<'_>,
    comm: MPI_Comm,
    info: MPI_Info,
    out: Out<MPI_Comm>,
    request: Out<MPI_Request>,
) -> Done {
    info::hints(call, info)?;
    let (copy, started) = call.mpi.comm_idup(call.function, &call.get(comm)?).await?;
    call.give(request, Pending::started(call, started))?;
    give_copy(call, out, comm, info, copy).await
}

async fn give_copy(
    call: &Call<'_>,
    out: Out<MPI_Comm>,
    comm: MPI_Comm,
    info: MPI_Info,
    copy: Comm,
) -> Done {
    let copy = give(call, out, comm, Some(copy))?;
    info::set_for_comm(call, copy, info)?;
    let copied = attributes::copy_all(call, comm, copy).await;
    if copied.is_err() {
        call.objects.comms.remove(copy).and(out.write(call, MPI_COMM_NULL))?;
    }
    copied
}

pub(in crate::mpi) async fn split(
    call: &Call<'_>,
    comm: MPI_Comm,
    color: Int,
    key: Int,
    out: Out<MPI_Comm>,
) -> Done {
    let color = match color {
        MPI_UNDEFINED => None,
        _ => Some(natural(color, ErrorClass::Arg, "color")? as u32),
    };
    give(call, out, comm, call.mpi.comm_split(color, key.into(), &call.get(comm)?).await?).map(drop)
}

pub(in crate::mpi) async fn split_type(
    call: &Call<'_>,
    comm: MPI_Comm,
    split_type: Int,
    key: Int,
    info: MPI_Info,
    out: Out<MPI_Comm>,
) -> Done {
    // A node is the only hardware that there is.
    let names_memory =
        info::has(&info::hints(call, info)?, "mpi_hw_resource_type", "mpi_shared_memory");
    let key = match split_type {
        MPI_COMM_TYPE_SHARED => Some(key.into()),
        MPI_COMM_TYPE_HW_GUIDED | MPI_COMM_TYPE_RESOURCE_GUIDED => {
            names_memory.then_some(key.into())
        }
        MPI_COMM_TYPE_HW_UNGUIDED | MPI_UNDEFINED => None,
        _ => return refuse(ErrorClass::Arg, "its split type is unknown"),
    };
    give(call, out, comm, call.mpi.comm_split_shared(key, &call.get(comm)?).await?).map(drop)
}

pub(in crate::mpi) async fn create(
    call: &Call<'_>,
    comm: MPI_Comm,
    group: MPI_Group,
    out: Out<MPI_Comm>,
) -> Done {
    let (parent, group) = (call.get(comm)?, call.get(group)?);
    give(call, out, comm, call.mpi.comm_create(&group, &parent).await?).map(drop)
}

pub(in crate::mpi) async fn create_group(
    call: &Call<'_>,
    comm: MPI_Comm,
    group: MPI_Group,
    tag: Int,
    out: Out<MPI_Comm>,
) -> Done {
    let (parent, group) = (call.get(comm)?, call.get(group)?);
    give(call, out, comm, call.mpi.comm_create_group(&group, tag as u32, &parent).await?).map(drop)
}

/// `MPI_Comm_create_from_group`, or with a `remote` group its form for intercommunicators.
pub(in crate::mpi) async fn from_groups(
    call: &Call<'_>,
    (local, remote): (MPI_Group, Option<MPI_Group>),
    tag: In<Char>,
    info: MPI_Info,
    errhandler: MPI_Errhandler,
    out: Out<MPI_Comm>,
) -> Done {
    let tag =
        u64::from(Digest::default().with_bytes(&tag.read_string(call, MPI_MAX_STRINGTAG_LEN)?))
            as u32;
    let (mpi, local) = (call.mpi, call.get(local)?);
    let new = match remote.map(|it| call.get(it)).transpose()? {
        None => mpi.comm_of_group(call.function, &local, tag, mpi.world()).await?,
        Some(remote) if local.size().min(remote.size()) == 0 => None,
        Some(remote) => Some(mpi.join_groups(call.function, [&local, &remote], tag).await?),
    };
    match give(call, out, MPI_COMM_NULL, new)? {
        MPI_COMM_NULL => Ok(()),
        new => errors::set_initial_handler(call, new, errhandler)
            .and_then(|()| info::set_for_comm(call, new, info)),
    }
}

pub(in crate::mpi) async fn intercomm(
    call: &Call<'_>,
    (local, leader): (MPI_Comm, Int),
    (bridge, other): (MPI_Comm, Int),
    tag: Int,
    out: Out<MPI_Comm>,
) -> Done {
    let (comm, leader, tag) =
        (call.get(local)?, rank_number(leader)?, natural(tag, ErrorClass::Tag, "tag")? as u32);
    let read = || Done::Ok((call.get(bridge)?, Destination { rank: rank_number(other)?, tag }));
    let bridge = (comm.rank() == leader).then(read).transpose()?;
    let bridge = bridge.as_ref().map(|(comm, other)| (comm, *other));
    give(call, out, local, Some(call.mpi.intercomm_create(&comm, leader, bridge).await?)).map(drop)
}

pub(in crate::mpi) async fn merge(
    call: &Call<'_>,
    comm: MPI_Comm,
    is_high: bool,
    out: Out<MPI_Comm>,
) -> Done {
    give(call, out, comm, Some(call.mpi.intercomm_merge(is_high, &call.get(comm)?).await?))
        .map(drop)
}

pub(in crate::mpi) fn remote_group(call: &Call<'_>, comm: MPI_Comm) -> Done<Group> {
    let remote = call.get(comm)?.remote_group().cloned();
    remote.map_or_else(|| refuse(ErrorClass::Comm, "it takes an intercommunicator"), Ok)
}

pub(in crate::mpi) async fn free(call: &Call<'_>, pointer: InOut<MPI_Comm>) -> Done {
    buffers::flush(call, Some(pointer.read(call)?)).await?;
    attributes::free_owner(call, pointer).await
}

/// Hands over a new communicator, which inherits the error handler of its parent.
pub(super) fn give(
    call: &Call<'_>,
    out: Out<MPI_Comm>,
    parent: MPI_Comm,
    comm: Option<Comm>,
) -> Done<MPI_Comm> {
    let objects = call.objects;
    let handle = comm.map_or(MPI_COMM_NULL, |comm| objects.comms.add(comm));
    let errhandler = objects.annotate(parent, |it| it.errhandler);
    objects.annotate(handle, |it| it.errhandler = errhandler);
    out.write(call, handle).map(|()| handle)
}
