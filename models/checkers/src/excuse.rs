//! Whom MPI's own rules allow a call to wait for.

use rankle_observation::Map;
use rankle_observation::{
    Call, Collective, ContextId, Envelope, Epoch, Group, Lock, Operation, Pscw, Rank, ThreadId,
};

use super::Checkers;

/// A few awaited ranks are enough to find a cycle and to describe it.
pub(super) const AWAITED_MAX: usize = 4;

/// A reason for a call not to return.
pub(super) struct Excuse {
    /// What the others have yet to do, as in "to call MPI_Win_post".
    pub(super) awaits: &'static str,
    /// Empty if any rank would do.
    pub(super) ranks: Vec<Rank>,
}

pub(super) struct Excuser<'a> {
    checkers: &'a Checkers,
    messages: Map<Rank, Vec<Envelope>>,
    /// The ranks missing from each collective, so that its members need not each look.
    absentees: Map<(ContextId, u32, Collective), Vec<Rank>>,
}

fn awaiting(awaits: &'static str, ranks: impl IntoIterator<Item = Rank>) -> Option<Excuse> {
    let ranks: Vec<_> = ranks.into_iter().take(AWAITED_MAX).collect();
    (!ranks.is_empty()).then_some(Excuse { awaits, ranks })
}

impl<'a> Excuser<'a> {
    pub(super) fn new(checkers: &'a Checkers) -> Self {
        let mut messages = Map::<_, Vec<_>>::default();
        checkers
            .waits
            .in_flight()
            .for_each(|envelope| messages.entry(envelope.to).or_default().push(envelope));
        Self { checkers, messages, absentees: Map::default() }
    }

    /// Why `rank` may still be in `call`. If there is no reason, the runtime owes it a return.
    pub(super) fn excuse(&mut self, rank: Rank, call: &Call) -> Option<Excuse> {
        let Checkers { epochs, waits, .. } = self.checkers;
        match call {
            Call::Local(_) | Call::WinSync(_) | Call::Pscw(Pscw::Post { .. }, ..) => None,
            Call::Thread(_, awaits) => awaiting(awaits, [rank]),
            Call::Send(_, envelope) => {
                let receiving = waits.calls(envelope.to).any(|(_, call)| call.takes(envelope));
                awaiting("to receive it", (!receiving).then_some(envelope.to))
            }
            Call::Recv { from, .. } => {
                let sent = self
                    .messages
                    .get(&rank)
                    .is_some_and(|it| it.iter().any(|envelope| call.takes(envelope)));
                (!sent).then(|| Excuse { awaits: "to send", ranks: from.iter().copied().collect() })
            }
            Call::Collective(kind, context, group) => {
                awaiting("to call it too", self.absent(rank, *kind, *context, group))
            }
            Call::Pscw(Pscw::Start { .. } | Pscw::Complete, window, targets) => {
                let unposted = |&target: &Rank| {
                    let counts = epochs.handshakes(*window, rank, target);
                    counts.posts < counts.starts
                };
                awaiting("to call MPI_Win_post", targets.members().filter(unposted))
            }
            Call::Pscw(Pscw::Wait(_), window, origins) => {
                let incomplete = |&origin: &Rank| {
                    let counts = epochs.handshakes(*window, origin, rank);
                    counts.completes < counts.posts
                };
                awaiting("to call MPI_Win_complete", origins.members().filter(incomplete))
            }
            Call::Access(operation) => self.epoch_not_open(operation),
            Call::Await(_, requests) => {
                let excuses = requests.iter().map(|request| self.excuse(rank, request));
                excuses.collect::<Option<Vec<_>>>()?.into_iter().next()
            }
            Call::AwaitAll(_, requests) => {
                // A send may be over without having been received, so it is the last to suspect.
                let (sends, others): (Vec<_>, Vec<_>) =
                    requests.iter().partition(|it| matches!(it, Call::Send(..)));
                others.into_iter().chain(sends).find_map(|request| self.excuse(rank, request))
            }
            Call::Lock(lock) => self.lock_taken(lock),
            Call::Unlock(lock) => {
                self.lock_taken(lock).or_else(|| self.any_lock_taken(rank, lock.window))
            }
            Call::Flush(_, window, _) => self.any_lock_taken(rank, *window),
        }
    }

    fn epoch_not_open(&self, operation: &Operation) -> Option<Excuse> {
        let epochs = &self.checkers.epochs;
        let awaits = match operation.epoch {
            Epoch::Lock(lock) => {
                let taken = self.lock_taken(&Lock { target: Some(operation.target), ..lock });
                return taken.or_else(|| self.any_lock_taken(operation.origin(), lock.window));
            }
            Epoch::Fence => "to call MPI_Win_fence",
            Epoch::Start => "to call MPI_Win_post",
        };
        awaiting(
            awaits,
            (epochs.exposures(operation).0 < epochs.number(operation)).then_some(operation.target),
        )
    }

    fn lock_taken(&self, lock: &Lock) -> Option<Excuse> {
        let Checkers { locks, progress, .. } = self.checkers;
        let lets_go = |rank: Rank| {
            progress
                .pollers
                .get(&ThreadId { rank, number: 0 })
                .is_some_and(|it| it.unlocks && it.going_round)
        };
        awaiting("to unlock", locks.holders_against(lock).filter(|&rank| !lets_go(rank)))
    }

    /// A lock may be taken long after its call has returned, and before those that follow it.
    fn any_lock_taken(&self, rank: Rank, window: ContextId) -> Option<Excuse> {
        self.checkers.locks.of(rank, window).find_map(|lock| self.lock_taken(lock))
    }

    fn absent(
        &mut self,
        rank: Rank,
        kind: Collective,
        context: ContextId,
        group: &Group,
    ) -> Vec<Rank> {
        let entered = |rank| self.checkers.matching.entered(context, rank);
        let ordinal = entered(rank).map_or(0, |(count, _)| count);
        let has_joined =
            |member| entered(member).is_some_and(|it| it.0 > ordinal || it == (ordinal, kind));
        let look =
            || group.members().filter(|&member| !has_joined(member)).take(AWAITED_MAX).collect();
        self.absentees.entry((context, ordinal, kind)).or_insert_with(look).clone()
    }
}
