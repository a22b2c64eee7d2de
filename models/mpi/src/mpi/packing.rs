//! `MPI_Pack` and `MPI_Unpack`, and their external forms.

use rankle_observation::{Address, Buffer, Element, Layout};

use super::Mpi;
use crate::datatype::Datatype;
use crate::error::{ErrorClass, Result, require};

/// How data lies in a packed buffer or in a file.
#[derive(Debug, Clone)]
pub enum Representation {
    /// As in memory, with the gaps taken out.
    Native,
    /// In `external32`. The data is of this type.
    External32(Datatype),
}

impl Representation {
    /// How many bytes it makes of `data`.
    pub(super) fn len_of(&self, data: &Buffer) -> u64 {
        match self {
            Self::Native => data.layout.len(),
            Self::External32(of) => data.layout.len() / of.size().max(1) * of.external_size(),
        }
    }

    pub(super) fn encode(&self, data: &[u8]) -> Vec<u8> {
        match self {
            Self::Native => data.into(),
            Self::External32(of) => of.to_external32(data),
        }
    }

    pub(super) fn decode(&self, data: &[u8]) -> Vec<u8> {
        match self {
            Self::Native => data.into(),
            Self::External32(of) => of.from_external32(data),
        }
    }
}

impl Mpi {
    /// `MPI_Pack` into the `size` bytes at `packed`, from `position` on. Returns the next position.
    pub fn pack(&self, data: &Buffer, packed: Address, size: u64, position: u64) -> Result<u64> {
        self.pack_as(&Representation::Native, data, packed, size, position)
    }

    /// `MPI_Unpack` from the `size` bytes at `packed`, from `position` on. Returns the next position.
    pub fn unpack(&self, packed: Address, size: u64, position: u64, data: &Buffer) -> Result<u64> {
        self.unpack_as(&Representation::Native, packed, size, position, data)
    }

    /// `MPI_Pack` or `MPI_Pack_external`.
    pub fn pack_as(
        &self,
        form: &Representation,
        data: &Buffer,
        packed: Address,
        size: u64,
        position: u64,
    ) -> Result<u64> {
        self.validate("MPI_Pack", || {
            let part = part_for(form.len_of(data), packed, size, position)?;
            self.store_packed(&part, &form.encode(&self.load_packed(data)?))?;
            Ok(position + part.layout.len())
        })
    }

    /// `MPI_Unpack` or `MPI_Unpack_external`.
    pub fn unpack_as(
        &self,
        form: &Representation,
        packed: Address,
        size: u64,
        position: u64,
        data: &Buffer,
    ) -> Result<u64> {
        self.validate("MPI_Unpack", || {
            let part = part_for(form.len_of(data), packed, size, position)?;
            self.store_packed(data, &form.decode(&self.load_packed(&part)?))?;
            Ok(position + part.layout.len())
        })
    }
}

fn part_for(len: u64, packed: Address, size: u64, position: u64) -> Result<Buffer> {
    require(
        position.checked_add(len).is_some_and(|end| end <= size),
        ErrorClass::Truncate,
        || format!("{len} bytes from position {position} do not fit {size}"),
    )?;
    Ok(Buffer::new(packed + position, Layout::contiguous(Element::Byte, len)))
}
