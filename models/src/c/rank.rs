//! One rank of a C program: letting its process run, and answering it.

use std::cell::Cell;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use nix::unistd::Pid;
use rankle_sim_core::Time;

use super::Files;
use super::bindings::{self, Objects};
use super::channel::{Channel, Reply, Request, Silence};
use super::files::Intent;
use super::header::FUNCTIONS;
use super::job::{CallSite, Job};
use super::template::{Helper, Template};
use crate::error::{Error, Result};
use crate::observation::{Address, PAGE};
use crate::{Mpi, Obstacle};

/// Above any real pid, so that a signal to a simulated one can reach no stranger.
const FIRST_PID: i64 = 5_000_000;
const PATH_MAX: usize = 4096;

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
    pub(super) template: Rc<Template>,
    pid: Pid,
    channel: Channel,
}

impl CRank {
    pub(super) fn fork(job: &Rc<Job>, template: &Rc<Template>, mpi: &Mpi) -> io::Result<Self> {
        let (pid, channel) = template.fork()?;
        job.processes.0[mpi.rank() as usize].set(Some(pid));
        if mpi.load(Address(template.helper(Helper::Allocate) as u64), &mut [0]).is_err() {
            return Err(io::Error::other(
                "this host does not let a process use process_vm_readv on its children",
            ));
        }
        let (stage, objects) = (Cell::new(Stage::Started), Objects::default());
        Ok(Self {
            mpi: mpi.clone(),
            stage,
            objects,
            job: job.clone(),
            template: template.clone(),
            pid,
            channel,
        })
    }

    pub(super) async fn live(self) -> Result {
        let is_private = self.job.files == Files::Private;
        let identity =
            [FIRST_PID + i64::from(self.mpi.rank()), self.mpi.node().into(), is_private.into()];
        match self.serve(Reply::Return(&identity)).await {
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
        Ok(Box::pin(self.serve(Reply::Callback(function, arguments))).await? as i32)
    }

    /// Calls one of the shim's functions. It gives 0 if the process has died, as the next reply will find.
    pub(super) fn ask(&self, helper: Helper, arguments: &[i64]) -> i64 {
        let answer = self.channel.resume(Reply::Callback(self.template.helper(helper), arguments));
        answer.ok().filter(|it| it.name() == "return").map_or(0, |it| it.arguments[0])
    }

    /// Answers the process's calls, until the callback that it is in returns.
    async fn serve(&self, first: Reply<'_>) -> Result<i64, Stop> {
        let mut request = self.resume(first)?;
        while request.name() != "return" {
            let value = self.answer(&request).await?;
            request = self.resume(Reply::Return(&[value]))?;
        }
        Ok(request.arguments[0])
    }

    async fn answer(&self, request: &Request) -> Result<i64, Stop> {
        let (mpi, process, [first, second, third, ..]) =
            (&self.mpi, self.mpi.process(), request.arguments);
        let history = &self.job.histories[mpi.rank() as usize];
        let (pause, events) =
            history.borrow_mut().pace.count(request.name(), mpi.time(), process.delay_left());
        mpi.spend(events).await;
        mpi.compute(pause).await;
        match request.name() {
            "clock" => Ok(self.read_clock().await),
            "sleep" => {
                let ns = first.saturating_mul(1_000_000_000).saturating_add(second).max(0);
                process.oversleep(Time::from_ns(ns as u64)).await;
                Ok(0)
            }
            "path" => self.redirect(first, second, third).map(i64::from),
            name => {
                let prototype = FUNCTIONS.get(name).ok_or_else(|| self.garbled())?;
                let site = CallSite {
                    ordinal: process.next_call().ordinal,
                    function: prototype.name,
                    address: request.site,
                };
                history.borrow_mut().sites.pop_if(|latest| latest.ordinal == site.ordinal);
                history.borrow_mut().sites.push(site);
                bindings::dispatch(self, prototype, request).await
            }
        }
    }

    /// In picoseconds. It takes time, so that a loop on the clock ends.
    pub(super) async fn read_clock(&self) -> i64 {
        self.mpi.compute(self.mpi.process().host.cpu.call.max(Time::from_ns(1))).await;
        self.mpi.time().as_ps().try_into().unwrap_or(i64::MAX)
    }

    /// Writes the run's own version of the path at `path` to `copy`, if it has one.
    fn redirect(&self, path: i64, intent: i64, copy: i64) -> Result<bool, Stop> {
        let intent = Intent::ALL.get(intent as usize).copied().ok_or_else(|| self.garbled())?;
        let Some(path) = self.c_string(path, PATH_MAX).ok().filter(|it| !it.is_empty()) else {
            return Ok(false);
        };
        let path = Path::new(&format!("/proc/{}/cwd", self.pid)).join(OsStr::from_bytes(&path));
        let own = self.job.overlay.borrow_mut().resolve(&path, intent).map_err(|cause| {
            self.obstruct(
                Obstacle::Host,
                format!("cannot copy a file that the program changes: {cause}"),
            )
        })?;
        let Some(own) = own else { return Ok(false) };
        let own = own.as_os_str().as_bytes();
        self.mpi
            .store(Address(copy as u64), &[&own[..own.len().min(PATH_MAX - 1)], &[0]].concat())?;
        Ok(true)
    }

    /// The string at `address`, or its first `most` bytes.
    pub(super) fn c_string(&self, address: i64, most: usize) -> Result<Vec<u8>> {
        let mut string = Vec::new();
        while string.len() < most {
            // The page after its end may not be mapped.
            let at = Address(address as u64) + string.len() as u64;
            let mut piece = vec![0; (most - string.len()).min((PAGE - at.0 % PAGE) as usize)];
            self.mpi.load(at, &mut piece)?;
            let end = memchr::memchr(0, &piece);
            string.extend(&piece[..end.unwrap_or(piece.len())]);
            if end.is_some() {
                break;
            }
        }
        Ok(string)
    }

    fn resume(&self, reply: Reply<'_>) -> Result<Request, Stop> {
        let request = self.channel.resume(reply);
        self.read_output(request.is_err());
        request.map_err(|silence| {
            let status = (silence == Silence::Closed).then(|| self.template.await_end(self.pid));
            status.flatten().map_or_else(|| self.spun(), |status| self.ended(status))
        })
    }
}
