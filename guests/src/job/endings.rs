//! What it means when a rank ends, aborts, spins or prints an error.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::sys::signal::Signal;
use rankle_mpi::Obstacle;
use rankle_observation::{Blame, Finding, FindingKind, Rank};

use super::{Ended, GuestRank, Stage, StartUp};
use crate::process::{COMPLAINTS_MAX, Event, HostError};

/// A story quotes a rank's lines cut to this length.
const QUOTED_CHARS_MAX: usize = 160;
const QUOTED_LINES_MAX: usize = 2;

fn quote(line: &[u8]) -> String {
    String::from_utf8_lossy(line).trim().chars().take(QUOTED_CHARS_MAX).collect()
}

fn shell_status(status: ExitStatus) -> i32 {
    status.signal().map_or(status.code().unwrap_or(0), |signal| 128 + signal)
}

fn death(status: ExitStatus) -> String {
    let signal = status.signal().and_then(|number| Signal::try_from(number).ok());
    format!("died of {}", signal.map_or("a signal", Signal::as_str))
}

impl GuestRank {
    /// Tests what the rank has just written, and quotes its errors in a trace.
    pub(crate) fn read_output(&self) {
        let remarks = self.job.processes().remarks(self.number());
        for line in remarks.complaints.iter().take(QUOTED_LINES_MAX) {
            self.process.premise(|| format!("prints `{}`", quote(line)));
        }
        let room = COMPLAINTS_MAX - self.complaints.borrow().len();
        self.complaints.borrow_mut().extend(remarks.complaints.into_iter().take(room));
        if let Some(line) = &remarks.matched {
            let finding =
                self.finding(FindingKind::WrongValue, &format!("printed `{}`", quote(line)));
            self.process.report(finding);
        }
    }

    /// What it has printed so far is not why its library may go on to abort.
    pub(crate) fn forget_complaints(&self) {
        self.complaints.take();
    }

    /// Reports a turn after which the rank cannot go on.
    pub(crate) fn stopped(&self, event: Result<Event, HostError>) -> Ended {
        match event {
            Ok(Event::Ended(status)) => self.ended(status),
            Ok(Event::OtherEnded(rank, status)) => self.other_ended(Rank(rank), status),
            Ok(Event::Spun) => self.spun(),
            Ok(Event::Interrupted) => {
                self.obstruct(Obstacle::Interrupted, "the run was interrupted".into())
            }
            Ok(Event::Outgrown) => self.start_again(),
            Ok(
                Event::Call(_) | Event::ReadsClock | Event::Sleeps(_) | Event::Wakes | Event::Rests,
            ) => self.garbled(),
            Err(cause) => self.obstruct(Obstacle::Host, cause.to_string()),
        }
    }

    /// Ends this attempt at the run, so that another is made.
    pub(crate) fn start_again(&self) -> Ended {
        self.job.starts_again.set(true);
        self.obstruct(Obstacle::Host, String::new())
    }

    /// A launcher exits with the status of the first rank that fails.
    fn note_exit_status(&self, status: i32) {
        let earlier = self.job.exit_status.get();
        self.job.exit_status.set(earlier.or(Some(status as u8).filter(|&it| it != 0)));
    }

    /// As in "after MPI_Put at repro.c:27".
    fn whereabouts(&self) -> String {
        let latest = self.job.latest_call(self.process.rank());
        let when = match () {
            () if self.is_in_library.get() => "in",
            () if self.threads.is_any_in_call() => "during",
            () => "after",
        };
        latest.map_or("before any MPI call".into(), |call| format!("{when} {call}"))
    }

    pub(crate) fn finding(&self, kind: FindingKind, deed: &str) -> Finding {
        let process = &self.process;
        let message = format!("{} {deed}, {}", process.rank(), self.whereabouts());
        // A library fails of its own bugs, and of what it is given.
        let blame = if self.is_in_library.get() { Blame::Unknown } else { Blame::Program };
        Finding::new(kind, blame, message).involving(process.call(), "")
    }

    /// A real library has given up, with this status and any message.
    pub(crate) fn library_aborted(&self, status: i32, message: &[u8]) -> Ended {
        self.job.processes().close_output(self.number(), self.now());
        self.read_output();
        self.note_exit_status(status);
        let complaints = self.complaints.take();
        let message = Some(message).filter(|it| !matches!(*it, b"" | b"N/A"));
        let lines = complaints.iter().map(Vec::as_slice).chain(message).map(quote);
        // Open MPI begins each line of an error with the host, the pid and stars.
        let bare = |line: String| line.rsplit("*** ").take(1).collect::<String>();
        let lines = Vec::from_iter(lines.map(bare));
        let mut finding = self.finding(FindingKind::RuntimeError, "was aborted by its MPI library");
        finding.message.extend((!lines.is_empty()).then(|| format!(": `{}`", lines.join(" / "))));
        // With no decision taken, a library that cannot start is not made for this machine.
        if self.stage.get() == Stage::Started && self.job.executable.start_up == StartUp::Nominal {
            return self.obstruct(Obstacle::Unsupported, finding.message);
        }
        self.process.abort_job(finding);
        Ended
    }

    fn ended(&self, status: ExitStatus) -> Ended {
        if !self.job.processes().has_shim(self.number()) {
            let (rank, name) =
                (self.process.rank(), &self.job.executable.apps()[self.app_number()].path);
            let said =
                self.complaints.take().first().map(|line| format!(", and `{}`", quote(line)));
            let status = format!("{status}{}", said.unwrap_or_default());
            let cause = format!(
                "{name} was not built by `rankle cc` or an `mpicc`, and as {rank} it ended ({status}) \
                 without starting a program that was. If it is a script, it must name that program in full"
            );
            return self.obstruct(Obstacle::Host, cause);
        }
        self.note_exit_status(shell_status(status));
        let (process, stage) = (&self.process, self.stage.get());
        let missing = if stage == Stage::Started { "MPI_Init" } else { "MPI_Finalize" };
        match (status.code(), stage) {
            (Some(0), Stage::Finalized) => {}
            (Some(0), Stage::Started) if self.job.executable.library.is_none() => {
                self.has_exited.set(true)
            }
            (Some(code), _) if self.is_in_library.get() => return self.library_aborted(code, b""),
            (Some(code), Stage::Finalized) => {
                process.report(
                    self.finding(FindingKind::WrongValue, &format!("exited with status {code}")),
                );
            }
            (Some(code), _) => {
                let kind =
                    if code == 0 { FindingKind::ProgramError } else { FindingKind::WrongValue };
                process.abort_job(
                    self.finding(kind, &format!("exited with status {code} and no {missing}")),
                );
            }
            (None, _) => {
                process.abort_job(self.finding(FindingKind::Crash, &death(status)));
            }
        }
        Ended
    }

    /// Notes that the rank has exited, and never started MPI. That is in order unless another does.
    pub(crate) fn leave_unstarted(&self) -> Result<(), Ended> {
        let finding =
            self.finding(FindingKind::ProgramError, "exited with status 0 and no MPI_Init");
        self.job.early_exit.borrow_mut().get_or_insert(finding);
        self.require_all_or_none()
    }

    pub(crate) fn enter_start_up(&self) -> Result<(), Ended> {
        self.job.has_any_started.set(true);
        self.require_all_or_none()
    }

    fn require_all_or_none(&self) -> Result<(), Ended> {
        let finding =
            self.job.early_exit.borrow().clone().filter(|_| self.job.has_any_started.get());
        finding.map_or(Ok(()), |finding| {
            self.process.abort_job(finding);
            Err(Ended)
        })
    }

    /// A thread or a child of another rank has ended that rank, in the middle of a call.
    fn other_ended(&self, rank: Rank, status: ExitStatus) -> Ended {
        self.note_exit_status(shell_status(status));
        let (kind, deed) = match status.code() {
            Some(0) => (FindingKind::ProgramError, "exited with status 0".into()),
            Some(code) => (FindingKind::WrongValue, format!("exited with status {code}")),
            None => (FindingKind::Crash, death(status)),
        };
        let call = self.job.latest_call(rank).unwrap_or_default();
        let finding = Finding::new(kind, Blame::Program, format!("{rank} {deed}, during {call}"));
        self.process.abort_job(finding);
        Ended
    }

    /// `MPI_Abort`.
    pub(crate) fn abort(&self, code: i32) -> Ended {
        self.job.processes().close_output(self.number(), self.now());
        self.read_output();
        self.note_exit_status(code);
        let process = &self.process;
        process.begin_call();
        let message = format!("{} called MPI_Abort with code {code}", process.rank());
        let finding = Finding::new(FindingKind::WrongValue, Blame::Program, message);
        process.abort_job(finding.involving(process.call(), "MPI_Abort"));
        Ended
    }

    pub(crate) fn garbled(&self) -> Ended {
        self.process.abort_job(self.finding(FindingKind::Crash, "corrupted its channel to rankle"));
        Ended
    }

    fn spun(&self) -> Ended {
        let (rank, limit) = (self.process.rank(), self.job.executable.spin_limit);
        let cause = format!(
            "{rank} was stopped when it had run for {limit} of wall-clock time without calling MPI, {}. Only one rank \
             runs at a time, so a loop that waits for another must call MPI, as with MPI_Win_sync. If it was \
             computing, raise --spin-limit",
            self.whereabouts()
        );
        self.obstruct(Obstacle::Spin, cause)
    }

    pub(crate) fn obstruct(&self, obstacle: Obstacle, cause: String) -> Ended {
        self.process.obstruct(obstacle, cause);
        Ended
    }
}
