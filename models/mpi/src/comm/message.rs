//! Point-to-point messages: starting sends, and matching what arrives with receives.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use rankle_machine::host::{Payload, Process};
use rankle_machine::transport::{Counter, Endpoint};
use rankle_observation::{Buffer, CallId, ContextId, Envelope, Match, Observation, Rank, SendMode};
use rankle_sim_core::{Map, Probe, TaskId};

use super::wire::{MATCH_HEADER, Offer, Wire};
use super::{CollectiveSettings, Comm};
use crate::error::Result;
use crate::liberty::{Liberties, Liberty};
use crate::settings::{Fairness, Stack};
use crate::startup::Startup;

const UNEXPECTED: Probe = Probe::new("a message came before its receive");
const RENDEZVOUS: Probe = Probe::new("a message went by rendezvous");
/// A wildcard picks among the senders of so many messages, and looks no further.
const RIVALS_MAX: usize = 64;

pub(crate) const PROBES: [Probe; 2] = [UNEXPECTED, RENDEZVOUS];

/// Keeps the runtime's messages apart from the program's and from each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tag {
    User(u32),
    Barrier,
    /// A collective that runs in the progress engine. Several may be under way, so each has a number.
    Nonblocking(u32),
    Allreduce,
    Allgather,
    /// A collective that only moves data.
    Movement,
    /// An `MPI_Win_post` that found no free slot.
    Post,
}

/// What a receive got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The sender's rank in the communicator.
    pub source: u32,
    /// The message's tag.
    pub tag: u32,
    /// The message's length.
    pub bytes: u64,
}

pub(super) struct Message {
    pub(super) context: ContextId,
    pub(super) from: u32,
    pub(super) sender: Rank,
    pub(super) tag: Tag,
    pub(super) body: Body,
}

pub(super) enum Body {
    Eager(Payload),
    /// The data stays in the sender's buffer until the receiver asks for it.
    Rendezvous(Box<Offer>),
}

/// Which messages a receive takes. `None` is any sender, or any tag of the program's.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pattern {
    pub(crate) from: Option<u32>,
    pub(crate) tag: Option<Tag>,
}

/// A receive that has been posted. A message that is too long for it is cut short.
#[derive(Debug)]
pub(crate) struct Receive {
    context: ContextId,
    pattern: Pattern,
    /// The call that posted it, if the checkers follow those.
    call: Option<CallId>,
    /// Whether the program has promised that the message fills it.
    pub(crate) is_exact: bool,
    pub(crate) buffer: Buffer,
    pub(crate) status: OnceCell<Status>,
    pub(crate) done: Counter,
}

/// One rank's side of matching.
#[derive(Default)]
struct Queues {
    /// What its progress engine has taken in and no receive has matched.
    unmatched: VecDeque<Message>,
    posted: VecDeque<Rc<Receive>>,
}

/// The job's message layer.
pub(crate) struct Messaging {
    pub(crate) startup: Rc<Startup>,
    pub(super) collectives: CollectiveSettings,
    pub(crate) locks: Fairness,
    pub(crate) liberties: Liberties,
    pub(super) wire: Wire,
    queues: Vec<RefCell<Queues>>,
    contexts: Cell<u32>,
    /// The nonblocking collectives that wait for a message, by their number.
    waiting: RefCell<Map<(Rank, ContextId, u32), TaskId>>,
}

impl Messaging {
    pub(crate) fn new(
        startup: Rc<Startup>,
        stack: &Stack,
        liberties: Liberties,
        ranks: u32,
    ) -> Rc<Self> {
        let queues = (0..ranks).map(|_| RefCell::default()).collect();
        Rc::new_cyclic(|this| Self {
            startup,
            collectives: stack.collectives,
            locks: stack.locks,
            liberties,
            wire: Wire::new(this.clone()),
            queues,
            contexts: Cell::new(0),
            waiting: RefCell::default(),
        })
    }

    pub(super) fn new_context(&self) -> ContextId {
        ContextId(self.contexts.replace(self.contexts.get() + 1))
    }

    pub(super) fn arrive(&self, receiver: &Process, message: Message) {
        if let Tag::Nonblocking(number) = message.tag
            && let Some(task) =
                self.waiting.borrow_mut().swap_remove(&(receiver.rank(), message.context, number))
        {
            receiver.sim().wake(task);
        }
        let mut queues = self.queues[receiver.rank().index()].borrow_mut();
        let place = queues.posted.iter().position(|it| message.fits(it.context, it.pattern));
        match place.and_then(|place| queues.posted.remove(place)) {
            Some(receive) => message.deliver(&self.wire, receiver, receive, 0),
            None => queues.unmatched.push_back(message),
        }
    }
}

impl Message {
    fn fits(&self, context: ContextId, Pattern { from, tag }: Pattern) -> bool {
        self.context == context
            && from.is_none_or(|from| from == self.from)
            && tag.map_or(matches!(self.tag, Tag::User(_)), |tag| tag == self.tag)
    }

    fn into_internal(self) -> Payload {
        let Body::Eager(data) = self.body else { unreachable!("the runtime's messages are eager") };
        data
    }

    fn status(&self) -> Status {
        let bytes = match &self.body {
            Body::Eager(data) => data.len() as u64,
            Body::Rendezvous(offer) => offer.len,
        };
        let tag = if let Tag::User(tag) = self.tag { tag } else { 0 };
        Status { source: self.from, tag, bytes }
    }

    fn deliver(self, wire: &Wire, receiver: &Process, receive: Rc<Receive>, overtaken: usize) {
        receive.status.get_or_init(|| self.status());
        if let Tag::User(tag) = self.tag {
            let (context, from, to) = (self.context, self.sender, receiver.rank());
            let envelope = Envelope { context, from, to, tag };
            receiver.observe(Observation::Matched(Match {
                envelope,
                receive: receive.call,
                overtaken,
            }));
        }
        match self.body {
            Body::Eager(data) => receive.fill(receiver, &data),
            Body::Rendezvous(offer) => wire.accept(*offer, receive),
        }
    }
}

impl Receive {
    pub(super) fn fill(&self, receiver: &Process, data: &[u8]) {
        receiver.unpack(data, &self.buffer);
        self.done.complete(receiver.sim());
    }
}

impl Comm {
    fn queues(&self) -> &RefCell<Queues> {
        &self.0.messaging.queues[self.process().rank().index()]
    }

    fn take(&self, pattern: Pattern) -> Option<Message> {
        let unmatched = &mut self.queues().borrow_mut().unmatched;
        unmatched.remove(unmatched.iter().position(|it| it.fits(self.context(), pattern))?)
    }

    pub(crate) fn has_message(&self, pattern: Pattern) -> bool {
        self.queues().borrow().unmatched.iter().any(|it| it.fits(self.context(), pattern))
    }

    /// The place of a message that has come and fits `pattern`: the earliest of any one sender.
    fn choose(&self, pattern: Pattern) -> Option<usize> {
        let (unmatched, liberties) =
            (&self.queues().borrow().unmatched, &self.messaging().liberties);
        let mut places =
            (0..unmatched.len()).filter(|&place| unmatched[place].fits(self.context(), pattern));
        if pattern.from.is_some() || !liberties.allows(Liberty::AnySender) {
            return places.next();
        }
        let mut senders = Map::default();
        for place in places.take(RIVALS_MAX) {
            senders.entry(unmatched[place].from).or_insert(place);
        }
        senders
            .values()
            .nth(liberties.pick(Liberty::AnySender, self.process(), senders.len()))
            .copied()
    }

    /// A message that has come and fits `pattern`. It stays where it is.
    pub(crate) fn peek(&self, pattern: Pattern) -> Option<Status> {
        self.choose(pattern).map(|place| self.queues().borrow().unmatched[place].status())
    }

    /// Takes the message for a receive, and says how many with the same envelope it overtakes.
    fn take_for_receive(&self, pattern: Pattern) -> Option<(Message, usize)> {
        let first = self.choose(pattern)?;
        let (unmatched, liberties) =
            (&mut self.queues().borrow_mut().unmatched, &self.messaging().liberties);
        let same = Pattern { from: Some(unmatched[first].from), tag: Some(unmatched[first].tag) };
        let next = || {
            (first + 1..unmatched.len()).find(|&place| unmatched[place].fits(self.context(), same))
        };
        let second = self.hints().allow_overtaking.then(next).flatten();
        match second.filter(|_| liberties.takes(Liberty::WaivedGuarantee, self.process())) {
            Some(second) => Some((unmatched.remove(second)?, 1)),
            None => Some((unmatched.remove(first)?, 0)),
        }
    }

    /// Sends one of the runtime's own messages, always eagerly. It is `len` bytes on the wire.
    pub(crate) async fn send_internal(&self, to: u32, tag: Tag, len: u64, data: &[u8]) -> Result {
        self.send_through(self.connect(to, |_| true).await?, tag, len, data);
        Ok(())
    }

    /// The same, for a background task, which cannot look an address up.
    pub(super) fn send_through(&self, endpoint: Endpoint, tag: Tag, len: u64, data: &[u8]) {
        self.send_eager(endpoint, tag, len, Payload::from_slice(data));
    }

    /// Receives one of the runtime's own messages.
    pub(crate) async fn recv_internal(&self, from: u32, tag: Tag) -> Payload {
        let pattern = Pattern { from: Some(from), tag: Some(tag) };
        let mut message = self.take(pattern);
        if message.is_some() {
            UNEXPECTED.reach(self.process().sim());
        } else {
            let arrived = || {
                message = self.take(pattern);
                message.is_some()
            };
            self.process().progress_until(arrived).await;
        }
        message.expect("the wait ends when the message has come").into_internal()
    }

    /// The same, for a nonblocking collective's task. It goes on inside the rank's progress engine.
    pub(super) async fn recv_in_progress_engine(&self, from: u32, number: u32) -> Payload {
        let pattern = Pattern { from: Some(from), tag: Some(Tag::Nonblocking(number)) };
        let (process, sim) = (self.process(), self.process().sim());
        loop {
            if let Some(message) = self.take(pattern) {
                return message.into_internal();
            }
            let task = sim.current().expect("a collective runs in a task");
            self.0
                .messaging
                .waiting
                .borrow_mut()
                .insert((process.rank(), self.context(), number), task);
            sim.park().await;
            process.turn().await;
        }
    }

    /// Takes one of the runtime's own messages from any rank, if one has come. Returns its sender.
    pub(crate) fn try_recv_internal(&self, tag: Tag) -> Option<u32> {
        self.take(Pattern { from: None, tag: Some(tag) }).map(|message| message.from)
    }

    /// Starts a send. The counter drains once `buffer` may be used again.
    pub(crate) async fn start_send(
        &self,
        buffer: &Buffer,
        to: u32,
        tag: u32,
        mode: SendMode,
    ) -> Result<Counter> {
        let (endpoint, len) = (self.connect(to, |_| true).await?, buffer.layout.len());
        let sent = Counter::default();
        if mode != SendMode::Synchronous
            && len.saturating_add(MATCH_HEADER) <= endpoint.capabilities().eager_limit
            && !self.holds_send_back()
        {
            self.send_eager(endpoint, Tag::User(tag), len, self.process().pack(buffer));
        } else {
            RENDEZVOUS.reach(self.process().sim());
            self.offer(endpoint, Tag::User(tag), buffer, &sent);
        }
        Ok(sent)
    }

    fn holds_send_back(&self) -> bool {
        let is_held = self.messaging().liberties.takes(Liberty::UnbufferedSend, self.process());
        if is_held {
            self.process().premise(|| {
                "does not buffer the message, so the send waits for its receive".into()
            });
        }
        is_held
    }

    pub(crate) fn post_receive(
        &self,
        buffer: Buffer,
        pattern: Pattern,
        call: Option<CallId>,
    ) -> Rc<Receive> {
        let (status, done) = Default::default();
        let (context, is_exact) = (self.context(), self.hints().exact_length);
        let receive = Rc::new(Receive { context, pattern, call, is_exact, buffer, status, done });
        receive.done.add();
        if let Some((message, overtaken)) = self.take_for_receive(pattern) {
            UNEXPECTED.reach(self.process().sim());
            message.deliver(&self.0.messaging.wire, self.process(), receive.clone(), overtaken);
        } else {
            let posted = &mut self.queues().borrow_mut().posted;
            // Most ranks never have a second, and there may be a million ranks.
            posted.reserve_exact(usize::from(posted.capacity() == 0));
            posted.push_back(receive.clone());
        }
        receive
    }
}
