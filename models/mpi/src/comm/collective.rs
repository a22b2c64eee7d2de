//! The collectives that the runtime makes for itself, and the collective component's settings.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rankle_observation::{Element, ReduceOp};
use serde::{Deserialize, Serialize};

use super::{Comm, Schedule, Tag};
use crate::error::{Error, ErrorClass, Result};

/// The collective component.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CollectiveSettings {
    /// What its type table maps `MPI_LONG` to, in the program's reductions and the runtime's own.
    pub long: Signedness,
}

/// How the bits of an integer are read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Signedness {
    /// In two's complement.
    #[default]
    Signed,
    /// As never negative, as Open MPI's table for hcoll had it from 4.1.2.
    Unsigned,
}

/// The contributions to one allgather. They are stored once, not once per rank.
struct Gathering<T> {
    slots: RefCell<Vec<Option<T>>>,
    whole: OnceCell<Option<Rc<[T]>>>,
}

impl Comm {
    /// Returns once every rank has entered.
    pub async fn barrier(&self) -> Result {
        Schedule::barrier(self).run(self).await
    }

    /// Gives every rank each rank's `value`, which costs `bytes` on the wire.
    pub async fn allgather<T: 'static>(&self, value: T, bytes: u64) -> Result<Rc<[T]>> {
        let gathering = self.share(|| Gathering {
            slots: RefCell::new((0..self.size()).map(|_| None).collect()),
            whole: OnceCell::new(),
        });
        // The slots are gone if a rank in some other collective has let the rest finish early.
        if let Some(slot) = gathering.slots.borrow_mut().get_mut(self.rank() as usize) {
            *slot = Some(value);
        }
        Schedule::signals(self, Tag::Allgather, bytes).run(self).await?;
        let whole = gathering.whole.get_or_init(|| gathering.slots.take().into_iter().collect());
        let unmatched =
            || Error::program(ErrorClass::Arg, "the ranks are in different collectives");
        whole.clone().ok_or_else(unmatched)
    }

    /// Replaces `data` with its reduction over all ranks.
    pub async fn allreduce(&self, data: &mut [u8], element: Element, op: ReduceOp) -> Result {
        let mut schedule = Schedule::with_op(Tag::Allreduce, op.into(), element);
        let own = schedule.reserve([data.len() as u64]);
        let total = schedule.combine_everywhere(self, own);
        let mut scratch = schedule.scratch()?;
        scratch[schedule.bytes(own)].copy_from_slice(data);
        let total = schedule.bytes(total);
        data.copy_from_slice(&schedule.run_on(self, scratch).await?[total]);
        Ok(())
    }
}
