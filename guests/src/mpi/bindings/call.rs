//! One call of a C function, and what its pointers point to.

use std::cell::Cell;

use rankle_machine::host::Payload;
use rankle_mpi::Mpi;
use rankle_mpi::{Error, ErrorClass, require};
use rankle_observation::{Address, Buffer, Element, Layout};

use super::objects::{Handle, Objects};
use super::{Done, natural, refuse};
use crate::mpi::rank::{CRank, Stage};
use crate::process::Helper;

pub(super) struct Call<'a> {
    pub(super) rank: &'a CRank,
    pub(super) mpi: &'a Mpi,
    pub(super) objects: &'a Objects,
    pub(super) function: &'static str,
    pub(super) arguments: [i64; 13],
    pub(super) scratch: i64,
    /// Whose error handler is in charge, if it is not that of the first window or communicator named.
    pub(super) subject: Cell<Option<Handle>>,
}

impl Call<'_> {
    pub(super) fn require_stage(&self, stage: Stage) -> Done {
        match self.rank.stage.get() {
            now if now == stage => Ok(()),
            Stage::Started => refuse(ErrorClass::Other, "it comes before MPI_Init"),
            Stage::Initialized => refuse(ErrorClass::Other, "MPI is initialized already"),
            Stage::Finalized => refuse(ErrorClass::Other, "it comes after MPI_Finalize"),
        }
    }

    pub(super) fn store(&self, pointer: i64, bytes: &[u8]) -> Done {
        let written = self.mpi.process().store_unpolled(Address(pointer as u64), bytes);
        written
            .or_else(|_| refuse(ErrorClass::Arg, "a pointer for one of its results is not valid"))
    }

    pub(super) fn set_int(&self, pointer: i64, value: impl Into<i64>) -> Done {
        self.set_ints(pointer, &[value.into()])
    }

    pub(super) fn set_ints(&self, pointer: i64, values: &[i64]) -> Done {
        self.store(
            pointer,
            &Payload::from_iter(values.iter().flat_map(|&it| (it as i32).to_ne_bytes())),
        )
    }

    /// A word is a handle, a pointer, an `MPI_Aint` or an `MPI_Count`.
    pub(super) fn set_word(&self, pointer: i64, value: i64) -> Done {
        self.set_words(pointer, &[value])
    }

    pub(super) fn set_words(&self, pointer: i64, values: &[i64]) -> Done {
        self.store(pointer, &Payload::from_iter(values.iter().flat_map(|it| it.to_ne_bytes())))
    }

    /// Stores as much of `text` as fits in `room` bytes with its terminator. Returns its length there.
    pub(super) fn set_string(&self, pointer: i64, text: &[u8], room: i64) -> Done<i64> {
        let text = &text[..text.len().min(room.max(1) as usize - 1)];
        self.store(pointer, &[text, &[0]].concat()).map(|()| text.len() as i64)
    }

    fn array(&self, element: Element, pointer: i64, count: i64) -> Done<Vec<i64>> {
        let layout = Layout::contiguous(element, natural(count, ErrorClass::Count, "count")?);
        let values = self.mpi.load_values(&Buffer::new(Address(pointer as u64), layout));
        values.or_else(|_| refuse(ErrorClass::Arg, "one of its pointers is not valid"))
    }

    pub(super) fn ints(&self, pointer: i64, count: i64) -> Done<Vec<i64>> {
        self.array(Element::Int, pointer, count)
    }

    pub(super) fn words(&self, pointer: i64, count: i64) -> Done<Vec<i64>> {
        self.array(Element::Long, pointer, count)
    }

    pub(super) fn int(&self, pointer: i64) -> Done<i64> {
        Ok(self.ints(pointer, 1)?.pop().unwrap_or_default())
    }

    pub(super) fn word(&self, pointer: i64) -> Done<i64> {
        Ok(self.words(pointer, 1)?.pop().unwrap_or_default())
    }

    pub(super) fn string(&self, pointer: i64, most: i64) -> Done<Vec<u8>> {
        let string = self.rank.c_string(pointer, most as usize);
        string.map_or_else(|| refuse(ErrorClass::Arg, "one of its strings is not valid"), Ok)
    }

    /// Zeroed memory on the program's heap.
    pub(super) fn allocate(&self, size: u64) -> Done<i64> {
        match self.rank.ask(Helper::Allocate, &[size as i64]) {
            0 => Err(Error::limit(
                ErrorClass::NoMem,
                format!("the host has no room for {size} bytes"),
            )
            .into()),
            address => Ok(address),
        }
    }

    /// A count and a datatype: where the lowest byte lies from the address given, and the data from there.
    pub(super) fn layout(&self, count: i64, datatype: Handle) -> Done<(i64, Layout)> {
        let (count, datatype) =
            (natural(count, ErrorClass::Count, "count")?, self.objects.datatypes.get(datatype)?);
        require(
            datatype.is_committed.get(),
            ErrorClass::Type,
            || "its datatype has not been committed",
        )?;
        Ok(datatype.map.layout(count)?)
    }

    pub(super) fn buffer(&self, [address, count, datatype]: [i64; 3]) -> Done<Buffer> {
        let (shift, layout) = self.layout(count, datatype)?;
        Ok(Buffer::new(Address(address.wrapping_add(shift) as u64), layout))
    }

    pub(super) fn pack(&self, buffer: &Buffer) -> Done<Payload> {
        self.mpi.require_buffer(buffer)?;
        Ok(self.mpi.process().pack(buffer))
    }

    pub(super) fn unpack(&self, data: &[u8], buffer: &Buffer) -> Done {
        self.mpi.require_buffer(buffer)?;
        let (len, room) = (data.len(), buffer.layout.len());
        require(len as u64 <= room, ErrorClass::Truncate, || {
            format!("{len} bytes do not fit a buffer of {room}")
        })?;
        self.mpi.process().unpack(data, buffer);
        Ok(())
    }
}
