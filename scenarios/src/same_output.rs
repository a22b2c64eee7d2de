//! Compares what each rank prints with what it prints under the nominal schedule.

use rankle_mpi::{Blame, Finding, FindingKind, Note, NoteKind, Outcome, Verdict};

use crate::{Scenario, suppression};

const QUOTED_CHARS_MAX: usize = 80;

impl Scenario {
    /// Adds a note or a finding to a run that has passed with other output. A search makes the nominal
    /// run first, and no run is made only for the sake of a note.
    pub(crate) fn compare_output(&self, outcome: &mut Outcome) {
        let Some(executable) = self.executable() else { return };
        let output_of =
            |run: &Outcome| (run.verdict() == Verdict::Pass).then(|| run.output.clone());
        if executable.same_output && outcome.verdict() == Verdict::Pass {
            self.nominal_output
                .get_or_init(|| output_of(&self.clone().quietly().simulate(|run| run)));
        } else if outcome.decisions.is_empty() && !outcome.was_interrupted() {
            self.nominal_output.get_or_init(|| output_of(outcome));
        }
        let nominal = self.nominal_output.get().and_then(Option::as_ref);
        let nominal = nominal.filter(|_| outcome.verdict() == Verdict::Pass);
        let Some((rank, lines)) = nominal.and_then(|it| outcome.output.difference(it)) else {
            return;
        };
        let [ours, theirs] = lines.map(|line| match line.is_empty() {
            true => "nothing".into(),
            false => format!("`{}`", String::from_iter(line.chars().take(QUOTED_CHARS_MAX))),
        });
        let message = format!(
            "rank {rank} prints {ours} where under the nominal schedule it prints {theirs}"
        );
        if executable.same_output {
            let finding = Finding::new(FindingKind::OutputDiffers, Blame::Program, message);
            let matching = suppression::matching(self.suppressions(), &finding);
            matching.iter().for_each(|&number| *outcome.suppressed.entry(number).or_default() += 1);
            if matching.is_empty() {
                outcome.add_finding(finding);
            }
        } else {
            outcome.notes.push(Note::new(
                NoteKind::OutputDiffers,
                message + "; --same-output makes that a finding",
            ));
        }
    }
}
