//! Sockets that carry whole messages, with descriptors and the sender's pid.

use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::sys::socket::{
    AddressFamily, ControlMessage, ControlMessageOwned, MsgFlags, SockFlag, SockType,
    UnixCredentials, recv, recvmsg, send, sendmsg, setsockopt, socketpair, sockopt,
};
use nix::unistd::Pid;

use crate::sys;

const DESCRIPTORS_MAX: usize = 2;

pub(super) struct Socket(OwnedFd);

pub(super) struct Packet {
    pub(super) len: usize,
    /// As the receiver's namespace numbers it. Only the first end of a pair is told.
    pub(super) sender: Option<Pid>,
    pub(super) descriptors: Vec<OwnedFd>,
}

impl Socket {
    pub(super) fn pair() -> io::Result<(Self, OwnedFd)> {
        // A reader of a stream would also be woken each time that its own message is read.
        let (ours, theirs) =
            socketpair(AddressFamily::Unix, SockType::SeqPacket, None, SockFlag::SOCK_CLOEXEC)?;
        setsockopt(&ours, sockopt::PassCred, &true)?;
        Ok((Self(ours), theirs))
    }

    pub(super) fn send(&self, bytes: &[u8], descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        assert!(descriptors.len() <= DESCRIPTORS_MAX);
        let (socket, flags) = (self.0.as_raw_fd(), MsgFlags::MSG_NOSIGNAL);
        if descriptors.is_empty() {
            retry(|| send(socket, bytes, flags))?;
        } else {
            let descriptors = Vec::from_iter(descriptors.iter().map(AsRawFd::as_raw_fd));
            let (data, rights) = ([IoSlice::new(bytes)], [ControlMessage::ScmRights(&descriptors)]);
            retry(|| sendmsg::<()>(socket, &data, &rights, flags, None))?;
        }
        Ok(())
    }

    /// Stops telling who has sent each message, which has a cost.
    pub(super) fn forget_senders(&self) -> io::Result<()> {
        Ok(setsockopt(&self.0, sockopt::PassCred, &false)?)
    }

    /// Waits for the next message, and takes its bytes alone. Returns whether there was one.
    pub(super) fn receive_bytes(&self, into: &mut [u8]) -> io::Result<bool> {
        match retry(|| recv(self.0.as_raw_fd(), into, MsgFlags::empty())) {
            Ok(0) | Err(Errno::ECONNRESET) => Ok(false),
            Ok(_) => Ok(true),
            Err(cause) => Err(cause.into()),
        }
    }

    /// Waits for the next message. There is none once the other end is closed.
    pub(super) fn receive(&self, into: &mut [u8]) -> io::Result<Option<Packet>> {
        let mut space = nix::cmsg_space!(UnixCredentials, [RawFd; DESCRIPTORS_MAX]);
        let received = retry(|| {
            let (mut data, flags) = ([IoSliceMut::new(into)], MsgFlags::MSG_CMSG_CLOEXEC);
            let message = recvmsg::<()>(self.0.as_raw_fd(), &mut data, Some(&mut space), flags)?;
            let mut packet = Packet { len: message.bytes, sender: None, descriptors: Vec::new() };
            for extra in message.cmsgs()? {
                match extra {
                    ControlMessageOwned::ScmCredentials(sender) => {
                        packet.sender = Some(Pid::from_raw(sender.pid()));
                    }
                    ControlMessageOwned::ScmRights(descriptors) => {
                        packet.descriptors.extend(descriptors.into_iter().map(sys::own));
                    }
                    _ => {}
                }
            }
            Ok(packet)
        });
        match received {
            Ok(packet) => Ok((packet.len > 0).then_some(packet)),
            // The other end was closed with a message unread.
            Err(Errno::ECONNRESET) => Ok(None),
            Err(cause) => Err(cause.into()),
        }
    }
}

impl From<OwnedFd> for Socket {
    fn from(socket: OwnedFd) -> Self {
        Self(socket)
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Makes a call again for as long as signals interrupt it.
pub(super) fn retry<T>(mut call: impl FnMut() -> nix::Result<T>) -> nix::Result<T> {
    loop {
        match call() {
            Err(Errno::EINTR) => {}
            result => return result,
        }
    }
}
