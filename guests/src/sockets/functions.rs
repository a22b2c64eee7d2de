//! The C library's socket calls.

use bytemuck::{Pod, Zeroable};
use rankle_observation::Address;
use rankle_sim_core::Time;

use super::Sockets;
use crate::client::{Client, Ptr, Served, failure, interface};

/// The start of a `sockaddr_in`. The port is in the network's byte order.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SocketAddress {
    family: u16,
    port: u16,
    host: [u8; 4],
    zeros: [u8; 8],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PollFd {
    fd: i32,
    events: i16,
    revents: i16,
}

/// An address and a length.
type Iovec = [u64; 2];

/// The start of a `msghdr`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MessageHeader {
    name: [u64; 2],
    buffers: Ptr<Iovec>,
    count: u64,
}

interface! {
    Sockets, |this, client|

    socket(fd: i32, domain: i32) => {
        if domain != libc::AF_INET {
            return failure(libc::EAFNOSUPPORT);
        }
        this.open.borrow_mut().insert(fd, this.ports.create(client.process().rank()));
        Ok(0)
    };
    bind(fd: i32, address: Ptr<SocketAddress>)
        => this.bind(this.get(fd)?, u16::from_be(address.read(client)?.port));
    listen(fd: i32) => {
        this.get(fd)?.backlog.borrow_mut().get_or_insert_default();
        Ok(0)
    };
    connect(fd: i32, address: Ptr<SocketAddress>)
        => this.connect(client, &*this.get(fd)?, u16::from_be(address.read(client)?.port)).await;
    accept(listener: i32, fd: i32, address: Ptr<SocketAddress>, len: Ptr<u32>) => {
        let listener = this.get(listener)?;
        this.look_at(client, "accept", &listener).await?;
        let Some(number) = listener.backlog.borrow_mut().as_mut().and_then(|it| it.pop_front()) else {
            return failure(libc::EAGAIN);
        };
        this.open.borrow_mut().insert(fd, this.ports.socket(number));
        this.give_peer_address(client, fd, address, len)
    };
    getsockname(fd: i32, address: Ptr<SocketAddress>, len: Ptr<u32>)
        => give_address(client, this.get(fd)?.port.get(), address, len);
    getpeername(fd: i32, address: Ptr<SocketAddress>, len: Ptr<u32>)
        => this.give_peer_address(client, fd, address, len);
    // No option changes anything here, and `SO_ERROR` is always 0.
    setsockopt() => Ok(0);
    getsockopt(_fd: i32, _level: i32, _name: i32, value: Ptr<u8>, len: Ptr<u32>)
        => value.write_all(client, &vec![0; len.read(client)?.min(256) as usize]).map(|()| 0);

    read(fd: i32, buffer: u64, len: u64) => this.read(client, fd, &[[buffer, len]], 0).await;
    recv(fd: i32, buffer: u64, len: u64, flags: i32)
        => this.read(client, fd, &[[buffer, len]], flags).await;
    readv(fd: i32, buffers: Ptr<Iovec>, count: u32)
        => this.read(client, fd, &buffers.read_all(client, count.into())?, 0).await;
    recvmsg(fd: i32, message: Ptr<MessageHeader>, flags: i32)
        => this.read(client, fd, &buffers_of(client, message)?, flags).await;
    write(fd: i32, buffer: Address, len: u64)
        => this.write(client, fd, &client.bytes(buffer, len)?).await;
    send(fd: i32, buffer: Address, len: u64)
        => this.write(client, fd, &client.bytes(buffer, len)?).await;
    writev(fd: i32, buffers: Ptr<Iovec>, count: u32)
        => this.write(client, fd, &gather(client, &buffers.read_all(client, count.into())?)?).await;
    sendmsg(fd: i32, message: Ptr<MessageHeader>)
        => this.write(client, fd, &gather(client, &buffers_of(client, message)?)?).await;
    poll(fds: Ptr<PollFd>, count: u64, milliseconds: i32)
        => this.poll(client, fds, count, milliseconds).await;

    shutdown(fd: i32) => {
        this.shut_down(&*this.get(fd)?);
        Ok(0)
    };
    close(fd: i32) => {
        this.open.borrow_mut().swap_remove(&fd).iter().for_each(|socket| this.shut_down(socket));
        Ok(0)
    };
}

fn buffers_of(client: &Client, message: Ptr<MessageHeader>) -> Served<Vec<Iovec>> {
    let MessageHeader { buffers, count, .. } = message.read(client)?;
    buffers.read_all(client, count)
}

fn gather(client: &Client, buffers: &[Iovec]) -> Served<Vec<u8>> {
    let pieces = buffers.iter().map(|&[base, len]| client.bytes(Address(base), len));
    Ok(pieces.collect::<Served<Vec<_>>>()?.concat())
}

fn give_address(client: &Client, port: u16, into: Ptr<SocketAddress>, len: Ptr<u32>) -> Served {
    if !into.is_null() {
        let address = SocketAddress {
            family: libc::AF_INET as u16,
            port: port.to_be(),
            host: [127, 0, 0, 1],
            zeros: [0; 8],
        };
        let bytes = bytemuck::bytes_of(&address);
        client.store(into.address(), &bytes[..bytes.len().min(len.read(client)? as usize)])?;
        len.write(client, bytes.len() as u32)?;
    }
    Ok(0)
}

impl Sockets {
    fn give_peer_address(
        &self,
        client: &Client,
        fd: i32,
        into: Ptr<SocketAddress>,
        len: Ptr<u32>,
    ) -> Served {
        match self.get(fd)?.peer.get() {
            Some(&(_, peer)) => give_address(client, self.ports.socket(peer).port.get(), into, len),
            None => failure(libc::ENOTCONN),
        }
    }

    async fn read(&self, client: &Client, fd: i32, buffers: &[Iovec], flags: i32) -> Served {
        let socket = self.get(fd)?;
        if !self.look_at(client, "recv", &socket).await? {
            return failure(libc::EAGAIN);
        }
        let (mut received, mut done) = (socket.received.borrow_mut(), 0);
        for &[base, len] in buffers {
            let left = &received.make_contiguous()[done..];
            let piece = &left[..left.len().min(len as usize)];
            client.store(Address(base), piece)?;
            done += piece.len();
        }
        if flags & libc::MSG_PEEK == 0 {
            received.drain(..done);
        }
        client.note_progress();
        Ok(done as i64)
    }

    /// The shim has filled in the events of the real descriptors.
    async fn poll(
        &self,
        client: &Client,
        list: Ptr<PollFd>,
        count: u64,
        milliseconds: i32,
    ) -> Served {
        let (mut fds, start) = (list.read_all(client, count)?, client.guest.now());
        let mut count_ready = || {
            for fd in &mut fds {
                if let Some(socket) = self.open.borrow().get(&fd.fd) {
                    let states = [
                        (socket.is_readable(), libc::POLLIN),
                        (socket.peer.get().is_some(), libc::POLLOUT),
                    ];
                    fd.revents =
                        states.iter().filter(|it| it.0).map(|it| it.1).sum::<i16>() & fd.events;
                }
            }
            fds.iter().filter(|fd| fd.revents != 0).count() as i64
        };
        let limit = u64::try_from(milliseconds).ok().map(|it| Time::from_us(1000 * it));
        let ready = loop {
            client.poll("poll", || Ok(self.ports.collect() | (count_ready() > 0))).await?;
            let ready = count_ready();
            if ready > 0 || limit.is_some_and(|limit| client.guest.now() - start >= limit) {
                break ready;
            }
        };
        list.write_all(client, &fds).map(|()| ready)
    }
}
