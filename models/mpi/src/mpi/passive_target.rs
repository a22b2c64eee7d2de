//! Locks and flushes.

use rankle_observation::{Assertion, Call, Flush, Lock, LockType};

use super::{Mpi, Window};
use crate::error::{ErrorClass, Result, require};

impl Mpi {
    /// `MPI_Win_lock`.
    pub async fn win_lock(
        &self,
        kind: LockType,
        rank: u32,
        assertions: &[Assertion],
        window: &Window,
    ) -> Result {
        let call =
            self.validate("MPI_Win_lock", || self.open_lock(kind, Some(rank), assertions, window))?;
        self.call(call, async || window.0.osc.lock(rank, kind, assertions).await).await
    }

    /// `MPI_Win_lock_all`.
    pub async fn win_lock_all(&self, assertions: &[Assertion], window: &Window) -> Result {
        let call = self.validate("MPI_Win_lock_all", || {
            self.open_lock(LockType::Shared, None, assertions, window)
        })?;
        self.call(call, async || window.0.osc.lock_all(assertions).await).await
    }

    fn open_lock(
        &self,
        kind: LockType,
        rank: Option<u32>,
        assertions: &[Assertion],
        Window(window): &Window,
    ) -> Result<Call> {
        let lock = Lock {
            call: self.process().next_call(),
            window: window.comm.context(),
            target: rank.map(|rank| window.comm.member(rank)).transpose()?,
            kind,
            no_check: assertions.contains(&Assertion::NoCheck),
        };
        self.require_taken(assertions, &[Assertion::NoCheck])?;
        let target = &window.exposures[rank.unwrap_or(window.comm.rank()) as usize];
        require(
            !target.hints.get().no_locks,
            ErrorClass::RmaSync,
            || "the window has the info hint no_locks",
        )?;
        window.epochs.borrow_mut().lock(lock).map(|()| Call::Lock(lock))
    }

    /// `MPI_Win_unlock`.
    pub async fn win_unlock(&self, rank: u32, Window(window): &Window) -> Result {
        let lock = self.validate("MPI_Win_unlock", || {
            window.epochs.borrow_mut().unlock(Some(window.comm.member(rank)?))
        })?;
        self.call(Call::Unlock(lock), async || window.osc.unlock(rank).await).await
    }

    /// `MPI_Win_unlock_all`.
    pub async fn win_unlock_all(&self, Window(window): &Window) -> Result {
        let lock =
            self.validate("MPI_Win_unlock_all", || window.epochs.borrow_mut().unlock(None))?;
        self.call(Call::Unlock(lock), async || window.osc.unlock_all().await).await
    }

    /// `MPI_Win_flush` or `MPI_Win_flush_local`, and with no `rank` their `_all` forms.
    pub async fn win_flush(
        &self,
        depth: Flush,
        rank: Option<u32>,
        Window(window): &Window,
    ) -> Result {
        let target = self.validate(depth.function(rank), || {
            let target = rank.map(|rank| window.comm.member(rank)).transpose()?;
            window.epochs.borrow().lock_on(target).map(|_| target)
        })?;
        let call = Call::Flush(depth, window.comm.context(), target);
        self.call(call, async || window.osc.flush(rank, depth).await).await
    }

    /// `MPI_Win_sync`. The memory model is unified, so it only makes progress.
    pub async fn win_sync(&self, Window(window): &Window) -> Result {
        self.validate("MPI_Win_sync", || {
            let epochs = window.epochs.borrow();
            epochs.require_not_freed()?;
            if self.is_strict() { epochs.lock_on(None).map(drop) } else { Ok(()) }
        })?;
        self.make_progress(Call::WinSync(window.comm.context())).await
    }
}
