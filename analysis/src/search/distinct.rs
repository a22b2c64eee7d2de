//! Counts distinct hashes in bounded memory, by keeping only the smallest.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Up to this many, the count is exact. Beyond, its standard error is under 1%.
const KEPT_MAX: usize = 16_384;

/// A number of distinct things.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "a count is one or the other")]
pub enum Distinct {
    /// They were all kept.
    Exactly(u64),
    /// There were too many to keep, and this is good to about 1%.
    About(u64),
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Sketch(BTreeSet<u64>);

impl Sketch {
    pub(super) fn add(&mut self, hash: u64) {
        let has_room = self.0.len() <= KEPT_MAX;
        if has_room {
            self.0.insert(hash);
        } else if self.0.last() > Some(&hash) && self.0.insert(hash) {
            self.0.pop_last();
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|hash| self.add(hash));
    }

    /// There cannot be more than `added`.
    pub(super) fn count(&self, added: u64) -> Distinct {
        match self.0.last().filter(|_| self.0.len() > KEPT_MAX) {
            None => Distinct::Exactly(self.0.len() as u64),
            Some(&largest) => {
                let estimate = ((KEPT_MAX as u128) << 64) / u128::from(largest);
                Distinct::About(estimate.min(added.into()) as u64)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rankle_sim_core::Rng;

    use super::*;

    fn count(distinct: u64) -> Distinct {
        let mut halves = [Sketch::default(), Sketch::default()];
        for half in &mut halves {
            let mut rng = Rng::new(1, "test");
            (0..distinct).for_each(|_| half.add(rng.below(u64::MAX)));
        }
        let [mut all, other] = halves;
        all.merge(other);
        assert!(all.0.len() <= KEPT_MAX + 1);
        all.count(2 * distinct)
    }

    #[test]
    fn few_are_counted_exactly_and_many_nearly() {
        assert_eq!(count(16_384), Distinct::Exactly(16_384));
        assert!(matches!(count(500_000), Distinct::About(490_000..510_000)));
    }
}
