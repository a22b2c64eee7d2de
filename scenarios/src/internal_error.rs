//! A broken invariant of rankle's, and the schedule that breaks it.

use rankle_mpi::{Obstacle, Outcome};
use serde::{Deserialize, Serialize};

use crate::{Recording, Scenario};

/// A panic inside a run. It is the fault of rankle, or of a protocol that was added to it, and says
/// nothing of the program.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
#[error("internal error {cause}")]
#[non_exhaustive]
pub struct InternalError {
    /// The panic's place and text.
    pub cause: String,
    /// The text of a replay file that gives the same error.
    pub replay: String,
}

impl InternalError {
    /// That of a run of `scenario` under `seed`, if its `outcome` is one.
    pub fn of(scenario: &Scenario, seed: u64, outcome: &Outcome) -> Option<Self> {
        let cause = cause_of(outcome)?;
        Some(Self { cause, replay: Recording::new(scenario, seed, outcome).to_ron() })
    }
}

pub(crate) fn cause_of(outcome: &Outcome) -> Option<String> {
    (outcome.obstacle == Some(Obstacle::Internal))
        .then(|| outcome.cut_short.clone().expect("an obstacle has a cause"))
}
