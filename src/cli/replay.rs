//! `rankle replay`.

use std::path::PathBuf;

use rankle_analysis::{Replayed, replay_changed};
use rankle_models::{Files, Verdict};
use rankle_scenarios::{Overrides, Recording, Source};

use super::arguments::Changes;
use super::output::{Format, warn};
use super::pictures::Pictures;
use super::program::{self, Program};
use super::{Failure, ambient, inputs, json, text};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A file saved by `explore` or `check`
    #[arg(index = 1)]
    file: PathBuf,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    pictures: Pictures,
    #[command(flatten)]
    program: Program,
}

pub(super) fn replay(arguments: &Arguments, format: Format) -> Result<Verdict, Failure> {
    let (source, mut overrides) = (Source::read(&arguments.file)?, arguments.changes.overrides());
    let mut relocated = Overrides::default();
    relocated.executable = arguments.program.executable();
    let mut recording = Recording::load_changed(&source, &relocated)?;
    recording.scenario = recording.scenario.with_files(Files::Real);
    if let Some(program) =
        recording.scenario.executable().filter(|_| recording.has_program_changed())
    {
        warn(&format!("{} has changed since this schedule was recorded", program.path));
    }
    ambient::warn(&overrides);
    let is_changed = overrides != Overrides::default();
    overrides.executable = relocated.executable;
    let changed = is_changed.then(|| Recording::load_changed(&source, &overrides)).transpose()?;
    let changed = changed.map(|it| it.scenario.with_files(Files::Real));
    inputs::protect(changed.iter().chain([&recording.scenario]), &arguments.pictures.outputs())?;
    let (scenario, replayed) = match &changed {
        None => (&recording.scenario, rankle_analysis::replay(&recording)),
        Some(changed) => (changed, replay_changed(&recording, changed)),
    };
    let outcome = &replayed.outcome;
    program::show(outcome, format)?;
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
