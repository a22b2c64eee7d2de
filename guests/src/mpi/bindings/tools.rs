//! The tools interface. Its errors go to no handler.

use super::{Call, Done};
use crate::mpi::abi::*;

/// `MPI_T_PVAR_ALL_HANDLES`, as the library defines it.
const ALL_HANDLES: VoidPointer = VoidPointer(1);

pub(in crate::mpi) fn init(call: &Call<'_>, required: Int, provided: Out<Int>) -> Done {
    call.objects.tool_users.update(|users| users.saturating_add(1));
    provided.write(call, required)
}

pub(in crate::mpi) fn finalize(call: &Call<'_>) -> Done<Code> {
    let code = refuse(call, MPI_SUCCESS);
    call.objects.tool_users.update(|users| users.saturating_sub(1));
    code
}

pub(in crate::mpi) fn refuse(call: &Call<'_>, code: Int) -> Done<Code> {
    Ok(Code(if call.objects.tool_users.get() == 0 { MPI_T_ERR_NOT_INITIALIZED } else { code }))
}

pub(in crate::mpi) fn answer_zero(call: &Call<'_>, out: Out<Int>) -> Done<Code> {
    out.write(call, 0).and_then(|()| refuse(call, MPI_SUCCESS))
}

pub(in crate::mpi) fn set_session(
    call: &Call<'_>,
    out: Out<VoidPointer>,
    is_open: bool,
) -> Done<Code> {
    out.write(call, VoidPointer(is_open.into())).and_then(|()| refuse(call, MPI_SUCCESS))
}

pub(in crate::mpi) fn act_on(call: &Call<'_>, handle: VoidPointer) -> Done<Code> {
    refuse(call, if handle == ALL_HANDLES { MPI_SUCCESS } else { MPI_T_ERR_INVALID_HANDLE })
}
