//! The Wait and Test families.

use rankle_mpi::{CollectiveCall, ErrorClass, Quorum, Request};

use super::{Call, Done, errors, refuse};
use crate::mpi::abi::*;
use crate::mpi::rank::Stop;

#[derive(Clone)]
pub(in crate::mpi) struct Pending {
    request: Request,
    /// The source in its status, unless it gets a message.
    source: Int,
    /// Its communicator or window.
    error_subject: Option<i64>,
}

/// Whether a call waits, or else how it says what it found.
#[derive(Clone, Copy)]
pub(in crate::mpi) enum Patience {
    Wait,
    Test(Out<Flag>),
    /// By its count alone.
    TestSome,
}

/// A request that is not null, and its place in the program's array.
#[derive(Clone)]
struct Active {
    place: usize,
    pending: Pending,
}

pub(super) fn give(call: &Call<'_>, out: Out<MPI_Request>, request: Request) -> Done {
    call.give(
        out,
        Pending { request, source: MPI_ANY_SOURCE, error_subject: call.error_subject.get() },
    )
}

pub(super) fn give_null_peer(call: &Call<'_>, out: Out<MPI_Request>) -> Done {
    let (request, error_subject) = (Request::completed(), call.error_subject.get());
    call.give(out, Pending { request, source: MPI_PROC_NULL, error_subject })
}

pub(in crate::mpi) async fn start(
    call: &Call<'_>,
    collective: CollectiveCall,
    out: Out<MPI_Request>,
) -> Done {
    give(call, out, collective.start().await?)
}

pub(in crate::mpi) fn free(call: &Call<'_>, pointer: InOut<MPI_Request>) -> Done {
    let pending = call.get(pointer.read(call)?)?;
    call.error_subject.set(pending.error_subject);
    call.mpi.request_free(&pending.request)?;
    call.free(pointer)
}

pub(in crate::mpi) async fn one(
    call: &Call<'_>,
    patience: Patience,
    request: InOut<MPI_Request>,
    status: Out<MPI_Status>,
) -> Done {
    match complete_all(call, patience, &[request.read(call)?]).await?.as_deref() {
        Some([active]) => finish(call, request, active, status),
        Some(_) => status.clear(call),
        None => Ok(()),
    }
}

pub(in crate::mpi) async fn get_status(
    call: &Call<'_>,
    request: MPI_Request,
    flag: Out<Flag>,
    status: Out<MPI_Status>,
) -> Done {
    match complete_all(call, Patience::Test(flag), &[request]).await?.as_deref() {
        Some([active]) => report(call, &active.pending, status),
        Some(_) => status.clear(call),
        None => Ok(()),
    }
}

pub(in crate::mpi) async fn all(
    call: &Call<'_>,
    patience: Patience,
    count: Int,
    array: InOut<MPI_Request>,
    statuses: Out<MPI_Status>,
) -> Done {
    let handles = array.read_all(call, count)?;
    let Some(done) = complete_all(call, patience, &handles).await? else { return Ok(()) };
    let mut nulls = (0..handles.len()).filter(|&place| handles[place] == MPI_REQUEST_NULL);
    nulls.try_for_each(|place| statuses.nth(place).clear(call))?;
    finish_each(call, array, done.iter().map(|it| (it, statuses.nth(it.place))))
}

pub(in crate::mpi) async fn any(
    call: &Call<'_>,
    patience: Patience,
    count: Int,
    array: InOut<MPI_Request>,
    index: Out<Int>,
    status: Out<MPI_Status>,
) -> Done {
    let active = active(call, &array.read_all(call, count)?)?;
    if active.is_empty() {
        index.write(call, MPI_UNDEFINED)?;
        return patience.answer(call, true).and_then(|()| status.clear(call));
    }
    let done = complete(call, patience, Quorum::Any, &active).await?.pop();
    index.write(call, done.as_ref().map_or(MPI_UNDEFINED, |it| it.place as Int))?;
    patience.answer(call, done.is_some())?;
    done.map_or(Ok(()), |done| finish(call, array, &done, status))
}

pub(in crate::mpi) async fn some(
    call: &Call<'_>,
    patience: Patience,
    count: Int,
    array: InOut<MPI_Request>,
    outcount: Out<Int>,
    indices: Out<Int>,
    statuses: Out<MPI_Status>,
) -> Done {
    let active = active(call, &array.read_all(call, count)?)?;
    if active.is_empty() {
        return outcount.write(call, MPI_UNDEFINED);
    }
    let done = complete(call, patience, Quorum::Some, &active).await?;
    outcount.write(call, done.len() as Int)?;
    indices.write_all(call, &Vec::from_iter(done.iter().map(|it| it.place as Int)))?;
    finish_each(call, array, done.iter().zip((0..).map(|nth| statuses.nth(nth))))
}

impl Patience {
    fn answer(self, call: &Call<'_>, is_done: bool) -> Done {
        match self {
            Self::Test(flag) => flag.write(call, is_done),
            Self::Wait | Self::TestSome => Ok(()),
        }
    }
}

fn active(call: &Call<'_>, handles: &[MPI_Request]) -> Done<Vec<Active>> {
    let places = (0..handles.len()).filter(|&place| handles[place] != MPI_REQUEST_NULL);
    places.map(|place| Ok(Active { place, pending: call.get(handles[place])? })).collect()
}

async fn complete(
    call: &Call<'_>,
    patience: Patience,
    quorum: Quorum,
    active: &[Active],
) -> Done<Vec<Active>> {
    let requests = Vec::from_iter(active.iter().map(|it| &it.pending.request));
    let done = match patience {
        Patience::Wait => call.mpi.wait_for(call.function, quorum, &requests).await?,
        Patience::Test(_) | Patience::TestSome => {
            call.mpi.test_for(call.function, quorum, &requests).await?
        }
    };
    Ok(done.into_iter().map(|nth| active[nth].clone()).collect())
}

/// The requests that are not null, unless a test finds one of them incomplete.
async fn complete_all(
    call: &Call<'_>,
    patience: Patience,
    handles: &[MPI_Request],
) -> Done<Option<Vec<Active>>> {
    let active = active(call, handles)?;
    let is_done = complete(call, patience, Quorum::All, &active).await?.len() == active.len();
    patience.answer(call, is_done).map(|()| is_done.then_some(active))
}

fn report(call: &Call<'_>, pending: &Pending, status: Out<MPI_Status>) -> Done {
    call.error_subject.set(pending.error_subject);
    status.report(call, pending.request.result(), pending.source)
}

fn finish(
    call: &Call<'_>,
    array: InOut<MPI_Request>,
    active: &Active,
    status: Out<MPI_Status>,
) -> Done {
    call.free::<MPI_Request>(array.offset(active.place * MPI_Request::SIZE))?;
    report(call, &active.pending, status)
}

/// If any request has failed, each status takes its own request's error.
fn finish_each<'a>(
    call: &Call<'_>,
    array: InOut<MPI_Request>,
    requests: impl Iterator<Item = (&'a Active, Out<MPI_Status>)>,
) -> Done {
    let (mut codes, mut first_error) = (Vec::new(), None);
    for (active, status) in requests {
        match finish(call, array, active, status) {
            Err(Stop::Error(error)) if active.pending.request.result().is_err() => {
                codes.push((status, errors::code_of(error.class())));
                first_error.get_or_insert((active.pending.error_subject, error));
            }
            other => codes.push((status, other.map(|()| MPI_SUCCESS)?)),
        }
    }
    let Some((subject, error)) = first_error else { return Ok(()) };
    codes.into_iter().try_for_each(|(status, code)| status.set_error(call, code))?;
    call.error_subject.set(subject);
    refuse(ErrorClass::InStatus, error.cause())
}
