//! A C program on the command line, and what comes of running one.

use std::io::Write;
use std::time::Duration;

use rankle_guests::job::{Executable, Runtime, StartUp};
use rankle_guests::process::{Echo, Files};
use rankle_mpi::{Obstacle, Outcome, Output};
use rankle_sim_core::Time;

use super::Failure;
use super::arguments::duration;
use super::output::{Format, print_bytes};

#[derive(Clone, Copy, clap::Args)]
pub(super) struct FileAccess {
    /// Let a program change the real files, in every schedule, and not copies of its own
    #[arg(long)]
    real_files: bool,
}

impl FileAccess {
    pub(super) fn files(self) -> Files {
        if self.real_files { Files::Real } else { Files::Private }
    }
}

#[derive(clap::Args)]
pub(super) struct Program {
    /// Count a line of the program's output that matches as a finding
    #[arg(long, value_name = "REGEX", requires = "command")]
    fail_on_output: Option<String>,
    /// Count it as a finding if what a rank prints depends on the schedule
    #[arg(long, requires = "command")]
    same_output: bool,
    /// Stop a rank that goes this long without calling MPI [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = duration, requires = "command")]
    spin_limit: Option<Duration>,
    /// Which MPI library the program runs on
    #[arg(long, value_enum, default_value = "linked", requires = "command")]
    runtime: RuntimeName,
    /// Let schedules reach into a real library's MPI_Init, and not fork them from its end
    #[arg(long, requires = "command")]
    search_start_up: bool,
    /// A program built by `rankle cc` or a real mpicc, or a script that starts one, and its arguments, in place of the scenario's own
    #[arg(index = 2, last = true, value_name = "PROGRAM ARGS")]
    pub(super) command: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum RuntimeName {
    /// The one that it is linked with, or else rankle's
    Linked,
    /// rankle's, for a program that was built for MPICH
    Model,
}

impl From<RuntimeName> for Runtime {
    fn from(name: RuntimeName) -> Self {
        match name {
            RuntimeName::Linked => Self::Linked,
            RuntimeName::Model => Self::Model,
        }
    }
}

impl Program {
    pub(super) fn executable(&self) -> Option<Executable> {
        let mut executable = executable(&self.command)?;
        executable.spin_limit = self.spin_limit.map_or(executable.spin_limit, wall_clock);
        executable.fail_on_output = self.fail_on_output.clone();
        executable.runtime = self.runtime.into();
        executable.same_output = self.same_output;
        executable.start_up =
            if self.search_start_up { StartUp::Searched } else { StartUp::Nominal };
        Some(executable)
    }
}

pub(super) fn executable(command: &[String]) -> Option<Executable> {
    let ((path, arguments), mut executable) = (command.split_first()?, Executable::default());
    (executable.path, executable.arguments) = (path.clone(), arguments.to_vec());
    executable.directory = std::env::current_dir().unwrap_or_default();
    Some(executable)
}

pub(super) fn wall_clock(limit: Duration) -> Time {
    Time::from_us(limit.as_micros().try_into().unwrap_or(u64::MAX))
}

pub(super) fn show_output(Output { stdout, stderr, .. }: &Output) -> Result<(), Failure> {
    print_bytes(stdout)?;
    // There is nowhere left to report a failure of this.
    let _ = std::io::stderr().write_all(stderr);
    Ok(())
}

/// Text has the program's output before the report, and JSON holds it.
pub(super) fn echo(format: Format) -> Echo {
    if format == Format::Text { Echo::On } else { Echo::Off }
}

/// Refuses a run that could not be made.
pub(super) fn require_simulated(outcome: &Outcome) -> Result<(), Failure> {
    require_runnable(outcome.obstacle.zip(outcome.cut_short.as_deref()))
}

/// A spin or an interruption only makes a run inconclusive.
pub(super) fn require_runnable(obstacle: Option<(Obstacle, &str)>) -> Result<(), Failure> {
    obstacle
        .filter(|it| !matches!(it.0, Obstacle::Spin | Obstacle::Interrupted))
        .map_or(Ok(()), |(_, cause)| Err(Failure::Usage(cause.into())))
}
