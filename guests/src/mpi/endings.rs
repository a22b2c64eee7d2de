//! What it means when a C rank ends, aborts, spins or prints an error.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::sys::signal::Signal;
use rankle_mpi::Obstacle;
use rankle_observation::{Blame, Finding, FindingKind, Rank};

use super::INTERRUPTED;
use super::rank::{CRank, Stage, Stop};
use super::table::Function;
use crate::process::{Event, Helper, HostError};

/// A story quotes a rank's lines cut to this length.
const QUOTED_CHARS_MAX: usize = 160;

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

impl CRank {
    /// Tests what the rank has just written, and quotes its errors in a trace.
    pub(super) fn read_output(&self) {
        let remarks = self.job.processes().remarks(self.mpi.rank());
        for line in &remarks.complaints {
            self.mpi.process().premise(|| format!("prints `{}`", quote(line)));
        }
        if let Some(line) = remarks.complaints.into_iter().next() {
            self.complaint.replace(Some(line));
        }
        if let Some(line) = &remarks.matched {
            let finding =
                self.finding(FindingKind::WrongValue, &format!("printed `{}`", quote(line)));
            self.mpi.process().report(finding);
        }
    }

    /// Reports a turn after which the rank cannot go on.
    pub(super) fn stopped(&self, event: Result<Event, HostError>) -> Stop {
        match event {
            Ok(Event::Ended(status)) => self.ended(status),
            Ok(Event::OtherEnded(rank, status)) => self.other_ended(Rank(rank), status),
            Ok(Event::Spun) => self.spun(),
            Ok(Event::Interrupted) => self.obstruct(Obstacle::Interrupted, INTERRUPTED.into()),
            Ok(Event::Outgrown) => {
                self.job.is_outgrown.set(true);
                self.obstruct(Obstacle::Host, String::new())
            }
            Ok(Event::Call(_) | Event::ReadsClock | Event::Sleeps(_)) => self.garbled(),
            Err(cause) => self.obstruct(Obstacle::Host, cause.to_string()),
        }
    }

    /// A launcher exits with the status of the first rank that fails.
    fn note_exit_status(&self, status: i32) {
        let earlier = self.job.exit_status.get();
        self.job.exit_status.set(earlier.or(Some(status as u8).filter(|&it| it != 0)));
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
        if !self.job.processes().has_shim(self.mpi.rank()) {
            let (rank, name) =
                (self.mpi.process().rank(), &self.job.executable.apps()[self.app_number()].path);
            let said = self.complaint.take().map(|line| format!(", and `{}`", quote(&line)));
            let status = format!("{status}{}", said.unwrap_or_default());
            let cause = format!(
                "{name} was not built by `rankle cc`, and as {rank} it ended ({status}) without starting a \
                 program that was. Build the program with `rankle cc SOURCE -o PROGRAM`"
            );
            return self.obstruct(Obstacle::Host, cause);
        }
        self.note_exit_status(shell_status(status));
        let (process, stage) = (self.mpi.process(), self.stage.get());
        let missing = if stage == Stage::Started { "MPI_Init" } else { "MPI_Finalize" };
        match (status.code(), stage) {
            (Some(0), Stage::Finalized) => {}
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
        Stop::Ended
    }

    /// A thread or a child of another rank has ended that rank, in the middle of a call.
    fn other_ended(&self, rank: Rank, status: ExitStatus) -> Stop {
        self.note_exit_status(shell_status(status));
        let (kind, deed) = match status.code() {
            Some(0) => (FindingKind::ProgramError, "exited with status 0".into()),
            Some(code) => (FindingKind::WrongValue, format!("exited with status {code}")),
            None => (FindingKind::Crash, death(status)),
        };
        let call = self.job.latest_call(rank).unwrap_or_default();
        let finding = Finding::new(kind, Blame::Program, format!("{rank} {deed}, during {call}"));
        self.mpi.process().abort_job(finding);
        Stop::Ended
    }

    /// `MPI_Abort`.
    pub(super) fn abort(&self, code: i32) -> Stop {
        self.ask(Helper::FlushOutput, &[]);
        self.job.processes().close_output(self.mpi.rank(), self.mpi.time());
        self.read_output();
        self.note_exit_status(code);
        let process = self.mpi.process();
        process.begin_call();
        let message = format!("{} called MPI_Abort with code {code}", process.rank());
        let finding = Finding::new(FindingKind::WrongValue, Blame::Program, message);
        process.abort_job(finding.involving(process.call(), "MPI_Abort"));
        Stop::Ended
    }

    pub(super) fn garbled(&self) -> Stop {
        self.mpi
            .process()
            .abort_job(self.finding(FindingKind::Crash, "corrupted its channel to rankle"));
        Stop::Ended
    }

    fn spun(&self) -> Stop {
        let (rank, limit) = (self.mpi.process().rank(), self.job.executable.spin_limit);
        let cause = format!(
            "{rank} was stopped when it had run for {limit} of wall-clock time without calling MPI, {}. Only one rank \
             runs at a time, so a loop that waits for another must call MPI, as with MPI_Win_sync. If it was \
             computing, raise --spin-limit",
            self.whereabouts()
        );
        self.obstruct(Obstacle::Spin, cause)
    }

    pub(super) fn unimplemented(&self, function: &Function) -> Stop {
        let rank = self.mpi.process().rank();
        // A call from a callback that cannot wait leaves no record of its place.
        let call = self.job.latest_call(rank).filter(|_| !self.is_in_instant_callback());
        let call = call.unwrap_or_else(|| function.name.into());
        self.obstruct(
            Obstacle::Unsupported,
            format!("{rank} called {call}, which rankle does not implement"),
        )
    }

    pub(super) fn obstruct(&self, obstacle: Obstacle, cause: String) -> Stop {
        self.mpi.process().obstruct(obstacle, cause);
        Stop::Ended
    }
}
