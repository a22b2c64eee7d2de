//! Addresses, and datatypes flattened into contiguous runs.

use std::ops::Add;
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
#[non_exhaustive]
pub struct Run {
    /// Where they start, from the buffer's address.
    pub offset: u64,
    /// Where they start, in the data with its gaps taken out.
    pub packed_offset: u64,
    /// How many there are.
    pub len: u64,
}

/// A count and a datatype: elements of one type, in ascending runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layout {
    element: Element,
    len: u64,
    /// Absent when the data is one run from offset zero, as it nearly always is.
    scattered: Option<Rc<[Run]>>,
}

impl Layout {
    /// `count` elements in a row.
    pub fn contiguous(element: Element, count: u64) -> Self {
        Self { element, len: count.saturating_mul(element.size()), scattered: None }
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
        self.runs().next_back().map_or(0, |run| run.offset.saturating_add(run.len))
    }

    /// The runs, in order.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = Run> {
        let whole = Run { offset: 0, packed_offset: 0, len: self.len };
        let whole = (self.scattered.is_none() && self.len > 0).then_some(whole);
        whole.into_iter().chain(self.scattered.iter().flat_map(|runs| runs.iter().copied()))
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
#[non_exhaustive]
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

    /// Where the `len` bytes at `address` fall in the packed data, if one run holds them all.
    pub(crate) fn locate(&self, address: Address, len: u64) -> Option<u64> {
        let offset = address.0.checked_sub(self.address.0)?;
        let run = match &self.layout.scattered {
            None => self.layout.runs().next()?,
            Some(runs) => runs[runs.partition_point(|run| run.offset <= offset).checked_sub(1)?],
        };
        let within = offset - run.offset;
        (within.checked_add(len)? <= run.len).then(|| run.packed_offset + within)
    }
}
