//! A search of the real Open MPI, against starting it over and over.

use std::process::Command;

use crate::process::{Outcome, cost, medians, rankle};

const SCHEDULES: f64 = 300.0;

/// Schedules of `pscw_exchange.c` per second on one core, against runs per second of plain `mpirun`.
pub(crate) fn library() -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let source = format!("{}/examples/c/pscw_exchange.c", env!("CARGO_MANIFEST_DIR"));
    cost(0, Command::new("mpicc.openmpi").args(["-O2", &source]).current_dir(&folder))?;
    let mut mpirun = Command::new("mpirun.openmpi");
    mpirun.args("--allow-run-as-root --mca oob_tcp_if_include lo -n 2 ./a.out".split(' '));
    let mut search = rankle(&format!("explore -n 2 --jobs 1 --seeds {SCHEDULES} -- ./a.out"));
    let [plain, searched] =
        medians(5, [(0, mpirun.current_dir(&folder)), (0, search.current_dir(&folder))])?;
    let rate = SCHEDULES / searched.seconds;
    println!("  mpirun, pscw_exchange.c: {:.1} runs/s", 1.0 / plain.seconds);
    println!("  rankle: {rate:.0} schedules/s, {:.1} times mpirun", rate * plain.seconds);
    Ok(())
}
