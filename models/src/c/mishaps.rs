//! What it means when a C rank ends, aborts, spins or prints an error.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::sys::signal::Signal;

use super::rank::{CRank, Stage, Stop};
use super::template::{Helper, Template};
use crate::Obstacle;
use crate::observation::{Blame, Finding, FindingKind};

/// A story quotes so many of a rank's lines, cut to this length.
const QUOTED_LINES_MAX: usize = 2;
const QUOTED_CHARS_MAX: usize = 160;

impl CRank {
    /// Tests what the rank has just written, and quotes its errors in a trace.
    pub(super) fn read_output(&self, is_last: bool) {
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

    pub(super) fn ended(&self, status: ExitStatus) -> Stop {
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

    pub(super) fn garbled(&self) -> Stop {
        self.mpi
            .process()
            .host
            .witness
            .abort(self.finding(FindingKind::Crash, "corrupted its channel to rankle"));
        Stop::Ended
    }

    pub(super) fn spun(&self) -> Stop {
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

    pub(super) fn obstruct(&self, obstacle: Obstacle, cause: String) -> Stop {
        self.job.obstruct(&self.mpi, obstacle, cause);
        Stop::Ended
    }
}
