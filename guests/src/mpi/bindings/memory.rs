//! What a call's pointers point to.

use rankle_machine::host::Payload;
use rankle_mpi::{Error, ErrorClass, require};
use rankle_observation::{Address, Buffer, Element, Layout};

use super::{Call, Done, length, refuse};
use crate::mpi::abi::*;
use crate::mpi::rank::CRank;
use crate::process::Helper;

/// A buffer as C names it. A rank that has no use for one may pass anything, so nothing is looked at
/// until it is needed.
#[derive(Clone, Copy)]
pub(in crate::mpi) struct Data {
    pub(super) address: Address,
    pub(super) count: Int,
    pub(super) datatype: MPI_Datatype,
}

/// The same with a count and a displacement for each rank.
#[derive(Clone, Copy)]
pub(in crate::mpi) struct VariedData {
    pub(super) address: Address,
    counts: In<Int>,
    displacements: In<Int>,
    datatype: MPI_Datatype,
}

impl<T: Scalar, const WRITES: bool> Pointer<T, true, WRITES> {
    pub(in crate::mpi) fn read(self, call: &Call<'_>) -> Done<T> {
        Ok(self.read_all(call, 1)?[0])
    }

    pub(in crate::mpi) fn read_all(self, call: &Call<'_>, count: Int) -> Done<Vec<T>> {
        let element = if T::SIZE == 4 { Element::Int } else { Element::Long };
        let array = Buffer::new(self.address(), Layout::contiguous(element, length(count)?));
        match call.mpi.load_values(&array) {
            Ok(words) if words.len() == count as usize => {
                Ok(words.into_iter().map(T::from_word).collect())
            }
            _ => refuse(ErrorClass::Arg, "one of its pointers is not valid"),
        }
    }
}

impl<T: Scalar, const READS: bool> Pointer<T, READS, true> {
    pub(in crate::mpi) fn write(self, call: &Call<'_>, value: T) -> Done {
        self.write_all(call, &[value])
    }

    pub(super) fn write_all(self, call: &Call<'_>, values: &[T]) -> Done {
        let bytes =
            values.iter().flat_map(|it| it.to_word().to_le_bytes().into_iter().take(T::SIZE));
        call.store(self.address(), &Payload::from_iter(bytes))
    }
}

impl In<Char> {
    /// The string, or its first `most` bytes.
    pub(super) fn read_string(self, call: &Call<'_>, most: Int) -> Done<Vec<u8>> {
        let string = call.rank.guest.c_string(self.address(), most as usize);
        string.map_or_else(|| refuse(ErrorClass::Arg, "one of its strings is not valid"), Ok)
    }
}

impl Out<Char> {
    /// Stores as much of `text` as fits in `room` bytes with its terminator. Returns its length there.
    pub(super) fn write_string(self, call: &Call<'_>, text: &[u8], room: Int) -> Done<Int> {
        let text = &text[..text.len().min(room.max(1) as usize - 1)];
        call.store(self.address(), &[text, &[0]].concat()).map(|()| text.len() as Int)
    }
}

impl<const READS: bool, const WRITES: bool> Pointer<Void, READS, WRITES> {
    pub(in crate::mpi) fn of(self, count: Int, datatype: MPI_Datatype) -> Data {
        Data { address: self.address(), count, datatype }
    }

    pub(in crate::mpi) fn each(
        self,
        counts: In<Int>,
        displacements: In<Int>,
        datatype: MPI_Datatype,
    ) -> VariedData {
        VariedData { address: self.address(), counts, displacements, datatype }
    }
}

impl Data {
    pub(in crate::mpi) fn buffer(self, call: &Call<'_>) -> Done<Buffer> {
        self.times(call, 1)
    }

    /// The same, where the count is that for each of so many ranks.
    pub(in crate::mpi) fn times(self, call: &Call<'_>, ranks: u32) -> Done<Buffer> {
        let count = length(self.count)? * u64::from(ranks);
        Ok(call.committed(self.datatype)?.buffer(self.address, count)?)
    }

    /// `None` if it is `MPI_IN_PLACE`.
    pub(in crate::mpi) fn unless_in_place(
        self,
        call: &Call<'_>,
        ranks: u32,
    ) -> Done<Option<Buffer>> {
        (self.address != MPI_IN_PLACE.address()).then(|| self.times(call, ranks)).transpose()
    }
}

impl VariedData {
    pub(super) fn buffers(self, call: &Call<'_>, ranks: u32) -> Done<Vec<Buffer>> {
        let datatype = call.committed(self.datatype)?;
        let counts = self.counts.read_all(call, ranks as Int)?;
        let buffer = |(count, displacement): (Int, Int)| {
            let offset = datatype.extent().wrapping_mul(displacement.into());
            Ok(datatype
                .buffer(Address(self.address.0.wrapping_add_signed(offset)), length(count)?)?)
        };
        counts
            .into_iter()
            .zip(self.displacements.read_all(call, ranks as Int)?)
            .map(buffer)
            .collect()
    }
}

impl Call<'_> {
    fn store(&self, address: Address, bytes: &[u8]) -> Done {
        let written = self.mpi.process().store_unpolled(address, bytes);
        written
            .or_else(|_| refuse(ErrorClass::Arg, "a pointer for one of its results is not valid"))
    }

    pub(super) fn committed(&self, handle: MPI_Datatype) -> Done<rankle_mpi::Datatype> {
        let named = self.get(handle)?;
        require(
            named.is_committed.get(),
            ErrorClass::Type,
            || "its datatype has not been committed",
        )?;
        Ok(named.datatype.clone())
    }

    pub(super) fn allocate(&self, size: u64) -> Done<VoidPointer> {
        self.rank.allocate(size).map(|address| VoidPointer(address.0 as i64))
    }
}

impl CRank {
    /// Zeroed memory on the program's heap.
    pub(super) fn allocate(&self, size: u64) -> Done<Address> {
        let no_room = || format!("the host has no room for {size} bytes");
        match self.ask(Helper::Allocate, &[size as i64]) {
            0 => Err(Error::limit(ErrorClass::NoMem, no_room()).into()),
            address => Ok(Address(address as u64)),
        }
    }

    pub(super) fn deallocate(&self, address: Address) {
        self.ask(Helper::Free, &[address.0 as i64]);
    }
}
