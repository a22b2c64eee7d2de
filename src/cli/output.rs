//! Standard output, standard error and files.

use std::io::{self, Write};

use serde::Serialize;

use super::Failure;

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
    print(&(text + "\n"))
}

pub(super) fn print(text: &str) -> Result<(), Failure> {
    print_bytes(text.as_bytes())
}

/// A reader that has gone, such as `head`, is no error: the exit status still tells the verdict.
pub(super) fn print_bytes(bytes: &[u8]) -> Result<(), Failure> {
    match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(unprintable(cause)),
        _ => Ok(()),
    }
}

fn unprintable(cause: io::Error) -> Failure {
    rankle_analysis::Error::Write("to standard output".into(), cause).into()
}

pub(super) fn complain(text: &str) {
    // There is nowhere left to report a failure of this.
    let _ = writeln!(io::stderr(), "{text}");
}
