//! Accesses under an exclusive lock never overlap, at that window, with accesses under another lock.
//!
//! It is effects that count, and not calls, since a lock may return before it is held. A lock on
//! oneself also guards loads and stores, which cannot be seen, so its two ends count as effects.

use rankle_observation::Map;
use rankle_observation::{
    Blame, Call, CallId, ContextId, Epoch, Finding, FindingKind, Lock, LockType, Observation, Rank,
};

/// An effect: its number, and the lock that it was under.
type Visit = (u64, Lock);

#[derive(Default)]
struct Latest {
    any: Option<Visit>,
    exclusive: Option<Visit>,
}

#[derive(Default)]
pub(super) struct Exclusion {
    effects: u64,
    windows: Map<(ContextId, Rank), Latest>,
    /// For each open epoch, the number of its latest effect at each target.
    epochs: Map<CallId, Map<Rank, u64>>,
}

impl Exclusion {
    pub(super) fn observe(&mut self, observation: Observation<'_>) -> Option<Finding> {
        match observation {
            Observation::Effect(effect) => match effect.operation.epoch {
                Epoch::Lock(lock) if effect.is_at_target() => {
                    self.visit(lock, effect.operation.target)
                }
                _ => None,
            },
            Observation::Return(id, Call::Lock(lock))
            | Observation::Enter(id, Call::Unlock(lock))
                if lock.target.is_none_or(|target| target == id.rank) =>
            {
                self.visit(*lock, id.rank)
            }
            Observation::Return(_, Call::Unlock(lock)) => {
                self.epochs.swap_remove(&lock.call);
                None
            }
            _ => None,
        }
    }

    fn visit(&mut self, lock: Lock, target: Rank) -> Option<Finding> {
        self.effects += 1;
        let previous = self.epochs.entry(lock.call).or_default().insert(target, self.effects);
        let latest = self.windows.entry((lock.window, target)).or_default();
        let visit = Some((self.effects, lock));
        let rival = match lock.kind {
            LockType::Exclusive => {
                latest.exclusive = visit;
                latest.any
            }
            LockType::Shared => latest.exclusive,
        };
        latest.any = visit;
        let (_, rival) =
            rival.filter(|&(number, _)| previous.is_some_and(|previous| number > previous))?;
        let message = format!(
            "{} used {target}'s window under its {} lock in the middle of {}'s use of it under its {} lock",
            rival.call.rank, rival.kind, lock.call.rank, lock.kind
        );
        let finding = Finding::new(FindingKind::LockExclusion, Blame::Runtime, message);
        Some(finding.involving(rival.call, rival.function()).involving(lock.call, lock.function()))
    }
}
