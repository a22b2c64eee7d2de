//! Portable sampling. ChaCha's output is the same everywhere; `rand`'s distributions are not
//! promised to be, so the few that are needed live here.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng as _, SeedableRng};

use crate::{Digest, Time};

/// One named stream of random numbers.
#[derive(Debug, Clone)]
pub struct Rng(ChaCha8Rng);

impl Rng {
    /// The stream called `stream` under `seed`.
    pub fn new(seed: u64, stream: &str) -> Self {
        Self::numbered(seed, stream, 0)
    }

    /// One of many streams of the same name.
    pub(crate) fn numbered(seed: u64, stream: &str, number: u32) -> Self {
        let mut key = [0; 32];
        key[8..12].copy_from_slice(&number.to_le_bytes());
        key[..8].copy_from_slice(&seed.to_le_bytes());
        let mut rng = ChaCha8Rng::from_seed(key);
        rng.set_stream(Digest::default().with_bytes(stream.as_bytes()).into());
        Self(rng)
    }

    /// The same stream, as it is after so many draws from its start.
    #[must_use]
    pub fn after(mut self, draws: u64) -> Self {
        self.0.set_word_pos(2 * u128::from(draws));
        self
    }

    /// A number in `0..bound`, or 0 if that is empty. The bias is at most `bound` in 2⁶⁴.
    #[inline]
    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.0.next_u64()) * u128::from(bound)) >> 64) as u64
    }

    /// A duration shorter than `limit`, all equally likely.
    pub fn time_below(&mut self, limit: Time) -> Time {
        Time::from_ps(self.below(limit.as_ps()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_can_be_taken_up_at_any_draw() {
        let mut whole = Rng::new(7, "test");
        for draws in 0..100 {
            assert_eq!(Rng::new(7, "test").after(draws).below(u64::MAX), whole.below(u64::MAX));
        }
    }
}
