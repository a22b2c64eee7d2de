//! Opening and closing epochs.

use rankle_mpi::{ErrorClass, require};
use rankle_observation::{Assertion, Flush, LockType};

use super::{Call, Done, peer, refuse};
use crate::mpi::header::constant;

pub(super) async fn bind(call: &Call<'_>) -> Done {
    let ([first, second, third, fourth, ..], mpi) = (call.arguments, call.mpi);
    let (win, group) = (
        |handle| call.objects.windows.get(handle).map(|it| it.window),
        || call.objects.groups.get(first),
    );
    let depth = if call.function.contains("local") { Flush::Local } else { Flush::Remote };
    let done = match call.function {
        "MPI_Win_fence" => mpi.win_fence(&assertions(first)?, &win(second)?).await,
        "MPI_Win_post" => mpi.win_post(&group()?, &assertions(second)?, &win(third)?).await,
        "MPI_Win_start" => mpi.win_start(&group()?, &assertions(second)?, &win(third)?).await,
        "MPI_Win_complete" => mpi.win_complete(&win(first)?).await,
        "MPI_Win_wait" => mpi.win_wait(&win(first)?).await,
        "MPI_Win_test" => return call.set_int(second, mpi.win_test(&win(first)?).await?),
        "MPI_Win_lock" => {
            let (window, Some(rank)) = (win(fourth)?, peer(second)?) else { return Ok(()) };
            mpi.win_lock(lock_type(first)?, rank, &assertions(third)?, &window).await
        }
        "MPI_Win_lock_all" => mpi.win_lock_all(&assertions(first)?, &win(second)?).await,
        "MPI_Win_unlock_all" => mpi.win_unlock_all(&win(first)?).await,
        "MPI_Win_flush_all" | "MPI_Win_flush_local_all" => {
            mpi.win_flush(depth, None, &win(first)?).await
        }
        "MPI_Win_sync" => mpi.win_sync(&win(first)?).await,
        "MPI_Win_unlock" | "MPI_Win_flush" | "MPI_Win_flush_local" => {
            match (win(second)?, peer(first)?) {
                (_, None) => Ok(()),
                (window, Some(rank)) if call.function == "MPI_Win_unlock" => {
                    mpi.win_unlock(rank, &window).await
                }
                (window, rank) => mpi.win_flush(depth, rank, &window).await,
            }
        }
        _ => return Err(call.rank.unimplemented()),
    };
    Ok(done?)
}

fn assertions(bits: i64) -> Done<Vec<Assertion>> {
    let all = [
        (constant!(MPI_MODE_NOCHECK), Assertion::NoCheck),
        (constant!(MPI_MODE_NOSTORE), Assertion::NoStore),
        (constant!(MPI_MODE_NOPUT), Assertion::NoPut),
        (constant!(MPI_MODE_NOPRECEDE), Assertion::NoPrecede),
        (constant!(MPI_MODE_NOSUCCEED), Assertion::NoSucceed),
    ];
    let unknown = all.iter().fold(bits, |left, (bit, _)| left & !bit);
    require(unknown == 0, ErrorClass::Assert, || {
        format!("{bits} is no set of MPI_MODE_ assertions")
    })?;
    Ok(all.into_iter().filter(|(bit, _)| bits & bit != 0).map(|(_, assertion)| assertion).collect())
}

fn lock_type(value: i64) -> Done<LockType> {
    match value {
        _ if value == constant!(MPI_LOCK_SHARED) => Ok(LockType::Shared),
        _ if value == constant!(MPI_LOCK_EXCLUSIVE) => Ok(LockType::Exclusive),
        _ => refuse(ErrorClass::LockType, format!("{value} is no type of lock")),
    }
}
