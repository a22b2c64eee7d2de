//! Addresses, and datatypes flattened into contiguous runs.

use std::ops::{Add, Range};
use std::rc::Rc;

use super::Element;

/// A place in a rank's application memory.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u64);

impl Add<u64> for Address {
    type Output = Self;

    fn add(self, bytes: u64) -> Self {
        Self(self.0.saturating_add(bytes))
    }
}

/// Bytes that lie together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Run {
    /// Where they start, from the buffer's address.
    pub offset: u64,
    /// Where they start, in the data with its gaps taken out.
    pub packed_offset: u64,
    /// How many there are.
    pub len: u64,
}

/// A count and a datatype: elements of one type, in contiguous runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layout {
    element: Element,
    len: u64,
    /// Absent when the data is one run from offset zero, as it nearly always is.
    scattered: Option<Rc<Scattered>>,
}

#[derive(Debug, PartialEq, Eq)]
struct Scattered {
    in_order: Vec<Run>,
    by_offset: Vec<Run>,
    /// For each of those, the furthest end so far. Runs that are only read may nest.
    reach: Vec<u64>,
}

impl Run {
    fn end(&self) -> u64 {
        self.offset.saturating_add(self.len)
    }
}

impl Layout {
    /// `count` elements in a row.
    pub fn contiguous(element: Element, count: u64) -> Self {
        Self { element, len: count.saturating_mul(element.size()), scattered: None }
    }

    /// `count` elements, each `stride` bytes after the one before.
    pub fn strided(element: Element, count: u64, stride: u64) -> Self {
        if stride == element.size() {
            return Self::contiguous(element, count);
        }
        Self::indexed(element, (0..count).map(|index| (index.saturating_mul(stride), 1)))
    }

    /// Blocks in any order, each as (offset in bytes, number of elements).
    pub fn indexed(element: Element, blocks: impl IntoIterator<Item = (u64, u64)>) -> Self {
        let (mut in_order, mut total) = (Vec::<Run>::new(), 0u64);
        for (offset, count) in blocks.into_iter().filter(|&(_, count)| count > 0) {
            let len = count.saturating_mul(element.size()).min(u64::MAX - total);
            match in_order.last_mut() {
                Some(last) if last.end() == offset => last.len += len,
                _ => in_order.push(Run { offset, packed_offset: total, len }),
            }
            total += len;
        }
        let scattered = (!matches!(in_order[..], [] | [Run { offset: 0, .. }])).then(|| {
            let mut by_offset = in_order.clone();
            by_offset.sort_by_key(|run| run.offset);
            let reach = by_offset.iter().scan(0, |furthest, run| {
                *furthest = run.end().max(*furthest);
                Some(*furthest)
            });
            Rc::new(Scattered { in_order, reach: reach.collect(), by_offset })
        });
        Self { element, len: total, scattered }
    }

    /// Its first `len` bytes of data.
    pub fn prefix(&self, len: u64) -> Self {
        if len >= self.len {
            return self.clone();
        }
        let size = self.element.size();
        Self::indexed(
            self.element,
            self.runs_within(0..len).map(|run| (run.offset, run.len / size)),
        )
    }

    pub fn moved_by(self, bytes: u64) -> Self {
        if bytes == 0 {
            return self;
        }
        let size = self.element.size();
        Self::indexed(
            self.element,
            self.runs().map(|run| (run.offset.saturating_add(bytes), run.len / size)),
        )
    }

    /// The type of every element.
    pub fn element(&self) -> Element {
        self.element
    }

    /// The bytes of data, not counting gaps.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// The number of elements.
    pub fn count(&self) -> u64 {
        self.len / self.element.size()
    }

    /// Whether it holds no data.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The offset just past the last byte.
    pub fn extent(&self) -> u64 {
        self.scattered.as_ref().and_then(|it| it.reach.last().copied()).unwrap_or(self.len)
    }

    /// Whether it names some byte twice, as only a buffer that is read may.
    pub fn overlaps_itself(&self) -> bool {
        let runs = self.scattered.as_ref().map_or(&[][..], |scattered| &scattered.by_offset);
        runs.windows(2).any(|pair| pair[0].end() > pair[1].offset)
    }

    /// The runs, in order.
    pub fn runs(&self) -> impl Iterator<Item = Run> {
        self.runs_within(0..self.len)
    }

    /// The runs that hold the part `packed` of the data, cut to fit it.
    pub fn runs_within(&self, packed: Range<u64>) -> impl Iterator<Item = Run> {
        let whole =
            self.scattered.is_none().then_some(Run { offset: 0, packed_offset: 0, len: self.len });
        let runs = self.scattered.as_ref().map_or(&[][..], |scattered| &scattered.in_order);
        let first = runs.partition_point(|run| run.packed_offset + run.len <= packed.start);
        whole.into_iter().chain(runs[first..].iter().copied()).map_while(move |run| {
            let start = run.packed_offset.max(packed.start);
            let len = (run.packed_offset + run.len)
                .min(packed.end)
                .checked_sub(start)
                .filter(|&len| len > 0)?;
            Some(Run {
                offset: run.offset.saturating_add(start - run.packed_offset),
                packed_offset: start,
                len,
            })
        })
    }

    /// Cuts two layouts of equal length into pieces that are contiguous in both, each as
    /// (offset here, offset in `other`, bytes).
    pub fn zip<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (u64, u64, u64)> {
        let (mut ours, mut theirs) = (self.runs().peekable(), other.runs().peekable());
        let mut done = 0;
        std::iter::from_fn(move || {
            let end = |run: &Run| run.packed_offset + run.len;
            ours.next_if(|run| end(run) == done);
            theirs.next_if(|run| end(run) == done);
            let (our, their) = (ours.peek()?, theirs.peek()?);
            let start = std::mem::replace(&mut done, end(our).min(end(their)));
            let offset = |run: &Run| run.offset + (start - run.packed_offset);
            Some((offset(our), offset(their), done - start))
        })
    }
}

/// An address and what lies there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Buffer {
    /// Where the layout's offsets count from.
    pub address: Address,
    /// The count and datatype.
    pub layout: Layout,
}

impl Buffer {
    /// The data that `layout` describes at `address`.
    pub fn new(address: Address, layout: Layout) -> Self {
        Self { address, layout }
    }

    /// The locations of its pairs, as `int`s. Other elements have none.
    pub fn locations(&self) -> Option<Self> {
        let element = self.layout.element;
        let location = element.location_offset()?;
        let pairs = self
            .layout
            .runs()
            .flat_map(|run| (run.offset..run.end()).step_by(element.size() as usize));
        Some(Self::new(
            self.address + location,
            Layout::indexed(Element::Int, pairs.map(|pair| (pair, 1))),
        ))
    }

    /// Where the `len` bytes at `address` fall in the packed data, if one run holds them all.
    pub fn locate(&self, address: Address, len: u64) -> Option<u64> {
        self.overlap(address, len)
            .find(|packed| packed.end - packed.start == len)
            .map(|packed| packed.start)
    }

    /// The parts of the packed data that lie among the `len` bytes at `address`.
    pub fn overlap(&self, address: Address, len: u64) -> impl Iterator<Item = Range<u64>> {
        let (start, end) = (
            address.0.saturating_sub(self.address.0),
            (address + len).0.saturating_sub(self.address.0),
        );
        let whole = self.layout.scattered.is_none().then_some(Run {
            offset: 0,
            packed_offset: 0,
            len: self.layout.len,
        });
        let scattered = self.layout.scattered.as_ref();
        let runs = scattered.map_or(&[][..], |it| &it.by_offset);
        let first = scattered.map_or(0, |it| it.reach.partition_point(|&end| end <= start));
        let near = whole
            .into_iter()
            .chain(runs[first..].iter().copied())
            .take_while(move |run| run.offset < end);
        near.filter(move |run| start < run.end()).map(move |run| {
            let packed = |offset: u64| {
                run.packed_offset + (offset.clamp(run.offset, run.end()) - run.offset)
            };
            packed(start)..packed(end)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A layout of 12 bytes, and the offset of each.
    fn any_layout() -> impl Strategy<Value = (Layout, Vec<u64>)> {
        let ascending = prop::sample::subsequence(Vec::from_iter(0..20u64), 12);
        (ascending, 0..12usize).prop_map(|(mut offsets, turn)| {
            offsets.rotate_left(turn);
            (Layout::indexed(Element::Byte, offsets.iter().map(|&offset| (offset, 1))), offsets)
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn zipping_pairs_the_nth_bytes((one, ours) in any_layout(), (other, theirs) in any_layout()) {
            let pairs = one.zip(&other).flat_map(|(here, there, len)| (0..len).map(move |byte| (here + byte, there + byte)));
            prop_assert_eq!(Vec::from_iter(pairs), Vec::from_iter(ours.into_iter().zip(theirs)));
        }

        #[test]
        fn ranges_convert_between_memory_and_packed_data((layout, offsets) in any_layout(), start in 0..12u64, len in 1..9u64) {
            let within = layout.runs_within(start..start + len).flat_map(|run| run.offset..run.end());
            prop_assert_eq!(Vec::from_iter(within), &offsets[start as usize..(start + len).min(12) as usize]);

            let buffer = Buffer::new(Address(3), layout);
            let mut overlap = Vec::from_iter(buffer.overlap(Address(start), len).flatten());
            overlap.sort();
            let expected = (0..12).filter(|&byte| (start..start + len).contains(&(3 + offsets[byte as usize])));
            prop_assert_eq!(overlap, Vec::from_iter(expected));
        }
    }
}
