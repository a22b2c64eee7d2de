//! One rank of a C program: letting its process run, and answering it.

use std::cell::{Cell, RefCell};
use std::os::fd::BorrowedFd;
use std::pin::pin;
use std::rc::{Rc, Weak};
use std::task::{Context, Poll, Waker};

use rankle_mpi::{Error, Mpi, Obstacle, Result};
use rankle_observation::Address;
use rankle_sim_core::Time;

use super::bindings::{self, Objects};
use super::job::{CallSite, Job};
use super::pace::Activity;
use super::table::Function;
use crate::process::{Event, Helper, HostError, Reply, Request};

/// What a read of the clock takes in a callback that cannot wait, and how many hand-overs one may have.
const INSTANT_CLOCK_STEP: Time = Time::from_us(10);
const INSTANT_HAND_OVERS_MAX: u32 = 1_000_000;

/// Why a call does not return success.
pub(super) enum Stop {
    /// It goes to an error handler.
    Error(Error),
    /// It has been to one, and ends the job.
    Fatal(Error),
    /// The process is over, and that has been reported.
    Ended,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Started,
    Initialized,
    Finalized,
}

pub(super) struct CRank {
    pub(super) this: Weak<Self>,
    pub(super) mpi: Mpi,
    pub(super) stage: Cell<Stage>,
    pub(super) objects: Objects,
    pub(super) job: Rc<Job>,
    /// A recent line of its standard error.
    pub(super) complaint: RefCell<Option<Vec<u8>>>,
    /// What went wrong in a callback that could not say so. It stops the call that it ran in.
    pub(super) stop_in_callback: Cell<Option<Stop>>,
    is_in_instant_callback: Cell<bool>,
}

impl CRank {
    pub(super) fn new(job: Rc<Job>, mpi: Mpi) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            this: this.clone(),
            mpi,
            stage: Cell::new(Stage::Started),
            objects: Objects::default(),
            job,
            complaint: RefCell::default(),
            stop_in_callback: Cell::new(None),
            is_in_instant_callback: Cell::new(false),
        })
    }

    pub(super) fn app_number(&self) -> usize {
        self.job.executable.app_number(self.mpi.process().rank())
    }

    pub(super) async fn live(self: Rc<Self>) -> Result {
        let first = self.job.processes().begin(self.mpi.rank(), self.mpi.time());
        match self.serve(first).await {
            Ok(_) => {
                self.garbled();
                Ok(())
            }
            Err(Stop::Ended) => Ok(()),
            Err(Stop::Error(error) | Stop::Fatal(error)) => {
                self.ask(Helper::FlushOutput, &[]);
                Err(error)
            }
        }
    }

    /// Calls one of the program's functions, which may call MPI in turn.
    pub(super) async fn call_back(&self, function: i64, arguments: &[i64]) -> Result<i32, Stop> {
        if self.is_in_instant_callback() {
            return Ok(self.call_back_at_once(function, arguments)? as i32);
        }
        Ok(Box::pin(self.serve(self.resume(&Reply::Callback(function, arguments)))).await? as i32)
    }

    /// The same where the rank's task cannot wait, as inside the progress engine. Time that the
    /// function spends is booked to the CPU.
    pub(super) fn call_back_at_once(&self, function: i64, arguments: &[i64]) -> Result<i64, Stop> {
        self.serve_at_once(&Reply::Callback(function, arguments), None)
    }

    pub(super) fn is_in_instant_callback(&self) -> bool {
        self.is_in_instant_callback.get()
    }

    /// Calls one of the shim's functions. It gives 0 if the rank stops in it, and the run is then over.
    pub(super) fn ask(&self, helper: Helper, arguments: &[i64]) -> i64 {
        self.ask_with_file(helper, arguments, None)
    }

    /// Maps so many bytes of `file` into the process. Returns their address, or 0.
    pub(super) fn map_file(&self, file: BorrowedFd<'_>, len: i64) -> i64 {
        self.ask_with_file(Helper::MapFile, &[len], Some(file))
    }

    fn ask_with_file(
        &self,
        helper: Helper,
        arguments: &[i64],
        file: Option<BorrowedFd<'_>>,
    ) -> i64 {
        if !self.job.processes().is_alive(self.mpi.rank()) {
            return 0;
        }
        let function = self.job.processes().helper(self.mpi.rank(), helper);
        match self.serve_at_once(&Reply::Callback(function, arguments), file) {
            Ok(value) => value,
            Err(stop) => {
                self.stop_in_callback.set(Some(stop));
                0
            }
        }
    }

    fn serve_at_once(
        &self,
        callback: &Reply<'_>,
        file: Option<BorrowedFd<'_>>,
    ) -> Result<i64, Stop> {
        let (rank, process) = (self.mpi.rank(), self.mpi.process());
        if !self.job.processes().is_alive(rank) {
            return Err(Stop::Ended);
        }
        let mut sent = self.job.processes().reply(rank, callback);
        sent =
            sent.and_then(|()| file.map_or(Ok(()), |it| self.job.processes().send_file(rank, it)));
        let mut now = self.mpi.time();
        for _ in 0..INSTANT_HAND_OVERS_MAX {
            let event = sent.and_then(|()| self.job.processes().go_on(rank, now));
            sent = Ok(());
            match event {
                Ok(Event::Call(request)) if request.name() == "return" => {
                    return Ok(request.arguments[0]);
                }
                Ok(Event::Call(request)) => {
                    let value = self.answer_at_once(&request)?;
                    sent = self.job.processes().reply(rank, &Reply::Return(value));
                }
                Ok(Event::ReadsClock) => now = process.charge(INSTANT_CLOCK_STEP),
                Ok(Event::Sleeps(duration)) => now = process.charge(duration),
                other => return Err(self.stopped(other)),
            }
        }
        let cause = format!(
            "a reduction's function in {} made more than the limit of {INSTANT_HAND_OVERS_MAX} calls",
            process.rank()
        );
        Err(self.obstruct(Obstacle::Limit, cause))
    }

    fn answer_at_once(&self, request: &Request) -> Result<i64, Stop> {
        let function = Function::named(request.name()).ok_or_else(|| self.garbled())?;
        let was_in_one = self.is_in_instant_callback.replace(true);
        let call = pin!(bindings::dispatch(self, function, request));
        let answer = call.poll(&mut Context::from_waker(Waker::noop()));
        self.is_in_instant_callback.set(was_in_one);
        match answer {
            Poll::Ready(answer) => answer,
            // Only MPI_Init gets this far and waits, if the program's own malloc calls it.
            Poll::Pending => Err(self.unimplemented(function)),
        }
    }

    fn resume(&self, reply: &Reply<'_>) -> Result<Event, HostError> {
        self.job.processes().resume(self.mpi.rank(), reply, self.mpi.time())
    }

    /// Serves the process from `event` on, until the callback that it is in returns.
    async fn serve(&self, mut event: Result<Event, HostError>) -> Result<i64, Stop> {
        loop {
            self.read_output();
            event = match event {
                Ok(Event::Call(request)) if request.name() == "return" => {
                    return Ok(request.arguments[0]);
                }
                Ok(Event::Call(request)) => {
                    let value = self.answer(&request).await?;
                    if !self.job.processes().is_alive(self.mpi.rank()) {
                        return Err(Stop::Ended);
                    }
                    self.resume(&Reply::Return(value))
                }
                Ok(Event::ReadsClock) => {
                    self.pace(Activity::Clock).await;
                    self.read_clock().await;
                    self.job.processes().go_on(self.mpi.rank(), self.mpi.time())
                }
                Ok(Event::Sleeps(duration)) => {
                    self.pace(Activity::LocalPoll).await;
                    self.mpi.process().oversleep(duration).await;
                    self.job.processes().go_on(self.mpi.rank(), self.mpi.time())
                }
                other => return Err(self.stopped(other)),
            }
        }
    }

    /// Counts a call against the budget, and pauses before it if the rank only waits.
    async fn pace(&self, activity: Activity) {
        let (history, delay_left) =
            (&self.job.histories[self.mpi.rank() as usize], self.mpi.process().delay_left());
        let (pause, events) =
            history.borrow_mut().pace.count(activity, self.mpi.time(), delay_left);
        self.mpi.spend(events).await;
        self.mpi.compute(pause).await;
    }

    async fn answer(&self, request: &Request) -> Result<i64, Stop> {
        let function = Function::named(request.name()).ok_or_else(|| self.garbled())?;
        self.pace(function.activity).await;
        let site = CallSite {
            ordinal: self.mpi.process().next_call().ordinal,
            function: function.name,
            address: request.site,
        };
        let history = &self.job.histories[self.mpi.rank() as usize];
        history.borrow_mut().sites.pop_if(|latest| latest.ordinal == site.ordinal);
        history.borrow_mut().sites.push(site);
        bindings::dispatch(self, function, request).await
    }

    /// It takes time, so that a loop on the clock ends.
    pub(super) async fn read_clock(&self) -> Time {
        if self.is_in_instant_callback() {
            return self.mpi.process().charge(INSTANT_CLOCK_STEP);
        }
        self.mpi.compute(self.mpi.process().cpu().call.max(Time::from_ns(1))).await;
        self.mpi.time()
    }

    /// The string at `address`, or its first `most` bytes.
    pub(super) fn c_string(&self, address: Address, most: usize) -> Option<Vec<u8>> {
        let string = self.job.processes().string(self.mpi.rank(), address.0, most);
        string.map_err(|fault| self.job.note_fault(fault)).ok()
    }
}
