//! What a call's pointers point to.

use rankle_machine::host::Payload;
use rankle_mpi::{Datatype, Error, ErrorClass, require};
use rankle_observation::{Address, Buffer, Element, Layout};

use super::{Call, Done, length, refuse};
use crate::mpi::abi::*;
use crate::mpi::rank::CRank;
use crate::process::Helper;

/// A buffer as a call names it. A rank that has no use for one may pass anything, so nothing is looked
/// at until it is needed.
#[derive(Clone, Copy)]
pub(in crate::mpi) struct Data {
    pub(super) address: Address,
    pub(super) count: i64,
    pub(super) datatype: MPI_Datatype,
}

/// The same with a part for each of a collective's peers.
#[derive(Clone, Copy)]
pub(in crate::mpi) enum Spread {
    Even(Data),
    /// Each has a count and a displacement, as in the `v` forms.
    Varied(Address, In<Count>, In<Displacement>, MPI_Datatype),
    /// Each has a datatype too, and its displacement is in bytes. That has so many bytes itself.
    Mixed(Address, In<Count>, (In<Void>, fn(Dialect) -> usize), In<MPI_Datatype>),
}

impl<T: Scalar, const WRITES: bool> Pointer<T, true, WRITES> {
    pub(in crate::mpi) fn read(self, call: &Call<'_>) -> Done<T> {
        Ok(self.read_all(call, 1)?[0])
    }

    pub(in crate::mpi) fn read_all(self, call: &Call<'_>, count: impl Into<i64>) -> Done<Vec<T>> {
        let words = call.load_words(self.address(), T::size(call.dialect), length(count)?)?;
        Ok(words.into_iter().map(T::from_word).collect())
    }
}

impl<T: Scalar, const READS: bool> Pointer<T, READS, true> {
    pub(in crate::mpi) fn write(self, call: &Call<'_>, value: T) -> Done {
        self.write_all(call, &[value])
    }

    pub(super) fn write_all(self, call: &Call<'_>, values: &[T]) -> Done {
        let size = T::size(call.dialect);
        let bytes = values.iter().flat_map(|it| it.to_word().to_le_bytes().into_iter().take(size));
        call.store(self.address(), &Payload::from_iter(bytes))
    }

    /// Writes as many of `numbers` as there is `room` for.
    pub(in crate::mpi) fn write_up_to(
        self,
        call: &Call<'_>,
        room: Int,
        numbers: impl IntoIterator<Item = u32>,
    ) -> Done {
        let numbers = numbers.into_iter().take(length(room)? as usize);
        self.write_all(call, &Vec::from_iter(numbers.map(|it| T::from_word(it.into()))))
    }

    /// Writes `MPI_UNDEFINED` if there is no value, or none that fits.
    pub(in crate::mpi) fn write_count(self, call: &Call<'_>, count: Option<u64>) -> Done {
        let fitting = count.filter(|count| count >> (8 * T::size(call.dialect) - 1) == 0);
        self.write(call, T::from_word(fitting.map_or(MPI_UNDEFINED.into(), |it| it as i64)))
    }
}

impl<const READS: bool, const WRITES: bool> Pointer<Char, READS, WRITES> {
    /// How long Fortran has declared the string to be.
    fn declared_len(self, call: &Call<'_>) -> Option<usize> {
        let types = Vec::from_iter(call.called.signature().map(|(_, it)| it.base.fortran));
        let (given, lens) = call.arguments.split_at(types.len());
        let strings = given.iter().zip(types).filter(|it| it.1 == Fortran::Text).map(|it| *it.0);
        let found = strings.zip(lens).find(|it| it.0 == self.word());
        found.filter(|_| call.is_fortran()).map(|(_, &len)| len as usize)
    }
}

impl In<Char> {
    /// The string, or its first `most` bytes. Fortran's loses its trailing blanks.
    pub(super) fn read_string(self, call: &Call<'_>, most: Int) -> Done<Vec<u8>> {
        let declared = self.declared_len(call);
        let Some(mut string) =
            call.rank.guest.c_string(self.address(), declared.unwrap_or(most as usize))
        else {
            return refuse(ErrorClass::Arg, "one of its strings is not valid");
        };
        if declared.is_some() {
            string.truncate(string.trim_ascii_end().len().min(most as usize));
        }
        Ok(string)
    }
}

impl Out<Char> {
    /// Stores as much of `text` as fits in `room` bytes with its terminator, or for Fortran with
    /// blanks after it. Returns its length there.
    pub(super) fn write_string(self, call: &Call<'_>, text: &[u8], room: Int) -> Done<Int> {
        let declared = self.declared_len(call);
        let len = text.len().min(room.max(1) as usize - 1).min(declared.unwrap_or(usize::MAX));
        let end = declared.map_or(vec![0], |declared| vec![b' '; declared - len]);
        call.store(self.address(), &[&text[..len], &end].concat()).map(|()| len as Int)
    }

    /// The same where `room` is given by pointer, and takes what all of `text` needs.
    pub(super) fn write_measured(self, call: &Call<'_>, text: &[u8], room: InOut<Int>) -> Done {
        let terminator = Int::from(!call.is_fortran());
        if let given @ 1.. = room.read(call)? {
            self.write_string(call, text, given.saturating_add(1 - terminator))?;
        }
        room.write(call, text.len() as Int + terminator)
    }
}

impl<const READS: bool, const WRITES: bool> Pointer<Void, READS, WRITES> {
    pub(in crate::mpi) fn of(self, count: impl Into<i64>, datatype: MPI_Datatype) -> Data {
        Data { address: self.address(), count: count.into(), datatype }
    }

    pub(in crate::mpi) fn even(self, count: Count, datatype: MPI_Datatype) -> Spread {
        Spread::Even(self.of(count, datatype))
    }

    pub(in crate::mpi) fn varied(
        self,
        counts: In<Count>,
        places: In<Displacement>,
        datatype: MPI_Datatype,
    ) -> Spread {
        Spread::Varied(self.address(), counts, places, datatype)
    }

    pub(in crate::mpi) fn mixed<T: Scalar>(
        self,
        counts: In<Count>,
        places: In<T>,
        types: In<MPI_Datatype>,
    ) -> Spread {
        Spread::Mixed(self.address(), counts, (places.offset(0), T::size), types)
    }
}

impl Data {
    pub(in crate::mpi) fn buffer(self, call: &Call<'_>) -> Done<Buffer> {
        self.times(call, 1)
    }

    /// No data needs no datatype.
    pub(super) fn resolved_type(self, call: &Call<'_>) -> Done<Datatype> {
        match (self.count, self.datatype) {
            (0, MPI_DATATYPE_NULL) => Ok(Element::Byte.into()),
            _ => call.committed(self.datatype),
        }
    }

    /// The same, where the count is that for each of so many ranks.
    pub(in crate::mpi) fn times(self, call: &Call<'_>, ranks: u32) -> Done<Buffer> {
        let count = length(self.count)?.saturating_mul(ranks.into());
        Ok(self.resolved_type(call)?.buffer(self.address, count)?)
    }

    pub(super) fn is_in_place(self) -> bool {
        self.address == MPI_IN_PLACE.address()
    }

    /// `None` if it is `MPI_IN_PLACE`.
    pub(in crate::mpi) fn unless_in_place(
        self,
        call: &Call<'_>,
        ranks: u32,
    ) -> Done<Option<Buffer>> {
        (!self.is_in_place()).then(|| self.times(call, ranks)).transpose()
    }

    /// Its buffer, if that begins so many of its datatype further on.
    fn displaced(self, call: &Call<'_>, by: i64) -> Done<Buffer> {
        let offset = self.resolved_type(call)?.extent().wrapping_mul(by);
        Self { address: Address(self.address.0.wrapping_add_signed(offset)), ..self }.buffer(call)
    }
}

impl Spread {
    pub(super) fn is_in_place(self) -> bool {
        let (Self::Even(Data { address, .. })
        | Self::Varied(address, ..)
        | Self::Mixed(address, ..)) = self;
        address == MPI_IN_PLACE.address()
    }

    /// That of each of so many peers.
    pub(super) fn parts(self, call: &Call<'_>, peers: u32) -> Done<Vec<Buffer>> {
        match self {
            Self::Even(data) => (0..peers.into())
                .map(|nth| data.displaced(call, data.count.wrapping_mul(nth)))
                .collect(),
            Self::Varied(address, counts, places, datatype) => {
                let parts =
                    counts.read_all(call, peers)?.into_iter().zip(places.read_all(call, peers)?);
                parts
                    .map(|(Count(count), place)| {
                        Data { address, count, datatype }.displaced(call, place.0)
                    })
                    .collect()
            }
            Self::Mixed(Address(base), counts, (places, size), types) => {
                let places = call.load_words(places.address(), size(call.dialect), peers.into())?;
                let parts = counts
                    .read_all(call, peers)?
                    .into_iter()
                    .zip(places)
                    .zip(types.read_all(call, peers)?);
                let buffer = |((Count(count), place), datatype)| {
                    Data { address: Address(base.wrapping_add_signed(place)), count, datatype }
                        .buffer(call)
                };
                parts.map(buffer).collect()
            }
        }
    }
}

impl Call<'_> {
    fn load_words(&self, address: Address, size: usize, count: u64) -> Done<Vec<i64>> {
        let element = if size == 4 { Element::Int } else { Element::Long };
        match self.mpi.load_values(&Buffer::new(address, Layout::contiguous(element, count))) {
            Ok(words) if words.len() as u64 == count => Ok(words),
            _ => refuse(ErrorClass::Arg, "one of its pointers is not valid"),
        }
    }

    pub(super) fn store(&self, address: Address, bytes: &[u8]) -> Done {
        let written = self.mpi.process().store_unpolled(address, bytes);
        written
            .or_else(|_| refuse(ErrorClass::Arg, "a pointer for one of its results is not valid"))
    }

    pub(super) fn committed(&self, handle: MPI_Datatype) -> Done<Datatype> {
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
