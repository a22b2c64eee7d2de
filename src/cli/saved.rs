//! The files that a search leaves for one group of findings.

use std::path::{Path, PathBuf};

use rankle_analysis::FindingGroup;
use rankle_scenarios::Scenario;
use rankle_sim_core::Digest;

use super::Failure;
use super::output::write_file;

const LABEL_CHARS_MAX: usize = 64;

pub(super) struct Saved {
    pub(super) replay: PathBuf,
    /// A generated program, as an ordinary scenario.
    pub(super) program: Option<PathBuf>,
}

impl Saved {
    pub(super) fn replay(group: &FindingGroup, folder: &Path) -> Result<Self, Failure> {
        let replay =
            save(folder, &group.recording.scenario, "replay.ron", &group.recording.to_ron())?;
        Ok(Self { replay, program: None })
    }

    pub(super) fn replay_and_program(group: &FindingGroup, folder: &Path) -> Result<Self, Failure> {
        let scenario = &group.recording.scenario;
        let program = Some(save(folder, scenario, "ron", &scenario.to_ron())?);
        Ok(Self { program, ..Self::replay(group, folder)? })
    }

    /// The shell command that replays the schedule, with rankle called as it was this time.
    pub(super) fn replay_command(&self) -> String {
        let program = std::env::args_os().next().unwrap_or_else(|| "rankle".into());
        let words = [program.to_string_lossy(), "replay".into(), self.replay.to_string_lossy()];
        shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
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
    let label: String = label
        .chars()
        .take(LABEL_CHARS_MAX)
        .map(|c| if c.is_alphanumeric() { c } else { '-' })
        .collect();
    let hash = u64::from(Digest::default().with_bytes(text.as_bytes())) as u32;
    let path = folder.join(format!("{}-{hash:08x}.{extension}", label.trim_start_matches('-')));
    write_file(&path, text.as_bytes()).map(|()| path)
}
