//! What an MPI call returns when it fails.

use std::fmt;

use crate::observation::Blame;

/// The result of an MPI call. A program that returns the error is aborted, as under
/// `MPI_ERRORS_ARE_FATAL`.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// An MPI error class.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorClass {
    /// `MPI_ERR_ARG`.
    Arg,
    /// `MPI_ERR_BUFFER`.
    Buffer,
    /// `MPI_ERR_INTERN`.
    Intern,
    /// `MPI_ERR_NO_MEM`.
    NoMem,
    /// `MPI_ERR_OP`.
    Op,
    /// `MPI_ERR_RANK`.
    Rank,
    /// `MPI_ERR_RMA_ATTACH`.
    RmaAttach,
    /// `MPI_ERR_RMA_FLAVOR`.
    RmaFlavor,
    /// `MPI_ERR_RMA_RANGE`.
    RmaRange,
    /// `MPI_ERR_RMA_SHARED`.
    RmaShared,
    /// `MPI_ERR_RMA_SYNC`.
    RmaSync,
    /// `MPI_ERR_TRUNCATE`.
    Truncate,
    /// `MPI_ERR_TYPE`.
    Type,
    /// `MPI_ERR_UNSUPPORTED_OPERATION`.
    Unsupported,
    /// `MPI_ERR_WIN`.
    Win,
}

impl fmt::Display for ErrorClass {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Arg => "MPI_ERR_ARG",
            Self::Buffer => "MPI_ERR_BUFFER",
            Self::Intern => "MPI_ERR_INTERN",
            Self::NoMem => "MPI_ERR_NO_MEM",
            Self::Op => "MPI_ERR_OP",
            Self::Rank => "MPI_ERR_RANK",
            Self::RmaAttach => "MPI_ERR_RMA_ATTACH",
            Self::RmaFlavor => "MPI_ERR_RMA_FLAVOR",
            Self::RmaRange => "MPI_ERR_RMA_RANGE",
            Self::RmaShared => "MPI_ERR_RMA_SHARED",
            Self::RmaSync => "MPI_ERR_RMA_SYNC",
            Self::Truncate => "MPI_ERR_TRUNCATE",
            Self::Type => "MPI_ERR_TYPE",
            Self::Unsupported => "MPI_ERR_UNSUPPORTED_OPERATION",
            Self::Win => "MPI_ERR_WIN",
        })
    }
}

/// A failed call. It is boxed because every rank's future holds room for one.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{} ({})", .0.cause, .0.class)]
pub struct Error(pub(crate) Box<Failure>);

#[derive(Debug, Clone)]
pub(crate) struct Failure {
    pub(crate) class: ErrorClass,
    pub(crate) blame: Blame,
    pub(crate) cause: String,
    /// The MPI function that returned it, once one has.
    pub(crate) function: Option<&'static str>,
}

impl Error {
    /// The runtime cannot do what was asked of it.
    pub fn runtime(class: ErrorClass, cause: impl Into<String>) -> Self {
        Self::new(class, Blame::Runtime, cause.into())
    }

    /// The program asked for something that it must not.
    pub fn program(class: ErrorClass, cause: impl Into<String>) -> Self {
        Self::new(class, Blame::Program, cause.into())
    }

    #[cold]
    fn new(class: ErrorClass, blame: Blame, cause: String) -> Self {
        Self(Box::new(Failure { class, blame, cause, function: None }))
    }

    /// Its class.
    pub fn class(&self) -> ErrorClass {
        self.0.class
    }

    /// Whether it is a finding even if the program handles it. A program may provoke an error, and
    /// MPI lets a runtime run out of room for attachments, but no other valid call may be refused.
    pub(crate) fn is_inexcusable(&self) -> bool {
        self.0.blame == Blame::Runtime
            && self.0.class != ErrorClass::RmaAttach
            && self.0.function.is_some()
    }
}

/// Refuses the program's call unless `allowed`.
pub(crate) fn require<S: Into<String>>(
    allowed: bool,
    class: ErrorClass,
    cause: impl FnOnce() -> S,
) -> Result {
    if allowed { Ok(()) } else { Err(Error::program(class, cause())) }
}
