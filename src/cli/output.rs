//! Standard output, standard error and files.

use std::io::{self, Write};

use serde::Serialize;

use super::Failure;
use super::colour::{DOUBTFUL, paint};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Text,
    Json,
}

impl Format {
    pub(super) fn print<J: Serialize>(
        self,
        text: impl FnOnce() -> String,
        json: impl FnOnce() -> J,
    ) -> Result<(), Failure> {
        match self {
            Self::Text => print(&text()),
            Self::Json => print_json(&json()),
        }
    }
}

pub(super) fn print_json(document: &impl Serialize) -> Result<(), Failure> {
    let text = serde_json::to_string_pretty(document).map_err(|cause| unprintable(cause.into()))?;
    print_bytes((text + "\n").as_bytes())
}

/// Keeps its colours only for a terminal, and without `NO_COLOR`.
pub(super) fn print(text: &str) -> Result<(), Failure> {
    write(anstream::stdout(), text.as_bytes())
}

pub(super) fn print_bytes(bytes: &[u8]) -> Result<(), Failure> {
    write(io::stdout(), bytes)
}

/// A reader that has gone, such as `head`, is no error: the exit status still tells the verdict.
fn write(mut stdout: impl Write, bytes: &[u8]) -> Result<(), Failure> {
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(unprintable(cause)),
        _ => Ok(()),
    }
}

fn unprintable(cause: io::Error) -> Failure {
    rankle_analysis::Error::Write("to standard output".into(), cause).into()
}

pub(super) fn print_to_stderr(text: &str) {
    // There is nowhere left to report a failure of this.
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub(super) fn warn(text: &str) {
    print_to_stderr(&format!("{}: {text}", paint(DOUBTFUL, "warning")));
}
