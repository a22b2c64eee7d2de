//! Accumulates, made atomic by the target's `accumulate_lock`.

use rankle_machine::transport::Counter;
use rankle_observation::{LockType, ReduceOp};

use super::locking::EXCLUSIVE;
use super::{CompareAndSwap, Window};
use crate::error::Result;
use crate::osc::access::Access;
use crate::osc::lock::Hold;
use crate::osc::peer::Path;
use crate::osc::state::ACCUMULATE_LOCK;

const ACCUMULATING: Hold = Hold::new(ACCUMULATE_LOCK, LockType::Exclusive, EXCLUSIVE);
const ATOMICS_MAX: u64 = 32;
const PIECE: u64 = 4096;

impl Window {
    pub(super) async fn accumulate(&self, access: Access, outstanding: &Counter) -> Result {
        let (peer, operation, process) = (&access.peer, &access.operation, self.comm.process());
        // One at a time for each peer, which is what keeps an origin's accumulates in order.
        process.progress_until(|| peer.transfers.is_drained()).await;

        let by_atomics = !matches!(peer.data_path, Path::Direct)
            && access.count() <= ATOMICS_MAX
            && access.op() != ReduceOp::Prod
            && access.suits_atomics();
        let bare_swap = by_atomics
            && operation.compare().is_some()
            && self.settings.compare_and_swap == CompareAndSwap::SkipsLock;
        let alone = self
            .locks
            .borrow()
            .get(&Some(operation.target_rank))
            .is_some_and(|epoch| epoch.excludes_others);
        let locked = !alone && !bare_swap;
        if locked {
            peer.acquire(ACCUMULATING).await?;
        }

        let puts = Counter::default();
        if by_atomics {
            access.by_atomics().await?;
        } else if access.overwrites() && operation.result().is_none() {
            access.put_operands(&puts).await?;
        } else {
            let piece = PIECE - PIECE % access.element().size();
            for start in (0..operation.len()).step_by(piece as usize) {
                let gets = Counter::default();
                let bounce = access.get(start..operation.len().min(start + piece), &gets).await?;
                process.progress_until(|| gets.is_drained()).await;
                access.combine_and_put(&bounce, &puts).await?;
            }
        }

        if puts.is_drained() {
            return if locked { peer.release(ACCUMULATING).await } else { Ok(()) };
        }
        let target = peer.clone();
        peer.transfers.add();
        outstanding.defer(process, async move {
            puts.drained(target.origin.sim()).await;
            if locked {
                let released = target.release(ACCUMULATING).await;
                released.expect("the path that took the lock is there to release it");
            }
            target.transfers.complete(target.origin.sim());
        });
        Ok(())
    }
}
