//! What an MPI call returns when it fails.

use std::fmt;

use rankle_machine::transport::OpenError;
use rankle_observation::Blame;

use crate::comm::Status;

/// The result of an MPI call. A program that returns the error is aborted, as under
/// `MPI_ERRORS_ARE_FATAL`.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

macro_rules! error_classes {
    ($($class:ident = $name:literal,)*) => {
        /// An MPI error class.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum ErrorClass {
            $(#[doc = concat!("`", $name, "`.")] $class,)*
        }

        impl fmt::Display for ErrorClass {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str(match self { $(Self::$class => $name),* })
            }
        }
    };
}

error_classes! {
    Access = "MPI_ERR_ACCESS",
    Amode = "MPI_ERR_AMODE",
    Arg = "MPI_ERR_ARG",
    Assert = "MPI_ERR_ASSERT",
    BadFile = "MPI_ERR_BAD_FILE",
    Buffer = "MPI_ERR_BUFFER",
    Comm = "MPI_ERR_COMM",
    Count = "MPI_ERR_COUNT",
    Dims = "MPI_ERR_DIMS",
    Disp = "MPI_ERR_DISP",
    File = "MPI_ERR_FILE",
    FileExists = "MPI_ERR_FILE_EXISTS",
    Group = "MPI_ERR_GROUP",
    InStatus = "MPI_ERR_IN_STATUS",
    Info = "MPI_ERR_INFO",
    InfoKey = "MPI_ERR_INFO_KEY",
    InfoNoKey = "MPI_ERR_INFO_NOKEY",
    InfoValue = "MPI_ERR_INFO_VALUE",
    Intern = "MPI_ERR_INTERN",
    Io = "MPI_ERR_IO",
    Keyval = "MPI_ERR_KEYVAL",
    LockType = "MPI_ERR_LOCKTYPE",
    NoMem = "MPI_ERR_NO_MEM",
    NoSpace = "MPI_ERR_NO_SPACE",
    NoSuchFile = "MPI_ERR_NO_SUCH_FILE",
    NotSame = "MPI_ERR_NOT_SAME",
    Op = "MPI_ERR_OP",
    Other = "MPI_ERR_OTHER",
    Rank = "MPI_ERR_RANK",
    ReadOnly = "MPI_ERR_READ_ONLY",
    Request = "MPI_ERR_REQUEST",
    RmaAttach = "MPI_ERR_RMA_ATTACH",
    RmaFlavor = "MPI_ERR_RMA_FLAVOR",
    RmaRange = "MPI_ERR_RMA_RANGE",
    RmaShared = "MPI_ERR_RMA_SHARED",
    RmaSync = "MPI_ERR_RMA_SYNC",
    Root = "MPI_ERR_ROOT",
    Session = "MPI_ERR_SESSION",
    Size = "MPI_ERR_SIZE",
    Tag = "MPI_ERR_TAG",
    Topology = "MPI_ERR_TOPOLOGY",
    Truncate = "MPI_ERR_TRUNCATE",
    Type = "MPI_ERR_TYPE",
    Unsupported = "MPI_ERR_UNSUPPORTED_OPERATION",
    UnsupportedDatarep = "MPI_ERR_UNSUPPORTED_DATAREP",
    Win = "MPI_ERR_WIN",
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
    /// It comes of a limit of rankle's or of the host's, and says nothing of the program.
    pub(crate) is_limit: bool,
    /// The MPI function that returned it, once one has.
    pub(crate) function: Option<&'static str>,
    status: Option<Status>,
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

    /// The call is valid, and more than rankle or the host can do.
    pub fn limit(class: ErrorClass, cause: impl Into<String>) -> Self {
        let mut error = Self::new(class, Blame::Unknown, cause.into());
        error.0.is_limit = true;
        error
    }

    #[cold]
    fn new(class: ErrorClass, blame: Blame, cause: String) -> Self {
        Self(Box::new(Failure {
            class,
            blame,
            cause,
            is_limit: false,
            function: None,
            status: None,
        }))
    }

    /// Its class.
    pub fn class(&self) -> ErrorClass {
        self.0.class
    }

    /// What went wrong, without the class.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// The status of the message, if it is a receive that was cut short.
    pub fn status(&self) -> Option<Status> {
        self.0.status
    }

    pub(crate) fn with_status(mut self, status: Status) -> Self {
        self.0.status = Some(status);
        self
    }

    /// Whether it is a finding even if the program handles it. A program may provoke an error, and
    /// MPI lets a runtime run out of room for attachments, but no other valid call may be refused.
    pub(crate) fn is_inexcusable(&self) -> bool {
        self.0.blame == Blame::Runtime
            && self.0.class != ErrorClass::RmaAttach
            && self.0.function.is_some()
    }
}

impl From<OpenError> for Error {
    fn from(cause: OpenError) -> Self {
        Self::runtime(ErrorClass::Intern, cause.to_string())
    }
}

/// Refuses the program's call unless `allowed`.
pub fn require<S: Into<String>>(
    allowed: bool,
    class: ErrorClass,
    cause: impl FnOnce() -> S,
) -> Result {
    if allowed { Ok(()) } else { Err(Error::program(class, cause())) }
}
