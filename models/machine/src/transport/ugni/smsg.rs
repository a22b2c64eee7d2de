//! Short messages: a mailbox for each peer, limited by credits, and one queue of notifications.

use std::rc::Rc;

use rankle_observation::Rank;
use rankle_sim_core::Probe;

use super::station::Connection;
use super::{Overrun, Ugni};
use crate::host::Process;
use crate::transport::request::WIRE;
use crate::transport::{Arrival, Route, Traffic};

pub(super) const OUT_OF_CREDITS: Probe =
    Probe::new("a message waited for a connection or a credit");
pub(super) const QUEUE_OVERRAN: Probe = Probe::new("a receive queue overran");

const HEADER: u64 = 32;
const SEND: &str = "GNI_SmsgSendWTag";

impl Ugni {
    pub(super) fn send_message(
        self: Rc<Self>,
        route: Route,
        bytes: u64,
        traffic: Traffic,
    ) -> Arrival {
        let ticket = self.order.join(&route, traffic);
        let Route { from, to } = route;
        self.connect(&from, to.rank());
        let number = {
            let mut office = self.office(from.rank());
            let mailbox = office.mailboxes.entry(to.rank()).or_default();
            mailbox.sent += 1;
            mailbox.sent
        };
        let posted = self.has_credit(&from, to.rank(), number).then(|| self.call(&from, SEND));
        let late = from.delay(&WIRE, self.driver.fabric.settings.latency)
            + self.driver.engine_latency(bytes, self.smsg_limit);
        Box::pin(async move {
            let sim = from.sim();
            if !self.has_credit(&from, to.rank(), number) {
                OUT_OF_CREDITS.reach(sim);
                self.join_backlog(&from, to.rank(), number);
                sim.park().await;
            }
            sim.sleep_until(posted.unwrap_or_else(|| self.call(&from, SEND)) + late).await;
            self.driver.fabric.carry(from.node(), to.node(), HEADER + bytes).await;
            self.order.pass(ticket).await;
            self.deposit(&to, from.rank());
            sim.park().await;
            self.call(&to, "GNI_SmsgGetNextWTag");
            self.return_credit(&to, &from);
        })
    }

    fn has_credit(&self, process: &Process, to: Rank, number: u64) -> bool {
        self.office(process.rank()).mailboxes.get(&to).is_some_and(|it| number <= it.allowed)
    }

    /// Messages are numbered when they are sent, and their tasks may first run in another order.
    fn join_backlog(&self, sender: &Process, to: Rank, number: u64) {
        let mut office = self.office(sender.rank());
        let backlog = &mut office.mailboxes.entry(to).or_default().backlog;
        let place = backlog.partition_point(|&(other, _)| other < number);
        sender.sim().current().into_iter().for_each(|task| backlog.insert(place, (number, task)));
    }

    /// Leaves the running message in the receiver's mailbox, and a notification if there is room.
    fn deposit(self: &Rc<Self>, receiver: &Process, from: Rank) {
        let mut office = self.office(receiver.rank());
        office.mailboxes.entry(from).or_default().arrived.extend(receiver.sim().current());
        if office.notifications.is_empty() {
            let (ugni, receiver) = (self.clone(), receiver.clone());
            receiver.sim().clone().spawn(async move {
                receiver.turn().await;
                ugni.drain_queue(&receiver);
            });
        }
        if office.notifications.len() < self.driver.settings.receive_queue as usize {
            office.notifications.push(from);
        } else if !std::mem::replace(&mut office.overrun, true) {
            self.driver.metrics.queue_overruns.add(1);
            QUEUE_OVERRAN.reach(receiver.sim());
            receiver.premise(|| {
                format!("has a full receive queue, which loses word of {from}'s message")
            });
        }
    }

    fn drain_queue(&self, process: &Process) {
        self.call(process, "GNI_CqGetEvent");
        let mut office = self.office(process.rank());
        let mut senders = std::mem::take(&mut office.notifications);
        if std::mem::take(&mut office.overrun)
            && self.driver.settings.overrun == Overrun::ScanMailboxes
        {
            senders = office.mailboxes.keys().copied().collect();
            process.charge(process.host.cpu.poll * senders.len() as u64);
        }
        drop(office);
        senders.into_iter().for_each(|sender| self.empty_mailbox(process, sender));
    }

    pub(super) fn empty_mailbox(&self, process: &Process, peer: Rank) {
        let mut office = self.office(process.rank());
        if let Some(mailbox) =
            office.mailboxes.get_mut(&peer).filter(|it| it.state == Connection::Open)
        {
            mailbox.arrived.drain(..).for_each(|message| process.sim().wake(message));
        }
    }

    fn return_credit(self: &Rc<Self>, receiver: &Process, sender: &Process) {
        let (ugni, sender, peer) = (self.clone(), sender.clone(), receiver.rank());
        let way_back = self.driver.fabric.flight(receiver.node(), sender.node());
        receiver.sim().spawn(async move {
            sender.sim().sleep(way_back).await;
            let waiting = ugni
                .office(sender.rank())
                .mailboxes
                .get(&peer)
                .is_some_and(|it| it.sent > it.allowed);
            // Only a backlog needs the sender's CPU.
            if waiting {
                sender.turn().await;
            }
            ugni.allow(&sender, peer, 1);
        });
    }

    /// Gives the sender more `credits`, and sends what they cover of its backlog.
    pub(super) fn allow(&self, sender: &Process, peer: Rank, credits: u64) {
        let mut office = self.office(sender.rank());
        let mailbox = office.mailboxes.entry(peer).or_default();
        mailbox.allowed += credits;
        while let Some(&(number, message)) = mailbox.backlog.front()
            && number <= mailbox.allowed
        {
            mailbox.backlog.pop_front();
            sender.sim().wake(message);
        }
    }
}
