//! Generalized requests.

use rankle_mpi::ErrorClass;

use super::pending::{Origin, Pending};
use super::procedure::Argument::{Pointer, Value};
use super::procedure::{Argument, Procedure};
use super::{Call, Done, refuse};
use crate::mpi::abi::*;

/// The functions of one, and what each is given first.
#[derive(Clone, Copy)]
pub(super) struct Generalized {
    query: Option<Procedure>,
    free: Option<Procedure>,
    cancel: Option<Procedure>,
    /// From Fortran it is the address of the variable, as in Open MPI and MPICH.
    extra_state: i64,
}

impl Generalized {
    /// The function needs a status even if the program wants none.
    pub(super) async fn query(self, call: &Call<'_>, status: Out<MPI_Status>) -> Done {
        let spare = call.scratch.offset::<MPI_Status>(8 * 8).word();
        let status = if status == MPI_STATUS_IGNORE { Out::new(spare) } else { status };
        status.report_bytes(call, 0, false)?;
        self.call(call, self.query, Some(Pointer(status.word()))).await
    }

    pub(super) async fn free(self, call: &Call<'_>) -> Done {
        self.call(call, self.free, None).await
    }

    pub(super) async fn cancel(self, call: &Call<'_>, is_complete: bool) -> Done {
        self.call(call, self.cancel, Some(Value(is_complete.into()))).await
    }

    async fn call(
        self,
        call: &Call<'_>,
        function: Option<Procedure>,
        second: Option<Argument>,
    ) -> Done {
        let Some(function) = function else { return Ok(()) };
        match function
            .call(call, &Vec::from_iter([Pointer(self.extra_state)].into_iter().chain(second)))
            .await?
        {
            MPI_SUCCESS => Ok(()),
            code => refuse(
                ErrorClass::Other,
                format!("the callback of a generalized request returned {code}"),
            ),
        }
    }
}

pub(in crate::mpi) async fn start(
    call: &Call<'_>,
    functions: [i64; 3],
    extra_state: InOut<Void>,
    out: Out<MPI_Request>,
) -> Done {
    let [query, free, cancel] = functions.map(|address| Procedure::given_to(call, address));
    let origin =
        Origin::Generalized(Generalized { query, free, cancel, extra_state: extra_state.word() });
    call.give(out, Pending::new(call, Some(call.mpi.grequest_start().await?), origin))
}

pub(in crate::mpi) async fn complete(call: &Call<'_>, handle: MPI_Request) -> Done {
    let Pending {
        request: Some(request), origin: Origin::Generalized(generalized), is_freed, ..
    } = call.get(handle)?
    else {
        return refuse(ErrorClass::Request, "its request is not a generalized one");
    };
    call.mpi.grequest_complete(&request)?;
    if is_freed {
        call.objects.requests.remove(handle).and(generalized.free(call).await)
    } else {
        Ok(())
    }
}
