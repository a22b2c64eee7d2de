//! Reader-writer locks in one word, with no owner or queue.

use rankle_machine::host::Atomic;
use rankle_machine::transport::Action;
use rankle_observation::LockType;
use rankle_sim_core::Probe;

use super::peer::{Path, Peer};
use super::state::Field;
use crate::error::Result;
use crate::settings::Fairness;

pub(super) const READER_TURNED_AWAY: Probe = Probe::new("a shared lock was turned away");
pub(super) const WRITER_TURNED_AWAY: Probe = Probe::new("an exclusive lock was turned away");

/// One way of holding a lock word.
#[derive(Debug, Clone, Copy)]
pub(super) struct Hold {
    pub(super) field: Field,
    kind: LockType,
    /// What the holder adds to the word.
    mark: u64,
    /// The bits that turn it away. If those are all of them, it takes the word by compare-and-swap.
    blocked_by: u64,
}

impl Hold {
    /// A hold on a word in which `exclusive` marks a writer, and the bits below it count readers.
    pub(super) const fn new(field: Field, kind: LockType, exclusive: u64) -> Self {
        match kind {
            LockType::Shared => Self::counted(field, 1, !(exclusive - 1)),
            LockType::Exclusive => Self { field, kind, mark: exclusive, blocked_by: u64::MAX },
        }
    }

    /// A hold that any number of ranks may have, while none of the bits `blocked_by` is set.
    pub(super) const fn counted(field: Field, mark: u64, blocked_by: u64) -> Self {
        Self { field, kind: LockType::Shared, mark, blocked_by }
    }
}

impl Peer {
    /// One attempt. Returns the value that turned it away, if one did.
    pub(super) async fn try_acquire(&self, hold: Hold) -> Result<Option<u64>> {
        if self.fairness == Fairness::Fair {
            self.origin.give_way(&self.word(hold.field)).await;
        }
        let attempt = match hold.kind {
            LockType::Shared => Atomic::add(hold.mark),
            LockType::Exclusive => Atomic::compare_swap(0, hold.mark),
        };
        let old = self.atomic(hold.field, attempt).await?;
        if old & hold.blocked_by == 0 {
            self.origin.acquired(&self.word(hold.field), hold.kind);
            return Ok(None);
        }
        if hold.kind == LockType::Exclusive {
            WRITER_TURNED_AWAY.reach(self.origin.sim());
        } else {
            READER_TURNED_AWAY.reach(self.origin.sim());
            self.atomic(hold.field, Atomic::add(hold.mark.wrapping_neg())).await?;
        }
        Ok(Some(old))
    }

    /// What comes between an attempt that found `value` and the next.
    pub(super) async fn before_retry(&self, hold: Hold, value: u64) {
        self.spin(hold.field, value, |value| value & hold.blocked_by == 0).await;
    }

    /// The same for any word. Attempts with the CPU that are bound to fail are not simulated.
    pub(super) async fn spin(&self, field: Field, value: u64, promising: impl FnMut(u64) -> bool) {
        let word = self.word(field);
        self.origin.retry(&word, value).await;
        if matches!(self.state_path, Path::Direct) {
            self.origin.watch(&word, promising).await;
        }
    }

    pub(super) async fn acquire(&self, hold: Hold) -> Result {
        while let Some(value) = self.try_acquire(hold).await? {
            self.before_retry(hold, value).await;
        }
        Ok(())
    }

    /// Takes this rank's mark off the word, without waiting.
    pub(super) async fn release(&self, hold: Hold) -> Result {
        self.release_by(hold, Atomic::add(hold.mark.wrapping_neg())).await
    }

    pub(super) async fn release_by(&self, hold: Hold, atomic: Atomic) -> Result {
        let word = self.word(hold.field);
        self.origin.released(&word);
        self.state_path
            .start(&self.origin, Action::Atomic(atomic), word.into(), None, &self.releases)
            .await
    }
}
