//! Standard output, standard error and files.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rankle_analysis::FindingGroup;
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

/// A reader that has gone, such as `head`, is no error: the exit status still tells the verdict.
pub(super) fn print(text: &str) -> Result<(), Failure> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(unprintable(cause)),
        _ => Ok(()),
    }
}

fn unprintable(cause: io::Error) -> Failure {
    Failure::Write { path: "to standard output".into(), cause }
}

pub(super) fn complain(text: &str) {
    // There is nowhere left to report a failure of this.
    let _ = writeln!(io::stderr(), "{text}");
}

/// Writes `path` whole or not at all, making its folder if need be.
pub(super) fn write_file(path: &Path, contents: &[u8]) -> Result<(), Failure> {
    let write = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let create = |temporary: &Path| std::fs::File::create_new(temporary);
        let mut file = tempfile::Builder::new().make_in(folder, create)?;
        file.write_all(contents)?;
        file.persist(path).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|cause| Failure::Write { path: path.to_owned(), cause })
}

/// Saves the group's schedule in `folder`. The name ends in a hash of the contents, so it never
/// replaces a different file.
pub(super) fn save_replay(group: &FindingGroup, folder: &Path) -> Result<PathBuf, Failure> {
    const LABEL_CHARS_MAX: usize = 48;
    let (scenario, text) = (&group.recording.scenario, group.recording.to_ron());
    let label =
        [scenario.name()].into_iter().chain(scenario.variant()).collect::<Vec<_>>().join("-");
    let label =
        label.chars().take(LABEL_CHARS_MAX).map(|c| if c.is_alphanumeric() { c } else { '-' });
    let label = label.collect::<String>();
    let hash = u64::from(rankle_sim_core::Digest::default().with_bytes(text.as_bytes())) as u32;
    let path = folder.join(format!("{}-{hash:08x}.ron", label.trim_start_matches('-')));
    write_file(&path, text.as_bytes()).map(|()| path)
}

/// The shell command that replays `file`, with rankle called as it was this time.
pub(super) fn replay_command(file: &Path) -> String {
    let program = std::env::args_os().next().unwrap_or_else(|| "rankle".into());
    let words = [program.to_string_lossy(), "replay".into(), file.to_string_lossy()];
    shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
}
