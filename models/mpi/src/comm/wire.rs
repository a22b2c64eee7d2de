//! Point-to-point messages on the wire: eager up to the transport's limit, and by rendezvous beyond.
//!
//! In a rendezvous the sender offers its data, the receiver answers once a receive has matched the
//! offer, and the sender then reads its buffer and sends the data.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use rankle_machine::host::Payload;
use rankle_machine::transport::{self, CompletionEntry, CompletionQueue, Counter, Endpoint};
use rankle_observation::{Buffer, ContextId};
use rankle_sim_core::Map;

use super::message::{Body, Message};
use super::{Comm, Messaging, Receive, Tag};

/// The bytes that come before a message's data.
pub(super) const MATCH_HEADER: u64 = transport::Message::HEADER_BYTES;

/// What a packet is, in the words of Open MPI's ob1 where it has them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Header {
    /// An eager message. Its data is the payload.
    Match(MatchHeader),
    /// An offer. Its payload is the number of the rendezvous and the length of the data.
    Rendezvous(MatchHeader),
    /// The answer to the offer of this number.
    Ack(u64),
    /// The data of the rendezvous of this number.
    Data(u64),
}

/// What a receive matches on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct MatchHeader {
    context: ContextId,
    from: u32,
    tag: Tag,
}

impl Tag {
    fn encode(self) -> (u8, u32) {
        match self {
            Self::User(tag) => (0, tag),
            Self::Barrier => (1, 0),
            Self::Nonblocking(number) => (2, number),
            Self::Allreduce => (3, 0),
            Self::Allgather => (4, 0),
            Self::Movement => (5, 0),
            Self::Post => (6, 0),
        }
    }

    fn decode(class: u8, number: u32) -> Self {
        match class {
            0 => Self::User(number),
            1 => Self::Barrier,
            2 => Self::Nonblocking(number),
            3 => Self::Allreduce,
            4 => Self::Allgather,
            5 => Self::Movement,
            6 => Self::Post,
            _ => unreachable!("no tag is encoded as {class}"),
        }
    }
}

/// The first word holds the type in its lowest byte, the class of the tag in the next, and the
/// number of the tag in its high half. The second holds the context and the sender, or the number
/// of the rendezvous.
impl Header {
    #[inline]
    fn encode(self) -> [u64; 2] {
        let (kind, MatchHeader { context, from, tag }) = match self {
            Self::Match(header) => (0, header),
            Self::Rendezvous(header) => (1, header),
            Self::Ack(number) => return [2, number],
            Self::Data(number) => return [3, number],
        };
        let (class, number) = tag.encode();
        [
            kind | u64::from(class) << 8 | u64::from(number) << 32,
            u64::from(context.0) << 32 | u64::from(from),
        ]
    }

    #[inline]
    fn decode([first, second]: [u64; 2]) -> Self {
        let matching = || MatchHeader {
            context: ContextId((second >> 32) as u32),
            from: second as u32,
            tag: Tag::decode((first >> 8) as u8, (first >> 32) as u32),
        };
        match first as u8 {
            0 => Self::Match(matching()),
            1 => Self::Rendezvous(matching()),
            2 => Self::Ack(second),
            3 => Self::Data(second),
            kind => unreachable!("no header is encoded as {kind}"),
        }
    }

    #[inline]
    fn with(self, payload: Payload) -> transport::Message {
        transport::Message::new(self.encode(), payload)
    }
}

/// A rendezvous as its receiver knows it.
pub(super) struct Offer {
    /// The way that it came.
    endpoint: Endpoint,
    pub(super) number: u64,
    /// The bytes of its data.
    pub(super) len: u64,
}

/// The data of a rendezvous, until its receiver asks for it.
pub(super) enum Offered {
    InPlace(Buffer),
    Copied(Payload),
}

/// The job's end of the transports. One queue serves every rank, since it is read at once.
pub(super) struct Wire {
    queue: CompletionQueue,
    /// The number of the last rendezvous. It stands for the addresses of its two requests.
    last_number: Cell<u64>,
    /// The sends that await an answer, and the receives that await their data.
    sends: RefCell<Map<u64, (Offered, Counter)>>,
    receives: RefCell<Map<u64, Rc<Receive>>>,
}

impl Wire {
    pub(super) fn new(messaging: Weak<Messaging>) -> Self {
        let queue = CompletionQueue::with_handler(move |queue| {
            // A message that outlives every rank has nobody to take it.
            let Some(messaging) = messaging.upgrade() else { return };
            match queue.read() {
                Some(CompletionEntry::Received(endpoint, packet)) => {
                    messaging.handle(endpoint, packet)
                }
                _ => unreachable!("each entry of this queue is a message, and is read at once"),
            }
        });
        let (last_number, sends, receives) = Default::default();
        Self { queue, last_number, sends, receives }
    }

    /// Withdraws the offer that `sent` counts, unless a receive has matched it or `is_held` says that
    /// a probe has. Returns its number.
    pub(super) fn withdraw(&self, sent: &Counter, is_held: impl Fn(u64) -> bool) -> Option<u64> {
        let mut sends = self.sends.borrow_mut();
        let (&number, _) = sends.iter().find(|(_, (_, counter))| counter.is(sent))?;
        let is_matched = self.receives.borrow().contains_key(&number) || is_held(number);
        (!is_matched).then(|| sends.swap_remove(&number))?.map(|_| number)
    }

    /// Asks for the data of `offer`, which `receive` has matched.
    pub(super) fn accept(&self, Offer { endpoint, number, .. }: Offer, receive: Rc<Receive>) {
        self.receives.borrow_mut().insert(number, receive);
        let queue = self.queue.clone();
        // The answer leaves after whatever else this pass of the progress engine has to handle.
        endpoint.peer().sim().clone().spawn(async move {
            endpoint.reversed().send(Header::Ack(number).with(Payload::new()), &queue);
        });
    }
}

impl Messaging {
    /// Runs inside the progress engine of the endpoint's peer.
    #[inline]
    fn handle(&self, endpoint: Endpoint, packet: transport::Message) {
        let (sender, process) = (endpoint.local().rank(), endpoint.peer());
        let arrive = |MatchHeader { context, from, tag }, body| {
            self.arrive(process, Message { context, from, sender, tag, body });
        };
        process.note_arrival();
        match Header::decode(packet.header) {
            Header::Match(header) => arrive(header, Body::Eager(packet.payload)),
            Header::Rendezvous(header) => {
                let words = <[[u8; 8]; 2]>::try_from(packet.payload.as_chunks().0);
                let [number, len] = words.expect("an offer is two words").map(u64::from_le_bytes);
                let offer = Offer { endpoint: endpoint.clone(), number, len };
                if self.wire.sends.borrow().contains_key(&number) {
                    arrive(header, Body::Rendezvous(Box::new(offer)));
                }
            }
            Header::Ack(number) => {
                let send = self.wire.sends.borrow_mut().swap_remove(&number);
                let (source, sent) = send.expect("an offer is answered once");
                let data = match source {
                    Offered::InPlace(buffer) => process.pack(&buffer),
                    Offered::Copied(data) => data,
                };
                sent.complete(process.sim());
                let len = data.len() as u64;
                let packet = Header::Data(number).with(data).with_wire_bytes(len);
                endpoint.reversed().send(packet, &self.wire.queue);
            }
            Header::Data(number) => {
                let receive = self.wire.receives.borrow_mut().swap_remove(&number);
                receive.expect("data comes once, when asked for").fill(process, &packet.payload);
            }
        }
    }
}

impl Comm {
    /// Sends `data` at once. It takes `len` bytes on the wire, after the header.
    #[inline]
    pub(super) fn send_eager(&self, endpoint: Endpoint, tag: Tag, len: u64, data: Payload) {
        let packet = Header::Match(self.match_header(tag)).with(data);
        self.dispatch(endpoint, packet.with_wire_bytes(MATCH_HEADER + len));
    }

    /// Offers the data of `source`, counting in `sent` until the receiver has asked for it.
    pub(super) fn offer(&self, endpoint: Endpoint, tag: Tag, source: Offered, sent: &Counter) {
        let wire = &self.messaging().wire;
        wire.last_number.update(|number| number + 1);
        let number = wire.last_number.get();
        sent.add();
        let len = match &source {
            Offered::InPlace(buffer) => buffer.layout.len(),
            Offered::Copied(data) => data.len() as u64,
        };
        wire.sends.borrow_mut().insert(number, (source, sent.clone()));
        let words = [number, len].map(u64::to_le_bytes);
        let packet = Header::Rendezvous(self.match_header(tag)).with(words.as_flattened().into());
        self.dispatch(endpoint, packet.with_wire_bytes(MATCH_HEADER));
    }

    #[inline]
    fn match_header(&self, tag: Tag) -> MatchHeader {
        MatchHeader { context: self.context(), from: self.rank(), tag }
    }

    #[inline]
    fn dispatch(&self, endpoint: Endpoint, packet: transport::Message) {
        let (messaging, to) = (self.messaging(), endpoint.peer().rank());
        if !messaging.startup.share_pml(self.process().rank(), to) {
            let text = || format!("sends {to} a message that its PML will never take");
            return self.process().premise(text);
        }
        endpoint.send_tagged(packet, &messaging.wire.queue);
    }
}
