//! One rank of a C program: letting its process run, and what its end means.

use std::cell::Cell;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::rc::Rc;

use nix::sys::signal::Signal;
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
use crate::observation::{Address, Blame, Finding, FindingKind, PAGE};
use crate::{Mpi, Obstacle};

/// Above any real pid, so that a signal to a simulated one can reach no stranger.
const FIRST_PID: i64 = 5_000_000;
const PATH_MAX: usize = 4096;
/// A story quotes so many of a rank's lines, cut to this length.
const QUOTED_LINES_MAX: usize = 2;
const QUOTED_CHARS_MAX: usize = 160;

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
    job: Rc<Job>,
    template: Rc<Template>,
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
        let intent =
            [Intent::Read, Intent::Update].get(intent as usize).copied().unwrap_or(Intent::Discard);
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

    /// Tests what the rank has just written, and quotes its errors in a trace.
    fn read_output(&self, is_last: bool) {
        let Template { pattern, streams, .. } = &*self.template;
        if pattern.is_none() && !self.job.is_traced {
            return;
        }
        let quote = |line: &[u8]| {
            String::from_iter(String::from_utf8_lossy(line).trim().chars().take(QUOTED_CHARS_MAX))
        };
        for (stream, quoted) in streams.iter().zip([0, QUOTED_LINES_MAX]) {
            let text = stream.new_lines(is_last);
            let mut lines = text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
            for line in lines.clone().take(quoted) {
                self.mpi.process().premise(|| format!("prints `{}`", quote(line)));
            }
            if let Some(line) =
                pattern.as_ref().and_then(|pattern| lines.find(|line| pattern.is_match(line)))
            {
                self.mpi.process().host.witness.report(
                    self.finding(FindingKind::WrongValue, &format!("printed `{}`", quote(line))),
                );
            }
        }
    }

    /// As in "after MPI_Put at repro.c:27".
    fn whereabouts(&self) -> String {
        let latest = self.job.latest_call(self.mpi.process().rank());
        latest.map_or("before any MPI call".into(), |call| format!("after {call}"))
    }

    fn finding(&self, kind: FindingKind, deed: &str) -> Finding {
        let process = self.mpi.process();
        let message = format!("{} {deed}, {}", process.rank(), self.whereabouts());
        Finding::new(kind, Blame::Program, message).involving(process.call(), "")
    }

    fn ended(&self, status: ExitStatus) -> Stop {
        self.job.processes.0[self.mpi.rank() as usize].set(None);
        let (witness, stage) = (&self.mpi.process().host.witness, self.stage.get());
        let missing = if stage == Stage::Started { "MPI_Init" } else { "MPI_Finalize" };
        match (status.code(), stage) {
            (Some(0), Stage::Finalized) => {}
            (Some(code), Stage::Finalized) => {
                witness.report(
                    self.finding(FindingKind::WrongValue, &format!("exited with status {code}")),
                );
            }
            (Some(code), _) => {
                let kind =
                    if code == 0 { FindingKind::ProgramError } else { FindingKind::WrongValue };
                witness.abort(
                    self.finding(kind, &format!("exited with status {code} and no {missing}")),
                );
            }
            (None, _) => {
                let signal = status.signal().and_then(|number| Signal::try_from(number).ok());
                witness.abort(self.finding(
                    FindingKind::Crash,
                    &format!("died of {}", signal.map_or("a signal", Signal::as_str)),
                ));
            }
        }
        Stop::Ended
    }

    /// `MPI_Abort`.
    pub(super) fn abort(&self, code: i64) -> Stop {
        self.ask(Helper::FlushOutput, &[]);
        self.read_output(true);
        let process = self.mpi.process();
        process.begin_call();
        let message = format!("{} called MPI_Abort with code {code}", process.rank());
        let finding = Finding::new(FindingKind::WrongValue, Blame::Program, message);
        process.host.witness.abort(finding.involving(process.call(), "MPI_Abort"));
        Stop::Ended
    }

    fn garbled(&self) -> Stop {
        self.mpi
            .process()
            .host
            .witness
            .abort(self.finding(FindingKind::Crash, "corrupted its channel to rankle"));
        Stop::Ended
    }

    fn spun(&self) -> Stop {
        let (rank, limit) = (self.mpi.process().rank(), self.template.executable.spin_limit);
        let cause = format!(
            "{rank} was stopped when it had run for {limit} of wall-clock time without calling MPI, {}. Only one rank \
             runs at a time, so a loop that waits for another must call MPI, as with MPI_Win_sync. If it was \
             computing, raise --spin-limit",
            self.whereabouts()
        );
        self.obstruct(Obstacle::Spin, cause)
    }

    pub(super) fn unimplemented(&self) -> Stop {
        let rank = self.mpi.process().rank();
        let call = self.job.latest_call(rank).unwrap_or_default();
        self.obstruct(
            Obstacle::Unsupported,
            format!("{rank} called {call}, which rankle does not implement"),
        )
    }

    fn obstruct(&self, obstacle: Obstacle, cause: String) -> Stop {
        self.job.obstruct(&self.mpi, obstacle, cause);
        Stop::Ended
    }
}
