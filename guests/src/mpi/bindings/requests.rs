//! The Wait and Test families.

use rankle_mpi::{ErrorClass, Quorum, Request};

use super::pending::Pending;
use super::{Call, Done, errors, refuse};
use crate::mpi::abi::*;
use crate::mpi::rank::Stop;

/// Whether a call waits, or else how it says what it found.
#[derive(Clone, Copy)]
pub(in crate::mpi) enum Patience {
    Wait,
    Test(Out<Flag>),
    /// By its count alone.
    TestSome,
    /// The same two, where the requests stay as they are.
    Look(Out<Flag>),
    LookSome,
}

/// A request that is neither null nor inactive, and its place in the program's array.
#[derive(Clone)]
struct Active {
    place: usize,
    handle: MPI_Request,
    request: Request,
}

pub(in crate::mpi) async fn one(
    call: &Call<'_>,
    patience: Patience,
    handle: MPI_Request,
    pointer: InOut<MPI_Request>,
    status: Out<MPI_Status>,
) -> Done {
    match complete_all(call, patience, &[handle]).await?.as_deref() {
        Some([active]) => finish(call, patience, pointer, active, status).await,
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
    let mut idle =
        (0..handles.len()).filter(|place| done.binary_search_by_key(place, |it| it.place).is_err());
    idle.try_for_each(|place| statuses.nth(place).clear(call))?;
    finish_each(call, patience, array, done.iter().map(|it| (it, statuses.nth(it.place)))).await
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
    index.write(call, done.as_ref().map_or(MPI_UNDEFINED, |it| it.index(call)))?;
    patience.answer(call, done.is_some())?;
    let Some(done) = done else { return Ok(()) };
    finish(call, patience, array, &done, status).await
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
    indices.write_all(call, &Vec::from_iter(done.iter().map(|it| it.index(call))))?;
    finish_each(call, patience, array, done.iter().zip((0..).map(|nth| statuses.nth(nth)))).await
}

impl Patience {
    fn answer(self, call: &Call<'_>, is_done: bool) -> Done {
        match self {
            Self::Test(flag) | Self::Look(flag) => flag.write(call, is_done),
            Self::Wait | Self::TestSome | Self::LookSome => Ok(()),
        }
    }
}

impl Active {
    /// Fortran counts from 1.
    fn index(&self, call: &Call<'_>) -> Int {
        self.place as Int + Int::from(call.is_fortran())
    }
}

fn active(call: &Call<'_>, handles: &[MPI_Request]) -> Done<Vec<Active>> {
    let given = handles.iter().enumerate().filter(|it| *it.1 != MPI_REQUEST_NULL);
    let look_up = |(place, &handle)| {
        Ok(call.get::<MPI_Request>(handle)?.request.map(|request| Active {
            place,
            handle,
            request,
        }))
    };
    given.map(look_up).filter_map(Done::transpose).collect()
}

async fn complete(
    call: &Call<'_>,
    patience: Patience,
    quorum: Quorum,
    active: &[Active],
) -> Done<Vec<Active>> {
    let requests = Vec::from_iter(active.iter().map(|it| &it.request));
    let done = match patience {
        Patience::Wait => call.mpi.wait_for(call.function, quorum, &requests).await?,
        _ => call.mpi.test_for(call.function, quorum, &requests).await?,
    };
    Ok(done.into_iter().map(|nth| active[nth].clone()).collect())
}

/// The requests that are active, unless a test finds one of them incomplete.
async fn complete_all(
    call: &Call<'_>,
    patience: Patience,
    handles: &[MPI_Request],
) -> Done<Option<Vec<Active>>> {
    let active = active(call, handles)?;
    let is_done = complete(call, patience, Quorum::All, &active).await?.len() == active.len();
    patience.answer(call, is_done).map(|()| is_done.then_some(active))
}

async fn finish(
    call: &Call<'_>,
    patience: Patience,
    array: InOut<MPI_Request>,
    active: &Active,
    status: Out<MPI_Status>,
) -> Done {
    let pending = Pending::of(call, active.handle)?;
    let reported = pending.report(call, status).await;
    if matches!(patience, Patience::Look(_) | Patience::LookSome) {
        call.objects.requests.set(active.handle, Pending { is_seen_complete: true, ..pending });
    } else {
        pending.retire(call, array.offset(active.place * MPI_Request::size(call.dialect))).await?;
    }
    reported
}

/// If any request has failed, each status takes its own request's error.
async fn finish_each<'a>(
    call: &Call<'_>,
    patience: Patience,
    array: InOut<MPI_Request>,
    requests: impl Iterator<Item = (&'a Active, Out<MPI_Status>)>,
) -> Done {
    let (mut codes, mut first_error) = (Vec::new(), None);
    for (active, status) in requests {
        match finish(call, patience, array, active, status).await {
            Err(Stop::Error(error)) if active.request.result().is_err() => {
                codes.push((status, errors::code_of(error.class())));
                first_error.get_or_insert((call.error_subject.get(), error));
            }
            other => codes.push((status, other.map(|()| MPI_SUCCESS)?)),
        }
    }
    let Some((subject, error)) = first_error else { return Ok(()) };
    codes.into_iter().try_for_each(|(status, code)| status.set_error(call, code))?;
    call.error_subject.set(subject);
    refuse(ErrorClass::InStatus, error.cause())
}
