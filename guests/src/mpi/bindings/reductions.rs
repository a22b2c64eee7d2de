//! Reductions. But for a predefined allreduce, they fold the contributions in rank order.

use std::sync::LazyLock;

use rankle_machine::host::Payload;
use rankle_mpi::require_reduction;
use rankle_mpi::{ErrorClass, require};
use rankle_observation::{Address, Buffer, Element, ReduceOp};
use rankle_sim_core::Map;

use super::collectives::{allgather, root_of};
use super::objects::{Handle, Object};
use super::{Call, Done, refuse};
use crate::mpi::header::{CONSTANTS, constant};
use crate::process::Helper;

static PREDEFINED: LazyLock<Map<Handle, ReduceOp>> = LazyLock::new(|| {
    ReduceOp::ALL.iter().map(|&op| (CONSTANTS[op.to_string().as_str()], op)).collect()
});

#[derive(Clone, Copy)]
pub(super) enum Reduction {
    Predefined(ReduceOp),
    /// A function of the program's.
    User(i64),
}

impl Object for Reduction {
    const NAME: &str = "operation";
    const KIND: Handle = 4;
    const INVALID: ErrorClass = ErrorClass::Op;

    fn predefined(handle: Handle) -> Option<Self> {
        PREDEFINED.get(&handle).copied().map(Self::Predefined)
    }
}

/// The operation of a one-sided call.
pub(super) fn predefined(call: &Call<'_>, handle: Handle) -> Done<ReduceOp> {
    match call.objects.reductions.get(handle)? {
        Reduction::Predefined(op) => Ok(op),
        Reduction::User(_) => {
            refuse(ErrorClass::Op, "one-sided calls take only predefined operations")
        }
    }
}

pub(super) async fn bind(call: &Call<'_>) -> Done {
    let ([first, _, third, ..], reductions) = (call.arguments, &call.objects.reductions);
    match call.function {
        "MPI_Op_create" => call.set_word(third, reductions.add(Reduction::User(first))),
        "MPI_Op_free" => {
            let handle = call.word(first)?;
            reductions
                .own(handle)
                .and_then(|_| reductions.remove(handle))
                .and_then(|_| call.set_word(first, 0))
        }
        _ => reduce(call).await,
    }
}

async fn reduce(call: &Call<'_>) -> Done {
    let ([from, into, count, datatype, op, sixth, seventh, ..], comms) =
        (call.arguments, &call.objects.comms);
    let (reduction, result) =
        (call.objects.reductions.get(op)?, call.buffer([into, count, datatype])?);
    if let Reduction::Predefined(op) = reduction {
        require_reduction(op, result.layout.element())?;
    }
    let own = call.pack(&call.buffer([
        if from == constant!(MPI_IN_PLACE) { into } else { from },
        count,
        datatype,
    ])?)?;
    let parts = match (call.function, reduction) {
        ("MPI_Reduce_local", _) => vec![own, call.pack(&result)?],
        ("MPI_Reduce", _) => {
            let comm = comms.get(seventh)?;
            let root = root_of(&comm, sixth)?;
            call.mpi
                .collectively((call.function, Some(root)), &comm, async || {
                    comm.gather(own, root).await
                })
                .await?
        }
        ("MPI_Allreduce", Reduction::Predefined(op)) => {
            call.unpack(&own, &result)?;
            return Ok(call.mpi.allreduce(&result, op, &comms.get(sixth)?).await?);
        }
        ("MPI_Allreduce", _) => allgather(call, &comms.get(sixth)?, own).await?.to_vec(),
        _ => scan(call, reduction, result.layout.element(), own).await?,
    };
    let is_even = parts.iter().all(|it| it.len() as u64 == result.layout.len());
    require(is_even, ErrorClass::Truncate, || "the ranks reduce different amounts of data")?;
    let mut parts = parts.into_iter().rev();
    let Some(mut total) = parts.next() else { return Ok(()) };
    for part in parts {
        match reduction {
            Reduction::Predefined(op) => op.apply(result.layout.element(), &mut total, &part),
            Reduction::User(function) => total = combine(call, function, [part, total]).await?,
        }
    }
    call.unpack(&total, &result)
}

/// The parts that this rank must fold. They go from rank to rank, so none waits for a later one.
async fn scan(
    call: &Call<'_>,
    reduction: Reduction,
    element: Element,
    own: Payload,
) -> Done<Vec<Payload>> {
    let comm = call.objects.comms.get(call.arguments[5])?;
    // The program's own function cannot run inside the collective, so its operands travel side by side.
    let extend = |earlier: Option<&[u8]>| match (earlier, reduction) {
        (Some(earlier), Reduction::Predefined(op)) if earlier.len() == own.len() => {
            let mut total = own.clone();
            op.apply(element, &mut total, earlier);
            total
        }
        _ => [earlier.unwrap_or_default(), &own].concat().into(),
    };
    let earlier = call
        .mpi
        .collectively((call.function, None), &comm, async || comm.relay(extend).await)
        .await?;
    let mut parts: Vec<_> = match (earlier, reduction) {
        (Some(all), Reduction::User(_)) => all
            .chunks(all.len().div_ceil(comm.rank() as usize).max(1))
            .map(Payload::from_slice)
            .collect(),
        (earlier, _) => earlier.into_iter().collect(),
    };
    parts.extend((call.function == "MPI_Scan").then_some(own));
    Ok(parts)
}

/// Lays both operands out in the program's memory, and has its function combine them.
async fn combine(call: &Call<'_>, function: i64, [input, total]: [Payload; 2]) -> Done<Payload> {
    let [_, _, count, datatype, ..] = call.arguments;
    let (shift, layout) = call.layout(count, datatype)?;
    // The function may copy whole structs, padding and all.
    let margin =
        (call.objects.datatypes.get(datatype)?.map.extent.unsigned_abs()).next_multiple_of(16);
    let blocks = [
        call.allocate(layout.extent() + 2 * margin)?,
        call.allocate(layout.extent() + 2 * margin)?,
    ];
    let buffers = blocks.map(|block| Buffer::new(Address(block as u64) + margin, layout.clone()));
    call.unpack(&input, &buffers[0])?;
    call.unpack(&total, &buffers[1])?;
    call.set_words(call.scratch, &[count, datatype])?;
    let [input, total] = buffers.each_ref().map(|it| (it.address.0 as i64).wrapping_sub(shift));
    call.rank.call_back(function, &[input, total, call.scratch, call.scratch + 8]).await?;
    let total = call.pack(&buffers[1]);
    for block in blocks {
        call.rank.ask(Helper::Free, &[block]);
    }
    total
}
