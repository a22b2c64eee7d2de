//! What the checkers are told of a program that is held to all of MPI's rules.

use rankle_observation::{Arguments, Assertion, Buffer, LocalAccess, LocalKind, Observation, Role};

use super::Mpi;
use crate::error::{Error, ErrorClass, Result};

/// How closely a program is watched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scrutiny {
    Basic,
    /// It brings its own library, and whoever runs that reports its calls.
    ForeignCalls,
    /// It has memory of its own, and whoever runs it reports its loads and stores.
    Calls,
    /// Its loads and stores are methods of [`Mpi`] too.
    CallsAndMemory,
}

impl Mpi {
    #[inline]
    pub(super) fn is_strict(&self) -> bool {
        self.job.scrutiny >= Scrutiny::Calls
    }

    #[inline]
    pub(super) fn disclose(&self, observation: Observation<'_>) {
        if self.is_strict() {
            self.process().observe(observation);
        }
    }

    /// Says that the current call holds these buffers until it is complete.
    #[inline]
    pub(super) fn lend(&self, role: Role, reads: &[Buffer], writes: &[Buffer]) {
        if self.is_strict() {
            self.disclose(Observation::Arguments(
                self.process().call(),
                &Arguments { reads, writes, role, peers: [&[]; 2] },
            ));
        }
    }

    /// Says that what the current call started is complete.
    #[inline]
    pub(super) fn take_back(&self) {
        if self.is_strict() {
            self.disclose(Observation::Completed(self.process().call()));
        }
    }

    pub(super) fn touch(
        &self,
        kind: LocalKind,
        ranges: impl IntoIterator<Item = std::ops::Range<u64>>,
    ) {
        if self.job.scrutiny == Scrutiny::CallsAndMemory {
            for bytes in ranges.into_iter().filter(|bytes| !bytes.is_empty()) {
                self.disclose(Observation::Accessed(
                    self.process().rank(),
                    &LocalAccess { kind, bytes, site: 0 },
                ));
            }
        }
    }

    /// Refuses any of `assertions` that is not `taken` by the call.
    pub(super) fn require_taken(&self, assertions: &[Assertion], taken: &[Assertion]) -> Result {
        match assertions.iter().find(|it| self.is_strict() && !taken.contains(it)) {
            Some(stray) => {
                Err(Error::program(ErrorClass::Assert, format!("it does not take {stray}")))
            }
            None => Ok(()),
        }
    }
}
