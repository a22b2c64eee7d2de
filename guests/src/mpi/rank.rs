//! One rank of a program on the modelled library: answering its calls.

use std::cell::{Cell, RefCell};
use std::os::fd::BorrowedFd;
use std::pin::pin;
use std::rc::{Rc, Weak};
use std::task::{Context, Poll, Waker};

use rankle_mpi::{Error, Mpi, Obstacle, Result};
use rankle_sim_core::{Map, Time};

use super::bindings::{self, Objects};
use super::table::Function;
use crate::job::{Ended, GuestRank, INSTANT_CLOCK_STEP, Job, Stage, Turn};
use crate::process::{Helper, Reply, Request, ThreadChannel};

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

impl From<Ended> for Stop {
    fn from(Ended: Ended) -> Self {
        Self::Ended
    }
}

pub(super) struct CRank {
    pub(super) this: Weak<Self>,
    pub(super) guest: GuestRank,
    pub(super) mpi: Mpi,
    pub(super) objects: Objects,
    /// What went wrong in a callback that could not say so. It stops the call that it ran in.
    pub(super) stop_in_callback: Cell<Option<Stop>>,
    is_in_instant_callback: Cell<bool>,
    /// The channel of the thread that each thread is about to start.
    pub(super) unborn: RefCell<Map<u8, ThreadChannel>>,
}

/// The whole life of one rank.
pub(crate) async fn live(job: Rc<Job>, mpi: Mpi) -> Result {
    let rank = Rc::new_cyclic(|this| CRank {
        this: this.clone(),
        guest: GuestRank::new(job, mpi.process().clone()),
        mpi,
        objects: Objects::default(),
        stop_in_callback: Cell::new(None),
        is_in_instant_callback: Cell::new(false),
        unborn: RefCell::default(),
    });
    rank.conclude(Box::pin(async { rank.serve(rank.guest.begin().await?).await.map(Some) }).await)?;
    if rank.guest.stage.get() != Stage::Started || !rank.guest.has_exited.get() {
        return Ok(());
    }
    // A program with sessions has no call that ends the runtime.
    if rank.objects.has_started.get() {
        return Box::pin(rank.mpi.finalize()).await;
    }
    rank.mpi.count_as_finished();
    _ = rank.guest.leave_unstarted();
    Ok(())
}

impl CRank {
    /// What it means that a thread has been served to this end.
    pub(super) fn conclude(&self, end: Result<Option<i64>, Stop>) -> Result {
        match end {
            Ok(Some(_)) => _ = self.guest.garbled(),
            Ok(None) | Err(Stop::Ended) => {}
            Err(Stop::Error(error) | Stop::Fatal(error)) => {
                self.ask(Helper::FlushOutput, &[]);
                return Err(error);
            }
        }
        Ok(())
    }

    /// Calls one of the program's functions, which may call MPI in turn.
    pub(super) async fn call_back(&self, function: i64, arguments: &[i64]) -> Result<i32, Stop> {
        if self.is_in_instant_callback() {
            return Ok(self.call_back_at_once(function, arguments)? as i32);
        }
        let turn =
            self.guest.resume_thread(&Reply::Callback(function, arguments), &self.mpi).await?;
        Ok(Box::pin(self.serve(turn)).await? as i32)
    }

    /// The same where the rank's task cannot wait, as inside the progress engine.
    pub(super) fn call_back_at_once(&self, function: i64, arguments: &[i64]) -> Result<i64, Stop> {
        let callback = Reply::Callback(function, arguments);
        self.guest.call_back_at_once(&callback, None, |request| self.answer_at_once(request))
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

    pub(super) fn ask_with_file(
        &self,
        helper: Helper,
        arguments: &[i64],
        file: Option<BorrowedFd<'_>>,
    ) -> i64 {
        if !self.guest.is_alive() {
            return 0;
        }
        let function = self.guest.job.processes().helper(self.mpi.rank(), helper);
        let callback = Reply::Callback(function, arguments);
        let answer = self.guest.call_back_at_once(&callback, file, |it| self.answer_at_once(it));
        answer.unwrap_or_else(|stop| {
            self.stop_in_callback.set(Some(stop));
            0
        })
    }

    fn answer_at_once(&self, request: &Request) -> Result<i64, Stop> {
        if request.name() == "report" {
            return Ok(self.take_accesses(request).map(|()| 0)?);
        }
        let function = Function::named(request.name()).ok_or_else(|| self.guest.garbled())?;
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

    /// Serves a thread from `turn` on, until the callback that it is in returns.
    pub(super) async fn serve(&self, mut turn: Turn) -> Result<i64, Stop> {
        loop {
            let mut request = match turn {
                Turn::Returned(value) => return Ok(value),
                Turn::Call(request) => request,
            };
            self.guest.take_site(&mut request);
            self.take_accesses(&request)?;
            let value = self.answer(&request).await?;
            turn = self.return_and_watch(value).await?;
        }
    }

    pub(super) async fn return_and_watch(&self, value: i64) -> Result<Turn, Ended> {
        let watched = self.mpi.process().watched().to_vec();
        self.guest.resume_thread(&Reply::ReturnAndWatch(value, &watched), &self.mpi).await
    }

    async fn answer(&self, request: &Request) -> Result<i64, Stop> {
        if request.name() == "report" {
            return Ok(self.hear_report(request).await?);
        }
        let function = Function::named(request.name()).ok_or_else(|| self.guest.garbled())?;
        if function.is_steered() {
            self.guest.gather().await?;
        }
        self.guest.note_call(function.stem(), function.activity(), request.site).await;
        self.guest.look_for_cycle(function.stem(), request).await;
        bindings::dispatch(self, function, request).await
    }

    pub(super) async fn read_clock(&self) -> Time {
        if self.is_in_instant_callback() {
            return self.mpi.process().charge(INSTANT_CLOCK_STEP);
        }
        self.guest.read_clock().await
    }

    /// `MPI_Abort`.
    pub(super) fn abort(&self, code: i32) -> Stop {
        self.ask(Helper::FlushOutput, &[]);
        self.guest.abort(code).into()
    }

    pub(super) fn unimplemented(&self, function: &Function) -> Stop {
        let rank = self.mpi.process().rank();
        // A call from a callback that cannot wait leaves no record of its place.
        let call = self.guest.job.latest_call(rank).filter(|_| !self.is_in_instant_callback());
        let call = call.unwrap_or_else(|| function.name().into());
        let cause = format!("{rank} called {call}, which rankle does not implement");
        self.guest.obstruct(Obstacle::Unsupported, cause).into()
    }
}
