//! Validates the modex against published times.
//!
//! The times are Open MPI's modex under Slurm, on nodes of 32 ranks with UCX, read off a chart to
//! about 10% (Polyakov et al., EuroMPI 2019, slide 38). Three parameters are fitted on two of the
//! four series, and the other two are predicted. Run `cargo run --release --example slurm_modex`.

use rankle::engine::{Bandwidth, Bytes, Time};
use rankle::settings::{Cluster, FenceAlgorithm, Routing, SettingError, Stack};
use rankle::{Mpi, Simulation};

const NODES: [u32; 5] = [4, 8, 16, 32, 64];
const RANKS_PER_NODE: u32 = 32;
/// Slurm's `TreeWidth` at the time.
const RADIX: u32 = 50;

struct Series {
    name: &'static str,
    fence: FenceAlgorithm,
    /// About 10 KB for a node before the payload was optimised, and 1.3 KB after.
    address_bytes: u64,
    milliseconds: [f64; 5],
}

const FITTED: [Series; 2] = [
    Series {
        name: "tree, original",
        fence: FenceAlgorithm::Tree,
        address_bytes: 320,
        milliseconds: [2.5, 7.0, 24.0, 85.0, 170.0],
    },
    Series {
        name: "ring, optimised",
        fence: FenceAlgorithm::Ring,
        address_bytes: 40,
        milliseconds: [1.1, 1.8, 3.2, 6.0, 12.0],
    },
];

const HELD_OUT: [Series; 2] = [
    Series {
        name: "tree, optimised",
        fence: FenceAlgorithm::Tree,
        address_bytes: 40,
        milliseconds: [1.1, 1.7, 4.2, 9.4, 21.0],
    },
    Series {
        name: "ring, original",
        fence: FenceAlgorithm::Ring,
        address_bytes: 320,
        milliseconds: [1.7, 2.9, 5.5, 10.0, 21.0],
    },
];

/// The management network's latency in µs and bandwidth in Mb/s, and a daemon's service time in µs.
type Parameters = [f64; 3];

/// Where the fit starts: rankle's defaults.
const DEFAULTS: Parameters = [40.0, 880.0, 3.0];

fn simulate(
    [latency, bandwidth, service]: Parameters,
    series: &Series,
    nodes: u32,
) -> Result<f64, SettingError> {
    let (mut cluster, mut stack) = (Cluster::new(nodes * RANKS_PER_NODE, nodes), Stack::default());
    let microseconds = |us: f64| Time::from_ns((us * 1e3) as u64);
    if let Some(network) = &mut cluster.management {
        (network.latency, network.bandwidth) =
            (microseconds(latency), Bandwidth::from_mbps(bandwidth as u64));
    }
    (stack.startup.fence, stack.startup.address_bytes) =
        (series.fence, Bytes(series.address_bytes));
    // The measurement is of the modex alone, so the ranks enter it together.
    let daemons = &mut stack.startup.daemons;
    (daemons.fork, daemons.launch_skew, daemons.noise_percent) = (Time::ZERO, Time::ZERO, 0);
    (daemons.radix, daemons.routing, daemons.service) =
        (RADIX, Routing::Direct, microseconds(service));
    let outcome = Simulation::new(&cluster, &stack).run(async |_: Mpi| Ok(()))?;
    Ok(outcome.metrics.modex_time_ns as f64 / 1e6)
}

/// Simulated over published, for each point.
fn ratios(parameters: Parameters, series: &[Series]) -> Result<Vec<f64>, SettingError> {
    let points = series.iter().flat_map(|series| {
        NODES.into_iter().zip(series.milliseconds).map(move |point| (series, point))
    });
    points
        .map(|(series, (nodes, published))| Ok(simulate(parameters, series, nodes)? / published))
        .collect()
}

/// Coordinate descent, on a loss that treats twice and half alike.
fn fit() -> Result<Parameters, SettingError> {
    let loss = |parameters| {
        Ok::<f64, SettingError>(
            ratios(parameters, &FITTED)?.iter().map(|ratio| ratio + 1.0 / ratio).sum(),
        )
    };
    let mut best = (loss(DEFAULTS)?, DEFAULTS);
    for step in [2.0, 1.3, 1.1] {
        let mut previous = f64::INFINITY;
        while best.0 < previous {
            previous = best.0;
            for (index, factor) in (0..3).flat_map(|index| [(index, step), (index, 1.0 / step)]) {
                let mut trial = best.1;
                trial[index] *= factor;
                best = Some((loss(trial)?, trial)).filter(|trial| trial.0 < best.0).unwrap_or(best);
            }
        }
    }
    Ok(best.1)
}

fn median_error(parameters: Parameters, series: &[Series]) -> Result<f64, SettingError> {
    let mut errors: Vec<_> =
        ratios(parameters, series)?.iter().map(|ratio| (ratio - 1.0).abs()).collect();
    errors.sort_by(f64::total_cmp);
    Ok((errors[(errors.len() - 1) / 2] + errors[errors.len() / 2]) / 2.0)
}

fn main() -> Result<(), SettingError> {
    let parameters @ [latency, bandwidth, service] = fit()?;
    println!("latency {latency:.0} us, bandwidth {bandwidth:.0} Mb/s, service {service:.1} us");
    for (role, group) in [("fitted", FITTED), ("held out", HELD_OUT)] {
        println!("{role}: median error {:.0}%", 100.0 * median_error(parameters, &group)?);
        for series in &group {
            print!("| {} ", series.name);
            for (nodes, published) in NODES.into_iter().zip(series.milliseconds) {
                let simulated = simulate(parameters, series, nodes)?;
                print!(
                    "| {simulated:.1} / {published} ({:+.0}%) ",
                    100.0 * (simulated / published - 1.0)
                );
            }
            println!("|");
        }
    }
    Ok(())
}

#[test]
fn the_series_left_out_of_the_fit_are_predicted_within_30_percent() {
    assert!(median_error(fit().unwrap(), &HELD_OUT).unwrap() < 0.3);
}
