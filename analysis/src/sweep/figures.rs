//! Chooses the figures that suit a grid.

use rankle_scenarios::{Grid, Unit};
use rankle_sim_core::Map;

use super::point::{LATENCY, Status, metric_names};
use super::results::Row;
use crate::Measurements;
use crate::measurements::{self, Abscissa};
use crate::plot::{
    Bar, Bars, Body, Cell, CurveKind, Datum, Dimension, Figure, Heat, Lines, PALETTE, Series,
};

const BANDWIDTH: &str = "bandwidth_bytes_per_s";
const INIT: &str = "init_time_ns";
const PHASES: [&str; 5] = ["launch", "open", "modex", "add_procs", "barrier"];
/// More rows or more figures of one kind than these would not be read.
const ROWS_MAX: usize = 40;
const SHEETS_MAX: usize = 4;

// The kinds of figure that are not named after a metric.
const DISTRIBUTION: &str = "distribution";
const BY_PHASE: &str = "phases";
const COSTS: &str = "costs";
const FAILURE_RATE: &str = "failure-rate";

/// The rows of one grid.
pub(super) struct View<'a> {
    scenario: &'a str,
    pub(super) grid: &'a Grid,
    pub(super) rows: &'a [Row],
    pub(super) x: Option<XAxis>,
}

/// The axis that plots run along: the numeric one with the most values.
pub(super) struct XAxis {
    pub(super) axis: usize,
    values: Vec<f64>,
    pub(super) dimension: Dimension,
    abscissa: Option<Abscissa>,
}

/// A metric's name, for people.
pub(super) fn title(metric: &str) -> String {
    metric.trim_end_matches("_ns").trim_end_matches("_bytes_per_s").replace('_', " ")
}

pub(super) fn last_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

/// The name of every figure that `grid` may have. Which of them it gets depends on its results.
pub(super) fn possible_names(grid: &Grid) -> Vec<String> {
    let mut kinds = metric_names();
    kinds.extend([DISTRIBUTION, BY_PHASE, COSTS, FAILURE_RATE].map(String::from));
    let sheets = |kind| (0..SHEETS_MAX).map(move |sheet| figure_name(grid, kind, sheet));
    kinds.iter().map(String::as_str).flat_map(sheets).collect()
}

fn figure_name(grid: &Grid, kind: &str, sheet: usize) -> String {
    let stem: String =
        grid.name.chars().take(60).map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    let suffix = if sheet == 0 { String::new() } else { format!("-{}", sheet + 1) };
    format!("{}-{kind}{suffix}", stem.trim_start_matches('-'))
}

impl XAxis {
    fn new(grid: &Grid) -> Option<Self> {
        let numeric =
            grid.axes.iter().enumerate().filter_map(|(place, axis)| Some((place, axis.numbers()?)));
        let (axis, (steps, unit)) =
            numeric.filter(|it| it.1.0.len() > 1).max_by_key(|it| it.1.0.len())?;
        let (divisor, dimension) = match unit {
            Unit::Time => (1e3, Dimension::Nanoseconds),
            Unit::Size => (1.0, Dimension::Bytes),
            Unit::Rate => (8.0, Dimension::BytesPerSecond),
            _ => (1.0, Dimension::Count),
        };
        let abscissa = match last_name(&grid.axes[axis].path) {
            "nodes" => Some(Abscissa::Nodes),
            "ranks" | "n" => Some(Abscissa::Ranks),
            _ => (unit == Unit::Size).then_some(Abscissa::Bytes),
        };
        Some(Self {
            axis,
            values: steps.into_iter().map(|it| it as f64 / divisor).collect(),
            dimension,
            abscissa,
        })
    }

    pub(super) fn at(&self, row: &Row) -> f64 {
        self.values[row.point.places[self.axis]]
    }

    fn is_job_size(&self) -> bool {
        matches!(self.abscissa, Some(Abscissa::Nodes | Abscissa::Ranks))
    }
}

impl<'a> View<'a> {
    pub(super) fn new(scenario: &'a str, grid: &'a Grid, rows: &'a [Row]) -> Self {
        Self { scenario, grid, rows, x: XAxis::new(grid) }
    }

    pub(super) fn title(&self) -> String {
        let Grid { name, about, .. } = self.grid;
        if about.is_empty() { name.clone() } else { format!("{name}: {about}") }
    }

    /// The first is the cost of a design.
    pub(super) fn metrics(&self) -> Vec<&'a str> {
        if !self.grid.plot.is_empty() {
            return self.grid.plot.iter().map(String::as_str).collect();
        }
        let has = |metric| self.rows.iter().any(|row| row.measured.median(metric) > Some(0.0));
        let mut metrics = vec![if has(LATENCY) { LATENCY } else { "program_time_ns" }];
        match self.x.as_ref().and_then(|x| x.abscissa) {
            Some(Abscissa::Bytes) => metrics.extend([BANDWIDTH].into_iter().filter(|it| has(it))),
            Some(_) => metrics.extend([INIT, "modex_bytes"].into_iter().filter(|it| has(it))),
            None if self.grid.axes.iter().any(|axis| axis.path.contains("startup")) => {
                metrics.push(INIT)
            }
            None => {}
        }
        metrics
    }

    /// What tells `row` from the others, leaving out one axis.
    fn name(&self, row: &Row, without: Option<usize>) -> String {
        let varied = self
            .grid
            .values(&row.point)
            .enumerate()
            .filter(|(place, it)| Some(*place) != without && it.0.values.len() > 1);
        let values = varied.map(|(_, (axis, value))| match Unit::read(value) {
            Some(_) => format!("{} {value}", last_name(&axis.path)),
            None => value.to_owned(),
        });
        let name =
            row.point.variant.clone().into_iter().chain(values).collect::<Vec<_>>().join(", ");
        if name.is_empty() { "simulated".into() } else { name }
    }

    /// The rows that differ only along `axis`.
    pub(super) fn lines_along(&self, axis: Option<usize>) -> Vec<(String, Vec<&'a Row>)> {
        let mut lines = Map::<_, Vec<_>>::default();
        self.rows.iter().for_each(|row| lines.entry(self.name(row, axis)).or_default().push(row));
        if let Some(x) = self.x.as_ref().filter(|x| Some(x.axis) == axis) {
            lines
                .values_mut()
                .for_each(|rows| rows.sort_by(|one, other| x.at(one).total_cmp(&x.at(other))));
        }
        lines.into_iter().collect()
    }

    fn figure(&self, kind: &str, sheet: usize, what: &str, caption: String, body: Body) -> Figure {
        Figure {
            name: figure_name(self.grid, kind, sheet),
            title: format!("{}: {what}", self.scenario),
            caption,
            body,
        }
    }

    pub(super) fn figures(
        &self,
        measured: Option<&Measurements>,
        overlaid: &mut bool,
    ) -> Vec<Figure> {
        let (metrics, mut figures) = (self.metrics(), Vec::new());
        let lines = self.lines_along(self.x.as_ref().map(|x| x.axis));
        for (sheet, lines) in lines.chunks(PALETTE.len()).take(SHEETS_MAX).enumerate() {
            for (x, metric) in
                self.x.iter().flat_map(|x| metrics.iter().map(move |metric| (x, metric)))
            {
                let timed = if x.is_job_size() { INIT } else { LATENCY };
                let mut measured = measured.map(Measurements::usable).unwrap_or_default();
                measured.retain(|it| Some(it.abscissa) == x.abscissa && *metric == timed);
                *overlaid |= !measured.is_empty();
                figures.push(self.curves(x, metric, (sheet, lines), &measured));
            }
            figures.extend(self.distribution(sheet, lines));
        }
        for (sheet, rows) in self.rows.chunks(ROWS_MAX).take(SHEETS_MAX).enumerate() {
            figures.extend(metrics.contains(&INIT).then(|| self.phases(sheet, rows)));
            figures.extend(
                (self.x.is_none() || self.grid.search > 0)
                    .then(|| self.costs(metrics[0], sheet, rows)),
            );
        }
        figures.extend((self.grid.search > 0).then(|| self.heat()));
        figures
    }

    fn curves(
        &self,
        x: &XAxis,
        metric: &str,
        (sheet, lines): (usize, &[(String, Vec<&Row>)]),
        measured: &[&measurements::Series],
    ) -> Figure {
        let kind = if x.is_job_size() { CurveKind::Scaling } else { CurveKind::Simulated };
        let datum = |row: &&Row| Datum {
            x: x.at(row),
            y: row.measured.spread(metric).map(|spread| spread.map(|it| it as f64)),
            is_suspect: row.measured.status != Status::Pass,
        };
        let mut series: Vec<_> = lines
            .iter()
            .map(|(name, rows)| Series {
                name: name.clone(),
                kind,
                data: rows.iter().map(datum).collect(),
            })
            .collect();
        series.extend(measured.iter().take(10).map(
            |measurements::Series { name, points, .. }| {
                Series {
                    name: format!("{name} measured").trim().into(),
                    kind: CurveKind::Measured,
                    data: points
                        .iter()
                        .map(|&(at, time)| Datum::at(at as f64, time.as_ps() as f64 / 1e3))
                        .collect(),
                }
            },
        ));
        let over = if metric == LATENCY { "the timings of" } else { "the runs of" };
        let mut caption = format!(
            "Medians. Bars span the 5th to the 95th percentile of {over} {} seeds, and exclude model error.",
            self.grid.seeds
        );
        if kind == CurveKind::Scaling {
            caption += " On log axes, a number by a curve is its local slope: 1 is linear, and 2 quadratic.";
        }
        if series.iter().flat_map(|it| &it.data).any(|it| it.is_suspect) {
            caption += " A cross is a point that failed, was cut short or is invalid.";
        }
        let path = &self.grid.axes[x.axis].path;
        let marks = self
            .crossings_of(metric, lines)
            .into_iter()
            .map(|(at, words, _)| (at, words))
            .collect();
        let body = Lines {
            x: (path.clone(), x.dimension),
            y: (title(metric), Dimension::of(metric)),
            series,
            marks,
        };
        self.figure(
            metric,
            sheet,
            &format!("{} by {}", title(metric), last_name(path)),
            caption,
            Body::Lines(body),
        )
    }

    /// At the smallest message, or else at the end of each line.
    fn distribution(&self, sheet: usize, lines: &[(String, Vec<&Row>)]) -> Option<Figure> {
        let by_size = self.x.as_ref().is_some_and(|x| x.dimension == Dimension::Bytes);
        let rows =
            lines.iter().filter_map(|(_, rows)| if by_size { rows.first() } else { rows.last() });
        let series = rows.filter(|row| !row.measured.latencies_ns.is_empty()).map(|row| Series {
            name: self.name(row, None),
            kind: CurveKind::Curve,
            data: row
                .measured
                .latencies_ns
                .iter()
                .zip(0..)
                .map(|(&ns, percent)| Datum::at(ns as f64, percent.into()))
                .collect(),
        });
        let series: Vec<_> = series.collect();
        let caption = format!(
            "All the program's timings over {} seeds. The spread excludes model error.",
            self.grid.seeds
        );
        let (x, y) = (
            ("latency".into(), Dimension::Nanoseconds),
            ("timings at or below".into(), Dimension::Percent),
        );
        (!series.is_empty()).then(|| {
            self.figure(
                DISTRIBUTION,
                sheet,
                "distribution of latency",
                caption,
                Body::Lines(Lines { x, y, series, marks: Vec::new() }),
            )
        })
    }

    fn phases(&self, sheet: usize, rows: &[Row]) -> Figure {
        let bar = |row: &Row| Bar {
            name: self.name(row, None),
            parts: PHASES
                .iter()
                .filter_map(|phase| row.measured.median(&format!("{phase}_time_ns")))
                .collect(),
            note: note(row, INIT),
        };
        let bars = Bars {
            x: ("time until MPI_Init returns".into(), Dimension::Nanoseconds),
            legend: PHASES.into(),
            rows: rows.iter().map(bar).collect(),
        };
        let caption = format!("The median of each phase over {} seeds.", self.grid.seeds);
        self.figure(BY_PHASE, sheet, "start-up by phase", caption, Body::Bars(bars))
    }

    fn costs(&self, metric: &str, sheet: usize, rows: &[Row]) -> Figure {
        let bar = |row: &Row| {
            let mut parts = vec![0.0; 3];
            let colour =
                [Status::Pass, Status::Fail].iter().position(|&it| it == row.measured.status);
            parts[colour.unwrap_or(2)] = row.measured.median(metric).unwrap_or(0.0);
            Bar { name: self.name(row, None), parts, note: note(row, metric) }
        };
        let mut rows: Vec<_> = rows.iter().collect();
        rows.sort_by_key(|row| row.measured.spread(metric).map_or(u64::MAX, |it| it[1]));
        let legend = vec!["no finding", "fails", "inconclusive"];
        let bars = Bars {
            x: (title(metric), Dimension::of(metric)),
            legend,
            rows: rows.into_iter().map(bar).collect(),
        };
        let Grid { seeds, search, .. } = self.grid;
        let caption = format!(
            "The cost is the median of {seeds} nominal runs, and excludes model error. {search} schedules were searched at each point."
        );
        self.figure(COSTS, sheet, "correctness against cost", caption, Body::Bars(bars))
    }

    fn heat(&self) -> Figure {
        let axis = self
            .x
            .as_ref()
            .map(|x| x.axis)
            .or_else(|| self.grid.axes.iter().rposition(|it| it.values.len() > 1));
        let (x, columns) = axis
            .map(|it| &self.grid.axes[it])
            .map_or((String::new(), vec!["failed".into()]), |it| {
                (it.path.clone(), it.values.clone())
            });
        let columns: Vec<String> = columns.into_iter().take(ROWS_MAX / 2).collect();
        let cells = |rows: &[&Row]| {
            let cell = |column| match rows
                .iter()
                .find(|row| axis.is_none_or(|axis| row.point.places[axis] == column))
                .map(|row| &row.measured)
            {
                Some(point) if matches!(point.status, Status::Pass | Status::Fail) => {
                    let rate = point.failure_rate();
                    Cell {
                        share: rate.map(|it| it.share()),
                        text: rate.map(|it| it.to_string()).unwrap_or_default(),
                    }
                }
                point => Cell { share: None, text: point.map_or("", |it| it.status.name()).into() },
            };
            (0..columns.len()).map(cell).collect()
        };
        let rows = self
            .lines_along(axis)
            .into_iter()
            .take(ROWS_MAX)
            .map(|(name, rows)| (name, cells(&rows)))
            .collect();
        let caption = format!(
            "The share of {} schedules that failed. It describes this search, not a real cluster.",
            self.grid.search
        );
        self.figure(FAILURE_RATE, 0, "failure rate", caption, Body::Heat(Heat { x, columns, rows }))
    }
}

fn note(Row { measured, .. }: &Row, metric: &str) -> String {
    let value = measured.median(metric).map(|it| Dimension::of(metric).show(it));
    let status = match (measured.status, measured.failure_rate()) {
        (Status::Pass, _) => None,
        (Status::Fail, Some(rate)) => Some(format!("{rate} fail")),
        (status, _) => Some(status.name().into()),
    };
    value.into_iter().chain(status).collect::<Vec<_>>().join(", ")
}
