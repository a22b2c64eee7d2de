//! Reports a broken invariant of rankle's, which is never a pass or a finding.

use std::path::Path;

use rankle_analysis::write_new_file;
use rankle_mpi::Outcome;
use rankle_scenarios::{InternalError, Scenario};
use rankle_sim_core::Panic;

use super::output::print_to_stderr;
use super::{Failure, ambient, colour, saved};

/// Refuses a run of `scenario` under `seed` that ended in one.
pub(super) fn refuse(
    scenario: &Scenario,
    seed: u64,
    outcome: &Outcome,
    folder: &Path,
) -> Result<(), Failure> {
    InternalError::of(scenario, seed, outcome).map_or(Ok(()), |error| Err(save(&error, folder)))
}

/// Writes its replay file into `folder`.
pub(super) fn save(error: &InternalError, folder: &Path) -> Failure {
    let stem = saved::stem("internal-error", &error.replay);
    match write_new_file(folder, &stem, "replay.ron", error.replay.as_bytes()) {
        Ok(file) => replayable(error, &file),
        Err(cause) => Failure::Internal(format!("{}\n{cause}", describe(&error.cause))),
    }
}

/// For one that `file` gives.
pub(super) fn replayable(error: &InternalError, file: &Path) -> Failure {
    Failure::Internal(format!(
        "{}\nPlease report it, with this replay file.\nreplay: {}",
        describe(&error.cause),
        saved::replay_command(file)
    ))
}

/// Ends the process at a panic outside any run, which has no schedule to save.
pub(super) fn exit(panic: &Panic) -> ! {
    let (label, text) = (colour::paint(colour::BAD, "error"), describe(&panic.to_string()));
    print_to_stderr(&format!("{label}: {text}\nPlease report it, with the command that you ran."));
    rankle_guests::host::exit_now(2)
}

fn describe(cause: &str) -> String {
    let culprit = match ambient::OWN_PROTOCOL.get() {
        Some(_) => "rankle or in the protocol that was added to it",
        None => "rankle",
    };
    let cause = cause.replace('\n', "\n  ");
    format!("internal error: the fault is in {culprit}, not in your program or scenario\n  {cause}")
}
