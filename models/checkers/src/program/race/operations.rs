//! Follows each one-sided operation from its call to its completion at the origin and at the target.
//!
//! What precedes it at the target is known only once its lock is held or its epoch is open. So it is
//! judged there when it is first seen to land, or else when it is complete.

use std::collections::BTreeSet;
use std::rc::Rc;

use rankle_observation::{Call, CallId, Collective, Epoch, Map, Observation, Operation, Rank};

use super::access::{Access, Agent, Guard, Usage};
use super::memory::Piece;
use super::{Races, Setting};
use crate::deadline::{Deadline, Side};
use crate::program::clock::Stamp;

struct UnderWay {
    operation: Rc<Operation>,
    epoch: u32,
    at_target: Rc<Access>,
    is_judged: bool,
    deadlines_left: u8,
}

#[derive(Default)]
pub(super) struct Operations {
    under_way: Map<CallId, UnderWay>,
    deadlines: BTreeSet<Deadline>,
}

impl Operations {
    pub(super) fn holds(&self, call: CallId) -> bool {
        self.under_way.contains_key(&call)
    }
}

impl Races {
    /// An operation of `rank` that only a fence could complete.
    pub(in crate::program) fn unfenced(&self, rank: Rank) -> Option<&Operation> {
        let all = self.operations.under_way.values().map(|it| &*it.operation);
        all.filter(|it| it.origin() == rank && it.epoch == Epoch::Fence).min_by_key(|it| it.call)
    }

    pub(super) fn follow_operations(&mut self, seen: Observation<'_>, setting: &mut Setting<'_>) {
        let Operations { under_way, deadlines } = &self.operations;
        match seen {
            Observation::Enter(_, Call::Access(operation)) if operation.len() > 0 => {
                self.issue(operation, setting)
            }
            Observation::Effect(effect) if effect.is_at_target() => {
                self.judge(effect.operation.call, setting)
            }
            // Others hear of these two calls before they return, and may count on their operations.
            Observation::Enter(
                id,
                call @ (Call::Unlock(_) | Call::Collective(Collective::WinFence, ..)),
            ) => {
                let now = setting.clocks[id.rank.index()].own;
                for deadline in Deadline::set_by(id.rank, call, deadlines) {
                    let is_own = !deadline.is_set_by_target();
                    let loans = self.memories[id.rank.index()]
                        .loans
                        .of(deadline.operation)
                        .map(|it| &it.access);
                    let accesses = loans.chain([&under_way[&deadline.operation].at_target]);
                    accesses.filter(|_| is_own).for_each(|access| access.end_at(now));
                }
            }
            Observation::Return(id, call) if !deadlines.is_empty() => {
                for deadline in Deadline::set_by(id.rank, call, deadlines) {
                    self.pass(deadline, setting.clocks[id.rank.index()].own, setting);
                }
            }
            Observation::Aborting(_) => {
                let epochs = &setting.others.epochs;
                let open =
                    under_way.values().filter(|it| epochs.exposures(&it.operation).0 >= it.epoch);
                let mut calls = Vec::from_iter(open.map(|it| it.operation.call));
                calls.sort_unstable();
                calls.into_iter().for_each(|call| self.judge(call, setting));
            }
            _ => {}
        }
    }

    fn pieces(&self, operation: &Operation) -> Vec<Piece> {
        let memory = &self.memories[operation.target.index()];
        operation.target_buffer.ranges().map(|bytes| memory.piece(bytes)).collect()
    }

    fn issue(&mut self, operation: &Rc<Operation>, setting: &Setting<'_>) {
        let &Operation { call, function, .. } = &**operation;
        let clock = &setting.clocks[call.rank.index()];
        let (guard, completion) = match &operation.epoch {
            Epoch::Lock(lock) => {
                (Guard::of(lock, operation.target), "a flush, an unlock or a wait")
            }
            Epoch::Fence => (None, "MPI_Win_fence"),
            Epoch::Start => (None, "MPI_Win_complete"),
        };
        let reads =
            operation.source().into_iter().chain(operation.compare()).map(|it| (it, Usage::Read));
        for (buffer, usage) in reads.chain(operation.result().map(|it| (it, Usage::Write))) {
            self.lend(call, buffer, Agent::Buffer { call, function, usage, completion }, clock);
        }
        let site = self.call_sites[call.rank.index()];
        let at_target = Access::new(Agent::Target(operation.clone()), site, clock, guard);
        if operation.is_atomic() && operation.source().is_some() {
            for Piece { space, bytes, .. } in self.pieces(operation) {
                self.shadows.entry(space).or_default().release(&bytes, clock, Some(&at_target));
            }
        }
        // Every rank takes part in a fence, so the origin's own completes the operation for all.
        let sides =
            &[Side::Origin, Side::Target][..if operation.epoch == Epoch::Fence { 1 } else { 2 }];
        self.operations.deadlines.extend(sides.iter().map(|&side| Deadline::of(operation, side)));
        let under_way = UnderWay {
            epoch: setting.others.epochs.number(operation),
            operation: operation.clone(),
            at_target,
            is_judged: false,
            deadlines_left: sides.len() as u8,
        };
        self.operations.under_way.insert(call, under_way);
    }

    fn judge(&mut self, call: CallId, setting: &Setting<'_>) {
        let Some(it) = self.operations.under_way.get_mut(&call).filter(|it| !it.is_judged) else {
            return;
        };
        it.is_judged = true;
        let (operation, access) = (it.operation.clone(), it.at_target.clone());
        setting.windows.admit(&operation, it.epoch, &mut access.since.borrow_mut());
        self.pieces(&operation).iter().for_each(|piece| self.admit(piece, &access));
    }

    /// Passes a deadline, as the call that began at `now` returns.
    fn pass(&mut self, deadline: Deadline, now: Stamp, setting: &mut Setting<'_>) {
        let it = &mut self.operations.under_way[&deadline.operation];
        // A quick origin may already have issued operations of the target's next epoch.
        if deadline.is_set_by_target()
            && setting.others.epochs.exposures(&it.operation).1 < it.epoch
        {
            return;
        }
        it.deadlines_left -= 1;
        let (operation, access, is_last) =
            (it.operation.clone(), it.at_target.clone(), it.deadlines_left == 0);
        let (side, fetches) = (deadline.side(), operation.result().is_some());
        let has_landed = side == Side::Target || operation.epoch == Epoch::Fence;
        if side == Side::Origin {
            self.take_back(operation.call, now);
        }
        if has_landed || fetches {
            self.judge(operation.call, setting);
            setting.clocks[now.rank.index()].join(&access.since.borrow());
            access.end_at(now.next());
        }
        if side == Side::Origin && fetches && operation.is_atomic() {
            for Piece { space, bytes, .. } in self.pieces(&operation) {
                self.shadows
                    .entry(space)
                    .or_default()
                    .acquire(&bytes, &mut setting.clocks[now.rank.index()]);
            }
        }
        self.operations.deadlines.remove(&deadline);
        if is_last {
            self.operations.under_way.swap_remove(&operation.call);
        }
    }
}
