//! `rankle sweep`.

use std::path::{Path, PathBuf};

use clap::value_parser;
use rankle_analysis::{Measurements, Results, Start, Sweep};
use rankle_mpi::Verdict;
use rankle_scenarios::{Axis, Expect, Grid, Overrides};
use rankle_sim_core::Bytes;
use serde_json::json;

use super::arguments::{ScenarioArguments, Sharding, assignment};
use super::output::{Format, warn};
use super::program::FileAccess;
use super::supervisor::{Jobs, Supervisor};
use super::{Failure, text};

/// What a point is searched with when the question is plainly which designs are correct.
const SEARCH: u64 = 200;
const ROWS_PRINTED_MAX: usize = 80;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    scenario: ScenarioArguments,
    /// Vary a field, or ranks, nodes or ppn, over values and ranges: A,B,C or 1..8 or 8..1MiB:x2
    #[arg(long, value_name = "PATH=VALUES", value_parser = assignment)]
    vary: Vec<(String, String)>,
    /// Compare these variants; `base` is the scenario as it stands
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    variants: Vec<String>,
    /// Run only this one of the scenario's own sweeps
    #[arg(long, value_name = "NAME", conflicts_with = "vary")]
    sweep: Option<String>,
    /// How many nominal runs measure each point [default: 5]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    seeds: Option<u32>,
    /// How many schedules search each point [default: 200 for a bug or for --variants alone, else 0]
    #[arg(long, value_name = "N")]
    search: Option<u64>,
    /// The metrics to plot
    #[arg(long, value_name = "METRIC", value_delimiter = ',')]
    plot: Vec<String>,
    /// Run the sweep that this manifest describes
    #[arg(long, value_name = "FILE", conflicts_with_all = ["scenario", "ranks", "nodes", "ppn", "Program", "Changes", "vary", "variants", "sweep", "seeds", "search", "plot"])]
    manifest: Option<PathBuf>,
    /// The memory that points may share [default: what is available]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Bytes>,
    #[command(flatten)]
    sharding: Sharding,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    access: FileAccess,
    #[command(flatten)]
    destination: Destination,
}

/// Where a sweep's results go.
#[derive(clap::Args)]
pub(super) struct Destination {
    /// The folder for the results. A sweep that was stopped goes on from what is there
    #[arg(long, value_name = "DIR")]
    pub(super) out: PathBuf,
    /// Overlay measurements of your own: benchmark output or a CSV, as `calibrate` reads them
    #[arg(long, value_name = "FILE")]
    measured: Option<PathBuf>,
    /// Overlay only this one of their series
    #[arg(long, value_name = "NAME", requires = "measured")]
    series: Option<String>,
}

pub(super) fn sweep(arguments: &Arguments, format: Format) -> Result<Verdict, Failure> {
    let measured = arguments.destination.measurements()?;
    let mut sweep = match &arguments.manifest {
        Some(manifest) => Sweep::from_manifest(manifest)?,
        None => arguments.plan()?,
    };
    sweep.shard = arguments.sharding.shard(&arguments.destination.out)?.unwrap_or_default();
    sweep.files = arguments.access.files();
    let mut out = arguments.destination.out.clone();
    // A launcher gives every process the same arguments.
    out.extend(arguments.sharding.is_automatic().then(|| sweep.shard.label()));
    if let Start::Resumed { done } = sweep.start_in(&out, measured.as_ref())? {
        warn(&format!(
            "resuming an unfinished sweep, with {done} of its {} done. To run them all again, remove {}",
            text::counted(sweep.points(), "point"),
            out.join("points").display()
        ));
    }
    let memory =
        arguments.memory.map_or_else(rankle_guests::host::memory_available, |bytes| bytes.0);
    let supervisor = Supervisor::new("points", Some(sweep.points()), None);
    let results = supervisor
        .run(arguments.jobs.on(sweep.files), |monitor| sweep.run(&out, memory, monitor))?
        .map_err(|error| Failure::saving_in(&out, error))?;
    publish(&results, &out, measured.as_ref(), format)
}

impl Arguments {
    fn plan(&self) -> Result<Sweep, Failure> {
        let varied = Vec::from_iter(self.vary.iter().map(|(path, _)| path.as_str()));
        let (source, overrides) =
            (self.scenario.source()?, self.scenario.overrides_beside(&varied));
        let base = source.load(&Overrides::default())?;
        let mut grids: Vec<_> = base
            .sweeps()
            .filter(|it| self.sweep.as_ref().is_none_or(|name| it.name == *name))
            .collect();
        if !self.vary.is_empty() || (!self.variants.is_empty() && self.sweep.is_none()) {
            let axes = self.vary.iter().map(|(path, values)| Axis::parse(path, values));
            let mut grid = Grid::new(axes.collect::<Result<_, _>>()?);
            grid.search =
                if self.vary.is_empty() || base.expect() != Expect::Pass { SEARCH } else { 0 };
            grids = vec![grid];
        }
        if grids.is_empty() {
            let names: Vec<_> = base.sweeps().map(|grid| grid.name).collect();
            let own = if names.is_empty() {
                "has no sweeps of its own".into()
            } else {
                format!("has only the sweeps {}", names.join(", "))
            };
            return Err(Failure::Usage(format!(
                "{} {own}; say what to compare with --vary or --variants",
                base.name()
            )));
        }
        let variants = if self.variants.is_empty() {
            Vec::from_iter(overrides.variant.clone())
        } else {
            self.variants.clone()
        };
        for grid in &mut grids {
            (grid.seeds, grid.search) =
                (self.seeds.unwrap_or(grid.seeds), self.search.unwrap_or(grid.search));
            for (given, field) in [(&variants, &mut grid.variants), (&self.plot, &mut grid.plot)] {
                if !given.is_empty() {
                    *field = given.iter().map(|name| name.trim().to_owned()).collect();
                }
            }
        }
        let mut sweep = Sweep::new(source, overrides, grids)?;
        sweep.command = whole_command();
        Ok(sweep)
    }
}

/// The command line without what differs between shards.
fn whole_command() -> String {
    let (mut words, mut kept) = (std::env::args_os().skip(1), vec!["rankle".into()]);
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        match ["--shard", "--jobs", "-j", "--out"].iter().find_map(|flag| text.strip_prefix(flag)) {
            Some("") => drop(words.next()),
            Some(_) => {}
            None if word == "--" => kept.extend([word].into_iter().chain(words.by_ref())),
            None => kept.push(word),
        }
    }
    let end = kept.iter().position(|word| word == "--").unwrap_or(kept.len());
    kept.splice(end..end, ["--out".into(), "results".into()]);
    text::command(kept)
}

impl Destination {
    pub(super) fn measurements(&self) -> Result<Option<Measurements>, Failure> {
        let Some(path) = &self.measured else { return Ok(None) };
        Ok(Some(
            self.series.iter().try_fold(Measurements::read(path)?, |all, name| all.select(name))?,
        ))
    }
}

pub(super) fn publish(
    results: &Results,
    out: &Path,
    measured: Option<&Measurements>,
    format: Format,
) -> Result<Verdict, Failure> {
    if !results.publish(out, measured)? && measured.is_some() {
        warn(
            "the measurements are not shown: no plot has latency by size, or init time by nodes or ranks, to match them",
        );
    }
    let ((points, unsound), [table, page]) =
        (results.counts(), ["results.csv", "report.html"].map(|it| out.join(it)));
    let report = || {
        let mut report = String::new();
        for (title, mut rows, crossings) in results.summaries() {
            if rows.len() > ROWS_PRINTED_MAX {
                rows.splice(ROWS_PRINTED_MAX.., [vec!["…".to_owned()]]);
            }
            report += &(text::paragraph("", &title) + &text::table(&rows));
            report +=
                &(crossings.iter().map(|it| text::paragraph("  ", it)).collect::<String>() + "\n");
        }
        let points = text::counted(points as u64, "point");
        report
            + &format!(
                "{points}, of which {unsound} did not pass: {}, {}\n",
                table.display(),
                page.display()
            )
    };
    let document = || json!({"points": points, "not_passed": unsound, "results": table.to_string_lossy(), "report": page.to_string_lossy()});
    format.print(report, document)?;
    Ok(Verdict::Pass)
}
