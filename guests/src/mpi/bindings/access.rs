//! The one-sided communication calls.

use rankle_mpi::ErrorClass;
use rankle_mpi::Target;
use rankle_observation::{Address, Buffer, Element, Layout, OperationKind, ReduceOp};

use super::objects::Handle;
use super::{Call, Done, natural, peer, reductions, requests};

/// A call's arguments, whichever order it has them in.
struct Arguments {
    kind: OperationKind,
    /// The rank, the displacement, the count and the datatype.
    target: [i64; 4],
    window: Handle,
    request: i64,
}

pub(super) async fn bind(call: &Call<'_>) -> Done {
    let Arguments {
        mut kind,
        target: [rank, displacement, count, datatype],
        window: handle,
        request,
    } = arguments(call)?;
    let (window, has_request) =
        (call.objects.windows.get(handle)?.window, call.function.starts_with("MPI_R"));
    let Some(rank) = peer(rank)? else {
        return if has_request { requests::give(call, request, handle, None) } else { Ok(()) };
    };
    let (shift, mut layout) = call.layout(count, datatype)?;
    // As with a receive, whatever takes the data may have room to spare.
    if let Some(source) = kind.source() {
        layout = layout.prefix(source.layout.len());
    }
    if let OperationKind::Get { result } | OperationKind::GetAccumulate { result, .. } = &mut kind {
        result.layout = result.layout.prefix(layout.len());
    }
    let displacement = natural(displacement, ErrorClass::Disp, "displacement")?;
    let target = Target::new(rank, displacement).with_layout(layout).shifted(shift);
    if has_request {
        return requests::give(
            call,
            request,
            handle,
            Some(call.mpi.request(kind, target, &window).await?),
        );
    }
    Ok(call.mpi.access(kind, target, &window).await?)
}

fn arguments(call: &Call<'_>) -> Done<Arguments> {
    let [origin, second, third, rest @ ..] = call.arguments;
    // Under MPI_NO_OP, the origin's arguments may be anything.
    let operand = |op, arguments| match op {
        ReduceOp::NoOp => Ok(Buffer::new(Address(0), Layout::contiguous(Element::Byte, 0))),
        _ => call.buffer(arguments),
    };
    let ([rank, at, count, datatype, after @ ..], first) = (rest, [origin, second, third]);
    let target = [rank, at, count, datatype];
    let (kind, target, window, request) = match call.function {
        "MPI_Put" | "MPI_Rput" => {
            (OperationKind::Put { origin: call.buffer(first)? }, target, after[0], after[1])
        }
        "MPI_Get" | "MPI_Rget" => {
            (OperationKind::Get { result: call.buffer(first)? }, target, after[0], after[1])
        }
        "MPI_Accumulate" | "MPI_Raccumulate" => {
            let op = reductions::predefined(call, after[0])?;
            (
                OperationKind::Accumulate { origin: call.buffer(first)?, op },
                target,
                after[1],
                after[2],
            )
        }
        "MPI_Get_accumulate" | "MPI_Rget_accumulate" => {
            let [result, room, kind, target @ .., op, window, request] = rest;
            let (op, result) =
                (reductions::predefined(call, op)?, call.buffer([result, room, kind])?);
            (
                OperationKind::GetAccumulate { origin: operand(op, first)?, result, op },
                target,
                window,
                request,
            )
        }
        "MPI_Fetch_and_op" => {
            let [origin, result, datatype, rank, at, op, window, ..] = call.arguments;
            let (op, result) =
                (reductions::predefined(call, op)?, call.buffer([result, 1, datatype])?);
            (
                OperationKind::FetchAndOp {
                    origin: operand(op, [origin, 1, datatype])?,
                    result,
                    op,
                },
                [rank, at, 1, datatype],
                window,
                0,
            )
        }
        _ => {
            let [origin, compare, result, datatype, rank, at, window, ..] = call.arguments;
            let [origin, compare, result] =
                [origin, compare, result].map(|it| call.buffer([it, 1, datatype]));
            (
                OperationKind::CompareAndSwap {
                    origin: origin?,
                    compare: compare?,
                    result: result?,
                },
                [rank, at, 1, datatype],
                window,
                0,
            )
        }
    };
    Ok(Arguments { kind, target, window, request })
}
