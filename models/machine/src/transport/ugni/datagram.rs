//! Connecting: two processes swap the attributes of their mailboxes, through the kernel.
//!
//! A bound datagram names its peer. It matches the peer's own bound one, or else a wildcard, which
//! must then be posted again.

use std::rc::Rc;

use rankle_observation::Rank;
use rankle_sim_core::{Probe, Site, Time};

use super::station::Connection;
use super::{Connections, Ugni};
use crate::host::Process;

pub(super) const OUT_OF_WILDCARDS: Probe = Probe::new("a datagram found no wildcard");

static DATAGRAM: Site = Site::new("datagram", "has a datagram delayed");

const DATAGRAM_BYTES: u64 = 128;
const POST: &str = "GNI_EpPostDataWId";
const PROBE: &str = "GNI_PostDataProbeById";

impl Ugni {
    /// What each pass of the progress engine does, if connections are made on demand.
    pub(super) fn probe(&self, process: &Process) {
        // A process that has not opened uGNI has nothing to probe.
        if self.stations[process.rank().index()].domain.get().is_some() {
            self.system_call(process, PROBE);
        }
    }

    fn system_call(&self, process: &Process, function: &'static str) -> Time {
        self.domain(process.rank()).system_call(process, function, Time::ZERO)
    }

    /// Posts a wildcard, and lets it match whoever has been waiting.
    pub(super) fn post_wildcard(self: &Rc<Self>, process: &Process) {
        self.system_call(process, POST);
        let mut office = self.office(process.rank());
        let caller = office.callers.pop_front();
        office.wildcards += 1;
        drop(office);
        caller.into_iter().for_each(|caller| self.offer(&process.peer(caller), process));
    }

    /// Begins to connect, unless that has begun.
    pub(super) fn connect(self: &Rc<Self>, process: &Process, to: Rank) {
        if self.state(process.rank(), to) != Connection::None {
            return;
        }
        if process.shares_node(to) {
            self.allocate(process, to, Connection::Matched);
            self.open(process, to);
            return self.connect(&process.peer(to), process.rank());
        }
        self.allocate(process, to, Connection::Posted);
        process.note(None, || format!("posts a datagram, to connect to {to}"));
        let metrics = &self.driver.metrics;
        metrics.datagrams.add(1);
        metrics.datagrams_after_init.add(u64::from(!process.call().is_init()));
        let latency = self.driver.fabric.settings.latency;
        let departure = self.system_call(process, POST) + process.delay(&DATAGRAM, latency);
        let (ugni, caller, callee) = (self.clone(), process.clone(), process.peer(to));
        process.sim().spawn(async move {
            caller.sim().sleep_until(departure).await;
            ugni.driver.fabric.carry(caller.node(), callee.node(), DATAGRAM_BYTES).await;
            ugni.offer(&caller, &callee);
        });
    }

    fn state(&self, rank: Rank, peer: Rank) -> Connection {
        self.office(rank).mailboxes.get(&peer).map_or(Connection::None, |mailbox| mailbox.state)
    }

    fn allocate(&self, process: &Process, peer: Rank, state: Connection) {
        let mut office = self.office(process.rank());
        office.mailboxes.entry(peer).or_default().state = state;
        office.connecting += 1;
        self.driver.metrics.mailbox_bytes.add(self.smsg_limit.saturating_mul(self.credits()));
    }

    /// The caller's datagram has reached the callee's kernel.
    fn offer(self: &Rc<Self>, caller: &Process, callee: &Process) {
        let (from, to) = (caller.rank(), callee.rank());
        if self.state(from, to) != Connection::Posted {
            return;
        }
        let by_wildcard = self.state(to, from) == Connection::None;
        if by_wildcard {
            let mut office = self.office(to);
            let Some(left) = office.wildcards.checked_sub(1) else {
                OUT_OF_WILDCARDS.reach(callee.sim());
                return office.callers.push_back(from);
            };
            office.wildcards = left;
            drop(office);
            self.allocate(callee, from, Connection::Posted);
        }
        self.office(to).callers.retain(|&waiting| waiting != from);
        self.office(from).callers.retain(|&waiting| waiting != to);
        self.finish(callee, from, Time::ZERO, by_wildcard.then_some(Self::post_wildcard));
        self.finish(caller, to, self.driver.fabric.flight(callee.node(), caller.node()), None);
    }

    /// After `wait`, the process's next probe finds the finished datagram.
    fn finish(
        self: &Rc<Self>,
        process: &Process,
        peer: Rank,
        wait: Time,
        then: Option<fn(&Rc<Self>, &Process)>,
    ) {
        self.office(process.rank()).mailboxes.entry(peer).or_default().state = Connection::Matched;
        let (ugni, process) = (self.clone(), process.clone());
        process.sim().clone().spawn(async move {
            process.sim().sleep(wait).await;
            process.turn().await;
            if ugni.driver.settings.connections == Connections::Static {
                ugni.probe(&process);
            }
            ugni.system_call(&process, "GNI_EpPostDataTestById");
            process.note(None, || format!("finds {peer}'s datagram, and opens its mailbox"));
            ugni.open(&process, peer);
            then.into_iter().for_each(|then| then(&ugni, &process));
        });
    }

    fn open(&self, process: &Process, peer: Rank) {
        let mut office = self.office(process.rank());
        office.connecting -= 1;
        office.mailboxes.entry(peer).or_default().state = Connection::Open;
        drop(office);
        self.allow(process, peer, self.credits());
        // A message can arrive before its receiver has finished connecting.
        self.empty_mailbox(process, peer);
    }
}
