//! The generator's random choices.

use rankle_sim_core::Rng;

pub(super) struct Dice(Rng);

impl Dice {
    pub(super) fn new(program: u64) -> Self {
        Self(Rng::new(program, "generator"))
    }

    /// From `low` to `high`, both included.
    pub(super) fn between(&mut self, low: usize, high: usize) -> usize {
        low + self.0.below((high - low + 1) as u64) as usize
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
