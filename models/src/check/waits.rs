//! Which call each rank is in, and which messages are on their way.

use rankle_sim_core::Map;

use crate::observation::{Call, CallId, Envelope, Lookup, Observation, Rank};

pub(super) struct Waits {
    inside: Vec<Option<(u32, Call)>>,
    /// Messages that have been sent and not received.
    in_flight: Map<Envelope, u32>,
    pub(super) lookups: Map<Rank, Lookup>,
}

impl Waits {
    pub(super) fn new(ranks: u32) -> Self {
        Self {
            inside: vec![None; ranks as usize],
            in_flight: Map::default(),
            lookups: Map::default(),
        }
    }

    pub(super) fn observe(&mut self, observation: Observation<'_>) {
        match observation {
            Observation::Enter(id, call) => {
                self.inside[id.rank.index()] = Some((id.ordinal, call.clone()));
                if let Call::Send(envelope) = *call {
                    *self.in_flight.entry(envelope).or_default() += 1;
                }
            }
            Observation::Return(id, _) => self.inside[id.rank.index()] = None,
            Observation::LookingUp(id, lookup) => {
                self.lookups.insert(id.rank, lookup);
            }
            Observation::LookedUp(id, ..) => {
                self.lookups.swap_remove(&id.rank);
            }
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

    pub(super) fn inside(&self, rank: Rank) -> Option<&Call> {
        self.inside[rank.index()].as_ref().map(|(_, call)| call)
    }

    /// The ranks that are inside a call.
    pub(super) fn blocked(&self) -> impl Iterator<Item = (CallId, &Call)> {
        self.inside.iter().zip(0..).filter_map(|(inside, rank)| {
            let (ordinal, call) = inside.as_ref()?;
            Some((CallId { rank: Rank(rank), ordinal: *ordinal }, call))
        })
    }

    pub(super) fn in_flight(&self) -> impl Iterator<Item = Envelope> {
        self.in_flight.keys().copied()
    }
}
