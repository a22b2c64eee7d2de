//! The crate's error.

use std::io;
use std::path::{Path, PathBuf};

use rankle_scenarios::{InternalError, LoadError};

use crate::Clash;

/// Why a sweep, a merge or a calibration cannot be done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A scenario, or a change to it, is at fault.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// A file or folder, at the place named, does not hold what it must.
    #[error("{0}: {1}")]
    Input(String, String),
    /// What was asked for makes no sense.
    #[error("{0}")]
    Request(String),
    /// A file cannot be written.
    #[error("cannot write {}: {}", .0.display(), .1)]
    Write(PathBuf, #[source] io::Error),
    /// The output named must not be written.
    #[error("cannot write {0}: {1}")]
    Refused(String, #[source] Clash),
    /// A run broke an invariant of rankle's.
    #[error(transparent)]
    Internal(#[from] InternalError),
    /// Its monitor ended it. The points that were finished are kept.
    #[error("interrupted; the same command goes on from here")]
    Interrupted,
}

impl Error {
    pub(crate) fn at(path: &Path, cause: impl ToString) -> Self {
        Self::Input(path.display().to_string(), cause.to_string())
    }
}
