//! Datatypes: the predefined ones, queries, and packing.

use std::cell::Cell;
use std::rc::Rc;

use rankle_mpi::{Datatype, ErrorClass, require};
use rankle_observation::Element;

use super::memory::Data;
use super::objects::is_predefined;
use super::{Call, Done, natural};
use crate::mpi::abi::*;

/// A datatype that a handle stands for.
pub(in crate::mpi) struct NamedDatatype {
    pub(super) datatype: Datatype,
    pub(in crate::mpi) is_committed: Cell<bool>,
    pub(super) contents: Contents,
}

/// The arguments that made a datatype, as `MPI_Type_get_contents` gives them back.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) combiner: Int,
    pub(super) integers: Vec<Int>,
    pub(super) addresses: Vec<MPI_Aint>,
    pub(super) datatypes: Vec<(MPI_Datatype, Rc<NamedDatatype>)>,
}

fn element_of(handle: MPI_Datatype) -> Option<Element> {
    Some(match handle {
        MPI_BYTE | MPI_PACKED => Element::Byte,
        MPI_C_BOOL | MPI_CXX_BOOL => Element::Bool,
        MPI_CHAR | MPI_SIGNED_CHAR | MPI_INT8_T | MPI_CHARACTER => Element::Char,
        MPI_UNSIGNED_CHAR | MPI_UINT8_T => Element::UnsignedChar,
        MPI_SHORT | MPI_INT16_T => Element::Short,
        MPI_UNSIGNED_SHORT | MPI_UINT16_T => Element::UnsignedShort,
        MPI_INT | MPI_INT32_T | MPI_WCHAR | MPI_INTEGER | MPI_LOGICAL => Element::Int,
        MPI_UNSIGNED | MPI_UINT32_T => Element::Unsigned,
        MPI_LONG | MPI_LONG_LONG_INT | MPI_INT64_T | MPI_AINT | MPI_OFFSET | MPI_COUNT => {
            Element::Long
        }
        MPI_UNSIGNED_LONG | MPI_UNSIGNED_LONG_LONG | MPI_UINT64_T => Element::UnsignedLong,
        MPI_FLOAT | MPI_REAL | MPI_REAL4 => Element::Float,
        MPI_DOUBLE | MPI_REAL8 | MPI_DOUBLE_PRECISION => Element::Double,
        MPI_LONG_DOUBLE => Element::LongDouble,
        MPI_C_COMPLEX | MPI_CXX_FLOAT_COMPLEX | MPI_COMPLEX => Element::FloatComplex,
        MPI_C_DOUBLE_COMPLEX | MPI_CXX_DOUBLE_COMPLEX | MPI_DOUBLE_COMPLEX => {
            Element::DoubleComplex
        }
        MPI_C_LONG_DOUBLE_COMPLEX | MPI_CXX_LONG_DOUBLE_COMPLEX => Element::LongDoubleComplex,
        MPI_SHORT_INT => Element::ShortInt,
        MPI_2INT => Element::TwoInt,
        MPI_LONG_INT => Element::LongInt,
        MPI_FLOAT_INT => Element::FloatInt,
        MPI_DOUBLE_INT => Element::DoubleInt,
        MPI_LONG_DOUBLE_INT => Element::LongDoubleInt,
        _ => return None,
    })
}

/// The element of the predefined datatype that has this name, such as `MPI_INT`.
pub(crate) fn element_named(name: &str) -> Option<Element> {
    element_of(MPI_Datatype(HANDLES.iter().find(|constant| constant.name == name)?.value))
}

impl NamedDatatype {
    pub(super) fn predefined(handle: MPI_Datatype) -> Option<Rc<Self>> {
        let datatype = element_of(handle)?.into();
        let mut contents = Contents::default();
        contents.combiner = MPI_COMBINER_NAMED;
        Some(Rc::new(Self { datatype, is_committed: Cell::new(true), contents }))
    }
}

/// Refuses a derived datatype, which `user` is not defined on. A duplicate of a basic one will do.
pub(super) fn require_basic(
    call: &Call<'_>,
    handle: MPI_Datatype,
    user: impl std::fmt::Display,
) -> Done {
    let mut named = &call.get(handle)?;
    while let (MPI_COMBINER_DUP, [(_, original)]) =
        (named.contents.combiner, &named.contents.datatypes[..])
    {
        named = original;
    }
    let is_basic = named.contents.combiner == MPI_COMBINER_NAMED;
    Ok(require(is_basic, ErrorClass::Type, || {
        format!("{user} is not defined on a derived datatype")
    })?)
}

impl Contents {
    fn counts(&self) -> [Int; 3] {
        [self.integers.len(), self.addresses.len(), self.datatypes.len()].map(|it| it as Int)
    }
}

/// Types may nest deeper than the stack would let them be dropped.
impl Drop for Contents {
    fn drop(&mut self) {
        while let Some((_, member)) = self.datatypes.pop() {
            if let Some(mut unshared) = Rc::into_inner(member) {
                self.datatypes.append(&mut unshared.contents.datatypes);
            }
        }
    }
}

pub(in crate::mpi) fn extent<T: Scalar>(
    call: &Call<'_>,
    handle: MPI_Datatype,
    lb: Out<T>,
    extent: Out<T>,
) -> Done {
    let datatype = call.datatype(handle)?;
    lb.write(call, T::from_word(datatype.lower_bound()))?;
    extent.write(call, T::from_word(datatype.extent()))
}

pub(in crate::mpi) fn true_extent<T: Scalar>(
    call: &Call<'_>,
    handle: MPI_Datatype,
    lb: Out<T>,
    extent: Out<T>,
) -> Done {
    let datatype = call.datatype(handle)?;
    lb.write(call, T::from_word(datatype.true_lower_bound()))?;
    extent.write(call, T::from_word(datatype.true_extent() as i64))
}

pub(in crate::mpi) fn envelope(
    call: &Call<'_>,
    handle: MPI_Datatype,
    counts: [Out<Int>; 3],
    combiner: Out<Int>,
) -> Done {
    let contents = &call.get(handle)?.contents;
    counts
        .into_iter()
        .zip(contents.counts())
        .try_for_each(|(out, count)| out.write(call, count))?;
    combiner.write(call, contents.combiner)
}

pub(in crate::mpi) fn contents(
    call: &Call<'_>,
    handle: MPI_Datatype,
    room: [Int; 3],
    integers: Out<Int>,
    addresses: Out<MPI_Aint>,
    datatypes: Out<MPI_Datatype>,
) -> Done {
    let contents = &call.own(handle)?.contents;
    let fits = contents.counts().into_iter().zip(room).all(|(count, room)| count <= room);
    require(fits, ErrorClass::Arg, || "its arrays are too short")?;
    let handles = contents.datatypes.iter().map(|(handle, named)| {
        if is_predefined(*handle) { *handle } else { call.objects.datatypes.add(named.clone()) }
    });
    integers.write_all(call, &contents.integers)?;
    addresses.write_all(call, &contents.addresses)?;
    datatypes.write_all(call, &Vec::from_iter(handles))
}

pub(in crate::mpi) fn pack(
    call: &Call<'_>,
    data: Data,
    packed: Out<Void>,
    size: Int,
    position: InOut<Int>,
) -> Done {
    let (size, at) = place(call, size, position)?;
    position.write(call, call.mpi.pack(&data.buffer(call)?, packed.address(), size, at)? as Int)
}

pub(in crate::mpi) fn unpack(
    call: &Call<'_>,
    packed: In<Void>,
    size: Int,
    position: InOut<Int>,
    data: Data,
) -> Done {
    let (size, at) = place(call, size, position)?;
    position.write(call, call.mpi.unpack(packed.address(), size, at, &data.buffer(call)?)? as Int)
}

fn place(call: &Call<'_>, size: Int, position: InOut<Int>) -> Done<(u64, u64)> {
    Ok((
        natural(size, ErrorClass::Arg, "size")?,
        natural(position.read(call)?, ErrorClass::Arg, "position")?,
    ))
}
