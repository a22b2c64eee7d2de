//! The generator's random choices.

use std::collections::BTreeSet;

use rankle_sim_core::Rng;

use super::mistake::Planter;

pub(super) struct Sampler {
    pub(super) planter: Planter,
    rng: Rng,
    /// How many parts that could be left out have come up, and the numbers of those that are.
    pub(super) parts: usize,
    omitted: BTreeSet<usize>,
}

impl Sampler {
    pub(super) fn new(program: u64, omitted: &BTreeSet<usize>) -> Self {
        Self {
            planter: Planter::default(),
            rng: Rng::new(program, "generator"),
            parts: 0,
            omitted: omitted.clone(),
        }
    }

    /// Whether the next part is to be written. One that is not is drawn all the same, so that the
    /// rest of the program stays as it was.
    pub(super) fn keeps(&mut self) -> bool {
        self.parts += 1;
        !self.omitted.contains(&(self.parts - 1))
    }

    /// From `low` to `high`, both included.
    pub(super) fn between(&mut self, low: usize, high: usize) -> usize {
        low + self.rng.below((high - low + 1) as u64) as usize
    }

    pub(super) fn one_in(&mut self, times: usize) -> bool {
        self.between(1, times) == 1
    }

    /// One of `choices`, which is not empty.
    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.between(0, choices.len() - 1)]
    }

    /// `text`, or one time in two nothing.
    pub(super) fn maybe(&mut self, text: &'static str) -> &'static str {
        self.pick(&[text, ""])
    }
}
