//! The program's own memory. Its loads and stores take no time.

use rankle_machine::host::{Payload, SimulatedMemory};
use rankle_observation::{Address, Blame, Buffer, Element, Layout, LocalKind};

use super::Mpi;
use crate::error::{Error, ErrorClass, Result, require};
use crate::liberty::Liberty;

/// The most separate runs in a one-sided call, where each is a transfer of its own.
const RUNS_MAX: u64 = 1 << 22;

/// What fresh memory may hold, and how much of it does. To fill a page is to make it resident.
const GARBAGE: u8 = 0x5a;
const GARBAGE_BYTES_MAX: u64 = 1 << 20;

impl Mpi {
    /// `count` zeroed elements, in pages of their own, as from `mmap`.
    pub fn allocate(&self, element: Element, count: u64) -> Result<Buffer> {
        let layout = Layout::contiguous(element, count);
        let address = self.process().allocate(layout.len());
        Ok(Buffer::new(address.ok_or_else(|| out_of_memory(layout.len()))?, layout))
    }

    /// Lets the schedule fill memory that MPI has just allocated with garbage.
    pub fn soil(&self, address: Address, len: u64) {
        if len > 0 && self.liberties().takes(Liberty::GarbageMemory, self.process()) {
            let garbage = vec![GARBAGE; len.min(GARBAGE_BYTES_MAX) as usize];
            self.process()
                .unpack(&garbage, &Buffer::new(address, Layout::contiguous(Element::Byte, len)));
        }
    }

    /// `munmap` of what [`allocate`](Self::allocate) gave. The next allocation takes its address.
    pub fn unmap(&self, buffer: &Buffer) -> Result {
        let process = self.process();
        let (base, len) = process
            .mapping(buffer.address)
            .map_err(|_| Error::program(ErrorClass::Buffer, "it unmaps what is not mapped"))?;
        process.premise(|| format!("unmaps {len} bytes"));
        self.touch(LocalKind::Free, Some(base.0..base.0 + len));
        process.unmap(base, Blame::Program);
        Ok(())
    }

    /// Loads bytes.
    pub fn load(&self, address: Address, into: &mut [u8]) -> Result {
        self.touch(LocalKind::Load, Some(address.0..address.0.saturating_add(into.len() as u64)));
        let read = self.process().load(address, into);
        read.map_err(|_| Error::program(ErrorClass::Buffer, "it loads from unmapped memory"))
    }

    /// Stores bytes.
    pub fn store(&self, address: Address, bytes: &[u8]) -> Result {
        self.require_mapped(address, bytes.len() as u64)?;
        self.touch(LocalKind::Store, Some(address.0..address.0 + bytes.len() as u64));
        let stored = if bytes.is_empty() { Ok(()) } else { self.process().store(address, bytes) };
        stored.map_err(|_| Error::program(ErrorClass::Buffer, "it stores to read-only memory"))
    }

    /// Loads every element of `buffer`, as a C cast to `int64_t` would give it.
    pub fn load_values(&self, buffer: &Buffer) -> Result<Vec<i64>> {
        let (element, data) = (buffer.layout.element(), self.load_packed(buffer)?);
        Ok(data.chunks_exact(element.size() as usize).map(|bytes| element.decode(bytes)).collect())
    }

    /// Stores `values` in the first elements of `buffer`, as C assignments would.
    pub fn store_values(&self, buffer: &Buffer, values: &[i64]) -> Result {
        self.require_buffer(buffer)?;
        let element = buffer.layout.element();
        let mut data = vec![0; values.len() * element.size() as usize];
        require(
            data.len() as u64 <= buffer.layout.len(),
            ErrorClass::Buffer,
            || "it stores more values than the buffer holds",
        )?;
        for (bytes, &value) in data.chunks_exact_mut(element.size() as usize).zip(values) {
            element.encode(value, bytes);
        }
        self.store_packed(buffer, &data)
    }

    /// Loads the data of `buffer`, with its gaps taken out.
    pub fn load_packed(&self, buffer: &Buffer) -> Result<Payload> {
        self.require_buffer(buffer)?;
        self.touch(LocalKind::Load, buffer.ranges());
        Ok(self.process().pack(buffer))
    }

    /// Stores `data` in the first bytes of `buffer`.
    pub fn store_packed(&self, buffer: &Buffer, data: &[u8]) -> Result {
        self.require_buffer(buffer)?;
        let (len, room) = (data.len() as u64, buffer.layout.len());
        require(len <= room, ErrorClass::Truncate, || {
            format!("{len} bytes do not fit a buffer of {room}")
        })?;
        let runs =
            buffer.layout.runs_within(0..len).map(|run| (buffer.address.0 + run.offset, run.len));
        self.touch(LocalKind::Store, runs.map(|(start, len)| start..start + len));
        self.process().unpack(data, buffer);
        Ok(())
    }

    pub(super) fn require_buffer(&self, Buffer { address, layout }: &Buffer) -> Result {
        // The memory that it spans sets no bound on a buffer that names bytes again and again.
        if layout.len() > layout.extent() {
            require_few_runs(layout)?;
        }
        if layout.is_close_set() && self.process().is_mapped(*address, layout.extent()) {
            return Ok(());
        }
        layout.runs().try_for_each(|run| self.require_mapped(*address + run.offset, run.len))
    }

    pub(super) fn require_mapped(&self, address: Address, len: u64) -> Result {
        require(self.process().is_mapped(address, len), ErrorClass::Buffer, || {
            format!("a buffer of {len} bytes overruns its memory")
        })
    }
}

pub(super) fn require_few_runs(layout: &Layout) -> Result {
    let cause = || format!("its data is in more than the limit of {RUNS_MAX} pieces");
    if layout.run_count() <= RUNS_MAX {
        Ok(())
    } else {
        Err(Error::limit(ErrorClass::Type, cause()))
    }
}

pub(super) fn out_of_memory(len: u64) -> Error {
    let (one, all) = (SimulatedMemory::ALLOCATION_MAX >> 20, SimulatedMemory::TOTAL_MAX >> 30);
    let cause = format!(
        "it asks for {len} bytes, past the limit of {one} MiB at once, of {all} GiB in all, or of the host's memory"
    );
    Error::limit(ErrorClass::NoMem, cause)
}
