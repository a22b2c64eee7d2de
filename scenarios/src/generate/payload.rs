//! The data of a generated message or collective.

use rankle_mpi::Element;

use super::Sampler;
use super::oracle::{Cell, PERIOD, Value, expectations, slice, spread};
use super::sampler::Topic;

pub(super) struct Payload {
    /// The number in the names of its buffers.
    pub(super) id: usize,
    pub(super) element: Element,
    pub(super) count: usize,
    /// Of the buffers that it is sent from, and received into.
    strides: [usize; 2],
}

impl Payload {
    /// Up to `most` elements, without gaps.
    pub(super) fn contiguous(sampler: &mut Sampler, most: usize) -> Self {
        let element = sampler.element();
        let count = match sampler.has(Topic::Thresholds) {
            true => sampler.threshold(element, most),
            false => sampler.pick(&[0, 1, 1, 2, 5, 7, 33]),
        };
        Self {
            id: sampler.fresh_name(),
            element: sampler.or_plain(element, Element::Int),
            count: sampler.or_fewer(count),
            strides: [1, 1],
        }
    }

    pub(super) fn with_any_strides(self, sampler: &mut Sampler) -> Self {
        let strides = [2, 3].map(|stride| {
            let has_gaps = sampler.has(Topic::Datatypes) && sampler.one_in(2);
            sampler.or_plain(if has_gaps { stride } else { 1 }, 1)
        });
        Self { strides, ..self }
    }

    /// The first element of what `rank` sends.
    fn first(&self, rank: usize) -> Value {
        Value::new(((rank + self.id) % 5) as i64, rank as i64, self.element)
    }

    /// Element `index` of that.
    pub(super) fn value(&self, rank: usize, index: usize) -> Value {
        self.first(rank).at(index, PERIOD, self.element)
    }

    /// Part number `part` of that.
    pub(super) fn part(&self, rank: usize, part: usize) -> impl Iterator<Item = Value> {
        (part * self.count..).take(self.count).map(move |index| self.value(rank, index))
    }

    fn buffer(&self, name: &str, count: usize) -> String {
        format!("Buffer(name: {name:?}, of: {:?}, count: {count})", self.element)
    }

    /// The steps that make what `rank` sends, of so many `parts`, and its slice.
    pub(super) fn source(&self, rank: usize, parts: usize) -> (Vec<String>, String) {
        let (name, count, [stride, _]) =
            (format!("sent{}", self.id), self.count * parts, self.strides);
        let slice = slice(&name, count, stride);
        let fill = self.first(rank).fill(&slice, PERIOD, self.element);
        ([vec![self.buffer(&name, count * stride)], fill].concat(), slice)
    }

    /// The same for the room to receive so many. There is an element to spare, so that an overrun shows.
    pub(super) fn room(&self, parts: usize) -> (Vec<String>, String) {
        let (name, count, [_, stride]) =
            (format!("got{}", self.id), self.count * parts, self.strides);
        let fill = Value::poison(self.element).fill(&name, 1, self.element);
        ([vec![self.buffer(&name, count * stride + 1)], fill].concat(), slice(&name, count, stride))
    }

    /// The steps that check that the room has `values` and nothing else.
    pub(super) fn receipt(&self, values: impl Iterator<Item = Value>) -> Vec<String> {
        let poison: Cell = Some(Value::poison(self.element));
        let mut cells = spread(&Vec::from_iter(values.map(Some)), self.strides[1], poison);
        cells.push(poison);
        expectations(&format!("got{}", self.id), &cells, self.element)
    }

    /// The step that overwrites what was sent. A late read of that would show.
    pub(super) fn overwrite(&self) -> String {
        format!("Fill(buffer: \"sent{}\", with: 9)", self.id)
    }
}
