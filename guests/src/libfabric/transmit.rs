//! Sends, reads, writes and atomics: from libfabric's flags to the NIC's terms.

use std::cell::Cell;
use std::rc::Rc;

use bytemuck::Zeroable;
use rankle_machine::host::{AccessError, Atomic, Block, Location, RemoteKey};
use rankle_machine::transport::{self, Action, Completion, Counter, Order, Terms, TransportKind};
use rankle_observation::{Address, Element, Operation, ReduceOp, load_integer};
use rankle_sim_core::Digest;

use super::abi::*;
use super::info::{ATOMIC_ORDERS, MESSAGE_BYTES_MAX};
use super::objects::Endpoint;
use super::{Message, Provider, Transfer, TransferKind};
use crate::client::{Attempt, Client, Ptr, Served, failure, unserved};

const ATOMICS_MAX: u64 = 256;

/// Where a call's flags come from.
#[derive(Clone, Copy)]
pub(super) enum Flags {
    /// The endpoint's.
    Usual,
    /// The endpoint's, but its data is copied at once and it gets no entry in a queue.
    Inject,
    Given(u64),
}

/// What every call that transmits has.
#[derive(Clone, Copy)]
pub(super) struct Post {
    ep: Fid,
    to: u64,
    context: u64,
    flags: Flags,
}

pub(super) struct Remote {
    pub(super) address: u64,
    pub(super) key: u64,
}

/// `count` elements at each address. One that the call does not have is 0.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Atomics {
    pub(super) datatype: i32,
    pub(super) op: i32,
    pub(super) count: u64,
    pub(super) operands: u64,
    pub(super) compares: u64,
    pub(super) results: u64,
}

/// A call's operation. It is over when each of its parts is.
pub(super) struct Posted {
    endpoint: Rc<Endpoint>,
    peer: Rc<Endpoint>,
    nic: transport::Endpoint,
    flags: u64,
    entry: Cell<Entry>,
    parts_left: Cell<u64>,
    attempt: Cell<Attempt>,
}

/// One request to the NIC.
pub(super) struct Part {
    of: Rc<Posted>,
    /// Where an atomic's old value goes, how wide it is, and for whom.
    result: Option<(Address, usize, Option<Rc<Operation>>)>,
}

impl Post {
    pub(super) fn usual(ep: Fid, to: u64, context: u64) -> Self {
        Self::new(ep, to, context, Flags::Usual)
    }

    pub(super) fn inject(ep: Fid, to: u64) -> Self {
        Self::new(ep, to, 0, Flags::Inject)
    }

    pub(super) fn new(ep: Fid, to: u64, context: u64, flags: Flags) -> Self {
        Self { ep, to, context, flags }
    }
}

impl Posted {
    fn end_part(&self) {
        self.parts_left.update(|parts| parts - 1);
        if self.parts_left.get() == 0 {
            self.endpoint.transmit.report(self.entry.get(), self.flags);
        }
    }

    /// With no flag for it, a completion means that the peer's NIC has the data.
    fn terms(&self) -> Terms {
        let mut terms = Terms::new(match self.flags {
            flags if flags & (FI_DELIVERY_COMPLETE | FI_COMMIT_COMPLETE) != 0 => {
                Completion::Delivery
            }
            flags if flags & (FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE) == FI_INJECT_COMPLETE => {
                Completion::Inject
            }
            _ => Completion::Transmit,
        });
        let orders = self.endpoint.orders;
        // The first nine flags are in the order of this list.
        let general = (0..).zip(Order::ALL).map(|(bit, order)| (1 << bit, order));
        let of_rma = [
            (FI_ORDER_RMA_RAR, Order::ReadAfterRead),
            (FI_ORDER_RMA_RAW, Order::ReadAfterWrite),
            (FI_ORDER_RMA_WAR, Order::WriteAfterRead),
            (FI_ORDER_RMA_WAW, Order::WriteAfterWrite),
        ];
        terms.orders =
            general.chain(of_rma).filter(|it| orders & it.0 != 0).map(|it| it.1).collect();
        terms.keeps_atomics_in_order = orders & ATOMIC_ORDERS != 0;
        terms.is_fence = self.flags & FI_FENCE != 0;
        terms
    }
}

impl Message {
    /// Tells its sender, if that has asked, that `receiver` has matched it. The word takes no time.
    pub(super) fn note_match(&self, receiver: &Client) {
        if let Some(send) = &self.awaited {
            send.end_part();
            receiver.process().peer(send.endpoint.owner).wake();
        }
    }
}

impl Provider {
    fn begin(&self, client: &Client, post: Post, kind: u64) -> Served<Rc<Posted>> {
        let endpoint = self.endpoint(post.ep)?;
        let peer = self.directory.endpoints.borrow()[endpoint.name_of(post.to)? as usize].clone();
        let side = &endpoint.transmit;
        let flags = match post.flags {
            Flags::Usual => side.completed(side.usual_flags),
            Flags::Inject => side.usual_flags & !FI_COMPLETION | FI_INJECT,
            Flags::Given(flags) => side.completed(flags),
        };
        if flags & FI_TRIGGER != 0
            || kind & FI_SEND == 0 && flags & (FI_REMOTE_CQ_DATA | FI_MATCH_COMPLETE) != 0
        {
            return unserved(format!("with the flags {flags:#x}"));
        }
        let is_nic = |kind| kind == TransportKind::Rdma;
        let nic = client.machine().network().endpoint(client.process(), peer.owner, is_nic);
        let entry = Cell::new(Entry { op_context: post.context, flags: kind, ..Entry::zeroed() });
        let nic = nic.expect("a real library's machine has the NIC");
        let (parts_left, attempt) = (Cell::new(0), Cell::new(Attempt::First));
        Ok(Rc::new(Posted { endpoint, peer, nic, flags, entry, parts_left, attempt }))
    }

    fn issue(
        &self,
        part: Part,
        terms: &Rc<Terms>,
        request: (Action, Location),
        operation: Option<&Rc<Operation>>,
    ) {
        let number = self.parts_posted.replace(self.parts_posted.get() + 1);
        part.of.parts_left.update(|parts| parts + 1);
        part.of.nic.post_on_terms(terms, request, operation, &self.completions, number);
        self.parts.borrow_mut().insert(number, part);
    }

    /// Lets the time of posting pass. A call with no data has had no part, and is over.
    async fn end(&self, client: &Client, posted: &Posted, what: Digest) -> Served {
        if posted.parts_left.get() == 0 {
            posted.endpoint.transmit.report(posted.entry.get(), posted.flags);
        }
        client.process().settle().await;
        let what = what.with(posted.peer.name).with(posted.entry.get().flags);
        posted.attempt.set(client.note_transfer(what).await);
        Ok(0)
    }

    pub(super) fn finish_part(
        &self,
        client: &Client,
        number: u64,
        outcome: Result<u64, AccessError>,
    ) {
        let Part { of, result } =
            self.parts.borrow_mut().swap_remove(&number).expect("a part ends once");
        let process = client.process();
        match (outcome, result) {
            (Ok(old), Some((address, width, operation))) => {
                let place = Location::Application(process.rank(), address);
                process.write(&place, &old.to_le_bytes()[..width], operation.as_deref());
            }
            (Ok(_), None) => {}
            (Err(cause), _) => {
                process.premise(|| {
                    format!("is told that {}'s NIC refused a transfer: {cause}", of.peer.owner)
                });
                of.entry.update(|entry| Entry {
                    err: libc::EACCES,
                    prov_errno: libc::EACCES,
                    ..entry
                });
            }
        }
        if of.attempt.get() == Attempt::First {
            client.note_progress();
        }
        of.end_part();
    }

    pub(super) async fn send(
        &self,
        client: &Client,
        post: Post,
        buffers: Vec<Iovec>,
        tag: Option<u64>,
        data: Option<u64>,
    ) -> Served {
        let kind = if tag.is_some() { FI_TAGGED } else { FI_MSG };
        let posted = self.begin(client, post, kind | FI_SEND)?;
        let len = buffers.iter().fold(0, |len: u64, it| len.saturating_add(it.iov_len));
        if len > MESSAGE_BYTES_MAX {
            return failure(libc::EMSGSIZE);
        }
        let pieces = buffers.iter().map(|it| client.bytes(Address(it.iov_base), it.iov_len));
        let (bytes, rank) = (pieces.collect::<Served<Vec<_>>>()?.concat(), client.process().rank());
        let source = match buffers[..] {
            [whole] if posted.flags & FI_INJECT == 0 => {
                Location::Application(rank, Address(whole.iov_base))
            }
            _ => Block::holding(rank, &bytes).word(0, "copy of a send").into(),
        };
        let (to, mailbox) = (posted.peer.clone(), &posted.peer.mailbox);
        client.note_with_callers(|| format!("posts a send of {len} bytes to {}", to.owner))?;
        let flags = kind | data.map_or(0, |_| FI_REMOTE_CQ_DATA);
        let (tag, data, room) = (tag.unwrap_or(0), data.unwrap_or(0), Block::new(to.owner, len));
        let request = (Action::Put(source, len), room.word(0, "receive queue").into());
        let awaited = (posted.flags & FI_MATCH_COMPLETE != 0).then(|| posted.clone());
        posted.parts_left.set(awaited.is_some().into());
        let message =
            Message { to, from: posted.endpoint.name, flags, tag, data, bytes: room, len, awaited };
        let number = mailbox.sent.replace(mailbox.sent.get() + 1);
        mailbox.messages.borrow_mut().insert(number, message);
        let mut terms = posted.terms();
        terms.arrival = Some(Counter::reporting_to(&mailbox.arrivals, number));
        self.issue(Part { of: posted.clone(), result: None }, &Rc::new(terms), request, None);
        // Bytes may hold addresses, which differ between hosts, so each send counts as a new one.
        self.end(client, &posted, Digest::default().with(number)).await
    }

    /// A key that the peer does not have is left for its NIC to refuse.
    fn locate(&self, posted: &Posted, remote: &Remote) -> (Address, RemoteKey) {
        let region = self.directory.regions.borrow().get(&(posted.peer.owner, remote.key)).copied();
        let (key, origin) = region.unwrap_or((RemoteKey(0), 0));
        (Address(origin.wrapping_add(remote.address)), key)
    }

    /// `direction` is `FI_READ` or `FI_WRITE`.
    pub(super) async fn rma(
        &self,
        client: &Client,
        post: Post,
        direction: u64,
        buffers: Vec<Iovec>,
        remote: Remote,
    ) -> Served {
        let (posted, process) = (self.begin(client, post, FI_RMA | direction)?, client.process());
        let (terms, target) = (Rc::new(posted.terms()), posted.peer.owner);
        let (mut address, key) = self.locate(&posted, &remote);
        for Iovec { iov_base, iov_len: len } in buffers.into_iter().filter(|it| it.iov_len > 0) {
            client.require_mapped(Address(iov_base), len)?;
            let (kind, deed) = match direction {
                FI_READ => (TransferKind::Read, "read of"),
                _ => (TransferKind::Write, "write of"),
            };
            client.note_with_callers(|| format!("posts a {deed} {len} bytes on {target}"))?;
            let transfer =
                Transfer { kind, target, remote: address, local: Some(Address(iov_base)), len };
            let operation = (self.attribution)(&transfer);
            let local = Location::Application(process.rank(), Address(iov_base));
            let action = match kind {
                TransferKind::Read => Action::Get(local, len),
                _ if posted.flags & FI_INJECT == 0 => Action::Put(local, len),
                _ => {
                    let copy = Block::holding(
                        process.rank(),
                        &process.read(&local, len, operation.as_deref()),
                    );
                    Action::Put(copy.word(0, "copy of a write").into(), len)
                }
            };
            let request = (action, Location::Registered(target, address, key));
            self.issue(
                Part { of: posted.clone(), result: None },
                &terms,
                request,
                operation.as_ref(),
            );
            address = address + len;
        }
        self.end(client, &posted, Digest::default().with(address.0)).await
    }

    pub(super) async fn rma_message(
        &self,
        client: &Client,
        ep: Fid,
        direction: u64,
        msg: MsgRma,
        flags: u64,
    ) -> Served {
        let [there] = msg.rma_iov.read_all(client, msg.rma_iov_count)?[..] else {
            return unserved("with more than one remote buffer");
        };
        let (post, remote) = (
            Post::new(ep, msg.addr, msg.context, Flags::Given(flags)),
            Remote { address: there.addr, key: there.key },
        );
        self.rma(client, post, direction, msg.msg_iov.read_all(client, msg.iov_count)?, remote)
            .await
    }

    /// Each element is an atomic of its own.
    pub(super) async fn atomics(
        &self,
        client: &Client,
        post: Post,
        atomics: Atomics,
        remote: Remote,
    ) -> Served {
        let Some((element, op)) =
            atomic_kind(atomics.datatype, atomics.op).filter(|_| atomics.count <= ATOMICS_MAX)
        else {
            return failure(libc::EOPNOTSUPP);
        };
        let posted = self.begin(
            client,
            post,
            FI_ATOMIC | if atomics.results == 0 { FI_WRITE } else { FI_READ },
        )?;
        let (terms, target, width) = (Rc::new(posted.terms()), posted.peer.owner, element.size());
        let (start, key) = self.locate(&posted, &remote);
        let mut what = Digest::default().with(start.0);
        for offset in (0..atomics.count).map(|nth| nth * width) {
            let value = |base: u64| {
                client.bytes(Address(base) + offset, width).map(|it| load_integer(&it) as u64)
            };
            let operand = if op == Some(ReduceOp::NoOp) { 0 } else { value(atomics.operands)? };
            let (atomic, kind) = match op {
                None => (
                    Atomic::CompareSwap(element, value(atomics.compares)?, operand),
                    TransferKind::Fetch,
                ),
                Some(op @ ReduceOp::NoOp) => (Atomic::Reduce(element, op, 0), TransferKind::Fetch),
                Some(op) => (Atomic::Reduce(element, op, operand), TransferKind::Update),
            };
            client.note_with_callers(|| format!("posts a {atomic} on {target}"))?;
            let address = start + offset;
            let operation = (self.attribution)(&Transfer {
                kind,
                target,
                remote: address,
                local: None,
                len: width,
            });
            let result = (atomics.results != 0)
                .then(|| (Address(atomics.results) + offset, width as usize, operation.clone()));
            let request = (Action::Atomic(atomic), Location::Registered(target, address, key));
            self.issue(Part { of: posted.clone(), result }, &terms, request, operation.as_ref());
            what = what.with(operand);
        }
        self.end(client, &posted, what).await
    }

    /// `others` are the lists of values to compare with and of results, each with its length.
    pub(super) async fn atomic_message(
        &self,
        client: &Client,
        ep: Fid,
        msg: MsgAtomic,
        others: [(Ptr<Iovec>, u64); 2],
        flags: u64,
    ) -> Served {
        let only = |(list, count): (Ptr<Iovec>, u64)| match list.read_all(client, count)?[..] {
            [] => Ok(0),
            [buffer] => Ok(buffer.iov_base),
            _ => unserved("with more than one buffer"),
        };
        let [there] = msg.rma_iov.read_all(client, msg.rma_iov_count)?[..] else {
            return unserved("with more than one remote buffer");
        };
        let (operands, compares, results) =
            (only((msg.msg_iov, msg.iov_count))?, only(others[0])?, only(others[1])?);
        let atomics = Atomics {
            datatype: msg.datatype,
            op: msg.op,
            count: there.len,
            operands,
            compares,
            results,
        };
        let post = Post::new(ep, msg.addr, msg.context, Flags::Given(flags));
        self.atomics(client, post, atomics, Remote { address: there.addr, key: there.key }).await
    }
}

fn element_of(datatype: i32) -> Option<Element> {
    Some(match datatype {
        FI_INT8 => Element::Char,
        FI_UINT8 => Element::UnsignedChar,
        FI_INT16 => Element::Short,
        FI_UINT16 => Element::UnsignedShort,
        FI_INT32 => Element::Int,
        FI_UINT32 => Element::Unsigned,
        FI_INT64 => Element::Long,
        FI_UINT64 => Element::UnsignedLong,
        FI_FLOAT => Element::Float,
        FI_DOUBLE => Element::Double,
        _ => return None,
    })
}

/// The element and the reduction, if the NIC has that atomic. A compare-and-swap has no reduction.
fn atomic_kind(datatype: i32, op: i32) -> Option<(Element, Option<ReduceOp>)> {
    let element = element_of(datatype)?;
    let is_integer = ![Element::Float, Element::Double].contains(&element);
    let op = match op {
        FI_MIN => ReduceOp::Min,
        FI_MAX => ReduceOp::Max,
        FI_SUM => ReduceOp::Sum,
        FI_PROD => ReduceOp::Prod,
        FI_ATOMIC_READ => ReduceOp::NoOp,
        FI_ATOMIC_WRITE => ReduceOp::Replace,
        _ if !is_integer => return None,
        FI_LOR => ReduceOp::Lor,
        FI_LAND => ReduceOp::Land,
        FI_LXOR => ReduceOp::Lxor,
        FI_BOR => ReduceOp::Bor,
        FI_BAND => ReduceOp::Band,
        FI_BXOR => ReduceOp::Bxor,
        FI_CSWAP => return Some((element, None)),
        _ => return None,
    };
    Some((element, Some(op)))
}

pub(super) fn atomic_width(datatype: i32) -> u64 {
    element_of(datatype).map_or(0, Element::size)
}

/// The most elements in one call, or 0 if the NIC has no such atomic.
pub(super) fn atomic_count(datatype: i32, op: i32) -> u64 {
    atomic_kind(datatype, op).map_or(0, |_| ATOMICS_MAX)
}
