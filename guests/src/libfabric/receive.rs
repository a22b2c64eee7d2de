//! Receives, and their matching with the messages that have come.

use std::collections::VecDeque;

use bytemuck::Zeroable;
use rankle_machine::host::Location;
use rankle_observation::Address;

use super::abi::*;
use super::objects::Endpoint;
use super::{Message, Provider};
use crate::client::{Client, Served, unserved};

#[derive(Default)]
pub(super) struct Inbox {
    posted: VecDeque<Receive>,
    unexpected: VecDeque<Message>,
    /// Those that a peek has reserved, each with its context.
    claimed: Vec<(u64, Message)>,
    /// A buffer for many messages is given back when it has less room than this.
    pub(super) multi_receive_min: u64,
}

pub(super) struct Receive {
    buffers: Vec<Iovec>,
    /// `FI_MSG` or `FI_TAGGED`.
    kind: u64,
    source: u64,
    tag: u64,
    ignored: u64,
    context: u64,
    flags: u64,
}

impl Receive {
    pub(super) fn untagged(buffers: Vec<Iovec>, source: u64, context: u64) -> Self {
        Self { buffers, kind: FI_MSG, source, tag: 0, ignored: 0, context, flags: 0 }
    }

    pub(super) fn tagged(self, tag: u64, ignored: u64) -> Self {
        Self { kind: FI_TAGGED, tag, ignored, ..self }
    }

    fn takes(&self, message: &Message) -> bool {
        self.kind & message.flags != 0
            && (self.tag ^ message.tag) & !self.ignored == 0
            && [FI_ADDR_UNSPEC, message.from].contains(&self.source)
    }

    fn entry(&self, message: &Message) -> Entry {
        let Message { flags, len, data, tag, .. } = *message;
        Entry {
            op_context: self.context,
            flags: FI_RECV | flags,
            len,
            data,
            tag,
            ..Entry::zeroed()
        }
    }

    fn failure(&self, err: i32) -> Entry {
        Entry { op_context: self.context, flags: FI_RECV | self.kind, err, ..Entry::zeroed() }
    }
}

impl Provider {
    pub(super) fn receive(
        &self,
        client: &Client,
        ep: Fid,
        mut receive: Receive,
        flags: Option<u64>,
    ) -> Served {
        let endpoint = self.endpoint(ep)?;
        if receive.buffers.len() > 1 {
            return unserved("with more than one buffer");
        }
        let is_directed =
            endpoint.capabilities & FI_DIRECTED_RECV != 0 && receive.source != FI_ADDR_UNSPEC;
        receive.flags = endpoint.receive.completed(flags.unwrap_or(endpoint.receive.usual_flags));
        let is_claim = receive.flags & (FI_PEEK | FI_CLAIM) == FI_CLAIM;
        receive.source = if is_directed && !is_claim {
            endpoint.name_of(receive.source)?
        } else {
            FI_ADDR_UNSPEC
        };
        if receive.flags & FI_PEEK != 0 {
            endpoint.peek(client, &receive);
        } else if is_claim {
            endpoint.claim(client, receive)?;
        } else {
            endpoint.post(client, receive)?;
        }
        Ok(0)
    }
}

impl Endpoint {
    fn post(&self, client: &Client, mut receive: Receive) -> Served<()> {
        let mut inbox = self.inbox.borrow_mut();
        while let Some(place) = inbox.unexpected.iter().position(|it| receive.takes(it)) {
            let message = inbox.unexpected.remove(place).expect("it was just found");
            if self.deliver(client, &mut receive, &message, inbox.multi_receive_min)? {
                return Ok(());
            }
        }
        inbox.posted.push_back(receive);
        Ok(())
    }

    /// Matches a message that has come, or keeps it for a later receive.
    pub(super) fn take_in(&self, client: &Client, message: Message) -> Served<()> {
        let inbox = &mut *self.inbox.borrow_mut();
        let Some(place) = inbox.posted.iter().position(|it| it.takes(&message)) else {
            inbox.unexpected.push_back(message);
            return Ok(());
        };
        if self.deliver(client, &mut inbox.posted[place], &message, inbox.multi_receive_min)? {
            inbox.posted.remove(place);
        }
        Ok(())
    }

    fn peek(&self, client: &Client, receive: &Receive) {
        let mut inbox = self.inbox.borrow_mut();
        let Some(place) = inbox.unexpected.iter().position(|it| receive.takes(it)) else {
            return self.receive.report(receive.failure(libc::ENOMSG), FI_COMPLETION);
        };
        self.receive.report(receive.entry(&inbox.unexpected[place]), FI_COMPLETION);
        if receive.flags & (FI_CLAIM | FI_DISCARD) != 0 {
            let message = inbox.unexpected.remove(place).expect("it was just found");
            match receive.flags & FI_DISCARD {
                0 => inbox.claimed.push((receive.context, message)),
                _ => message.note_match(client),
            }
        }
    }

    fn claim(&self, client: &Client, mut receive: Receive) -> Served<()> {
        let claimed =
            self.inbox.borrow_mut().claimed.extract_if(.., |it| it.0 == receive.context).next();
        match claimed {
            None => self.receive.report(receive.failure(libc::ENOMSG), FI_COMPLETION),
            Some((_, message)) if receive.flags & FI_DISCARD != 0 => {
                message.note_match(client);
                self.receive.report(receive.entry(&message), receive.flags);
            }
            Some((_, message)) => drop(self.deliver(client, &mut receive, &message, 0)?),
        }
        Ok(())
    }

    pub(super) fn cancel(&self, context: u64) -> Served {
        let posted = &mut self.inbox.borrow_mut().posted;
        if let Some(receive) =
            posted.iter().position(|it| it.context == context).and_then(|it| posted.remove(it))
        {
            self.receive.report(receive.failure(libc::ECANCELED), FI_COMPLETION);
        }
        Ok(0)
    }

    /// Returns whether the receive is used up.
    fn deliver(
        &self,
        client: &Client,
        receive: &mut Receive,
        message: &Message,
        room_min: u64,
    ) -> Served<bool> {
        let (mut entry, mut nothing) = (receive.entry(message), Iovec::zeroed());
        let buffer = receive.buffers.first_mut().unwrap_or(&mut nothing);
        if message.len > buffer.iov_len {
            (entry.len, entry.olen, entry.err) =
                (buffer.iov_len, message.len - buffer.iov_len, FI_ETRUNC);
        }
        let bytes =
            client.process().read(&Location::from(message.bytes.word(0, "")), entry.len, None);
        client.store(Address(buffer.iov_base), &bytes)?;
        entry.buf = buffer.iov_base;
        (buffer.iov_base, buffer.iov_len) =
            (buffer.iov_base + entry.len, buffer.iov_len - entry.len);
        let is_used_up = receive.flags & FI_MULTI_RECV == 0 || buffer.iov_len < room_min.max(1);
        entry.flags |= if is_used_up { receive.flags & FI_MULTI_RECV } else { 0 };
        self.receive.report(entry, receive.flags);
        message.note_match(client);
        Ok(is_used_up)
    }
}
