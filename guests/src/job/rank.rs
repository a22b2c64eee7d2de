//! One rank's process: letting it run until it calls, whichever MPI library it has.

use std::cell::{Cell, RefCell};
use std::os::fd::BorrowedFd;
use std::rc::Rc;

use rankle_machine::host::Process;
use rankle_observation::{Address, CallId, Observation, Obstacle};
use rankle_sim_core::{Map, Time};

use super::Polling;
use super::cycle::Cycle;
use super::pace::Pause;
use super::threads::Threads;
use super::{Activity, CallSite, History, Job};
use crate::process::{Event, HostError, Reply, Request};

/// What a read of the clock takes in a callback that cannot wait, and how many hand-overs one may have.
pub(crate) const INSTANT_CLOCK_STEP: Time = Time::from_us(10);
const INSTANT_HAND_OVERS_MAX: u32 = 1_000_000;

/// The process is over, and that has been reported.
pub(crate) struct Ended;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Started,
    Initialized,
    Finalized,
}

/// Where a process has got to.
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub(crate) enum Turn {
    Call(Request),
    /// The function that rankle had it call has returned this.
    Returned(i64),
}

pub(crate) struct GuestRank {
    pub(crate) job: Rc<Job>,
    pub(crate) process: Process,
    pub(crate) stage: Cell<Stage>,
    /// Whether a real MPI library's code is running, and not the program's.
    pub(crate) is_in_library: Cell<bool>,
    /// Whether the process is stopped in a call, and so can be called back.
    awaits_reply: Cell<bool>,
    /// The start of what it has written to its standard error, since its latest MPI call began.
    pub(super) complaints: RefCell<Vec<Vec<u8>>>,
    /// The polling loop that each thread is in, if that has gone on for long.
    pub(super) cycles: RefCell<Map<u8, Cycle>>,
    pub(super) threads: Threads,
    /// Whether the level of thread support lets others than the main thread call MPI.
    pub(crate) may_any_thread_call: Cell<bool>,
    /// Whether it has exited with status 0.
    pub(crate) has_exited: Cell<bool>,
}

impl GuestRank {
    pub(crate) fn new(job: Rc<Job>, process: Process) -> Self {
        let (is_in_library, awaits_reply, complaints, cycles) = Default::default();
        let (threads, may_any_thread_call, has_exited) = Default::default();
        let stage = Cell::new(Stage::Started);
        Self {
            job,
            process,
            stage,
            is_in_library,
            awaits_reply,
            complaints,
            cycles,
            threads,
            may_any_thread_call,
            has_exited,
        }
    }

    /// Its rank in `MPI_COMM_WORLD`.
    pub(crate) fn number(&self) -> u32 {
        self.process.rank().0
    }

    pub(crate) fn now(&self) -> Time {
        self.process.sim().now()
    }

    pub(crate) fn app_number(&self) -> usize {
        self.job.executable.app_number(self.process.rank())
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.job.processes().is_alive(self.number())
    }

    pub(crate) fn awaits_reply(&self) -> bool {
        self.awaits_reply.get()
    }

    /// Gives the process its first turn.
    pub(crate) async fn begin(&self) -> Result<Turn, Ended> {
        if let Some(cause) = &self.job.failure_to_start {
            return Err(self.obstruct(Obstacle::Host, cause.to_string()));
        }
        let first = self.job.first_events.borrow_mut().swap_remove(&self.number());
        let event = first.unwrap_or_else(|| self.job.processes().begin(self.number(), self.now()));
        self.run(event).await
    }

    /// Answers its call, and lets it run.
    pub(crate) async fn resume(&self, reply: &Reply<'_>) -> Result<Turn, Ended> {
        if !self.is_alive() {
            return Err(Ended);
        }
        let event = self.job.processes().resume(self.number(), reply, self.now());
        self.run(event).await
    }

    async fn run(&self, mut event: Result<Event, HostError>) -> Result<Turn, Ended> {
        loop {
            self.read_output();
            self.awaits_reply.set(matches!(event, Ok(Event::Call(_))));
            if !matches!(event, Ok(Event::Call(_) | Event::ReadsClock)) {
                self.call_off_gathering();
            }
            match event {
                Ok(Event::Call(request)) => return Ok(request.into()),
                Ok(Event::ReadsClock) => {
                    self.pace(Activity::Clock).await;
                    self.read_clock().await;
                }
                Ok(Event::Sleeps(duration)) => {
                    self.pace(Activity::LocalPoll).await;
                    self.process.oversleep(duration).await;
                }
                other => return Err(self.stopped(other)),
            }
            event = self.job.processes().go_on(self.number(), self.now());
        }
    }

    /// Makes a callback where the rank's task cannot wait, as inside the progress engine. `answer`
    /// serves the calls in it, and the time that it spends is booked to the CPU.
    pub(crate) fn call_back_at_once<E: From<Ended>>(
        &self,
        callback: &Reply<'_>,
        file: Option<BorrowedFd<'_>>,
        answer: impl Fn(&Request) -> Result<i64, E>,
    ) -> Result<i64, E> {
        let (rank, process) = (self.number(), &self.process);
        if !self.is_alive() {
            return Err(Ended.into());
        }
        let has_threads = self.has_threads();
        self.job.processes().address_thread(rank, self.thread());
        let mut sent = self.job.processes().reply(rank, callback);
        sent =
            sent.and_then(|()| file.map_or(Ok(()), |it| self.job.processes().send_file(rank, it)));
        let mut now = self.now();
        for _ in 0..INSTANT_HAND_OVERS_MAX {
            let event = sent.and_then(|()| self.job.processes().go_on(rank, now));
            sent = Ok(());
            match event {
                Ok(Event::Call(request))
                    if has_threads && request.thread != i64::from(self.thread()) =>
                {
                    self.leave_for_its_thread(request)?;
                }
                Ok(Event::Call(request)) => match request.into() {
                    Turn::Returned(value) => {
                        has_threads.then(|| self.rouse_others());
                        return Ok(value);
                    }
                    Turn::Call(request) => {
                        let value = answer(&request)?;
                        sent = self.job.processes().reply(rank, &Reply::Return(value));
                    }
                },
                Ok(Event::ReadsClock) => now = process.charge(INSTANT_CLOCK_STEP),
                Ok(Event::Sleeps(duration)) => now = process.charge(duration),
                Ok(Event::Wakes) => self.delay_waker(Time::ZERO)?,
                Ok(Event::Rests) => {
                    let due = self.job.processes().next_wake(rank, now);
                    let cause = format!(
                        "a callback in {} waits for a thread that is in an MPI call",
                        process.rank()
                    );
                    now = process
                        .charge(due.ok_or_else(|| self.obstruct(Obstacle::Limit, cause))? - now);
                }
                other => return Err(self.end_all(self.stopped(other)).into()),
            }
        }
        let cause = format!(
            "a reduction's function in {} made more than the limit of {INSTANT_HAND_OVERS_MAX} calls",
            process.rank()
        );
        Err(self.obstruct(Obstacle::Limit, cause).into())
    }

    /// Counts a call of the program's against the budget, and pauses before it if the rank only waits.
    async fn pace(&self, activity: Activity) {
        if self.is_in_library.get() {
            return;
        }
        let (process, sim) = (&self.process, self.process.sim());
        let (pause, polls) = {
            let mut history = self.job.histories[self.number() as usize].borrow_mut();
            let pace = history.pace(self.thread());
            (pace.count(activity, process), pace.local_polls)
        };
        let mut is_proven = false;
        if let Some(cycle) = self.cycles.borrow_mut().get_mut(&self.thread()) {
            // A loop that reads the clock may be waiting for a time, which its memory need not show.
            if activity == Activity::Clock {
                cycle.start_over(process);
            }
            is_proven = cycle.is_proven();
        }
        // While any rank still gets on, a wait for it must not use up the budget.
        sim.spend(if polls.is_long() && process.standstill().is_total {
            polls.events()
        } else {
            1
        })
        .await;
        match pause {
            Pause::Doze(longest) if longest > Time::ZERO && !process.has_work() => {
                process.doze(longest).await
            }
            Pause::Sleep(duration) | Pause::Doze(duration) if is_proven => {
                sim.sleep_aside(duration).await
            }
            Pause::Sleep(duration) | Pause::Doze(duration) => sim.sleep(duration).await,
        }
    }

    /// Whether it is in a polling loop that only another rank or the library can end.
    pub(crate) fn polls_until_done(&self) -> bool {
        let history = &self.job.histories[self.number() as usize];
        self.job.executable.polling == Polling::UntilDone
            && history.borrow_mut().pace(self.thread()).polls.is_long()
    }

    /// Takes down a call of an MPI function, and paces it.
    pub(crate) async fn note_call(&self, function: &'static str, activity: Activity, address: u64) {
        self.pace(activity).await;
        self.note_site(function, address);
    }

    /// Makes the site of `request` one whose place can be told when the process is gone.
    pub(crate) fn take_site(&self, request: &mut Request) {
        let script = (request.line > 0)
            .then(|| self.c_string(Address(request.site), libc::PATH_MAX as usize));
        match script.flatten() {
            Some(file) => {
                request.site =
                    self.job.processes().site_in_script(self.number(), file, request.line)
            }
            None => self.job.processes().notice_site(self.number(), request.site),
        }
    }

    pub(super) fn note_site(&self, function: &'static str, address: u64) {
        self.process.observe(Observation::Calling(self.process.rank(), address));
        self.note_call_for_debugger(address);
        let History { sites, places, .. } =
            &mut *self.job.histories[self.number() as usize].borrow_mut();
        let (place, _) = places.insert_full((address, function), ());
        let CallId { ordinal, thread, .. } = self.process.next_call();
        let site = CallSite { ordinal, place: place as u32, thread };
        sites.pop_if(|latest| (latest.ordinal, latest.thread) == (ordinal, thread));
        sites.push(site);
    }

    /// It takes time, so that a loop on the clock ends.
    pub(crate) async fn read_clock(&self) -> Time {
        self.process.sim().sleep(self.process.cpu().call.max(Time::from_ns(1))).await;
        self.now()
    }

    /// The string at `address`, or its first `most` bytes.
    pub(crate) fn c_string(&self, address: Address, most: usize) -> Option<Vec<u8>> {
        let string = self.job.processes().string(self.number(), address.0, most);
        string.map_err(|fault| self.job.note_fault(fault)).ok()
    }
}

impl From<Request> for Turn {
    fn from(request: Request) -> Self {
        if request.name() == "return" {
            Self::Returned(request.arguments[0])
        } else {
            Self::Call(request)
        }
    }
}
