//! Runs a recorded schedule again.

use rankle_guests::process::Files;
use rankle_mpi::{ModelVersion, Outcome, Verdict};
use rankle_scenarios::{InternalError, Recording, Scenario};
use rankle_sim_core::{Interrupt, Record, Replay};

/// The result of a replay.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Replayed {
    /// The run, with its trace.
    pub outcome: Outcome,
    /// Why the recording did not apply, if it did not.
    pub divergence: Option<String>,
    /// On a changed scenario: the first event that differs from the recorded run, if any does.
    pub first_difference: Option<String>,
    /// What ended the run, or the one that it is compared with, if that was a panic.
    pub internal_error: Option<InternalError>,
    changed: bool,
}

impl Replayed {
    /// The run's verdict, unless it diverged. If the scenario, the program or the model has changed,
    /// a finding stands even then.
    pub fn verdict(&self) -> Verdict {
        match self.outcome.verdict() {
            _ if self.internal_error.is_some() => Verdict::Inconclusive,
            Verdict::Fail if self.changed => Verdict::Fail,
            _ if self.divergence.is_some() => Verdict::Inconclusive,
            verdict => verdict,
        }
    }
}

/// Runs `recording` with a trace. Under the model that recorded it, the run must be the same in
/// every decision and in its digest. Under another, it need only have the same kinds of finding.
pub fn replay(recording: &Recording) -> Replayed {
    let outcome = run(recording, &recording.scenario);
    let is_same_model = recording.model == ModelVersion::CURRENT;
    let internal_error = InternalError::of(&recording.scenario, recording.seed, &outcome);
    let divergence = if recording.internal_error.is_some() {
        // Its digest is only that of the run's beginning.
        unused_decisions(recording, &outcome)
    } else if is_same_model {
        unused_decisions(recording, &outcome).or_else(|| other_digest(recording, &outcome))
    } else {
        lost_findings(recording, &outcome)
    };
    let changed = !is_same_model || recording.has_program_changed();
    Replayed { outcome, divergence, first_difference: None, internal_error, changed }
}

/// Tries the schedule of `recording` on another scenario, such as its own with a fix.
pub fn replay_changed(recording: &Recording, changed: &Scenario) -> Replayed {
    let (recorded, outcome) = (
        run(recording, &recording.scenario.clone().with_files(Files::Private)),
        run(recording, changed),
    );
    // A change cures nothing if this model has lost the finding without it.
    let lost = lost_findings(recording, &recorded)
        .filter(|_| recording.model != ModelVersion::CURRENT)
        .map(|how| format!("even on the unchanged scenario, {how}"));
    let unexpected = InternalError::of(&recording.scenario, recording.seed, &recorded)
        .filter(|_| recording.internal_error.is_none());
    Replayed {
        internal_error: InternalError::of(changed, recording.seed, &outcome).or(unexpected),
        divergence: lost.or_else(|| unused_decisions(recording, &outcome)),
        first_difference: first_difference(&recorded.trace, &outcome.trace),
        outcome,
        changed: true,
    }
}

fn other_digest(recording: &Recording, outcome: &Outcome) -> Option<String> {
    let why = match recording.scenario.executable() {
        Some(_) if recording.has_program_changed() => "the program has changed",
        Some(_) => "the program is nondeterministic, its input has changed, or the file was edited",
        None => "the file was edited, or another version of rankle wrote it",
    };
    (outcome.digest != recording.digest).then(|| {
        format!("the digest is {} and not the recorded {}: {why}", outcome.digest, recording.digest)
    })
}

/// How `outcome` falls short of a recording that another version of the model made.
fn lost_findings(recording: &Recording, outcome: &Outcome) -> Option<String> {
    let mut kinds = recording.finding_kinds();
    let how = if kinds.is_empty() {
        unused_decisions(recording, outcome)?
    } else {
        kinds.retain(|&kind| outcome.findings.iter().all(|it| it.kind.name() != kind));
        if kinds.is_empty() {
            return None;
        }
        format!("the recorded {} did not come again", Vec::from_iter(kinds).join(" and "))
    };
    Some(format!(
        "{how}. The model has changed from version {} to {}, which may be the cause. Explore the \
         scenario again",
        recording.model,
        ModelVersion::CURRENT
    ))
}

fn run(recording: &Recording, scenario: &Scenario) -> Outcome {
    traced_run(recording, scenario, &Interrupt::default())
}

pub(crate) fn traced_run(
    recording: &Recording,
    scenario: &Scenario,
    interrupt: &Interrupt,
) -> Outcome {
    let schedule = Replay::new(&recording.decisions);
    scenario.run(|run| run.seed(recording.seed).strategy(schedule).traced().interrupt(interrupt))
}

fn unused_decisions(recording: &Recording, outcome: &Outcome) -> Option<String> {
    let unused = Replay::unused(&recording.decisions, &outcome.decisions);
    let (first, all) = (unused.first()?, recording.decisions.len());
    Some(format!(
        "{} of the {all} recorded decisions never came up; the first is at {}",
        unused.len(),
        first.at
    ))
}

/// Times are left out: nearly any change moves them.
fn first_difference(recorded: &[Record], now: &[Record]) -> Option<String> {
    let describe = |record: Option<&Record>| {
        record.map_or("nothing more happens".into(), |it| format!("{} {}", it.actor, it.phrase()))
    };
    let place = (0..recorded.len().max(now.len()))
        .find(|&it| describe(recorded.get(it)) != describe(now.get(it)))?;
    let time = now.get(place).or(recorded.get(place))?.time.rounded();
    Some(format!(
        "at {time}, where the recorded run had \"{}\", this one has \"{}\"",
        describe(recorded.get(place)),
        describe(now.get(place))
    ))
}
