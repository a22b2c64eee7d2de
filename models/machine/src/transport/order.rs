//! Keeps later transfers behind earlier ones, where a transport promises to.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use hashbrown::HashMap;
use rankle_observation::Rank;
use rankle_sim_core::{Probe, Sim, TaskId};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::{Route, Terms};

pub(super) const KEPT_IN_ORDER: Probe = Probe::new("a transfer waited for an earlier one");
pub(super) const OVERTOOK: Probe = Probe::new("a transfer overtook an earlier one");

/// An order kept between one origin and one peer, as in libfabric's `FI_ORDER_*` flags. An atomic
/// counts as both a read and a write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each name says it all")]
pub enum Order {
    ReadAfterRead,
    ReadAfterWrite,
    ReadAfterSend,
    WriteAfterRead,
    WriteAfterWrite,
    WriteAfterSend,
    SendAfterRead,
    SendAfterWrite,
    SendAfterSend,
}

const READ: u8 = 1;
const WRITE: u8 = 2;
const SEND: u8 = 4;
const MATCH: u8 = 8;
const ATOMIC: u8 = 16;
const FENCE: u8 = 32;

impl Order {
    /// Every order: first in, first out.
    pub const ALL: [Self; 9] = [
        Self::ReadAfterRead,
        Self::ReadAfterWrite,
        Self::ReadAfterSend,
        Self::WriteAfterRead,
        Self::WriteAfterWrite,
        Self::WriteAfterSend,
        Self::SendAfterRead,
        Self::SendAfterWrite,
        Self::SendAfterSend,
    ];

    fn later_and_earlier(self) -> (u8, u8) {
        (1 << (self as u8 / 3), 1 << (self as u8 % 3))
    }
}

/// What a transfer counts as, for ordering.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Traffic {
    Read = READ,
    Write = WRITE,
    Atomic = READ | WRITE,
    ActiveMessage = SEND,
    /// A send that its receiver will match. These never overtake each other, whatever the transport: the
    /// rule stands in for the sequence numbers of a real PML.
    Tagged = SEND | MATCH,
}

/// A transfer's place in line.
pub(super) struct Ticket {
    line: u32,
    number: u32,
}

struct Entry {
    /// What it counts as, or nothing once it has taken effect.
    classes: u8,
    behind: u8,
    waiter: Option<TaskId>,
}

struct Line {
    pair: (Rank, Rank),
    /// The number of its first entry. Numbers wrap round.
    first: u32,
    entries: VecDeque<Entry>,
    waiters: u32,
    fences: u32,
}

#[derive(Default)]
struct Lines {
    all: Vec<Line>,
    /// The places of those that are in use. It is never iterated.
    by_pair: HashMap<(Rank, Rank), u32, FxBuildHasher>,
    spare: Vec<u32>,
}

impl Line {
    fn place(&self, ticket: &Ticket) -> usize {
        ticket.number.wrapping_sub(self.first) as usize
    }
}

/// The lines of one transport. Only pairs with something in flight have one. Clones share them.
#[derive(Clone)]
pub(super) struct Sequencer {
    sim: Sim,
    /// For each set of classes, the classes that it stays behind.
    behind: [u8; 16],
    lines: Rc<RefCell<Lines>>,
}

impl Sequencer {
    pub(super) fn new(sim: &Sim, orders: &[Order]) -> Self {
        let rules = orders.iter().map(|order| order.later_and_earlier()).chain([(MATCH, MATCH)]);
        let mut behind = [0; 16];
        for (later, earlier) in rules {
            (0..16).filter(|classes| classes & later != 0).for_each(|classes| {
                behind[usize::from(classes)] |= earlier;
            });
        }
        Self { sim: sim.clone(), behind, lines: Rc::default() }
    }

    /// Joins the line, when the transfer is issued.
    pub(super) fn join(&self, route: &Route, traffic: Traffic) -> Ticket {
        self.enter(route, traffic as u8, self.behind[traffic as usize])
    }

    /// The same for one that has asked for orders of its own.
    pub(super) fn join_on_terms(&self, route: &Route, traffic: Traffic, terms: &Terms) -> Ticket {
        let (mut classes, mut behind) = (traffic as u8, self.behind[traffic as usize]);
        for (later, earlier) in terms.orders.iter().map(|order| order.later_and_earlier()) {
            behind |= if classes & later != 0 { earlier } else { 0 };
        }
        if traffic == Traffic::Atomic && terms.keeps_atomics_in_order {
            (classes, behind) = (classes | ATOMIC, behind | ATOMIC);
        }
        if terms.is_fence {
            (classes, behind) = (classes | FENCE, u8::MAX);
        }
        self.enter(route, classes, behind)
    }

    fn enter(&self, route: &Route, classes: u8, behind: u8) -> Ticket {
        let pair = (route.from.rank(), route.to.rank());
        let Lines { all, by_pair, spare } = &mut *self.lines.borrow_mut();
        let place = *by_pair.entry(pair).or_insert_with(|| {
            spare.pop().unwrap_or_else(|| {
                let entries = VecDeque::with_capacity(1);
                all.push(Line { pair, first: 0, entries, waiters: 0, fences: 0 });
                all.len() as u32 - 1
            })
        });
        let line = &mut all[place as usize];
        line.pair = pair;
        let behind = if line.fences > 0 { behind | FENCE } else { behind };
        line.fences += u32::from(classes & FENCE != 0);
        line.entries.push_back(Entry { classes, behind, waiter: None });
        Ticket { line: place, number: line.first.wrapping_add(line.entries.len() as u32 - 1) }
    }

    /// Whether something that the transfer must follow has yet to take effect.
    #[inline]
    pub(super) fn is_blocked(&self, ticket: &Ticket) -> bool {
        let line = &self.lines.borrow().all[ticket.line as usize];
        let place = line.place(ticket);
        let behind = || line.entries[place].behind;
        place > 0
            && behind() != 0
            && line.entries.range(..place).any(|entry| entry.classes & behind() != 0)
    }

    /// Waits until everything that the transfer must follow has taken effect.
    pub(super) async fn wait(&self, ticket: &Ticket) {
        if self.is_blocked(ticket) {
            self.enlist(ticket);
            self.sim.park().await;
        }
    }

    fn enlist(&self, ticket: &Ticket) {
        let line = &mut self.lines.borrow_mut().all[ticket.line as usize];
        let place = line.place(ticket);
        line.entries[place].waiter = self.sim.current();
        line.waiters += 1;
        KEPT_IN_ORDER.reach(&self.sim);
    }

    /// Leaves the line, when the transfer has taken effect.
    pub(super) fn leave(&self, ticket: Ticket) {
        let Lines { all, by_pair, spare } = &mut *self.lines.borrow_mut();
        let line = &mut all[ticket.line as usize];
        let place = line.place(&ticket);
        if place > 0 {
            OVERTOOK.reach(&self.sim);
        }
        let left = std::mem::take(&mut line.entries[place].classes);
        line.fences -= u32::from(left & FENCE != 0);
        while line.entries.front().is_some_and(|entry| entry.classes == 0) {
            line.entries.pop_front();
            line.first = line.first.wrapping_add(1);
        }
        let mut ahead = 0;
        for entry in &mut line.entries {
            // Past a transfer of the same classes, nobody was waiting for the one that left alone.
            if line.waiters == 0 || ahead & left == left {
                break;
            }
            if let Some(waiter) = entry.waiter.take_if(|_| ahead & entry.behind == 0) {
                line.waiters -= 1;
                self.sim.wake(waiter);
            }
            ahead |= entry.classes;
        }
        if line.entries.is_empty() {
            by_pair.remove(&line.pair);
            spare.push(ticket.line);
        }
    }

    /// Waits for the transfer's turn, which takes no time.
    pub(super) async fn pass(&self, ticket: Ticket) {
        self.wait(&ticket).await;
        self.leave(ticket);
    }
}
