//! By each of an operation's deadlines, its bytes on that side have moved, and none moves later.

use std::collections::BTreeSet;
use std::rc::Rc;

use rankle_observation::Map;
use rankle_observation::{
    Blame, Call, CallId, Coverage, Effect, Finding, FindingKind, Observation, Operation, Touch,
};

use super::Epochs;
use super::deadline::{Deadline, Side};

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

    /// Whether some update has yet to land, though it is complete at its origin.
    pub(super) fn is_any_under_way(&self) -> bool {
        let is_owed = |it: &&Transfer| it.due[Side::Origin as usize] && it.operation.must_write();
        self.transfers.values().filter(is_owed).any(|it| it.undelivered > 0)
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
            Observation::Posted(operation, touch, len) => {
                let transfer = self.transfers.get_mut(&operation.call);
                if let Some((_, Some(left))) = transfer.and_then(|it| it.owed(touch)) {
                    *left += len;
                }
            }
            Observation::Effect(effect) => findings.extend(self.account(effect)),
            Observation::Return(id, call) if !self.deadlines.is_empty() => {
                let deadlines = Deadline::set_by(id.rank, call, &self.deadlines).into_iter();
                findings.extend(
                    deadlines.filter_map(|deadline| self.enforce(deadline, id, call, epochs)),
                );
            }
            _ => {}
        }
    }

    fn issue(&mut self, operation: &Rc<Operation>, epochs: &Epochs) -> Option<Finding> {
        // Where not all can be seen, only what is posted is owed.
        let len = if operation.coverage == Coverage::Whole { operation.len() } else { 0 };
        let id = operation.call;
        let epoch = epochs.number(operation);
        let too_late = epochs.exposures(operation).1 >= epoch;
        self.deadlines.insert(Deadline::of(operation, Side::Origin));
        if !too_late {
            self.deadlines.insert(Deadline::of(operation, Side::Target));
        }
        let transfer = Transfer {
            operation: operation.clone(),
            epoch,
            unread: if operation.must_write() { len } else { 0 },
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
        let (operation, touch) = (effect.operation, effect.touch());
        if (operation.coverage, touch) == (Coverage::Nic, Touch::Stray) {
            return None;
        }
        let late = || {
            let message = format!(
                "{operation} touched {}'s memory after the call that completed it",
                effect.rank
            );
            incomplete(message).involving(operation.call, operation.function)
        };
        let Some(transfer) = self.transfers.get_mut(&operation.call) else { return Some(late()) };
        let Some((side, left)) = transfer.owed(touch) else {
            let message =
                format!("{operation} touched {}'s memory outside its buffers", effect.rank);
            return Some(runtime_error(operation, message));
        };
        if let Some(left) = left {
            *left = left.saturating_sub(effect.len());
        }
        let unreported =
            transfer.due[side as usize] && !std::mem::replace(&mut transfer.reported, true);
        self.forget_if_settled(operation.call);
        unreported.then(late)
    }

    /// Passes a deadline, as the call `sync` returns.
    fn enforce(
        &mut self,
        deadline: Deadline,
        id: CallId,
        sync: &Call,
        epochs: &Epochs,
    ) -> Option<Finding> {
        let transfer = self.transfers.get_mut(&deadline.operation)?;
        // A quick origin may already have issued operations of the target's next epoch.
        if deadline.is_set_by_target() && epochs.exposures(&transfer.operation).1 < transfer.epoch {
            return None;
        }
        self.deadlines.remove(&deadline);
        transfer.due[deadline.side() as usize] = true;
        let shortfall = transfer
            .shortfall(deadline.side())
            .filter(|_| !std::mem::replace(&mut transfer.reported, true));
        let finding = shortfall.map(|shortfall| {
            let message = format!("{} returned on {} while {shortfall}", sync.function(), id.rank);
            incomplete(message)
                .involving(id, sync.function())
                .involving(deadline.operation, transfer.operation.function)
        });
        self.forget_if_settled(deadline.operation);
        finding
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
    /// The side that a touch is on, and the count of bytes that it goes towards.
    fn owed(&mut self, touch: Touch) -> Option<(Side, Option<&mut u64>)> {
        Some(match touch {
            Touch::SourceRead(_) => (Side::Origin, Some(&mut self.unread)),
            Touch::CompareRead => (Side::Origin, None),
            Touch::ResultWrite(_) => (Side::Origin, Some(&mut self.unfetched)),
            Touch::TargetRead(_) if self.operation.must_write() => (Side::Target, None),
            Touch::TargetRead(_) | Touch::TargetWrite(_) => {
                (Side::Target, Some(&mut self.undelivered))
            }
            Touch::Stray => return None,
        })
    }

    /// What is missing on `side`, if anything.
    fn shortfall(&self, side: Side) -> Option<String> {
        let Self { operation, unread, unfetched, undelivered, .. } = self;
        let (left, missing) = match side {
            Side::Origin if *unread > 0 => (unread, "had not been read from the origin buffer"),
            // A real library may fetch into a buffer of its own, and then only the read is seen.
            Side::Origin if *unfetched == 0 && !operation.must_write() => {
                (undelivered, "had not been read from the window")
            }
            Side::Origin => (unfetched, "had not reached the result buffer"),
            Side::Target if operation.must_write() => (undelivered, "had not reached the window"),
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
