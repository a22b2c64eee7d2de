//! Measures rankle, and a peer where there is one, in the same run.
//!
//! `cargo bench` runs everything, and `cargo bench -- NAME` the benchmarks whose names hold `NAME`.
//! Each side is a whole process, timed from outside.

mod instrumentation;
mod matching;
mod phold;
mod process;
mod real_library;
mod scale;
mod smpi;
mod strategies;
mod versus_mpich;
mod versus_smpi;

use process::Outcome;

type Benchmark = (&'static str, fn() -> Outcome<()>);

const BENCHMARKS: &[Benchmark] = &[
    ("phold", phold::phold),
    ("search", versus_smpi::search),
    ("library", real_library::library),
    ("halo", versus_smpi::halo),
    ("transpose", versus_mpich::transpose),
    ("small-calls", versus_mpich::small_calls),
    ("unexpected", matching::unexpected),
    ("stencil", instrumentation::stencil),
    ("memory", scale::memory),
    ("cores", scale::cores),
    ("startup", scale::startup),
    ("strategies", strategies::strategies),
];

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
