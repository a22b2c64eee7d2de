//! Host time and memory of start-up, as the job grows.

use crate::process::{Outcome, median_cost, rankle};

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
