//! Accumulates, made atomic by the target's `accumulate_lock`.

use rankle_machine::transport::{Counter, TransportKind};
use rankle_observation::{LockType, ReduceOp};

use super::locking::EXCLUSIVE;
use super::{CompareAndSwap, EmulatedLogic, NicOperations, ScatteredFetch, Window};
use crate::error::{Error, ErrorClass, Result};
use crate::osc::access::Access;
use crate::osc::lock::Hold;
use crate::osc::peer::Path;
use crate::osc::state::ACCUMULATE_LOCK;

const ACCUMULATING: Hold = Hold::new(ACCUMULATE_LOCK, LockType::Exclusive, EXCLUSIVE);
const ATOMICS_MAX: u64 = 32;
const PIECE: u64 = 4096;
/// What stands for the contents of memory that was never written.
const GARBAGE: u8 = 0x55;

impl Window {
    /// Fails where the transport is handed what it cannot do.
    fn require_support(&self, access: &Access, by_atomics: bool) -> Result {
        let cause = match &access.peer.data_path {
            Path::Direct
                if self.settings.compare_and_swap == CompareAndSwap::SkipsLockAndMapping
                    && access.operation.compare().is_some()
                    && (access.element().size(), self.comm.nodes().count()) == (8, 1) =>
            {
                "it goes to a transport that has no endpoint for mapped memory".into()
            }
            Path::Through(endpoint)
                if self.settings.nic_operations == NicOperations::SumAndSwap
                    && by_atomics
                    && endpoint.capabilities().kind == TransportKind::Rdma
                    && ![ReduceOp::Sum, ReduceOp::Replace, ReduceOp::NoOp]
                        .contains(&access.op()) =>
            {
                format!("the transport has no atomic for {}", access.op())
            }
            _ => return Ok(()),
        };
        Err(Error::runtime(ErrorClass::Unsupported, cause))
    }

    async fn by_atomics(&self, access: &Access) -> Result {
        let (operation, len) = (&access.operation, access.operation.len());
        let is_emulated = matches!(&access.peer.data_path, Path::Through(it) if it.capabilities().atomics.is_none());
        if self.settings.emulated_logic == EmulatedLogic::Dropped
            && is_emulated
            && matches!(access.op(), ReduceOp::Land | ReduceOp::Lor | ReduceOp::Lxor)
        {
            self.comm.process().premise(|| {
                format!("asks for {}, which the target's handler ignores", access.op())
            });
            access.deliver(0, &access.read(operation.source(), 0..len));
            return Ok(());
        }
        access.by_atomics().await?;
        let mut buffers = [Some(&operation.target_buffer), operation.source(), operation.result()]
            .into_iter()
            .flatten();
        let is_scattered =
            buffers.any(|it| it.layout.extent() > len) && access.op() != ReduceOp::NoOp;
        if self.settings.scattered_fetch == ScatteredFetch::UnpackedFromEnd && is_scattered {
            access.deliver(0, &vec![GARBAGE; len as usize]);
        }
        Ok(())
    }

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
            && self.settings.compare_and_swap != CompareAndSwap::UnderLock;
        self.require_support(&access, by_atomics)?;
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
            self.by_atomics(&access).await?;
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
