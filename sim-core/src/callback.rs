//! Timed callbacks, for work that is too small and too frequent to be a task.

use std::rc::Rc;

use crate::executor::Sleeper;
use crate::trace::Lineage;
use crate::{RecordId, Sim, Time};

/// Something that keeps numbered records, and takes each a step further when it is called.
pub trait Handler {
    /// Goes on with a record. It cannot wait, but it can ask to be called again.
    fn call(&self, record: u32);

    /// Drops the records that are left, whose handles would keep the simulation alive.
    fn clear(&self);
}

/// Names a [`Handler`] of one simulation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HandlerId(pub(crate) u16);

/// One record of one handler.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Callback {
    /// Who keeps the record.
    pub handler: HandlerId,
    /// Its number there.
    pub record: u32,
}

impl Sim {
    /// Keeps the handler that `make` makes, until the simulation is finished.
    pub fn register<H: Handler + 'static>(&self, make: impl FnOnce(HandlerId) -> H) -> Rc<H> {
        let number = self.handlers().borrow().len().try_into();
        let handler = Rc::new(make(HandlerId(number.expect("a model has few handlers"))));
        self.handlers().borrow_mut().push(handler.clone());
        handler
    }

    /// Has `callback` called at `deadline`, as an event.
    #[inline]
    pub fn call_at(&self, deadline: Time, callback: Callback) {
        self.executor().schedule(deadline, Sleeper::Callback(callback));
    }

    /// Calls it now.
    #[inline]
    pub fn call(&self, Callback { handler, record }: Callback) {
        self.handlers().borrow()[usize::from(handler.0)].call(record);
    }

    /// The latest record in the trace of whatever is running.
    #[inline]
    pub fn cause(&self) -> Option<RecordId> {
        self.executor().lineage().and_then(|lineage| lineage.cause)
    }

    /// Runs `work` so that the trace shows it to follow from `cause`, as it would a task.
    #[inline]
    pub fn because_of(&self, cause: Option<RecordId>, work: impl FnOnce()) {
        if !self.is_traced() {
            return work();
        }
        let lineage = Lineage { cause, woken_by: self.cause() };
        let outer = self.executor().borrowed_lineage.replace(lineage);
        work();
        self.executor().borrowed_lineage = outer;
    }
}
