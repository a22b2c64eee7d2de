//! Reads and writes the memory of another process.

use std::io::{IoSlice, IoSliceMut};
use std::ops::Range;

use bytemuck::Pod;
use nix::errno::Errno;
use nix::sys::uio::{RemoteIoVec, process_vm_readv, process_vm_writev};
use nix::unistd::Pid;
use rankle_sim_core::Digest;

use super::mailbox::MAILBOX;

const PAGE: u64 = 4096;
/// To read more than this again and again would take longer than to let a loop run out of budget.
const DIGESTED_BYTES_MAX: u64 = 256 << 20;

/// Why some bytes were not transferred.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// They are not all mapped, or not writable.
    Unmapped,
    /// The host refused, with this error.
    Refused(Errno),
}

impl From<Fault> for Errno {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Unmapped => Self::EFAULT,
            Fault::Refused(cause) => cause,
        }
    }
}

impl From<Errno> for Fault {
    fn from(cause: Errno) -> Self {
        match cause {
            Errno::EFAULT | Errno::ESRCH => Self::Unmapped,
            other => Self::Refused(other),
        }
    }
}

/// The address space of a process, named by any of its threads.
#[derive(Clone, Copy)]
pub(super) struct Memory(pub(super) Pid);

/// Repeats `step`, which is given how many bytes are done, until all `len` are. Linux moves a little
/// under 2 GiB in one call, and stops early at a page that is not mapped.
fn transfer(len: usize, mut step: impl FnMut(usize) -> nix::Result<usize>) -> Result<(), Fault> {
    let mut done = 0;
    while done < len {
        match step(done)? {
            0 => return Err(Fault::Unmapped),
            moved => done += moved,
        }
    }
    Ok(())
}

/// Calls `step` for as many pieces at a time as Linux takes, with their place in the packed data.
fn in_batches(
    pieces: &[(u64, usize)],
    mut step: impl FnMut(Range<usize>, &[RemoteIoVec]) -> nix::Result<usize>,
) -> Result<(), Fault> {
    let mut done = 0;
    for batch in pieces.chunks(libc::UIO_MAXIOV as usize) {
        let remote = Vec::from_iter(batch.iter().map(|&(address, len)| span(address, 0..len)));
        let len: usize = remote.iter().map(|piece| piece.len).sum();
        if step(done..done + len, &remote)? != len {
            return Err(Fault::Unmapped);
        }
        done += len;
    }
    Ok(())
}

fn span(address: u64, range: Range<usize>) -> RemoteIoVec {
    RemoteIoVec { base: (address as usize).wrapping_add(range.start), len: range.len() }
}

impl Memory {
    pub(super) fn read(self, address: u64, into: &mut [u8]) -> Result<(), Fault> {
        let len = into.len();
        transfer(len, |done| {
            let local = IoSliceMut::new(&mut into[done..]);
            process_vm_readv(self.0, &mut [local], &[span(address, done..len)])
        })
    }

    pub(super) fn write(self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        transfer(bytes.len(), |done| {
            let local = IoSlice::new(&bytes[done..]);
            process_vm_writev(self.0, &[local], &[span(address, done..bytes.len())])
        })
    }

    pub(super) fn read_pieces(self, pieces: &[(u64, usize)], into: &mut [u8]) -> Result<(), Fault> {
        in_batches(pieces, |bytes, remote| {
            process_vm_readv(self.0, &mut [IoSliceMut::new(&mut into[bytes])], remote)
        })
    }

    pub(super) fn write_pieces(self, pieces: &[(u64, usize)], from: &[u8]) -> Result<(), Fault> {
        in_batches(pieces, |bytes, remote| {
            process_vm_writev(self.0, &[IoSlice::new(&from[bytes])], remote)
        })
    }

    /// Looks at both ends only, since to look at a page is to make it resident.
    pub(super) fn check(self, address: u64, len: u64) -> Result<(), Fault> {
        let Some(last) = len.checked_sub(1) else { return Ok(()) };
        let ends = [span(address, 0..1), span(address.wrapping_add(last), 0..1)];
        match process_vm_readv(self.0, &mut [IoSliceMut::new(&mut [0; 2])], &ends)? {
            2 => Ok(()),
            _ => Err(Fault::Unmapped),
        }
    }

    /// A digest of all that it can write but `ignored`, unless that is too much.
    pub(super) fn digest(self, ignored: Range<u64>) -> Option<Digest> {
        let maps = std::fs::read(format!("/proc/{}/maps", self.0)).ok()?;
        let writable = |line: &str| {
            let (start, rest) = line.split_once('-')?;
            let (end, _) = rest.split_once(' ').filter(|(_, modes)| modes.starts_with("rw"))?;
            Some(u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?)
        };
        let maps = String::from_utf8_lossy(&maps);
        let ranges =
            Vec::from_iter(maps.lines().filter(|it| !it.contains(MAILBOX)).filter_map(writable));
        if ranges.iter().map(|it| it.end - it.start).sum::<u64>() > DIGESTED_BYTES_MAX {
            return None;
        }
        ranges.into_iter().try_fold(Digest::default(), |digest, range| {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            self.read(range.start, &mut bytes).ok()?;
            let place =
                |address: u64| (address.clamp(range.start, range.end) - range.start) as usize;
            bytes[place(ignored.start)..place(ignored.end)].fill(0);
            Some(digest.with_bytes(&bytes))
        })
    }

    pub(super) fn get<T: Pod>(self, address: u64) -> Result<T, Fault> {
        let mut value = T::zeroed();
        self.read(address, bytemuck::bytes_of_mut(&mut value)).map(|()| value)
    }

    pub(super) fn set<T: Pod>(self, address: u64, value: T) -> Result<(), Fault> {
        self.write(address, bytemuck::bytes_of(&value))
    }

    /// The C string at `address`, or its first `most` bytes.
    pub(super) fn string(self, address: u64, most: usize) -> Result<Vec<u8>, Fault> {
        let mut string = Vec::new();
        while string.len() < most {
            // The page after its end may not be mapped.
            let at = address.wrapping_add(string.len() as u64);
            let mut piece = vec![0; (most - string.len()).min((PAGE - at % PAGE) as usize)];
            self.read(at, &mut piece)?;
            let end = memchr::memchr(0, &piece);
            string.extend(&piece[..end.unwrap_or(piece.len())]);
            if end.is_some() {
                break;
            }
        }
        Ok(string)
    }
}

#[cfg(test)]
mod tests {
    use nix::sys::signal::{Signal, kill};
    use nix::sys::wait::{WaitPidFlag, waitpid};

    use super::*;

    #[test]
    fn a_transfer_that_stops_short_goes_on_from_there() {
        let mut starts = Vec::new();
        let step = |done| {
            starts.push(done);
            Ok((5 << 30) - done).map(|left: usize| left.min(2_147_479_552))
        };
        assert_eq!(transfer(5 << 30, step), Ok(()));
        assert_eq!(starts, [0, 2_147_479_552, 4_294_959_104]);
    }

    #[test]
    fn a_digest_covers_every_writable_byte_that_is_not_ignored() {
        let mut child = std::process::Command::new("sleep").arg("60").spawn().unwrap();
        let pid = Pid::from_raw(child.id() as i32);
        kill(pid, Signal::SIGSTOP).unwrap();
        waitpid(pid, Some(WaitPidFlag::WUNTRACED)).unwrap();
        let memory = Memory(pid);
        let frame = procfs::process::Process::new(pid.as_raw()).unwrap().stat().unwrap().startstack;
        let is_noticed = |address: u64| {
            let before = memory.digest(frame - 8..frame).unwrap();
            memory.set(address, !memory.get::<u8>(address).unwrap()).unwrap();
            memory.digest(frame - 8..frame).unwrap() != before
        };
        let noticed = [frame - 9, frame - 8, frame - 1, frame].map(is_noticed);
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(noticed, [true, false, false, true]);
    }

    #[test]
    fn only_a_missing_page_counts_as_unmapped() {
        let failing = |cause| transfer(8, |done| if done == 0 { Ok(4) } else { Err(cause) });
        assert_eq!(failing(Errno::EFAULT), Err(Fault::Unmapped));
        assert_eq!(failing(Errno::EPERM), Err(Fault::Refused(Errno::EPERM)));
    }
}
