//! The memory that has been read since any process last ran. One MPI call often reads the same few
//! words several times, and each read from a process is a system call.

use smallvec::SmallVec;

use super::memory::{Fault, Memory};

/// It divides a page, so a line is mapped or not as a whole.
const LINE: usize = 512;
const LINES_MAX: usize = 4;

struct Line {
    rank: u32,
    address: u64,
    bytes: [u8; LINE],
}

#[derive(Default)]
pub(super) struct RecentReads(SmallVec<[Line; LINES_MAX]>);

impl RecentReads {
    pub(super) fn forget(&mut self) {
        self.0.clear();
    }

    /// Whether so many bytes from `address` lie in one line.
    pub(super) fn suits(address: u64, len: u64) -> bool {
        len > 0 && len <= LINE as u64 - address % LINE as u64
    }

    /// The rest of the line from `address`.
    pub(super) fn read(&mut self, rank: u32, memory: Memory, address: u64) -> Result<&[u8], Fault> {
        let offset = address as usize % LINE;
        let address = address - offset as u64;
        let mut place = self.0.iter().position(|it| (it.rank, it.address) == (rank, address));
        if place.is_none() {
            let mut bytes = [0; LINE];
            memory.read(address, &mut bytes)?;
            self.0.truncate(LINES_MAX - 1);
            self.0.push(Line { rank, address, bytes });
        }
        Ok(&self.0[*place.get_or_insert(self.0.len() - 1)].bytes[offset..])
    }
}
