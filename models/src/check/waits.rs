//! Which call each rank is in, and whom MPI allows that call to wait for.

use rankle_sim_core::Map;

use super::Epochs;
use crate::observation::{
    Call, CallId, Collective, ContextId, Envelope, Epoch, Group, Observation, Pscw, Rank,
};

/// A few awaited ranks are enough to find a cycle and to describe it.
const AWAITED_MAX: usize = 4;

/// A reason, in MPI's own rules, for a call not to return.
pub(super) struct Excuse {
    /// What the others have yet to do, as in "to call MPI_Win_post".
    pub(super) awaits: String,
    pub(super) ranks: Vec<Rank>,
}

/// The ranks missing from each collective, so that its members need not each look.
pub(super) type Absentees = Map<(ContextId, u32, &'static str), Vec<Rank>>;

pub(super) struct Waits {
    inside: Vec<Option<(u32, Call)>>,
    /// How many collectives each rank has entered on each context, and the latest.
    collectives: Map<(ContextId, Rank), (u32, Collective)>,
    /// Messages that have been sent and not received.
    in_flight: Map<Envelope, u32>,
}

impl Waits {
    pub(super) fn new(ranks: u32) -> Self {
        Self {
            inside: vec![None; ranks as usize],
            collectives: Map::default(),
            in_flight: Map::default(),
        }
    }

    pub(super) fn observe(&mut self, observation: Observation<'_>) {
        match observation {
            Observation::Enter(id, call) => {
                self.inside[id.rank.index()] = Some((id.ordinal, call.clone()));
                match *call {
                    Call::Send(envelope) => *self.in_flight.entry(envelope).or_default() += 1,
                    Call::Collective(kind, context, _) => {
                        let entered =
                            self.collectives.entry((context, id.rank)).or_insert((0, kind));
                        *entered = (entered.0 + 1, kind);
                    }
                    _ => {}
                }
            }
            Observation::Return(id, _) => self.inside[id.rank.index()] = None,
            Observation::Matched(envelope) => {
                if let Some(count) = self.in_flight.get_mut(&envelope).filter(|count| **count > 1) {
                    *count -= 1;
                } else {
                    self.in_flight.swap_remove(&envelope);
                }
            }
            _ => {}
        }
    }

    /// The ranks that are inside a call.
    pub(super) fn blocked(&self) -> impl Iterator<Item = (CallId, &Call)> {
        self.inside.iter().zip(0..).filter_map(|(inside, rank)| {
            let (ordinal, call) = inside.as_ref()?;
            Some((CallId { rank: Rank(rank), ordinal: *ordinal }, call))
        })
    }

    /// The messages that a receive could take.
    pub(super) fn in_flight_to(&self) -> Map<Rank, Vec<Envelope>> {
        let mut by_receiver = Map::<_, Vec<_>>::default();
        self.in_flight
            .keys()
            .for_each(|&envelope| by_receiver.entry(envelope.to).or_default().push(envelope));
        by_receiver
    }

    /// Why `rank` may still be in `call`. If there is no reason, the runtime owes it a return.
    pub(super) fn excuse(
        &self,
        rank: Rank,
        call: &Call,
        epochs: &Epochs,
        messages: &[Envelope],
        absentees: &mut Absentees,
    ) -> Option<Excuse> {
        let unposted = |window, target| {
            let counts = epochs.handshakes(window, rank, target);
            counts.posts < counts.starts
        };
        let (awaits, ranks) = match call {
            Call::Init | Call::Pscw(Pscw::Post, ..) => return None,
            Call::Send(envelope) => {
                let receiving = self.inside[envelope.to.index()]
                    .as_ref()
                    .is_some_and(|(_, call)| takes(call, envelope));
                ("to receive it".into(), few([envelope.to].into_iter().filter(|_| !receiving)))
            }
            Call::Recv { from, .. } if !messages.iter().any(|envelope| takes(call, envelope)) => {
                return Some(Excuse { awaits: "to send".into(), ranks: few(from.iter().copied()) });
            }
            Call::Recv { .. } => return None,
            Call::Collective(kind, context, group) => {
                ("to call it too".into(), self.absent(rank, *kind, *context, group, absentees))
            }
            Call::Pscw(Pscw::Start | Pscw::Complete, window, targets) => (
                "to call MPI_Win_post".into(),
                few(targets.members().filter(|&target| unposted(*window, target))),
            ),
            Call::Pscw(Pscw::Wait, window, origins) => {
                let incomplete = |&origin: &Rank| {
                    let counts = epochs.handshakes(*window, origin, rank);
                    counts.completes < counts.posts
                };
                ("to call MPI_Win_complete".into(), few(origins.members().filter(incomplete)))
            }
            Call::Access(operation) => {
                let closed = epochs.exposures(operation).0 < epochs.number(operation);
                let opener =
                    if operation.epoch == Epoch::Fence { "MPI_Win_fence" } else { "MPI_Win_post" };
                (
                    format!("to call {opener}"),
                    few([operation.target].into_iter().filter(|_| closed)),
                )
            }
        };
        (!ranks.is_empty()).then_some(Excuse { awaits, ranks })
    }

    fn absent(
        &self,
        rank: Rank,
        kind: Collective,
        context: ContextId,
        group: &Group,
        absentees: &mut Absentees,
    ) -> Vec<Rank> {
        let entered = |rank| self.collectives.get(&(context, rank)).copied();
        let ordinal = entered(rank).map_or(0, |(count, _)| count);
        let has_joined =
            |member| entered(member).is_some_and(|it| it.0 > ordinal || it == (ordinal, kind));
        let look = || few(group.members().filter(|&member| !has_joined(member)));
        absentees.entry((context, ordinal, kind.function())).or_insert_with(look).clone()
    }
}

fn few(ranks: impl Iterator<Item = Rank>) -> Vec<Rank> {
    ranks.take(AWAITED_MAX).collect()
}

fn takes(call: &Call, message: &Envelope) -> bool {
    matches!(*call, Call::Recv { context, from, tag } if context == message.context
        && from.is_none_or(|from| from == message.from)
        && tag.is_none_or(|tag| tag == message.tag))
}
