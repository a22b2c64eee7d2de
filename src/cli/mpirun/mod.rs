//! `rankle mpirun`, which the launcher wrappers call. Standard output is the program's alone.

mod defaults;
mod error;
mod flags;
mod hostfile;
mod hosts;
mod job;
mod labels;
mod nodelist;
mod placement;
mod policy;
mod request;
#[cfg(test)]
mod tests;
mod words;

use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use rankle_analysis::{Exploration, Search};
use rankle_guests::process::{Echo, Files};
use rankle_mpi::{Output, Verdict};
use rankle_scenarios::{Recording, Scenario, Source};

use self::job::Job;
use super::arguments::duration;
use super::junit::{Case, CiArguments};
use super::output::{print, print_to_stderr, warn};
use super::program::RuntimeName;
use super::saved::{DEFAULT_FOLDER, Saved};
use super::search::runnable;
use super::supervisor::{Jobs, Supervisor, was_interrupted};
use super::{Failure, Status, ambient, explore, inputs, internal_error, program, text};

const SEEDS: u64 = 100;

pub(super) const HELP: &str = "\
Example: rankle mpirun -np 2 --host X:1,Y:1 --mca btl tcp,self ./repro

It takes the command lines and hostfiles of Open MPI's mpirun and MPICH's mpiexec, srun's long flags
for placement, and --stack, --set, --real-files, --junit and --suppress as rankle does.
--display-map shows where each rank runs.
These variables apply:
  RANKLE_SEEDS           how many schedules to search [default: 100]
  RANKLE_STACK           a named stack
  RANKLE_RUNTIME         as --runtime
  RANKLE_OUT             the folder for replay files [default: rankle-out]
  RANKLE_FAIL_ON_OUTPUT  as --fail-on-output
  RANKLE_SPIN_LIMIT      as --spin-limit
  RANKLE_SUPPRESS        as --suppress
  RANKLE_REAL_FILES      if 1, as --real-files";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The launcher's flags, then the program and its arguments
    #[arg(
        value_name = "ARGS",
        required = true,
        trailing_var_arg = true,
        allow_hyphen_values = true
    )]
    words: Vec<String>,
}

fn variable<T, E: Display>(
    name: &str,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<Option<T>, Failure> {
    let value = std::env::var_os(name).filter(|it| !it.is_empty());
    let parsed = value.map(|it| {
        parse(&it.to_string_lossy())
            .map_err(|cause| Failure::Usage(format!("{name}={}: {cause}", it.display())))
    });
    parsed.transpose()
}

pub(super) fn launch(Arguments { words }: &Arguments) -> Result<Status, Failure> {
    match words[0].trim_start_matches('-') {
        "version" | "V" if words.len() == 1 => {
            return print(&format!("mpirun (rankle) {}\n", env!("CARGO_PKG_VERSION")))
                .map(|()| Verdict::Pass.into());
        }
        "help" | "h" if words.len() == 1 => {
            return print(&format!("{HELP}\n")).map(|()| Verdict::Pass.into());
        }
        _ => {}
    }
    let (scenario, files, ci) = scenario(words)?;
    inputs::protect([&scenario], &ci.outputs())?;
    ci.begin([&scenario])?;
    let out = variable("RANKLE_OUT", str::parse::<PathBuf>)?.unwrap_or(DEFAULT_FOLDER.into());
    // The report is read far from here, as in CTest's log.
    let out = std::path::absolute(&out).unwrap_or(out);
    let mut search =
        Search::new(variable("RANKLE_SEEDS", |it| it.trim().parse())?.unwrap_or(SEEDS));
    search.stop_at_first = true;
    // The search comes first, so that it finds the files as the user left them.
    let supervisor = Supervisor::new("schedules", Some(search.seeds), None);
    let exploration =
        supervisor.run(Jobs::default().on(files), |monitor| search.explore(&scenario, monitor))?;
    let exploration = runnable(exploration, &out)?;
    if let Some(group) = exploration.groups.first() {
        program::show_output(&group.output)?;
    }
    if exploration.failed > 0 || exploration.obstacle.is_some() || was_interrupted() {
        return report(&scenario, &search, &exploration, &out, &ci);
    }
    let outcome =
        scenario.clone().with_files(Files::Real).with_echo(Echo::On).run(|nominal| nominal);
    internal_error::refuse(&scenario, 0, &outcome, &out)?;
    program::require_simulated(&outcome)?;
    if outcome.verdict() != Verdict::Pass {
        let saved =
            Saved::recording(&Recording::new(&scenario, 0, &outcome), &outcome.output, &out)?;
        let report = format!(
            "{}{}replay: {}",
            text::heading(&scenario),
            text::run(&scenario, &outcome),
            saved.replay_command()
        );
        print_to_stderr(&report);
        let summary = "the run on the real files did not pass";
        let case = || Case::new(&scenario, outcome.verdict(), summary, &report);
        ci.write(|| vec![case().with_output(&outcome.output)])?;
        return Ok(status(outcome.verdict(), Some(&outcome.output)));
    }
    if search.seeds > 0 && exploration.verdict() != Verdict::Pass {
        return report(&scenario, &search, &exploration, &out, &ci);
    }
    let searched = text::counted(exploration.schedules + 1, "schedule");
    let report = format!(
        "rankle: no finding in {searched} of {} on {}, {}. That is no proof.\n{}{}{}",
        text::counted(scenario.cluster().ranks, "rank"),
        text::counted(scenario.cluster().nodes_in_use(), "node"),
        text::stack(&scenario),
        text::suppressed(&exploration.suppressed),
        text::unchecked(&exploration.notes),
        text::caveat(&scenario)
    );
    print_to_stderr(report.trim_end());
    ci.write(|| vec![Case::new(&scenario, Verdict::Pass, "", &report)])?;
    Ok(Verdict::Pass.into())
}

/// Like a real launcher, it passes on the code of `MPI_Abort` or the status of a rank that failed.
fn status(verdict: Verdict, output: Option<&Output>) -> Status {
    output.and_then(|it| it.exit_status).map_or(verdict.into(), Status)
}

fn scenario(words: &[String]) -> Result<(Scenario, Files, CiArguments), Failure> {
    let job = Job::new(words, &ambient::variables())?;
    job.warnings.iter().for_each(|warning| warn(warning));
    job.map_to_display.iter().for_each(|map| print_to_stderr(map));
    let (mut overrides, mut ci) = (job.overrides, job.ci);
    ci.withdraw()?;
    ci.suppress.extend(variable("RANKLE_SUPPRESS", str::parse::<PathBuf>)?);
    overrides.suppressions = ci.suppressions()?;
    overrides.stack = overrides.stack.or(variable("RANKLE_STACK", str::parse::<String>)?);
    // Whoever runs a job of one node, and names no transport, has a workstation in mind.
    let names_transports = overrides.mca.iter().any(|it| it.0 == "btl")
        || overrides
            .assignments
            .iter()
            .any(|it| it.0 == "preset" || it.0.starts_with("stack.transports"));
    if overrides.stack.is_none() && !names_transports {
        overrides = overrides.set("stack.transports.one_node", "HasNoNic");
    }
    let mut name = String::new();
    if let Some(executable) = &mut overrides.executable {
        name.clone_from(&executable.path);
        executable.fail_on_output = variable("RANKLE_FAIL_ON_OUTPUT", str::parse::<String>)?;
        let runtime = variable("RANKLE_RUNTIME", |it| RuntimeName::from_str(it, true))?;
        executable.runtime = runtime.map_or(executable.runtime, Into::into);
        let limit: Option<Duration> = variable("RANKLE_SPIN_LIMIT", duration)?;
        executable.spin_limit = limit.map_or(executable.spin_limit, program::wall_clock);
    }
    let files = variable("RANKLE_REAL_FILES", |value| match value {
        "0" => Ok(job.files),
        "1" => Ok(Files::Real),
        _ => Err("it is 0 or 1"),
    })?;
    let (scenario, files) = (
        Source::blank(&name).load(&ambient::with_own_protocol(overrides))?,
        files.unwrap_or(job.files),
    );
    Ok((scenario.with_files(files), files, ci))
}

fn report(
    scenario: &Scenario,
    search: &Search,
    exploration: &Exploration,
    out: &std::path::Path,
    ci: &CiArguments,
) -> Result<Status, Failure> {
    // A folder that cannot be written must not cost the user the finding.
    let saved: Result<Vec<_>, _> =
        exploration.groups.iter().map(|group| Saved::replay(group, out)).collect();
    let report =
        explore::report(scenario, search, exploration, saved.as_deref().unwrap_or_default());
    print_to_stderr(report.trim_end());
    ci.write(|| vec![Case::of_search(scenario, exploration, &report)])?;
    saved.map(|_| status(exploration.verdict(), exploration.groups.first().map(|it| &it.output)))
}
