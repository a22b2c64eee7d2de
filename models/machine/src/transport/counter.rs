//! How an origin learns that its transfers are complete.

use std::cell::Cell;
use std::rc::Rc;

use rankle_sim_core::{Sim, TaskId};

use super::{CompletionEntry, CompletionQueue};
use crate::host::Process;

/// Counts the transfers whose completion has not yet been reported. Completions are reported
/// inside the origin's progress engine. Clones share the count.
#[derive(Debug, Clone, Default)]
pub struct Counter(Rc<Count>);

#[derive(Debug, Default)]
struct Count {
    outstanding: Cell<u64>,
    fetched: Cell<u64>,
    waiter: Cell<Option<TaskId>>,
    parent: Option<Parent>,
}

/// Who else learns of a counter's completions.
#[derive(Debug)]
enum Parent {
    Counter(Counter),
    /// With the context of the one transfer that it counts.
    Queue(CompletionQueue, u64),
}

impl Counter {
    /// Whether the two share their count.
    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    /// Has `process` make progress at least once, and until no transfer is outstanding.
    pub async fn flush(&self, process: &Process) {
        process.progress().await;
        process.progress_until(|| self.is_drained()).await;
    }

    /// A new counter whose transfers also count in this one.
    #[must_use]
    pub fn child(&self) -> Self {
        Self(Rc::new(Count { parent: Some(Parent::Counter(self.clone())), ..Count::default() }))
    }

    /// A counter of one outstanding transfer, whose completion becomes an entry of `queue`.
    pub fn reporting_to(queue: &CompletionQueue, context: u64) -> Self {
        let parent = Some(Parent::Queue(queue.clone(), context));
        Self(Rc::new(Count { outstanding: Cell::new(1), parent, ..Count::default() }))
    }

    /// Runs `callbacks` beside the rank of `process`, and counts them as one transfer meanwhile.
    pub fn defer(&self, process: &Process, callbacks: impl Future<Output = ()> + 'static) {
        self.add();
        let (counter, owner) = (self.clone(), process.clone());
        process.sim().spawn(async move {
            callbacks.await;
            counter.complete(owner.sim());
            owner.wake();
        });
    }

    /// How many transfers have not yet completed.
    pub fn outstanding(&self) -> u64 {
        self.0.outstanding.get()
    }

    /// Whether every transfer counted here has completed.
    pub fn is_drained(&self) -> bool {
        self.0.outstanding.get() == 0
    }

    /// The old value that the last atomic to complete brought back.
    pub fn fetched(&self) -> u64 {
        self.0.fetched.get()
    }

    /// Records what an atomic brought back.
    pub fn set_fetched(&self, value: u64) {
        self.0.fetched.set(value);
    }

    /// Counts one more transfer.
    pub fn add(&self) {
        self.0.outstanding.update(|count| count + 1);
        if let Some(Parent::Counter(parent)) = &self.0.parent {
            parent.add();
        }
    }

    /// Takes a transfer off the count, and wakes whoever awaits [`drained`](Self::drained).
    pub fn complete(&self, sim: &Sim) {
        self.0.outstanding.update(|count| count.checked_sub(1).expect("a transfer completes once"));
        match &self.0.parent {
            Some(Parent::Counter(parent)) => parent.complete(sim),
            Some(Parent::Queue(queue, context)) if self.is_drained() => {
                queue.write(CompletionEntry::Transferred {
                    context: *context,
                    result: Ok(self.fetched()),
                });
            }
            _ => {}
        }
        if self.is_drained()
            && let Some(waiter) = self.0.waiter.take()
        {
            sim.wake(waiter);
        }
    }

    /// Makes the rest of a background task the callback of the last completion.
    pub async fn drained(&self, sim: &Sim) {
        while !self.is_drained() {
            self.0.waiter.set(sim.current());
            sim.park().await;
        }
    }
}
