//! The event queue.
//!
//! A heap of a million entries misses the cache at every level. So only the nearest events are in a
//! heap. The rest lie unsorted in tiers, which are halved, as in quickselect, when their turn comes.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::Time;

/// The most entries in the heap.
const NEAR_MAX: usize = 2048;

/// The earlier is the greater, as a `BinaryHeap` wants it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Entry<T> {
    deadline: Time,
    arrival: u64,
    sleeper: T,
}

impl<T> Entry<T> {
    /// One wide comparison has no branch to mispredict.
    fn key(&self) -> u128 {
        u128::from(self.deadline.as_ps()) << 64 | u128::from(self.arrival)
    }
}

impl<T: Eq> Ord for Entry<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.key().cmp(&self.key())
    }
}

impl<T: Eq> PartialOrd for Entry<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    // The heap uses this one.
    #[inline]
    fn le(&self, other: &Self) -> bool {
        other.key() <= self.key()
    }
}

struct Tier<T> {
    earliest: Time,
    entries: Vec<Entry<T>>,
}

/// Sleepers by deadline. Equal deadlines leave in the order they came.
pub(crate) struct EventQueue<T> {
    /// Empty only if the queue is.
    near: BinaryHeap<Entry<T>>,
    /// The latest first. Each holds only what leaves after all those that follow it.
    far: Vec<Tier<T>>,
    pushed: u64,
}

impl<T: Eq> Default for EventQueue<T> {
    fn default() -> Self {
        Self { near: BinaryHeap::new(), far: Vec::new(), pushed: 0 }
    }
}

impl<T: Copy + Eq> EventQueue<T> {
    #[inline]
    pub(crate) fn push(&mut self, deadline: Time, sleeper: T) {
        self.pushed += 1;
        let entry = Entry { deadline, arrival: self.pushed, sleeper };
        let tier = self.far.partition_point(|tier| tier.earliest > deadline);
        if let Some(tier) = self.far.get_mut(tier) {
            return tier.entries.push(entry);
        }
        self.near.push(entry);
        if self.near.len() > NEAR_MAX {
            let crowd = std::mem::take(&mut self.near).into_vec();
            self.make_near(crowd);
        }
    }

    #[inline]
    pub(crate) fn next_deadline(&self) -> Option<Time> {
        self.near.peek().map(|entry| entry.deadline)
    }

    /// `nearing` is shown what comes out of a tier, and is therefore due soon.
    #[inline]
    pub(crate) fn pop(&mut self, nearing: impl FnMut(T)) -> Option<(Time, T)> {
        let Entry { deadline, sleeper, .. } = self.near.pop()?;
        if self.near.is_empty()
            && let Some(tier) = self.far.pop()
        {
            self.make_near(tier.entries);
            self.near.iter().map(|entry| entry.sleeper).for_each(nearing);
        }
        Some((deadline, sleeper))
    }

    /// Makes a heap of the earliest of `entries`, and tiers of the others.
    #[cold]
    fn make_near(&mut self, mut entries: Vec<Entry<T>>) {
        while entries.len() > NEAR_MAX / 4 {
            let middle = entries.len() / 2;
            let (_, &mut Entry { deadline: earliest, .. }, _) = entries.select_nth_unstable(middle);
            let earlier = entries.split_off(middle + 1);
            self.far.push(Tier { earliest, entries: std::mem::replace(&mut entries, earlier) });
        }
        self.near = entries.into();
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use super::*;
    use crate::Rng;

    #[test]
    fn it_pops_as_a_plain_heap_does_through_growth_ties_and_draining() {
        for spread in [3, 1000, 1 << 40] {
            let (mut queue, mut heap) = (EventQueue::default(), BinaryHeap::new());
            let (mut rng, mut now) = (Rng::new(spread, "queue"), Time::ZERO);
            for slot in 0..100_000u32 {
                if rng.below(100_000) > slot.into() {
                    let deadline = now + Time::from_ps(rng.below(spread));
                    queue.push(deadline, slot);
                    heap.push(Reverse((deadline, slot)));
                } else {
                    let next = heap.pop().map(|Reverse(next)| next);
                    assert_eq!(queue.next_deadline(), next.map(|(deadline, _)| deadline));
                    assert_eq!(queue.pop(drop), next);
                    now = next.map_or(now, |(deadline, _)| deadline);
                }
            }
        }
    }
}
