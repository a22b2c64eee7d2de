//! TCP sockets of a real library, on the machine's TCP.
//!
//! Every node has the address 127.0.0.1, and a port is unique in the job. Connecting takes no round
//! trip, buffers have no limit, and what one call writes arrives whole.

mod functions;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use rankle_machine::transport::{
    CompletionEntry, CompletionQueue, Endpoint, Message, TransportKind,
};
use rankle_observation::Rank;
use rankle_sim_core::{Digest, Map};

use crate::client::{Client, Halt, Served, failure};

const FIRST_EPHEMERAL_PORT: u16 = 32_768;

/// The sockets of a job.
#[derive(Default)]
pub(crate) struct Ports {
    /// A segment names its socket by its place here.
    sockets: RefCell<Vec<Rc<Socket>>>,
    bound: RefCell<Map<u16, Rc<Socket>>>,
    arrivals: CompletionQueue,
}

struct Socket {
    number: u64,
    owner: Rank,
    port: Cell<u16>,
    /// The connections that wait to be accepted, if it listens.
    backlog: RefCell<Option<VecDeque<u64>>>,
    /// The way to its other end, and the number of that.
    peer: OnceCell<(Endpoint, u64)>,
    received: RefCell<VecDeque<u8>>,
    is_peer_done: Cell<bool>,
    is_done: Cell<bool>,
}

/// What a segment does, in the second word of its header. Any other value connects that socket.
const DATA: u64 = u64::MAX;
const FIN: u64 = u64::MAX - 1;

/// One rank's sockets, by descriptor.
pub(crate) struct Sockets {
    ports: Rc<Ports>,
    open: RefCell<Map<i32, Rc<Socket>>>,
}

impl Ports {
    fn create(&self, owner: Rank) -> Rc<Socket> {
        let mut sockets = self.sockets.borrow_mut();
        let (port, backlog, peer, received, is_peer_done, is_done) = Default::default();
        let number = sockets.len() as u64;
        sockets.push(Rc::new(Socket {
            number,
            owner,
            port,
            backlog,
            peer,
            received,
            is_peer_done,
            is_done,
        }));
        sockets[number as usize].clone()
    }

    fn socket(&self, number: u64) -> Rc<Socket> {
        self.sockets.borrow()[number as usize].clone()
    }

    /// Takes in the segments that a pass of the progress engine has brought. Returns whether any has.
    fn collect(&self) -> bool {
        let mut is_any = false;
        while let Some(CompletionEntry::Received(_, Message { header: [to, what], payload, .. })) =
            self.arrivals.read()
        {
            let socket = self.socket(to);
            match what {
                DATA => socket.received.borrow_mut().extend(payload),
                FIN => socket.is_peer_done.set(true),
                connection => {
                    socket.backlog.borrow_mut().iter_mut().for_each(|it| it.push_back(connection))
                }
            }
            is_any = true;
        }
        is_any
    }

    fn send(&self, endpoint: &Endpoint, header: [u64; 2], bytes: &[u8]) {
        let message = Message::new(header, bytes.into()).with_wire_bytes(bytes.len() as u64);
        endpoint.clone().send(message, &self.arrivals);
    }
}

impl Socket {
    fn is_readable(&self) -> bool {
        let has_connection = self.backlog.borrow().as_ref().is_some_and(|it| !it.is_empty());
        has_connection || !self.received.borrow().is_empty() || self.is_peer_done.get()
    }
}

impl Sockets {
    pub(crate) fn new(ports: &Rc<Ports>) -> Self {
        Self { ports: ports.clone(), open: RefCell::default() }
    }

    fn get(&self, fd: i32) -> Served<Rc<Socket>> {
        self.open.borrow().get(&fd).cloned().ok_or(Halt::BadPointer)
    }

    fn bind(&self, socket: Rc<Socket>, port: u16) -> Served {
        let mut bound = self.ports.bound.borrow_mut();
        let mut choices = if port == 0 { FIRST_EPHEMERAL_PORT..=u16::MAX } else { port..=port };
        let Some(port) = choices.find(|port| !bound.contains_key(port)) else {
            return failure(libc::EADDRINUSE);
        };
        socket.port.set(port);
        bound.insert(port, socket);
        Ok(0)
    }

    async fn connect(&self, client: &Client, socket: &Socket, port: u16) -> Served {
        let listener = self
            .ports
            .bound
            .borrow()
            .get(&port)
            .filter(|it| it.backlog.borrow().is_some())
            .cloned();
        let (network, is_tcp) = (client.machine().network(), |kind| kind == TransportKind::Tcp);
        let way = listener
            .and_then(|it| Some((network.endpoint(client.process(), it.owner, is_tcp)?, it)));
        let Some((endpoint, listener)) = way else { return failure(libc::ECONNREFUSED) };
        let other_end = self.ports.create(listener.owner);
        other_end.port.set(port);
        other_end.peer.get_or_init(|| (endpoint.reversed(), socket.number));
        if socket.peer.set((endpoint.clone(), other_end.number)).is_err() {
            return failure(libc::EISCONN);
        }
        client.note_with_callers(|| format!("connects a socket to {}", listener.owner))?;
        self.ports.send(&endpoint, [listener.number, other_end.number], &[]);
        client.process().settle().await;
        failure(libc::EINPROGRESS)
    }

    /// Makes progress unless `socket` is readable, and says whether it is then.
    async fn look_at(
        &self,
        client: &Client,
        function: &'static str,
        socket: &Socket,
    ) -> Served<bool> {
        if !socket.is_readable() {
            client.poll(function, || Ok(self.ports.collect())).await?;
        }
        Ok(socket.is_readable())
    }

    async fn write(&self, client: &Client, fd: i32, bytes: &[u8]) -> Served {
        let socket = self.get(fd)?;
        let Some((endpoint, peer)) = socket.peer.get().filter(|_| !socket.is_done.get()) else {
            return failure(if socket.is_done.get() { libc::EPIPE } else { libc::ENOTCONN });
        };
        let to = endpoint.peer().rank();
        client
            .note_with_callers(|| format!("writes {} bytes to its socket to {to}", bytes.len()))?;
        self.ports.send(endpoint, [*peer, DATA], bytes);
        client.process().settle().await;
        client.note_transfer(Digest::default().with(client.guest.now().as_ps())).await;
        Ok(bytes.len() as i64)
    }

    fn shut_down(&self, socket: &Socket) {
        if let Some((endpoint, peer)) = socket.peer.get().filter(|_| !socket.is_done.replace(true))
        {
            self.ports.send(endpoint, [*peer, FIN], &[]);
        }
        socket.backlog.take();
    }
}
