//! Host time and memory, as the job and the number of cores grow.

use crate::process::{Cost, Outcome, cost, medians, rankle};

pub(crate) fn startup() -> Outcome<()> {
    let run = |variant, (ranks, nodes)| {
        rankle(&format!("run modex-scaling --variant {variant} -n {ranks} --nodes {nodes}"))
    };
    let (tenth, whole, wide) = ((104_832, 1_638), (1_048_576, 16_384), (100_000, 100_000));
    for variant in ["direct", "full"] {
        let [small, large] =
            medians(3, [(0, &mut run(variant, tenth)), (0, &mut run(variant, whole))])?;
        report(variant, tenth, small);
        report(variant, whole, large);
        println!(
            "  {variant}: {:.1} times the time for 10 times the ranks",
            large.seconds / small.seconds
        );
    }
    report("direct", wide, cost(0, &mut run("direct", wide))?);
    Ok(())
}

fn report(variant: &str, (ranks, nodes): (u64, u64), Cost { seconds, peak_bytes }: Cost) {
    println!(
        "  {variant}, {ranks} ranks on {nodes} nodes: {seconds:.2} s, {} bytes a rank",
        peak_bytes / ranks
    );
}

pub(crate) fn memory() -> Outcome<()> {
    let per_rank = |ranks: u32| -> Outcome<f64> {
        let cost = cost(0, &mut rankle(&format!("run fence-halo -n {ranks} --nodes {ranks}")))?;
        let bytes = cost.peak_bytes / u64::from(ranks);
        println!("  fence-halo, {ranks} ranks: {:.1} s, {bytes} bytes a rank", cost.seconds);
        Ok(bytes as f64)
    };
    let (few, many) = (per_rank(4096)?, per_rank(16_384)?);
    println!("  {:.2} times the memory a rank for 4 times the ranks", many / few);
    Ok(())
}

pub(crate) fn cores() -> Outcome<()> {
    let explore = |jobs| {
        rankle(&format!("explore pscw-early-counter --variant fixed --seeds 100000 --jobs {jobs}"))
    };
    let [one, two] = medians(9, [(0, &mut explore(1)), (0, &mut explore(2))])?.map(|it| it.seconds);
    println!(
        "  100,000 schedules: {one:.2} s on one core, {two:.2} s on two, {:.2} times faster",
        one / two
    );
    Ok(())
}
