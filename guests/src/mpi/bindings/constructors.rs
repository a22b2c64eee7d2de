//! The constructors of derived datatypes.

use std::cell::Cell;
use std::rc::Rc;

use rankle_mpi::{Datatype, Dimension, Distributed, Distribution, ErrorClass, require};

use super::datatypes::{Contents, NamedDatatype};
use super::{Call, Done, attributes, length, natural, refuse};
use crate::mpi::abi::*;

/// Reads a constructor's arguments, and notes them for `MPI_Type_get_contents` in that order.
pub(in crate::mpi) struct Recipe<'a> {
    call: &'a Call<'a>,
    contents: Contents,
}

/// The lengths of an indexed type's blocks.
#[derive(Clone, Copy)]
pub(in crate::mpi) enum Lengths {
    Each(In<Count>),
    All(Count),
}

type New = Out<MPI_Datatype>;

impl<'a> Recipe<'a> {
    pub(in crate::mpi) fn new(call: &'a Call<'a>) -> Self {
        Self { call, contents: Contents::default() }
    }

    pub(in crate::mpi) fn contiguous(mut self, count: Count, old: MPI_Datatype, new: New) -> Done {
        let datatype = self.old(old)?.contiguous(self.length(count)?)?;
        self.finish(MPI_COMBINER_CONTIGUOUS, datatype, new).map(drop)
    }

    pub(in crate::mpi) fn vector(
        mut self,
        count: Count,
        len: Count,
        stride: Count,
        old: MPI_Datatype,
        new: New,
    ) -> Done {
        let datatype =
            self.old(old)?.vector(self.length(count)?, self.length(len)?, self.count(stride))?;
        self.finish(MPI_COMBINER_VECTOR, datatype, new).map(drop)
    }

    pub(in crate::mpi) fn hvector(
        mut self,
        count: Count,
        len: Count,
        stride: Bytes,
        old: MPI_Datatype,
        new: New,
    ) -> Done {
        let datatype =
            self.old(old)?.hvector(self.length(count)?, self.length(len)?, self.bytes(stride))?;
        self.finish(MPI_COMBINER_HVECTOR, datatype, new).map(drop)
    }

    pub(in crate::mpi) fn indexed(
        mut self,
        count: Count,
        lengths: Lengths,
        places: In<Count>,
        old: MPI_Datatype,
        new: New,
    ) -> Done {
        let (lens, places) = (self.lengths(count, lengths)?, self.counts(places, count)?);
        let blocks = places.into_iter().zip(lens.into_iter().cycle());
        let datatype = self.old(old)?.indexed(blocks)?;
        let combiner = match lengths {
            Lengths::Each(_) => MPI_COMBINER_INDEXED,
            Lengths::All(_) => MPI_COMBINER_INDEXED_BLOCK,
        };
        self.finish(combiner, datatype, new).map(drop)
    }

    pub(in crate::mpi) fn hindexed(
        mut self,
        count: Count,
        lengths: Lengths,
        places: In<Bytes>,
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
        count: Count,
        lengths: In<Count>,
        places: In<Bytes>,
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
        arrays: [In<Count>; 3],
        order: Int,
        old: MPI_Datatype,
        new: New,
    ) -> Done {
        self.contents.integers.push(count);
        let [sizes, subsizes, starts] = arrays.map(|array| self.counts(array, count));
        let (sizes, subsizes, starts) = (sizes?, subsizes?, starts?);
        let dimension = |nth: usize| {
            Ok(Dimension {
                size: natural(sizes[nth], ErrorClass::Arg, "size")?,
                subsize: length(subsizes[nth])?,
                start: natural(starts[nth], ErrorClass::Arg, "start")?,
            })
        };
        let dimensions =
            self.in_c_order((0..sizes.len()).map(dimension).collect::<Done<_>>()?, order)?;
        let datatype = self.old(old)?.subarray(&dimensions)?;
        self.finish(MPI_COMBINER_SUBARRAY, datatype, new).map(drop)
    }

    pub(in crate::mpi) fn darray(
        mut self,
        scalars @ [ranks, rank, count]: [Int; 3],
        sizes: In<Count>,
        arrays: [In<Int>; 3],
        order: Int,
        old: MPI_Datatype,
        new: New,
    ) -> Done {
        self.contents.integers.extend(scalars);
        let sizes = self.counts(sizes, count)?;
        let [kinds, blocks, grid] = arrays.map(|array| array.read_all(self.call, count));
        let (kinds, blocks, grid) = (kinds?, blocks?, grid?);
        self.contents.integers.extend(kinds.iter().chain(&blocks).chain(&grid));
        let product =
            |sizes: &[Int]| sizes.iter().fold(1, |all: Int, &size| all.saturating_mul(size.max(0)));
        require(product(&grid) == ranks && (0..ranks).contains(&rank), ErrorClass::Arg, || {
            format!("its grid does not have rank {rank} among {ranks}")
        })?;
        let dimension = |nth: usize| {
            let block =
                (blocks[nth] != MPI_DISTRIBUTE_DFLT_DARG).then_some(blocks[nth].max(0) as u64);
            let distribution = match kinds[nth] {
                MPI_DISTRIBUTE_BLOCK => Distribution::Block(block),
                MPI_DISTRIBUTE_CYCLIC => Distribution::Cyclic(block),
                MPI_DISTRIBUTE_NONE => Distribution::Block(None),
                other => return refuse(ErrorClass::Arg, format!("{other} is no distribution")),
            };
            let (size, processes) =
                (natural(sizes[nth], ErrorClass::Arg, "size")?, grid[nth] as u64);
            let coordinate = (rank / product(&grid[nth + 1..])) as u64 % processes;
            Ok(Distributed { size, distribution, processes, coordinate })
        };
        let dimensions =
            self.in_c_order((0..sizes.len()).map(dimension).collect::<Done<_>>()?, order)?;
        let datatype = self.old(old)?.darray(&dimensions)?;
        self.finish(MPI_COMBINER_DARRAY, datatype, new).map(drop)
    }

    fn in_c_order<T>(&mut self, mut dimensions: Vec<T>, order: Int) -> Done<Vec<T>> {
        self.contents.integers.push(order);
        match order {
            MPI_ORDER_C => {}
            MPI_ORDER_FORTRAN => dimensions.reverse(),
            _ => return refuse(ErrorClass::Arg, format!("{order} is no order of an array")),
        }
        Ok(dimensions)
    }

    pub(in crate::mpi) fn resized(
        mut self,
        old: MPI_Datatype,
        lb: Bytes,
        extent: Bytes,
        new: New,
    ) -> Done {
        let datatype = self.old(old)?.resized(self.bytes(lb), self.bytes(extent))?;
        self.finish(MPI_COMBINER_RESIZED, datatype, new).map(drop)
    }

    pub(in crate::mpi) async fn dup(mut self, old: MPI_Datatype, new: New) -> Done {
        let (call, datatype) = (self.call, self.old(old)?);
        let copy = self.finish(MPI_COMBINER_DUP, datatype, new)?;
        call.get(copy)?.is_committed.set(call.get(old)?.is_committed.get());
        attributes::copy_all(call, old, copy).await
    }

    fn length(&mut self, count: Count) -> Done<u64> {
        length(self.count(count))
    }

    /// Notes how many blocks there are, and gives the length of each, or the one that all have.
    fn lengths(&mut self, count: Count, lengths: Lengths) -> Done<Vec<u64>> {
        self.length(count)?;
        match lengths {
            Lengths::Each(array) => self.counts(array, count)?.into_iter().map(length).collect(),
            Lengths::All(len) => Ok(vec![self.length(len)?]),
        }
    }

    fn count(&mut self, Count(count): Count) -> i64 {
        match self.call.dialect.width {
            Width::Int => self.contents.integers.push(count as Int),
            Width::Large => self.contents.large_counts.push(MPI_Count(count)),
        }
        count
    }

    fn bytes(&mut self, Bytes(bytes): Bytes) -> i64 {
        match self.call.dialect.width {
            Width::Int => self.contents.addresses.push(bytes),
            Width::Large => self.contents.large_counts.push(MPI_Count(bytes)),
        }
        bytes
    }

    fn counts(&mut self, array: In<Count>, len: impl Into<i64>) -> Done<Vec<i64>> {
        Ok(array.read_all(self.call, len)?.into_iter().map(|it| self.count(it)).collect())
    }

    fn addresses(&mut self, array: In<Bytes>, len: Count) -> Done<Vec<i64>> {
        Ok(array.read_all(self.call, len)?.into_iter().map(|it| self.bytes(it)).collect())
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
