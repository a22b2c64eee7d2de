//! The task table, and the order in which tasks run.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::queue::EventQueue;
use crate::trace::Lineage;
use crate::{Budget, Interrupt, Stop, Time};

pub(crate) type BoxedTask = Pin<Box<dyn Future<Output = ()>>>;

/// Names a task. It goes stale, harmlessly, when the task finishes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TaskId {
    slot: u32,
    generation: u32,
}

#[derive(Default)]
struct Slot {
    /// Empty while the task is being polled, and once it has finished.
    task: Option<BoxedTask>,
    generation: u32,
    parked: bool,
    lineage: Lineage,
}

#[derive(Default)]
pub(crate) struct Executor {
    pub(crate) now: Time,
    pub(crate) horizon: Time,
    pub(crate) events: u64,
    pub(crate) halted: bool,
    budget: Budget,
    interrupt: Interrupt,
    slots: Vec<Slot>,
    vacant: Vec<u32>,
    running: Option<u32>,
    ready: VecDeque<u32>,
    yielded: VecDeque<u32>,
    sleeping: EventQueue,
}

impl Executor {
    pub(crate) fn new(budget: Budget, interrupt: Interrupt) -> Self {
        Self { budget, interrupt, ..Self::default() }
    }

    pub(crate) fn spawn(&mut self, task: BoxedTask) -> TaskId {
        let lineage = self.lineage().map(|parent| parent.inherited()).unwrap_or_default();
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.slots.len() as u32 - 1
        });
        let slot = &mut self.slots[index as usize];
        slot.task = Some(task);
        slot.lineage = lineage;
        self.ready.push_back(index);
        TaskId { slot: index, generation: slot.generation }
    }

    /// The running task's place in the causal trace.
    #[inline]
    pub(crate) fn lineage(&mut self) -> Option<&mut Lineage> {
        self.running.map(|index| &mut self.slots[index as usize].lineage)
    }

    #[inline]
    pub(crate) fn current(&self) -> Option<TaskId> {
        self.running.map(|slot| TaskId { slot, generation: self.slots[slot as usize].generation })
    }

    /// The slot of the task that is about to wait.
    #[inline]
    fn waiter(&self) -> u32 {
        self.running.expect("only a running task waits")
    }

    #[inline]
    pub(crate) fn park(&mut self) {
        let index = self.waiter();
        self.slots[index as usize].parked = true;
    }

    #[inline]
    pub(crate) fn wake(&mut self, id: TaskId) {
        let waker = self.lineage().and_then(|lineage| lineage.cause);
        let slot = self.slots.get_mut(id.slot as usize).expect("the task is of this simulation");
        if slot.parked && slot.generation == id.generation {
            slot.parked = false;
            slot.lineage.woken_by = waker.or(slot.lineage.woken_by);
            self.ready.push_back(id.slot);
        }
    }

    pub(crate) fn yield_now(&mut self) -> Suspend {
        self.yielded.push_back(self.waiter());
        Suspend::ONCE
    }

    #[inline]
    pub(crate) fn sleep_until(&mut self, deadline: Time) -> Suspend {
        if deadline <= self.now {
            return Suspend::NEVER;
        }
        // A sleeper that would be next anyway goes on without a trip through the queue.
        if self.ready.is_empty()
            && self.yielded.is_empty()
            && self.sleeping.next_deadline().is_none_or(|next| deadline < next)
            && self.budget.covers(deadline)
            && self.exhausted().is_none()
        {
            self.now = deadline;
            self.events += 1;
            return Suspend::NEVER;
        }
        self.sleeping.push(deadline, self.waiter());
        self.horizon = self.horizon.max(deadline);
        Suspend::ONCE
    }

    /// The slot of the task that the next deadline wakes.
    #[inline]
    fn pop_sleeper(&mut self) -> Option<u32> {
        // Fetched together, the cache misses of these tasks overlap.
        let prefetch = |index: u32| {
            if let Some(task) = self.slots[index as usize].task.as_deref() {
                branches::prefetch_read_data::<u8, 1>(std::ptr::from_ref(task).cast());
            }
        };
        self.sleeping.pop(prefetch).map(|(_, index)| index)
    }

    pub(crate) fn spend(&mut self, events: u64) -> Suspend {
        self.events = self.events.saturating_add(events);
        if self.exhausted().is_some() { self.yield_now() } else { Suspend::NEVER }
    }

    fn exhausted(&self) -> Option<Stop> {
        if self.halted {
            return Some(Stop::Halted);
        }
        if self.interrupt.is_raised() {
            return Some(Stop::Interrupted);
        }
        (self.events >= self.budget.events).then_some(Stop::EventBudget)
    }

    /// Takes the next task out to be polled, moving the clock if it must.
    #[inline]
    pub(crate) fn resume(&mut self) -> Result<BoxedTask, Stop> {
        let runnable = !self.ready.is_empty() || !self.yielded.is_empty();
        let deadline = if runnable { Some(self.now) } else { self.sleeping.next_deadline() };
        let Some(deadline) = deadline else {
            return Err(if self.halted { Stop::Halted } else { Stop::Idle });
        };
        if let Some(stop) = self.exhausted() {
            return Err(stop);
        }
        if !self.budget.covers(deadline) {
            return Err(Stop::TimeBudget);
        }
        self.now = deadline;
        self.events += 1;
        self.running = (self.ready.pop_front())
            .or_else(|| self.yielded.pop_front())
            .or_else(|| self.pop_sleeper());
        let index = self.running.expect("a deadline has a task");
        Ok(self.slots[index as usize].task.take().expect("a task awaits every wait that it begins"))
    }

    /// Puts the running task back, or frees its slot if it has finished.
    #[inline]
    pub(crate) fn suspend(&mut self, unfinished: Option<BoxedTask>) {
        let index = self.running.take().expect("a task was resumed");
        let slot = &mut self.slots[index as usize];
        if unfinished.is_none() {
            slot.generation = slot.generation.wrapping_add(1);
            self.vacant.push(index);
        }
        slot.task = unfinished;
    }

    pub(crate) fn take_unfinished(&mut self) -> Vec<BoxedTask> {
        self.slots.iter_mut().filter_map(|slot| slot.task.take()).collect()
    }
}

/// Hands control to the executor, which already knows when to resume this task.
pub(crate) struct Suspend {
    pending: bool,
}

impl Suspend {
    pub(crate) const ONCE: Self = Self { pending: true };
    const NEVER: Self = Self { pending: false };
}

impl Future for Suspend {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        if std::mem::take(&mut self.pending) { Poll::Pending } else { Poll::Ready(()) }
    }
}
