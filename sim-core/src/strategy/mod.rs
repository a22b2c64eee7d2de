//! Who answers decisions.

mod hold;
mod priority;
mod random;
mod replay;
mod restartable;
mod survey;

pub use hold::LongHold;
pub use priority::Priorities;
pub use random::RandomDelays;
pub use replay::Replay;
pub use restartable::Restartable;
pub use survey::Survey;

use crate::decision::DELAY_FACTORS;
use crate::{Actor, Agent, Key, Site};

/// What a site offers. Entry 0 is nominal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Menu {
    /// Ever longer delays. The last is a long hold.
    Delays,
    /// This many alternatives, in no order.
    Alternatives(u8),
}

impl Menu {
    /// The highest answer.
    pub fn last(self) -> u8 {
        match self {
            Self::Delays => DELAY_FACTORS.len() as u8 - 1,
            Self::Alternatives(options) => options.saturating_sub(1),
        }
    }

    /// The highest answer short of a long hold.
    fn last_brief(self) -> u8 {
        self.last() - u8::from(self == Self::Delays)
    }
}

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
    /// What it may be answered with.
    pub menu: Menu,
}

impl Choice {
    pub(crate) fn next(agent: &Agent, site: &'static Site, menu: Menu) -> Self {
        let occurrence = agent.visit(site);
        Self { actor: agent.actor(), step: agent.step(), site, occurrence, menu }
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

/// Steers a run. A closure will do.
pub trait Strategy {
    /// An entry of the menu. 0 is nominal, and so is an answer that is not on the menu.
    fn choose(&mut self, choice: &Choice) -> u8;
}

impl<F: FnMut(&Choice) -> u8> Strategy for F {
    fn choose(&mut self, choice: &Choice) -> u8 {
        self(choice)
    }
}

/// Each of the seeded strategies in turn, so that no kind of race depends on one of them.
pub struct Portfolio(Box<dyn Strategy>);

impl Portfolio {
    /// The strategy for one seed.
    pub fn new(seed: u64, survey: &Survey) -> Self {
        Self(match seed % 3 {
            0 => Box::new(RandomDelays::new(seed)),
            1 => Box::new(Priorities::new(seed, survey)),
            _ => Box::new(LongHold::new(seed, survey)),
        })
    }
}

impl Strategy for Portfolio {
    fn choose(&mut self, choice: &Choice) -> u8 {
        self.0.choose(choice)
    }
}
