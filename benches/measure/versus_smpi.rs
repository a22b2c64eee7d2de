//! The same programs under rankle and under SMPI.

use tempfile::TempDir;

use crate::process::{Outcome, cost, medians, rankle};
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
    let (smpi, folder) = (Smpi::build("pscw_exchange", 2)?, build("pscw_exchange")?);
    let [mut steps, mut c] = ["--seeds 100000 pscw-early-counter", "--seeds 2000 -- ./program"]
        .map(|it| rankle(&format!("explore --jobs 1 {it}")));
    let [peer, steps, c] = medians(
        9,
        [(0, &mut smpi.command()), (1, steps.current_dir(&folder)), (0, c.current_dir(&folder))],
    )?;
    println!("  SMPI, pscw_exchange.c: {:.1} runs/s", 1.0 / peer.seconds);
    for (name, rate) in
        [("pscw-early-counter", 100_000.0 / steps.seconds), ("pscw_exchange.c", 2000.0 / c.seconds)]
    {
        println!("  rankle, {name}: {rate:.0} schedules/s, {:.0} times SMPI", rate * peer.seconds);
    }
    Ok(())
}

pub(crate) fn halo() -> Outcome<()> {
    let (smpi, folder) = (Smpi::build("fence_halo", 1024)?, build("fence_halo")?);
    let [mut steps, mut c] =
        ["fence-halo", "-- ./program"].map(|it| rankle(&format!("run -n 1024 --nodes 1024 {it}")));
    let [peer, steps, c] =
        medians(5, [(0, &mut smpi.command()), (0, &mut steps), (0, c.current_dir(&folder))])?
            .map(|it| it.seconds);
    println!("  SMPI, fence_halo.c at 1,024 ranks: {peer:.2} s");
    for (name, seconds) in [("fence-halo", steps), ("fence_halo.c", c)] {
        println!("  rankle, {name}: {seconds:.3} s, {:.1} times faster", peer / seconds);
    }
    Ok(())
}
