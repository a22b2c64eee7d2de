//! A queue for matching, in which a search does not grow with the queue.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Bound::{Excluded, Included};

use rankle_observation::Rank;

/// A queue is scanned until it grows past this, as few ever do.
const SCANNED_MAX: usize = 32;

/// What waits in a queue.
pub(super) trait Keyed {
    type Key: Copy + Ord;

    /// All that it can be found by.
    fn keys(&self) -> impl Iterator<Item = Self::Key>;
}

/// Where an item is, until the queue next changes. An earlier item has a lower place.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place(u64);

pub(super) enum Queue<T: Keyed> {
    Scanned(VecDeque<T>),
    Indexed(Box<Index<T>>),
}

pub(super) struct Index<T: Keyed> {
    items: BTreeMap<Place, T>,
    keys: BTreeSet<(T::Key, Place)>,
}

/// A queue for each rank. Nearly all are empty at any time, so those in use come from a pool, which
/// stays small and in the cache.
pub(super) struct Queues<T: Keyed> {
    by_rank: Vec<Cell<Option<Box<Queue<T>>>>>,
    #[expect(clippy::vec_box, reason = "the boxes are what is pooled")]
    spare: RefCell<Vec<Box<Queue<T>>>>,
}

impl<T: Keyed> Queues<T> {
    pub(super) fn new(ranks: u32) -> Self {
        Self { by_rank: (0..ranks).map(|_| Cell::new(None)).collect(), spare: RefCell::default() }
    }

    #[inline]
    pub(super) fn push(&self, rank: Rank, item: T) {
        let own = &self.by_rank[rank.index()];
        let mut queue = own.take().or_else(|| self.spare.borrow_mut().pop()).unwrap_or_default();
        queue.push(item);
        own.set(Some(queue));
    }

    /// Has `look` at the queue of `rank`, unless that is empty.
    #[inline]
    pub(super) fn with<R>(
        &self,
        rank: Rank,
        look: impl FnOnce(&mut Queue<T>) -> Option<R>,
    ) -> Option<R> {
        let own = &self.by_rank[rank.index()];
        let mut queue = own.take()?;
        let found = look(&mut queue);
        if queue.is_empty() {
            self.spare.borrow_mut().push(queue);
        } else {
            assert!(own.replace(Some(queue)).is_none(), "nothing is queued during a look");
        }
        found
    }
}

impl<T: Keyed> Default for Queue<T> {
    fn default() -> Self {
        Self::Scanned(VecDeque::new())
    }
}

impl<T: Keyed> Index<T> {
    fn push(&mut self, item: T) {
        let place = Place(self.items.last_key_value().map_or(0, |(last, _)| last.0 + 1));
        self.keys.extend(item.keys().map(|key| (key, place)));
        self.items.insert(place, item);
    }
}

impl<T: Keyed> Queue<T> {
    #[inline]
    pub(super) fn push(&mut self, item: T) {
        match self {
            Self::Scanned(items) if items.len() < SCANNED_MAX => {
                // Most never have a second, and a million ranks may each have one.
                items.reserve_exact(usize::from(items.capacity() == 0));
                items.push_back(item);
            }
            Self::Scanned(items) => {
                let mut index = Index { items: BTreeMap::new(), keys: BTreeSet::new() };
                items.drain(..).chain([item]).for_each(|item| index.push(item));
                *self = Self::Indexed(Box::new(index));
            }
            Self::Indexed(index) => index.push(item),
        }
    }

    /// The earliest item with `key`, or the earliest that comes `after` another.
    #[inline]
    pub(super) fn find(&self, key: T::Key, after: Option<Place>) -> Option<Place> {
        match self {
            Self::Scanned(items) => {
                let places = after.map_or(0, |it| it.0 + 1)..items.len() as u64;
                places.map(Place).find(|it| items[it.0 as usize].keys().any(|own| own == key))
            }
            Self::Indexed(index) => {
                let start = after.map_or(Included((key, Place(0))), |it| Excluded((key, it)));
                index.keys.range((start, Included((key, Place(u64::MAX))))).next().map(|it| it.1)
            }
        }
    }

    /// Each item with `key`, in order.
    pub(super) fn find_all(&self, key: T::Key) -> impl Iterator<Item = Place> {
        std::iter::successors(self.find(key, None), move |&last| self.find(key, Some(last)))
    }

    /// The earliest item that `is_wanted`, by a scan.
    pub(super) fn position(&self, is_wanted: impl Fn(&T) -> bool) -> Option<Place> {
        match self {
            Self::Scanned(items) => items.iter().position(is_wanted).map(|it| Place(it as u64)),
            Self::Indexed(index) => index.items.iter().find(|it| is_wanted(it.1)).map(|it| *it.0),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        matches!(self, Self::Scanned(items) if items.is_empty())
    }

    pub(super) fn get(&self, place: Place) -> &T {
        match self {
            Self::Scanned(items) => &items[place.0 as usize],
            Self::Indexed(index) => &index.items[&place],
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, place: Place) -> T {
        const FOUND: &str = "the place has just been found";
        match self {
            Self::Scanned(items) => items.remove(place.0 as usize).expect(FOUND),
            Self::Indexed(index) => {
                let item = index.items.remove(&place).expect(FOUND);
                item.keys().for_each(|key| _ = index.keys.remove(&(key, place)));
                if index.items.is_empty() {
                    *self = Self::default();
                }
                item
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Its number, and its own key. Key 0 finds any.
    impl Keyed for (usize, u8) {
        type Key = u8;

        fn keys(&self) -> impl Iterator<Item = u8> {
            [0, self.1].into_iter()
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_queue_finds_what_a_scan_would(rounds in prop::collection::vec((0..50usize, 0..5u8, 0..50usize), 0..12)) {
            let (mut queue, mut list, mut numbers) = (Queue::default(), Vec::new(), 0..);
            for (pushes, key, takes) in rounds {
                for number in numbers.by_ref().take(pushes) {
                    let item = (number, 1 + (number * number % 7) as u8);
                    queue.push(item);
                    list.push(item);
                }
                let fits = |item: &(usize, u8)| key == 0 || item.1 == key;
                let found = Vec::from_iter(queue.find_all(key).map(|place| *queue.get(place)));
                prop_assert_eq!(found, Vec::from_iter(list.iter().copied().filter(fits)));
                for _ in 0..takes {
                    let taken = queue.find(key, None).map(|place| queue.remove(place));
                    prop_assert_eq!(taken, list.iter().position(fits).map(|place| list.remove(place)));
                }
                prop_assert_eq!(queue.is_empty(), list.is_empty());
            }
        }
    }
}
