//! Point-to-point messages: starting sends, and matching what arrives with receives.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use rankle_machine::host::{Payload, Process};
use rankle_machine::transport::{Counter, Endpoint};
use rankle_observation::{
    Buffer, CallId, ContextId, Envelope, Group, Match, Observation, Rank, SendMode,
};
use rankle_sim_core::{Map, Probe, TaskId, Time};

use super::queue::{Keyed, Place, Queue, Queues};
use super::wire::{MATCH_HEADER, Offer, Offered, Wire};
use super::{CollectiveSettings, Comm};
use crate::error::Result;
use crate::liberty::{Liberties, Liberty};
use crate::settings::{Fairness, Stack};
use crate::startup::Startup;

type HeldMessages = BTreeMap<u64, (Rank, Message)>;

const UNEXPECTED: Probe = Probe::new("a message came before its receive");
const RENDEZVOUS: Probe = Probe::new("a message went by rendezvous");
/// A wildcard picks among the senders of so many messages, and looks no further.
const RIVALS_MAX: usize = 64;

pub(crate) const PROBES: [Probe; 2] = [UNEXPECTED, RENDEZVOUS];

/// Keeps the runtime's messages apart from the program's and from each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Pattern {
    pub(crate) from: Option<u32>,
    pub(crate) tag: Option<Tag>,
}

/// A receive that has been posted. A message that is too long for it is cut short.
#[derive(Debug)]
pub(crate) struct Receive {
    context: ContextId,
    pattern: Pattern,
    /// The seat of the sender whose rank is 0.
    first_peer: u32,
    /// The call that posted it, if the checkers follow those.
    call: Option<CallId>,
    /// Whether the program has promised that the message fills it.
    pub(crate) is_exact: bool,
    pub(crate) buffer: Buffer,
    pub(crate) status: OnceCell<Status>,
    pub(crate) done: Counter,
}

/// A message that a matched probe has taken out of matching, by its number among those.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Held(u64);

/// The job's message layer.
pub(crate) struct Messaging {
    pub(crate) startup: Rc<Startup>,
    pub(super) collectives: CollectiveSettings,
    pub(crate) locks: Fairness,
    pub(crate) liberties: Liberties,
    pub(super) wire: Wire,
    /// What each rank's progress engine has taken in and no receive has matched.
    unmatched: Queues<Message>,
    posted: Queues<Rc<Receive>>,
    contexts: Cell<u32>,
    /// The nonblocking collectives that wait for a message, by their number.
    waiting: RefCell<Map<(Rank, ContextId, u32), TaskId>>,
    /// Each [`Held`] message with its receiver, in the order in which they were taken, and how many
    /// there have been.
    held: RefCell<(HeldMessages, u64)>,
    /// The groups that the leaders of new intercommunicators tell each other of.
    pub(crate) introductions: RefCell<Map<Envelope, VecDeque<Group>>>,
}

impl Messaging {
    pub(crate) fn new(
        startup: Rc<Startup>,
        stack: &Stack,
        liberties: Liberties,
        ranks: u32,
    ) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            startup,
            collectives: stack.collectives,
            locks: stack.locks,
            liberties,
            wire: Wire::new(this.clone()),
            unmatched: Queues::new(ranks),
            posted: Queues::new(ranks),
            contexts: Cell::new(0),
            waiting: RefCell::default(),
            held: RefCell::default(),
            introductions: RefCell::default(),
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
        let earliest = self.posted.with(receiver.rank(), |posted| {
            let place = message.keys().filter_map(|key| posted.find(key, None)).min()?;
            Some(posted.remove(place))
        });
        match earliest {
            Some(receive) => self.deliver(message, receiver, receive, 0),
            None => self.unmatched.push(receiver.rank(), message),
        }
    }

    /// `overtaken` does not count the messages that are held.
    fn deliver(
        &self,
        message: Message,
        receiver: &Process,
        receive: Rc<Receive>,
        overtaken: usize,
    ) {
        let overtaken = overtaken + self.held_before(u64::MAX, receiver.rank(), &message);
        message.deliver(&self.wire, receiver, receive, overtaken);
    }

    /// How many with the envelope of `message` are held under a lower number.
    fn held_before(&self, number: u64, receiver: Rank, message: &Message) -> usize {
        let (held, _) = &*self.held.borrow();
        held.range(..number)
            .filter(|(_, it)| it.0 == receiver && it.1.envelope() == message.envelope())
            .count()
    }
}

impl Keyed for Message {
    type Key = (ContextId, Pattern);

    #[inline]
    fn keys(&self) -> impl Iterator<Item = Self::Key> {
        let (context, from, tag) = (self.context, Some(self.from), Some(self.tag));
        let patterns = [(from, tag), (None, tag), (from, None), (None, None)].into_iter();
        let count = if matches!(self.tag, Tag::User(_)) { 4 } else { 2 };
        patterns.take(count).map(move |(from, tag)| (context, Pattern { from, tag }))
    }
}

impl Keyed for Rc<Receive> {
    type Key = (ContextId, Pattern);

    fn keys(&self) -> impl Iterator<Item = Self::Key> {
        std::iter::once((self.context, self.pattern))
    }
}

impl Message {
    fn envelope(&self) -> (ContextId, Pattern) {
        (self.context, Pattern { from: Some(self.from), tag: Some(self.tag) })
    }

    fn into_internal(self) -> Payload {
        let Body::Eager(data) = self.body else { unreachable!("the runtime's messages are eager") };
        data
    }

    fn is_offer(&self, number: u64) -> bool {
        matches!(&self.body, Body::Rendezvous(offer) if offer.number == number)
    }

    fn status(&self, first_peer: u32) -> Status {
        let bytes = match &self.body {
            Body::Eager(data) => data.len() as u64,
            Body::Rendezvous(offer) => offer.len,
        };
        let tag = if let Tag::User(tag) = self.tag { tag } else { 0 };
        Status { source: self.from - first_peer, tag, bytes }
    }

    fn deliver(self, wire: &Wire, receiver: &Process, receive: Rc<Receive>, overtaken: usize) {
        receive.status.get_or_init(|| self.status(receive.first_peer));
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
    #[inline]
    fn unmatched<R>(&self, look: impl FnOnce(&mut Queue<Message>) -> Option<R>) -> Option<R> {
        self.messaging().unmatched.with(self.process().rank(), look)
    }

    #[inline]
    fn take(&self, pattern: Pattern) -> Option<Message> {
        self.unmatched(|queue| Some(queue.remove(queue.find((self.context(), pattern), None)?)))
    }

    pub(crate) fn has_message(&self, pattern: Pattern) -> bool {
        self.unmatched(|queue| queue.find((self.context(), pattern), None)).is_some()
    }

    /// The place of a message that has come and fits `pattern`: the earliest of any one sender.
    fn choose(&self, unmatched: &Queue<Message>, pattern: Pattern) -> Option<Place> {
        let liberties = &self.messaging().liberties;
        if pattern.from.is_some() || !liberties.allows(Liberty::AnySender) {
            return unmatched.find((self.context(), pattern), None);
        }
        let mut senders = Map::default();
        for place in unmatched.find_all((self.context(), pattern)).take(RIVALS_MAX) {
            senders.entry(unmatched.get(place).from).or_insert(place);
        }
        senders
            .values()
            .nth(liberties.pick(Liberty::AnySender, self.process(), senders.len()))
            .copied()
    }

    /// A message that has come and fits `pattern`. It stays where it is.
    pub(crate) fn peek(&self, pattern: Pattern) -> Option<Status> {
        self.unmatched(|queue| {
            Some(queue.get(self.choose(queue, pattern)?).status(self.first_peer()))
        })
    }

    /// Takes such a message out of matching.
    pub(crate) fn hold(&self, pattern: Pattern) -> Option<(Status, Held)> {
        let (message, _) = self.take_for_receive(pattern, false)?;
        let (status, (held, count)) =
            (message.status(self.first_peer()), &mut *self.messaging().held.borrow_mut());
        *count += 1;
        held.insert(*count, (self.process().rank(), message));
        Some((status, Held(*count)))
    }

    /// Takes the message for a receive, and says how many with the same envelope it overtakes.
    fn take_for_receive(&self, pattern: Pattern, may_overtake: bool) -> Option<(Message, usize)> {
        let liberties = &self.messaging().liberties;
        self.unmatched(|queue| {
            let first = self.choose(queue, pattern)?;
            let next = || queue.find(queue.get(first).envelope(), Some(first));
            let second = may_overtake.then(next).flatten();
            match second.filter(|_| liberties.takes(Liberty::WaivedGuarantee, self.process())) {
                Some(second) => Some((queue.remove(second), 1)),
                None => Some((queue.remove(first), 0)),
            }
        })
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

    /// Receives one of the runtime's own messages. The CPU may have it in hand only at the time that
    /// comes with it.
    pub(super) async fn recv_internal(&self, from: u32, tag: Tag) -> (Payload, Time) {
        let pattern = Pattern { from: Some(from), tag: Some(tag) };
        let mut message = None;
        let has_come = || {
            message = self.take(pattern);
            message.is_some()
        };
        let in_hand = self.process().poll_until(has_come).await;
        if in_hand == Time::ZERO {
            UNEXPECTED.reach(self.process().sim());
        }
        (message.expect("the wait ends when the message has come").into_internal(), in_hand)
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
            self.messaging()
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

    /// Starts a send. The counter drains once `buffer`, or a buffered send's copy of it, is free.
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
            let source = match mode {
                SendMode::Buffered => Offered::Copied(self.process().pack(buffer)),
                _ => Offered::InPlace(buffer.clone()),
            };
            self.offer(endpoint, Tag::User(tag), source, &sent);
        }
        Ok(sent)
    }

    /// Withdraws a send whose data has not left, unless it has been matched. Says whether it has.
    pub(crate) fn cancel_send(&self, sent: &Counter, receiver: Rank) -> bool {
        let Messaging { wire, held, unmatched, .. } = self.messaging();
        let is_held = |number| held.borrow().0.values().any(|(_, it)| it.is_offer(number));
        let Some(number) = wire.withdraw(sent, is_held) else { return false };
        unmatched
            .with(receiver, |queue| Some(queue.remove(queue.position(|it| it.is_offer(number))?)));
        sent.complete(self.process().sim());
        true
    }

    /// The same for a receive.
    pub(crate) fn cancel_receive(&self, receive: &Rc<Receive>) -> bool {
        let take = |queue: &mut Queue<_>| {
            Some(queue.remove(queue.position(|it| Rc::ptr_eq(it, receive))?))
        };
        self.messaging()
            .posted
            .with(self.process().rank(), take)
            .inspect(|it| it.done.complete(self.process().sim()))
            .is_some()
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

    /// Posts a receive, for the message that is `held` if there is one.
    pub(crate) fn post_receive(
        &self,
        buffer: Buffer,
        (pattern, held): (Pattern, Option<Held>),
        call: Option<CallId>,
    ) -> Rc<Receive> {
        let (status, done) = Default::default();
        let (context, is_exact) = (self.context(), self.hints().exact_length);
        let receive = Rc::new(Receive {
            context,
            pattern,
            first_peer: self.first_peer(),
            call,
            is_exact,
            buffer,
            status,
            done,
        });
        receive.done.add();
        let (messaging, process) = (self.messaging(), self.process());
        if let Some(Held(number)) = held {
            let (_, message) =
                messaging.held.borrow_mut().0.remove(&number).expect("it is received once");
            let overtaken = messaging.held_before(number, process.rank(), &message);
            message.deliver(&messaging.wire, process, receive.clone(), overtaken);
        } else if let Some((message, overtaken)) =
            self.take_for_receive(pattern, self.hints().allow_overtaking)
        {
            UNEXPECTED.reach(self.process().sim());
            messaging.deliver(message, process, receive.clone(), overtaken);
        } else {
            messaging.posted.push(process.rank(), receive.clone());
        }
        receive
    }
}
