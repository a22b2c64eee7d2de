//! Runs and times whole processes.
#![expect(clippy::disallowed_types, clippy::disallowed_methods, reason = "this measures the host")]

use std::process::Command;
use std::time::Instant;

pub(crate) type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

pub(crate) fn rankle(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rankle"));
    command.args(arguments.split_whitespace());
    command
}

/// Runs `command`, which must end with `status`, and returns how long it took.
pub(crate) fn seconds(status: i32, command: &mut Command) -> Outcome<f64> {
    let start = Instant::now();
    let output = command.output().map_err(|cause| format!("cannot run {command:?}: {cause}"))?;
    if output.status.code() != Some(status) {
        return Err(format!(
            "{command:?}: {}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        )
        .into());
    }
    Ok(start.elapsed().as_secs_f64())
}

pub(crate) fn median_seconds(runs: usize, status: i32, command: &mut Command) -> Outcome<f64> {
    let mut times = (0..runs).map(|_| seconds(status, command)).collect::<Outcome<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[runs / 2])
}
