//! The one check of a run against the host's memory. Every run of every command goes through it.

use std::sync::{Condvar, Mutex, PoisonError};

use rankle_guests::host::{MemoryLimit, Rounded};

use crate::scenario::Document;

/// No run has been seen to take less for a rank, or for a node's daemon and PMIx server.
const RANK_BYTES_MIN: u64 = 900;
const NODE_BYTES_MIN: u64 = 600;

/// What the simulator itself keeps for a rank that has a window and a few peers.
const RANK_BYTES: u64 = 10 << 10;

/// What the process of a small C program takes besides.
const PROCESS_BYTES: u64 = 1 << 20;

/// A smaller run does not queue for memory.
const SMALL_BYTES: u64 = 16 << 20;

/// The likely bytes of the large runs that are under way.
static TAKEN: Mutex<u64> = Mutex::new(0);
static RETURNED: Condvar = Condvar::new();

/// A job that is certain to run out of memory.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{ranks} ranks need at least {} of memory, and {limit}", Rounded(*needed))]
pub struct NoRoom {
    ranks: u32,
    needed: u64,
    limit: MemoryLimit,
}

/// The host memory that one run takes, in bytes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Footprint {
    ranks: u32,
    least: u64,
    /// A generous guess.
    pub(crate) likely: u64,
}

/// A run's share of the memory, until it is dropped.
pub(crate) struct Admission(u64);

impl Footprint {
    pub(crate) fn of(Document { cluster, program, executable, .. }: &Document) -> Self {
        let (ranks, nodes) = (u64::from(cluster.ranks), u64::from(cluster.nodes_in_use()));
        let fixed = RANK_BYTES + executable.as_ref().map_or(0, |_| PROCESS_BYTES);
        // Data in flight is a second copy.
        let per_rank = program.buffer_bytes(cluster.ranks).saturating_mul(2).saturating_add(fixed);
        let least = ranks * RANK_BYTES_MIN + nodes * NODE_BYTES_MIN;
        Self { ranks: cluster.ranks, least, likely: per_rank.saturating_mul(ranks) }
    }

    pub(crate) fn require_room(self) -> Result<(), NoRoom> {
        let limit = MemoryLimit::get();
        let Self { ranks, least: needed, .. } = self;
        if needed <= limit.bytes { Ok(()) } else { Err(NoRoom { ranks, needed, limit }) }
    }

    /// Waits until the run is likely to fit beside those of other threads, or is alone.
    pub(crate) fn admit(self) -> Result<Admission, NoRoom> {
        self.require_room()?;
        if self.likely < SMALL_BYTES {
            return Ok(Admission(0));
        }
        let limit = MemoryLimit::get().bytes;
        let (share, taken) =
            (self.likely.min(limit), TAKEN.lock().unwrap_or_else(PoisonError::into_inner));
        let taken = RETURNED.wait_while(taken, |taken| *taken > limit - share);
        *taken.unwrap_or_else(PoisonError::into_inner) += share;
        Ok(Admission(share))
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        if self.0 > 0 {
            *TAKEN.lock().unwrap_or_else(PoisonError::into_inner) -= self.0;
            RETURNED.notify_all();
        }
    }
}
