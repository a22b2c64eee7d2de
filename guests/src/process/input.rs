//! Standard input. It is read only when a rank wants it, and kept so that every run gets the same.

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::rc::Rc;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::unistd::{pipe2, read};

use super::error::{Attempt, HostError};
use super::packet::retry;
use crate::sys;

const BYTES_MAX: usize = 1 << 30;
const CHUNK_BYTES: usize = 1 << 20;

static SPOOL: Mutex<Spool> = Mutex::new(Spool { bytes: Vec::new(), has_ended: false });

/// What a rank reads.
#[derive(Clone)]
pub enum Input {
    /// This process's standard input.
    Inherited,
    /// This text.
    Text(Rc<str>),
}

/// A file without a name, at the start of `text`.
pub(super) fn file_of(text: &str) -> io::Result<File> {
    let file = File::from(memfd_create(c"input", MFdFlags::MFD_CLOEXEC)?);
    file.write_all_at(text.as_bytes(), 0).map(|()| file)
}

struct Spool {
    bytes: Vec<u8>,
    has_ended: bool,
}

fn spool() -> MutexGuard<'static, Spool> {
    SPOOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether any rank has read something of this process's standard input.
pub fn has_taken_input() -> bool {
    !spool().bytes.is_empty()
}

impl Spool {
    /// Takes what is there, without waiting for more.
    fn fetch(&mut self) -> Result<(), HostError> {
        let stdin = io::stdin();
        let mut ready = [PollFd::new(stdin.as_fd(), PollFlags::POLLIN)];
        if self.has_ended || retry(|| poll(&mut ready, PollTimeout::ZERO)) == Ok(0) {
            return Ok(());
        }
        let mut chunk = vec![0; CHUNK_BYTES];
        let len = retry(|| read(&stdin, &mut chunk)).to("read standard input")?;
        self.bytes.extend(&chunk[..len]);
        self.has_ended = len == 0;
        if self.bytes.len() > BYTES_MAX {
            let limit = BYTES_MAX >> 30;
            return Err(HostError::Limit(format!(
                "standard input is past the limit of {limit} GiB; have the program open a file"
            )));
        }
        Ok(())
    }
}

/// The pipe that one rank reads the input from.
pub(super) struct Feed {
    pipe: File,
    sent: usize,
}

/// How far a feed has come.
#[derive(PartialEq, Eq)]
pub(super) enum Flow {
    Open,
    /// There will be no more, or nobody reads it.
    Ended,
}

impl Feed {
    /// One, and the rank's end of it.
    pub(super) fn new() -> io::Result<(Self, OwnedFd)> {
        let (theirs, ours) = pipe2(OFlag::O_CLOEXEC)?;
        fcntl(&ours, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok((Self { pipe: ours.into(), sent: 0 }, theirs))
    }

    /// Writes what fits.
    pub(super) fn pump(&mut self) -> Flow {
        let spool = spool();
        while self.sent < spool.bytes.len() {
            match self.pipe.write(&spool.bytes[self.sent..]) {
                Ok(len) => self.sent += len,
                Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => return Flow::Ended,
                Err(_) => return Flow::Open,
            }
        }
        if spool.has_ended { Flow::Ended } else { Flow::Open }
    }

    pub(super) fn has_begun(&self) -> bool {
        self.sent > 0
    }

    pub(super) fn has_backlog(&self) -> bool {
        self.sent < spool().bytes.len()
    }

    /// Takes more input, if the rank has read all that there was. Returns whether it has something
    /// to pump.
    pub(super) fn refill(&self) -> Result<bool, HostError> {
        let mut spool = spool();
        let is_drained = sys::unread_bytes(self.pipe.as_fd()).to("look into a pipe")? == 0;
        if is_drained && self.sent == spool.bytes.len() {
            spool.fetch()?;
        }
        Ok(is_drained && (spool.has_ended || self.sent < spool.bytes.len()))
    }

    pub(super) fn is(&self, file: &Metadata) -> bool {
        self.pipe.metadata().is_ok_and(|it| (it.dev(), it.ino()) == (file.dev(), file.ino()))
    }
}

impl AsFd for Feed {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pipe.as_fd()
    }
}
