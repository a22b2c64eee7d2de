//! The constructors of derived datatypes.

use std::cell::Cell;
use std::rc::Rc;

use rankle_mpi::{Datatype, Dimension, ErrorClass};

use super::datatypes::{Contents, NamedDatatype};
use super::{Call, Done, attributes, length, natural};
use crate::mpi::abi::*;

/// Reads a constructor's arguments, and notes them for `MPI_Type_get_contents` in that order.
pub(in crate::mpi) struct Recipe<'a> {
    call: &'a Call<'a>,
    contents: Contents,
}

/// The lengths of an indexed type's blocks.
#[derive(Clone, Copy)]
pub(in crate::mpi) enum Lengths {
    Each(In<Int>),
    All(Int),
}

type New = Out<MPI_Datatype>;

impl<'a> Recipe<'a> {
    pub(in crate::mpi) fn new(call: &'a Call<'a>) -> Self {
        Self { call, contents: Contents::default() }
    }

    pub(in crate::mpi) fn contiguous(mut self, count: Int, old: MPI_Datatype, new: New) -> Done {
        let datatype = self.old(old)?.contiguous(self.length(count)?)?;
        self.finish(MPI_COMBINER_CONTIGUOUS, datatype, new).map(drop)
    }

    pub(in crate::mpi) fn vector(
        mut self,
        count: Int,
        len: Int,
        stride: Int,
        old: MPI_Datatype,
        new: New,
    ) -> Done {
        let datatype =
            self.old(old)?.vector(self.length(count)?, self.length(len)?, stride.into())?;
        self.contents.integers.push(stride);
        self.finish(MPI_COMBINER_VECTOR, datatype, new).map(drop)
    }

    pub(in crate::mpi) fn hvector(
        mut self,
        count: Int,
        len: Int,
        stride: MPI_Aint,
        old: MPI_Datatype,
        new: New,
    ) -> Done {
        let datatype = self.old(old)?.hvector(self.length(count)?, self.length(len)?, stride)?;
        self.contents.addresses.push(stride);
        self.finish(MPI_COMBINER_HVECTOR, datatype, new).map(drop)
    }

    pub(in crate::mpi) fn indexed(
        mut self,
        count: Int,
        lengths: Lengths,
        places: In<Int>,
        old: MPI_Datatype,
        new: New,
    ) -> Done {
        let (lens, places) = (self.lengths(count, lengths)?, self.ints(places, count)?);
        let blocks = places.into_iter().map(i64::from).zip(lens.into_iter().cycle());
        let datatype = self.old(old)?.indexed(blocks)?;
        let combiner = match lengths {
            Lengths::Each(_) => MPI_COMBINER_INDEXED,
            Lengths::All(_) => MPI_COMBINER_INDEXED_BLOCK,
        };
        self.finish(combiner, datatype, new).map(drop)
    }

    pub(in crate::mpi) fn hindexed(
        mut self,
        count: Int,
        lengths: Lengths,
        places: In<MPI_Aint>,
        old: MPI_Datatype,
        new: New,
    ) -> Done {
        let (lens, places) = (self.lengths(count, lengths)?, self.addresses(places, count)?);
        let datatype = self.old(old)?.hindexed(places.into_iter().zip(lens.into_iter().cycle()))?;
        let combiner = match lengths {
            Lengths::Each(_) => MPI_COMBINER_HINDEXED,
            Lengths::All(_) => MPI_COMBINER_HINDEXED_BLOCK,
        };
        self.finish(combiner, datatype, new).map(drop)
    }

    pub(in crate::mpi) fn structure(
        mut self,
        count: Int,
        lengths: In<Int>,
        places: In<MPI_Aint>,
        types: In<MPI_Datatype>,
        new: New,
    ) -> Done {
        let lens = self.lengths(count, Lengths::Each(lengths))?;
        let places = self.addresses(places, count)?;
        let types = types.read_all(self.call, count)?.into_iter().map(|it| self.old(it));
        let types = types.collect::<Done<Vec<_>>>()?;
        let blocks = (0..types.len()).map(|nth| (places[nth], lens[nth], &types[nth]));
        self.finish(MPI_COMBINER_STRUCT, Datatype::structure(blocks)?, new).map(drop)
    }

    pub(in crate::mpi) fn subarray(
        mut self,
        count: Int,
        [sizes, subsizes, starts]: [In<Int>; 3],
        order: Int,
        old: MPI_Datatype,
        new: New,
    ) -> Done {
        self.length(count)?;
        let sizes = self.ints(sizes, count)?;
        let (subsizes, starts) = (self.ints(subsizes, count)?, self.ints(starts, count)?);
        self.contents.integers.push(order);
        let dimension = |nth: usize| {
            Ok(Dimension {
                size: natural(sizes[nth], ErrorClass::Arg, "size")?,
                subsize: length(subsizes[nth])?,
                start: natural(starts[nth], ErrorClass::Arg, "start")?,
            })
        };
        let mut dimensions = (0..sizes.len()).map(dimension).collect::<Done<Vec<_>>>()?;
        if order != MPI_ORDER_C {
            dimensions.reverse();
        }
        let datatype = self.old(old)?.subarray(&dimensions)?;
        self.finish(MPI_COMBINER_SUBARRAY, datatype, new).map(drop)
    }

    pub(in crate::mpi) fn resized(
        mut self,
        old: MPI_Datatype,
        lb: MPI_Aint,
        extent: MPI_Aint,
        new: New,
    ) -> Done {
        let datatype = self.old(old)?.resized(lb, extent)?;
        self.contents.addresses.extend([lb, extent]);
        self.finish(MPI_COMBINER_RESIZED, datatype, new).map(drop)
    }

    pub(in crate::mpi) async fn dup(mut self, old: MPI_Datatype, new: New) -> Done {
        let (call, datatype) = (self.call, self.old(old)?);
        let copy = self.finish(MPI_COMBINER_DUP, datatype, new)?;
        call.get(copy)?.is_committed.set(call.get(old)?.is_committed.get());
        attributes::copy_all(call, old, copy).await
    }

    fn length(&mut self, count: Int) -> Done<u64> {
        self.contents.integers.push(count);
        length(count)
    }

    /// Notes how many blocks there are, and gives the length of each, or the one that all have.
    fn lengths(&mut self, count: Int, lengths: Lengths) -> Done<Vec<u64>> {
        self.length(count)?;
        match lengths {
            Lengths::Each(array) => self.ints(array, count)?.into_iter().map(length).collect(),
            Lengths::All(len) => Ok(vec![self.length(len)?]),
        }
    }

    fn ints(&mut self, array: In<Int>, count: Int) -> Done<Vec<Int>> {
        array.read_all(self.call, count).inspect(|values| self.contents.integers.extend(values))
    }

    fn addresses(&mut self, array: In<MPI_Aint>, count: Int) -> Done<Vec<MPI_Aint>> {
        array.read_all(self.call, count).inspect(|values| self.contents.addresses.extend(values))
    }

    fn old(&mut self, handle: MPI_Datatype) -> Done<Datatype> {
        let named = self.call.get(handle)?;
        self.contents.datatypes.push((handle, named.clone()));
        Ok(named.datatype.clone())
    }

    fn finish(self, combiner: Int, datatype: Datatype, new: New) -> Done<MPI_Datatype> {
        let Self { call, mut contents } = self;
        contents.combiner = combiner;
        let named = NamedDatatype { datatype, is_committed: Cell::new(false), contents };
        let handle = call.objects.datatypes.add(Rc::new(named));
        new.write(call, handle).map(|()| handle)
    }
}
