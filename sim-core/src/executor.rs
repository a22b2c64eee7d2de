//! The task table, and the order in which tasks run.

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::queue::EventQueue;
use crate::trace::Lineage;
use crate::{Budget, Callback, Interrupt, Stop, Time};

pub(crate) type BoxedTask = Pin<Box<dyn Future<Output = ()>>>;

/// Names a task. It goes stale, harmlessly, when the task finishes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TaskId {
    slot: u32,
    generation: NonZeroU32,
}

/// What waits for a deadline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sleeper {
    /// By its slot.
    Task(u32),
    Callback(Callback),
}

/// What is to run next.
pub(crate) enum Due {
    Task(BoxedTask),
    Callback(Callback),
}

struct Slot {
    /// Empty while the task is being polled, and once it has finished.
    task: Option<BoxedTask>,
    generation: NonZeroU32,
    parked: bool,
    /// Whether `task` is a nested future, and the task itself is among the outer ones.
    is_nested: bool,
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
    sleeping: EventQueue<Sleeper>,
    /// By slot: the tasks that wait for a nested future.
    outer: Vec<Option<BoxedTask>>,
    /// The future that the running task is handing its place to.
    nested: Option<BoxedTask>,
    /// The lineage of a callback, which has no slot.
    pub(crate) borrowed_lineage: Option<Lineage>,
}

impl Executor {
    pub(crate) fn new(budget: Budget, interrupt: Interrupt) -> Self {
        Self { budget, interrupt, ..Self::default() }
    }

    pub(crate) fn spawn(&mut self, task: BoxedTask) -> TaskId {
        let lineage = self.lineage().map(|parent| parent.inherited()).unwrap_or_default();
        let index = self.vacant.pop().unwrap_or_else(|| {
            let (task, parked, is_nested, lineage) = Default::default();
            self.slots.push(Slot { task, generation: NonZeroU32::MIN, parked, is_nested, lineage });
            self.slots.len() as u32 - 1
        });
        let slot = &mut self.slots[index as usize];
        slot.task = Some(task);
        slot.lineage = lineage;
        self.ready.push_back(index);
        TaskId { slot: index, generation: slot.generation }
    }

    /// The place in the causal trace of whatever is running.
    #[inline]
    pub(crate) fn lineage(&mut self) -> Option<&mut Lineage> {
        let own = self.running.map(|index| &mut self.slots[index as usize].lineage);
        self.borrowed_lineage.as_mut().or(own)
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

    #[inline]
    fn is_any_runnable(&self) -> bool {
        !self.ready.is_empty() || !self.yielded.is_empty()
    }

    #[inline]
    pub(crate) fn yield_now(&mut self) -> Suspend {
        if !self.is_any_runnable() && self.exhausted().is_none() {
            self.events += 1;
            return Suspend::NEVER;
        }
        self.yielded.push_back(self.waiter());
        Suspend::ONCE
    }

    #[inline]
    pub(crate) fn sleep_until(&mut self, deadline: Time) -> Suspend {
        if deadline <= self.now {
            return Suspend::NEVER;
        }
        // A sleeper that would be next anyway goes on without a trip through the queue.
        if !self.is_any_runnable()
            && self.sleeping.next_deadline().is_none_or(|next| deadline < next)
            && self.budget.covers(deadline)
            && self.exhausted().is_none()
        {
            self.now = deadline;
            self.events += 1;
            return Suspend::NEVER;
        }
        self.schedule(deadline, Sleeper::Task(self.waiter()));
        Suspend::ONCE
    }

    #[inline]
    pub(crate) fn schedule(&mut self, deadline: Time, sleeper: Sleeper) {
        self.sleeping.push(deadline.max(self.now), sleeper);
        self.horizon = self.horizon.max(deadline);
    }

    #[inline]
    fn pop_sleeper(&mut self) -> Option<Sleeper> {
        // Fetched together, the cache misses of these tasks overlap.
        let prefetch = |sleeper| {
            if let Sleeper::Task(index) = sleeper
                && let Some(task) = self.slots[index as usize].task.as_deref()
            {
                branches::prefetch_read_data::<u8, 1>(std::ptr::from_ref(task).cast());
            }
        };
        self.sleeping.pop(prefetch).map(|(_, sleeper)| sleeper)
    }

    /// Has `inner` polled in place of the running task, unless that is nested already.
    pub(crate) fn nest(&mut self, inner: BoxedTask) -> Result<Suspend, BoxedTask> {
        if self.slots[self.waiter() as usize].is_nested {
            return Err(inner);
        }
        self.nested = Some(inner);
        Ok(Suspend::ONCE)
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

    /// Takes out what is to run next, moving the clock if it must.
    #[inline]
    pub(crate) fn resume(&mut self) -> Result<Due, Stop> {
        let deadline =
            if self.is_any_runnable() { Some(self.now) } else { self.sleeping.next_deadline() };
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
        let runnable = self.ready.pop_front().or_else(|| self.yielded.pop_front());
        let next = runnable.map(Sleeper::Task).or_else(|| self.pop_sleeper());
        Ok(match next.expect("a deadline has a sleeper") {
            Sleeper::Callback(callback) => Due::Callback(callback),
            Sleeper::Task(index) => {
                self.running = Some(index);
                let task = self.slots[index as usize].task.take();
                Due::Task(task.expect("a task awaits every wait that it begins"))
            }
        })
    }

    /// Puts the running task back, or frees its slot if it has finished. If it has only entered or
    /// left a nested future, this returns what is to be polled at once.
    #[inline]
    pub(crate) fn suspend(&mut self, unfinished: Option<BoxedTask>) -> Option<BoxedTask> {
        let index = self.running.expect("a task was resumed") as usize;
        let slot = &mut self.slots[index];
        if self.nested.is_some() {
            self.outer.resize_with(self.outer.len().max(index + 1), || None);
            (slot.is_nested, self.outer[index]) = (true, unfinished);
            return self.nested.take();
        }
        if unfinished.is_none() {
            if std::mem::take(&mut slot.is_nested) {
                return self.outer[index].take();
            }
            slot.generation = slot.generation.checked_add(1).unwrap_or(NonZeroU32::MIN);
            self.vacant.push(index as u32);
        }
        (slot.task, self.running) = (unfinished, None);
        None
    }

    pub(crate) fn take_unfinished(&mut self) -> Vec<BoxedTask> {
        let tasks = self.slots.iter_mut().filter_map(|slot| slot.task.take());
        tasks.chain(self.outer.drain(..).flatten()).collect()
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
