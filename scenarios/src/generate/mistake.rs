//! Errors that are planted in a legal program.
//!
//! Whether a change makes a program erroneous is worked out from the generator's own account of its
//! operations, so it owes nothing to the checkers that are to catch it.

use std::cell::RefCell;
use std::collections::BTreeSet;

use rankle_sim_core::Rng;

use super::operation::{Kind, Operation};
use super::phase::Draft;

/// A kind of planted error.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Mistake {
    /// A flush between two operations that conflict has become a local one.
    LocalFlush,
    /// An exclusive lock has become a shared one.
    SharedLock,
    /// The barrier between updates and their target's loads is gone.
    NoBarrier,
    /// The fence that closes an epoch is gone.
    NoFence,
    /// A buffer is read or reused straight after its operation's call.
    EarlyReuse,
    /// A target loads from its window before it closes the epoch.
    EarlyLoad,
    /// A target stores to its window after it has opened the epoch.
    LateStore,
}

/// Counts the chances for an error as a program is written, and takes one of them.
#[derive(Default)]
pub(super) struct Planter {
    chances: RefCell<Vec<Mistake>>,
    chosen: Option<usize>,
}

impl Planter {
    /// Whether to make `mistake` here, where it would be an error only if `is_error`.
    pub(super) fn plants(&self, mistake: Mistake, is_error: bool) -> bool {
        let mut chances = self.chances.borrow_mut();
        chances.extend(is_error.then_some(mistake));
        is_error && self.chosen == Some(chances.len() - 1)
    }

    /// One that takes a chance of those that this has seen. Each kind is as likely as any other.
    pub(super) fn choose(self, program: u64) -> Option<(Self, Mistake)> {
        let (chances, mut rng) = (self.chances.into_inner(), Rng::new(program, "mistake"));
        let kinds = BTreeSet::from_iter(&chances);
        let mistake = **kinds.iter().nth(rng.below(kinds.len() as u64) as usize)?;
        let places = Vec::from_iter((0..chances.len()).filter(|&place| chances[place] == mistake));
        let chosen = Some(places[rng.below(places.len() as u64) as usize]);
        Some((Self { chosen, ..Self::default() }, mistake))
    }
}

impl Draft<'_> {
    pub(super) fn plants(&self, mistake: Mistake, is_error: bool) -> bool {
        self.sampler.planter.plants(mistake, is_error)
    }

    /// Whether `operation` changes an element that its target inspects at the end of the phase.
    pub(super) fn is_inspected(&self, operation: &Operation) -> bool {
        let contents = &self.window.contents[operation.target];
        let must_write =
            operation.kind.writes() && !matches!(operation.kind, Kind::CompareAndSwap(_));
        must_write && operation.elements().any(|index| contents[index].is_some())
    }

    /// Whether the flush of `target` that ends `stage` is all that parts an update from a rival.
    pub(super) fn needs_flush(&self, origin: usize, stage: usize, target: Option<usize>) -> bool {
        let within = |stage| {
            self.operations
                .iter()
                .filter(move |it| (it.position.origin, it.position.stage) == (origin, stage))
        };
        let mut updates = within(stage)
            .filter(|it| !it.kind.fetches() && target.is_none_or(|target| target == it.target));
        // One origin's accumulates keep their order without it.
        let is_rival = |update: &Operation, later: &Operation| {
            update.clashes_with(later) && update.kind.op().and(later.kind.op()).is_none()
        };
        updates.any(|update| within(stage + 1).any(|later| is_rival(update, later)))
    }

    /// Whether one of `operations` would meet a rival, were their lock a shared one.
    pub(super) fn needs_exclusion(&self, operations: &[Operation]) -> bool {
        let mut sharers = self.operations.iter().filter(|it| !it.position.exclusive);
        // MPI gives a compare-and-swap no operation, so it may go with any accumulate.
        let is_doubtful = |pair: [&Operation; 2]| {
            pair.iter().all(|it| it.kind.op().is_some())
                && pair.iter().any(|it| matches!(it.kind, Kind::CompareAndSwap(_)))
        };
        sharers.any(|other| {
            let mut rivals =
                operations.iter().filter(|it| it.position.origin != other.position.origin);
            rivals.any(|it| it.clashes_with(other) && !is_doubtful([it, other]))
        })
    }
}
