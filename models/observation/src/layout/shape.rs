//! Where the bytes of a datatype lie: a tree that is as large as its description.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

/// A list takes over the parts of a list this deep, so that a type that grows by one member at a
/// time stays shallow. Repeats need no such care, since each at least doubles the data.
const LIST_DEPTH_MAX: u32 = 8;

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

/// Bytes in the order in which a message carries them, each at an offset. Sums saturate, so a shape
/// that is too large for any memory stays so.
#[derive(Debug, Clone, Default)]
pub struct Shape {
    len: u64,
    /// Absent when the data is one run from offset zero, as it nearly always is.
    node: Option<Rc<Node>>,
}

#[derive(Debug)]
struct Node {
    kind: Kind,
    outline: Outline,
    /// Its runs as one list, made when a tree that is not tiled is first searched by offset.
    flat: OnceCell<Shape>,
}

#[derive(Debug)]
enum Kind {
    Repeat(Repeat),
    List(List),
}

/// What is known of a shape without a walk.
#[derive(Debug, Clone, Copy)]
struct Outline {
    extent: u64,
    /// The offset of its first byte, and that just past its last, in a message's order.
    ends: (u64, u64),
    runs: u64,
    depth: u32,
    /// Whether the children of each node span separate ranges.
    is_tiled: bool,
}

#[derive(Debug)]
struct Repeat {
    count: u64,
    stride: i128,
    inner: Shape,
}

#[derive(Debug)]
struct List {
    in_order: Vec<Part>,
    /// The parts' places in order of offset, each with the furthest end so far.
    by_offset: Vec<(usize, u64)>,
}

#[derive(Debug, Clone)]
struct Part {
    offset: u64,
    packed_offset: u64,
    shape: Shape,
}

impl Run {
    pub(super) fn end(&self) -> u64 {
        self.offset.saturating_add(self.len)
    }

    fn packed_end(&self) -> u64 {
        self.packed_offset + self.len
    }
}

impl Part {
    fn end(&self) -> u64 {
        self.offset.saturating_add(self.shape.extent())
    }
}

impl Repeat {
    fn step(&self) -> u64 {
        self.stride.unsigned_abs().try_into().unwrap_or(u64::MAX)
    }

    /// A copy's place in memory from its place in a message, or the other way round.
    fn mirrored(&self, nth: u64) -> u64 {
        if self.stride < 0 { self.count - 1 - nth } else { nth }
    }

    fn offset_of(&self, nth: u64) -> u64 {
        self.mirrored(nth).saturating_mul(self.step())
    }
}

impl Shape {
    /// `len` bytes in a row.
    pub fn dense(len: u64) -> Self {
        Self { len, node: None }
    }

    /// `count` copies, each `stride` bytes after the one before. The lowest is at offset zero.
    #[must_use]
    pub fn repeated(&self, count: u64, stride: i128) -> Self {
        let len = self.len.saturating_mul(count);
        if len == 0 || (self.node.is_none() && stride == self.len.into()) {
            return Self::dense(len);
        }
        if count == 1 {
            return self.clone();
        }
        let (inner, repeat) = (self.outline(), Repeat { count, stride, inner: self.clone() });
        let joins = i128::from(inner.ends.1) - i128::from(inner.ends.0) == stride;
        let outline = Outline {
            extent: (count - 1).saturating_mul(repeat.step()).saturating_add(inner.extent),
            ends: (
                repeat.offset_of(0).saturating_add(inner.ends.0),
                repeat.offset_of(count - 1).saturating_add(inner.ends.1),
            ),
            runs: inner.runs.saturating_mul(count) - if joins { count - 1 } else { 0 },
            depth: inner.depth,
            is_tiled: inner.is_tiled && repeat.step() >= inner.extent,
        };
        Self::of(len, Kind::Repeat(repeat), outline)
    }

    /// Shapes one after another, each at an offset.
    pub fn list(shapes: impl IntoIterator<Item = (u64, Self)>) -> Self {
        let (mut in_order, mut len) = (Vec::<Part>::new(), 0u64);
        let mut push = |offset: u64, shape: Self| {
            let packed_offset = len;
            len = len.saturating_add(shape.len);
            match in_order.last_mut() {
                _ if len == packed_offset => {}
                Some(last) if last.shape.is_dense() && shape.is_dense() && last.end() == offset => {
                    last.shape.len += len - packed_offset;
                }
                _ => in_order.push(Part { offset, packed_offset, shape }),
            }
        };
        for (offset, shape) in shapes {
            match shape.kind() {
                Some(Kind::List(list)) if shape.outline().depth >= LIST_DEPTH_MAX => {
                    for part in &list.in_order {
                        push(offset.saturating_add(part.offset), part.shape.clone());
                    }
                }
                _ => push(offset, shape),
            }
        }
        match &in_order[..] {
            [] => Self::default(),
            [Part { offset: 0, shape, .. }] => shape.clone(),
            _ => {
                let list = List::new(in_order);
                let outline = list.outline();
                Self::of(len, Kind::List(list), outline)
            }
        }
    }

    fn of(len: u64, kind: Kind, outline: Outline) -> Self {
        Self { len, node: Some(Rc::new(Node { kind, outline, flat: OnceCell::new() })) }
    }

    fn kind(&self) -> Option<&Kind> {
        self.node.as_ref().map(|node| &node.kind)
    }

    fn outline(&self) -> Outline {
        let (len, runs) = (self.len, u64::from(self.len > 0));
        let dense = Outline { extent: len, ends: (0, len), runs, depth: 0, is_tiled: true };
        self.node.as_ref().map_or(dense, |node| node.outline)
    }

    fn is_dense(&self) -> bool {
        self.node.is_none()
    }

    /// The bytes of data, not counting gaps.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether it holds no data.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The offset just past the highest byte.
    pub fn extent(&self) -> u64 {
        self.outline().extent
    }

    pub(super) fn run_count(&self) -> u64 {
        self.outline().runs
    }

    pub(super) fn prefix(&self, len: u64) -> Self {
        match self.kind() {
            _ if len >= self.len => self.clone(),
            None => Self::dense(len),
            Some(Kind::Repeat(repeat @ Repeat { inner, stride, .. })) => {
                let whole = len / inner.len;
                let lowest = repeat.offset_of(0).min(repeat.offset_of(whole.saturating_sub(1)));
                let rest = (repeat.offset_of(whole), inner.prefix(len % inner.len));
                Self::list([(lowest, inner.repeated(whole, *stride)), rest])
            }
            Some(Kind::List(list)) => {
                let parts = list.in_order.iter().take_while(|part| part.packed_offset < len);
                Self::list(parts.map(|it| (it.offset, it.shape.prefix(len - it.packed_offset))))
            }
        }
    }

    /// The rest of the leaf that holds the byte at `packed_offset`.
    fn leaf_from(&self, packed_offset: u64) -> Run {
        let (mut shape, mut offset, mut within) = (self, 0u64, packed_offset);
        while let Some(kind) = shape.kind() {
            let start;
            (shape, start, within) = match kind {
                Kind::Repeat(repeat @ Repeat { inner, .. }) => {
                    (inner, repeat.offset_of(within / inner.len), within % inner.len)
                }
                Kind::List(List { in_order, .. }) => {
                    let part =
                        &in_order[in_order.partition_point(|it| it.packed_offset <= within) - 1];
                    (&part.shape, part.offset, within - part.packed_offset)
                }
            };
            offset = offset.saturating_add(start);
        }
        Run { offset: offset.saturating_add(within), packed_offset, len: shape.len - within }
    }

    pub(super) fn runs_within(&self, packed: Range<u64>) -> impl Iterator<Item = Run> {
        let end = packed.end.min(self.len);
        let leaf = move |start: u64| {
            let leaf = (start < end).then(|| self.leaf_from(start))?;
            Some(Run { len: leaf.len.min(end - start), ..leaf })
        };
        let mut next = leaf(packed.start);
        std::iter::from_fn(move || {
            let mut run = next?;
            loop {
                next = leaf(run.packed_end());
                match next {
                    Some(more) if more.offset == run.end() => run.len += more.len,
                    _ => return Some(run),
                }
            }
        })
    }

    /// Gives `visit` the offsets of each leaf in turn, if this shape starts at `offset`. It is far
    /// quicker than a walk of the runs.
    pub(super) fn for_each_leaf(&self, offset: u64, visit: &mut impl FnMut(Range<usize>)) {
        let leaf = |offset: u64, len: u64| offset as usize..(offset + len) as usize;
        match self.kind() {
            None => visit(leaf(offset, self.len)),
            Some(Kind::Repeat(repeat @ Repeat { inner, count, .. })) => {
                let offsets = (0..*count).map(|nth| offset + repeat.offset_of(nth));
                if inner.is_dense() {
                    offsets.for_each(|offset| visit(leaf(offset, inner.len)));
                } else {
                    offsets.for_each(|offset| inner.for_each_leaf(offset, visit));
                }
            }
            Some(Kind::List(list)) => {
                list.in_order
                    .iter()
                    .for_each(|it| it.shape.for_each_leaf(offset + it.offset, visit));
            }
        }
    }

    /// The same bytes, in a tree that can be searched by offset.
    fn searchable(&self) -> &Self {
        let flatten =
            || Self::list(self.runs_within(0..self.len).map(|it| (it.offset, Self::dense(it.len))));
        match &self.node {
            Some(node) if !node.outline.is_tiled => node.flat.get_or_init(flatten),
            _ => self,
        }
    }

    pub(super) fn overlaps_itself(&self) -> bool {
        self.len > self.extent() || !self.searchable().outline().is_tiled
    }

    /// The runs that lie among `offsets`, cut to fit them.
    pub(super) fn runs_among(&self, offsets: Range<u64>) -> impl Iterator<Item = Run> {
        let (mut whole, mut runs) = (None, Vec::<Run>::new());
        self.searchable().visit(&offsets, (0, 0), &mut |leaf| match runs.last_mut() {
            _ if self.is_dense() => whole = Some(leaf),
            Some(last) if (last.end(), last.packed_end()) == (leaf.offset, leaf.packed_offset) => {
                last.len += leaf.len;
            }
            _ => runs.push(leaf),
        });
        whole.into_iter().chain(runs)
    }

    /// Gives `found` what lies among `wanted` of each leaf, if this shape starts at those offsets.
    fn visit(
        &self,
        wanted: &Range<u64>,
        (offset, packed): (u64, u64),
        found: &mut impl FnMut(Run),
    ) {
        let start = wanted.start.saturating_sub(offset);
        let end = wanted.end.saturating_sub(offset).min(self.extent());
        match self.kind() {
            _ if start >= end => {}
            None => found(Run {
                offset: offset + start,
                packed_offset: packed + start,
                len: end - start,
            }),
            Some(Kind::Repeat(repeat @ Repeat { inner, count, .. })) => {
                let step = repeat.step();
                for place in start / step..end.div_ceil(step).min(*count) {
                    let packed = packed + repeat.mirrored(place) * inner.len;
                    inner.visit(wanted, (offset + place * step, packed), found);
                }
            }
            Some(Kind::List(List { in_order, by_offset })) => {
                let near = &by_offset[by_offset.partition_point(|&(_, reach)| reach <= start)..];
                for part in near.iter().map(|it| &in_order[it.0]).take_while(|it| it.offset < end) {
                    let from = (offset + part.offset, packed + part.packed_offset);
                    part.shape.visit(wanted, from, found);
                }
            }
        }
    }
}

impl List {
    fn new(in_order: Vec<Part>) -> Self {
        let mut by_offset = Vec::from_iter((0..in_order.len()).map(|place| (place, 0)));
        by_offset.sort_by_key(|&(place, _)| in_order[place].offset);
        let mut furthest = 0;
        for (place, reach) in &mut by_offset {
            furthest = in_order[*place].end().max(furthest);
            *reach = furthest;
        }
        Self { in_order, by_offset }
    }

    fn outline(&self) -> Outline {
        let placed = self.in_order.iter().map(|part| {
            let own = part.shape.outline();
            let moved = |offset: u64| offset.saturating_add(part.offset);
            let ends = (moved(own.ends.0), moved(own.ends.1));
            Outline { extent: part.end(), ends, depth: own.depth + 1, ..own }
        });
        let whole = placed.reduce(|front, back| Outline {
            extent: front.extent.max(back.extent),
            ends: (front.ends.0, back.ends.1),
            runs: front.runs.saturating_add(back.runs) - u64::from(front.ends.1 == back.ends.0),
            depth: front.depth.max(back.depth),
            is_tiled: front.is_tiled && back.is_tiled,
        });
        let whole = whole.expect("a list has a part");
        let are_apart = |pair: &[(usize, u64)]| pair[0].1 <= self.in_order[pair[1].0].offset;
        Outline { is_tiled: whole.is_tiled && self.by_offset.windows(2).all(are_apart), ..whole }
    }
}
