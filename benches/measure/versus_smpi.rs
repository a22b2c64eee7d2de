//! The same programs under rankle and under SMPI.

use tempfile::TempDir;

use crate::process::{Outcome, cost, median_cost, rankle};
use crate::smpi::Smpi;

/// A folder that holds the example as `program`.
fn build(example: &str) -> Outcome<TempDir> {
    let folder = tempfile::tempdir()?;
    let source = format!("{}/examples/c/{example}.c", env!("CARGO_MANIFEST_DIR"));
    cost(0, rankle("cc -O2 -o program").arg(source).current_dir(&folder))?;
    Ok(folder)
}

/// Schedules of the early-counter exchange per second on one core, against SMPI's runs per second.
pub(crate) fn search() -> Outcome<()> {
    let peer = 1.0 / median_cost(21, 0, &mut Smpi::build("pscw_exchange", 2)?.command())?.seconds;
    println!("  SMPI, pscw_exchange.c: {peer:.1} runs/s");
    let folder = build("pscw_exchange")?;
    for (subject, schedules, status) in
        [("pscw-early-counter", 100_000, 1), ("-- ./program", 3_000, 0)]
    {
        let mut explore = rankle(&format!("explore --jobs 1 --seeds {schedules} {subject}"));
        let rate =
            f64::from(schedules) / median_cost(5, status, explore.current_dir(&folder))?.seconds;
        println!("  rankle, {subject}: {rate:.0} schedules/s, {:.0} times SMPI", rate / peer);
    }
    Ok(())
}

pub(crate) fn halo() -> Outcome<()> {
    let peer = median_cost(3, 0, &mut Smpi::build("fence_halo", 1024)?.command())?.seconds;
    println!("  SMPI, fence_halo.c at 1,024 ranks: {peer:.2} s");
    let folder = build("fence_halo")?;
    for subject in ["fence-halo", "-- ./program"] {
        let seconds = median_cost(
            5,
            0,
            rankle(&format!("run -n 1024 --nodes 1024 {subject}")).current_dir(&folder),
        )?
        .seconds;
        println!("  rankle, {subject}: {seconds:.3} s, {:.1} times faster", peer / seconds);
    }
    Ok(())
}
