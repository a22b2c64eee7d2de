//! The order that locks, posts and fences guarantee.
//!
//! A remote lock, `MPI_Win_start` and an opening fence need not wait. So they tell the caller nothing,
//! and only its operations are known to follow whatever opened their way.

use std::collections::VecDeque;

use rankle_observation::{
    Assertion, Call, Collective, ContextId, Epoch, Exposure, Lock, LockType, Map, Operation, Pscw,
    Rank,
};

use super::clock::Clock;
use crate::Epochs;

/// What the unlocks of one target have released.
#[derive(Default)]
struct Unlocks {
    any: Option<Clock>,
    exclusive: Option<Clock>,
}

#[derive(Default)]
struct Window {
    /// Whether its ranks load and store each other's parts, so that no call may put its wait off.
    is_shared: bool,
    /// By target. `None` has the unlocks of `lock_all` in `any`, and all exclusive ones.
    unlocks: Map<Option<Rank>, Unlocks>,
    /// By origin and target: the latest post with its number, and the completes that await a wait.
    posts: Map<(Rank, Rank), (u32, Clock)>,
    completes: Map<(Rank, Rank), VecDeque<Clock>>,
    /// Each rank's latest fence that need not wait, with its number.
    openings: Map<Rank, (u32, Clock)>,
    frees: u32,
}

#[derive(Default)]
pub(super) struct WindowOrder(Map<ContextId, Window>);

impl WindowOrder {
    pub(super) fn expose(&mut self, exposure: &Exposure) {
        self.0.entry(exposure.window).or_default().is_shared = exposure.segment.is_some();
    }

    /// As `call` is entered by the rank of `clock`.
    pub(super) fn release(&mut self, call: &Call, clock: &Clock, epochs: &Epochs) {
        let Some(id) = call.synchronises() else { return };
        let (window, rank) = (self.0.entry(id).or_default(), clock.own.rank);
        match call {
            Call::Unlock(lock) => {
                clock.release_to(&mut window.unlocks.entry(lock.target).or_default().any);
                for target in
                    [lock.target, None].into_iter().filter(|_| lock.kind == LockType::Exclusive)
                {
                    clock.release_to(&mut window.unlocks.entry(target).or_default().exclusive);
                }
            }
            Call::Pscw(Pscw::Post { .. }, _, origins) => {
                let post = |origin| (epochs.handshakes(id, origin, rank).posts, clock.clone());
                window.posts.extend(origins.members().map(|origin| ((origin, rank), post(origin))));
            }
            Call::Pscw(Pscw::Complete, _, targets) => {
                for target in targets.members() {
                    window.completes.entry((rank, target)).or_default().push_back(clock.clone());
                }
            }
            _ => {}
        }
    }

    /// Takes down a fence that need not wait for the other ranks, and says whether `call` is one.
    pub(super) fn is_opening_fence(
        &mut self,
        call: &Call,
        assertions: &[Assertion],
        clock: &Clock,
        epochs: &Epochs,
    ) -> bool {
        let &Call::Collective(Collective::WinFence, id, _) = call else { return false };
        let (window, rank) = (self.0.entry(id).or_default(), clock.own.rank);
        let is_opening = assertions.contains(&Assertion::NoPrecede) && !window.is_shared;
        if is_opening {
            window.openings.insert(rank, (epochs.fences(id, rank).entered, clock.clone()));
        }
        is_opening
    }

    /// As `call` returns to the rank of `clock`.
    pub(super) fn acquire(&mut self, call: &Call, clock: &mut Clock, epochs: &Epochs) {
        if let Call::Collective(Collective::WinFree, id, group) = call {
            let frees = &mut self.0.entry(*id).or_default().frees;
            *frees += 1;
            if *frees == group.size() {
                self.0.swap_remove(id);
            }
        }
        let Some(id) = call.synchronises() else { return };
        let (window, rank) = (self.0.entry(id).or_default(), clock.own.rank);
        match call {
            Call::Lock(lock) if window.is_shared => window.wait_for(lock, lock.target, clock),
            Call::Lock(lock) if lock.target.is_none_or(|target| target == rank) => {
                window.wait_for(lock, Some(rank), clock);
            }
            Call::Unlock(lock @ Lock { target: Some(_), .. }) => {
                window.wait_for(lock, lock.target, clock)
            }
            Call::Pscw(Pscw::Start { .. }, _, targets) if window.is_shared => {
                for target in targets.members() {
                    let number = epochs.handshakes(id, rank, target).starts;
                    join_numbered(window.posts.get(&(rank, target)), number, clock);
                }
            }
            Call::Pscw(Pscw::Wait(_), _, origins) => {
                for origin in origins.members() {
                    let complete =
                        window.completes.get_mut(&(origin, rank)).and_then(VecDeque::pop_front);
                    complete.inspect(|complete| clock.join(complete));
                }
            }
            _ => {}
        }
    }

    /// Adds to `clock` what had to happen before `operation`, of that epoch, could reach its target.
    pub(super) fn admit(&self, operation: &Operation, epoch: u32, clock: &mut Clock) {
        let Some(window) = self.0.get(&operation.window) else { return };
        let target = operation.target;
        match &operation.epoch {
            Epoch::Lock(lock) => window.wait_for(lock, Some(target), clock),
            Epoch::Start => {
                join_numbered(window.posts.get(&(operation.origin(), target)), epoch, clock)
            }
            Epoch::Fence => join_numbered(window.openings.get(&target), epoch, clock),
        }
    }
}

fn join_numbered(opening: Option<&(u32, Clock)>, epoch: u32, clock: &mut Clock) {
    opening.filter(|(number, _)| *number <= epoch).inspect(|(_, opened)| clock.join(opened));
}

impl Window {
    /// Joins the unlocks that `lock` waits for at `target`, or at every target.
    fn wait_for(&self, lock: &Lock, target: Option<Rank>, clock: &mut Clock) {
        let any = |target| self.unlocks.get(&target).and_then(|it| it.any.as_ref());
        let rivals = match lock.kind {
            _ if lock.no_check => return,
            LockType::Exclusive => [any(target), any(None)],
            LockType::Shared => {
                [self.unlocks.get(&target).and_then(|it| it.exclusive.as_ref()), None]
            }
        };
        rivals.into_iter().flatten().for_each(|unlock| clock.join(unlock));
    }
}
