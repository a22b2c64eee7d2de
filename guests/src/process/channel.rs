//! The messages between rankle and the shim. The other end is `guests/c/shim.c`.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use nix::unistd::Pid;

use super::packet::Socket;

/// A program's file holds this, and its shim's first message has it as its name.
pub(super) const MARK: &str = "rankle MPI shim, protocol 2";

const NAME_BYTES: usize = 40;
const ARGUMENTS_MAX: usize = 13;
const REQUEST_BYTES: usize = NAME_BYTES + 8 * (2 + ARGUMENTS_MAX);

/// A call that a process makes. Any bytes are one, since a wild store may have made them.
pub struct Request {
    name: [u8; NAME_BYTES],
    /// The address that it returns to.
    pub site: u64,
    /// The address of four words that a callback's arguments may point to.
    pub scratch: i64,
    /// Its arguments, and zeros after them.
    pub arguments: [i64; ARGUMENTS_MAX],
}

/// What a process that has made a call does next.
pub enum Reply<'a> {
    /// It returns this from the call.
    Return(i64),
    /// It calls the function at this address with up to six arguments, and sends the result as a
    /// request named `return`.
    Callback(i64, &'a [i64]),
}

/// A function of the shim's that rankle calls back.
#[derive(Debug, Clone, Copy)]
pub enum Helper {
    /// `calloc` of so many bytes.
    Allocate,
    /// `free`.
    Free,
    /// Maps so many bytes of the file that [`Job::send_file`](super::Job::send_file) has sent.
    MapFile,
    /// `munmap`.
    Unmap,
    /// `fflush` of every stream.
    FlushOutput,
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

    /// The function that was called. It is empty if the bytes are no name.
    pub fn name(&self) -> &str {
        let name = std::ffi::CStr::from_bytes_until_nul(&self.name).ok();
        name.and_then(|name| name.to_str().ok()).unwrap_or_default()
    }
}

pub(super) struct Channel(pub(super) Socket);

impl Channel {
    pub(super) fn pair() -> io::Result<(Self, OwnedFd)> {
        Socket::pair().map(|(ours, theirs)| (Self(ours), theirs))
    }

    /// The next request, unless the other end is closed.
    pub(super) fn receive(&self) -> io::Result<Option<Request>> {
        let mut bytes = [0; REQUEST_BYTES];
        Ok(self.0.receive_bytes(&mut bytes)?.then(|| Request::decode(&bytes)))
    }

    /// The same with its sender, until the socket is told to forget those.
    pub(super) fn receive_with_sender(&self) -> io::Result<Option<(Request, Pid)>> {
        let mut bytes = [0; REQUEST_BYTES];
        let Some(packet) = self.0.receive(&mut bytes)? else { return Ok(None) };
        let sender = packet.sender.ok_or_else(|| io::Error::other("a message has no sender"))?;
        Ok(Some((Request::decode(&bytes), sender)))
    }

    /// A process that has died does not get it, and its end shows at the next `receive`.
    pub(super) fn reply(&self, reply: &Reply<'_>) -> io::Result<()> {
        let mut words = [0; 7];
        match *reply {
            Reply::Return(value) => words[1] = value,
            Reply::Callback(function, arguments) => {
                words[0] = function;
                words[1..=arguments.len()].copy_from_slice(arguments);
            }
        }
        match self.0.send(bytemuck::cast_slice(&words), &[]) {
            Err(cause) if is_closed(&cause) => Ok(()),
            sent => sent,
        }
    }
}

fn is_closed(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
