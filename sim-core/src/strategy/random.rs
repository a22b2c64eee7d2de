//! Uniform jitter.

use super::{Choice, Strategy};
use crate::Rng;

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
        1 + self.rng.below(choice.menu.last_brief().into()) as u8
    }
}
