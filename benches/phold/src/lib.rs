//! PHOLD: each actor sends one message, and another for each that it receives, to a random actor
//! after a random delay. Every engine is a program of its own, run as `ENGINE ACTORS MESSAGES`.

use std::cell::RefCell;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// madsim's timers are no finer than a millisecond.
const DELAY_MIN_NS: u64 = 1_000_000;
const DELAY_MEAN_NS: f64 = 1e7;

/// The same draws for every engine.
pub struct Traffic {
    rng: ChaCha8Rng,
    pub actors: u32,
    unsent: u64,
    undelivered: u64,
}

impl Traffic {
    pub fn from_arguments() -> Self {
        let number = |place| {
            std::env::args()
                .nth(place)
                .and_then(|it| it.parse::<u64>().ok())
                .expect("ACTORS MESSAGES")
        };
        Self {
            rng: ChaCha8Rng::seed_from_u64(0),
            actors: number(1) as u32,
            unsent: number(2),
            undelivered: number(2),
        }
    }

    /// The receiver of the next message and its delay in nanoseconds, until all are sent.
    #[inline]
    #[expect(clippy::disallowed_methods, reason = "no result depends on these bits")]
    pub fn draw(&mut self) -> Option<(u32, u64)> {
        self.unsent = self.unsent.checked_sub(1)?;
        let spread = -DELAY_MEAN_NS * (1.0 - self.rng.random::<f64>()).ln();
        Some((self.rng.random_range(0..self.actors), DELAY_MIN_NS + spread as u64))
    }

    /// Counts a delivery.
    #[inline]
    pub fn deliver(&mut self) {
        self.undelivered -= 1;
    }

    pub fn is_over(&self) -> bool {
        self.undelivered == 0
    }
}

thread_local! {
    /// For engines whose actors must be `Send`, or cannot borrow.
    pub static TRAFFIC: RefCell<Traffic> = RefCell::new(Traffic::from_arguments());
}
