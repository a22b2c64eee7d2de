//! The Wait and Test families, and statuses.

use std::sync::LazyLock;

use rankle_mpi::ErrorClass;
use rankle_mpi::Request;
use rankle_mpi::Status;

use super::objects::{Handle, Object};
use super::{Call, Done, refuse};
use crate::mpi::header::constant;
use crate::mpi::rank::Stop;

/// The layout of `MPI_Status`.
const STATUS_SIZE: i64 = 24;
const STATUS_ERROR_AT: i64 = 8;
pub(super) const STATUS_BYTES_AT: i64 = 16;

/// A status's source, tag and length.
type Fields = [i64; 3];

static EMPTY: LazyLock<Fields> =
    LazyLock::new(|| [constant!(MPI_ANY_SOURCE), constant!(MPI_ANY_TAG), 0]);
pub(super) static NO_PEER: LazyLock<Fields> =
    LazyLock::new(|| [constant!(MPI_PROC_NULL), constant!(MPI_ANY_TAG), 0]);

#[derive(Clone)]
pub(super) struct Pending {
    /// `None` if its peer is `MPI_PROC_NULL`.
    request: Option<Request>,
    /// Its communicator or window.
    owner: Handle,
}

impl Object for Pending {
    const NAME: &str = "request";
    const KIND: Handle = 6;
    const INVALID: ErrorClass = ErrorClass::Request;
}

/// A request that is not null, and its place in the program's array.
struct Active {
    index: i64,
    handle: Handle,
    pending: Pending,
}

impl Active {
    fn is_complete(&self) -> bool {
        self.pending.request.as_ref().is_none_or(Request::is_complete)
    }
}

pub(super) fn give(call: &Call<'_>, pointer: i64, owner: Handle, request: Option<Request>) -> Done {
    call.set_word(pointer, call.objects.requests.add(Pending { request, owner }))
}

pub(super) fn fields(Status { source, tag, bytes, .. }: Status) -> Fields {
    [source.into(), tag.into(), bytes as i64]
}

pub(super) fn set_status(call: &Call<'_>, pointer: i64, [source, tag, bytes]: Fields) -> Done {
    if pointer == constant!(MPI_STATUS_IGNORE) {
        return Ok(());
    }
    call.set_ints(pointer, &[source, tag])?;
    call.set_word(pointer + STATUS_BYTES_AT, bytes)
}

fn set_empty_status(call: &Call<'_>, pointer: i64) -> Done {
    set_status(call, pointer, *EMPTY)?;
    if pointer == constant!(MPI_STATUS_IGNORE) {
        Ok(())
    } else {
        call.set_int(pointer + STATUS_ERROR_AT, 0)
    }
}

/// Fills in the status of a request that is complete, and raises its error if it has one.
pub(super) fn report(call: &Call<'_>, status: i64, request: Option<&Request>) -> Done {
    set_status(call, status, request.map_or(*NO_PEER, |it| it.status().map_or(*EMPTY, fields)))?;
    Ok(request.map_or(Ok(()), Request::require_fit)?)
}

fn nth_status(statuses: i64, nth: i64) -> i64 {
    if statuses == constant!(MPI_STATUSES_IGNORE) {
        statuses
    } else {
        statuses.wrapping_add(nth * STATUS_SIZE)
    }
}

pub(super) async fn bind(call: &Call<'_>) -> Done {
    let [first, second, third, fourth, fifth, ..] = call.arguments;
    match call.function {
        "MPI_Wait" => all(call, [1, first], None, second).await,
        "MPI_Test" => all(call, [1, first], Some(second), third).await,
        "MPI_Waitall" => all(call, [first, second], None, third).await,
        "MPI_Testall" => all(call, [first, second], Some(third), fourth).await,
        "MPI_Waitany" => any(call, None, fourth).await,
        "MPI_Testany" => any(call, Some(fourth), fifth).await,
        "MPI_Waitsome" | "MPI_Testsome" => {
            let Some(complete) = some(call, [first, second]).await? else {
                return call.set_int(third, constant!(MPI_UNDEFINED));
            };
            call.set_int(third, complete.len() as i64)?;
            call.set_ints(fourth, &Vec::from_iter(complete.iter().map(|it| it.index)))?;
            finish_each(call, second, complete.iter().zip(0..), fifth).await
        }
        "MPI_Request_get_status" => {
            call.mpi.make_progress(call.function).await?;
            let Some(request) = active(call, vec![first])?.pop() else {
                return call.set_int(second, true).and_then(|()| set_empty_status(call, third));
            };
            call.set_int(second, request.is_complete())?;
            if request.is_complete() { complete(call, &request, third).await } else { Ok(()) }
        }
        "MPI_Request_free" => {
            call.objects.requests.remove(call.word(first)?).and_then(|_| call.set_word(first, 0))
        }
        _ => Err(call.rank.unimplemented()),
    }
}

fn active(call: &Call<'_>, handles: Vec<Handle>) -> Done<Vec<Active>> {
    let handles = handles.into_iter().zip(0..).filter(|&(handle, _)| handle != 0);
    handles
        .map(|(handle, index)| {
            Ok(Active { index, handle, pending: call.objects.requests.get(handle)? })
        })
        .collect()
}

/// A wait for several requests is a call for each, as far as the checkers are concerned.
async fn complete(call: &Call<'_>, Active { pending, .. }: &Active, status: i64) -> Done {
    call.subject.set(Some(pending.owner));
    if let Some(request) = &pending.request {
        call.mpi.await_any(call.function, &[request]).await?;
    }
    report(call, status, pending.request.as_ref())
}

async fn finish(call: &Call<'_>, array: i64, request: &Active, status: i64) -> Done {
    call.objects.requests.remove(request.handle)?;
    call.set_word(array + 8 * request.index, 0)?;
    complete(call, request, status).await
}

/// With a `flag`, it is a test.
async fn all(call: &Call<'_>, [count, array]: [i64; 2], flag: Option<i64>, statuses: i64) -> Done {
    let handles = call.words(array, count)?;
    let requests = active(call, handles.clone())?;
    if let Some(flag) = flag {
        call.mpi.make_progress(call.function).await?;
        let done = requests.iter().all(Active::is_complete);
        call.set_int(flag, done)?;
        if !done {
            return Ok(());
        }
    }
    let mut nulls = handles.into_iter().zip(0..).filter(|&(handle, _)| handle == 0);
    nulls.try_for_each(|(_, index)| set_empty_status(call, nth_status(statuses, index)))?;
    if let ([request], "MPI_Wait" | "MPI_Test") = (&requests[..], call.function) {
        return finish(call, array, request, statuses).await;
    }
    finish_each(call, array, requests.iter().map(|it| (it, it.index)), statuses).await
}

/// Each comes with the number of its status, which takes its error if any has one.
async fn finish_each(
    call: &Call<'_>,
    array: i64,
    requests: impl Iterator<Item = (&Active, i64)>,
    statuses: i64,
) -> Done {
    let (mut codes, mut first_error) = (Vec::new(), None);
    for (request, nth) in requests {
        let status = nth_status(statuses, nth);
        match finish(call, array, request, status).await {
            Err(Stop::Error(error)) if error.class() == ErrorClass::Truncate => {
                codes.push((status, constant!(MPI_ERR_TRUNCATE)));
                first_error.get_or_insert((request.pending.owner, error));
            }
            other => codes.push((status, other.map(|()| 0)?)),
        }
    }
    let Some((owner, error)) = first_error else { return Ok(()) };
    if statuses != constant!(MPI_STATUSES_IGNORE) {
        codes
            .iter()
            .try_for_each(|&(status, code)| call.set_int(status + STATUS_ERROR_AT, code))?;
    }
    call.subject.set(Some(owner));
    refuse(ErrorClass::InStatus, error.cause())
}

/// Those that are complete after a test or a wait, or `None` if all are null.
async fn some(call: &Call<'_>, [count, array]: [i64; 2]) -> Done<Option<Vec<Active>>> {
    let mut requests = active(call, call.words(array, count)?)?;
    if requests.is_empty() {
        return Ok(None);
    }
    if call.function.starts_with("MPI_Test") {
        call.mpi.make_progress(call.function).await?;
    } else if !requests.iter().any(Active::is_complete) {
        let awaited: Vec<_> =
            requests.iter().filter_map(|it| it.pending.request.as_ref()).collect();
        call.mpi.await_any(call.function, &awaited).await?;
    }
    requests.retain(Active::is_complete);
    Ok(Some(requests))
}

async fn any(call: &Call<'_>, flag: Option<i64>, status: i64) -> Done {
    let [count, array, index, ..] = call.arguments;
    let complete = some(call, [count, array]).await?;
    let first = complete.as_ref().map(|it| it.first());
    call.set_int(index, first.flatten().map_or(constant!(MPI_UNDEFINED), |it| it.index))?;
    flag.map_or(Ok(()), |flag| call.set_int(flag, !matches!(first, Some(None))))?;
    match first {
        None => set_empty_status(call, status),
        Some(None) => Ok(()),
        Some(Some(request)) => finish(call, array, request, status).await,
    }
}
