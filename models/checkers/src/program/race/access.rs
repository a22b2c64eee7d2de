//! One access to memory, the time that it lasts, and when two of them conflict.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;

use rankle_observation::{
    Address, CallId, CodeSite, ContextId, Epoch, Finding, LocalKind, Lock, LockType, Operation,
    Rank, ReduceOp,
};
use smallvec::SmallVec;

use crate::program::clock::{Clock, Stamp};

/// Who makes an access.
pub(in crate::program) enum Agent {
    /// The program.
    Cpu {
        kind: LocalKind,
        /// Whether it is a load that could be one round of a polling loop.
        may_poll: bool,
        /// The tick of its rank's next memory barrier, once there has been one.
        barrier: Rc<Cell<Option<u64>>>,
    },
    /// A call, in one of the caller's own buffers.
    Buffer {
        call: CallId,
        function: &'static str,
        usage: Usage,
        /// What would end it, in words.
        completion: &'static str,
    },
    /// An operation, at its target.
    Target(Rc<Operation>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::program) enum Usage {
    Read,
    Write,
}

/// What tells apart the accesses of a program's text: a name, the address of the code, and whose memory.
pub(super) type Place = (&'static str, u64, Side);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Side {
    Own,
    Target,
}

/// A lock that keeps others out of one rank's part of a window.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Guard {
    window: ContextId,
    target: Rank,
    kind: LockType,
}

pub(in crate::program) struct Access {
    pub(super) rank: Rank,
    pub(super) agent: Agent,
    /// What is sure to come before it.
    pub(super) since: RefCell<Clock>,
    /// The moments at which some rank knew it to be over.
    until: RefCell<SmallVec<[Stamp; 1]>>,
    guard: Option<Guard>,
    /// Of an operation: the word of it that a loop is taken to poll.
    polled: Cell<Option<u64>>,
    /// Whether a polling loop may have been waiting for it.
    pub(super) is_awaited: Cell<bool>,
    /// The address of its code, or 0 if it has none.
    site: u64,
}

/// Why two accesses may not be under way at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Conflict {
    /// One writes, and they are not both accumulates.
    Plain,
    Operations,
    Types,
    Alignment,
    Windows,
}

impl Guard {
    /// There is none if the program has only promised that there is no rival.
    pub(super) fn of(lock: &Lock, target: Rank) -> Option<Self> {
        (!lock.no_check).then_some(Self { window: lock.window, target, kind: lock.kind })
    }
}

impl Access {
    pub(super) fn new(agent: Agent, site: u64, since: &Clock, guard: Option<Guard>) -> Rc<Self> {
        let until = matches!(agent, Agent::Cpu { .. }).then_some(since.own).into_iter().collect();
        let (rank, since) = (since.own.rank, RefCell::new(since.clone()));
        Rc::new(Self {
            rank,
            agent,
            since,
            until: RefCell::new(until),
            guard,
            polled: Cell::new(None),
            is_awaited: Cell::new(false),
            site,
        })
    }

    /// Notes that it is over by `stamp`, unless that rank knew so before.
    pub(super) fn end_at(&self, stamp: Stamp) {
        let mut until = self.until.borrow_mut();
        if until.iter().all(|known| known.rank != stamp.rank) {
            until.push(stamp);
        }
    }

    /// Takes it to be over for whoever knows that it has begun.
    pub(super) fn end_at_once(&self) {
        self.until.replace([self.since.borrow().own].into());
    }

    pub(super) fn is_made_at(&self, stamp: Stamp, guard: Option<Guard>) -> bool {
        (self.since.borrow().own, self.guard) == (stamp, guard)
    }

    pub(super) fn is_over(&self) -> bool {
        !self.until.borrow().is_empty()
    }

    pub(super) fn precedes(&self, other: &Self) -> bool {
        self.until.borrow().iter().any(|&stamp| other.since.borrow().knows(stamp))
    }

    /// Whether locks keep the two apart.
    pub(super) fn excludes(&self, other: &Self) -> bool {
        self.guard.zip(other.guard).is_some_and(|(ours, theirs)| {
            (ours.window, ours.target) == (theirs.window, theirs.target)
                && self.rank != other.rank
                && [ours.kind, theirs.kind].contains(&LockType::Exclusive)
        })
    }

    pub(super) fn usage(&self) -> Usage {
        match &self.agent {
            Agent::Cpu { kind: LocalKind::Load | LocalKind::VolatileLoad, .. } => Usage::Read,
            Agent::Buffer { usage, .. } => *usage,
            Agent::Target(operation) if operation.source().is_none() => Usage::Read,
            Agent::Cpu { .. } | Agent::Target(_) => Usage::Write,
        }
    }

    pub(super) fn operation(&self) -> Option<&Rc<Operation>> {
        if let Agent::Target(operation) = &self.agent { Some(operation) } else { None }
    }

    fn accumulate(&self) -> Option<&Rc<Operation>> {
        self.operation().filter(|operation| operation.is_atomic())
    }

    /// Its call, with the function of that.
    pub(super) fn call(&self) -> Option<(CallId, &'static str)> {
        match &self.agent {
            Agent::Cpu { .. } => None,
            Agent::Buffer { call, function, .. } => Some((*call, function)),
            Agent::Target(operation) => Some((operation.call, operation.function)),
        }
    }

    /// What tells it from accesses at other places in the program.
    pub(super) fn place(&self) -> Place {
        match &self.agent {
            Agent::Cpu { kind, .. } => (kind.name(), self.site, Side::Own),
            Agent::Buffer { function, .. } => (function, self.site, Side::Own),
            Agent::Target(operation) => (operation.function, self.site, Side::Target),
        }
    }

    pub(super) fn is_local(&self, wanted: LocalKind) -> bool {
        matches!(self.agent, Agent::Cpu { kind, .. } if kind.name() == wanted.name())
    }

    pub(super) fn may_poll(&self) -> bool {
        matches!(self.agent, Agent::Cpu { may_poll: true, .. })
    }

    /// Takes the word at `start` to be the one of it that is polled, unless another is. Says whether it has.
    pub(super) fn claim_for_polling(&self, start: u64) -> bool {
        self.polled.update(|claimed| claimed.or(Some(start)));
        self.polled.get() == Some(start) || self.operation().is_none()
    }

    /// Whether it can be part of signalling through a polled word, as no active-target operation can.
    pub(super) fn may_signal(&self) -> bool {
        match &self.agent {
            Agent::Cpu { kind, .. } => *kind != LocalKind::Free,
            Agent::Buffer { .. } => false,
            Agent::Target(operation) => matches!(operation.epoch, Epoch::Lock(_)),
        }
    }

    /// Why it could not be under way with `other`. Both touch `address`, in this one's terms.
    pub(super) fn conflict(&self, other: &Self, address: u64) -> Option<Conflict> {
        let is_one_call = matches!(
            (&self.agent, &other.agent),
            (Agent::Buffer { call: ours, .. }, Agent::Buffer { call: theirs, .. }) if ours == theirs
        );
        if is_one_call || [self.usage(), other.usage()] == [Usage::Read; 2] {
            return None;
        }
        let Some((ours, theirs)) = self.accumulate().zip(other.accumulate()) else {
            return Some(Conflict::Plain);
        };
        let element = |it: &Operation| it.target_buffer.layout.element();
        let phase = |it: &Operation| {
            Some(it.target_buffer.locate(Address(address), 1)? % element(it).size())
        };
        // MPI gives a compare-and-swap no operation, and keeps one origin's accumulates in order.
        let goes_with_any = |it: &Operation| {
            it.compare().is_some() || it.kind.op() == Some(ReduceOp::NoOp) && !it.hints.same_op
        };
        let ops_agree = ours.kind.op() == theirs.kind.op()
            || goes_with_any(ours)
            || goes_with_any(theirs)
            || self.rank == other.rank;
        let faults = [
            (ours.window != theirs.window, Conflict::Windows),
            (element(ours) != element(theirs), Conflict::Types),
            (phase(ours) != phase(theirs), Conflict::Alignment),
            (!ops_agree, Conflict::Operations),
        ];
        faults.into_iter().find_map(|(holds, conflict)| holds.then_some(conflict))
    }

    /// Whether whatever races with `old` from now on races with this one too, so `old` can be forgotten.
    pub(super) fn supersedes(&self, old: &Self) -> bool {
        let class = |it: &Self| {
            let accumulate =
                it.accumulate().map(|it| (it.kind.op(), it.target_buffer.layout.element()));
            (it.usage(), accumulate, it.may_poll())
        };
        let is_alike = class(self) == class(old);
        let end_together = match (self.operation(), old.operation()) {
            (Some(ours), Some(theirs)) => {
                (self.rank, ours.window, ours.epoch) == (old.rank, theirs.window, theirs.epoch)
                    && !old.is_over()
                    && !ours.has_request()
            }
            _ => false,
        };
        let overwrites = self.usage() == Usage::Write && self.accumulate().is_none();
        (is_alike && end_together) || ((is_alike || overwrites) && old.precedes(self))
    }

    /// `finding`, with this access among what it involves.
    pub(in crate::program) fn add_to(&self, mut finding: Finding, data: Option<u64>) -> Finding {
        if let (Agent::Cpu { kind, .. }, address @ 1..) = (&self.agent, self.site) {
            finding.sites.push(CodeSite { rank: self.rank, deed: kind.name(), address, data });
        }
        self.call()
            .into_iter()
            .fold(finding, |finding, (call, function)| finding.involving(call, function))
    }
}

impl fmt::Display for Access {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}'s {}", self.rank, self.place().0)
    }
}
