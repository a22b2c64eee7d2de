//! `rankle replay`.

use std::path::PathBuf;

use rankle_analysis::{Replayed, replay_changed};
use rankle_models::Verdict;
use rankle_scenarios::{Overrides, Recording, Source};

use super::arguments::Changes;
use super::output::Format;
use super::pictures::Pictures;
use super::{Failure, json, text};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A file saved by `explore` or `check`
    file: PathBuf,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    pictures: Pictures,
}

pub(super) fn replay(arguments: &Arguments, format: Format) -> Result<Verdict, Failure> {
    let (source, overrides) = (Source::read(&arguments.file)?, arguments.changes.overrides());
    let recording = Recording::load(&source)?;
    let is_changed = overrides != Overrides::default();
    let changed = is_changed.then(|| Recording::load_changed(&source, &overrides)).transpose()?;
    let (scenario, replayed) = match &changed {
        None => (&recording.scenario, rankle_analysis::replay(&recording)),
        Some(changed) => (&changed.scenario, replay_changed(&recording, &changed.scenario)),
    };
    let outcome = &replayed.outcome;
    let report = || {
        let fidelity = if is_changed { comparison(&replayed) } else { fidelity(&replayed) };
        text::heading(scenario, &outcome.paths) + &text::run(outcome) + &fidelity
    };
    let document = || {
        let mut document = json::Run::new(scenario, outcome);
        document.verdict = replayed.verdict();
        document.inconclusive_because =
            replayed.divergence.as_deref().or(document.inconclusive_because);
        document.first_difference = replayed.first_difference.as_deref();
        document
    };
    format.print(report, document)?;
    arguments.pictures.write(outcome)?;
    Ok(replayed.verdict())
}

fn fidelity(replayed: &Replayed) -> String {
    let decisions = text::counted(replayed.outcome.decisions.len() as u64, "decision");
    match &replayed.divergence {
        None => format!("This is the recorded run, with {decisions} off the nominal schedule.\n"),
        Some(how) => text::paragraph("The replay diverged: ", how),
    }
}

fn comparison(replayed: &Replayed) -> String {
    let difference = replayed.first_difference.as_deref().unwrap_or("none but in their times");
    text::paragraph("First difference in events: ", difference) + &match &replayed.divergence {
        None => {
            "The whole schedule still applied. One schedule does not prove a fix: explore it too.\n"
                .into()
        }
        Some(how) => text::paragraph("The replay diverged: ", how),
    }
}
