//! Datatypes. One costs its description, however many elements it has.

mod distributed;
mod external32;

use std::rc::Rc;

use rankle_observation::{Address, Buffer, Element, Layout, Shape, Signature};

pub use distributed::{Distributed, Distribution};

use crate::error::{Error, ErrorClass, Result, require};

/// The greatest offset or size. It leaves room to add a few without overflow.
const BYTES_MAX: i128 = 1 << 56;

/// An MPI datatype. The constructors follow `MPI_Type_vector` and its kin, and need no commit.
///
/// ```
/// use rankle_mpi::{Datatype, Element};
///
/// let column = Datatype::from(Element::Double).vector(1000, 1, 1000)?;
/// assert_eq!((column.size(), column.extent()), (8_000, 7_992_008));
/// # Ok::<(), rankle_mpi::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Datatype(Rc<TypeMap>);

/// One dimension of a [subarray](Datatype::subarray), in elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dimension {
    /// The size of the whole array.
    pub size: u64,
    /// The size of the subarray.
    pub subsize: u64,
    /// Where the subarray starts.
    pub start: u64,
}

#[derive(Debug, Clone, Default)]
struct TypeMap {
    /// Its bytes, from the lowest.
    shape: Shape,
    true_lower_bound: i64,
    lower_bound: i64,
    extent: i64,
    /// Whether its bounds were set by hand, and so override those of plain data beside it.
    is_resized: bool,
    /// The type of every element, if it has any. Mixed data is bytes.
    element: Option<Element>,
    /// Of data that is mixed.
    signature: Option<Signature>,
    alignment: u64,
    /// Its size in `external32`.
    external_size: u64,
    basic_elements: u64,
    /// What it is made of, as so many of each type in turn. A predefined type has no members.
    members: Vec<(u64, Datatype)>,
}

/// `count` copies of a type from `offset` on, each `stride` bytes after the one before.
struct Block<'a> {
    offset: i128,
    count: u64,
    stride: i128,
    of: &'a Datatype,
}

fn bounded(bytes: i128) -> Result<i64> {
    let too_large = || Error::program(ErrorClass::Type, "its datatype spans more than 64 PiB");
    (-BYTES_MAX..=BYTES_MAX).contains(&bytes).then_some(bytes as i64).ok_or_else(too_large)
}

impl From<Element> for Datatype {
    fn from(element: Element) -> Self {
        let mut map = TypeMap::default();
        (map.shape, map.extent) = (Shape::dense(element.size()), element.size() as i64);
        (map.element, map.alignment) = (Some(element), element.alignment());
        (map.external_size, map.basic_elements) = (element.size(), 1);
        if let Some(parts @ [value, location]) = element.pair() {
            let places = [(0, value), (element.alignment(), location)];
            map.shape = Shape::list(places.map(|(at, part)| (at, Shape::dense(part.size()))));
            (map.extent, map.basic_elements) = (2 * element.alignment() as i64, 2);
            map.members = parts.map(|part| (1, part.into())).into();
        }
        Self(Rc::new(map))
    }
}

impl Datatype {
    /// `MPI_Type_contiguous`.
    pub fn contiguous(&self, count: u64) -> Result<Self> {
        TypeMap::of([self.block(0, count)]).map(Self::new)
    }

    /// `MPI_Type_vector`: `count` blocks of `len` of it, each `stride` of it after the one before.
    pub fn vector(&self, count: u64, len: u64, stride: i64) -> Result<Self> {
        self.hvector(count, len, bounded(self.bytes_in(stride))?)
    }

    /// `MPI_Type_create_hvector`, whose stride is in bytes.
    pub fn hvector(&self, count: u64, len: u64, stride: i64) -> Result<Self> {
        let of = &self.contiguous(len)?;
        TypeMap::of([Block { offset: 0, count, stride: stride.into(), of }]).map(Self::new)
    }

    /// `MPI_Type_indexed`: blocks of it, each as (displacement, length).
    pub fn indexed(&self, blocks: impl IntoIterator<Item = (i64, u64)>) -> Result<Self> {
        let blocks = blocks.into_iter().map(|(at, len)| self.block(self.bytes_in(at), len));
        TypeMap::of(blocks).map(Self::new)
    }

    /// `MPI_Type_create_hindexed`, whose displacements are in bytes.
    pub fn hindexed(&self, blocks: impl IntoIterator<Item = (i64, u64)>) -> Result<Self> {
        TypeMap::of(blocks.into_iter().map(|(at, len)| self.block(at.into(), len))).map(Self::new)
    }

    /// `MPI_Type_create_struct`: blocks, each as (displacement in bytes, length, type). It ends in
    /// the padding that a C struct would.
    pub fn structure<'a>(blocks: impl IntoIterator<Item = (i64, u64, &'a Self)>) -> Result<Self> {
        let mut map =
            TypeMap::of(blocks.into_iter().map(|(at, len, of)| of.block(at.into(), len)))?;
        if !map.is_resized {
            map.extent += (-map.extent).rem_euclid(map.alignment.max(1) as i64);
        }
        Ok(Self::new(map))
    }

    /// `MPI_Type_create_subarray` in C's order, where the last dimension varies fastest.
    pub fn subarray(&self, dimensions: &[Dimension]) -> Result<Self> {
        let widen = |inner: Self, &Dimension { size, subsize, start }: &Dimension| {
            let is_inside = start.checked_add(subsize).is_some_and(|end| end <= size);
            require(is_inside, ErrorClass::Arg, || "its subarray lies outside its array")?;
            let part = Self::new(TypeMap::of([inner.block(inner.bytes_in(start), subsize)])?);
            part.resized(0, bounded(inner.bytes_in(size))?)
        };
        dimensions.iter().rev().try_fold(self.clone(), widen)
    }

    /// `MPI_Type_create_resized`.
    pub fn resized(&self, lower_bound: i64, extent: i64) -> Result<Self> {
        let mut map = TypeMap::clone(&self.0);
        (map.lower_bound, map.extent) = (bounded(lower_bound.into())?, bounded(extent.into())?);
        map.is_resized = true;
        Ok(Self::new(map))
    }

    fn new(map: TypeMap) -> Self {
        Self(Rc::new(map))
    }

    fn bytes_in(&self, count: impl Into<i128>) -> i128 {
        count.into() * i128::from(self.extent())
    }

    fn block(&self, offset: i128, count: u64) -> Block<'_> {
        Block { offset, count, stride: self.extent().into(), of: self }
    }

    /// `MPI_Type_size`, which is also what one of it takes in a message.
    pub fn size(&self) -> u64 {
        self.0.shape.len()
    }

    /// The lower bound of `MPI_Type_get_extent`.
    pub fn lower_bound(&self) -> i64 {
        self.0.lower_bound
    }

    /// How many bytes after one of it the next begins.
    pub fn extent(&self) -> i64 {
        self.0.extent
    }

    /// The displacement of its lowest byte of data.
    pub fn true_lower_bound(&self) -> i64 {
        self.0.true_lower_bound
    }

    /// The distance from its lowest byte of data to just past its highest.
    pub fn true_extent(&self) -> u64 {
        self.0.shape.extent()
    }

    /// `MPI_Get_count`: how many of it a message of `bytes` holds, if that is a whole number.
    pub fn count_in(&self, bytes: u64) -> Option<u64> {
        bytes.is_multiple_of(self.size()).then(|| bytes / self.size().max(1))
    }

    /// `MPI_Get_elements`: how many basic elements it holds, if it ends between two.
    pub fn elements_in(&self, mut bytes: u64) -> Option<u64> {
        if self.size() == 0 {
            return Some(0);
        }
        let (mut members, mut elements) = (&[(u64::MAX, self.clone())][..], 0);
        while bytes > 0 {
            let ((count, member), rest) = members.split_first()?;
            let whole = (bytes / member.size()).min(*count);
            bytes -= whole * member.size();
            elements += whole * member.0.basic_elements;
            members = if whole < *count { &member.0.members } else { rest };
        }
        Some(elements)
    }

    /// `MPI_Status_set_elements`: how many bytes so many of its basic elements take.
    pub fn bytes_of_elements(&self, mut elements: u64) -> u64 {
        let (mut members, mut bytes) = (&[(u64::MAX, self.clone())][..], 0u64);
        while let (1.., 1.., Some(((count, member), rest))) =
            (elements, self.size(), members.split_first())
        {
            let whole = (elements / member.0.basic_elements).min(*count);
            elements -= whole * member.0.basic_elements;
            bytes = bytes.saturating_add(whole.saturating_mul(member.size()));
            members = if whole < *count { &member.0.members } else { rest };
        }
        bytes
    }

    /// `count` of it at `address`.
    pub fn buffer(&self, address: Address, count: u64) -> Result<Buffer> {
        let (lowest, layout) = self.layout(count)?;
        Ok(Buffer::new(Address(address.0.wrapping_add_signed(lowest)), layout))
    }

    /// `count` of it: the displacement of the lowest byte, and the data from there.
    pub(crate) fn layout(&self, count: u64) -> Result<(i64, Layout)> {
        let (lowest, shape) = self.block(0, count).place()?;
        Ok((lowest, self.layout_of(shape)))
    }

    fn layout_of(&self, shape: Shape) -> Layout {
        Layout::new(self.0.element.unwrap_or(Element::Byte), shape)
            .with_signature(self.0.signature.clone())
    }
}

impl Block<'_> {
    /// The displacement of its last copy from its first.
    fn reach(&self) -> Result<i64> {
        bounded(i128::from(self.count.saturating_sub(1)) * i128::from(bounded(self.stride)?))
    }

    /// The displacement of its lowest byte, and its bytes from there.
    fn place(&self) -> Result<(i64, Shape)> {
        let old = &self.of.0;
        let shape = old.shape.repeated(self.count, self.stride);
        if shape.is_empty() {
            return Ok((0, shape));
        }
        bounded(shape.len().into())?;
        let lowest = self.offset + i128::from(old.true_lower_bound + self.reach()?.min(0));
        bounded(lowest + i128::from(shape.extent()))?;
        Ok((bounded(lowest)?, shape))
    }
}

impl TypeMap {
    fn of<'a>(blocks: impl IntoIterator<Item = Block<'a>>) -> Result<Self> {
        let (mut map, mut bounds, mut shapes) = (Self::default(), None, Vec::new());
        for block in blocks {
            let old = &block.of.0;
            if block.count == 0 || (old.shape.is_empty() && !old.is_resized) {
                continue;
            }
            let (start, reach) = (bounded(block.offset)? + old.lower_bound, block.reach()?);
            let (lower, upper) = (start + reach.min(0), start + old.extent + reach.max(0));
            bounds = match (bounds, map.is_resized, old.is_resized) {
                (None, ..) | (_, false, true) => Some((lower, upper)),
                (kept, true, false) => kept,
                (Some((least, most)), ..) => Some((lower.min(least), upper.max(most))),
            };
            map.is_resized |= old.is_resized;
            if !old.shape.is_empty() {
                shapes.push(block.place()?);
                map.add_member(block.count, block.of)?;
            }
        }
        let (lower, upper) = bounds.unwrap_or((0, 0));
        (map.lower_bound, map.extent) = (bounded(lower.into())?, bounded((upper - lower).into())?);
        let lowest = shapes.iter().map(|&(at, _)| at).min().unwrap_or(0);
        map.shape = Shape::list(shapes.into_iter().map(|(at, it)| (at.abs_diff(lowest), it)));
        map.true_lower_bound = lowest;
        map.signature = match &map.members[..] {
            [(_, only)] => only.0.signature.clone(),
            all if all
                .iter()
                .all(|(_, it)| it.0.signature.is_none() && it.0.element == map.element) =>
            {
                None
            }
            all => Some(Signature::of(
                all.iter().map(|(count, it)| it.layout_of(Shape::dense(count * it.size()))),
            )),
        };
        Ok(map)
    }

    fn add_member(&mut self, count: u64, member: &Datatype) -> Result {
        let old = &member.0;
        self.external_size =
            bounded((self.external_size + count * old.external_size).into())? as u64;
        self.basic_elements += count * old.basic_elements;
        self.alignment = self.alignment.max(old.alignment);
        let is_uniform = self.element.is_none() || self.element == old.element;
        self.element = if is_uniform { old.element } else { Some(Element::Byte) };
        match self.members.last_mut() {
            Some((earlier, last)) if Rc::ptr_eq(&last.0, old) => *earlier += count,
            _ => self.members.push((count, member.clone())),
        }
        Ok(())
    }
}

/// Types may nest deeper than the stack would let them be dropped.
impl Drop for TypeMap {
    fn drop(&mut self) {
        while let Some((_, Datatype(member))) = self.members.pop() {
            if let Some(mut unshared) = Rc::into_inner(member) {
                self.members.append(&mut unshared.members);
            }
        }
    }
}
