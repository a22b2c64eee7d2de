//! The window locks that are held or being attempted, and whether `MPI_MODE_NOCHECK` was true.

use rankle_observation::Map;
use rankle_observation::{Call, CallId, ContextId, Finding, Lock, LockType, Observation, Rank};

/// Which locks of a window a tally covers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    /// Those on one target, or with `None` those of `lock_all`.
    On(Option<Rank>),
    Anywhere,
}

#[derive(Default)]
pub(super) struct Locks {
    /// From the entry to the lock until the entry to the unlock, with whether the lock has returned.
    claims: Map<CallId, (Lock, bool)>,
    /// How many claims there are, by type and then by `no_check`, so that no search is needed to
    /// see that none conflicts.
    tallies: Map<(ContextId, Scope), [[u32; 2]; 2]>,
}

impl Locks {
    pub(super) fn observe(&mut self, observation: Observation<'_>) -> Option<Finding> {
        match observation {
            Observation::Enter(_, Call::Lock(lock)) => {
                let finding = self.false_no_check(lock);
                self.claims.insert(lock.call, (*lock, false));
                self.tally(lock, |count| count + 1);
                return finding;
            }
            Observation::Return(_, Call::Lock(lock)) => {
                self.claims.insert(lock.call, (*lock, true));
            }
            Observation::Enter(_, Call::Unlock(lock)) => {
                self.claims.swap_remove(&lock.call);
                self.tally(lock, |count| count - 1);
            }
            _ => {}
        }
        None
    }

    fn tally(&mut self, lock: &Lock, change: fn(u32) -> u32) {
        for scope in [Scope::On(lock.target), Scope::Anywhere] {
            let tally = self.tallies.entry((lock.window, scope)).or_default();
            let count = &mut tally[lock.kind as usize][usize::from(lock.no_check)];
            *count = change(*count);
        }
    }

    fn false_no_check(&self, lock: &Lock) -> Option<Finding> {
        let scopes =
            lock.target.map_or([Scope::Anywhere; 2], |_| [Scope::On(lock.target), Scope::On(None)]);
        let mut tallies =
            scopes.into_iter().filter_map(|scope| self.tallies.get(&(lock.window, scope)));
        let matters =
            |[checked, unchecked]: [u32; 2]| unchecked > 0 || (checked > 0 && lock.no_check);
        if !tallies.any(|&[shared, exclusive]| {
            matters(exclusive) || (matters(shared) && lock.kind == LockType::Exclusive)
        }) {
            return None;
        }
        let mut claims = self.claims.values().map(|(claim, _)| claim);
        let other =
            claims.find(|other| conflict(lock, other) && (lock.no_check || other.no_check))?;
        let (liar, other) = if lock.no_check { (lock, other) } else { (other, lock) };
        let message = format!(
            "{} asserts MPI_MODE_NOCHECK in {}, but {} holds or attempts a conflicting lock at the same time",
            liar.call.rank,
            liar.function(),
            other.call.rank
        );
        Some(
            Finding::program_error(message)
                .involving(liar.call, liar.function())
                .involving(other.call, other.function()),
        )
    }

    /// The other ranks that hold a lock in conflict with `lock`.
    pub(super) fn holders_against(&self, lock: &Lock) -> impl Iterator<Item = Rank> {
        let held =
            self.claims.values().filter(|(other, returned)| *returned && conflict(lock, other));
        held.map(|(other, _)| other.call.rank)
    }

    /// The locks that `rank` holds on `window`.
    pub(super) fn of(&self, rank: Rank, window: ContextId) -> impl Iterator<Item = &Lock> {
        self.claims
            .values()
            .map(|(lock, _)| lock)
            .filter(move |lock| (lock.call.rank, lock.window) == (rank, window))
    }
}

fn conflict(one: &Lock, other: &Lock) -> bool {
    one.window == other.window
        && one.call.rank != other.call.rank
        && one.target.zip(other.target).is_none_or(|(one, other)| one == other)
        && [one.kind, other.kind].contains(&LockType::Exclusive)
}
