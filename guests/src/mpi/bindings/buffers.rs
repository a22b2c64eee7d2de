//! The buffers of buffered sends. Each belongs to a communicator or a session, or with `None` to the
//! process.

use rankle_mpi::{ErrorClass, Quorum, Request, SendBuffer, require};

use super::objects::Handle;
use super::pending::Pending;
use super::{Call, Done, natural};
use crate::mpi::abi::*;

/// The process's buffer is kept under this.
const PROCESS: i64 = MPI_SESSION_NULL.0;

#[derive(Clone)]
pub(super) struct Attached {
    address: VoidPointer,
    size: u64,
    room: SendBuffer,
}

fn key(call: &Call<'_>, owner: Option<impl Handle>) -> Done<i64> {
    owner.map_or(Ok(PROCESS), |owner| call.get(owner).map(|_| owner.to_word()))
}

fn attached(call: &Call<'_>, key: i64) -> Option<Attached> {
    call.objects.annotate(key, |it| it.buffer.clone())
}

/// What a send on `comm` takes from. A communicator is not told which session it came from.
pub(super) fn room(call: &Call<'_>, comm: Option<i64>) -> Option<SendBuffer> {
    let mut owners = comm.into_iter().chain(call.objects.sessions.words()).chain([PROCESS]);
    owners.find_map(|key| attached(call, key)).map(|it| it.room)
}

pub(in crate::mpi) fn attach(
    call: &Call<'_>,
    owner: Option<impl Handle>,
    buffer: InOut<Void>,
    size: Count,
) -> Done {
    let (key, is_automatic) = (key(call, owner)?, buffer.word() == MPI_BUFFER_AUTOMATIC.word());
    require(attached(call, key).is_none(), ErrorClass::Buffer, || "a buffer is attached already")?;
    let size = (!is_automatic).then(|| natural(size, ErrorClass::Arg, "size")).transpose()?;
    let new = Attached {
        address: VoidPointer(buffer.word()),
        size: size.unwrap_or(0),
        room: SendBuffer::new(size),
    };
    call.objects.annotate(key, |it| it.buffer = Some(new));
    Ok(())
}

pub(in crate::mpi) async fn detach(
    call: &Call<'_>,
    owner: Option<impl Handle>,
    address: Out<VoidPointer>,
    size: Out<Count>,
) -> Done {
    flush(call, owner).await?;
    let old = call.objects.annotate(key(call, owner)?, |it| it.buffer.take());
    // Older Fortran passes the buffer itself.
    if call.dialect.language != Language::Fortran {
        address.write(call, old.as_ref().map_or(VoidPointer(0), |it| it.address))?;
    }
    size.write_count(call, Some(old.map_or(0, |it| it.size)))
}

fn emptying(call: &Call<'_>, owner: Option<impl Handle>) -> Done<Request> {
    Ok(attached(call, key(call, owner)?)
        .map_or_else(Request::completed, |it| call.mpi.buffer_iflush(&it.room)))
}

pub(in crate::mpi) async fn flush(call: &Call<'_>, owner: Option<impl Handle>) -> Done {
    Ok(call.mpi.wait_for(call.function, Quorum::All, &[&emptying(call, owner)?]).await.map(drop)?)
}

pub(in crate::mpi) fn iflush(
    call: &Call<'_>,
    owner: Option<impl Handle>,
    out: Out<MPI_Request>,
) -> Done {
    call.give(out, Pending::started(call, emptying(call, owner)?))
}
