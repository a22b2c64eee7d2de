//! Data races: two conflicting accesses that MPI does not order, whatever this run made of them.
//!
//! A call's access lasts from the call to its completion. Buffers that are lent to calls are in
//! [`loans`], and everything that touches a window is in a [`shadow`].

mod access;
mod loans;
mod memory;
mod operations;
mod report;
mod shadow;

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use rankle_observation::{
    Address, Buffer, Call, CallId, Collective, ContextId, Exposure, Finding, LocalAccess,
    LocalKind, Map, Observation, Rank,
};

use smallvec::SmallVec;

use super::clock::{Clock, Stamp};
use super::window_order::WindowOrder;
use crate::Checkers;
use access::{Access, Agent, Place, Usage};
use loans::Loan;
use memory::{Memory, Piece, Space};
use operations::Operations;
use report::{Cause, Race};
use shadow::Shadow;

/// The widest load that can poll, unless it is volatile.
const WORD: u64 = 8;
/// A racy loop would otherwise fill the list of loads that may yet prove to be polls.
const SUSPICIONS_MAX: usize = 64;
/// One access is set against so many of the calls that hold its bytes, since any race may be suppressed.
const RIVALS_MAX: usize = 16;

/// What the other checkers know.
pub(super) struct Setting<'a> {
    pub(super) clocks: &'a mut [Clock],
    pub(super) windows: &'a WindowOrder,
    pub(super) others: &'a Checkers,
}

pub(super) struct Races {
    memories: Vec<Memory>,
    /// Where each rank's latest call is from.
    call_sites: Vec<u64>,
    shadows: Map<Space, Shadow>,
    operations: Operations,
    /// Those just found, and those whose load may be the first round of a polling loop.
    found: Vec<Race>,
    suspicions: Vec<(Space, Race)>,
    /// The pairs of places that have been reported, and the calls of those reports.
    reported: BTreeSet<[Place; 2]>,
    reported_calls: BTreeSet<CallId>,
}

impl Races {
    pub(super) fn new(ranks: u32) -> Self {
        let (shadows, operations, found, suspicions, reported, reported_calls) = Default::default();
        let memories = (0..ranks).map(|rank| Memory::new(Rank(rank))).collect();
        let call_sites = vec![0; ranks as usize];
        Self {
            memories,
            call_sites,
            shadows,
            operations,
            found,
            suspicions,
            reported,
            reported_calls,
        }
    }

    pub(super) fn watched(&self, rank: Rank) -> &[Range<u64>] {
        &self.memories[rank.index()].watched.0
    }

    pub(super) fn has_reported(&self, call: CallId) -> bool {
        self.reported_calls.contains(&call)
    }

    /// What has changed the rank's own part of `window` since it last synchronised that.
    pub(super) fn store_since_sync(&self, rank: Rank, window: ContextId) -> Option<&Access> {
        self.memories[rank.index()].stores.get(&window).map(Rc::as_ref)
    }

    pub(super) fn observe(
        &mut self,
        seen: Observation<'_>,
        mut setting: Setting<'_>,
        findings: &mut Vec<Finding>,
    ) {
        self.follow_operations(seen, &mut setting);
        let clock_of = |rank: Rank| &setting.clocks[rank.index()];
        match seen {
            Observation::Calling(rank, site) => self.call_sites[rank.index()] = site,
            Observation::Accessed(rank, access) => self.access(access, clock_of(rank)),
            Observation::Arguments(id, arguments) => {
                let function = setting.others.waits.entered(id).function();
                let reads = arguments.reads.iter().map(|it| (it, Usage::Read));
                for (buffer, usage) in
                    reads.chain(arguments.writes.iter().map(|it| (it, Usage::Write)))
                {
                    let agent =
                        Agent::Buffer { call: id, function, usage, completion: "a wait or a test" };
                    self.lend(id, buffer, agent, clock_of(id.rank));
                }
            }
            Observation::Completed(id) | Observation::Abandoned(id)
                if !self.operations.holds(id) =>
            {
                self.take_back(id, clock_of(id.rank).own);
            }
            Observation::Enter(id, call) if call.synchronises().is_some() => {
                self.memories[id.rank.index()].begin_barrier(clock_of(id.rank).own.tick);
            }
            Observation::Return(id, call) => self.leave(call, clock_of(id.rank)),
            Observation::Synchronised(rank, address) => {
                self.synchronise(address, &mut setting.clocks[rank.index()])
            }
            Observation::Exposed(rank, exposure) => self.memories[rank.index()].expose(exposure),
            Observation::Withdrawn(rank, exposure) => self.withdraw(rank, exposure),
            Observation::Aborting(rank) => self.confirm_suspicions(rank),
            _ => {}
        }
        for race in std::mem::take(&mut self.found) {
            let mut places = race.accesses.each_ref().map(|it| it.place());
            places.sort_unstable();
            if self.reported.insert(places) {
                let finding = race.finding();
                self.reported_calls.extend(&finding.calls);
                findings.push(finding);
            }
        }
    }

    fn access(&mut self, &LocalAccess { kind, ref bytes, site }: &LocalAccess, clock: &Clock) {
        let memory = &self.memories[clock.own.rank.index()];
        let usage = if kind >= LocalKind::Store { Usage::Write } else { Usage::Read };
        let loans = memory.loans.near(bytes, usage).filter(|loan| loan.buffer.touches(bytes));
        let loans = SmallVec::<[_; 1]>::from_iter(loans.take(RIVALS_MAX));
        if loans.is_empty() && memory.exposed(bytes).next().is_none() {
            return;
        }
        let may_poll = kind == LocalKind::VolatileLoad
            || kind == LocalKind::Load && bytes.end - bytes.start <= WORD;
        let (guard, key) = (memory.guard(bytes), (kind, site, may_poll));
        let alike = memory
            .latest
            .as_ref()
            .filter(|(its_key, it)| *its_key == key && it.is_made_at(clock.own, guard));
        let new = || {
            Access::new(
                Agent::Cpu { kind, may_poll, barrier: memory.next_barrier.clone() },
                site,
                clock,
                guard,
            )
        };
        let access = alike.map_or_else(new, |(_, access)| access.clone());
        self.found.extend(loans.into_iter().map(|loan| lent(loan, &access, bytes.start)));
        self.memories[clock.own.rank.index()].latest = Some((key, access.clone()));
        self.touch_own(bytes, &access);
    }

    fn lend(&mut self, call: CallId, buffer: &Buffer, agent: Agent, clock: &Clock) {
        if buffer.layout.is_empty() {
            return;
        }
        let (memory, span) = (&self.memories[call.rank.index()], buffer.span());
        let access =
            Access::new(agent, self.call_sites[call.rank.index()], clock, memory.guard(&span));
        let is_in_the_way = |loan: &&Loan| {
            access.conflict(&loan.access, 0).is_some() && loan.buffer.overlaps(buffer)
        };
        let loans = memory.loans.near(&span, access.usage()).filter(is_in_the_way).take(RIVALS_MAX);
        self.found.extend(loans.map(|loan| lent(loan, &access, span.start)));
        if memory.exposed(&span).next().is_some() {
            buffer.ranges().for_each(|bytes| self.touch_own(&bytes, &access));
        }
        let memory = &mut self.memories[call.rank.index()];
        memory.watched.add(span);
        memory.loans.lend(call, Loan { buffer: buffer.clone(), access });
    }

    /// Ends the loans of `call`, during the call that began at `now`.
    fn take_back(&mut self, call: CallId, now: Stamp) {
        let memory = &mut self.memories[call.rank.index()];
        // Whoever has the data of a buffer knows it to have been read, though the call may go on.
        let end = |usage| if usage == Usage::Read { now } else { now.next() };
        memory.loans.of(call).for_each(|loan| loan.access.end_at(end(loan.access.usage())));
        memory.loans.close(call);
        memory.narrow_watch();
    }

    /// Judges what a rank's own access does to its windows.
    fn touch_own(&mut self, bytes: &Range<u64>, access: &Rc<Access>) {
        let memory = &mut self.memories[access.rank.index()];
        let exposed: SmallVec<[(_, SmallVec<[_; 2]>); 1]> =
            memory.exposed(bytes).map(|(piece, windows)| (piece, windows.into())).collect();
        for (piece, windows) in exposed {
            if access.usage() == Usage::Write && piece.space == Space::Private(access.rank) {
                let stores = &mut self.memories[access.rank.index()].stores;
                for window in windows {
                    stores.entry(window).or_insert_with(|| access.clone());
                }
            }
            if access.may_poll() {
                self.weigh_suspicions(&piece, access);
            }
            self.admit(&piece, access);
        }
    }

    fn admit(&mut self, Piece { space, bytes, address }: &Piece, access: &Rc<Access>) {
        let (synced, mut races) = (self.memories[access.rank.index()].synced.as_ref(), Vec::new());
        self.shadows.entry(*space).or_default().admit(bytes, *address, access, synced, &mut races);
        for race in races {
            match race.cause {
                Cause::LoadOrPoll if self.suspicions.len() == SUSPICIONS_MAX => {}
                Cause::LoadOrPoll => self.suspicions.push((*space, race)),
                // One rank's own accesses are judged against its loans.
                _ if race
                    .accesses
                    .iter()
                    .all(|it| it.rank == access.rank && it.operation().is_none()) => {}
                _ => self.found.push(race),
            }
        }
    }

    /// A rank that loads a word again was polling it, unless it has meanwhile waited in another way.
    fn weigh_suspicions(&mut self, piece: &Piece, load: &Access) {
        let is_about = |(space, race): &mut (Space, Race)| {
            (*space, race.accesses[0].rank) == (piece.space, load.rank)
                && race.bytes.start < piece.bytes.end
                && piece.bytes.start < race.bytes.end
        };
        let races = self.suspicions.extract_if(.., is_about).map(|(_, race)| race);
        self.found.extend(races.filter(|race| race.accesses[1].precedes(load)));
    }

    fn confirm_suspicions(&mut self, rank: Rank) {
        let races = self.suspicions.extract_if(.., |(_, race)| race.accesses[0].rank == rank);
        self.found.extend(races.map(|(_, race)| race));
    }

    fn leave(&mut self, call: &Call, clock: &Clock) {
        let rank = clock.own.rank;
        let memory = &mut self.memories[rank.index()];
        if let Some(window) = call.synchronises() {
            memory.stores.swap_remove(&window);
            memory.synced = Some(clock.clone());
        }
        match call {
            Call::Lock(lock) if lock.target.is_none_or(|target| target == rank) => {
                memory.own_locks.push(*lock)
            }
            Call::Unlock(lock) => memory.own_locks.retain(|held| held != lock),
            Call::Collective(Collective::Finalize, ..) => self.confirm_suspicions(rank),
            _ => {}
        }
    }

    /// A CPU atomic is a memory barrier, and passes knowledge on through its word.
    fn synchronise(&mut self, address: Option<Address>, clock: &mut Clock) {
        let memory = &mut self.memories[clock.own.rank.index()];
        clock.own = clock.own.next();
        memory.begin_barrier(clock.own.tick);
        if let Some(Address(address)) = address {
            let Piece { space, bytes, .. } = memory.piece(address..address.saturating_add(1));
            let shadow = self.shadows.entry(space).or_default();
            shadow.acquire(&bytes, clock);
            shadow.release(&bytes, clock, None);
        }
        memory.synced = Some(clock.clone());
        clock.own = clock.own.next();
    }

    fn withdraw(&mut self, rank: Rank, exposure: &Exposure) {
        let memory = &mut self.memories[rank.index()];
        memory.stores.swap_remove(&exposure.window);
        for Piece { space, bytes, .. } in memory.withdraw(exposure) {
            let has_ended = |(its_space, race): &mut (Space, Race)| {
                (*its_space, race.accesses[0].rank) == (space, rank)
                    && bytes.contains(&race.bytes.start)
            };
            self.found.extend(self.suspicions.extract_if(.., has_ended).map(|(_, race)| race));
            self.shadows.entry(space).or_default().forget(bytes);
        }
        self.shadows.swap_remove(&Space::Shared(exposure.window));
    }
}

/// `access` begins at `start`.
fn lent(loan: &Loan, access: &Rc<Access>, start: u64) -> Race {
    let (accesses, bytes) = ([loan.access.clone(), access.clone()], loan.buffer.span());
    Race { accesses, cause: Cause::Lent, address: bytes.start.max(start), bytes }
}
