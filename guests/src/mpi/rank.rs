//! One rank of a C program: letting its process run, and answering it.

use std::cell::{Cell, RefCell};
use std::os::fd::BorrowedFd;
use std::rc::Rc;

use rankle_mpi::Mpi;
use rankle_mpi::{Error, Result};
use rankle_sim_core::Time;

use super::bindings::{self, Objects};
use super::header::FUNCTIONS;
use super::job::{CallSite, Job};
use crate::process::{Event, Helper, HostError, Reply, Request};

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
    pub(super) mpi: Mpi,
    pub(super) stage: Cell<Stage>,
    pub(super) objects: Objects,
    pub(super) job: Rc<Job>,
    /// A recent line of its standard error.
    pub(super) complaint: RefCell<Option<Vec<u8>>>,
}

impl CRank {
    pub(super) fn new(job: Rc<Job>, mpi: Mpi) -> Self {
        Self {
            mpi,
            stage: Cell::new(Stage::Started),
            objects: Objects::default(),
            job,
            complaint: RefCell::default(),
        }
    }

    pub(super) fn app_number(&self) -> usize {
        self.job.executable.app_number(self.mpi.process().rank())
    }

    pub(super) async fn live(self) -> Result {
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
        Ok(Box::pin(self.serve(self.resume(&Reply::Callback(function, arguments)))).await? as i32)
    }

    /// Calls one of the shim's functions, which takes no simulated time. It gives 0 if the rank stops
    /// in it, and the run is then over.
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
        let (rank, mut now, mut processes) =
            (self.mpi.rank(), self.mpi.time(), self.job.processes());
        if !processes.is_alive(rank) {
            return 0;
        }
        let mut event = processes
            .reply(rank, &Reply::Callback(processes.helper(rank, helper), arguments))
            .and_then(|()| file.map_or(Ok(()), |file| processes.send_file(rank, file)))
            .and_then(|()| processes.go_on(rank, now));
        loop {
            match event {
                Ok(Event::Call(request)) if request.name() == "return" => {
                    return request.arguments[0];
                }
                Ok(Event::ReadsClock) => {}
                Ok(Event::Sleeps(duration)) => now += duration,
                other => {
                    drop(processes);
                    self.stopped(other);
                    return 0;
                }
            }
            event = processes.go_on(rank, now);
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
                    self.pace("clock").await;
                    self.read_clock().await;
                    self.job.processes().go_on(self.mpi.rank(), self.mpi.time())
                }
                Ok(Event::Sleeps(duration)) => {
                    self.pace("sleep").await;
                    self.mpi.process().oversleep(duration).await;
                    self.job.processes().go_on(self.mpi.rank(), self.mpi.time())
                }
                other => return Err(self.stopped(other)),
            }
        }
    }

    /// Counts a call against the budget, and pauses before it if the rank only waits.
    async fn pace(&self, function: &str) {
        let (history, delay_left) =
            (&self.job.histories[self.mpi.rank() as usize], self.mpi.process().delay_left());
        let (pause, events) =
            history.borrow_mut().pace.count(function, self.mpi.time(), delay_left);
        self.mpi.spend(events).await;
        self.mpi.compute(pause).await;
    }

    async fn answer(&self, request: &Request) -> Result<i64, Stop> {
        self.pace(request.name()).await;
        let prototype = FUNCTIONS.get(request.name()).ok_or_else(|| self.garbled())?;
        let site = CallSite {
            ordinal: self.mpi.process().next_call().ordinal,
            function: prototype.name,
            address: request.site,
        };
        let history = &self.job.histories[self.mpi.rank() as usize];
        history.borrow_mut().sites.pop_if(|latest| latest.ordinal == site.ordinal);
        history.borrow_mut().sites.push(site);
        bindings::dispatch(self, prototype, request).await
    }

    /// In picoseconds. It takes time, so that a loop on the clock ends.
    pub(super) async fn read_clock(&self) -> i64 {
        self.mpi.compute(self.mpi.process().cpu().call.max(Time::from_ns(1))).await;
        self.mpi.time().as_ps().try_into().unwrap_or(i64::MAX)
    }

    /// The string at `address`, or its first `most` bytes.
    pub(super) fn c_string(&self, address: i64, most: usize) -> Option<Vec<u8>> {
        let string = self.job.processes().string(self.mpi.rank(), address as u64, most);
        string.map_err(|fault| self.job.note_fault(fault)).ok()
    }
}
