//! Measures rankle, and a peer where there is one, in the same run.
//!
//! `cargo bench` runs everything, and `cargo bench -- NAME` the benchmarks whose names hold `NAME`.
//! Each side is a whole process, timed from outside.

mod process;
mod scale;
mod smpi;
mod strategies;

use process::{Outcome, median_cost, rankle};
use smpi::Smpi;

type Benchmark = (&'static str, fn() -> Outcome<()>);

const BENCHMARKS: &[Benchmark] =
    &[("search", search), ("startup", scale::startup), ("strategies", strategies::strategies)];

fn main() -> Outcome<()> {
    let filters: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, benchmark) in BENCHMARKS {
        if filters.is_empty() || filters.iter().any(|filter| name.contains(filter)) {
            println!("{name}");
            benchmark()?;
        }
    }
    Ok(())
}

/// Schedules of the early-counter race per second on one core, against SMPI's runs per second.
fn search() -> Outcome<()> {
    const SCHEDULES: u32 = 100_000;
    let smpi = Smpi::build("pscw_exchange", 2)?;
    let peer = 1.0 / median_cost(21, 0, &mut smpi.command())?.seconds;
    println!("  SMPI, pscw_exchange.c: {peer:.1} runs/s");
    let out = tempfile::tempdir()?;
    for modex in ["InstantOn", "Full"] {
        let mut explore = rankle(&format!(
            "explore pscw-early-counter --jobs 1 --seeds {SCHEDULES} --set stack.startup.modex={modex}"
        ));
        let rate = f64::from(SCHEDULES) / median_cost(5, 1, explore.current_dir(&out))?.seconds;
        println!("  rankle, modex {modex}: {rate:.0} schedules/s, {:.0} times SMPI", rate / peer);
    }
    Ok(())
}
