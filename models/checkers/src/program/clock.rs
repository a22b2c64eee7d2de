//! Vector clocks that cost little in a large job.
//!
//! After a collective of all ranks, everybody knows the same. That knowledge is stored once, as a
//! *floor*, and a clock holds only what it has learnt since.

use std::rc::Rc;

use rankle_observation::{Map, Rank};

/// A moment in the life of one rank.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp {
    pub(super) rank: Rank,
    pub(super) tick: u64,
}

/// Each floor knows all that those of earlier generations do.
#[derive(Default)]
pub(super) struct Floor {
    generation: u64,
    ticks: Box<[u64]>,
}

/// All that is sure to have happened before some moment.
#[derive(Clone)]
pub(super) struct Clock {
    floor: Rc<Floor>,
    /// In order of rank, and each later than the floor.
    above: Rc<[Stamp]>,
    pub(super) own: Stamp,
}

/// Joins the clocks of the members of a collective, one at a time.
pub(super) struct Gathering {
    /// The clock with the latest floor so far.
    newest: Clock,
    ticks: Map<Rank, u64>,
    /// The members often share this, and it is then read once.
    last_above: Rc<[Stamp]>,
}

impl Stamp {
    pub(super) fn next(self) -> Self {
        Self { tick: self.tick + 1, ..self }
    }
}

impl Floor {
    fn knows(&self, stamp: Stamp) -> bool {
        self.ticks.get(stamp.rank.index()).is_some_and(|&tick| stamp.tick <= tick)
    }
}

impl Clock {
    pub(super) fn new(rank: Rank, floor: &Rc<Floor>) -> Self {
        Self { floor: floor.clone(), above: Rc::default(), own: Stamp { rank, tick: 1 } }
    }

    pub(super) fn knows(&self, stamp: Stamp) -> bool {
        let heard = || self.above.binary_search_by_key(&stamp.rank, |it| it.rank);
        (stamp.rank == self.own.rank && stamp.tick <= self.own.tick)
            || self.floor.knows(stamp)
            || heard().is_ok_and(|place| stamp.tick <= self.above[place].tick)
    }

    /// Whether a rank has learnt nothing of the others since it had the clock `earlier`.
    pub(super) fn knows_no_more_than(&self, earlier: &Self) -> bool {
        self.floor.generation == earlier.floor.generation && self.above == earlier.above
    }

    pub(super) fn join(&mut self, other: &Self) {
        let is_behind = self.floor.generation < other.floor.generation;
        let theirs = other.above.iter().copied().chain([other.own]);
        let mut above = Vec::from_iter(theirs.filter(|&stamp| !self.knows(stamp)));
        if above.is_empty() && !is_behind {
            return;
        }
        if is_behind {
            self.floor = other.floor.clone();
        }
        above.extend(self.above.iter());
        above.retain(|&stamp| !self.floor.knows(stamp));
        above.sort_by_key(|stamp| (stamp.rank, u64::MAX - stamp.tick));
        above.dedup_by_key(|stamp| stamp.rank);
        self.above = above.into();
    }

    /// Adds it to what `slot` holds.
    pub(super) fn release_to(&self, slot: &mut Option<Self>) {
        match slot {
            Some(earlier) => earlier.join(self),
            None => *slot = Some(self.clone()),
        }
    }
}

impl Gathering {
    pub(super) fn new(first: &Clock) -> Self {
        Self { newest: first.clone(), ticks: Map::default(), last_above: Rc::default() }
    }

    pub(super) fn add(&mut self, clock: &Clock) {
        if self.newest.floor.generation < clock.floor.generation {
            self.newest = clock.clone();
        }
        let is_new = !Rc::ptr_eq(&self.last_above, &clock.above);
        for stamp in clock.above.iter().take_while(|_| is_new).chain([&clock.own]) {
            let tick = self.ticks.entry(stamp.rank).or_default();
            *tick = stamp.tick.max(*tick);
        }
        self.last_above = clock.above.clone();
    }

    /// The join so far. If that knows more of all `ranks` than the `latest` floor, it is the next.
    pub(super) fn clock(&self, latest: &mut Rc<Floor>, ranks: usize) -> Clock {
        let mut above =
            Vec::from_iter(self.ticks.iter().map(|(&rank, &tick)| Stamp { rank, tick }));
        above.retain(|&stamp| !latest.knows(stamp));
        if above.len() == ranks {
            above.sort_unstable();
            let ticks = above.iter().map(|stamp| stamp.tick).collect();
            *latest = Rc::new(Floor { generation: latest.generation + 1, ticks });
            return Clock { floor: latest.clone(), above: Rc::default(), own: self.newest.own };
        }
        let mut above =
            Vec::from_iter(self.ticks.iter().map(|(&rank, &tick)| Stamp { rank, tick }));
        above.retain(|&stamp| !self.newest.floor.knows(stamp));
        above.sort_unstable();
        Clock { above: above.into(), ..self.newest.clone() }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const RANKS: usize = 4;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        /// In each step some ranks meet, and some hear of that, perhaps only much later.
        #[test]
        fn it_knows_what_a_plain_vector_clock_does(
            steps in prop::collection::vec((1..16u8, 0..16u8, 0..3usize), 0..40),
        ) {
            let mut latest = Rc::default();
            let mut clocks: [_; RANKS] = std::array::from_fn(|it| Clock::new(Rank(it as u32), &latest));
            let mut plain: [[u64; RANKS]; RANKS] =
                std::array::from_fn(|rank| std::array::from_fn(|it| u64::from(it == rank)));
            let (mut meetings, among) = (Vec::new(), |set: u8| (0..RANKS).filter(move |it| set >> it & 1 == 1));
            for (speakers, hearers, age) in steps {
                let mut gathering = Gathering::new(&clocks[speakers.trailing_zeros() as usize]);
                let mut said = [0; RANKS];
                for rank in among(speakers) {
                    gathering.add(&clocks[rank]);
                    said = std::array::from_fn(|it| said[it].max(plain[rank][it]));
                    (clocks[rank].own, plain[rank][rank]) = (clocks[rank].own.next(), plain[rank][rank] + 1);
                }
                meetings.push((gathering, said));
                let (gathering, said) = &meetings[(meetings.len() - 1).saturating_sub(age)];
                let joined = gathering.clock(&mut latest, RANKS);
                for rank in among(hearers) {
                    clocks[rank].join(&joined);
                    plain[rank] = std::array::from_fn(|it| said[it].max(plain[rank][it]));
                }
                for (clock, plain) in clocks.iter().zip(plain) {
                    for (tick, rank) in plain.into_iter().zip((0..).map(Rank)) {
                        let stamp = Stamp { rank, tick };
                        prop_assert!(tick == 0 || clock.knows(stamp));
                        prop_assert!(!clock.knows(stamp.next()));
                    }
                }
            }
        }
    }
}
