//! The descriptors that rankle was started with, as in `7<input` or `<(command)`.
//!
//! Through one of those a program would change a real file, or drain a pipe that the next run needs.
//! So where files are private, the keeper puts a substitute at each one's number.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::resource::Resource;
use nix::unistd::dup2;

use super::area::DEVICES;
use crate::host::soft_limit;
use crate::sys;

/// A file that is open for both reading and writing is copied for each run, up to this size.
const COPY_BYTES_MAX: u64 = 16 << 20;

/// One that is still the real thing.
pub(super) struct Inherited {
    file: File,
    /// By which the sandbox may reach the same file.
    path: Option<PathBuf>,
}

pub(super) struct Substitute {
    file: File,
    offset: u64,
    kind: Kind,
}

enum Kind {
    /// The same file, as the sandbox has it.
    Reopened,
    /// The same for a folder, which ties it to the first run's overlay.
    Folder,
    /// A file in memory, which starts each run with these bytes.
    Copy(Vec<u8>),
    /// Nothing can stand for it. It holds one byte, and any peer none, so that a use shows.
    Decoy(Option<UnixStream>),
}

/// Must be called before the root folder changes.
pub(super) fn find() -> io::Result<Vec<Inherited>> {
    let open = fs::read_dir("/proc/self/fd")?.flatten();
    let numbers = Vec::from_iter(open.filter_map(|it| it.file_name().to_str()?.parse().ok()));
    let inherited = numbers.into_iter().filter(|&it| it > 2).filter_map(sys::own_inherited);
    let with_path = |file: OwnedFd| {
        let path = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).ok();
        Inherited { file: file.into(), path: path.filter(|it| it.is_absolute()) }
    };
    // No substitute can take a number past the host's limit, so such a one is closed.
    let limit = soft_limit(Resource::RLIMIT_NOFILE).unwrap_or(u64::MAX);
    Ok(inherited.filter(|it| (it.as_raw_fd() as u64) < limit).map(with_path).collect())
}

impl Inherited {
    pub(super) fn substitute(mut self) -> io::Result<Substitute> {
        let flags = OFlag::from_bits_retain(fcntl(&self.file, FcntlArg::F_GETFL)?);
        let offset = self.file.stream_position().unwrap_or(0);
        let (other, kind) = self.choose(flags)?;
        let mut number = OwnedFd::from(self.file);
        dup2(other, &mut number)?;
        let substitute = Substitute { file: number.into(), offset, kind };
        substitute.reset().map(|_| substitute)
    }

    fn choose(&self, flags: OFlag) -> io::Result<(OwnedFd, Kind)> {
        let (facts, mode) = (self.file.metadata()?, flags & OFlag::O_ACCMODE);
        let can_reopen = |path: &&PathBuf| {
            facts.is_file() || facts.is_dir() || DEVICES.iter().any(|it| path.as_os_str() == *it)
        };
        if mode == OFlag::O_RDONLY
            && let Some(Ok(again)) = self.path.as_ref().filter(can_reopen).map(File::open)
        {
            return Ok((again.into(), if facts.is_dir() { Kind::Folder } else { Kind::Reopened }));
        }
        let is_small = facts.is_file() && facts.len() <= COPY_BYTES_MAX;
        if mode == OFlag::O_WRONLY || is_small {
            let mut bytes = vec![0; if mode == OFlag::O_WRONLY { 0 } else { facts.len() as usize }];
            self.file.read_exact_at(&mut bytes, 0)?;
            let copy = memfd_create(c"inherited", MFdFlags::MFD_CLOEXEC)?;
            fcntl(&copy, FcntlArg::F_SETFL(flags & OFlag::O_APPEND))?;
            return Ok((copy, Kind::Copy(bytes)));
        }
        // Only a pipe can be opened again through `/dev/fd`, and only a socket goes both ways.
        if mode == OFlag::O_RDONLY {
            let (decoy, mut peer) = io::pipe()?;
            return peer.write_all(b"\n").map(|()| (decoy.into(), Kind::Decoy(None)));
        }
        let (decoy, mut peer) = UnixStream::pair()?;
        peer.write_all(b"\n")?;
        peer.shutdown(std::net::Shutdown::Write)?;
        decoy.set_nonblocking(true)?;
        Ok((decoy.into(), Kind::Decoy(Some(peer))))
    }
}

impl Substitute {
    pub(super) fn number(&self) -> RawFd {
        self.file.as_raw_fd()
    }

    pub(super) fn is_decoy(&self) -> bool {
        matches!(self.kind, Kind::Decoy(_))
    }

    pub(super) fn is_used_decoy(&self) -> bool {
        let Kind::Decoy(peer) = &self.kind else { return false };
        let holds = |end, count| sys::unread_bytes(end).is_ok_and(|it| it == count);
        !holds(self.file.as_fd(), 1) || peer.as_ref().is_some_and(|it| !holds(it.as_fd(), 0))
    }

    /// Undoes a run. Returns whether it can serve another.
    pub(super) fn reset(&self) -> io::Result<bool> {
        match &self.kind {
            Kind::Reopened => {}
            Kind::Copy(bytes) => {
                self.file.set_len(0).and_then(|()| self.file.write_all_at(bytes, 0))?
            }
            Kind::Folder => return Ok(false),
            Kind::Decoy(_) => return Ok(!self.is_used_decoy()),
        }
        // A terminal has no position.
        let _ = (&self.file).seek(SeekFrom::Start(self.offset));
        Ok(true)
    }
}
