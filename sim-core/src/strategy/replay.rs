//! A recorded schedule, given again.

use super::{Choice, Strategy};
use crate::{Decision, Key, Map};

/// Gives the answers of a recorded schedule, and the nominal one everywhere else.
pub struct Replay(Map<Key, u8>);

impl Replay {
    /// The strategy for one schedule.
    pub fn new(schedule: &[Decision]) -> Self {
        Self(schedule.iter().map(|decision| (decision.at.clone(), decision.choice)).collect())
    }

    /// The decisions of `schedule` that a run did not make.
    pub fn unused(schedule: &[Decision], made: &[Decision]) -> Vec<Decision> {
        let Self(made) = Self::new(made);
        let unused = |decision: &&Decision| made.get(&decision.at) != Some(&decision.choice);
        schedule.iter().filter(unused).cloned().collect()
    }
}

impl Strategy for Replay {
    fn choose(&mut self, choice: &Choice) -> u8 {
        self.0.get(&choice.key()).copied().unwrap_or(0)
    }
}
