//! The outline of a program: its windows, and the order of its phases.

use super::phase::Phase;
use super::sampler::Topic;
use super::window::{Flavor, Window};
use super::{Breadth, Sampler, collectives, messages};
use crate::steps::{Spelling, Spellings};

pub(super) fn steps(sampler: &mut Sampler, ranks: u32, nodes: u32) -> Vec<String> {
    let mut windows: Vec<_> = ["a", "b"][..sampler.between(1, 2)]
        .iter()
        .map(|name| Window::new(sampler, name, ranks, nodes))
        .collect();
    let mut steps: Vec<_> =
        windows.iter().filter(|it| it.is_kept).flat_map(Window::creation).collect();
    for _ in 0..sampler.between(1, 4) {
        if sampler.one_in(2) {
            windows.reverse();
        }
        let Some((first, others)) = windows.split_first_mut() else { break };
        let outer = Phase::generate(sampler, first);
        steps.extend(outer.opening);
        // An active-target epoch holds nobody up, so another window can go through a phase inside it.
        if let Some(second) = others.first_mut().filter(|_| outer.can_enclose && sampler.one_in(2))
        {
            let inner = Phase::generate(sampler, second);
            steps.extend(inner.opening.into_iter().chain(inner.closing));
        }
        // They come before the barrier that ends the phase, so they meet its transfers.
        steps.extend(other_phases(sampler, ranks as usize));
        steps.extend(outer.closing);
    }
    for window in &windows {
        let is_inspected = sampler.keeps() && sampler.breadth == Breadth::All;
        if window.is_kept && window.flavor == Flavor::Shared && is_inspected {
            steps.extend(window.inspection_by_neighbours());
        }
        steps.extend(window.is_kept.then(|| window.destruction()).into_iter().flatten());
    }
    steps
}

fn other_phases(sampler: &mut Sampler, ranks: usize) -> Vec<String> {
    let mut steps = Vec::new();
    for topic in [Topic::Messages, Topic::Collectives] {
        if sampler.has(topic) && sampler.one_in(2) {
            let phase = if topic == Topic::Messages { messages::phase } else { collectives::phase };
            let (is_kept, phase) = (sampler.keeps(), phase(sampler, ranks));
            steps.extend(phase.into_iter().filter(|_| is_kept));
        }
    }
    steps
}

pub(super) fn spellings(sampler: &mut Sampler) -> Spellings {
    use Spelling::{Backwards, Contiguous, Indexed, Offset, Plain, Resized, Subarray, Vector};
    let [near, far] = [(); 2].map(|()| {
        let drawn =
            sampler.pick(&[Plain, Plain, Vector, Contiguous, Resized, Indexed, Subarray, Offset]);
        sampler.or_plain(drawn, Plain)
    });
    let is_backwards = sampler.one_in(6) & sampler.keeps();
    match sampler.has(Topic::Datatypes) {
        true if is_backwards => Spellings { near: Backwards, far: Backwards },
        true => Spellings { near, far },
        false => Spellings::default(),
    }
}
