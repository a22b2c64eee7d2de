//! Who answers decisions.

use crate::{Actor, Agent, Decision, Key, Map, Rng, Site};

/// A decision that awaits its answer.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Choice {
    /// Who met it.
    pub actor: Actor,
    /// The actor's step.
    pub step: u32,
    /// Where in the model.
    pub site: &'static Site,
    /// How many times the actor has been at that site in this step.
    pub occurrence: u32,
    /// The length of the menu.
    pub options: u8,
}

impl Choice {
    pub(crate) fn next(agent: &Agent, site: &'static Site, options: u8) -> Self {
        let occurrence = agent.visit(site);
        Self { actor: agent.actor(), step: agent.step(), site, occurrence, options }
    }

    /// The name under which a schedule would hold the answer.
    pub fn key(&self) -> Key {
        Key {
            actor: (self.actor.role.into(), self.actor.index),
            step: self.step,
            site: self.site.name().into(),
            occurrence: self.occurrence,
        }
    }
}

/// Steers a run.
pub trait Strategy {
    /// An entry of the menu. 0 is nominal, and so is an answer that is not on the menu.
    fn choose(&mut self, choice: &Choice) -> u8;
}

/// Deviates at random. The seed also sets how often, from one decision in 2 to one in 32: some
/// races need many things late, and others need one thing late and the rest on time.
pub struct RandomDelays {
    rng: Rng,
    one_in: u64,
}

impl RandomDelays {
    /// The strategy for one seed.
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::new(seed, "random-delays");
        let one_in = 2 << rng.below(5);
        Self { rng, one_in }
    }
}

impl Strategy for RandomDelays {
    fn choose(&mut self, choice: &Choice) -> u8 {
        if self.rng.below(self.one_in) != 0 {
            return 0;
        }
        1 + self.rng.below(choice.options.saturating_sub(1).into()) as u8
    }
}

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
