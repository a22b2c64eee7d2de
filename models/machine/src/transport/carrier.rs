//! Messages in flight. There are millions, so each is a record that timed callbacks take along, and
//! not a task.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use rankle_observation::Rank;
use rankle_sim_core::{Callback, Handler, HandlerId, RecordId, Sim, Time};
use slab::Slab;

use super::order::{Sequencer, Ticket};
use super::{CompletionEntry, CompletionQueue, Endpoint, Message, Order, Route};
use crate::fabric::{Fabric, Transit};

/// The way of one message, as its transport plans it at the send.
pub(super) struct Passage {
    pub(super) ticket: Ticket,
    pub(super) departure: Time,
    /// If it does not cross the fabric, it arrives as it departs.
    pub(super) transit: Option<Transit>,
    /// What it costs the receiver's CPU.
    pub(super) handling: Time,
}

struct Packet {
    /// There is none once it waits for its receiver's progress engine.
    ticket: Option<Ticket>,
    transit: Option<Transit>,
    handling: Time,
    cause: Option<RecordId>,
    endpoint: Endpoint,
    queue: CompletionQueue,
    message: Message,
}

/// What one transport has in flight.
pub(super) struct Carrier {
    pub(super) order: Sequencer,
    pub(super) fabric: Rc<Fabric>,
    /// Each rank that never polls for a peer's messages, with that peer.
    pub(super) unpolled: RefCell<BTreeSet<(Rank, Rank)>>,
    packets: RefCell<Slab<Packet>>,
    sim: Sim,
    handler: HandlerId,
}

impl Carrier {
    pub(super) fn new(sim: &Sim, fabric: &Rc<Fabric>, orders: &[Order]) -> Rc<Self> {
        sim.register(|handler| Self {
            order: Sequencer::new(sim, orders),
            fabric: fabric.clone(),
            unpolled: RefCell::default(),
            packets: RefCell::default(),
            sim: sim.clone(),
            handler,
        })
    }

    /// Takes `message` to a `queue` of the endpoint's peer.
    #[inline]
    pub(super) fn deliver(
        &self,
        Passage { ticket, departure, transit, handling }: Passage,
        endpoint: Endpoint,
        message: Message,
        queue: CompletionQueue,
    ) {
        let (ticket, cause) = (Some(ticket), self.sim.cause());
        let packet = Packet { ticket, transit, handling, cause, endpoint, queue, message };
        let record = self.packets.borrow_mut().insert(packet) as u32;
        self.sim.call_at(departure, self.callback(record));
    }

    /// Takes the running task from its `departure` to the end of any `transit`.
    pub(super) async fn travel(&self, departure: Time, mut transit: Option<Transit>) {
        self.sim.sleep_until(departure).await;
        while let Some(next) = transit.as_mut().and_then(|it| self.fabric.advance(it)) {
            self.sim.sleep_until(next).await;
        }
    }

    /// Takes the running task the way of a message. It then goes on as that message's handler.
    pub(super) async fn follow(self: Rc<Self>, passage: Passage, route: Route) {
        self.travel(passage.departure, passage.transit).await;
        while self.is_lost(&route) {
            self.sim.park().await;
        }
        self.order.pass(passage.ticket).await;
        route.to.turn().await;
        route.to.charge(passage.handling);
    }

    fn callback(&self, record: u32) -> Callback {
        Callback { handler: self.handler, record }
    }

    fn is_lost(&self, Route { from, to }: &Route) -> bool {
        let is_lost = self.unpolled.borrow().contains(&(to.rank(), from.rank()));
        if is_lost {
            from.premise(|| format!("leaves a message in a queue that {} never polls", to.rank()));
        }
        is_lost
    }

    fn arrive(&self, callback: Callback, ticket: Ticket, route: &Route) {
        if self.is_lost(route) {
            return;
        }
        if !self.order.is_blocked(&ticket) {
            self.order.leave(ticket);
            return route.to.call_in_turn(callback);
        }
        let (order, receiver) = (self.order.clone(), route.to.clone());
        self.sim.spawn(async move {
            order.pass(ticket).await;
            receiver.call_in_turn(callback);
        });
    }
}

impl Handler for Carrier {
    fn call(&self, record: u32) {
        let mut packets = self.packets.borrow_mut();
        let packet = &mut packets[record as usize];
        while let Some(next) = packet.transit.as_mut().and_then(|it| self.fabric.advance(it)) {
            if next > self.sim.now() {
                return self.sim.call_at(next, self.callback(record));
            }
        }
        if let Some(ticket) = packet.ticket.take() {
            packet.transit = None;
            let arrive = || self.arrive(self.callback(record), ticket, &packet.endpoint.route);
            return self.sim.because_of(packet.cause, arrive);
        }
        let Packet { handling, cause, endpoint, queue, message, .. } =
            packets.remove(record as usize);
        // The queue's handler may send.
        drop(packets);
        endpoint.peer().charge(handling);
        self.sim.because_of(cause, || queue.write(CompletionEntry::Received(endpoint, message)));
    }

    fn clear(&self) {
        self.packets.take();
    }
}
