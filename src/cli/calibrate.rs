//! `rankle calibrate`.

use std::path::PathBuf;

use rankle_analysis::{Calibration, Fit, Measurements, Medium, Residual};
use rankle_mpi::Verdict;
use serde_json::json;

use super::output::Format;
use super::{Failure, text};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A log with the output of OSU's or Intel's MPI benchmarks, or a CSV of times by bytes, nodes or ranks
    file: PathBuf,
    /// Which of the file's series to fit, if it has several
    #[arg(long, value_name = "NAME")]
    series: Option<String>,
    /// For latencies: whose costs to fit
    #[arg(long, value_enum, default_value = "rdma")]
    transport: Transport,
    /// For start-up times: the ranks on each node [default: what the file says, or 1]
    #[arg(long, value_name = "RANKS", value_parser = clap::value_parser!(u32).range(1..))]
    ppn: Option<u32>,
    /// Fit every other point, and test on the rest
    #[arg(long)]
    hold_out: bool,
    /// The preset's name [default: the file's]
    #[arg(long)]
    name: Option<String>,
    /// The folder for the preset and its plot
    #[arg(long, value_name = "DIR", default_value = "rankle-out")]
    out: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Transport {
    Rdma,
    Tcp,
    SharedMemory,
}

pub(super) fn calibrate(arguments: &Arguments, format: Format) -> Result<Verdict, Failure> {
    let measurements = arguments
        .series
        .iter()
        .try_fold(Measurements::read(&arguments.file)?, |all, name| all.select(name))?;
    let mut calibration = Calibration::default();
    (calibration.ranks_per_node, calibration.hold_out) = (arguments.ppn, arguments.hold_out);
    calibration.medium = match arguments.transport {
        Transport::Rdma => Medium::Rdma,
        Transport::Tcp => Medium::Tcp,
        Transport::SharedMemory => Medium::SharedMemory,
    };
    let stem = arguments.file.file_stem().unwrap_or_default().to_string_lossy();
    let name =
        text::file_name(arguments.name.as_deref().or(arguments.series.as_deref()).unwrap_or(&stem));
    let Fit { preset, residuals, reading, .. } =
        calibration.fit(&measurements, &arguments.out, &name)?;
    let [path, plot] =
        ["ron", "svg"].map(|extension| arguments.out.join(format!("{name}.{extension}")));
    let [fitted, held_out] = [false, true].map(|held_out| {
        Residual::median_error(residuals.iter().filter(|it| it.held_out == held_out))
    });
    let report = || {
        let row = |it: &Residual| {
            let [measured, simulated] =
                [it.measured, it.simulated].map(|time| time.rounded().to_string());
            let role = if it.held_out { "held out" } else { "" };
            vec![
                it.at.to_string(),
                measured,
                simulated,
                format!("{:+.1}%", 100.0 * it.error()),
                role.into(),
            ]
        };
        let header = ["at", "measured", "simulated", "error"].map(String::from).to_vec();
        let errors = [("fitted", fitted), ("held-out", held_out)].into_iter();
        let errors = errors.filter_map(|(which, error)| {
            Some(format!("median error of the {which} points: {:.1}%\n", 100.0 * error?))
        });
        let usage = text::command(["--set".into(), format!("preset={}", path.display()).into()]);
        text::paragraph("", &reading)
            + &text::table(
                &[header].into_iter().chain(residuals.iter().map(row)).collect::<Vec<_>>(),
            )
            + &errors.collect::<String>()
            + &format!(
                "\n{}\nplot: {}\nUse it with `{usage}`, or as a scenario's `preset`.\n",
                preset.to_ron(),
                plot.display()
            )
    };
    let document = || {
        let points = residuals.iter().map(|it| {
            json!({"at": it.at, "measured_ns": it.measured.as_ns(), "simulated_ns": it.simulated.as_ns(), "held_out": it.held_out})
        });
        json!({
            "preset": path.to_string_lossy(), "plot": plot.to_string_lossy(), "median_error": fitted,
            "held_out_median_error": held_out, "points": Vec::from_iter(points),
        })
    };
    format.print(report, document)?;
    Ok(Verdict::Pass)
}
