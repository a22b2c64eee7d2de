//! The arithmetic of derived datatypes: where their elements lie, and their bounds.

use rankle_mpi::{Error, ErrorClass, Result};
use rankle_observation::{Element, Layout};

/// The most separate blocks in a datatype, or in one call's use of it.
const BLOCKS_MAX: usize = 1 << 22;
/// The greatest offset or size. It leaves room to add a few without overflow.
const BYTES_MAX: i128 = 1 << 56;

/// Elements of one type in a row.
#[derive(Debug, Clone, Copy)]
struct Block {
    offset: i64,
    element: Element,
    count: u64,
}

#[derive(Debug, Clone, Default)]
pub(super) struct TypeMap {
    blocks: Vec<Block>,
    pub(super) lower_bound: i64,
    pub(super) extent: i64,
    /// Whether its bounds were set by hand, and so override those of plain data beside it.
    is_resized: bool,
}

/// So many copies of a type in a row, from an offset in bytes.
pub(super) type Part<'a> = (i128, u64, &'a TypeMap);

fn bounded(bytes: i128) -> Result<i64> {
    let too_large = || Error::program(ErrorClass::Type, "its datatype spans more than 64 PiB");
    (bytes.abs() <= BYTES_MAX).then_some(bytes as i64).ok_or_else(too_large)
}

fn too_scattered() -> Error {
    Error::limit(
        ErrorClass::Type,
        format!("its data is in more than the limit of {BLOCKS_MAX} pieces"),
    )
}

impl Block {
    fn len(&self) -> u64 {
        self.count * self.element.size()
    }

    fn end(&self) -> i64 {
        self.offset + self.len() as i64
    }
}

impl TypeMap {
    pub(super) fn basic(element: Element) -> Self {
        Self {
            blocks: vec![Block { offset: 0, element, count: 1 }],
            extent: element.size() as i64,
            ..Self::default()
        }
    }

    pub(super) fn of<'a>(parts: impl IntoIterator<Item = Part<'a>>) -> Result<Self> {
        let (mut map, mut bounds, mut len) = (Self::default(), None, 0);
        for (nth, (offset, count, old)) in parts.into_iter().enumerate() {
            if nth >= BLOCKS_MAX {
                return Err(too_scattered());
            }
            if count == 0 || (old.blocks.is_empty() && !old.is_resized) {
                continue;
            }
            len = bounded(i128::from(len) + i128::from(count) * i128::from(old.packed_len()))?;
            let (offset, last) =
                (bounded(offset)?, bounded(i128::from(count - 1) * i128::from(old.extent))?);
            map.append(offset, count, old)?;
            let start = offset + old.lower_bound;
            let (lower, upper) = (start + last.min(0), start + old.extent + last.max(0));
            bounds = match (bounds, map.is_resized, old.is_resized) {
                (None, ..) | (_, false, true) => Some((lower, upper)),
                (kept, true, false) => kept,
                (Some((least, most)), ..) => Some((lower.min(least), upper.max(most))),
            };
            map.is_resized |= old.is_resized;
        }
        let (lower, upper) = bounds.unwrap_or_default();
        Ok(Self {
            lower_bound: bounded(lower.into())?,
            extent: bounded((upper - lower).into())?,
            ..map
        })
    }

    /// `count` runs of `len` copies of it, each `stride` bytes after the one before.
    pub(super) fn strided(&self, count: u64, len: u64, stride: i128) -> Result<Self> {
        if stride == i128::from(len) * i128::from(self.extent) {
            return Self::of([(0, count.saturating_mul(len), self)]);
        }
        Self::of((0..count).map(|nth| (stride * i128::from(nth), len, self)))
    }

    fn append(&mut self, offset: i64, count: u64, old: &Self) -> Result {
        if let [block] = old.blocks[..]
            && block.len() as i64 == old.extent
        {
            return self.push(Block { count: block.count * count, ..block }, offset);
        }
        for nth in 0..if old.blocks.is_empty() { 0 } else { count as i64 } {
            old.blocks.iter().try_for_each(|&block| self.push(block, offset + nth * old.extent))?;
        }
        Ok(())
    }

    fn push(&mut self, block: Block, shift: i64) -> Result {
        let (offset, is_full) =
            (bounded((block.offset + shift).into())?, self.blocks.len() >= BLOCKS_MAX);
        match self.blocks.last_mut() {
            Some(last) if last.element == block.element && last.end() == offset => {
                last.count += block.count
            }
            _ if is_full => return Err(too_scattered()),
            _ => self.blocks.push(Block { offset, ..block }),
        }
        Ok(())
    }

    pub(super) fn resized(self, lower_bound: i128, extent: i128) -> Result<Self> {
        Ok(Self {
            lower_bound: bounded(lower_bound)?,
            extent: bounded(extent)?,
            is_resized: true,
            ..self
        })
    }

    /// With the padding that a C struct would end in.
    pub(super) fn padded(self) -> Self {
        let alignments = self.blocks.iter().map(|it| it.element.alignment());
        let alignment = alignments.max().filter(|_| !self.is_resized).unwrap_or(1) as i64;
        Self { extent: self.extent + (-self.extent).rem_euclid(alignment), ..self }
    }

    /// `MPI_Type_size`, which leaves out the padding in pairs.
    pub(super) fn size(&self) -> u64 {
        self.blocks.iter().map(|it| it.count * it.element.unpadded_size()).sum()
    }

    /// The bytes that one of it takes in a message.
    pub(super) fn packed_len(&self) -> u64 {
        self.blocks.iter().map(Block::len).sum()
    }

    /// The lower bound and the extent of its data alone.
    pub(super) fn true_bounds(&self) -> (i64, i64) {
        let lowest = self.blocks.iter().map(|it| it.offset).min().unwrap_or(0);
        (lowest, self.blocks.iter().map(Block::end).max().unwrap_or(0) - lowest)
    }

    /// How many basic elements a message of `len` bytes holds, if it ends between two.
    pub(super) fn elements_in(&self, len: u64) -> Option<u64> {
        let Some(whole) = len.checked_div(self.packed_len()) else { return Some(0) };
        let (mut left, mut elements) = (len % self.packed_len(), 0);
        for block in &self.blocks {
            let (size, members) =
                (block.element.size(), 1 + u64::from(block.element.location_offset().is_some()));
            let taken = left.min(block.len());
            (left, elements) =
                (left - taken, elements + (whole * block.count + taken / size) * members);
            taken.is_multiple_of(size).then_some(())?;
        }
        Some(elements)
    }

    /// `count` of it: the offset of the lowest byte, and the data from there. Mixed data is bytes.
    pub(super) fn layout(&self, count: u64) -> Result<(i64, Layout)> {
        let all = Self::of([(0, count, self)])?;
        let first = self.blocks.first().map_or(Element::Byte, |it| it.element);
        let element =
            if self.blocks.iter().all(|it| it.element == first) { first } else { Element::Byte };
        let (lowest, _) = all.true_bounds();
        let blocks =
            all.blocks.iter().map(|it| ((it.offset - lowest) as u64, it.len() / element.size()));
        Ok((lowest, Layout::indexed(element, blocks)))
    }
}
