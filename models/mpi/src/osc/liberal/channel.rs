//! What one origin has yet to do at one target, and what it must wait for there.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use rankle_machine::host::{PATIENCE, Process};
use rankle_observation::{LockType, Operation, Rank};
use rankle_sim_core::{Map, Site, TaskId};

use super::Habits;
use super::landing::Landing;

static VISIT: Site = Site::new("visit", "is held back, on its way to a window,");

/// An operation that no call completes lands after so many trips, which outlasts any one hold.
const LATEST_TRIPS: u64 = PATIENCE as u64 * PATIENCE as u64;

/// One rank's part of the window.
pub(super) struct Target {
    process: Process,
    fences: Cell<u32>,
    /// The posts to each origin, and its completes.
    handshakes: RefCell<Map<Rank, (u32, u32)>>,
    holders: RefCell<Map<Rank, LockType>>,
    /// How many readers have come since a writer began to wait. After enough, they wait for it.
    overtakings: Cell<Option<u16>>,
    /// The channels that wait at a gate, in the order in which they came.
    waiters: RefCell<Vec<TaskId>>,
}

/// What has to happen at a target before an epoch's operations may land.
#[derive(Clone, Copy)]
pub(super) enum Gate {
    Fence(u32),
    Post,
    Lock(LockType),
}

pub(super) struct Channel {
    origin: Process,
    target: Rc<Target>,
    habits: Habits,
    gate: Cell<Option<Gate>>,
    has_asked_for_lock: Cell<bool>,
    landings: RefCell<VecDeque<Rc<Landing>>>,
    /// Those whose buffers are still the runtime's.
    borrowed: RefCell<Vec<Rc<Landing>>>,
    is_going: Cell<bool>,
    has_alarm: Cell<bool>,
}

impl Target {
    pub(super) fn new(process: Process) -> Rc<Self> {
        let (fences, handshakes, holders, overtakings, waiters) = Default::default();
        Rc::new(Self { process, fences, handshakes, holders, overtakings, waiters })
    }

    pub(super) fn fences(&self) -> u32 {
        self.fences.get()
    }

    pub(super) fn count_fence(&self) {
        self.fences.update(|fences| fences + 1);
        self.wake_waiters();
    }

    pub(super) fn count_post(&self, origin: Rank) {
        self.handshakes.borrow_mut().entry(origin).or_default().0 += 1;
        self.wake_waiters();
    }

    pub(super) fn is_completed_by(&self, origin: Rank) -> bool {
        self.handshakes.borrow().get(&origin).is_none_or(|(posts, completes)| posts <= completes)
    }

    fn wake_waiters(&self) {
        self.waiters.take().into_iter().for_each(|task| self.process.sim().wake(task));
    }

    /// Lets `origin` through `gate`, if that is open.
    fn admit(&self, origin: Rank, gate: Gate) -> bool {
        match gate {
            Gate::Fence(number) => number <= self.fences(),
            Gate::Post => !self.is_completed_by(origin),
            Gate::Lock(kind) => {
                let mut holders = self.holders.borrow_mut();
                let is_due = self.overtakings.get().is_some_and(|times| times >= PATIENCE);
                let is_free = holders
                    .first()
                    .is_none_or(|(_, &held)| [held, kind] == [LockType::Shared; 2] && !is_due);
                self.overtakings.update(|times| match (kind, is_free) {
                    (LockType::Exclusive, true) => None,
                    (LockType::Exclusive, false) => times.or(Some(0)),
                    (LockType::Shared, _) => times.map(|times| times.saturating_add(1)),
                });
                holders.extend(is_free.then_some((origin, kind)));
                is_free
            }
        }
    }
}

impl Channel {
    pub(super) fn new(origin: &Process, target: Rc<Target>, habits: Habits) -> Rc<Self> {
        let (gate, has_asked_for_lock, landings, borrowed, is_going, has_alarm) =
            Default::default();
        let origin = origin.clone();
        Rc::new(Self {
            origin,
            target,
            habits,
            gate,
            has_asked_for_lock,
            landings,
            borrowed,
            is_going,
            has_alarm,
        })
    }

    pub(super) fn add_gate(&self, gate: Gate) {
        self.gate.set(Some(gate));
    }

    pub(super) fn ask_for_lock(&self, kind: LockType) {
        if !self.has_asked_for_lock.replace(true) {
            self.add_gate(Gate::Lock(kind));
        }
    }

    pub(super) fn release(&self) {
        if self.has_asked_for_lock.take() {
            self.target.holders.borrow_mut().swap_remove(&self.origin.rank());
            self.target.wake_waiters();
        }
    }

    pub(super) fn count_complete(&self) {
        self.target.handshakes.borrow_mut().entry(self.origin.rank()).or_default().1 += 1;
        self.target.process.wake();
    }

    pub(super) fn add_operation(self: &Rc<Self>, operation: &Rc<Operation>) {
        let landing = Landing::new(operation);
        self.borrowed.borrow_mut().push(landing.clone());
        self.landings.borrow_mut().push_back(landing);
        if !self.habits.is_late && !self.habits.defers {
            self.set_going();
        } else if !self.has_alarm.replace(true) {
            let (this, delay) = (self.clone(), self.origin.trip() * LATEST_TRIPS);
            self.origin.note_delay(delay);
            self.origin.sim().spawn(async move {
                this.origin.sim().sleep(delay).await;
                this.has_alarm.set(false);
                if !this.landings.borrow().is_empty() {
                    this.set_going();
                }
            });
        }
    }

    /// Gives the program its buffers back, unless one awaits data. Says whether it has.
    pub(super) fn complete_locally(&self) -> bool {
        let borrowed = self.borrowed.take();
        let may_stay =
            self.habits.is_late && borrowed.iter().all(|it| it.operation.result().is_none());
        if may_stay && !borrowed.is_empty() {
            self.origin.premise(|| {
                format!(
                    "keeps a copy of the data for {}, and does not send it yet",
                    self.target.process.rank()
                )
            });
            borrowed.iter().for_each(|landing| landing.read_operands(&self.origin));
        }
        may_stay
    }

    pub(super) fn is_drained(&self) -> bool {
        !self.is_going.get() && !self.has_work()
    }

    fn has_work(&self) -> bool {
        self.gate.get().is_some() || !self.landings.borrow().is_empty()
    }

    /// Has all that is queued done in the background.
    pub(super) fn set_going(self: &Rc<Self>) {
        if self.has_work() && !self.is_going.replace(true) {
            let (this, trip) = (self.clone(), self.origin.trip());
            let delay = trip + self.origin.delay(&VISIT, trip);
            self.origin.sim().spawn(async move {
                this.origin.sim().sleep(delay).await;
                this.visit().await;
                this.borrowed.take();
                this.is_going.set(false);
                this.origin.wake();
            });
        }
    }

    async fn visit(&self) {
        let (sim, target) = (self.origin.sim(), &self.target);
        while self.has_work() {
            if let Some(gate) = self.gate.take() {
                while !target.admit(self.origin.rank(), gate) {
                    target.waiters.borrow_mut().extend(sim.current());
                    sim.park().await;
                }
            }
            if self.habits.needs_target && !self.landings.borrow().is_empty() {
                target.process.turn().await;
            }
            while let Some(landing) = self.next_landing() {
                landing.land(&self.origin, &target.process, self.habits.reorders).await;
            }
        }
    }

    /// The first, unless the one after it may go ahead.
    fn next_landing(&self) -> Option<Rc<Landing>> {
        let mut landings = self.landings.borrow_mut();
        let first = &landings.front()?.operation;
        let goes_ahead = |second: &Operation| match first.is_atomic() && second.is_atomic() {
            true => self.habits.withdraws_order && !second.must_follow(first),
            false => self.habits.reorders,
        };
        let place =
            usize::from(landings.get(1).is_some_and(|second| goes_ahead(&second.operation)));
        landings.remove(place)
    }
}
