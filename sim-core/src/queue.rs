//! The event queue.
//!
//! A heap of a million entries misses the cache at every level. So only the nearest events are in a
//! heap. The rest lie unsorted in tiers, which are halved, as in quickselect, when their turn comes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::Time;

/// The most entries in the heap.
const NEAR_MAX: usize = 2048;

/// A deadline, the order of arrival, and a task's slot.
type Entry = Reverse<(Time, u64, u32)>;

struct Tier {
    earliest: Time,
    entries: Vec<Entry>,
}

/// Sleeping tasks by deadline. Equal deadlines leave in the order they came.
#[derive(Default)]
pub(crate) struct EventQueue {
    /// Empty only if the queue is.
    near: BinaryHeap<Entry>,
    /// The latest first. Each holds only what leaves after all those that follow it.
    far: Vec<Tier>,
    pushed: u64,
}

impl EventQueue {
    #[inline]
    pub(crate) fn push(&mut self, deadline: Time, slot: u32) {
        self.pushed += 1;
        let entry = Reverse((deadline, self.pushed, slot));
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
        self.near.peek().map(|&Reverse((deadline, ..))| deadline)
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<(Time, u32)> {
        let Reverse((deadline, _, slot)) = self.near.pop()?;
        if self.near.is_empty()
            && let Some(tier) = self.far.pop()
        {
            self.make_near(tier.entries);
        }
        Some((deadline, slot))
    }

    /// Makes a heap of the earliest of `entries`, and tiers of the others.
    #[cold]
    fn make_near(&mut self, mut entries: Vec<Entry>) {
        while entries.len() > NEAR_MAX / 4 {
            let middle = entries.len() / 2;
            let (_, &mut Reverse((earliest, ..)), _) = entries.select_nth_unstable(middle);
            let earlier = entries.split_off(middle + 1);
            self.far.push(Tier { earliest, entries: std::mem::replace(&mut entries, earlier) });
        }
        self.near = entries.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rng;

    #[test]
    fn it_pops_as_a_plain_heap_does_through_growth_ties_and_draining() {
        for spread in [3, 1000, 1 << 40] {
            let (mut queue, mut heap) = (EventQueue::default(), BinaryHeap::new());
            let (mut rng, mut now) = (Rng::new(spread, "queue"), Time::ZERO);
            for slot in 0..100_000 {
                if rng.below(100_000) > slot.into() {
                    let deadline = now + Time::from_ps(rng.below(spread));
                    queue.push(deadline, slot);
                    heap.push(Reverse((deadline, slot)));
                } else {
                    let next = heap.pop().map(|Reverse(next)| next);
                    assert_eq!(queue.next_deadline(), next.map(|(deadline, _)| deadline));
                    assert_eq!(queue.pop(), next);
                    now = next.map_or(now, |(deadline, _)| deadline);
                }
            }
        }
    }
}
