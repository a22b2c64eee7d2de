//! Point-to-point messages: eager up to the transport's limit, and by rendezvous beyond it.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use super::{CollectiveSettings, Comm};
use crate::error::{ErrorClass, Result, require};
use crate::host::Payload;
use crate::observation::{Buffer, ContextId, Probe};
use crate::startup::Startup;
use crate::transport::{Counter, Endpoint, Traffic};

const MATCH_HEADER: u64 = 16;

/// Keeps the runtime's messages apart from the program's and from each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tag {
    User(u32),
    Barrier,
    Allreduce,
    Allgather,
    /// An `MPI_Win_post` that found no free slot.
    Post,
}

struct Message {
    context: ContextId,
    from: u32,
    tag: Tag,
    body: Body,
}

enum Body {
    Eager(Payload),
    /// The data stays in the sender's buffer until the receiver asks for it.
    Rendezvous(Box<(Endpoint, Buffer, Counter)>),
}

/// The job's message layer.
pub(crate) struct Messaging {
    pub(crate) startup: Rc<Startup>,
    pub(super) collectives: CollectiveSettings,
    /// For each rank, what its progress engine has taken in and no receive has matched.
    unmatched: Vec<RefCell<VecDeque<Message>>>,
    contexts: Cell<u32>,
}

impl Messaging {
    pub(crate) fn new(startup: Rc<Startup>, collectives: CollectiveSettings, ranks: u32) -> Self {
        let unmatched = (0..ranks).map(|_| RefCell::default()).collect();
        Self { startup, collectives, unmatched, contexts: Cell::new(0) }
    }

    pub(super) fn new_context(&self) -> ContextId {
        ContextId(self.contexts.replace(self.contexts.get() + 1))
    }
}

impl Comm {
    fn dispatch(&self, endpoint: &Endpoint, tag: Tag, bytes: u64, body: Body) {
        let message = Message { context: self.context(), from: self.rank(), tag, body };
        let (messaging, to) = (self.0.messaging.clone(), endpoint.route.to.rank());
        if !messaging.startup.speak_alike(self.process().rank(), to) {
            return self
                .process()
                .premise(|| format!("sends {to} a message that its PML will never take"));
        }
        let arrival = endpoint.send(MATCH_HEADER + bytes, Traffic::Matched);
        self.process().sim().spawn(async move {
            arrival.await;
            messaging.unmatched[to.index()].borrow_mut().push_back(message);
        });
    }

    fn take(&self, wanted: impl Fn(u32, Tag) -> bool) -> Option<Message> {
        let mut unmatched = self.0.messaging.unmatched[self.process().rank().index()].borrow_mut();
        let matches = |it: &Message| it.context == self.context() && wanted(it.from, it.tag);
        let place = unmatched.iter().position(matches)?;
        unmatched.remove(place)
    }

    async fn next_message(&self, wanted: impl Fn(u32, Tag) -> bool) -> Message {
        if let Some(message) = self.take(&wanted) {
            Probe::Unexpected.reach(self.process().sim());
            return message;
        }
        loop {
            let mut found = None;
            let mut arrived = || {
                found = self.take(&wanted);
                found.is_some()
            };
            self.process().progress_until(&mut arrived).await;
            if let Some(message) = found {
                return message;
            }
        }
    }

    /// Sends one of the runtime's own messages, always eagerly. It is `len` bytes on the wire.
    pub(crate) async fn tell(&self, to: u32, tag: Tag, len: u64, data: &[u8]) -> Result {
        let endpoint = self.connect(to, |_| true).await?;
        self.dispatch(&endpoint, tag, len, Body::Eager(Payload::from_slice(data)));
        Ok(())
    }

    /// Receives one of the runtime's own messages.
    pub(crate) async fn hear(&self, from: u32, tag: Tag) -> Payload {
        match self.next_message(|sender, its_tag| (sender, its_tag) == (from, tag)).await.body {
            Body::Eager(data) => data,
            Body::Rendezvous(_) => Payload::new(),
        }
    }

    /// Takes one of the runtime's own messages from any rank, if one has come. Returns its sender.
    pub(crate) fn overhear(&self, tag: Tag) -> Option<u32> {
        self.take(|_, its_tag| its_tag == tag).map(|message| message.from)
    }

    /// Returns once `buffer` may be used again.
    pub(crate) async fn send(&self, buffer: &Buffer, to: u32, tag: u32) -> Result {
        let (endpoint, len) = (self.connect(to, |_| true).await?, buffer.layout.len());
        if MATCH_HEADER + len <= endpoint.capabilities().eager_limit {
            self.dispatch(&endpoint, Tag::User(tag), len, Body::Eager(self.process().pack(buffer)));
            return Ok(());
        }
        Probe::Rendezvous.reach(self.process().sim());
        let sent = Counter::default();
        sent.add();
        let offer = Box::new((endpoint.clone(), buffer.clone(), sent.clone()));
        self.dispatch(&endpoint, Tag::User(tag), 0, Body::Rendezvous(offer));
        self.process().progress_until(|| sent.is_drained()).await;
        Ok(())
    }

    /// Returns the sender, the tag and the number of bytes received. A wildcard is `None`.
    pub(crate) async fn receive(
        &self,
        buffer: &Buffer,
        from: Option<u32>,
        tag: Option<u32>,
    ) -> Result<(u32, u32, u64)> {
        let user_tag = |its_tag| match its_tag {
            Tag::User(its_tag) => Some(its_tag).filter(|&its| tag.is_none_or(|tag| tag == its)),
            _ => None,
        };
        let wanted =
            |sender, tag| from.is_none_or(|from| from == sender) && user_tag(tag).is_some();
        let message = self.next_message(wanted).await;
        let len = match &message.body {
            Body::Eager(data) => data.len() as u64,
            Body::Rendezvous(offer) => offer.1.layout.len(),
        };
        require(len <= buffer.layout.len(), ErrorClass::Truncate, || {
            format!("a message of {len} bytes does not fit a buffer of {}", buffer.layout.len())
        })?;
        match message.body {
            Body::Eager(data) => self.process().unpack(&data, buffer),
            Body::Rendezvous(offer) => self.pull(*offer, buffer.clone()).await,
        }
        Ok((message.from, user_tag(message.tag).unwrap_or_default(), len))
    }

    async fn pull(&self, (endpoint, source, sent): (Endpoint, Buffer, Counter), into: Buffer) {
        let received = Counter::default();
        received.add();
        let done = received.clone();
        self.process().sim().spawn(async move {
            endpoint.reversed().send(MATCH_HEADER, Traffic::ActiveMessage).await;
            let (sender, receiver) = (&endpoint.route.from, &endpoint.route.to);
            let data = sender.pack(&source);
            sent.complete(sender.sim());
            endpoint.send(data.len() as u64, Traffic::ActiveMessage).await;
            receiver.unpack(&data, &into);
            done.complete(receiver.sim());
        });
        self.process().progress_until(|| received.is_drained()).await;
    }
}
