//! One curve of measurements, and how the curves of a file are joined and named.

use std::collections::BTreeMap;

use rankle_sim_core::Time;

/// Two tables that differ by more than this factor at most of their sizes measured different things.
const REPEAT_RATIO_MAX: f64 = 1.25;

/// What the measurements vary.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Abscissa {
    Bytes,
    Nodes,
    Ranks,
}

/// What a latency is of, numbered as the study `put-latency` does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Put,
    Get,
    /// Half a round trip.
    Send,
}

/// Why a table cannot be fitted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unusable {
    #[error(
        "it is from {0:?}, and of OSU's benchmarks, only osu_put_latency, osu_get_latency, osu_latency and osu_init can be fitted"
    )]
    OsuBenchmark(String),
    #[error(
        "it is from {0}, and of Intel's benchmarks, only PingPong and IMB-RMA's Unidir_put and Unidir_get can be fitted"
    )]
    IntelBenchmark(String),
    #[error(
        "it was synchronised by {0}, and only MPI_Win_flush can be fitted; run the benchmark with `-s flush`"
    )]
    Synchronization(String),
    #[error("its window is from {0}, which cannot be fitted; run the benchmark with `-w allocate`")]
    Window(String),
    #[error(
        "it is from IMB-EXT, which synchronises by MPI_Win_fence, and only MPI_Win_flush can be fitted; run IMB-RMA"
    )]
    IntelFence,
    #[error(
        "only `MODE: NON-AGGREGATE` times one transfer and its flush, and this table is not marked so"
    )]
    Aggregate,
    #[error("{0} processes took part, and only a single pair can be fitted")]
    Processes(String),
    #[error("its operation is {0:?}, and only put, get and send can be fitted")]
    Operation(String),
    #[error("{0:?} and {1:?} could each be what was varied; remove or rename one")]
    TwoAbscissas(String, String),
    #[error("no column is a time with its unit in its name, such as `latency_us` or `seconds`")]
    NoTime,
    #[error(
        "no column's name says that it is of bytes, nodes or ranks, as `Size (KiB)` and `nodes` do"
    )]
    NoAbscissa,
    #[error("its columns are neither sizes nor times")]
    NoColumns,
}

impl Unusable {
    /// How far such a table is from one that can be fitted.
    pub(super) fn distance(&self) -> u8 {
        match self {
            Self::NoColumns => 3,
            Self::NoTime | Self::NoAbscissa => 2,
            Self::OsuBenchmark(_) | Self::IntelBenchmark(_) => 1,
            _ => 0,
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Series {
    /// Those of its labels that tell it from the file's other series.
    pub(crate) name: String,
    /// All that the file says it is of.
    pub(super) labels: Vec<String>,
    /// Where its table begins.
    pub(crate) line: usize,
    /// The name of its column of times.
    pub(crate) column: String,
    pub(crate) abscissa: Abscissa,
    pub(crate) ranks_per_node: Option<u32>,
    pub(super) operation: Result<Operation, Unusable>,
    /// Once concluded: in order of the abscissa, with the median of any repeats.
    pub(crate) points: Vec<(u64, Time)>,
}

impl Series {
    fn is_labelled_like(&self, other: &Self) -> bool {
        (&self.labels, self.abscissa, &self.operation)
            == (&other.labels, other.abscissa, &other.operation)
    }

    fn agrees_with(&self, other: &Self) -> bool {
        let (mut near, mut far) = (0, 0);
        for (at, time) in &other.points {
            let Ok(place) = self.points.binary_search_by_key(at, |it| it.0) else { continue };
            let ratio = time.as_ps() as f64 / self.points[place].1.as_ps() as f64;
            if ratio.max(1.0 / ratio) <= REPEAT_RATIO_MAX { near += 1 } else { far += 1 }
        }
        far == 0 || near > far
    }

    fn take_medians(&mut self) {
        self.points.sort_unstable();
        let repeats = self.points.chunk_by(|one, other| one.0 == other.0);
        self.points = repeats.map(|repeats| repeats[repeats.len() / 2]).collect();
    }
}

/// Joins the series that repeat or continue each other, and names them all.
pub(super) fn conclude(found: Vec<Series>) -> Vec<Series> {
    let mut all: Vec<Series> = Vec::new();
    for mut series in found {
        series.points.sort_unstable();
        match all.iter_mut().find(|it| it.is_labelled_like(&series) && it.agrees_with(&series)) {
            Some(earlier) => {
                earlier.points.append(&mut series.points);
                earlier.points.sort();
            }
            None => all.push(series),
        }
    }
    all.iter_mut().for_each(Series::take_medians);
    let (mut fit, mut unfit): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|it| it.operation.is_ok());
    name(&mut fit);
    name(&mut unfit);
    fit.into_iter().chain(unfit).collect()
}

fn name(all: &mut [Series]) {
    let mut shared = all.first().map(|it| it.labels.clone()).unwrap_or_default();
    shared.retain(|label| all.iter().all(|it| it.labels.contains(label)));
    let mut uses = BTreeMap::<String, usize>::new();
    for series in all.iter_mut() {
        let own = series.labels.iter().filter(|label| !shared.contains(label));
        series.name = own.map(String::as_str).collect::<Vec<_>>().join(" ");
        *uses.entry(series.name.clone()).or_default() += 1;
    }
    if let [_, _, ..] = all {
        for series in all.iter_mut().filter(|it| it.name.is_empty() || uses[&it.name] > 1) {
            series.name = format!("{} line {}", series.name, series.line).trim().to_owned();
        }
    }
}
