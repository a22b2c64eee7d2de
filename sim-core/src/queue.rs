//! The event queue.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::Time;

/// Sleeping tasks by deadline. Equal deadlines leave in the order they came.
#[derive(Default)]
pub(crate) struct EventQueue {
    heap: BinaryHeap<Reverse<(Time, u64, u32)>>,
    pushed: u64,
}

impl EventQueue {
    pub(crate) fn push(&mut self, deadline: Time, slot: u32) {
        self.pushed += 1;
        self.heap.push(Reverse((deadline, self.pushed, slot)));
    }

    pub(crate) fn next_deadline(&self) -> Option<Time> {
        self.heap.peek().map(|&Reverse((deadline, ..))| deadline)
    }

    pub(crate) fn pop(&mut self) -> Option<(Time, u32)> {
        self.heap.pop().map(|Reverse((deadline, _, slot))| (deadline, slot))
    }
}
