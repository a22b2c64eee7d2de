//! What a request's handle stands for.

use rankle_mpi::{ErrorClass, Persistent, Request};
use rankle_observation::Address;

use super::generalized::Generalized;
use super::{Call, Done, refuse};
use crate::mpi::abi::*;

#[derive(Clone)]
pub(in crate::mpi) struct Pending {
    /// A persistent request has none while it is inactive.
    pub(super) request: Option<Request>,
    pub(super) origin: Origin,
    pub(super) is_cancelled: bool,
    /// `MPI_Request_get_status` has said so, and so one of any kind may be freed.
    pub(super) is_seen_complete: bool,
    /// The program has freed it, and it is kept until it is complete.
    pub(super) is_freed: bool,
    /// Its communicator, window or file.
    pub(super) error_subject: Option<i64>,
}

/// What has made a request, where that matters later.
#[derive(Clone)]
pub(super) enum Origin {
    Ordinary,
    NullPeer,
    Persistent(Persistent),
    Generalized(Generalized),
    /// A transfer of so many bytes of a file.
    File(u64),
    /// It sends from this copy of the data.
    Replacement(Address),
}

impl Pending {
    pub(super) fn new(call: &Call<'_>, request: Option<Request>, origin: Origin) -> Self {
        Self {
            request,
            origin,
            is_cancelled: false,
            is_seen_complete: false,
            is_freed: false,
            error_subject: call.error_subject.get(),
        }
    }

    pub(super) fn started(call: &Call<'_>, request: Request) -> Self {
        Self::new(call, Some(request), Origin::Ordinary)
    }

    pub(super) fn with_null_peer(call: &Call<'_>) -> Self {
        Self::new(call, Some(Request::completed()), Origin::NullPeer)
    }

    pub(super) fn inactive(call: &Call<'_>, persistent: Persistent) -> Self {
        Self::new(call, None, Origin::Persistent(persistent))
    }

    /// That of `handle`, whose errors are from now on those of the call.
    pub(super) fn of(call: &Call<'_>, handle: MPI_Request) -> Done<Self> {
        call.get(handle).inspect(|pending| call.error_subject.set(pending.error_subject))
    }

    /// Gives the status of one that is complete, and raises any error that it has.
    pub(super) async fn report(&self, call: &Call<'_>, status: Out<MPI_Status>) -> Done {
        call.error_subject.set(self.error_subject);
        let result = self.request.as_ref().map_or(Ok(None), Request::result);
        match self.origin {
            _ if self.is_cancelled => status.report_bytes(call, 0, true),
            Origin::Generalized(generalized) => generalized.query(call, status).await,
            Origin::File(bytes) => status.report_bytes(call, bytes, false),
            Origin::NullPeer | Origin::Persistent(Persistent::Nothing) => {
                status.report(call, result, MPI_PROC_NULL)
            }
            _ => status.report(call, result, MPI_ANY_SOURCE),
        }
    }

    /// Frees one that is complete, or makes it inactive if it is persistent.
    pub(super) async fn retire(&self, call: &Call<'_>, pointer: InOut<MPI_Request>) -> Done {
        match self.origin {
            Origin::Persistent(_) => {
                let inactive = Self {
                    request: None,
                    is_cancelled: false,
                    is_seen_complete: false,
                    ..self.clone()
                };
                return pointer
                    .read(call)
                    .map(|handle| call.objects.requests.set(handle, inactive));
            }
            Origin::Generalized(generalized) => {
                return call.free(pointer).and(generalized.free(call).await);
            }
            Origin::Replacement(copy) => call.rank.deallocate(copy),
            _ => {}
        }
        call.free(pointer)
    }
}

pub(in crate::mpi) async fn free(call: &Call<'_>, pointer: InOut<MPI_Request>) -> Done {
    let handle = pointer.read(call)?;
    let pending = Pending::of(call, handle)?;
    match (&pending.request, &pending.origin) {
        (Some(request), Origin::Generalized(_)) if !request.is_complete() => {
            call.objects.requests.set(handle, Pending { is_freed: true, ..pending });
            pointer.write(call, MPI_REQUEST_NULL)
        }
        (_, Origin::Generalized(_)) => pending.retire(call, pointer).await,
        (Some(request), _) if !pending.is_seen_complete => {
            Ok(call.mpi.request_free(request)?).and_then(|()| call.free(pointer))
        }
        _ => call.free(pointer),
    }
}

pub(in crate::mpi) async fn cancel(call: &Call<'_>, handle: MPI_Request) -> Done {
    let pending = Pending::of(call, handle)?;
    match (&pending.request, &pending.origin) {
        (None, _) => refuse(ErrorClass::Request, "its request is inactive"),
        (Some(request), Origin::Generalized(generalized)) => {
            generalized.cancel(call, request.is_complete()).await
        }
        (Some(_), Origin::File(_)) => Ok(()),
        (Some(request), _) => {
            // Another thread may be waiting for it, and free it meanwhile.
            let mark = || {
                call.objects.requests.set(handle, Pending { is_cancelled: true, ..pending.clone() })
            };
            Ok(call.mpi.cancel(request, mark).await?)
        }
    }
}
