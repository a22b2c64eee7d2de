//! One run of a program on the model, against one on Debian's MPICH.

use std::process::Command;

use crate::process::{Outcome, cost, medians, rankle};

pub(crate) fn transpose() -> Outcome<()> {
    compare("transpose.c", 9)
}

pub(crate) fn small_calls() -> Outcome<()> {
    compare("small_calls.c", 3)
}

fn compare(name: &str, rounds: usize) -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let source = format!("{}/benches/measure/{name}", env!("CARGO_MANIFEST_DIR"));
    cost(0, Command::new("mpicc.mpich").args(["-O2", &source, "-o", "real"]).current_dir(&folder))?;
    cost(0, rankle("cc -O2 -o ours").arg(&source).current_dir(&folder))?;
    let mut real = Command::new("mpiexec.mpich");
    real.args("-launcher fork -iface lo -n 2 ./real".split(' '));
    let mut ours = rankle("run -n 2 --set limits.events=100000000 -- ./ours");
    let [real, ours] =
        medians(rounds, [(0, real.current_dir(&folder)), (0, ours.current_dir(&folder))])?;
    let (real, ours) = (real.seconds, ours.seconds);
    println!("  {name}: MPICH {real:.2} s, rankle {ours:.2} s, {:.1} times slower", ours / real);
    Ok(())
}
