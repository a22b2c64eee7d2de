//! `MPI_Status`, as `mpi.h` lays it out.

use rankle_mpi::Status;

use super::{Call, Done};
use crate::mpi::abi::*;

const SIZE: usize = 24;
const ERROR_AT: usize = 8;
const BYTES_AT: usize = 16;

impl In<MPI_Status> {
    /// The length of the message.
    pub(in crate::mpi) fn bytes(self, call: &Call<'_>) -> Done<u64> {
        Ok(self.offset::<MPI_Aint>(BYTES_AT).read(call)? as u64)
    }
}

impl Out<MPI_Status> {
    /// One of an array.
    pub(super) fn nth(self, place: usize) -> Self {
        if self == MPI_STATUSES_IGNORE { self } else { self.offset(place * SIZE) }
    }

    /// Tells what a call got, and raises its error if it has one. Without a message, the source is
    /// `otherwise`.
    pub(super) fn report(
        self,
        call: &Call<'_>,
        result: rankle_mpi::Result<Option<Status>>,
        otherwise: Int,
    ) -> Done {
        match result.as_ref().map_or_else(rankle_mpi::Error::status, |status| *status) {
            Some(Status { source, tag, bytes, .. }) => {
                self.fill(call, source as Int, tag as Int, bytes)?
            }
            None if result.is_ok() => self.fill(call, otherwise, MPI_ANY_TAG, 0)?,
            None => {}
        }
        Ok(result.map(drop)?)
    }

    /// The status of a null request.
    pub(super) fn clear(self, call: &Call<'_>) -> Done {
        self.fill(call, MPI_ANY_SOURCE, MPI_ANY_TAG, 0)?;
        self.set_error(call, MPI_SUCCESS)
    }

    pub(super) fn set_error(self, call: &Call<'_>, code: Int) -> Done {
        if self == MPI_STATUS_IGNORE { Ok(()) } else { self.offset(ERROR_AT).write(call, code) }
    }

    fn fill(self, call: &Call<'_>, source: Int, tag: Int, bytes: u64) -> Done {
        if self == MPI_STATUS_IGNORE {
            return Ok(());
        }
        self.offset(0).write_all(call, &[source, tag])?;
        self.offset(BYTES_AT).write(call, bytes as MPI_Aint)
    }
}
