//! The files that a search leaves for one group of findings.

use std::path::{Path, PathBuf};

use rankle_analysis::{FindingGroup, write_new_file};
use rankle_guests::process::has_taken_input;
use rankle_mpi::Output;
use rankle_scenarios::{Recording, Scenario};
use rankle_sim_core::Digest;

use super::{Failure, text};

pub(super) struct Saved {
    pub(super) replay: PathBuf,
    /// A generated program, as an ordinary scenario.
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
        let stem = stem(&recording.scenario, &text);
        let replay = write_new_file(folder, &stem, "replay.ron", text.as_bytes())?;
        let written = [&output.stdout[..], &output.stderr].concat();
        let output = (!written.is_empty())
            .then(|| write_new_file(folder, &stem, "output.txt", &written))
            .transpose()?;
        Ok(Self { replay, program: None, output })
    }

    pub(super) fn replay_and_program(group: &FindingGroup, folder: &Path) -> Result<Self, Failure> {
        let scenario = &group.recording.scenario;
        let text = scenario.to_ron();
        let program = Some(write_new_file(folder, &stem(scenario, &text), "ron", text.as_bytes())?);
        Ok(Self { program, ..Self::replay(group, folder)? })
    }

    /// The shell command that replays the schedule, with rankle called as it was this time.
    pub(super) fn replay_command(&self) -> String {
        let program = std::env::args_os().next().unwrap_or_else(|| "rankle".into());
        let command = text::command([program, "replay".into(), self.replay.clone().into()]);
        // Input may be as secret as a variable, so no file holds it.
        command + if has_taken_input() { "  # with the same standard input" } else { "" }
    }
}

/// It ends in a hash of `text`, so a search that is run again finds its files already there.
fn stem(scenario: &Scenario, text: &str) -> String {
    let label =
        [scenario.name()].into_iter().chain(scenario.variant()).collect::<Vec<_>>().join("-");
    let hash = u64::from(Digest::default().with_bytes(text.as_bytes())) as u32;
    format!("{}-{hash:08x}", super::text::file_name(&label))
}
