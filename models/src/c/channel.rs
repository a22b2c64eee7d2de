//! The messages between rankle and the shim. The other end is `models/c/shim.c`.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use nix::sys::socket::{AddressFamily, SockFlag, SockType, socketpair};
use rankle_sim_core::Time;

pub(super) const MARK: &str = "rankle MPI shim, protocol 1";

const NAME_BYTES: usize = 40;
const ARGUMENTS_MAX: usize = 13;
const REQUEST_BYTES: usize = NAME_BYTES + 8 * (2 + ARGUMENTS_MAX);

/// A call that a process makes. Any bytes are one, since a wild store may have made them.
pub(super) struct Request {
    name: [u8; NAME_BYTES],
    /// The address that it returns to.
    pub(super) site: u64,
    /// The address of four words that a callback's arguments may point to.
    pub(super) scratch: i64,
    pub(super) arguments: [i64; ARGUMENTS_MAX],
}

pub(super) enum Reply<'a> {
    Return(&'a [i64]),
    /// Calls the function at this address, with up to six arguments.
    Callback(i64, &'a [i64]),
}

/// Why no request came.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Silence {
    Closed,
    TimedOut,
}

impl Request {
    fn decode(bytes: &[u8; REQUEST_BYTES]) -> Self {
        let words = bytes[NAME_BYTES..].as_chunks().0;
        let word = |index: usize| i64::from_ne_bytes(words[index]);
        Self {
            name: std::array::from_fn(|index| bytes[index]),
            site: word(0) as u64,
            scratch: word(1),
            arguments: std::array::from_fn(|index| word(2 + index)),
        }
    }

    pub(super) fn name(&self) -> &str {
        let name = std::ffi::CStr::from_bytes_until_nul(&self.name).ok();
        name.and_then(|name| name.to_str().ok()).unwrap_or_default()
    }
}

pub(super) struct Channel(pub(super) UnixStream);

impl Channel {
    /// One that waits up to `limit` for each request, and its other end.
    pub(super) fn pair(limit: Time) -> io::Result<(Self, OwnedFd)> {
        // A reader of a stream would also be woken each time that its own message is read.
        let (ours, theirs) =
            socketpair(AddressFamily::Unix, SockType::SeqPacket, None, SockFlag::SOCK_CLOEXEC)?;
        let channel = Self(ours.into());
        channel.set_limit(limit).map(|()| (channel, theirs))
    }

    pub(super) fn set_limit(&self, limit: Time) -> io::Result<()> {
        self.0.set_read_timeout(Some(Duration::from_nanos(limit.as_ns())))
    }

    pub(super) fn receive(&self) -> Result<Request, Silence> {
        let mut bytes = [0; REQUEST_BYTES];
        match (&self.0).read_exact(&mut bytes) {
            Ok(()) => Ok(Request::decode(&bytes)),
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => Err(Silence::TimedOut),
            Err(_) => Err(Silence::Closed),
        }
    }

    /// Lets the process run, until its next request.
    pub(super) fn resume(&self, reply: Reply<'_>) -> Result<Request, Silence> {
        let (callback, values) = match reply {
            Reply::Return(values) => (0, values),
            Reply::Callback(function, values) => (function, values),
        };
        let mut words = [[0; 8]; 7];
        words
            .iter_mut()
            .zip([callback].iter().chain(values))
            .for_each(|(word, value)| *word = value.to_ne_bytes());
        (&self.0).write_all(words.as_flattened()).map_err(|_| Silence::Closed)?;
        self.receive()
    }
}
