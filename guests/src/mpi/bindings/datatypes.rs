//! Asking about datatypes, and packing.

use std::cell::Cell;
use std::rc::Rc;

use rankle_mpi::{Datatype, ErrorClass, Representation, require};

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
    pub(super) large_counts: Vec<MPI_Count>,
    pub(super) datatypes: Vec<(MPI_Datatype, Rc<NamedDatatype>)>,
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
    let is_basic = matches!(
        named.contents.combiner,
        MPI_COMBINER_NAMED
            | MPI_COMBINER_F90_INTEGER
            | MPI_COMBINER_F90_REAL
            | MPI_COMBINER_F90_COMPLEX
    );
    Ok(require(is_basic, ErrorClass::Type, || {
        format!("{user} is not defined on a derived datatype")
    })?)
}

impl Contents {
    fn counts(&self) -> [i64; 4] {
        [self.integers.len(), self.addresses.len(), self.large_counts.len(), self.datatypes.len()]
            .map(|it| it as i64)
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

pub(in crate::mpi) fn envelope<T: Scalar>(
    call: &Call<'_>,
    handle: MPI_Datatype,
    [integers, addresses, datatypes]: [Out<T>; 3],
    large_counts: Option<Out<T>>,
    combiner: Out<Int>,
) -> Done {
    let contents = &call.get(handle)?.contents;
    let outs = [Some(integers), Some(addresses), large_counts, Some(datatypes)];
    for (out, count) in outs.into_iter().zip(contents.counts()) {
        require(out.is_some() || count == 0, ErrorClass::Type, || "its datatype has large counts")?;
        out.map_or(Ok(()), |out| out.write(call, T::from_word(count)))?;
    }
    combiner.write(call, contents.combiner)
}

pub(in crate::mpi) fn contents(
    call: &Call<'_>,
    handle: MPI_Datatype,
    room: [i64; 4],
    (integers, addresses, large_counts, datatypes): (
        Out<Int>,
        Out<MPI_Aint>,
        Out<MPI_Count>,
        Out<MPI_Datatype>,
    ),
) -> Done {
    let contents = &call.get(handle)?.contents;
    require(
        contents.combiner != MPI_COMBINER_NAMED,
        ErrorClass::Type,
        || "its datatype is predefined",
    )?;
    let fits = contents.counts().into_iter().zip(room).all(|(count, room)| count <= room);
    require(fits, ErrorClass::Arg, || "its arrays are too short")?;
    integers.write_all(call, &contents.integers)?;
    addresses.write_all(call, &contents.addresses)?;
    large_counts.write_all(call, &contents.large_counts)?;
    datatypes
        .write_all(call, &Vec::from_iter(contents.datatypes.iter().map(|it| new_handle(call, it))))
}

/// One that the program must free, unless the datatype is predefined.
pub(super) fn new_handle(
    call: &Call<'_>,
    (handle, named): &(MPI_Datatype, Rc<NamedDatatype>),
) -> MPI_Datatype {
    if is_predefined(*handle) { *handle } else { call.objects.datatypes.add(named.clone()) }
}

/// Only the external form has a `representation`.
pub(in crate::mpi) fn pack<T: Scalar>(
    call: &Call<'_>,
    representation: Option<In<Char>>,
    data: Data,
    packed: Out<Void>,
    size: T,
    position: InOut<T>,
) -> Done {
    let (form, size, at) = packing(call, representation, data, size, position)?;
    let next = call.mpi.pack_as(&form, &data.buffer(call)?, packed.address(), size, at)?;
    position.write_count(call, Some(next))
}

pub(in crate::mpi) fn unpack<T: Scalar>(
    call: &Call<'_>,
    representation: Option<In<Char>>,
    packed: In<Void>,
    size: T,
    position: InOut<T>,
    data: Data,
) -> Done {
    let (form, size, at) = packing(call, representation, data, size, position)?;
    let next = call.mpi.unpack_as(&form, packed.address(), size, at, &data.buffer(call)?)?;
    position.write_count(call, Some(next))
}

fn packing<T: Scalar>(
    call: &Call<'_>,
    name: Option<In<Char>>,
    data: Data,
    size: T,
    position: InOut<T>,
) -> Done<(Representation, u64, u64)> {
    let form = match name.map(|name| name.read_string(call, MPI_MAX_DATAREP_STRING)).transpose()? {
        None => Representation::Native,
        Some(name) => {
            require(
                name == b"external32",
                ErrorClass::UnsupportedDatarep,
                || "its representation is not external32",
            )?;
            Representation::External32(data.resolved_type(call)?)
        }
    };
    let size = natural(size.to_word(), ErrorClass::Arg, "size")?;
    Ok((form, size, natural(position.read(call)?.to_word(), ErrorClass::Arg, "position")?))
}
