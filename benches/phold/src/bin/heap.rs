//! The floor: a heap and a loop, with no tasks and no mailboxes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use phold::Traffic;

fn main() {
    let (mut traffic, mut heap, mut order) = (Traffic::from_arguments(), BinaryHeap::new(), 0u64..);
    let mut received = vec![0u64; traffic.actors as usize];
    let mut entry = |now: u64, (to, delay)| Reverse((now + delay, order.next().unwrap_or(0), to));
    for _ in 0..traffic.actors {
        heap.extend(traffic.draw().map(|message| entry(0, message)));
    }
    while let Some(Reverse((now, _, to))) = heap.pop() {
        received[to as usize] += 1;
        traffic.deliver();
        if let Some(message) = traffic.draw() {
            heap.push(entry(now, message));
        }
    }
    assert!(traffic.is_over() && received.iter().any(|&count| count > 0));
}
