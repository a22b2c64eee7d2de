//! Functions of the program's that MPI calls.

use super::{Call, Done};
use crate::mpi::abi::*;

/// One that returns an error code, with the language whose conventions it has.
#[derive(Clone, Copy)]
pub(super) struct Procedure {
    address: i64,
    is_fortran: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Argument {
    /// C takes it by value, and Fortran by reference.
    Value(i64),
    Pointer(i64),
}

impl Procedure {
    /// There is none at address 0.
    pub(super) fn given_to(call: &Call<'_>, address: i64) -> Option<Self> {
        (address != 0).then_some(Self { address, is_fortran: call.is_fortran() })
    }

    /// The first two words of the call's scratch memory are left for the caller.
    pub(super) async fn call(self, call: &Call<'_>, arguments: &[Argument]) -> Done<Int> {
        let cell = |nth: usize| call.scratch.offset::<MPI_Aint>(8 * (2 + nth));
        let word = |(nth, &argument)| match argument {
            Argument::Value(value) if self.is_fortran => {
                cell(nth).write(call, value).map(|()| cell(nth).word())
            }
            Argument::Value(word) | Argument::Pointer(word) => Ok(word),
        };
        let mut words = arguments.iter().enumerate().map(word).collect::<Done<Vec<_>>>()?;
        if !self.is_fortran {
            return call.rank.call_back(self.address, &words).await;
        }
        let ierror = cell(words.len()).offset::<Int>(0);
        ierror.write(call, MPI_SUCCESS)?;
        words.push(ierror.word());
        call.rank.call_back(self.address, &words).await?;
        ierror.read(call)
    }
}
