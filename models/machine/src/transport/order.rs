//! Keeps later transfers behind earlier ones, where a transport promises to.

use std::cell::RefCell;
use std::collections::VecDeque;

use rankle_observation::Rank;
use rankle_sim_core::{Map, Probe, Sim, TaskId};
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
    pair: (Rank, Rank),
    number: u64,
}

struct Entry {
    /// What it counts as, or nothing once it has taken effect.
    classes: u8,
    behind: u8,
    waiter: Option<TaskId>,
}

#[derive(Default)]
struct Line {
    first: u64,
    entries: VecDeque<Entry>,
    waiters: usize,
    fences: usize,
}

/// The lines of one transport. Only pairs with something in flight have one.
pub(super) struct Sequencer {
    sim: Sim,
    /// For each set of classes, the classes that it stays behind.
    behind: [u8; 16],
    lines: RefCell<Map<(Rank, Rank), Line>>,
    spare: RefCell<Vec<Line>>,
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
        Self { sim: sim.clone(), behind, lines: RefCell::default(), spare: RefCell::default() }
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
        let mut lines = self.lines.borrow_mut();
        let line =
            lines.entry(pair).or_insert_with(|| self.spare.borrow_mut().pop().unwrap_or_default());
        let behind = if line.fences > 0 { behind | FENCE } else { behind };
        line.fences += usize::from(classes & FENCE != 0);
        line.entries.push_back(Entry { classes, behind, waiter: None });
        Ticket { pair, number: line.first + line.entries.len() as u64 - 1 }
    }

    /// Waits until everything that the transfer must follow has taken effect.
    pub(super) async fn wait(&self, ticket: &Ticket) {
        if self.enlist_if_blocked(ticket) {
            self.sim.park().await;
        }
    }

    fn enlist_if_blocked(&self, ticket: &Ticket) -> bool {
        let mut lines = self.lines.borrow_mut();
        let line = lines.get_mut(&ticket.pair).expect("a line lasts as long as its tickets");
        let place = (ticket.number - line.first) as usize;
        let behind = line.entries[place].behind;
        let blocked =
            behind != 0 && line.entries.range(..place).any(|entry| entry.classes & behind != 0);
        if blocked {
            line.entries[place].waiter = self.sim.current();
            line.waiters += 1;
            KEPT_IN_ORDER.reach(&self.sim);
        }
        blocked
    }

    /// Leaves the line, when the transfer has taken effect.
    pub(super) fn leave(&self, ticket: Ticket) {
        let mut lines = self.lines.borrow_mut();
        let (index, _, line) =
            lines.get_full_mut(&ticket.pair).expect("a line lasts as long as its tickets");
        if ticket.number > line.first {
            OVERTOOK.reach(&self.sim);
        }
        let left = std::mem::take(&mut line.entries[(ticket.number - line.first) as usize].classes);
        line.fences -= usize::from(left & FENCE != 0);
        while line.entries.front().is_some_and(|entry| entry.classes == 0) {
            line.entries.pop_front();
            line.first += 1;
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
            self.spare.borrow_mut().extend(lines.swap_remove_index(index).map(|(_, line)| line));
        }
    }

    /// Waits for the transfer's turn, which takes no time.
    pub(super) async fn pass(&self, ticket: Ticket) {
        self.wait(&ticket).await;
        self.leave(ticket);
    }
}
