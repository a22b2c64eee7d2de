//! Priority-based search, in the manner of Burckhardt and others' PCT.
//!
//! PCT runs the ready thread of highest priority, and demotes the running one at a few random
//! *change points*. Here time decides who runs, so it differs in three ways. What has a priority is a
//! *channel*: one actor's decisions at one site. A low priority is a delay at each of them. And a
//! change point demotes one decision, since each transfer is a thread of its own. PCT's bound on
//! the chance of a find therefore does not carry over.

use super::{Choice, Strategy, Survey};
use crate::{Actor, Map, Rng};

const CHANGE_POINTS_MAX: u64 = 4;
/// How many twelfths of the channels are slow, by seed.
const SLOW_TWELFTHS: [u64; 4] = [0, 2, 4, 6];

/// Makes some channels slow for a whole run, and delays a few single decisions.
pub struct Priorities {
    rng: Rng,
    slow_twelfths: u64,
    /// How many change points to expect among how many decisions.
    change_points: (u64, u64),
    /// How far below the longest brief delay each slow channel stays.
    channels: Map<(Actor, &'static str), Option<u8>>,
}

impl Priorities {
    /// The strategy for one seed.
    pub fn new(seed: u64, survey: &Survey) -> Self {
        let mut rng = Rng::new(seed, "priorities");
        let slow_twelfths = SLOW_TWELFTHS[rng.below(SLOW_TWELFTHS.len() as u64) as usize];
        let change_points = (1 + rng.below(CHANGE_POINTS_MAX), survey.choices.max(1));
        Self { rng, slow_twelfths, change_points, channels: Map::default() }
    }
}

/// Mostly none: to lose a race, a long delay does whatever a shorter one does. To fall into a gap
/// takes just the right one.
fn shortfall(rng: &mut Rng) -> u8 {
    if rng.below(3) == 0 { 1 + rng.below(3) as u8 } else { 0 }
}

impl Strategy for Priorities {
    fn choose(&mut self, choice: &Choice) -> u8 {
        let Self { rng, slow_twelfths, change_points: (points, choices), channels } = self;
        let channel = *channels
            .entry((choice.actor, choice.site.name()))
            .or_insert_with(|| (rng.below(12) < *slow_twelfths).then(|| shortfall(rng)));
        let demoted = (rng.below(*choices) < *points).then(|| shortfall(rng));
        demoted.or(channel).map_or(0, |less| choice.menu.last_brief().saturating_sub(less).max(1))
    }
}
