//! Keeps a thread and its ranks on one core, where handing over costs a tenth of what it does across two.

use std::sync::{Mutex, PoisonError};

use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use nix::unistd::Pid;

const THIS_THREAD: Pid = Pid::from_raw(0);

/// The core of each claim.
static CLAIMS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// A share of the core that has the fewest others.
pub(super) struct Core(usize);

/// The calling thread stays on a core until this is dropped.
pub(super) struct Affinity(Option<CpuSet>);

impl Core {
    pub(super) fn claim() -> Self {
        let (allowed, current) =
            (sched_getaffinity(THIS_THREAD).unwrap_or_default(), sched_getcpu().unwrap_or(0));
        let mut claims = CLAIMS.lock().unwrap_or_else(PoisonError::into_inner);
        let cores = (0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true));
        let crowd =
            |core: &usize| (claims.iter().filter(|&it| it == core).count(), *core != current);
        let core = cores.min_by_key(crowd).unwrap_or(current);
        claims.push(core);
        Self(core)
    }

    /// Processes that the thread starts meanwhile stay there for good. A refusal costs only speed.
    pub(super) fn pin(&self) -> Affinity {
        let (before, mut only) = (sched_getaffinity(THIS_THREAD).ok(), CpuSet::new());
        let _ = only.set(self.0).and_then(|()| sched_setaffinity(THIS_THREAD, &only));
        Affinity(before)
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        let mut claims = CLAIMS.lock().unwrap_or_else(PoisonError::into_inner);
        claims.iter().position(|&core| core == self.0).map(|place| claims.swap_remove(place));
    }
}

impl Drop for Affinity {
    fn drop(&mut self) {
        let _ = self.0.map(|before| sched_setaffinity(THIS_THREAD, &before));
    }
}
