//! Opening and closing epochs. A call on `MPI_PROC_NULL` does nothing.

use rankle_mpi::{ErrorClass, require};
use rankle_observation::{Assertion, Flush, LockType};

use super::{Call, Done, peer, refuse};
use crate::mpi::abi::*;

pub(in crate::mpi) fn modes(bits: Int) -> Done<Vec<Assertion>> {
    let all = [
        (MPI_MODE_NOCHECK, Assertion::NoCheck),
        (MPI_MODE_NOSTORE, Assertion::NoStore),
        (MPI_MODE_NOPUT, Assertion::NoPut),
        (MPI_MODE_NOPRECEDE, Assertion::NoPrecede),
        (MPI_MODE_NOSUCCEED, Assertion::NoSucceed),
    ];
    let unknown = all.iter().fold(bits, |left, (bit, _)| left & !bit);
    require(unknown == 0, ErrorClass::Assert, || {
        format!("{bits} is no set of MPI_MODE_ assertions")
    })?;
    Ok(all.into_iter().filter(|(bit, _)| bits & bit != 0).map(|(_, assertion)| assertion).collect())
}

pub(in crate::mpi) async fn lock(
    call: &Call<'_>,
    lock_type: Int,
    rank: Int,
    assertions: Int,
    win: MPI_Win,
) -> Done {
    let (window, Some(rank)) = (call.window(win)?, peer(rank)?) else { return Ok(()) };
    let lock_type = match lock_type {
        MPI_LOCK_SHARED => LockType::Shared,
        MPI_LOCK_EXCLUSIVE => LockType::Exclusive,
        _ => return refuse(ErrorClass::LockType, format!("{lock_type} is no type of lock")),
    };
    Ok(call.mpi.win_lock(lock_type, rank, &modes(assertions)?, &window).await?)
}

pub(in crate::mpi) async fn unlock(call: &Call<'_>, rank: Int, win: MPI_Win) -> Done {
    let (window, Some(rank)) = (call.window(win)?, peer(rank)?) else { return Ok(()) };
    Ok(call.mpi.win_unlock(rank, &window).await?)
}

pub(in crate::mpi) async fn flush(call: &Call<'_>, depth: Flush, rank: Int, win: MPI_Win) -> Done {
    let (window, Some(rank)) = (call.window(win)?, peer(rank)?) else { return Ok(()) };
    Ok(call.mpi.win_flush(depth, Some(rank), &window).await?)
}
