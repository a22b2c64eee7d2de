//! `MPI_Pack` and `MPI_Unpack`.

use rankle_observation::{Address, Buffer, Element, Layout};

use super::Mpi;
use crate::error::{ErrorClass, Result, require};

impl Mpi {
    /// `MPI_Pack` into the `size` bytes at `packed`, from `position` on. Returns the next position.
    pub fn pack(&self, data: &Buffer, packed: Address, size: u64, position: u64) -> Result<u64> {
        self.validate("MPI_Pack", || {
            let part = part_for(data, packed, size, position)?;
            self.store_packed(&part, &self.load_packed(data)?)?;
            Ok(position + part.layout.len())
        })
    }

    /// `MPI_Unpack` from the `size` bytes at `packed`, from `position` on. Returns the next position.
    pub fn unpack(&self, packed: Address, size: u64, position: u64, data: &Buffer) -> Result<u64> {
        self.validate("MPI_Unpack", || {
            let part = part_for(data, packed, size, position)?;
            self.store_packed(data, &self.load_packed(&part)?)?;
            Ok(position + part.layout.len())
        })
    }
}

fn part_for(data: &Buffer, packed: Address, size: u64, position: u64) -> Result<Buffer> {
    let len = data.layout.len();
    require(
        position.checked_add(len).is_some_and(|end| end <= size),
        ErrorClass::Truncate,
        || format!("{len} bytes from position {position} do not fit {size}"),
    )?;
    Ok(Buffer::new(packed + position, Layout::contiguous(Element::Byte, len)))
}
