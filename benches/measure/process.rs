//! Runs and times whole processes.
#![expect(clippy::disallowed_types, clippy::disallowed_methods, reason = "this measures the host")]

use std::io::read_to_string;
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

pub(crate) type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

pub(crate) fn rankle(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rankle"));
    command.args(arguments.split_whitespace());
    command
}

#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub(crate) seconds: f64,
    /// The most memory that was resident.
    pub(crate) peak_bytes: u64,
}

/// Runs `command`, which must end with `status`.
pub(crate) fn cost(status: i32, command: &mut Command) -> Outcome<Cost> {
    let errors = tempfile::NamedTempFile::new()?;
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).stderr(errors.reopen()?).spawn();
    let end = child.map_err(|cause| format!("cannot run {command:?}: {cause}"))?.wait4()?;
    let seconds = start.elapsed().as_secs_f64();
    if end.status.code() != Some(status) {
        return Err(format!("{command:?}: {}\n{}", end.status, read_to_string(errors)?).into());
    }
    Ok(Cost { seconds, peak_bytes: end.rusage.maxrss })
}

/// The run of median time of each command, with the status that it must end with. They take turns,
/// so that a host whose speed drifts slows them alike.
pub(crate) fn medians<const N: usize>(
    rounds: usize,
    mut sides: [(i32, &mut Command); N],
) -> Outcome<[Cost; N]> {
    let mut costs = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for ((status, command), costs) in sides.iter_mut().zip(&mut costs) {
            costs.push(cost(*status, command)?);
        }
    }
    Ok(costs.map(|mut costs| {
        costs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
        costs[rounds / 2]
    }))
}
