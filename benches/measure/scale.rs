//! Host time and memory, as the job and the number of cores grow.

use crate::process::{Outcome, cost, median_cost, rankle};

pub(crate) fn startup() -> Outcome<()> {
    for variant in ["direct", "full"] {
        let tenth = measure(variant, 104_832, 1_638)?;
        let whole = measure(variant, 1_048_576, 16_384)?;
        println!("  {variant}: {:.1} times the time for 10 times the ranks", whole / tenth);
    }
    measure("direct", 100_000, 100_000).map(drop)
}

fn measure(variant: &str, ranks: u32, nodes: u32) -> Outcome<f64> {
    let mut run =
        rankle(&format!("run modex-scaling --variant {variant} -n {ranks} --nodes {nodes}"));
    let cost = median_cost(3, 0, &mut run)?;
    let (seconds, per_rank) = (cost.seconds, cost.peak_bytes / u64::from(ranks));
    println!(
        "  {variant}, {ranks} ranks on {nodes} nodes: {seconds:.2} s, {per_rank} bytes a rank"
    );
    Ok(seconds)
}

pub(crate) fn memory() -> Outcome<()> {
    let per_rank = |ranks: u32| -> Outcome<f64> {
        let cost = cost(0, &mut rankle(&format!("run fence-halo -n {ranks} --nodes {ranks}")))?;
        let bytes = cost.peak_bytes / u64::from(ranks);
        println!("  fence-halo, {ranks} ranks: {:.1} s, {bytes} bytes a rank", cost.seconds);
        Ok(bytes as f64)
    };
    let (few, many) = (per_rank(4096)?, per_rank(65_536)?);
    println!("  {:.2} times the memory a rank for 16 times the ranks", many / few);
    Ok(())
}

pub(crate) fn cores() -> Outcome<()> {
    let seconds = |jobs| -> Outcome<f64> {
        let mut explore = rankle(&format!(
            "explore pscw-early-counter --variant fixed --seeds 100000 --jobs {jobs}"
        ));
        Ok(median_cost(5, 0, &mut explore)?.seconds)
    };
    let (one, two) = (seconds(1)?, seconds(2)?);
    println!(
        "  100,000 schedules: {one:.2} s on one core, {two:.2} s on two, {:.2} times faster",
        one / two
    );
    Ok(())
}
