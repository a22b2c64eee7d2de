//! Fits a preset to measurements, with the simulator itself as the model.
//!
//! A curve of times can tell only a few costs apart. So costs that act alike are scaled together, by
//! one factor. Times are nearly linear in those factors: the fit linearises, minimises the sum of
//! relative errors on that cheap stand-in, and repeats.

use std::path::Path;

use rankle_models::settings::TransportKind;
use rankle_scenarios::{Overrides, Preset, Source, Unit};
use rankle_sim_core::Time;
use rayon::prelude::*;

use crate::measurements::{Abscissa, Operation};
use crate::plot::{Body, Datum, Dimension, Figure, Lines, Look, Series};
use crate::statistics::percentile;
use crate::{Error, Measurements, write_file};

const LINEARISATIONS: usize = 4;
const POINTS_MAX: usize = 64;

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
    /// For start-up times: the ranks on each node. By default, one.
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

struct Model<'a> {
    calibration: Calibration,
    measurements: &'a Measurements,
    groups: &'static [Group],
}

impl Calibration {
    /// Fits the one series of `measurements`. Writes `NAME.ron`, the preset, into `folder`, and
    /// beside it a plot of both curves.
    pub fn fit(
        self,
        measurements: &Measurements,
        folder: &Path,
        name: &str,
    ) -> Result<(Preset, Vec<Residual>), Error> {
        let refusal = |cause| Err(Error::Input(measurements.origin.clone(), cause));
        let (Some(points), 1) = (measurements.series.values().next(), measurements.series.len())
        else {
            return refusal(format!(
                "it has several series, so choose one with --series: {}",
                measurements.names()
            ));
        };
        let is_held_out = |place: usize| self.hold_out && place % 2 == 1;
        let fitted: Vec<_> =
            points.iter().enumerate().filter(|it| !is_held_out(it.0)).map(|it| *it.1).collect();
        if fitted.len() < 2 || points.len() > POINTS_MAX {
            return refusal(format!(
                "a fit takes from 2 to {POINTS_MAX} different sizes, and it has {}",
                fitted.len().max(points.len() * usize::from(!self.hold_out))
            ));
        }
        let groups =
            if measurements.abscissa == Abscissa::Bytes { self.medium.model().1 } else { START_UP };
        let model = Model { calibration: self, measurements, groups };
        let factors = (0..LINEARISATIONS)
            .try_fold(vec![1.0; groups.len()], |factors, _| model.improve(&factors, &fitted))?;
        let residuals: Vec<_> = (points.iter().zip(model.simulate(&factors, points)?).enumerate())
            .map(|(place, (&(at, measured), simulated))| Residual {
                at,
                measured,
                simulated,
                held_out: is_held_out(place),
            })
            .collect();
        let error =
            Residual::median_error(residuals.iter().filter(|it| !it.held_out)).unwrap_or(0.0);
        let source = format!(
            "Fitted by `rankle calibrate` to {} points of {}, with a median error of {:.1}%.",
            fitted.len(),
            measurements.origin,
            100.0 * error
        );
        let mut preset = Preset::new(name, &source, &model.fields(&factors));
        // Costs that were fitted for TCP would be wrong for the NIC that is loaded by default.
        if (self.medium, measurements.abscissa) == (Medium::Tcp, Abscissa::Bytes) {
            preset = preset.with_transports(&[
                TransportKind::Loopback,
                TransportKind::SharedMemory,
                TransportKind::Tcp,
            ]);
        }
        write_file(&folder.join(format!("{name}.ron")), preset.to_ron())?;
        model.figure(name, &residuals, source).write(folder)?;
        Ok((preset, residuals))
    }
}

impl Model<'_> {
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
        let Measurements { abscissa, operation, origin, .. } = self.measurements;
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
            Error::Input(
                origin.clone(),
                format!("its point at {at} cannot be simulated: {}", cause.to_string()),
            )
        };
        let outcome =
            Source::find(study)?.load(&overrides).map_err(|it| cannot(&it))?.run(|nominal| nominal);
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
        let series = |name: &str, look, wanted: fn(&Residual) -> Option<Time>| Series {
            name: name.into(),
            look,
            data: residuals
                .iter()
                .filter_map(|it| Some(Datum::at(it.at as f64, wanted(it)?.as_ps() as f64 / 1e3)))
                .collect(),
        };
        let mut series = vec![
            series("simulated", Look::Simulated, |it| Some(it.simulated)),
            series("measured", Look::Measured, |it| (!it.held_out).then_some(it.measured)),
            series("measured, held out", Look::Measured, |it| it.held_out.then_some(it.measured)),
        ];
        series.retain(|it| !it.data.is_empty());
        let (x, y) = match self.measurements.abscissa {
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
