//! The top of a caller's stack, where most of a call's pointers point. It comes with the call, and what
//! is written there goes back with the reply, so neither takes a system call.

use std::ops::Range;

use smallvec::SmallVec;

use super::memory::{Fault, Memory};
use super::wire::{FRAME_BYTES, Letter, RESULT_BYTES, Response};

/// Each write is its offset in two bytes, its length in one, and its data.
const HEADER: usize = 3;

pub(super) struct Frame {
    start: u64,
    bytes: [u8; FRAME_BYTES],
    /// The writes that the process does not have yet.
    results: SmallVec<[u8; RESULT_BYTES]>,
}

impl Frame {
    pub(super) fn of(Letter { request, frame }: &Letter) -> Option<Self> {
        let start = request.frame;
        (start != 0).then(|| Self { start, bytes: *frame, results: SmallVec::new() })
    }

    fn place(&self, address: u64, len: usize) -> Option<Range<usize>> {
        let offset = usize::try_from(address.checked_sub(self.start)?).ok()?;
        Some(offset..offset.checked_add(len).filter(|&end| end <= FRAME_BYTES)?)
    }

    pub(super) fn overlaps(&self, address: u64, len: usize) -> bool {
        address < self.start.saturating_add(FRAME_BYTES as u64)
            && self.start < address.saturating_add(len as u64)
    }

    /// The bytes, if it has them all.
    pub(super) fn get(&self, address: u64, len: usize) -> Option<&[u8]> {
        self.place(address, len).map(|place| &self.bytes[place])
    }

    /// Returns whether it has taken the write.
    pub(super) fn write(&mut self, address: u64, bytes: &[u8]) -> bool {
        let has_room = self.results.len() + HEADER + bytes.len() <= RESULT_BYTES;
        let Some(place) = self.place(address, bytes.len()).filter(|_| has_room) else {
            return false;
        };
        self.results
            .extend((place.start as u16).to_le_bytes().into_iter().chain([bytes.len() as u8]));
        self.results.extend_from_slice(bytes);
        self.bytes[place].copy_from_slice(bytes);
        true
    }

    /// Has the shim make the pending writes.
    pub(super) fn enclose(&self, response: &mut Response) {
        response.results[..self.results.len()].copy_from_slice(&self.results);
        (response.frame, response.results_len) = (self.start, self.results.len() as u64);
    }

    /// Makes the pending writes now.
    pub(super) fn flush(&self, memory: Memory) -> Result<(), Fault> {
        let mut rest = &self.results[..];
        while let [low, high, len, after @ ..] = rest {
            let data;
            (data, rest) = after.split_at((*len).into());
            memory
                .write(self.start.wrapping_add(u16::from_le_bytes([*low, *high]).into()), data)?;
        }
        Ok(())
    }
}
