//! Every operation has two deadlines. By the first, the origin's buffers are free and its results
//! are there. By the second, the target's window has been read or updated.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::rc::Rc;

use rankle_sim_core::Map;

use super::Epochs;
use crate::observation::{
    Blame, Call, CallId, Collective, ContextId, Effect, Finding, FindingKind, Observation,
    Operation, Pscw, Rank, Touch,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Origin,
    Target,
}

/// A deadline to come: the window, the rank whose call will set it, the side, and the operation.
type Deadline = (ContextId, Rank, Side, CallId);

const ANY_CALL: RangeInclusive<CallId> =
    CallId { rank: Rank(0), ordinal: 0 }..=CallId { rank: Rank(u32::MAX), ordinal: u32::MAX };

/// An operation with a deadline to come, or with bytes overdue.
struct Transfer {
    operation: Rc<Operation>,
    epoch: u32,
    /// The bytes still to be read from the source, written to the result and moved at the target.
    unread: u64,
    unfetched: u64,
    undelivered: u64,
    /// For each side, whether its deadline has passed.
    due: [bool; 2],
    reported: bool,
}

#[derive(Default)]
pub(super) struct Completion {
    transfers: Map<CallId, Transfer>,
    deadlines: BTreeSet<Deadline>,
}

impl Completion {
    pub(super) fn epoch_of(&self, operation: &Operation) -> Option<u32> {
        self.transfers.get(&operation.call).map(|transfer| transfer.epoch)
    }

    pub(super) fn observe(
        &mut self,
        observation: Observation<'_>,
        epochs: &Epochs,
        findings: &mut Vec<Finding>,
    ) {
        match observation {
            Observation::Enter(_, Call::Access(operation)) if operation.len() > 0 => {
                findings.extend(self.issue(operation, epochs));
            }
            Observation::Effect(effect) => findings.extend(self.account(effect)),
            Observation::Fault(operation, rank) => {
                let message =
                    format!("{operation} touched memory that {rank} does not have mapped");
                findings.push(runtime_error(operation, message));
            }
            Observation::Return(id, call) => {
                let (window, sides): (_, &[Side]) = match *call {
                    Call::Collective(Collective::WinFence, window, _) => {
                        (window, &[Side::Origin, Side::Target])
                    }
                    Call::Pscw(Pscw::Complete, window, _) => (window, &[Side::Origin]),
                    Call::Pscw(Pscw::Wait, window, _) => (window, &[Side::Target]),
                    _ => return,
                };
                for &side in sides {
                    self.enforce((id, call.function()), window, side, epochs, findings);
                }
            }
            _ => {}
        }
    }

    fn issue(&mut self, operation: &Rc<Operation>, epochs: &Epochs) -> Option<Finding> {
        let (window, id, len) = (operation.window, operation.call, operation.len());
        let epoch = epochs.number(operation);
        let too_late = epochs.exposures(operation).1 >= epoch;
        self.deadlines.insert((window, operation.origin(), Side::Origin, id));
        if !too_late {
            self.deadlines.insert((window, operation.target, Side::Target, id));
        }
        let transfer = Transfer {
            operation: operation.clone(),
            epoch,
            unread: operation.source().map_or(0, |_| len),
            unfetched: operation.result().map_or(0, |_| len),
            undelivered: len,
            due: [false, too_late],
            reported: too_late,
        };
        self.transfers.insert(id, transfer);
        too_late.then(|| {
            let message = format!(
                "{} closed its epoch before {operation} was even issued in it",
                operation.target
            );
            incomplete(message).involving(id, operation.function)
        })
    }

    fn account(&mut self, effect: &Effect<'_>) -> Option<Finding> {
        let operation = effect.operation;
        let late = || {
            let message = format!(
                "{operation} touched {}'s memory after the call that completed it",
                effect.rank
            );
            incomplete(message).involving(operation.call, operation.function)
        };
        let Some(transfer) = self.transfers.get_mut(&operation.call) else { return Some(late()) };
        let (side, left) = match effect.touch() {
            Touch::SourceRead => (Side::Origin, Some(&mut transfer.unread)),
            Touch::ResultWrite(_) => (Side::Origin, Some(&mut transfer.unfetched)),
            Touch::TargetRead(_) if operation.source().is_some() => (Side::Target, None),
            Touch::TargetRead(_) | Touch::TargetWrite(_) => {
                (Side::Target, Some(&mut transfer.undelivered))
            }
            Touch::Stray => {
                let message =
                    format!("{operation} touched {}'s memory outside its buffers", effect.rank);
                return Some(runtime_error(operation, message));
            }
        };
        if let Some(left) = left {
            *left = left.saturating_sub(effect.len());
        }
        let unreported =
            transfer.due[side as usize] && !std::mem::replace(&mut transfer.reported, true);
        self.forget_if_settled(operation.call);
        unreported.then(late)
    }

    /// Passes the deadlines that the return of `sync` sets on one side.
    fn enforce(
        &mut self,
        sync: (CallId, &'static str),
        window: ContextId,
        side: Side,
        epochs: &Epochs,
        findings: &mut Vec<Finding>,
    ) {
        let (id, function) = sync;
        let deadline = |call: &CallId| (window, id.rank, side, *call);
        let pending = self.deadlines.range(deadline(ANY_CALL.start())..=deadline(ANY_CALL.end()));
        for call in pending.map(|&(.., call)| call).collect::<Vec<_>>() {
            let Some(transfer) = self.transfers.get_mut(&call) else { continue };
            // A quick origin may already have issued operations of the target's next epoch.
            if side == Side::Target && epochs.exposures(&transfer.operation).1 < transfer.epoch {
                continue;
            }
            self.deadlines.remove(&deadline(&call));
            transfer.due[side as usize] = true;
            if let Some(shortfall) = transfer.shortfall(side) {
                transfer.reported = true;
                let message = format!("{function} returned on {} while {shortfall}", id.rank);
                findings.push(
                    incomplete(message)
                        .involving(id, function)
                        .involving(call, transfer.operation.function),
                );
            }
            self.forget_if_settled(call);
        }
    }

    fn forget_if_settled(&mut self, call: CallId) {
        let settled =
            |it: &Transfer| it.due == [true; 2] && it.unread + it.unfetched + it.undelivered == 0;
        if self.transfers.get(&call).is_some_and(settled) {
            self.transfers.swap_remove(&call);
        }
    }
}

impl Transfer {
    /// What is missing on `side`, if anything.
    fn shortfall(&self, side: Side) -> Option<String> {
        let Self { operation, unread, unfetched, undelivered, .. } = self;
        let (left, missing) = match side {
            Side::Origin if *unread > 0 => (unread, "had not been read from the origin buffer"),
            Side::Origin => (unfetched, "had not reached the result buffer"),
            Side::Target if operation.source().is_some() => {
                (undelivered, "had not reached the window")
            }
            Side::Target => (undelivered, "had not been read from the window"),
        };
        (*left > 0)
            .then(|| format!("{left} of the {} bytes of {operation} {missing}", operation.len()))
    }
}

fn incomplete(message: String) -> Finding {
    Finding::new(FindingKind::IncompleteAtSync, Blame::Runtime, message)
}

fn runtime_error(operation: &Operation, message: String) -> Finding {
    Finding::new(FindingKind::RuntimeError, Blame::Runtime, message)
        .involving(operation.call, operation.function)
}
