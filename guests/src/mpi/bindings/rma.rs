//! The one-sided communication calls.

use rankle_mpi::{ErrorClass, Target};
use rankle_observation::{Address, Buffer, Element, Layout, OperationKind, ReduceOp};

use super::memory::Data;
use super::pending::Pending;
use super::{Call, Done, datatypes, length, natural, operations, peer};
use crate::mpi::abi::*;

/// A target's rank, displacement, count and datatype.
type Place = (Int, MPI_Aint, Count, MPI_Datatype);

pub(in crate::mpi) async fn access(
    call: &Call<'_>,
    kind: OperationKind,
    place: Place,
    win: MPI_Win,
) -> Done {
    let (window, Some(target)) = (call.window(win)?, target(call, place)?) else { return Ok(()) };
    Ok(call.mpi.access(kind, target, &window).await?)
}

pub(in crate::mpi) async fn request(
    call: &Call<'_>,
    kind: OperationKind,
    place: Place,
    win: MPI_Win,
    out: Out<MPI_Request>,
) -> Done {
    match (call.window(win)?, target(call, place)?) {
        (window, Some(target)) => {
            call.give(out, Pending::started(call, call.mpi.request(kind, target, &window).await?))
        }
        (_, None) => call.give(out, Pending::with_null_peer(call)),
    }
}

/// `None` is `MPI_PROC_NULL`.
fn target(call: &Call<'_>, (rank, displacement, count, datatype): Place) -> Done<Option<Target>> {
    let Some(rank) = peer(rank)? else { return Ok(None) };
    let (count, datatype) =
        (length(count)?, In::<Void>::new(0).of(count, datatype).resolved_type(call)?);
    let displacement = natural(displacement, ErrorClass::Disp, "displacement")?;
    Ok(Some(Target::new(rank, displacement).with_datatype(count, &datatype)?))
}

pub(in crate::mpi) fn put(call: &Call<'_>, origin: Data) -> Done<OperationKind> {
    Ok(OperationKind::Put { origin: origin.buffer(call)? })
}

pub(in crate::mpi) fn get(call: &Call<'_>, result: Data) -> Done<OperationKind> {
    Ok(OperationKind::Get { result: result.buffer(call)? })
}

pub(in crate::mpi) fn accumulate(call: &Call<'_>, origin: Data, op: MPI_Op) -> Done<OperationKind> {
    let op = operations::one_sided(call, op)?;
    Ok(OperationKind::Accumulate { origin: origin.buffer(call)?, op })
}

pub(in crate::mpi) fn get_accumulate(
    call: &Call<'_>,
    origin: Data,
    result: Data,
    op: MPI_Op,
) -> Done<OperationKind> {
    let (op, result) = (operations::one_sided(call, op)?, result.buffer(call)?);
    Ok(OperationKind::GetAccumulate { origin: operand(call, origin, op)?, result, op })
}

pub(in crate::mpi) fn fetch_and_op(
    call: &Call<'_>,
    origin: In<Void>,
    result: Out<Void>,
    datatype: MPI_Datatype,
    op: MPI_Op,
) -> Done<OperationKind> {
    datatypes::require_basic(call, datatype, "it")?;
    let (op, result) = (operations::one_sided(call, op)?, result.of(1, datatype).buffer(call)?);
    Ok(OperationKind::FetchAndOp { origin: operand(call, origin.of(1, datatype), op)?, result, op })
}

pub(in crate::mpi) fn compare_and_swap(
    call: &Call<'_>,
    origin: In<Void>,
    compare: In<Void>,
    result: Out<Void>,
    datatype: MPI_Datatype,
) -> Done<OperationKind> {
    datatypes::require_basic(call, datatype, "it")?;
    Ok(OperationKind::CompareAndSwap {
        origin: origin.of(1, datatype).buffer(call)?,
        compare: compare.of(1, datatype).buffer(call)?,
        result: result.of(1, datatype).buffer(call)?,
    })
}

/// Under `MPI_NO_OP`, the origin's arguments may be anything.
fn operand(call: &Call<'_>, origin: Data, op: ReduceOp) -> Done<Buffer> {
    let nothing = || Ok(Buffer::new(Address(0), Layout::contiguous(Element::Byte, 0)));
    if op == ReduceOp::NoOp { nothing() } else { origin.buffer(call) }
}
