//! Sessions, and their two process sets.

use rankle_mpi::ErrorClass;
use rankle_observation::Group;

use super::info::Info;
use super::{Call, Done, buffers, environment, errors, info, natural, refuse, threads};
use crate::mpi::abi::*;

const SETS: [&[u8]; 2] = [b"mpi://WORLD", b"mpi://SELF"];

pub(in crate::mpi) async fn init(
    call: &Call<'_>,
    hints: MPI_Info,
    errhandler: MPI_Errhandler,
    out: Out<MPI_Session>,
) -> Done {
    info::hints(call, hints)?;
    environment::start_runtime(call).await?;
    threads::grant(call, MPI_THREAD_MULTIPLE);
    let session = call.objects.sessions.add(());
    out.write(call, session).and_then(|()| errors::set_initial_handler(call, session, errhandler))
}

pub(in crate::mpi) async fn finalize(call: &Call<'_>, pointer: InOut<MPI_Session>) -> Done {
    let session = pointer.read(call)?;
    buffers::flush(call, Some(session)).await?;
    call.objects.forget_annotations(session);
    call.free(pointer)
}

pub(in crate::mpi) fn count_sets(call: &Call<'_>, session: MPI_Session) -> Done<Int> {
    call.get(session).map(|()| SETS.len() as Int)
}

pub(in crate::mpi) fn name_set(
    call: &Call<'_>,
    session: MPI_Session,
    nth: Int,
    room: InOut<Int>,
    name: Out<Char>,
) -> Done {
    call.get(session)?;
    match SETS.get(natural(nth, ErrorClass::Arg, "index")? as usize) {
        Some(text) => name.write_measured(call, text, room),
        None => refuse(ErrorClass::Arg, format!("there is no process set number {nth}")),
    }
}

pub(in crate::mpi) fn set_named(
    call: &Call<'_>,
    session: MPI_Session,
    name: In<Char>,
) -> Done<Group> {
    call.get(session)?;
    let name = name.read_string(call, MPI_MAX_PSET_NAME_LEN)?;
    match SETS.map(|set| set.eq_ignore_ascii_case(&name)) {
        [true, _] => Ok(call.mpi.world().group().clone()),
        [_, true] => Ok(Group::from_iter([call.mpi.process().rank()])),
        _ => refuse(ErrorClass::Arg, format!("there is no process set {}", name.escape_ascii())),
    }
}

pub(in crate::mpi) fn set_info(
    call: &Call<'_>,
    session: MPI_Session,
    name: In<Char>,
) -> Done<Info> {
    let size = set_named(call, session, name)?.size();
    Ok(Info::from_iter([("mpi_size".into(), size.to_string().into())]))
}
