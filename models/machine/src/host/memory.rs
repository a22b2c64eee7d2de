//! Application memory.

use std::ops::Range;

use rankle_observation::{Address, Rank};
use rankle_sim_core::Map;

/// The bytes asked for are not all mapped in that rank.
#[derive(Debug, Clone, Copy)]
pub struct Unmapped;

/// An address and a length.
pub type Piece = (u64, usize);

/// The application memory of every rank. Models reach it through this interface alone, and only
/// by copying, so the bytes may as well live in other processes.
pub trait Memory {
    /// Zeroed, page-aligned bytes at one address in all of `ranks`, unless a limit forbids them.
    fn allocate(&mut self, ranks: Range<u32>, len: u64) -> Option<Address>;
    /// The same for `ranks` that ascend, but need not be consecutive.
    fn allocate_shared(&mut self, ranks: Vec<Rank>, len: u64) -> Option<Address> {
        self.allocate(span(&ranks)?, len)
    }
    /// Unmaps the allocation that holds `address`. The rank's next one may take its address.
    fn free(&mut self, rank: Rank, address: Address);

    /// The start and the length of the allocation that holds `address`.
    fn mapping(&self, rank: Rank, address: Address) -> Result<(Address, u64), Unmapped>;
    /// Whether `len` bytes at `address` are all mapped.
    fn check(&self, rank: Rank, address: Address, len: u64) -> Result<(), Unmapped>;
    /// Fills `into` from `address`.
    fn read(&self, rank: Rank, address: Address, into: &mut [u8]) -> Result<(), Unmapped>;
    /// Stores `bytes` at `address`. Memory that is read-only counts as unmapped.
    fn write(&mut self, rank: Rank, address: Address, bytes: &[u8]) -> Result<(), Unmapped>;
    /// Fills `into` from `pieces`, one after another.
    fn read_pieces(
        &self,
        rank: Rank,
        pieces: &[Piece],
        mut into: &mut [u8],
    ) -> Result<(), Unmapped> {
        pieces.iter().try_for_each(|&(address, len)| {
            self.read(rank, Address(address), into.split_off_mut(..len).expect("they are as long"))
        })
    }
    /// Stores `bytes` in them likewise.
    fn write_pieces(
        &mut self,
        rank: Rank,
        pieces: &[Piece],
        mut bytes: &[u8],
    ) -> Result<(), Unmapped> {
        pieces.iter().try_for_each(|&(address, len)| {
            self.write(rank, Address(address), bytes.split_off(..len).expect("they are as long"))
        })
    }
    /// Whether nothing but the simulation is changing it.
    fn is_still(&self, _: Rank) -> bool {
        true
    }
}

fn span(ranks: &[Rank]) -> Option<Range<u32>> {
    Some(ranks.first()?.0..ranks.last()?.0 + 1)
}

/// Memory that the simulator holds. The high half of an address numbers the allocation and the
/// low half is an offset, so a look-up is one index, and an overrun never hits a neighbour.
#[derive(Default)]
pub struct SimulatedMemory {
    allocations: Vec<Allocation>,
    allocated: u64,
    /// The allocations that each rank has freed.
    vacant: Map<u32, Vec<usize>>,
    /// Who maps each allocation whose range of owners also takes in ranks of other nodes.
    scattered_owners: Map<usize, Vec<Rank>>,
}

#[derive(Default)]
struct Allocation {
    owners: Range<u32>,
    bytes: Box<[u8]>,
}

impl SimulatedMemory {
    /// The most bytes in one allocation.
    pub const ALLOCATION_MAX: u64 = 256 << 20;
    /// The most bytes in a run.
    pub const TOTAL_MAX: u64 = 4 << 30;

    fn find(&self, rank: Rank, at: Address, len: u64) -> Result<(usize, Range<usize>), Unmapped> {
        let index = ((at.0 >> 32) as usize).checked_sub(1).ok_or(Unmapped)?;
        let allocation = self.allocations.get(index).ok_or(Unmapped)?;
        let start = at.0 & u64::from(u32::MAX);
        let end = start.saturating_add(len);
        let is_owner = allocation.owners.contains(&rank.0)
            && self.scattered_owners.get(&index).is_none_or(|it| it.binary_search(&rank).is_ok());
        let mapped = is_owner && end <= allocation.bytes.len() as u64;
        mapped.then_some((index, start as usize..end as usize)).ok_or(Unmapped)
    }
}

impl Memory for SimulatedMemory {
    fn allocate(&mut self, ranks: Range<u32>, len: u64) -> Option<Address> {
        if len > Self::ALLOCATION_MAX || self.allocated + len > Self::TOTAL_MAX {
            return None;
        }
        let bytes = bytemuck::try_zeroed_slice_box(len as usize).ok()?;
        self.allocated += len;
        let reused = self.vacant.get_mut(&ranks.start).and_then(Vec::pop);
        let allocation = Allocation { owners: ranks, bytes };
        let index = reused.unwrap_or(self.allocations.len());
        match self.allocations.get_mut(index) {
            Some(place) => *place = allocation,
            None => self.allocations.push(allocation),
        }
        Some(Address((index as u64 + 1) << 32))
    }

    fn allocate_shared(&mut self, ranks: Vec<Rank>, len: u64) -> Option<Address> {
        let span = span(&ranks)?;
        let address = self.allocate(span.clone(), len)?;
        if ranks.len() < span.len() {
            let (index, _) = self.find(ranks[0], address, 0).ok()?;
            self.scattered_owners.insert(index, ranks);
        }
        Some(address)
    }

    fn free(&mut self, rank: Rank, address: Address) {
        if let Ok((index, _)) = self.find(rank, address, 0) {
            let Allocation { owners, bytes } = std::mem::take(&mut self.allocations[index]);
            self.allocated -= bytes.len() as u64;
            // The others that share a segment are still to free it, so its address stays theirs.
            if owners.len() == 1 {
                self.vacant.entry(rank.0).or_default().push(index);
            }
        }
    }

    fn mapping(&self, rank: Rank, address: Address) -> Result<(Address, u64), Unmapped> {
        let (index, _) = self.find(rank, address, 0)?;
        Ok((Address((index as u64 + 1) << 32), self.allocations[index].bytes.len() as u64))
    }

    fn check(&self, rank: Rank, address: Address, len: u64) -> Result<(), Unmapped> {
        self.find(rank, address, len).map(drop)
    }

    fn read(&self, rank: Rank, address: Address, into: &mut [u8]) -> Result<(), Unmapped> {
        let (index, range) = self.find(rank, address, into.len() as u64)?;
        into.copy_from_slice(&self.allocations[index].bytes[range]);
        Ok(())
    }

    fn write(&mut self, rank: Rank, address: Address, bytes: &[u8]) -> Result<(), Unmapped> {
        let (index, range) = self.find(rank, address, bytes.len() as u64)?;
        self.allocations[index].bytes[range].copy_from_slice(bytes);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_segment_is_not_mapped_in_the_ranks_between_its_owners() {
        let mut memory = SimulatedMemory::default();
        let segment = memory.allocate_shared(vec![Rank(0), Rank(2)], 8).unwrap();
        let mapped = [0, 1, 2].map(|rank| memory.check(Rank(rank), segment, 8).is_ok());
        assert_eq!(mapped, [true, false, true]);
    }
}
