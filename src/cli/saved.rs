//! The files that a search leaves for one group of findings.

use std::path::{Path, PathBuf};

use rankle_analysis::{FindingGroup, write_new_file};
use rankle_guests::process::has_taken_input;
use rankle_mpi::Output;
use rankle_scenarios::{Recording, Scenario};
use rankle_sim_core::Digest;

use super::{Failure, text};

/// Where replay files go unless the user names a folder.
pub(super) const DEFAULT_FOLDER: &str = "rankle-out";

pub(super) struct Saved {
    pub(super) replay: PathBuf,
    /// A generated program, as an ordinary scenario or as a C file.
    pub(super) program: Option<PathBuf>,
    /// What a C program wrote: its standard output, and then its standard error.
    pub(super) output: Option<PathBuf>,
}

impl Saved {
    pub(super) fn replay(group: &FindingGroup, folder: &Path) -> Result<Self, Failure> {
        Self::recording(&group.recording, &group.output, folder)
    }

    pub(super) fn recording(
        recording: &Recording,
        output: &Output,
        folder: &Path,
    ) -> Result<Self, Failure> {
        let text = recording.to_ron();
        let stem = stem(&label(&recording.scenario), &text);
        let replay = write_new_file(folder, &stem, "replay.ron", text.as_bytes())?;
        let written = [&output.stdout[..], &output.stderr].concat();
        let output = (!written.is_empty())
            .then(|| write_new_file(folder, &stem, "output.txt", &written))
            .transpose()?;
        Ok(Self { replay, program: None, output })
    }

    pub(super) fn replay_and_program(group: &FindingGroup, folder: &Path) -> Result<Self, Failure> {
        let scenario = &group.recording.scenario;
        let program = match &group.cause {
            Some(cause) => write_new_file(folder, &cause.name, "c", cause.source.as_bytes())?,
            None => {
                let text = scenario.to_ron();
                write_new_file(folder, &stem(&label(scenario), &text), "ron", text.as_bytes())?
            }
        };
        Ok(Self { program: Some(program), ..Self::replay(group, folder)? })
    }

    pub(super) fn replay_command(&self) -> String {
        replay_command(&self.replay)
    }

    pub(super) fn debug_command(&self, rank: u32) -> String {
        command(&self.replay, &["--debug", &rank.to_string()])
    }
}

/// The shell command that replays `file`, with rankle called as it was this time.
pub(super) fn replay_command(file: &Path) -> String {
    command(file, &[])
}

fn command(file: &Path, flags: &[&str]) -> String {
    let program = std::env::args_os().next().unwrap_or_else(|| "rankle".into());
    let command = text::command(
        [program, "replay".into(), file.into()].into_iter().chain(flags.iter().map(Into::into)),
    );
    // Input may be as secret as a variable, so no file holds it.
    command + if has_taken_input() { "  # with the same standard input" } else { "" }
}

fn label(scenario: &Scenario) -> String {
    [scenario.name()].into_iter().chain(scenario.variant()).collect::<Vec<_>>().join("-")
}

/// It ends in a hash of `contents`, so a search that is run again finds its files already there.
pub(super) fn stem(label: &str, contents: &str) -> String {
    let hash = u64::from(Digest::default().with_bytes(contents.as_bytes())) as u32;
    format!("{}-{hash:08x}", text::file_name(label))
}
