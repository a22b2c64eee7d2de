//! Why the host cannot run a job. None of it is the program's fault.

use std::io;
use std::path::PathBuf;

const WAY_OUT: &str = "With --real-files the program runs unconfined, and changes the real files";

/// Why a job cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HostError {
    /// The system refused something that rankle needs.
    #[error("cannot {0}: {1}")]
    System(String, String),
    /// The host has no way to keep a program off the real files.
    #[error(
        "this host cannot keep a program off the real files, since it has neither Landlock nor user \
         namespaces ({0}). {WAY_OUT}"
    )]
    NoIsolation(String),
    /// The program is about to make a change that cannot be kept private.
    #[error("the program changes {}, and no schedule can have a copy of its own: {}. {WAY_OUT}", .0.display(), .1)]
    NotPrivate(PathBuf, String),
    /// Without namespaces, the program must have a copy of a file, and there can be none.
    #[error(
        "this host forbids user namespaces, so the program needs a copy of {}, and there can be none: {}. {WAY_OUT}", .0.display(), .1
    )]
    NoCopy(PathBuf, String),
    /// The program uses a descriptor that rankle was started with, and that every run would share.
    #[error(
        "the program uses descriptor {0}, which rankle was started with. It is a pipe, a socket or \
         the like, which no schedule can have to itself, so give the program a file. {WAY_OUT}"
    )]
    Inherited(i32),
    /// The program is about to make an object that is no file, and that would outlast its run.
    #[error(
        "the program uses {0}, which no schedule can have to itself without user namespaces. {WAY_OUT}"
    )]
    SharedObject(&'static str),
    /// The program needs more new sandboxes than this to have copies of all that it changes.
    #[error(
        "the program changes more than {0} paths that a sandbox must copy one by one. {WAY_OUT}"
    )]
    TooManyCopies(u32),
    /// The program has met one of the host's limits.
    #[error("{0}")]
    Limit(String),
    /// The program did not start, or not as it must.
    #[error("cannot run {0}: {1}")]
    Start(String, String),
}

/// Says what was being attempted when a call to the system failed.
pub(super) trait Attempt<T> {
    /// `what` follows "cannot".
    fn to(self, what: impl Into<String>) -> Result<T, HostError>;
}

impl<T, E: Into<io::Error>> Attempt<T> for Result<T, E> {
    fn to(self, what: impl Into<String>) -> Result<T, HostError> {
        self.map_err(|cause| HostError::System(what.into(), cause.into().to_string()))
    }
}
