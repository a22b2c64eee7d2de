//! The files that a search leaves for one group of findings.

use std::path::{Path, PathBuf};

use rankle_analysis::{FindingGroup, write_file};
use rankle_models::Output;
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
        let replay = save(folder, &recording.scenario, "replay.ron", &recording.to_ron())?;
        let written = [&output.stdout[..], &output.stderr].concat();
        let output =
            (!written.is_empty()).then(|| replay.with_extension("").with_extension("output.txt"));
        output.iter().try_for_each(|path| write_file(path, &written))?;
        Ok(Self { replay, program: None, output })
    }

    pub(super) fn replay_and_program(group: &FindingGroup, folder: &Path) -> Result<Self, Failure> {
        let scenario = &group.recording.scenario;
        let program = Some(save(folder, scenario, "ron", &scenario.to_ron())?);
        Ok(Self { program, ..Self::replay(group, folder)? })
    }

    /// The shell command that replays the schedule, with rankle called as it was this time.
    pub(super) fn replay_command(&self) -> String {
        let program = std::env::args_os().next().unwrap_or_else(|| "rankle".into());
        text::command([program, "replay".into(), self.replay.clone().into()])
    }
}

/// The name ends in a hash of `text`, so it never replaces a different file.
fn save(
    folder: &Path,
    scenario: &Scenario,
    extension: &str,
    text: &str,
) -> Result<PathBuf, Failure> {
    let label =
        [scenario.name()].into_iter().chain(scenario.variant()).collect::<Vec<_>>().join("-");
    let hash = u64::from(Digest::default().with_bytes(text.as_bytes())) as u32;
    let path = folder.join(format!("{}-{hash:08x}.{extension}", super::text::file_name(&label)));
    write_file(&path, text)?;
    Ok(path)
}
