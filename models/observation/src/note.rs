//! What is worth knowing of a run, and is no finding.

use serde::{Deserialize, Serialize};

/// What a note is about. A search keeps one of each kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NoteKind {
    /// Something could not be seen, and so was not checked.
    Unseen,
    /// Handles were left at `MPI_Finalize`.
    Leak,
    /// A rank's output depends on the schedule.
    OutputDiffers,
    /// A suppressed finding ended the run.
    EndedEarly,
}

/// Something that a verdict should say, though no rule was broken.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// What it is about.
    pub kind: NoteKind,
    /// One sentence.
    pub message: String,
}

impl Note {
    /// A note of `kind`.
    pub fn new(kind: NoteKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}
