//! One long hold, with everything else on time.

use super::{Choice, Strategy, Survey};
use crate::Rng;

/// How much is held, around one decision of the nominal run.
#[derive(Clone, Copy)]
enum Extent {
    /// That decision.
    Once,
    /// Its actor's decisions at that site, from that step on.
    Channel,
    /// All of its actor's decisions, from that step on.
    Actor,
}

/// Holds one actor or one channel back for long, as a descheduled process or a congested link is.
pub struct LongHold {
    victim: Option<Choice>,
    extent: Extent,
    /// How far below the longest delay it stays.
    shortfall: u8,
}

impl LongHold {
    /// The strategy for one seed.
    pub fn new(seed: u64, survey: &Survey) -> Self {
        let mut rng = Rng::new(seed, "long-hold");
        Self {
            victim: survey.sample.get(rng.below(survey.sample.len() as u64) as usize).copied(),
            extent: [Extent::Once, Extent::Channel, Extent::Actor][rng.below(3) as usize],
            shortfall: rng.below(3) as u8,
        }
    }
}

impl Strategy for LongHold {
    fn choose(&mut self, choice: &Choice) -> u8 {
        let held = self.victim.is_some_and(|victim| {
            let same_site = std::ptr::eq(victim.site, choice.site);
            victim.actor == choice.actor
                && match self.extent {
                    Extent::Once => {
                        same_site
                            && (victim.step, victim.occurrence) == (choice.step, choice.occurrence)
                    }
                    Extent::Channel => same_site && victim.step <= choice.step,
                    Extent::Actor => victim.step <= choice.step,
                }
        });
        if held { choice.menu.last().saturating_sub(self.shortfall).max(1) } else { 0 }
    }
}
