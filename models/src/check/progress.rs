//! Whether anybody is getting anywhere, and who spins on what meanwhile.
//!
//! Progress is a call returning or an operation touching application memory. In a declared polling
//! loop it is only a round that differs from the last.

use rankle_sim_core::Map;

use crate::observation::{Call, Collective, LockType, LockWord, Observation, Rank, Round};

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
    /// Ranks that are at work of their own: in no call and no polling loop, and not finished.
    computing: u32,
    futile_rounds: Map<Rank, u32>,
    pub(super) pollers: Map<Rank, Poller>,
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
            Observation::Enter(id, _) => match self.pollers.get_mut(&id.rank) {
                Some(poller) => poller.calls_mpi = true,
                None => self.computing = self.computing.saturating_sub(1),
            },
            Observation::Return(id, call) => {
                self.retries.swap_remove(&id.rank);
                if !self.pollers.contains_key(&id.rank) {
                    self.computing +=
                        u32::from(!matches!(call, Call::Collective(Collective::Finalize, ..)));
                    self.advance();
                }
            }
            Observation::Effect(effect) => {
                let changed = effect.after.is_some_and(|after| after != effect.before);
                if changed || !self.pollers.contains_key(&effect.operation.origin()) {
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
            Observation::PollBegan(rank, condition) => self.begin_poll(rank, condition),
            Observation::PollRound(_, Round::Changed) => self.advance(),
            Observation::PollRound(rank, Round::Repeated) => {
                self.pollers.entry(rank).and_modify(|poller| poller.going_round = true);
                self.count_round(rank);
            }
            Observation::PollEnded(rank) => self.end_poll(rank),
            _ => {}
        }
    }

    fn begin_poll(&mut self, rank: Rank, condition: &str) {
        if let Some(outer) = self.pollers.get_mut(&rank) {
            outer.nested += 1;
            return;
        }
        let poller = Poller {
            condition: condition.to_owned(),
            going_round: false,
            calls_mpi: false,
            nested: 0,
        };
        self.pollers.insert(rank, poller);
        self.computing = self.computing.saturating_sub(1);
    }

    fn end_poll(&mut self, rank: Rank) {
        match self.pollers.get_mut(&rank) {
            Some(outer) if outer.nested > 0 => outer.nested -= 1,
            _ => {
                self.pollers.swap_remove(&rank);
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
        while let Some((rank, _)) = self.futile_rounds.pop() {
            self.pollers.entry(rank).and_modify(|poller| poller.going_round = false);
        }
    }
}
