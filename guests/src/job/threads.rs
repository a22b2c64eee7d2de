//! Letting a rank run when it has threads.
//!
//! Each thread has a task. That of any thread which is in no call lets the whole rank run, and leaves
//! each call that comes for the task of its own thread.

use std::cell::{Cell, RefCell};

use rankle_mpi::{Mpi, Obstacle};
use rankle_observation::Call;
use rankle_sim_core::{Map, Site, Time};

use super::{Ended, GuestRank, Turn};
use crate::process::{Event, HostError, Reply, Request};

static SWITCH: Site =
    Site::new("thread-switch", "is held back, while the rank's other threads run,");

const BLOCKED: Call = Call::Thread("a futex", "to wake it");

/// A thread that may not call MPI is woken as an event of the simulation so many times between two of
/// the rank's calls. So a heartbeat does not hide a deadlock.
const WAKE_UPS_MAX: u32 = 64;

#[derive(Default)]
pub(super) struct Threads {
    calls: RefCell<Map<u8, Request>>,
    /// Those that are in an MPI call.
    callers: RefCell<Map<u8, ()>>,
    /// When all were last found to be at rest, and how often since the latest call.
    rested_at: Cell<Time>,
    rests: Cell<u32>,
    is_over: Cell<bool>,
}

impl Threads {
    pub(super) fn is_any_in_call(&self) -> bool {
        !self.callers.borrow().is_empty()
    }
}

impl GuestRank {
    /// The number of the running one.
    pub(crate) fn thread(&self) -> u8 {
        self.process.thread_id().number
    }

    pub(super) fn has_threads(&self) -> bool {
        self.job.processes().has_threads(self.number())
    }

    /// Lets the schedule hold the running thread back.
    pub(crate) async fn await_turn(&self) {
        self.process.hold(&SWITCH);
        self.process.settle().await;
    }

    /// Answers the running thread's call, and lets the rank run until that thread makes its next.
    pub(crate) async fn resume_thread(&self, reply: &Reply<'_>, mpi: &Mpi) -> Result<Turn, Ended> {
        if !self.has_threads() {
            return self.resume(reply).await;
        }
        let mut event = self.answer_thread(reply)?;
        loop {
            if self.handle(event).await? {
                self.rest(mpi).await;
            }
            if let Some(request) = self.threads.calls.borrow_mut().swap_remove(&self.thread()) {
                self.rouse_others();
                return Ok(request.into());
            }
            event = self.go_on()?;
        }
    }

    /// Answers the running thread's last call, and waits until it is gone.
    pub(crate) async fn dismiss_thread(&self) -> Ended {
        let mut event = self.answer_thread(&Reply::Return(0));
        while let Ok(latest) = event
            && let Ok(false) = self.handle(latest).await
        {
            event = self.go_on();
        }
        self.process.wake();
        Ended
    }

    fn answer_thread(&self, reply: &Reply<'_>) -> Result<Result<Event, HostError>, Ended> {
        self.threads.callers.borrow_mut().swap_remove(&self.thread());
        let mut processes = self.job.processes();
        processes.address_thread(self.number(), self.thread());
        (!self.threads.is_over.get())
            .then(|| processes.resume(self.number(), reply, self.now()))
            .ok_or(Ended)
    }

    fn go_on(&self) -> Result<Result<Event, HostError>, Ended> {
        (!self.threads.is_over.get())
            .then(|| self.job.processes().go_on(self.number(), self.now()))
            .ok_or(Ended)
    }

    /// Returns whether all threads are at rest.
    async fn handle(&self, event: Result<Event, HostError>) -> Result<bool, Ended> {
        self.read_output();
        match event {
            Ok(Event::Call(request)) => self.leave_for_its_thread(request)?,
            Ok(Event::Wakes) => {
                self.delay_waker(self.process.delay(&SWITCH, self.process.trip()))?
            }
            Ok(Event::Sleeps(duration)) => self.process.oversleep(duration).await,
            Ok(Event::Rests) => {
                self.threads.rested_at.set(self.now());
                self.threads.rests.update(|rests| rests.saturating_add(1));
                return Ok(true);
            }
            other => return Err(self.end_all(self.stopped(other))),
        }
        Ok(false)
    }

    pub(super) fn delay_waker(&self, delay: Time) -> Result<(), Ended> {
        let delayed = self.job.processes().delay_waker(self.number(), self.now(), delay);
        delayed.map_err(|cause| self.end_all(self.stopped(Err(cause))))
    }

    pub(super) fn end_all(&self, Ended: Ended) -> Ended {
        self.threads.is_over.set(true);
        self.process.wake();
        Ended
    }

    pub(super) fn leave_for_its_thread(&self, request: Request) -> Result<(), Ended> {
        let Ok(thread) = u8::try_from(request.thread) else {
            let cause = format!(
                "{} called {} from a thread that is past the limit of threads, or that pthread_create has not started",
                self.process.rank(),
                request.name()
            );
            return Err(self.end_all(self.obstruct(Obstacle::Limit, cause)));
        };
        if request.name().starts_with("MPI_") {
            self.threads.callers.borrow_mut().insert(thread, ());
        }
        self.threads.calls.borrow_mut().insert(thread, request);
        self.threads.rests.set(0);
        if thread != self.thread() {
            self.process.wake();
        }
        Ok(())
    }

    fn next_wake(&self) -> Option<Time> {
        self.job.processes().next_wake(self.number(), self.now())
    }

    /// The running thread's task will no longer look after them.
    pub(super) fn rouse_others(&self) {
        if self.next_wake().is_some() {
            self.process.wake();
        }
    }

    /// Waits until the running thread has made a call, or the rank may be able to go on.
    async fn rest(&self, mpi: &Mpi) {
        let (threads, process, thread) = (&self.threads, &self.process, self.thread());
        let has_news = || threads.is_over.get() || threads.calls.borrow().contains_key(&thread);
        let is_heard =
            || thread == 0 || self.may_any_thread_call.get() || threads.rests.get() < WAKE_UPS_MAX;
        let due = || self.next_wake().filter(|&due| is_heard() || due <= self.now());
        while !has_news() {
            let Some(until) = due() else {
                self.note_site(BLOCKED.function(), 0);
                mpi.block(BLOCKED, || has_news() || due().is_some())
                    .await
                    .expect("a wait cannot fail");
                continue;
            };
            if until <= self.now() {
                return;
            }
            let alarm = process.clone();
            process.sim().spawn(async move {
                alarm.oversleep(until - alarm.sim().now()).await;
                alarm.wake();
            });
            process
                .block_until(|| {
                    has_news() || self.now() >= until || due().is_some_and(|it| it < until)
                })
                .await;
            if self.now() >= until && threads.rested_at.get() < until {
                return;
            }
        }
    }
}
