//! Packing into a `pmix_data_buffer_t`. libpmix takes the format from its server, so without one it
//! refuses. Open MPI 5 packs the names of ranks in `MPI_Intercomm_create`.

use bytemuck::{Pod, Zeroable};
use rankle_observation::Address;

use super::value::{PMIX_STRING, PMIX_UINT32, Proc};
use crate::client::{Client, FromWord, Ptr, Served, unserved};

const PMIX_PROC: u16 = 22;
const PMIX_ERR_UNPACK_READ_PAST_END_OF_BUFFER: i64 = -50;
const LENGTH_BYTES: u64 = size_of::<u64>() as u64;

/// `pmix_data_buffer_t`. Each value in it is its length and then its bytes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct DataBuffer {
    base: u64,
    pack_at: u64,
    unpack_at: u64,
    allocated: u64,
    used: u64,
}

/// `count` values of a PMIx type, in a process's memory.
pub(super) struct Values {
    pub(super) at: Address,
    pub(super) count: u32,
    pub(super) kind: u16,
}

impl Values {
    fn width(&self) -> Served<u64> {
        match self.kind {
            PMIX_STRING => Ok(size_of::<u64>() as u64),
            PMIX_UINT32 => Ok(size_of::<u32>() as u64),
            PMIX_PROC => Ok(size_of::<Proc>() as u64),
            kind => unserved(format!("with the type {kind}")),
        }
    }

    pub(super) fn pack(&self, client: &Client, into: Ptr<DataBuffer>) -> Served {
        let (width, mut packed) = (self.width()?, Vec::new());
        for at in (0..self.count.into()).map(|nth: u64| self.at + nth * width) {
            let bytes = match self.kind {
                PMIX_STRING => client.string(Address(pointer::<u64>(at.0).read(client)?))?,
                _ => client.bytes(at, width)?,
            };
            packed.extend((bytes.len() as u64).to_le_bytes().into_iter().chain(bytes));
        }
        let old = into.read(client)?;
        let used = old.used.saturating_add(packed.len() as u64);
        let base =
            client.call(client.function("realloc")?, &[old.base as i64, used as i64])? as u64;
        client.store(Address(base) + old.used, &packed)?;
        let unpack_at = base.wrapping_add(old.unpack_at.wrapping_sub(old.base));
        let pack_at = base.wrapping_add(used);
        into.write(client, DataBuffer { base, pack_at, unpack_at, allocated: used, used })
            .map(|()| 0)
    }

    pub(super) fn unpack(&self, client: &Client, from: Ptr<DataBuffer>) -> Served {
        let (width, mut buffer) = (self.width()?, from.read(client)?);
        for at in (0..self.count.into()).map(|nth: u64| self.at + nth * width) {
            if buffer.unpack_at >= buffer.pack_at {
                return Ok(PMIX_ERR_UNPACK_READ_PAST_END_OF_BUFFER);
            }
            let len: u64 = pointer(buffer.unpack_at).read(client)?;
            let bytes = client.bytes(Address(buffer.unpack_at) + LENGTH_BYTES, len)?;
            buffer.unpack_at += LENGTH_BYTES + len;
            match self.kind {
                PMIX_STRING => {
                    pointer(at.0).write(client, client.allocate_string(&bytes)?.word())?
                }
                _ => client.store(at, &bytes)?,
            }
        }
        from.write(client, buffer).map(|()| 0)
    }
}

fn pointer<T>(address: u64) -> Ptr<T> {
    Ptr::from_word(address as i64)
}
