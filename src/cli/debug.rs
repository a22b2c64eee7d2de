//! `rankle replay --debug`.

use std::sync::Arc;

use rankle_analysis::Replayed;
use rankle_guests::job::Debugger;
use rankle_mpi::{Outcome, Rank};
use rankle_scenarios::Recording;
use signal_hook::consts::SIGINT;

use super::output::{Format, print};
use super::{Failure, program};

#[derive(clap::Args)]
pub(super) struct DebugArguments {
    /// Then run it again with gdb on this rank, stopped at the finding
    #[arg(long, value_name = "RANK", conflicts_with_all = ["variant", "experiment", "stack", "mca", "set", "real_files"])]
    debug: Option<u32>,
    /// The command that starts gdb, as in "gdb -batch -ex bt"
    #[arg(long, value_name = "COMMAND", default_value = "gdb", requires = "debug")]
    gdb: String,
}

/// A replay that is to be followed by one under gdb.
pub(super) struct Plan {
    rank: Rank,
    debugger: Debugger,
    gdb: Vec<String>,
}

impl DebugArguments {
    /// If a debugger is asked for, has the replay of `recording` find out where it is to stop.
    pub(super) fn plan(
        &self,
        recording: &mut Recording,
        format: Format,
    ) -> Result<Option<Plan>, Failure> {
        let Some(rank) = self.debug.map(Rank) else { return Ok(None) };
        let (scenario, gdb) = (&recording.scenario, shlex::split(&self.gdb).unwrap_or_default());
        let ranks = scenario.cluster().ranks;
        let refusal = match () {
            () if format == Format::Json => {
                "gdb needs the standard output that --json takes".into()
            }
            () if scenario.executable().is_none() => {
                "this schedule is of a scenario's steps, which run in no process".into()
            }
            () if rank.0 >= ranks => format!("the job has only ranks 0 to {}", ranks - 1),
            () if gdb.is_empty() => "--gdb is not a command".into(),
            () => {
                let debugger = Debugger::rehearsing(rank);
                recording.scenario = scenario.clone().with_debugger(debugger.clone());
                return Ok(Some(Plan { rank, debugger, gdb }));
            }
        };
        Err(Failure::Usage(format!("cannot debug {rank}: {refusal}")))
    }
}

impl Plan {
    /// Runs `recording` under gdb, after its replay has come to `rehearsal`.
    pub(super) fn run(self, mut recording: Recording, rehearsal: &Outcome) -> Result<(), Failure> {
        let Self { rank, debugger, gdb } = self;
        if !debugger.has_stop() {
            let cause = if rehearsal.findings.is_empty() {
                "this run has no finding"
            } else {
                "it has made no MPI call"
            };
            return Err(Failure::Usage(format!("there is nowhere to stop {rank}: {cause}")));
        }
        print(&format!(
            "\nThe schedule now runs again, with gdb on {rank}. No simulated time passes while it is stopped.\n"
        ))?;
        // Ctrl-C is for gdb. Without a handler it ends rankle too, which loses only this run.
        let _ = signal_hook::flag::register(SIGINT, Arc::default());
        recording.scenario = recording.scenario.with_debugger(debugger.with_gdb(gdb));
        let Replayed { outcome, .. } = rankle_analysis::replay(&recording);
        program::require_simulated(&outcome)?;
        print(if outcome.digest == rehearsal.digest {
            "The run under gdb was the same as the one above.\n"
        } else {
            "The run under gdb went another way than the one above, as it may if a rank is changed or killed.\n"
        })
    }
}
