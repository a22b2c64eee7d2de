//! What the NIC does when a client asks for terms, over many schedules.

use std::cell::Cell;
use std::rc::Rc;

use rankle_machine::host::{Block, Location};
use rankle_machine::transport::{Action, Completion, CompletionQueue, Order, Terms, TransportKind};
use rankle_observation::Rank;
use rankle_sim_core::Time;

use crate::Job;
use crate::nic::to_peer;

fn start_of(block: &Block) -> Location {
    Location::Runtime(block.word(0, "byte"))
}

/// Rank 0 puts 1, 2 and so on to one byte of rank 1, each on its `terms`, and waits for their
/// completions. Returns whether the byte then holds the last of them, under every schedule.
fn always_ends_with_the_last(adjust: impl Fn(&mut Job), terms: &[Terms]) -> bool {
    (0..100).all(|seed| {
        let mut job = Job { seed: Some(seed), ..Job::over(TransportKind::Rdma) };
        adjust(&mut job);
        let (held, terms) = (Rc::new(Cell::new(false)), terms.to_vec());
        let verdict = held.clone();
        job.run(async move |machine, process| {
            if process.rank() != Rank(0) {
                return;
            }
            let (queue, target) = (CompletionQueue::default(), start_of(&Block::new(Rank(1), 8)));
            for (terms, value) in terms.iter().zip(1..) {
                let put = (
                    Action::Put(start_of(&Block::holding(Rank(0), &[value; 8])), 1),
                    target.clone(),
                );
                let terms = Rc::new(terms.clone());
                to_peer(machine, process).post_on_terms(&terms, put, None, &queue, 0);
            }
            for _ in &terms {
                queue.wait(process).await;
            }
            let byte = |at: &Location| process.peer(Rank(1)).read(at, 1, None)[0];
            verdict.set(usize::from(byte(&target)) == terms.len());
        });
        held.get()
    })
}

#[test]
fn a_put_is_delivered_at_its_completion_only_if_that_was_asked_for() {
    assert!(always_ends_with_the_last(|_| {}, &[Terms::new(Completion::Delivery)]));
    assert!(!always_ends_with_the_last(|_| {}, &[Terms::new(Completion::Transmit)]));
}

#[test]
fn a_weak_nic_makes_up_for_it_unless_it_advertises_more_than_it_does() {
    let is_delivered = |advertised| {
        let adjust = |job: &mut Job| {
            let rdma = &mut job.settings.transports.rdma;
            (rdma.completion, rdma.advertised_completion) = (Completion::Transmit, advertised);
        };
        always_ends_with_the_last(adjust, &[Terms::new(Completion::Delivery)])
    };
    assert!(is_delivered(None));
    assert!(!is_delivered(Some(Completion::Delivery)));
}

#[test]
fn puts_overtake_each_other_unless_an_order_or_a_fence_forbids_it() {
    let free = Terms::new(Completion::Delivery);
    let (mut ordered, mut fence) = (free.clone(), free.clone());
    (ordered.orders, fence.is_fence) = (vec![Order::WriteAfterWrite], true);
    for (first, second) in [(&free, &ordered), (&free, &fence), (&fence, &free)] {
        assert!(always_ends_with_the_last(|_| {}, &[first.clone(), second.clone()]));
    }
    assert!(!always_ends_with_the_last(|_| {}, &[free.clone(), free]));
}

#[test]
fn a_dozing_rank_wakes_when_its_node_stores_or_its_time_is_up() {
    Job::new(2, 1).run(async |_, process| {
        let sim = process.sim();
        if process.rank() == Rank(0) {
            sim.sleep_until(Time::from_secs(1)).await;
            return process.note_stores();
        }
        process.doze(Time::from_secs(5)).await;
        assert_eq!(sim.now(), Time::from_secs(1));
        process.doze(Time::from_secs(9)).await;
        assert_eq!(sim.now(), Time::from_secs(10));
    });
}
