//! `rankle replay`.

use std::path::PathBuf;

use rankle_models::Verdict;
use rankle_scenarios::{Recording, Source};

use super::output::Format;
use super::{Failure, json, text};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A file saved by `explore` or `check`
    file: PathBuf,
}

pub(super) fn replay(arguments: &Arguments, format: Format) -> Result<Verdict, Failure> {
    let recording = Recording::load(&Source::read(&arguments.file)?)?;
    let replayed = rankle_analysis::replay(&recording);
    let (scenario, outcome) = (&recording.scenario, &replayed.outcome);
    let report = || {
        let decisions = text::counted(recording.decisions.len() as u64, "decision");
        let fidelity = match &replayed.divergence {
            None => {
                format!("This is the recorded run, with {decisions} off the nominal schedule.\n")
            }
            Some(how) => text::paragraph("The replay diverged: ", how),
        };
        text::heading(scenario, &outcome.paths) + &text::run(outcome) + &fidelity
    };
    let document = || {
        let mut document = json::Run::new(scenario, outcome);
        document.verdict = replayed.verdict();
        document.inconclusive_because =
            replayed.divergence.as_deref().or(document.inconclusive_because);
        document
    };
    format.print(report, document)?;
    Ok(replayed.verdict())
}
