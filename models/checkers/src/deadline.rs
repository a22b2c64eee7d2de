//! Which operations each call completes.
//!
//! Every operation has two deadlines. By the first, the origin's buffers are free and its results
//! are there. By the second, the target's window has been read or updated.

use std::collections::BTreeSet;

use rankle_observation::{
    Call, CallId, Collective, ContextId, Epoch, Flush, Operation, Pscw, Rank,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Side {
    Origin,
    Target,
}

/// Whose call sets a deadline, and how.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Setter {
    /// The origin's, for its own side.
    Local,
    /// The origin's, for the target's side, under a lock.
    Remote,
    /// The target's, by closing its exposure.
    Exposure,
}

/// A deadline to come. The order of the fields makes those of any one call a range.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Deadline {
    window: ContextId,
    caller: Rank,
    setter: Setter,
    target: Rank,
    pub(super) operation: CallId,
}

impl Deadline {
    pub(super) fn of(operation: &Operation, side: Side) -> Self {
        let (caller, setter) = match (side, operation.epoch) {
            (Side::Origin, _) => (operation.origin(), Setter::Local),
            (Side::Target, Epoch::Lock(_)) => (operation.origin(), Setter::Remote),
            (Side::Target, _) => (operation.target, Setter::Exposure),
        };
        Self {
            window: operation.window,
            caller,
            setter,
            target: operation.target,
            operation: operation.call,
        }
    }

    pub(super) fn side(&self) -> Side {
        if self.setter == Setter::Local { Side::Origin } else { Side::Target }
    }

    /// Whether the operation may belong to a later epoch than the one that the call closes.
    pub(super) fn is_set_by_target(&self) -> bool {
        self.setter == Setter::Exposure
    }

    /// Those among `pending` that `caller` passes by returning from `call`.
    pub(super) fn set_by(caller: Rank, call: &Call, pending: &BTreeSet<Self>) -> Vec<Self> {
        use Setter::{Exposure, Local, Remote};
        let (window, setters, target): (_, &[Setter], _) = match *call {
            Call::Await(_, ref requests) if requests.len() > 1 => return Vec::new(),
            Call::Await(_, ref requests) | Call::AwaitAll(_, ref requests) => {
                let deadline = |request: &Call| match request {
                    Call::Access(operation) => pending.get(&Self::of(operation, Side::Origin)),
                    _ => None,
                };
                return requests.iter().filter_map(deadline).copied().collect();
            }
            Call::Collective(Collective::WinFence, window, _) => (window, &[Local, Exposure], None),
            Call::Pscw(Pscw::Complete, window, _) => (window, &[Local], None),
            Call::Pscw(Pscw::Wait(_), window, _) => (window, &[Exposure], None),
            Call::Flush(Flush::Local, window, target) => (window, &[Local], target),
            Call::Flush(Flush::Remote, window, target) => (window, &[Local, Remote], target),
            Call::Unlock(lock) => (lock.window, &[Local, Remote], lock.target),
            _ => return Vec::new(),
        };
        let bound = |setter, extreme| {
            let operation = CallId { rank: Rank(extreme), ordinal: extreme, thread: extreme as u8 };
            Self { window, caller, setter, target: target.unwrap_or(Rank(extreme)), operation }
        };
        setters
            .iter()
            .flat_map(|&setter| pending.range(bound(setter, 0)..=bound(setter, u32::MAX)))
            .copied()
            .collect()
    }
}
