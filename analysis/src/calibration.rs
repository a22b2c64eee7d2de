//! Fits a preset to measurements, with the simulator itself as the model.
//!
//! A curve of times can tell only a few costs apart. So costs that act alike are scaled together, by
//! one factor. Times are nearly linear in those factors: the fit linearises, minimises the sum of
//! relative errors on that cheap stand-in, and repeats.

use std::path::Path;

use rankle_mpi::settings::TransportKind;
use rankle_scenarios::{InternalError, Overrides, Preset, Source, Unit};
use rankle_sim_core::Time;
use rayon::prelude::*;

use crate::measurements::{self, Abscissa, Operation};
use crate::plot::{Body, CurveKind, Datum, Dimension, Figure, Lines, Series};
use crate::statistics::percentile;
use crate::{Error, Measurements, Output, check_outputs, head, write_file};

const LINEARISATIONS: usize = 4;
const POINTS_MAX: usize = 64;

/// With a greater median error, a preset would say more about the fit than about the machine.
const ERROR_MAX: f64 = 0.3;

/// How the `source` of a fitted preset begins, by which its file is known.
const SIGNATURE: &str = "Fitted by `rankle calibrate`";

/// Fields with the values that a fit starts from, to be scaled together.
type Group = &'static [(&'static str, &'static str)];

/// What carried the measured transfers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Medium {
    /// The fabric, under an RDMA NIC. It fits any curve of a fixed cost and a rate.
    #[default]
    Rdma,
    /// TCP over the fabric.
    Tcp,
    /// Shared memory.
    SharedMemory,
}

impl Medium {
    /// Its variant of `put-latency`, and the costs on its path.
    fn model(self) -> (&'static str, &'static [Group]) {
        match self {
            Self::Rdma => (
                "rdma",
                &[
                    &[("cluster.fabric.latency", "700ns"), ("cluster.fabric.overhead", "100ns")],
                    &[("cluster.fabric.bandwidth", "100Gb/s")],
                ],
            ),
            Self::Tcp => (
                "tcp",
                &[
                    &[
                        ("cluster.fabric.latency", "700ns"),
                        ("stack.transports.tcp.overhead", "5us"),
                    ],
                    &[("cluster.fabric.bandwidth", "100Gb/s"), ("cluster.cpu.copy", "160Gb/s")],
                ],
            ),
            Self::SharedMemory => (
                "shared-memory",
                &[
                    &[
                        ("stack.transports.shared_memory.latency", "150ns"),
                        ("stack.transports.shared_memory.overhead", "40ns"),
                    ],
                    &[("cluster.cpu.copy", "160Gb/s")],
                ],
            ),
        }
    }
}

/// What is the same at any size, what grows with the tree's depth, and what grows with the data.
const START_UP: &[Group] = &[
    &[
        ("stack.startup.pml.open", "10ms"),
        ("stack.startup.daemons.fork", "1ms"),
        ("stack.startup.daemons.launch_skew", "500us"),
    ],
    &[("stack.startup.daemons.spawn", "100ms")],
    &[("stack.startup.daemons.service", "3us"), ("cluster.management.latency", "40us")],
    &[("cluster.management.bandwidth", "880Mb/s")],
];

/// How to fit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Calibration {
    /// For latencies: what carried them.
    pub medium: Medium,
    /// For start-up times: the ranks on each node. By default, what the file says, or else one.
    pub ranks_per_node: Option<u32>,
    /// Whether to fit every other point only, so that the rest test the fit.
    pub hold_out: bool,
}

/// One measurement, beside what the fitted preset gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Residual {
    /// Its bytes, nodes or ranks.
    pub at: u64,
    /// What was measured.
    pub measured: Time,
    /// What is simulated.
    pub simulated: Time,
    /// Whether the fit went without it.
    pub held_out: bool,
}

impl Residual {
    /// As a share of what was measured.
    pub fn error(&self) -> f64 {
        self.simulated.as_ps() as f64 / self.measured.as_ps() as f64 - 1.0
    }

    /// The median size of the errors of `residuals`, if there are any.
    pub fn median_error<'a>(residuals: impl Iterator<Item = &'a Self>) -> Option<f64> {
        let mut errors: Vec<_> = residuals.map(|it| it.error().abs()).collect();
        errors.sort_by(f64::total_cmp);
        errors.get(errors.len() / 2).copied()
    }
}

/// A preset, and how well it fits.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Fit {
    /// The preset.
    pub preset: Preset,
    /// Each measurement, in order.
    pub residuals: Vec<Residual>,
    /// Which part of the file was fitted, and as what, in a sentence or two.
    pub reading: String,
}

struct Model<'a> {
    calibration: Calibration,
    path: &'a Path,
    series: &'a measurements::Series,
    operation: Operation,
    groups: &'static [Group],
}

impl Calibration {
    /// Fits the one series of `measurements`. Writes `NAME.ron`, the preset, into `folder`, and
    /// beside it a plot of both curves. A fit that is far off is an error, and writes nothing.
    pub fn fit(self, measurements: &Measurements, folder: &Path, name: &str) -> Result<Fit, Error> {
        let model = Model::new(self, measurements)?;
        let file = folder.join(format!("{name}.ron"));
        let mut outputs = vec![Output::derived(file.clone(), is_fitted_preset)];
        outputs.extend(Figure::outputs(folder, name));
        check_outputs(&outputs, std::slice::from_ref(&measurements.path))?;

        let fitted = model.points_to_fit()?;
        let factors = (0..LINEARISATIONS)
            .try_fold(vec![1.0; model.groups.len()], |factors, _| {
                model.improve(&factors, &fitted)
            })?;
        let residuals = model.residuals(&factors)?;
        let error =
            Residual::median_error(residuals.iter().filter(|it| !it.held_out)).unwrap_or(0.0);
        let reading = model.reading(measurements.passed_over());
        if error > ERROR_MAX {
            return Err(model.refusal(format!(
                "the best fit has a median error of {:.1}%, over the limit of {:.0}%, so no preset is written. {reading} Check its units, and --transport or --ppn",
                100.0 * error,
                100.0 * ERROR_MAX
            )));
        }
        let source = format!(
            "{SIGNATURE} to {} points of {}, with a median error of {:.1}%.",
            fitted.len(),
            measurements.path.display(),
            100.0 * error
        );
        let preset = model.preset(name, &source, &factors);
        write_file(&file, preset.to_ron())?;
        model.figure(name, &residuals, source).write(folder)?;
        Ok(Fit { preset, residuals, reading })
    }

    fn holds_out(self, place: usize) -> bool {
        self.hold_out && place % 2 == 1
    }
}

fn is_fitted_preset(path: &Path) -> bool {
    head(path).is_some_and(|text| text.contains(&format!("\n    source: \"{SIGNATURE}")))
}

impl<'a> Model<'a> {
    fn new(mut calibration: Calibration, measurements: &'a Measurements) -> Result<Self, Error> {
        let (series, operation) = measurements.only()?;
        if let (Some(given), Some(stated)) = (calibration.ranks_per_node, series.ranks_per_node)
            && given != stated
        {
            let cause = format!("it has {stated} ranks on each node, and --ppn says {given}");
            return Err(Error::at(&measurements.path, cause));
        }
        calibration.ranks_per_node = calibration.ranks_per_node.or(series.ranks_per_node);
        let groups = if series.abscissa == Abscissa::Bytes {
            calibration.medium.model().1
        } else {
            START_UP
        };
        Ok(Self { calibration, path: &measurements.path, series, operation, groups })
    }

    fn refusal(&self, cause: String) -> Error {
        Error::at(self.path, cause)
    }

    fn reading(&self, passed_over: usize) -> String {
        let measurements::Series { column, line, abscissa, .. } = self.series;
        let ranks_per_node = self.calibration.ranks_per_node.unwrap_or(1);
        let meaning = match (abscissa, self.operation) {
            (Abscissa::Bytes, Operation::Put) => "a put and its flush, by bytes".into(),
            (Abscissa::Bytes, Operation::Get) => "a get and its flush, by bytes".into(),
            (Abscissa::Bytes, Operation::Send) => "half a message's round trip, by bytes".into(),
            (Abscissa::Nodes, _) => format!("start-up, by nodes, with --ppn {ranks_per_node}"),
            (Abscissa::Ranks, _) => format!("start-up, by ranks, with --ppn {ranks_per_node}"),
        };
        let reading = format!("Read {column:?}, from line {line}, as the time of {meaning}.");
        match passed_over {
            0 => reading,
            count => format!("{reading} Passed over {count} other series that cannot be fitted."),
        }
    }

    fn points_to_fit(&self) -> Result<Vec<(u64, Time)>, Error> {
        let points = &self.series.points;
        let kept = points.iter().enumerate().filter(|it| !self.calibration.holds_out(it.0));
        let fitted: Vec<_> = kept.map(|it| *it.1).collect();
        let count = if points.len() > POINTS_MAX { points.len() } else { fitted.len() };
        if !(2..=POINTS_MAX).contains(&count) {
            return Err(self.refusal(format!(
                "a fit takes from 2 to {POINTS_MAX} different sizes, and it has {count}"
            )));
        }
        Ok(fitted)
    }

    fn residuals(&self, factors: &[f64]) -> Result<Vec<Residual>, Error> {
        let points = &self.series.points;
        let pairs = points.iter().zip(self.simulate(factors, points)?).enumerate();
        let residuals = pairs.map(|(place, (&(at, measured), simulated))| Residual {
            at,
            measured,
            simulated,
            held_out: self.calibration.holds_out(place),
        });
        Ok(residuals.collect())
    }

    fn preset(&self, name: &str, source: &str, factors: &[f64]) -> Preset {
        let preset = Preset::new(name, source, &self.fields(factors));
        if (self.calibration.medium, self.series.abscissa) != (Medium::Tcp, Abscissa::Bytes) {
            return preset;
        }
        // Costs that were fitted for TCP would be wrong for the NIC that is loaded by default.
        preset.with_transports(&[
            TransportKind::Loopback,
            TransportKind::SharedMemory,
            TransportKind::Tcp,
        ])
    }

    /// A factor is on time, so it divides a rate.
    fn fields(&self, factors: &[f64]) -> Vec<(String, String)> {
        let scaled = |default: &str, factor: f64| {
            let (steps, unit) = Unit::read(default)?;
            let steps =
                (steps as f64 * if unit == Unit::Rate { 1.0 / factor } else { factor }) as u64;
            let digit = 10u64.pow(steps.checked_ilog10()?.saturating_sub(3));
            Some(unit.write(steps / digit * digit))
        };
        let fields = self
            .groups
            .iter()
            .zip(factors)
            .flat_map(|(group, &factor)| group.iter().map(move |it| (it, factor)));
        fields
            .filter_map(|(&(path, default), factor)| {
                Some((path.to_owned(), scaled(default, factor)?))
            })
            .collect()
    }

    fn simulate(&self, factors: &[f64], points: &[(u64, Time)]) -> Result<Vec<Time>, Error> {
        points.par_iter().map(|&(at, _)| self.simulate_one(factors, at)).collect()
    }

    fn simulate_one(&self, factors: &[f64], at: u64) -> Result<Time, Error> {
        let (abscissa, operation) = (&self.series.abscissa, &self.operation);
        let mut overrides = Overrides::default();
        overrides.assignments = self.fields(factors);
        let count = Some(at.try_into().unwrap_or(u32::MAX));
        let study = match abscissa {
            Abscissa::Bytes => {
                let values = [("bytes", at), ("iterations", 3), ("operation", *operation as u64)];
                overrides.assignments.extend(
                    values.map(|(name, it)| (format!("program.values.{name}"), it.to_string())),
                );
                overrides.variant = Some(self.calibration.medium.model().0.into());
                "put-latency"
            }
            _ => {
                *if *abscissa == Abscissa::Nodes {
                    &mut overrides.nodes
                } else {
                    &mut overrides.ranks
                } = count;
                overrides.ranks_per_node = self.calibration.ranks_per_node.or(Some(1));
                "modex-scaling"
            }
        };
        let cannot = |cause: &dyn ToString| {
            self.refusal(format!("its point at {at} cannot be simulated: {}", cause.to_string()))
        };
        let scenario = Source::find(study)?.load(&overrides).map_err(|it| cannot(&it))?;
        let outcome = scenario.run(|nominal| nominal);
        InternalError::of(&scenario, 0, &outcome).map_or(Ok(()), Err)?;
        if let Some(cause) =
            outcome.findings.first().map(|it| &it.message).or(outcome.cut_short.as_ref())
        {
            return Err(cannot(cause));
        }
        let legs = if *operation == Operation::Send { 2 } else { 1 };
        let latency =
            percentile(&outcome.samples, 50).map(|median| Time::from_ps(median.as_ps() / legs));
        Ok(latency.unwrap_or(Time::from_ns(outcome.metrics.init_time_ns)))
    }

    /// The best factors, if times are linear in them around `factors`.
    fn improve(&self, factors: &[f64], points: &[(u64, Time)]) -> Result<Vec<f64>, Error> {
        let ratios = |factors: &[f64]| -> Result<Vec<f64>, Error> {
            let times = self.simulate(factors, points)?;
            Ok(times
                .iter()
                .zip(points)
                .map(|(time, it)| time.as_ps() as f64 / it.1.as_ps() as f64)
                .collect())
        };
        let with = |factors: &[f64], group: usize, by: f64| {
            let mut factors = factors.to_vec();
            factors[group] = (factors[group] * by).clamp(1e-3, 1e4);
            factors
        };
        let here = ratios(factors)?;
        let mut slopes = Vec::new();
        for group in 0..factors.len() {
            let mut doubled = factors.to_vec();
            doubled[group] *= 2.0;
            slopes.push(Vec::from_iter(
                ratios(&doubled)?
                    .iter()
                    .zip(&here)
                    .map(|(there, here)| (there - here) / factors[group]),
            ));
        }
        let loss = |trial: &[f64]| -> f64 {
            let ratio = |point: usize| {
                here[point]
                    + (0..trial.len())
                        .map(|it| slopes[it][point] * (trial[it] - factors[it]))
                        .sum::<f64>()
            };
            // Rounded off at zero, or a descent along the axes would stick in a crease. A cost that
            // the data says nothing about stays near its default.
            let errors = (0..points.len()).map(|point| libm::hypot(ratio(point) - 1.0, 0.03));
            errors.chain(trial.iter().map(|&factor| 1e-3 * libm::log(factor).abs())).sum()
        };
        let mut best = factors.to_vec();
        for step in [2.0, 1.2, 1.03, 1.005] {
            let moves =
                || (0..factors.len()).flat_map(|group| [(group, step), (group, 1.0 / step)]);
            while let Some(better) = moves()
                .map(|(group, by)| with(&best, group, by))
                .find(|it| loss(it) < loss(&best) - 1e-9)
            {
                best = better;
            }
        }
        Ok(best)
    }

    fn figure(&self, name: &str, residuals: &[Residual], caption: String) -> Figure {
        let series = |name: &str, kind, wanted: fn(&Residual) -> Option<Time>| Series {
            name: name.into(),
            kind,
            data: residuals
                .iter()
                .filter_map(|it| Some(Datum::at(it.at as f64, wanted(it)?.as_ps() as f64 / 1e3)))
                .collect(),
        };
        let mut series = vec![
            series("simulated", CurveKind::Simulated, |it| Some(it.simulated)),
            series("measured", CurveKind::Measured, |it| (!it.held_out).then_some(it.measured)),
            series("measured, held out", CurveKind::Measured, |it| {
                it.held_out.then_some(it.measured)
            }),
        ];
        series.retain(|it| !it.data.is_empty());
        let (x, y) = match self.series.abscissa {
            Abscissa::Bytes => (("size", Dimension::Bytes), "latency"),
            Abscissa::Nodes => (("nodes", Dimension::Count), "start-up time"),
            Abscissa::Ranks => (("ranks", Dimension::Count), "start-up time"),
        };
        let lines = Lines {
            x: (x.0.into(), x.1),
            y: (y.into(), Dimension::Nanoseconds),
            series,
            marks: Vec::new(),
        };
        Figure {
            name: name.into(),
            title: format!("{name}: simulated against measured"),
            caption,
            body: Body::Lines(lines),
        }
    }
}
