//! The checkers that hold a program to all of MPI's rules.
//!
//! They share one happens-before order, made only of the edges that the standard guarantees. Each
//! rank's clock ticks when it enters a call, and again when it returns.

mod assertions;
mod clock;
mod collectives;
mod messages;
mod race;
mod window_order;

use std::ops::Range;
use std::rc::Rc;

use rankle_observation::{
    Arguments, Call, CallId, Collective, Finding, Judgement, Map, Mismatch, Observation, Operation,
    Rank, Role,
};

use super::{Checkers, Sight};
use assertions::Assertions;
use clock::Clock;
use collectives::Collectives;
use messages::Messages;
use race::{Races, Setting};
use window_order::WindowOrder;

pub(super) struct ProgramCheckers {
    sight: Sight,
    clocks: Vec<Clock>,
    /// Where matching cannot be seen, any call that may communicate hears from all before it.
    all_calls: Option<Clock>,
    /// The calls whose work is not complete, by their functions.
    pending: Map<CallId, &'static str>,
    pub(super) messages: Messages,
    collectives: Collectives,
    windows: WindowOrder,
    assertions: Assertions,
    races: Races,
}

impl ProgramCheckers {
    pub(super) fn new(ranks: u32, sight: Sight) -> Self {
        let floor = Rc::default();
        Self {
            sight,
            clocks: (0..ranks).map(|rank| Clock::new(Rank(rank), &floor)).collect(),
            all_calls: None,
            pending: Map::default(),
            messages: Messages::new(ranks),
            collectives: Collectives::new(floor, ranks),
            windows: WindowOrder::default(),
            assertions: Assertions::default(),
            races: Races::new(ranks),
        }
    }

    pub(super) fn watched(&self, rank: Rank) -> &[Range<u64>] {
        self.races.watched(rank)
    }

    pub(super) fn sees_matching(&self) -> bool {
        self.sight == Sight::Whole
    }

    /// Whether a race has been reported of the buffers of `call`.
    pub(super) fn has_raced(&self, call: CallId) -> bool {
        self.races.has_reported(call)
    }

    /// `others` have seen the observation already.
    pub(super) fn observe(
        &mut self,
        seen: Observation<'_>,
        others: &Checkers,
        into: &mut Judgement,
    ) {
        self.order(seen, others, into);
        self.assertions.observe(seen, others, &self.races, &mut into.findings);
        let setting = Setting { clocks: &mut self.clocks, windows: &self.windows, others };
        self.races.observe(seen, setting, &mut into.findings);
        if let Observation::Return(id, _) = seen {
            self.tick(id.rank);
        }
    }

    fn tick(&mut self, rank: Rank) {
        let own = &mut self.clocks[rank.index()].own;
        *own = own.next();
    }

    fn order(&mut self, seen: Observation<'_>, others: &Checkers, into: &mut Judgement) {
        match seen {
            Observation::Enter(id, call) => self.enter(id, call, others, &mut into.findings),
            Observation::Return(id, call) => self.leave(id, call, others),
            Observation::Arguments(id, arguments) => self.start(id, arguments, others, into),
            Observation::Asserted(id, assertions) => {
                let (call, clock) = (others.waits.entered(id), &self.clocks[id.rank.index()]);
                if self.windows.is_opening_fence(call, assertions, clock, &others.epochs) {
                    self.collectives.hear_nobody(id);
                }
            }
            Observation::Matched(matched) => self.messages.pair(matched, into),
            Observation::Probed(envelope) => {
                self.messages.probe(envelope, &mut self.clocks[envelope.to.index()]);
            }
            Observation::Held(envelope) => self.messages.hold(envelope),
            Observation::Completed(id) if self.pending.swap_remove(&id).is_some() => {
                let clock = &mut self.clocks[id.rank.index()];
                self.messages.complete(id, clock);
                self.collectives.leave(id, clock);
            }
            Observation::Abandoned(id) => {
                self.pending.swap_remove(&id);
                self.messages.abandon(id);
            }
            Observation::Cancelled(id, call) => self.messages.cancel(id, call),
            Observation::Exposed(_, exposure) => self.windows.expose(exposure),
            _ => {}
        }
    }

    fn enter(&mut self, id: CallId, call: &Call, others: &Checkers, findings: &mut Vec<Finding>) {
        self.tick(id.rank);
        let clock = &self.clocks[id.rank.index()];
        self.windows.release(call, clock, &others.epochs);
        if self.sight == Sight::Calls && !call.is_one_sided() {
            clock.release_to(&mut self.all_calls);
        }
        match call {
            Call::Collective(Collective::Finalize, ..) => {
                findings.extend(self.left_pending(id.rank));
                findings.extend(self.messages.finalize());
            }
            Call::Collective(_, context, group) => {
                let (ordinal, _) =
                    others.matching.entered(*context, id.rank).expect("it is in one");
                self.collectives.join(id, (*context, ordinal), group.size(), clock);
            }
            Call::Access(operation) => findings.extend(check_types(operation)),
            _ => {}
        }
    }

    fn start(
        &mut self,
        id: CallId,
        arguments: &Arguments<'_>,
        others: &Checkers,
        into: &mut Judgement,
    ) {
        let (call, clock) = (others.waits.entered(id), &self.clocks[id.rank.index()]);
        self.pending.insert(id, call.function());
        match arguments.role {
            Role::Send(mode) => {
                self.messages.send(id, call, (&arguments.reads[0], mode), clock, into)
            }
            Role::Receive => self.messages.post(id, call, &arguments.writes[0], clock),
            Role::Collective(flow, reduction) => {
                into.findings.extend(self.collectives.describe(
                    id,
                    call,
                    arguments,
                    (flow, reduction),
                    clock,
                ));
            }
            Role::Alone => {}
        }
    }

    fn leave(&mut self, id: CallId, call: &Call, others: &Checkers) {
        let clock = &mut self.clocks[id.rank.index()];
        self.windows.acquire(call, clock, &others.epochs);
        if !self.pending.contains_key(&id) {
            self.collectives.leave(id, clock);
        }
        if call.synchronises().is_none() && !matches!(call, Call::Access(_)) {
            self.all_calls.iter().for_each(|all| clock.join(all));
        }
    }

    fn left_pending(&self, rank: Rank) -> Option<Finding> {
        let request = self.pending.iter().filter(|(id, _)| id.rank == rank).min();
        let request = request.map(|(&id, &function)| (id, function, "no wait or test"));
        let operation =
            || self.races.unfenced(rank).map(|it| (it.call, it.function, "no MPI_Win_fence"));
        let (id, function, nothing) = request.or_else(operation)?;
        let message =
            format!("{rank} calls MPI_Finalize, and {nothing} has completed its {function}");
        Some(Finding::program_error(message).involving(id, function))
    }
}

/// An operation moves data as a message does, so its two ends must have the same types.
fn check_types(operation: &Operation) -> Option<Finding> {
    let mut ends = operation.source().into_iter().chain(operation.result());
    let mismatch = ends.find_map(|end| end.layout.mismatch(&operation.target_buffer.layout))?;
    let ([ours, theirs], place) = words_for(mismatch);
    let message = format!("{operation} has {ours} at the origin and {theirs} at the target{place}");
    Some(Finding::program_error(message).involving(operation.call, operation.function))
}

/// The names of the two types, and a clause that says where they are unless that is the start.
fn words_for(Mismatch { byte, elements }: Mismatch) -> ([String; 2], String) {
    let place = if byte == 0 { String::new() } else { format!(", at byte {byte} of the data") };
    (elements.map(|element| element.name()), place)
}
