//! A rank's memory as the simulation reads and writes it: from the tape, the call's own frame, recent
//! reads or the process.

use std::cell::Ref;

use rankle_sim_core::Digest;

use super::job::Job;
use super::memory::{Fault, Memory};
use super::recent::RecentReads;
use super::tape::{Tape, question};
use super::wire::Request;

/// A rank may still be on its way from sending a call to awaiting the reply, and writing to so much of
/// its stack below the call's frame.
const UNSETTLED_STACK_BYTES: u64 = 1024;

fn about_pieces(kind: &str, rank: u32, pieces: &[(u64, usize)]) -> Digest {
    question(kind, rank, &Vec::from_iter(pieces.iter().flat_map(|&(at, len)| [at, len as u64])))
}

impl Job {
    /// What is aimed at a process that has ended is lost, and that is no fault.
    fn access(
        &self,
        rank: u32,
        access: impl FnOnce(Memory) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let caller = self.guests.get(rank as usize).and_then(|guest| guest.caller.as_ref());
        caller.map_or(Ok(()), |caller| access(Memory(caller.task.0)))
    }

    /// Gives up the frame of a rank's call if it overlaps these bytes, so that the process has them right.
    fn vacate(&self, rank: u32, address: u64, len: usize) -> Result<(), Fault> {
        let frame =
            self.guests[rank as usize].frame.borrow_mut().take_if(|it| it.overlaps(address, len));
        let Some(frame) = frame else { return Ok(()) };
        self.recent_reads.borrow_mut().forget();
        self.access(rank, |memory| frame.flush(memory))
    }

    fn in_frame(&self, rank: u32, address: u64, len: usize) -> Option<Ref<'_, [u8]>> {
        let frame = self.guests[rank as usize].frame.borrow();
        Ref::filter_map(frame, |frame| frame.as_ref()?.get(address, len)).ok()
    }

    fn may_reuse_read(&self, rank: u32, address: u64, len: u64) -> bool {
        RecentReads::suits(address, len) && !self.has_spinners(rank)
    }

    /// Copies bytes out of a rank.
    pub fn read(&self, rank: u32, address: u64, into: &mut [u8]) -> Result<(), Fault> {
        if let Some(bytes) = self.in_frame(rank, address, into.len()) {
            into.copy_from_slice(&bytes);
            return Ok(());
        }
        self.vacate(rank, address, into.len())?;
        let mut tape = self.tape.borrow_mut();
        if matches!(*tape, Tape::Off) {
            return self.access(rank, |memory| {
                if !self.may_reuse_read(rank, address, into.len() as u64) {
                    return memory.read(address, into);
                }
                into.copy_from_slice(
                    &self.recent_reads.borrow_mut().read(rank, memory, address)?[..into.len()],
                );
                Ok(())
            });
        }
        let mut bytes = vec![0; into.len()];
        let read = || self.access(rank, |memory| memory.read(address, &mut bytes)).map(|()| bytes);
        let bytes = tape.access(|| question("read", rank, &[address, into.len() as u64]), read)?;
        into.copy_from_slice(&bytes);
        Ok(())
    }

    /// Copies bytes into a rank.
    pub fn write(&self, rank: u32, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        let frame = &self.guests[rank as usize].frame;
        if frame.borrow_mut().as_mut().is_some_and(|frame| frame.write(address, bytes)) {
            return Ok(());
        }
        self.vacate(rank, address, bytes.len())?;
        // Another rank may have the same memory at another address.
        self.recent_reads.borrow_mut().forget();
        let write =
            || self.access(rank, |memory| memory.write(address, bytes)).map(|()| Vec::new());
        let question = || question("write", rank, &[address]).with_bytes(bytes);
        self.tape.borrow_mut().access(question, write).map(drop)
    }

    /// Copies out pieces, each an address and a length, in as few system calls as can be.
    pub fn read_pieces(
        &self,
        rank: u32,
        pieces: &[(u64, usize)],
        into: &mut [u8],
    ) -> Result<(), Fault> {
        self.vacate(rank, 0, usize::MAX)?;
        let mut bytes = vec![0; into.len()];
        let read =
            || self.access(rank, |memory| memory.read_pieces(pieces, &mut bytes)).map(|()| bytes);
        let bytes = self.tape.borrow_mut().access(|| about_pieces("read", rank, pieces), read)?;
        into.copy_from_slice(&bytes);
        Ok(())
    }

    /// Copies into them likewise.
    pub fn write_pieces(
        &self,
        rank: u32,
        pieces: &[(u64, usize)],
        bytes: &[u8],
    ) -> Result<(), Fault> {
        self.vacate(rank, 0, usize::MAX)?;
        self.recent_reads.borrow_mut().forget();
        let write =
            || self.access(rank, |memory| memory.write_pieces(pieces, bytes)).map(|()| Vec::new());
        let question = || about_pieces("write", rank, pieces).with_bytes(bytes);
        self.tape.borrow_mut().access(question, write).map(drop)
    }

    /// Whether a rank has both ends of these bytes mapped.
    pub fn check(&self, rank: u32, address: u64, len: u64) -> Result<(), Fault> {
        if self.in_frame(rank, address, len as usize).is_some() {
            return Ok(());
        }
        let look = |memory: Memory| match self.may_reuse_read(rank, address, len) {
            true => self.recent_reads.borrow_mut().read(rank, memory, address).map(drop),
            false => memory.check(address, len),
        };
        let check = || self.access(rank, look).map(|()| Vec::new());
        self.tape.borrow_mut().access(|| question("check", rank, &[address, len]), check).map(drop)
    }

    /// The C string at `address` in a rank, or its first `most` bytes.
    pub fn string(&self, rank: u32, address: u64, most: usize) -> Result<Vec<u8>, Fault> {
        self.vacate(rank, address, most)?;
        let read = || {
            let mut string = Vec::new();
            self.access(rank, |memory| memory.string(address, most).map(|read| string = read))?;
            Ok(string)
        };
        self.tape.borrow_mut().access(|| question("string", rank, &[address, most as u64]), read)
    }

    /// A digest of the memory of a rank that is in `call`. There is none if a timer may yet interrupt it.
    pub fn state_digest(&self, rank: u32, call: &Request) -> Option<Digest> {
        let (guest, frame) = (&self.guests[rank as usize], call.scratch as u64);
        self.vacate(rank, 0, usize::MAX).ok()?;
        let unsettled = frame.saturating_sub(UNSETTLED_STACK_BYTES)..frame;
        guest.wake_up.is_none().then(|| Memory(guest.caller.as_ref()?.task.0).digest(unsettled))?
    }
}
