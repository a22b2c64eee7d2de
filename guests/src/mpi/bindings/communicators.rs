//! Making communicators.

use rankle_mpi::{Comm, ErrorClass};

use super::{Call, Done, attributes, info, natural, refuse};
use crate::mpi::abi::*;

pub(in crate::mpi) async fn dup(
    call: &Call<'_>,
    comm: MPI_Comm,
    info: MPI_Info,
    out: Out<MPI_Comm>,
) -> Done {
    info::hints(call, info)?;
    let copy = call.mpi.comm_dup(&call.get(comm)?).await?;
    let copy = give(call, out, comm, Some(copy))?;
    info::set_for_comm(call, copy, info)?;
    attributes::copy_all(call, comm, copy).await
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
    out: Out<MPI_Comm>,
) -> Done {
    let key = match split_type {
        MPI_COMM_TYPE_SHARED => Some(key.into()),
        MPI_UNDEFINED => None,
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

/// Hands over a new communicator, which inherits the error handler of its parent.
fn give(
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
