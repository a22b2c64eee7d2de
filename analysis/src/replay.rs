//! Runs a recorded schedule again.

use rankle_models::{Outcome, Verdict};
use rankle_scenarios::Recording;
use rankle_sim_core::Replay;

/// The result of a replay.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Replayed {
    /// The run, with its trace.
    pub outcome: Outcome,
    /// How it differed from the recorded run, if it did.
    pub divergence: Option<String>,
}

impl Replayed {
    /// The run's verdict, unless it was not the recorded run.
    pub fn verdict(&self) -> Verdict {
        if self.divergence.is_some() { Verdict::Inconclusive } else { self.outcome.verdict() }
    }
}

/// Runs `recording` with a trace.
pub fn replay(recording: &Recording) -> Replayed {
    let Recording { scenario, seed, decisions, digest, .. } = recording;
    let outcome = scenario.run(|run| run.seed(*seed).strategy(Replay::new(decisions)).traced());
    let divergence = match Replay::unused(decisions, &outcome.decisions).as_slice() {
        [] if outcome.digest == *digest => None,
        [] => Some(format!(
            "the digest is {} and not the recorded {digest}: the file was edited, or another version of rankle wrote it",
            outcome.digest
        )),
        unused @ [first, ..] => Some(format!(
            "{} of the {} recorded decisions never came up; the first is at {}",
            unused.len(),
            decisions.len(),
            first.at
        )),
    };
    Replayed { outcome, divergence }
}
