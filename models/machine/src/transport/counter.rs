//! How an origin learns that its transfers are complete.

use std::cell::Cell;
use std::rc::Rc;

use rankle_sim_core::{Sim, TaskId};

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
    parent: Option<Counter>,
}

impl Counter {
    /// Has `process` make progress at least once, and until no transfer is outstanding.
    pub async fn flush(&self, process: &Process) {
        process.progress().await;
        process.progress_until(|| self.is_drained()).await;
    }

    /// A new counter whose transfers also count in this one.
    #[must_use]
    pub fn child(&self) -> Self {
        Self(Rc::new(Count { parent: Some(self.clone()), ..Count::default() }))
    }

    /// Runs `callbacks` beside the rank of `process`, and counts them as one transfer meanwhile.
    pub fn defer(&self, process: &Process, callbacks: impl Future<Output = ()> + 'static) {
        self.add();
        let (counter, owner) = (self.clone(), process.clone());
        process.sim().spawn(async move {
            callbacks.await;
            counter.complete(owner.sim());
            owner.host.wake(owner.rank());
        });
    }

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

    pub fn set_fetched(&self, value: u64) {
        self.0.fetched.set(value);
    }

    pub fn add(&self) {
        self.0.outstanding.update(|count| count + 1);
        self.0.parent.iter().for_each(Self::add);
    }

    pub fn complete(&self, sim: &Sim) {
        self.0.outstanding.update(|count| count - 1);
        self.0.parent.iter().for_each(|parent| parent.complete(sim));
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
