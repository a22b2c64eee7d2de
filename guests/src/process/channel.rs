//! rankle's end of the channel to the shim. The other end is `guests/c/shim.c`.

use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use bytemuck::{Zeroable, bytes_of, bytes_of_mut};
use nix::unistd::Pid;
use rankle_sim_core::Digest;

use super::packet::Socket;
use super::wire::{Letter, Response};

/// What a process that has made a call does next.
pub enum Reply<'a> {
    /// It returns this from the call.
    Return(i64),
    /// The same, and until its next call it logs its accesses to these ranges.
    ReturnAndWatch(i64, &'a [Range<u64>]),
    /// It calls the function at this address with up to 13 arguments, and sends the result as a
    /// request named `return`.
    Callback(i64, &'a [i64]),
}

impl Reply<'_> {
    pub(super) fn digest(&self) -> u64 {
        let (first, rest) = match *self {
            Self::Return(value) | Self::ReturnAndWatch(value, _) => (value, &[][..]),
            Self::Callback(function, arguments) => (!function, arguments),
        };
        Digest::default().with(first as u64).with_bytes(bytemuck::cast_slice(rest)).into()
    }

    pub(super) fn response(&self) -> Response {
        let mut response = Response::zeroed();
        match *self {
            Self::Return(value) => response.values[0] = value,
            Self::ReturnAndWatch(value, ranges) => {
                let bounds =
                    ranges.iter().flat_map(|range| [range.start.max(1) as i64, range.end as i64]);
                let values = response.values.iter_mut();
                values.zip([value].into_iter().chain(bounds)).for_each(|(word, new)| *word = new);
            }
            Self::Callback(function, arguments) => {
                response.callback = function;
                response.values[..arguments.len()].copy_from_slice(arguments);
            }
        }
        response
    }
}

pub(super) struct Channel(pub(super) Socket);

impl Channel {
    pub(super) fn pair() -> io::Result<(Self, OwnedFd)> {
        Socket::pair().map(|(ours, theirs)| (Self(ours), theirs))
    }

    /// The next request, unless the other end is closed.
    pub(super) fn receive(&self) -> io::Result<Option<Letter>> {
        let mut letter = Letter::zeroed();
        Ok(self.0.receive_bytes(bytes_of_mut(&mut letter))?.then_some(letter))
    }

    /// The same with its sender, until the socket is told to forget those.
    pub(super) fn receive_with_sender(&self) -> io::Result<Option<(Letter, Pid)>> {
        let mut letter = Letter::zeroed();
        let Some(packet) = self.0.receive(bytes_of_mut(&mut letter))? else { return Ok(None) };
        let sender = packet.sender.ok_or_else(|| io::Error::other("a message has no sender"))?;
        Ok(Some((letter, sender)))
    }

    /// A process that has died does not get it, and its end shows at the next `receive`.
    pub(super) fn reply(&self, response: &Response) -> io::Result<()> {
        match self.0.send(bytes_of(response), &[]) {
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
