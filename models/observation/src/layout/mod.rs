//! Addresses, and the data that lies at them.

mod shape;
mod signature;
#[cfg(test)]
mod tests;

use std::ops::{Add, Range};

pub use shape::{Run, Shape};
pub use signature::{Mismatch, Signature};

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

/// A count and a datatype: elements of one type, in runs that are worked out as they are needed.
#[derive(Debug, Clone)]
pub struct Layout {
    element: Element,
    shape: Shape,
    /// Of mixed or packed data, whose `element` is then a byte.
    signature: Option<Signature>,
}

impl PartialEq for Layout {
    fn eq(&self, other: &Self) -> bool {
        self.element == other.element && self.runs().eq(other.runs())
    }
}

impl Eq for Layout {}

impl Layout {
    /// The elements that fill `shape`.
    pub fn new(element: Element, shape: Shape) -> Self {
        Self { element, shape, signature: None }
    }

    /// The same, with a type signature of its own.
    #[must_use]
    pub fn with_signature(self, signature: Option<Signature>) -> Self {
        Self { signature, ..self }
    }

    /// `count` elements in a row.
    pub fn contiguous(element: Element, count: u64) -> Self {
        Self::new(element, Shape::dense(count.saturating_mul(element.size())))
    }

    /// `count` elements, each `stride` bytes after the one before.
    pub fn strided(element: Element, count: u64, stride: u64) -> Self {
        Self::new(element, Shape::dense(element.size()).repeated(count, stride.into()))
    }

    /// Blocks in any order, each as (offset in bytes, number of elements).
    pub fn indexed(element: Element, blocks: impl IntoIterator<Item = (u64, u64)>) -> Self {
        let block = |(offset, count)| (offset, Self::contiguous(element, count).shape);
        Self::new(element, Shape::list(blocks.into_iter().map(block)))
    }

    /// Its first `len` bytes of data.
    #[must_use]
    pub fn prefix(&self, len: u64) -> Self {
        Self { shape: self.shape.prefix(len), ..self.clone() }
    }

    /// Its data from `len` bytes on.
    #[must_use]
    pub fn suffix(&self, len: u64) -> Self {
        let runs = self.runs_within(len..self.len()).map(|run| (run.offset, Shape::dense(run.len)));
        Self { shape: Shape::list(runs), ..self.clone() }
    }

    /// The same, with every offset greater by `bytes`.
    #[must_use]
    pub fn moved_by(self, bytes: u64) -> Self {
        if bytes == 0 { self } else { Self { shape: Shape::list([(bytes, self.shape)]), ..self } }
    }

    /// The type of every element.
    pub fn element(&self) -> Element {
        self.element
    }

    /// The bytes of data, not counting gaps.
    pub fn len(&self) -> u64 {
        self.shape.len()
    }

    /// The number of elements.
    pub fn count(&self) -> u64 {
        self.len() / self.element.size()
    }

    /// Whether it holds no data.
    pub fn is_empty(&self) -> bool {
        self.shape.is_empty()
    }

    /// The offset just past the highest byte.
    pub fn extent(&self) -> u64 {
        self.shape.extent()
    }

    /// Whether it names some byte twice, as only a buffer that is read may.
    pub fn overlaps_itself(&self) -> bool {
        self.shape.overlaps_itself()
    }

    /// How many runs there are. It takes no walk.
    pub fn run_count(&self) -> u64 {
        self.shape.run_count()
    }

    /// Whether it has several runs, and so close together that its span is best taken whole.
    pub fn is_close_set(&self) -> bool {
        const BYTES_PER_RUN_MAX: u64 = 256;
        self.run_count() > 1 && self.extent() / self.run_count() <= BYTES_PER_RUN_MAX
    }

    /// The runs, in order.
    pub fn runs(&self) -> impl Iterator<Item = Run> {
        self.runs_within(0..self.len())
    }

    /// The runs that hold the part `packed` of the data, cut to fit it.
    pub fn runs_within(&self, packed: Range<u64>) -> impl Iterator<Item = Run> {
        self.shape.runs_within(packed)
    }

    /// Fills `data` with its data from `span`, which is all the memory up to its extent.
    pub fn pack(&self, span: &[u8], mut data: &mut [u8]) {
        self.shape.for_each_leaf(0, &mut |leaf| {
            let part = data.split_off_mut(..leaf.len()).expect("there is room for the data");
            copy(&span[leaf], part);
        });
    }

    /// The reverse.
    pub fn unpack(&self, mut data: &[u8], span: &mut [u8]) {
        self.shape.for_each_leaf(0, &mut |leaf| {
            copy(data.split_off(..leaf.len()).expect("all the data is there"), &mut span[leaf]);
        });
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

/// A copy of a known size is one instruction, and any other is a call.
#[inline]
fn copy(from: &[u8], to: &mut [u8]) {
    match from.len() {
        4 => to[..4].copy_from_slice(&from[..4]),
        8 => to[..8].copy_from_slice(&from[..8]),
        _ => to.copy_from_slice(from),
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

    /// The addresses from its base to just past its highest byte.
    pub fn span(&self) -> Range<u64> {
        self.address.0..(self.address + self.layout.extent()).0
    }

    /// The addresses of each run.
    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        let range = |run: Run| (self.address + run.offset).0..(self.address + run.end()).0;
        self.layout.runs().map(range)
    }

    /// Whether it has a byte among `addresses`.
    pub fn touches(&self, addresses: &Range<u64>) -> bool {
        self.overlap(Address(addresses.start), addresses.end - addresses.start).next().is_some()
    }

    /// Whether the two have a byte in common.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.span(), other.span());
        let is_simpler = self.layout.run_count() <= other.layout.run_count();
        let (walked, searched) = if is_simpler { (self, other) } else { (other, self) };
        ours.start < theirs.end
            && theirs.start < ours.end
            && walked.ranges().any(|range| searched.touches(&range))
    }

    /// The locations of its pairs. Other elements have none.
    pub fn locations(&self) -> Option<Self> {
        let ([value, location], size) = (self.layout.element.pair()?, self.layout.element.size());
        let one = Shape::dense(location.size());
        let all = |run: Run| (run.offset, one.repeated(run.len / size, size.into()));
        let shape = Shape::list(self.layout.runs().map(all));
        Some(Self::new(self.address + value.size(), Layout::new(location, shape)))
    }

    /// Where the `len` bytes at `address` fall in the packed data, if one run holds them all.
    pub fn locate(&self, address: Address, len: u64) -> Option<u64> {
        self.overlap(address, len)
            .find(|packed| packed.end - packed.start == len)
            .map(|packed| packed.start)
    }

    /// The parts of the packed data that lie among the `len` bytes at `address`.
    pub fn overlap(&self, address: Address, len: u64) -> impl Iterator<Item = Range<u64>> {
        let offset = |address: Address| address.0.saturating_sub(self.address.0);
        let runs = self.layout.shape.runs_among(offset(address)..offset(address + len));
        runs.map(|run| run.packed_offset..run.packed_offset + run.len)
    }
}
