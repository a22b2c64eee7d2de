//! `rankle replay`.

use std::path::PathBuf;

use rankle_analysis::{Replayed, replay_changed};
use rankle_guests::job::Executable;
use rankle_guests::process::Files;
use rankle_mpi::{ModelVersion, Verdict};
use rankle_scenarios::{Overrides, Recording, Source};

use super::arguments::Changes;
use super::debug::DebugArguments;
use super::output::{Format, print_to_stderr, warn};
use super::pictures::Pictures;
use super::program::{self, FileAccess, Program};
use super::{Failure, ambient, inputs, internal_error, json, saved, text};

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
    access: FileAccess,
    #[command(flatten)]
    debug: DebugArguments,
    #[command(flatten)]
    program: Program,
}

pub(super) fn replay(arguments: &Arguments, format: Format) -> Result<Verdict, Failure> {
    let (source, mut overrides) = (Source::read(&arguments.file)?, arguments.changes.overrides());
    let mut relocated = Overrides::default();
    relocated.executable = arguments.program.executable();
    let mut recording = Recording::load_changed(&source, &relocated)?;
    let files = arguments.access.files();
    recording.scenario = recording.scenario.with_files(files);
    if let Some(program) =
        recording.scenario.executable().filter(|_| recording.has_program_changed())
    {
        warn(&format!("{} has changed since this schedule was recorded", program.path));
    }
    if recording.has_library_changed() {
        let [then, now] =
            [recording.library.as_ref(), recording.scenario.library()].map(|library| {
                library.map_or("the model".into(), |it| format!("{it} ({})", it.file.display()))
            });
        warn(&text::visible(&format!(
            "the MPI library has changed: this schedule was recorded with {then}, and it is now {now}"
        )));
    }
    if recording.model != ModelVersion::CURRENT {
        warn(&format!(
            "this schedule was recorded with model version {}, and this rankle has version {}, so \
             times and digests may differ",
            recording.model,
            ModelVersion::CURRENT
        ));
    }
    if recording.scenario.library().is_none() {
        ambient::warn(&overrides);
    }
    let is_changed = overrides != Overrides::default();
    overrides.executable = relocated.executable;
    let changed = is_changed.then(|| Recording::load_changed(&source, &overrides)).transpose()?;
    let changed = changed.map(|it| it.scenario.with_files(files));
    inputs::protect(changed.iter().chain([&recording.scenario]), &arguments.pictures.outputs())?;
    let debugging = arguments.debug.plan(&mut recording, format)?;
    let [recorded, now] = [Some(&recording.scenario), changed.as_ref()].map(|it| it?.executable());
    // To compare with, a changed replay runs the recorded program too.
    for executable in recorded.into_iter().chain(now.filter(|_| now != recorded)) {
        print_to_stderr(announcement(executable, files).trim_end());
    }
    let (scenario, replayed) = match &changed {
        None => (&recording.scenario, rankle_analysis::replay(&recording)),
        Some(changed) => (changed, replay_changed(&recording, changed)),
    };
    match &replayed.internal_error {
        Some(error) if is_changed || !arguments.program.command.is_empty() => {
            return Err(internal_error::save(error, saved::DEFAULT_FOLDER.as_ref()));
        }
        Some(error) => return Err(internal_error::replayable(error, &arguments.file)),
        None => {}
    }
    let outcome = &replayed.outcome;
    if format == Format::Text {
        program::show_output(&outcome.output)?;
    }
    program::require_simulated(outcome)?;
    let report = || {
        let fidelity =
            if is_changed { comparison(&replayed) } else { fidelity(&recording, &replayed) };
        text::heading(scenario) + &text::run(scenario, outcome) + &fidelity
    };
    let document = || {
        let mut document = json::Run::new(scenario, outcome);
        document.verdict = replayed.verdict();
        document.inconclusive_because =
            replayed.divergence.as_deref().or(document.inconclusive_because);
        document.first_difference = replayed.first_difference.as_deref();
        document.recorded_model = Some(recording.model);
        document
    };
    format.print(report, document)?;
    arguments.pictures.write(outcome)?;
    debugging.into_iter().try_for_each(|plan| plan.run(recording.clone(), outcome))?;
    Ok(replayed.verdict())
}

/// What is about to run. The file may have come from anyone, so all of it is shown.
fn announcement(executable: &Executable, files: Files) -> String {
    let mut lines = Vec::new();
    for app in executable.apps() {
        let words = [app.file().into()].into_iter().chain(app.arguments.iter().map(Into::into));
        lines.push(("command", text::command(words)));
        lines.push(("folder", text::command([app.directory.into()])));
        let set = app
            .environment
            .iter()
            .map(|(name, value)| format!("{name}={}", text::command([value.into()])));
        let set = Vec::from_iter(set).join(" ");
        lines.push((
            "environment",
            if set.is_empty() { "yours".into() } else { format!("yours, and {set}") },
        ));
    }
    for name in &executable.inherited {
        let state = if std::env::var_os(name).is_some() {
            "which has it"
        } else {
            "which does NOT have it"
        };
        lines.push(("inherited", format!("{name} comes from your environment, {state}")));
    }
    let private = "private copies; with --real-files it changes the real ones";
    lines.push(("files", if files == Files::Real { "the real ones" } else { private }.into()));
    lines.iter().map(|(label, line)| format!("{label}: {}\n", text::visible(line))).collect()
}

fn fidelity(recording: &Recording, replayed: &Replayed) -> String {
    let decisions = text::counted(replayed.outcome.decisions.len() as u64, "decision");
    match &replayed.divergence {
        None if recording.internal_error.is_some() => {
            "The recorded internal error did not come again.\n".into()
        }
        None if recording.model != ModelVersion::CURRENT => format!(
            "This reproduces the recorded findings under model version {}, with {decisions} off the \
             nominal schedule.\n",
            ModelVersion::CURRENT
        ),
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
