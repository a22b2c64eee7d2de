//! Whether anybody is getting anywhere, and who spins on what meanwhile.
//!
//! Progress is a call returning or an operation touching application memory. In a declared polling
//! loop it is only a round that differs from the last.

use rankle_observation::Map;
use rankle_observation::{
    Call, Collective, LockType, LockWord, Observation, Rank, Round, ThreadId,
};

pub(super) struct Poller {
    pub(super) condition: String,
    /// Whether a round has ended since anybody got anywhere.
    pub(super) going_round: bool,
    /// Whether the loop makes MPI calls, and so gives the runtime its chance.
    pub(super) calls_mpi: bool,
    /// Loops inside this one, which count as part of it.
    nested: u32,
}

pub(super) struct Progress {
    /// Threads that are at work of their own: in no call and no polling loop, and not finished.
    computing: u32,
    futile_rounds: Map<Rank, u32>,
    pub(super) pollers: Map<ThreadId, Poller>,
    /// The word on which each rank's current call last failed, and what it found there.
    pub(super) retries: Map<Rank, (LockWord, u64)>,
    holders: Map<LockWord, Map<Rank, LockType>>,
}

impl Progress {
    pub(super) fn new(ranks: u32) -> Self {
        Self {
            computing: ranks,
            futile_rounds: Map::default(),
            pollers: Map::default(),
            retries: Map::default(),
            holders: Map::default(),
        }
    }

    pub(super) fn futile_rounds(&self, rank: Rank) -> u32 {
        self.futile_rounds.get(&rank).copied().unwrap_or(0)
    }

    pub(super) fn holders(&self, word: &LockWord) -> impl Iterator<Item = (Rank, LockType)> {
        self.holders.get(word).into_iter().flatten().map(|(&rank, &kind)| (rank, kind))
    }

    pub(super) fn observe(&mut self, observation: Observation<'_>) {
        match observation {
            Observation::Enter(id, _) => match self.pollers.get_mut(&id.caller()) {
                Some(poller) => poller.calls_mpi = true,
                None => self.computing = self.computing.saturating_sub(1),
            },
            Observation::Return(id, call) => {
                self.retries.swap_remove(&id.rank);
                if !self.pollers.contains_key(&id.caller()) {
                    self.computing +=
                        u32::from(!matches!(call, Call::Collective(Collective::Finalize, ..)));
                    self.advance();
                }
            }
            Observation::Effect(effect) => {
                let changed = effect.after.is_some_and(|after| after != effect.before);
                if changed || !self.pollers.contains_key(&effect.operation.call.caller()) {
                    self.advance();
                }
            }
            Observation::Acquired(rank, word, kind) => {
                self.holders.entry(word).or_default().insert(rank, kind);
                if self.retries.get(&rank).is_some_and(|&(retried, _)| retried == word) {
                    self.retries.swap_remove(&rank);
                }
            }
            Observation::Released(rank, word) => {
                self.holders.get_mut(&word).map(|holders| holders.swap_remove(&rank));
            }
            Observation::Retry(rank, word, value) => {
                self.retries.insert(rank, (word, value));
                self.count_round(rank);
            }
            Observation::PollBegan(thread, condition) => self.begin_poll(thread, condition),
            Observation::PollRound(_, Round::Changed) => self.advance(),
            Observation::PollRound(thread, Round::Repeated) => {
                self.pollers.entry(thread).and_modify(|poller| poller.going_round = true);
                self.count_round(thread.rank);
            }
            Observation::PollEnded(thread) => self.end_poll(thread),
            Observation::ThreadStarted => self.computing += 1,
            Observation::ThreadEnded => self.computing = self.computing.saturating_sub(1),
            _ => {}
        }
    }

    fn begin_poll(&mut self, thread: ThreadId, condition: &str) {
        if let Some(outer) = self.pollers.get_mut(&thread) {
            outer.nested += 1;
            return;
        }
        let poller = Poller {
            condition: condition.to_owned(),
            going_round: false,
            calls_mpi: false,
            nested: 0,
        };
        self.pollers.insert(thread, poller);
        self.computing = self.computing.saturating_sub(1);
    }

    fn end_poll(&mut self, thread: ThreadId) {
        match self.pollers.get_mut(&thread) {
            Some(outer) if outer.nested > 0 => outer.nested -= 1,
            _ => {
                self.pollers.swap_remove(&thread);
                self.computing += 1;
                self.advance();
            }
        }
    }

    /// A rank that computes may yet end the wait, so no round counts while one does.
    fn count_round(&mut self, rank: Rank) {
        if self.computing == 0 {
            *self.futile_rounds.entry(rank).or_default() += 1;
        }
    }

    fn advance(&mut self) {
        if !self.futile_rounds.is_empty() {
            self.futile_rounds.clear();
            self.pollers.values_mut().for_each(|poller| poller.going_round = false);
        }
    }
}
