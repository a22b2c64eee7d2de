//! The generator's random choices.

use std::collections::BTreeSet;

use rankle_mpi::Element;
use rankle_sim_core::Rng;

use super::Breadth;
use super::mistake::Planter;

/// Libraries change their protocol at about these sizes, in bytes.
const THRESHOLDS: [usize; 10] =
    [64, 256, 1024, 4096, 8192, 12_288, 16_384, 32_768, 65_536, 131_072];
/// A header may count towards a threshold.
const HEADER_BYTES_MAX: usize = 80;

/// What a program may have in it. Each has only some, so that a bug in one hides none in the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Topic {
    Dynamic,
    FlushAll,
    Swaps,
    /// Loops that wait. A hang beside one is not always told from a long wait, so they are rarer than the others.
    Polling,
    Thresholds,
    Datatypes,
    Hints,
    Messages,
    Collectives,
}

const ONE_SIDED: [Topic; 4] = [Topic::Dynamic, Topic::FlushAll, Topic::Swaps, Topic::Polling];
const OTHERS: [Topic; 5] =
    [Topic::Thresholds, Topic::Datatypes, Topic::Hints, Topic::Messages, Topic::Collectives];

pub(super) struct Sampler {
    pub(super) planter: Planter,
    pub(super) breadth: Breadth,
    topics: Vec<Topic>,
    rng: Rng,
    /// How many parts that could be left out have come up, and the numbers of those that are.
    pub(super) parts: usize,
    omitted: BTreeSet<usize>,
    names: usize,
}

impl Sampler {
    pub(super) fn new(program: u64, breadth: Breadth, omitted: &BTreeSet<usize>) -> Self {
        let mut rng = Rng::new(program, "generator");
        let topics = match breadth {
            Breadth::OneSided => ONE_SIDED.to_vec(),
            Breadth::All => {
                let is_drawn =
                    |&topic: &Topic| rng.below(if topic == Topic::Polling { 4 } else { 2 }) == 0;
                ONE_SIDED.into_iter().chain(OTHERS).filter(is_drawn).collect()
            }
        };
        let (planter, omitted) = (Planter::default(), omitted.clone());
        Self { planter, breadth, topics, rng, parts: 0, omitted, names: 0 }
    }

    /// Makes the choices of `draw` with another stream of numbers.
    pub(super) fn drawing_from<T>(&mut self, rng: Rng, draw: impl FnOnce(&mut Self) -> T) -> T {
        let own = std::mem::replace(&mut self.rng, rng);
        let drawn = draw(self);
        self.rng = own;
        drawn
    }

    pub(super) fn has(&self, topic: Topic) -> bool {
        self.topics.contains(&topic)
    }

    /// Whether the next part is to be written. One that is not is drawn all the same, so that the
    /// rest of the program stays as it was.
    pub(super) fn keeps(&mut self) -> bool {
        self.parts += 1;
        !self.omitted.contains(&(self.parts - 1))
    }

    /// What was `drawn`, unless shrinking has put the `plain` choice in its place.
    pub(super) fn or_plain<T>(&mut self, drawn: T, plain: T) -> T {
        if self.keeps() { drawn } else { plain }
    }

    /// The same for a number of elements.
    pub(super) fn or_fewer(&mut self, drawn: usize) -> usize {
        let smaller = [1, 2, 4, drawn / 64, drawn / 8, drawn / 2].into_iter();
        let smaller = smaller.filter(|count| (1..drawn).contains(count));
        smaller.map(|count| self.or_plain(drawn, count)).min().unwrap_or(drawn)
    }

    /// A number that no other name of the program has in it.
    pub(super) fn fresh_name(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    /// From `low` to `high`, both included.
    pub(super) fn between(&mut self, low: usize, high: usize) -> usize {
        low + self.rng.below((high - low + 1) as u64) as usize
    }

    pub(super) fn one_in(&mut self, times: usize) -> bool {
        self.between(1, times) == 1
    }

    /// One of `choices`, which is not empty.
    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.between(0, choices.len() - 1)]
    }

    /// `text`, or one time in two nothing.
    pub(super) fn maybe(&mut self, text: &'static str) -> &'static str {
        let drawn = self.pick(&[text, ""]);
        self.or_plain(drawn, "")
    }

    pub(super) fn element(&mut self) -> Element {
        if self.one_in(2) {
            self.pick(&[Element::Int, Element::Long])
        } else {
            self.pick(Element::ALL)
        }
    }

    /// A number of elements, up to `most`, whose size is at or near a threshold.
    pub(super) fn threshold(&mut self, element: Element, most: usize) -> usize {
        let size = element.size() as usize;
        let within = THRESHOLDS.partition_point(|bytes| bytes / size < most).max(1);
        let (bytes, header) = (self.pick(&THRESHOLDS[..within]), self.between(1, HEADER_BYTES_MAX));
        let counts = [bytes / size, bytes / size + 1, bytes.saturating_sub(header) / size];
        self.pick(&counts).min(most)
    }
}
