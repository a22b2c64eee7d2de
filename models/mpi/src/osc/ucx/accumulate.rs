//! Accumulates: by a hardware atomic, or by get, combine and put, in the call or after it.

use std::ops::RangeInclusive;

use rankle_machine::host::Atomic;
use rankle_machine::transport::Counter;
use rankle_observation::{LockType, OperationKind, ReduceOp};
use rankle_sim_core::Probe;

use super::{
    AccumulateMode, EXCLUSIVE, GetAccumulate, HardwareAtomics, Overlap, TrailingFlush, Window,
};
use crate::error::Result;
use crate::osc::Flavor;
use crate::osc::access::Access;
use crate::osc::lock::Hold;
use crate::osc::state::ACCUMULATE_LOCK;

pub(super) const OVERLAP_FLUSHED: Probe = Probe::new("an accumulate waited for an overlapping one");

const ACCUMULATING: Hold = Hold::new(ACCUMULATE_LOCK, LockType::Exclusive, EXCLUSIVE);
/// The size of the overlap table, and `outstanding_ops_flush_threshold`.
const IN_FLIGHT_MAX: usize = 64;

/// Whether an accumulate holds the target's accumulate lock.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Guard {
    Locked,
    Unlocked,
}

const SAME_PATH: &str = "the path that the first transfer took is there for the others";

impl Window {
    pub(super) async fn accumulate(&self, access: Access, counter: &Counter) -> Result {
        let atomics = self.settings.hardware_atomics;
        let single = matches!(
            access.operation.kind,
            OperationKind::FetchAndOp { .. } | OperationKind::CompareAndSwap { .. }
        );
        let hinted = atomics == HardwareAtomics::SingleIntrinsic && access.count() == 1;
        let by_hardware = (single || hinted)
            && matches!(access.op(), ReduceOp::Sum | ReduceOp::Replace | ReduceOp::NoOp)
            && access.suits_atomics();
        let bare = by_hardware && atomics != HardwareAtomics::UnderLock;
        let record =
            self.locks.borrow().get(&access.operation.target_rank).map(|record| record.kind);
        let guard = if bare || record == Some(LockType::Exclusive) {
            Guard::Unlocked
        } else {
            Guard::Locked
        };

        if guard == Guard::Unlocked {
            let why = if bare {
                "a hardware atomic does the work"
            } else {
                "its lock record says exclusive"
            };
            self.comm.process().premise(|| format!("skips the accumulate lock, since {why}"));
        }
        let nonblocking = self.settings.accumulate == AccumulateMode::Nonblocking
            && self.flavor != Flavor::Dynamic;
        if guard == Guard::Locked {
            access.peer.acquire(ACCUMULATING).await?;
        } else if nonblocking {
            self.keep_clear_of_own_accumulates(&access).await;
        }
        if by_hardware {
            access.by_atomics().await?;
        } else if nonblocking {
            return self.accumulate_later(access, guard, counter).await;
        } else {
            self.accumulate_now(&access, guard, counter).await?;
        }
        finish(&access, guard).await
    }

    async fn accumulate_now(&self, access: &Access, guard: Guard, counter: &Counter) -> Result {
        let endpoint = &access.peer.transfers;
        if access.overwrites() {
            access.get_results(counter).await?;
            match (access.operation.result(), self.settings.get_accumulate) {
                (None, _) => {}
                (Some(_), GetAccumulate::FlushBetween) => self.wait_for(endpoint).await,
                (Some(_), GetAccumulate::BackToBack) => self
                    .comm
                    .process()
                    .premise(|| "starts its put without waiting for its get".into()),
            }
            access.put_operands(counter).await?;
        } else {
            let bounce = access.get(0..access.operation.len(), counter).await?;
            self.wait_for(endpoint).await;
            access.combine_and_put(&bounce, counter).await?;
        }
        let flushes = match self.settings.trailing_flush {
            TrailingFlush::Always => true,
            TrailingFlush::ForBounceBuffer => !access.overwrites(),
            TrailingFlush::Never => false,
        };
        // The fence before a release is taken in its strong form, which is a flush.
        if flushes || guard == Guard::Locked {
            self.wait_for(endpoint).await;
        }
        Ok(())
    }

    async fn accumulate_later(&self, access: Access, guard: Guard, counter: &Counter) -> Result {
        if self.deferred.outstanding() >= IN_FLIGHT_MAX as u64 {
            self.wait_for(&self.worker).await;
        }
        let (transfers, deferred) = (Counter::default(), self.deferred.clone());
        let plain_put = access.overwrites() && access.operation.result().is_none();
        let bounce = if plain_put {
            access.put_operands(&transfers).await.map(|()| None)?
        } else {
            Some(access.get(0..access.operation.len(), &transfers).await?)
        };
        deferred.add();
        counter.defer(self.comm.process(), async move {
            let sim = access.peer.origin.sim();
            transfers.drained(sim).await;
            if let Some(bounce) = bounce {
                access.combine_and_put(&bounce, &transfers).await.expect(SAME_PATH);
                transfers.drained(sim).await;
            }
            finish(&access, guard).await.expect(SAME_PATH);
            deferred.complete(sim);
        });
        Ok(())
    }

    /// As upstream, this ignores the target's rank, and takes ranges that touch to overlap.
    async fn keep_clear_of_own_accumulates(&self, access: &Access) {
        let range =
            access.address.0..=(access.address + access.operation.target_buffer.layout.extent()).0;
        let meets = |other: &RangeInclusive<u64>| {
            other.start() <= range.end() && range.start() <= other.end()
        };
        let must_flush = match self.settings.overlap {
            Overlap::Tracked => {
                let ranges = self.ranges_in_flight.borrow();
                ranges.len() >= IN_FLIGHT_MAX || ranges.iter().any(meets)
            }
            Overlap::AlwaysFlush => true,
            Overlap::Ignored if self.deferred.is_drained() => return,
            Overlap::Ignored => {
                return self.comm.process().premise(|| {
                    "does not check for overlap with its own accumulate that is still in flight"
                        .into()
                });
            }
        };
        if must_flush && !self.deferred.is_drained() {
            OVERLAP_FLUSHED.reach(self.comm.process().sim());
            self.wait_for(&self.worker).await;
        }
        let mut ranges = self.ranges_in_flight.borrow_mut();
        if self.deferred.is_drained() {
            ranges.clear();
        }
        ranges.push(range);
    }
}

async fn finish(access: &Access, guard: Guard) -> Result {
    match guard {
        Guard::Locked => access.peer.release_by(ACCUMULATING, Atomic::swap(0)).await,
        Guard::Unlocked => Ok(()),
    }
}
