//! MPI's rules on which one-sided call may follow which, for one rank and one window.

use rankle_observation::{Assertion, Epoch, Group, Lock, Rank};
use rankle_sim_core::Map;

use crate::error::{Error, ErrorClass, Result, require};

#[derive(Default)]
enum Access {
    #[default]
    None,
    /// After a fence. It opens an epoch only if an operation follows.
    Fenced,
    Fence,
    Start(Group),
    /// By target, with `lock_all` under `None`. Never empty.
    Locks(Box<Map<Option<Rank>, Lock>>),
    Freed,
}

#[derive(Default)]
pub(super) struct Epochs {
    access: Access,
    exposure: Option<Group>,
}

impl Epochs {
    pub(super) fn fence(&mut self, assertions: &[Assertion]) -> Result {
        if matches!(self.access, Access::Fence) {
            require(
                !assertions.contains(&Assertion::NoPrecede),
                ErrorClass::RmaSync,
                || "it asserts MPI_MODE_NOPRECEDE, but operations precede it",
            )?;
        } else {
            self.require_no_access_epoch()?;
        }
        self.require_no_exposure_epoch()?;
        let last = assertions.contains(&Assertion::NoSucceed);
        self.access = if last { Access::None } else { Access::Fenced };
        Ok(())
    }

    pub(super) fn post(&mut self, origins: &Group) -> Result {
        if matches!(self.access, Access::Fence | Access::Freed) {
            self.require_no_access_epoch()?;
        }
        self.require_no_exposure_epoch()?;
        self.exposure = Some(origins.clone());
        Ok(())
    }

    pub(super) fn start(&mut self, targets: &Group) -> Result {
        self.require_no_access_epoch()?;
        self.access = Access::Start(targets.clone());
        Ok(())
    }

    /// Returns the targets.
    pub(super) fn complete(&mut self) -> Result<Group> {
        let Access::Start(targets) = &self.access else {
            return Err(misuse("no MPI_Win_start precedes it"));
        };
        let targets = targets.clone();
        self.access = Access::None;
        Ok(targets)
    }

    pub(super) fn exposed_to(&self) -> Result<Group> {
        self.exposure.clone().ok_or_else(|| misuse("no MPI_Win_post precedes it"))
    }

    pub(super) fn end_exposure(&mut self) {
        self.exposure = None;
    }

    pub(super) fn lock(&mut self, lock: Lock) -> Result {
        let Access::Locks(locks) = &mut self.access else {
            self.require_no_access_epoch()?;
            self.access = Access::Locks(Box::new(Map::from_iter([(lock.target, lock)])));
            return Ok(());
        };
        let clashes =
            lock.target.is_none() || locks.contains_key(&None) || locks.contains_key(&lock.target);
        require(!clashes, ErrorClass::RmaSync, || "this rank already holds a lock there")?;
        locks.insert(lock.target, lock);
        Ok(())
    }

    pub(super) fn unlock(&mut self, target: Option<Rank>) -> Result<Lock> {
        let unmatched = || misuse("no matching lock precedes it");
        let Access::Locks(locks) = &mut self.access else { return Err(unmatched()) };
        let lock = locks.swap_remove(&target).ok_or_else(unmatched)?;
        if locks.is_empty() {
            self.access = Access::None;
        }
        Ok(lock)
    }

    /// The lock that covers `target`, or with `None` any lock.
    pub(super) fn lock_on(&self, target: Option<Rank>) -> Result<Lock> {
        let Access::Locks(locks) = &self.access else {
            return Err(misuse("no passive-target epoch is open"));
        };
        let lock = match target {
            Some(_) => locks.get(&target).or_else(|| locks.get(&None)),
            None => locks.values().next(),
        };
        lock.copied().ok_or_else(|| misuse("its target is not locked"))
    }

    /// Returns the epoch that an operation on `target` belongs to.
    pub(super) fn access(&mut self, target: Rank) -> Result<Epoch> {
        match &self.access {
            Access::Fenced | Access::Fence if self.exposure.is_none() => {
                self.access = Access::Fence;
                Ok(Epoch::Fence)
            }
            Access::Start(targets) if targets.position(target).is_some() => Ok(Epoch::Start),
            Access::Start(_) => {
                Err(misuse(format!("{target} is not in the group of MPI_Win_start")))
            }
            Access::Locks(_) => self.lock_on(Some(target)).map(Epoch::Lock),
            Access::Freed => Err(freed()),
            _ => Err(misuse("no access epoch is open")),
        }
    }

    pub(super) fn free(&mut self) -> Result {
        self.require_no_access_epoch()?;
        self.require_no_exposure_epoch()?;
        self.access = Access::Freed;
        Ok(())
    }

    pub(super) fn require_not_freed(&self) -> Result {
        if matches!(self.access, Access::Freed) { Err(freed()) } else { Ok(()) }
    }

    fn require_no_access_epoch(&self) -> Result {
        match self.access {
            Access::None | Access::Fenced => Ok(()),
            Access::Fence => Err(misuse("operations since the last MPI_Win_fence await another")),
            Access::Start(_) => Err(misuse("the epoch of MPI_Win_start is still open")),
            Access::Locks(_) => Err(misuse("this rank still holds a lock on the window")),
            Access::Freed => Err(freed()),
        }
    }

    fn require_no_exposure_epoch(&self) -> Result {
        require(
            self.exposure.is_none(),
            ErrorClass::RmaSync,
            || "the epoch of MPI_Win_post is still open",
        )
    }
}

fn misuse(cause: impl Into<String>) -> Error {
    Error::program(ErrorClass::RmaSync, cause)
}

fn freed() -> Error {
    Error::program(ErrorClass::Win, "the window has been freed")
}
