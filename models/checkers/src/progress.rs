//! Whether anybody is getting anywhere, and who spins on what meanwhile.
//!
//! Progress is a call returning or an operation touching application memory. In a polling loop it is
//! only a round that differs from the last, or a change to a window.

use rankle_observation::Map;
use rankle_observation::{
    Call, Collective, LockType, LockWord, Loop, Observation, Rank, Round, Standstill, ThreadId,
};

pub(super) struct Poller {
    /// What it waits for, or else what it polls with.
    pub(super) condition: String,
    /// If it was not declared: how often it has come back to one state since anybody got anywhere.
    pub(super) cycles: Option<u32>,
    /// The job's depth when it entered the call that it is in.
    entered_at: Option<u32>,
    /// The latest probe in it.
    pub(super) probe: Option<Call>,
    /// Whether a round has ended since anybody got anywhere.
    pub(super) going_round: bool,
    /// Whether the loop makes MPI calls, and so gives the runtime its chance.
    pub(super) calls_mpi: bool,
    /// Whether it gives up a lock in its rounds, and so keeps nobody out for good.
    pub(super) unlocks: bool,
    /// Loops inside this one, which count as part of it.
    nested: u32,
}

pub(super) struct Progress {
    /// Threads that are at work of their own: in no call and no polling loop, and not finished.
    computing: u32,
    advances: u64,
    futile_rounds: Map<Rank, u32>,
    /// The most of those that any rank has had since the pollers' rounds were forgotten.
    depth: u32,
    /// How often each word has gone to another rank while one retried it, since the latest advance.
    pub(super) overtakings: Map<LockWord, u32>,
    pub(super) pollers: Map<ThreadId, Poller>,
    /// The word on which each rank's current call last failed, and what it found there.
    pub(super) retries: Map<Rank, (LockWord, u64)>,
    /// How many ranks retry each word.
    contenders: Map<LockWord, u32>,
    holders: Map<LockWord, Map<Rank, LockType>>,
}

impl Progress {
    pub(super) fn new(ranks: u32) -> Self {
        Self {
            computing: ranks,
            advances: 0,
            depth: 0,
            futile_rounds: Map::default(),
            overtakings: Map::default(),
            contenders: Map::default(),
            pollers: Map::default(),
            retries: Map::default(),
            holders: Map::default(),
        }
    }

    pub(super) fn standstill(&self, rank: Rank) -> Standstill {
        Standstill {
            advances: self.advances,
            is_total: self.computing == 0,
            futile_rounds: self.futile_rounds.get(&rank).copied().unwrap_or(0),
            overtakings: self.overtakings.values().copied().max().unwrap_or(0),
        }
    }

    /// A loop that has been in one call while others went round and round is blocked, and no loop.
    pub(super) fn fewest_cycles(&self) -> Option<u32> {
        let is_blocked =
            |poller: &Poller| poller.entered_at.is_some_and(|depth| depth + 3 <= self.depth);
        self.pollers.values().filter(|it| !is_blocked(it)).filter_map(|it| it.cycles).min()
    }

    pub(super) fn holders(&self, word: &LockWord) -> impl Iterator<Item = (Rank, LockType)> {
        self.holders.get(word).into_iter().flatten().map(|(&rank, &kind)| (rank, kind))
    }

    pub(super) fn observe(&mut self, observation: Observation<'_>) {
        match observation {
            Observation::Enter(id, call) => match self.pollers.get_mut(&id.caller()) {
                Some(poller) => {
                    (poller.calls_mpi, poller.entered_at) = (true, Some(self.depth));
                    poller.unlocks |= matches!(call, Call::Unlock(_));
                    if matches!(call, Call::Recv { .. }) {
                        poller.probe = Some(call.clone());
                    }
                }
                None => self.computing = self.computing.saturating_sub(1),
            },
            Observation::Return(id, call) => {
                self.stop_retrying(id.rank);
                if let Some(poller) = self.pollers.get_mut(&id.caller()) {
                    poller.entered_at = None;
                } else {
                    self.computing +=
                        u32::from(!matches!(call, Call::Collective(Collective::Finalize, ..)));
                    self.advance();
                }
            }
            Observation::Effect(effect) => {
                let changed = effect.after.is_some_and(|after| after != effect.before);
                if changed && effect.is_at_target()
                    || !self.pollers.contains_key(&effect.operation.call.caller())
                {
                    self.advance();
                }
            }
            Observation::Acquired(rank, word, kind) => {
                self.holders.entry(word).or_default().insert(rank, kind);
                if self.retries.get(&rank).is_some_and(|&(retried, _)| retried == word) {
                    self.stop_retrying(rank);
                }
                if self.computing == 0
                    && self.contenders.contains_key(&word)
                    && !self.retries.contains_key(&rank)
                {
                    *self.overtakings.entry(word).or_default() += 1;
                    self.futile_rounds.clear();
                }
            }
            Observation::Released(rank, word) => {
                self.holders.get_mut(&word).map(|holders| holders.swap_remove(&rank));
            }
            Observation::Retry(rank, word, value) => {
                self.stop_retrying(rank);
                self.retries.insert(rank, (word, value));
                *self.contenders.entry(word).or_default() += 1;
                self.count_round(rank);
            }
            Observation::PollBegan(thread, how) => self.begin_poll(thread, how),
            Observation::Arrived | Observation::PollRound(_, Round::Changed) => self.advance(),
            Observation::PollRound(_, Round::Pending) => self.forget_rounds(),
            Observation::PollRound(thread, Round::Repeated) => {
                self.pollers.entry(thread).and_modify(|poller| {
                    poller.going_round = true;
                    poller.cycles =
                        poller.cycles.map(|cycles| cycles + u32::from(self.computing == 0));
                });
                self.count_round(thread.rank);
            }
            Observation::PollEnded(thread) => self.end_poll(thread),
            Observation::ThreadStarted => self.computing += 1,
            Observation::ThreadEnded => self.computing = self.computing.saturating_sub(1),
            _ => {}
        }
    }

    fn stop_retrying(&mut self, rank: Rank) {
        if let Some((word, _)) = self.retries.swap_remove(&rank) {
            self.contenders[&word] -= 1;
            if self.contenders[&word] == 0 {
                self.contenders.swap_remove(&word);
            }
        }
    }

    fn begin_poll(&mut self, thread: ThreadId, how: Loop<'_>) {
        let (Loop::Declared(condition) | Loop::Inferred(condition)) = how;
        if let Some(outer) = self.pollers.get_mut(&thread) {
            outer.nested += 1;
            return;
        }
        let poller = Poller {
            condition: condition.to_owned(),
            cycles: matches!(how, Loop::Inferred(_)).then_some(0),
            entered_at: None,
            probe: None,
            going_round: false,
            calls_mpi: false,
            unlocks: false,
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
            let rounds = self.futile_rounds.entry(rank).or_default();
            *rounds += 1;
            self.depth = self.depth.max(*rounds);
        }
    }

    fn advance(&mut self) {
        self.advances += 1;
        if !self.overtakings.is_empty() {
            self.overtakings.clear();
        }
        self.forget_rounds();
    }

    fn forget_rounds(&mut self) {
        if std::mem::take(&mut self.depth) > 0 {
            self.futile_rounds.clear();
            for poller in self.pollers.values_mut() {
                (poller.going_round, poller.cycles) = (false, poller.cycles.and(Some(0)));
                poller.entered_at = poller.entered_at.and(Some(0));
            }
        }
    }
}
