//! `MPI_Status`, as `mpi.h` lays it out.

use rankle_mpi::Status;

use super::{Call, Done};
use crate::mpi::abi::*;

const SIZE: usize = 4 * MPI_F_STATUS_SIZE as usize;

/// The first two fields: the low half of the length, and then its high half above a bit that says
/// whether the request was cancelled.
fn count_fields(bytes: u64, is_cancelled: bool) -> [Int; 2] {
    [bytes as Int, ((bytes >> 32) as Int) << 1 | Int::from(is_cancelled)]
}

pub(in crate::mpi) fn copy(call: &Call<'_>, from: In<Int>, to: Out<Int>) -> Done {
    to.write_all(call, &from.read_all(call, MPI_F_STATUS_SIZE)?)
}

impl<const READS: bool, const WRITES: bool> Pointer<MPI_Status, READS, WRITES> {
    pub(in crate::mpi) fn field(self, place: Int) -> Pointer<Int, READS, WRITES> {
        self.offset(4 * place as usize)
    }
}

impl<const WRITES: bool> Pointer<MPI_Status, true, WRITES> {
    /// The length of the message.
    pub(in crate::mpi) fn bytes(self, call: &Call<'_>) -> Done<u64> {
        let fields = self.offset::<MPI_Aint>(0).read(call)? as u64;
        Ok(fields >> 33 << 32 | u64::from(fields as u32))
    }

    pub(in crate::mpi) fn is_cancelled(self, call: &Call<'_>) -> Done<bool> {
        Ok(self.field(1).read(call)? & 1 == 1)
    }
}

impl InOut<MPI_Status> {
    pub(in crate::mpi) fn set_bytes(self, call: &Call<'_>, bytes: u64) -> Done {
        self.field(0).write_all(call, &count_fields(bytes, self.is_cancelled(call)?))
    }

    pub(in crate::mpi) fn set_cancelled(self, call: &Call<'_>, is_cancelled: bool) -> Done {
        self.field(0).write_all(call, &count_fields(self.bytes(call)?, is_cancelled))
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
                self.fill(call, [source as Int, tag as Int], count_fields(bytes, false))?
            }
            None if result.is_ok() => self.fill(call, [otherwise, MPI_ANY_TAG], [0; 2])?,
            None => {}
        }
        Ok(result.map(drop)?)
    }

    /// Of something that is no message.
    pub(super) fn report_bytes(self, call: &Call<'_>, bytes: u64, is_cancelled: bool) -> Done {
        self.fill(call, [MPI_ANY_SOURCE, MPI_ANY_TAG], count_fields(bytes, is_cancelled))
    }

    /// The status of a null request.
    pub(super) fn clear(self, call: &Call<'_>) -> Done {
        self.report_bytes(call, 0, false).and_then(|()| self.set_error(call, MPI_SUCCESS))
    }

    pub(super) fn set_error(self, call: &Call<'_>, code: Int) -> Done {
        if self == MPI_STATUS_IGNORE { Ok(()) } else { self.field(MPI_F_ERROR).write(call, code) }
    }

    fn fill(self, call: &Call<'_>, envelope: [Int; 2], count: [Int; 2]) -> Done {
        if self == MPI_STATUS_IGNORE {
            Ok(())
        } else {
            self.field(0).write_all(call, [count, envelope].as_flattened())
        }
    }
}
