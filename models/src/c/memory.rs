//! Application memory that lies in the ranks' own processes.

use std::cell::Cell;
use std::io::{IoSlice, IoSliceMut};
use std::ops::Range;
use std::rc::Rc;

use nix::sys::uio::{RemoteIoVec, process_vm_readv, process_vm_writev};
use nix::unistd::Pid;

use crate::host::{Memory, Unmapped};
use crate::observation::{Address, Rank};

/// The process of each rank, while it has one. What is aimed at one that has ended is lost.
#[derive(Clone)]
pub(super) struct Processes(pub(super) Rc<[Cell<Option<Pid>>]>);

impl Processes {
    /// Has `transfer` move `len` bytes, which it must move in full.
    fn access(
        &self,
        rank: Rank,
        len: usize,
        transfer: impl FnOnce(Pid) -> nix::Result<usize>,
    ) -> Result<(), Unmapped> {
        let pid = self.0.get(rank.index()).and_then(Cell::get).filter(|_| len > 0);
        pid.is_none_or(|pid| transfer(pid) == Ok(len)).then_some(()).ok_or(Unmapped)
    }
}

fn span(address: Address, len: usize) -> RemoteIoVec {
    RemoteIoVec { base: address.0 as usize, len }
}

impl Memory for Processes {
    // The program allocates and frees for itself, unseen.
    fn allocate(&mut self, _: Range<u32>, _: u64) -> Option<Address> {
        None
    }

    fn free(&mut self, _: Rank, _: Address) {}

    fn mapping(&self, _: Rank, _: Address) -> Result<(Address, u64), Unmapped> {
        Err(Unmapped)
    }

    /// It looks at both ends only, since to look at a page is to make it resident.
    fn check(&self, rank: Rank, address: Address, len: u64) -> Result<(), Unmapped> {
        let Some(last) = len.checked_sub(1) else { return Ok(()) };
        let ends = [span(address, 1), span(address + last, 1)];
        self.access(rank, 2, |pid| {
            process_vm_readv(pid, &mut [IoSliceMut::new(&mut [0; 2])], &ends)
        })
    }

    fn read(&self, rank: Rank, address: Address, into: &mut [u8]) -> Result<(), Unmapped> {
        let len = into.len();
        self.access(rank, len, |pid| {
            process_vm_readv(pid, &mut [IoSliceMut::new(into)], &[span(address, len)])
        })
    }

    fn write(&mut self, rank: Rank, address: Address, bytes: &[u8]) -> Result<(), Unmapped> {
        let len = bytes.len();
        self.access(rank, len, |pid| {
            process_vm_writev(pid, &[IoSlice::new(bytes)], &[span(address, len)])
        })
    }
}
