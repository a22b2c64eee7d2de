//! Which call each thread is in, and which messages are on their way.

use rankle_observation::Map;
use rankle_observation::{
    Call, CallId, Envelope, Finding, Lookup, Match, Observation, Rank, ThreadId,
};

pub(super) struct Waits {
    main: Vec<Option<(u32, Call)>>,
    helpers: Map<Rank, Vec<(CallId, Call)>>,
    /// Messages that have been sent and not received.
    in_flight: Map<Envelope, u32>,
    pub(super) lookups: Map<Rank, Lookup>,
    is_thread_multiple: bool,
}

impl Waits {
    pub(super) fn new(ranks: u32) -> Self {
        Self {
            main: vec![None; ranks as usize],
            helpers: Map::default(),
            in_flight: Map::default(),
            lookups: Map::default(),
            is_thread_multiple: false,
        }
    }

    pub(super) fn observe(&mut self, observation: Observation<'_>) -> Option<Finding> {
        match observation {
            Observation::Enter(id, call) => return self.enter(id, call),
            Observation::Return(id, _) if id.thread == 0 => self.main[id.rank.index()] = None,
            Observation::Return(id, _) => self.helpers.get_mut(&id.rank)?.retain(|it| it.0 != id),
            Observation::ThreadsAdmitted => self.is_thread_multiple = true,
            Observation::LookingUp(id, lookup) => {
                self.lookups.insert(id.rank, lookup.clone());
            }
            Observation::LookedUp(id, ..) => {
                self.lookups.swap_remove(&id.rank);
            }
            Observation::Matched(Match { envelope, .. })
            | Observation::Cancelled(_, &Call::Send(_, envelope)) => {
                if let Some(count) = self.in_flight.get_mut(&envelope).filter(|count| **count > 1) {
                    *count -= 1;
                } else {
                    self.in_flight.swap_remove(&envelope);
                }
            }
            _ => {}
        }
        None
    }

    fn enter(&mut self, id: CallId, call: &Call) -> Option<Finding> {
        if let Call::Send(_, envelope) = *call {
            *self.in_flight.entry(envelope).or_default() += 1;
        }
        if id.thread == 0 {
            self.main[id.rank.index()] = Some((id.ordinal, call.clone()));
        } else {
            self.helpers.entry(id.rank).or_default().push((id, call.clone()));
        }
        if self.helpers.is_empty() || self.is_thread_multiple || !call.is_one_sided() {
            return None;
        }
        let (other, its) = self.calls(id.rank).find(|it| it.0 != id && it.1.is_one_sided())?;
        let message = format!(
            "{} called {} while {} was in {}, and one-sided calls are for one thread at a time",
            id.caller(),
            call.function(),
            other.caller(),
            its.function()
        );
        let finding = Finding::program_error(message).involving(id, call.function());
        Some(finding.involving(other, its.function()))
    }

    /// The calls that the threads of `rank` are in.
    pub(super) fn calls(&self, rank: Rank) -> impl Iterator<Item = (CallId, &Call)> {
        let main = self.main[rank.index()].iter();
        let helpers = self.helpers.get(&rank).into_iter().flatten();
        main.map(move |&(ordinal, ref call)| (CallId { rank, ordinal, thread: 0 }, call))
            .chain(helpers.map(|(id, call)| (*id, call)))
    }

    pub(super) fn inside(&self, thread: ThreadId) -> Option<&Call> {
        self.calls(thread.rank).find(|(id, _)| id.caller() == thread).map(|(_, call)| call)
    }

    /// The call `id`, which has not returned.
    pub(super) fn entered(&self, id: CallId) -> &Call {
        self.inside(id.caller()).expect("more is said of a call only while it lasts")
    }

    pub(super) fn blocked(&self) -> impl Iterator<Item = (CallId, &Call)> {
        (0..self.main.len() as u32).flat_map(|rank| self.calls(Rank(rank)))
    }

    pub(super) fn in_flight(&self) -> impl Iterator<Item = Envelope> {
        self.in_flight.keys().copied()
    }
}
