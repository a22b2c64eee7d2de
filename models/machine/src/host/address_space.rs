//! What a process does to its own memory.

use std::ops::Range;

use rankle_observation::{Address, Blame, Buffer};

use super::{Location, OnBehalfOf, Payload, Process, Unmapped};

impl Process {
    /// `mmap` of `len` zeroed bytes, unless a limit forbids them.
    pub fn allocate(&self, len: u64) -> Option<Address> {
        self.host.memory.borrow_mut().allocate(self.rank().0..self.rank().0 + 1, len)
    }

    /// The same, at one address in every process of the node.
    pub fn allocate_shared(&self, len: u64) -> Option<Address> {
        let ranks = self.placement().ranks_on(self.node()).collect();
        self.host.memory.borrow_mut().allocate_shared(ranks, len)
    }

    /// The start and the length of the allocation that holds `address`.
    pub fn mapping(&self, address: Address) -> Result<(Address, u64), Unmapped> {
        self.host.memory.borrow().mapping(self.rank(), address)
    }

    /// `munmap` of the allocation that holds `address`, if any does. `by` says who asked for it.
    pub fn unmap(&self, address: Address, by: Blame) {
        self.host.unmap(self.rank(), address, by);
    }

    /// Whether all of the `len` bytes at `address` are mapped.
    pub fn is_mapped(&self, address: Address, len: u64) -> bool {
        len == 0 || self.host.memory.borrow().check(self.rank(), address, len).is_ok()
    }

    /// Loads bytes. It takes no time, and no checker sees it.
    pub fn load(&self, address: Address, into: &mut [u8]) -> Result<(), Unmapped> {
        self.host.memory.borrow().read(self.rank(), address, into)
    }

    /// Stores bytes likewise, and wakes the node's polling loops if that changes anything.
    pub fn store(&self, address: Address, bytes: &[u8]) -> Result<(), Unmapped> {
        self.host.try_write(&Location::Application(self.rank(), address), bytes, None)
    }

    /// Stores bytes that nobody polls, such as a call's result, without reading the old ones.
    pub fn store_unpolled(&self, address: Address, bytes: &[u8]) -> Result<(), Unmapped> {
        self.host.memory.borrow_mut().write(self.rank(), address, bytes)
    }

    /// Reads `len` bytes of memory that it has mapped. It takes no time.
    pub fn read(&self, at: &Location, len: u64, tag: OnBehalfOf<'_>) -> Payload {
        self.host.read(at, len, tag)
    }

    /// Writes to memory that it has mapped, and wakes whoever polls that. It takes no time.
    pub fn write(&self, at: &Location, bytes: &[u8], tag: OnBehalfOf<'_>) {
        self.host.write(at, bytes, tag);
    }

    /// The data of one of its buffers, with the gaps taken out.
    pub fn pack(&self, buffer: &Buffer) -> Payload {
        self.gather(buffer, 0..buffer.layout.len(), None)
    }

    /// Fills one of its buffers with as much of `data` as there is.
    pub fn unpack(&self, data: &[u8], buffer: &Buffer) {
        self.scatter(buffer, 0, data, None);
    }

    /// The part `packed` of what [`pack`](Self::pack) gives.
    pub fn gather(&self, buffer: &Buffer, packed: Range<u64>, tag: OnBehalfOf<'_>) -> Payload {
        self.host.gather(self.rank(), buffer, packed, tag)
    }

    /// Writes `data` into one of its buffers, from `start` bytes into the packed data.
    pub fn scatter(&self, buffer: &Buffer, start: u64, data: &[u8], tag: OnBehalfOf<'_>) {
        self.host.scatter(self.rank(), buffer, start, data, tag);
    }
}
