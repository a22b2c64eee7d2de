//! What it costs to see a program's loads and stores.

use crate::process::{Outcome, cost, medians, rankle};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/c/stencil.c");

pub(crate) fn stencil() -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let inside = |arguments: &str| {
        let mut command = rankle(arguments);
        command.current_dir(&folder);
        command
    };
    cost(0, inside("cc -O2 -o seen").arg(SOURCE))?;
    cost(0, inside("cc -O2 --no-instrument -o unseen").arg(SOURCE))?;
    for side in [16, 32, 64, 128, 256, 1024] {
        let search =
            |program| inside(&format!("explore -n 4 --jobs 1 --seeds 10 -- ./{program} {side} 20"));
        let [seen, unseen] = medians(5, [(0, &mut search("seen")), (0, &mut search("unseen"))])?
            .map(|it| it.seconds);
        println!(
            "  side {side}: {seen:.2} s instrumented, {unseen:.2} s without, {:.1} times",
            seen / unseen
        );
    }
    for sweeps in [100, 1_000, 10_000] {
        let peak = cost(0, &mut inside(&format!("run -n 4 -- ./seen 32 {sweeps}")))?.peak_bytes;
        let steps = format!(
            "run fence-halo -n 4 --set checks=Full --set program.values.iterations={sweeps}"
        );
        let steps_peak = cost(0, &mut rankle(&steps))?.peak_bytes;
        println!(
            "  {sweeps} sweeps: {} KiB at the peak, and {} KiB for fence-halo",
            peak >> 10,
            steps_peak >> 10
        );
    }
    Ok(())
}
