//! Synchronisation that the ranks of a program do not agree on, or leave open.

use std::collections::BTreeMap;

use rankle_observation::Map;
use rankle_observation::{
    Call, CallId, Collective, ContextId, Finding, Group, Observation, Pscw, Rank,
};

use super::Epochs;

/// What opened an epoch: the rank, the window, the function and any target.
type Opening = (Rank, ContextId, &'static str, Option<Rank>);

#[derive(Default)]
pub(super) struct Matching {
    /// How many collectives each rank has entered on each context, and the latest's place in `kinds`.
    entered: Map<(ContextId, Rank), (u32, u32)>,
    kinds: Map<Collective, ()>,
    /// The first rank's choice for each collective, and how many ranks have yet to enter it.
    pending: Map<(ContextId, u32), (CallId, Collective, u32)>,
    open: BTreeMap<Opening, CallId>,
}

impl Matching {
    pub(super) fn entered(&self, context: ContextId, rank: Rank) -> Option<(u32, Collective)> {
        let &(count, kind) = self.entered.get(&(context, rank))?;
        Some((count, self.kinds.keys()[kind as usize]))
    }

    /// `epochs` has seen the observation already.
    pub(super) fn observe(
        &mut self,
        observation: Observation<'_>,
        epochs: &Epochs,
        findings: &mut Vec<Finding>,
    ) {
        match observation {
            Observation::Enter(id, call @ Call::Collective(kind, context, group)) => {
                findings.extend(self.join(id, *kind, *context, group));
                if *kind == Collective::Finalize {
                    findings.extend(self.left_open(id, call));
                }
            }
            Observation::Enter(
                id,
                call @ Call::Pscw(step @ (Pscw::Post { .. } | Pscw::Start { .. }), window, peers),
            ) => {
                self.open.insert((id.rank, *window, call.function(), None), id);
                let fault = peers
                    .members()
                    .find_map(|peer| false_no_check(id.rank, *step, *window, peer, epochs));
                findings.extend(
                    fault.map(|message| {
                        Finding::program_error(message).involving(id, call.function())
                    }),
                );
            }
            Observation::Enter(id, Call::Lock(lock)) => {
                self.open.insert((id.rank, lock.window, lock.function(), lock.target), id);
            }
            Observation::Return(id, call) => {
                let (window, opener, target) = match call {
                    Call::Pscw(Pscw::Complete, window, _) => (*window, "MPI_Win_start", None),
                    Call::Pscw(Pscw::Wait(_), window, _) => (*window, "MPI_Win_post", None),
                    Call::Unlock(lock) => (lock.window, lock.function(), lock.target),
                    _ => return,
                };
                self.open.remove(&(id.rank, window, opener, target));
            }
            _ => {}
        }
    }

    fn join(
        &mut self,
        id: CallId,
        kind: Collective,
        context: ContextId,
        group: &Group,
    ) -> Option<Finding> {
        let entered = self.entered.entry((context, id.rank)).or_default();
        *entered = (entered.0 + 1, self.kinds.insert_full(kind, ()).0 as u32);
        let key = (context, entered.0);
        let pending = self.pending.entry(key).or_insert((id, kind, group.size()));
        pending.2 -= 1;
        let (first, first_kind, absent) = *pending;
        if absent == 0 {
            self.pending.swap_remove(&key);
        }
        (first_kind != kind).then(|| {
            let (ours, theirs) = (kind.function(), first_kind.function());
            let message = format!(
                "{} calls {kind} where {} called the collective {first_kind}",
                id.rank, first.rank
            );
            Finding::program_error(message).involving(id, ours).involving(first, theirs)
        })
    }

    fn left_open(&self, id: CallId, call: &Call) -> Option<Finding> {
        let (&(rank, _, opener, _), &opening) =
            self.open.range((id.rank, ContextId(0), "", None)..).next()?;
        (rank == id.rank).then(|| {
            let message = format!("{rank} calls {call} with the epoch of its {opener} still open");
            Finding::program_error(message).involving(opening, opener)
        })
    }
}

/// `NoCheck` must be on both sides or neither, and the post must then come first.
fn false_no_check(
    caller: Rank,
    step: Pscw,
    window: ContextId,
    peer: Rank,
    epochs: &Epochs,
) -> Option<String> {
    let (origin, target) =
        if matches!(step, Pscw::Start { .. }) { (caller, peer) } else { (peer, caller) };
    let counts = epochs.handshakes(window, origin, target);
    if step == (Pscw::Start { no_check: true }) && counts.posts < counts.starts {
        return Some(format!(
            "{origin} asserts MPI_MODE_NOCHECK in MPI_Win_start, but {target} has not yet posted"
        ));
    }
    (counts.posts == counts.starts && counts.post_no_check != counts.start_no_check).then(|| {
        format!("only one of {origin}'s MPI_Win_start and {target}'s MPI_Win_post asserts MPI_MODE_NOCHECK")
    })
}
