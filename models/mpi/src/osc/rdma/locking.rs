//! Passive-target locks.
//!
//! In two-level mode `lock_all` touches one word, rank 0's `global_lock`, whose low half counts
//! exclusive lockers and whose high half counts holders of `lock_all`. Each excludes the other.

use std::rc::Rc;

use rankle_machine::transport::Counter;
use rankle_observation::{Assertion, LockType};
use rankle_sim_core::Map;

use super::{Locking, Window};
use crate::error::Result;
use crate::osc::lock::Hold;
use crate::osc::peer::Peer;
use crate::osc::state::{GLOBAL_LOCK, LOCAL_LOCK};

pub(super) const EXCLUSIVE: u64 = 1 << 63;
const LOW_HALF: u64 = u32::MAX as u64;
const SHARED: Hold = Hold::new(LOCAL_LOCK, LockType::Shared, EXCLUSIVE);
const AMONG_EXCLUSIVE_LOCKERS: Hold = Hold::counted(GLOBAL_LOCK, 1, !LOW_HALF);
const AMONG_LOCK_ALL_HOLDERS: Hold = Hold::counted(GLOBAL_LOCK, 1 << 32, LOW_HALF);

/// One `MPI_Win_lock` or `MPI_Win_lock_all`.
#[derive(Default)]
pub(super) struct LockEpoch {
    pub(super) outstanding: Counter,
    /// Whether the target's word is really held exclusively, which `NoCheck` does not do.
    pub(super) excludes_others: bool,
    /// Whether peers are locked as they are first used.
    on_demand: bool,
    /// What to release at the end, last first, by rank and word.
    held: Map<(u32, u32), (Rc<Peer>, Hold)>,
}

impl LockEpoch {
    fn keep(&mut self, peer: Rc<Peer>, hold: Hold) {
        self.held.insert((peer.rank().0, hold.field.index), (peer, hold));
    }
}

impl Window {
    pub(super) async fn lock_one(
        &self,
        target: u32,
        kind: LockType,
        assertions: &[Assertion],
    ) -> Result<LockEpoch> {
        let mut epoch = LockEpoch::default();
        if assertions.contains(&Assertion::NoCheck) {
            return Ok(epoch);
        }
        let (peer, local) = (self.peers.get(target).await?, Hold::new(LOCAL_LOCK, kind, EXCLUSIVE));
        epoch.excludes_others = kind == LockType::Exclusive;
        if epoch.excludes_others && self.settings.locking == Locking::TwoLevel {
            let root = self.peers.get(0).await?;
            loop {
                root.acquire(AMONG_EXCLUSIVE_LOCKERS).await?;
                let Some(value) = peer.try_acquire(local).await? else { break };
                root.release(AMONG_EXCLUSIVE_LOCKERS).await?;
                peer.before_retry(local, value).await;
            }
            epoch.keep(root, AMONG_EXCLUSIVE_LOCKERS);
        } else {
            peer.acquire(local).await?;
        }
        epoch.keep(peer, local);
        Ok(epoch)
    }

    pub(super) async fn lock_everyone(&self, assertions: &[Assertion]) -> Result<LockEpoch> {
        let mut epoch = LockEpoch::default();
        if !assertions.contains(&Assertion::NoCheck) {
            epoch.on_demand = self.settings.locking == Locking::OnDemand;
            let (rank, hold) = if epoch.on_demand {
                (self.comm.rank(), SHARED)
            } else {
                (0, AMONG_LOCK_ALL_HOLDERS)
            };
            let peer = self.peers.get(rank).await?;
            peer.acquire(hold).await?;
            epoch.keep(peer, hold);
        }
        Ok(epoch)
    }

    /// Locks `peer`, if an on-demand `lock_all` has not yet done so.
    pub(super) async fn lock_on_demand(&self, peer: &Rc<Peer>) -> Result {
        let is_due = |epoch: &LockEpoch| {
            epoch.on_demand && !epoch.held.contains_key(&(peer.rank().0, LOCAL_LOCK.index))
        };
        if self.locks.borrow().get(&None).is_some_and(is_due) {
            Box::pin(peer.acquire(SHARED)).await?;
            self.locks.borrow_mut().entry(None).or_default().keep(peer.clone(), SHARED);
        }
        Ok(())
    }

    /// Closes the epoch on `target`, or that of `lock_all`.
    pub(super) async fn close_lock_epoch(&self, target: Option<u32>) -> Result {
        let epoch =
            self.locks.borrow_mut().swap_remove(&target).expect("only an open epoch is closed");
        self.drain(&epoch.outstanding).await;
        for (peer, hold) in epoch.held.into_values().rev() {
            peer.release(hold).await?;
        }
        Ok(())
    }
}
