//! Communicators.

use rankle_mpi::Comm;
use rankle_mpi::{ErrorClass, require};
use rankle_observation::Group;

use super::objects::{Handle, Object};
use super::{Call, Done, attributes, groups, info, natural};
use crate::mpi::header::constant;

impl Object for Comm {
    const NAME: &str = "communicator";
    const KIND: Handle = 1;
    const INVALID: ErrorClass = ErrorClass::Comm;
}

pub(super) async fn bind(call: &Call<'_>) -> Done {
    let ([first, second, third, fourth, fifth, ..], comms) = (call.arguments, &call.objects.comms);
    match call.function {
        "MPI_Comm_get_parent" => return call.set_word(first, 0),
        "MPI_Comm_free" => return free(call, first).await,
        _ => {}
    }
    let (comm, undefined) = (comms.get(first)?, constant!(MPI_UNDEFINED));
    let split = async |color, key| {
        call.mpi
            .collectively((call.function, None), &comm, async || comm.split(color, key).await)
            .await
    };
    match call.function {
        "MPI_Comm_size" => call.set_int(second, comm.size()),
        "MPI_Comm_rank" => call.set_int(second, comm.rank()),
        "MPI_Comm_group" => groups::give(call, second, comm.group().clone()),
        "MPI_Comm_compare" => {
            let likeness = groups::compare(comm.group(), comms.get(second)?.group());
            call.set_int(
                third,
                if first == second { likeness } else { likeness.max(constant!(MPI_CONGRUENT)) },
            )
        }
        "MPI_Comm_test_inter" => call.set_int(second, false),
        "MPI_Topo_test" => call.set_int(second, undefined),
        "MPI_Comm_dup" => duplicate(call, &comm, second).await,
        "MPI_Comm_dup_with_info" => {
            info::hints(call, second)?;
            duplicate(call, &comm, third).await
        }
        "MPI_Comm_split" => {
            let color = (second != undefined)
                .then(|| natural(second, ErrorClass::Arg, "color"))
                .transpose()?;
            give(call, fourth, split(color.map(|it| it as u32), third).await?).map(drop)
        }
        "MPI_Comm_split_type" => {
            require(
                [undefined, constant!(MPI_COMM_TYPE_SHARED)].contains(&second),
                ErrorClass::Arg,
                || "its split type is unknown",
            )?;
            give(call, fifth, split((second != undefined).then(|| call.mpi.node()), third).await?)
                .map(drop)
        }
        "MPI_Comm_create" => {
            let (group, position) = subgroup(call, &comm, second)?;
            let color = position.and(group.member(0)).map(|leader| leader.0);
            give(call, third, split(color, position.unwrap_or(0).into()).await?).map(drop)
        }
        "MPI_Comm_create_group" => {
            let (group, position) = subgroup(call, &comm, second)?;
            let new = position.map(|_| comm.of_group(&group, third as u32));
            if let Some(new) = &new {
                call.mpi
                    .collectively((call.function, None), new, async || new.barrier().await)
                    .await?;
            }
            give(call, fourth, new).map(drop)
        }
        _ => Err(call.rank.unimplemented()),
    }
}

/// A group of members of `comm`, and the caller's place in it.
fn subgroup(call: &Call<'_>, comm: &Comm, handle: Handle) -> Done<(Group, Option<u32>)> {
    let group = call.objects.groups.get(handle)?;
    let is_inside = group.members().all(|it| comm.group().position(it).is_some());
    require(is_inside, ErrorClass::Group, || "its group has a rank from outside the communicator")?;
    let position = group.position(comm.process().rank());
    Ok((group, position))
}

/// Hands over a new communicator, which inherits the error handler of the call's.
fn give(call: &Call<'_>, pointer: i64, comm: Option<Comm>) -> Done<Handle> {
    let (objects, handle) = (call.objects, comm.map_or(0, |comm| call.objects.comms.add(comm)));
    let errhandler = objects.annotate(call.arguments[0], |it| it.errhandler);
    objects.annotate(handle, |it| it.errhandler = errhandler);
    call.set_word(pointer, handle).map(|()| handle)
}

async fn duplicate(call: &Call<'_>, comm: &Comm, pointer: i64) -> Done {
    let agree = async || comm.barrier().await.map(|()| comm.duplicate());
    let copy = call.mpi.collectively((call.function, None), comm, agree).await?;
    attributes::copy_all(call, call.arguments[0], give(call, pointer, Some(copy))?).await
}

async fn free(call: &Call<'_>, pointer: i64) -> Done {
    let handle = call.word(pointer)?;
    call.subject.set(Some(handle));
    call.objects.comms.own(handle)?;
    attributes::delete_all(call, handle).await?;
    call.objects.comms.remove(handle)?;
    attributes::forget(call, handle, pointer)
}
