//! What is found at one point of a sweep.

use std::collections::BTreeSet;

use rankle_mpi::{Metrics, Obstacle, Outcome, Verdict};
use rankle_scenarios::{Grid, InternalError, LoadError, Scenario};
use rankle_sim_core::{Digest, Map, Time};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::statistics::percentile;
use crate::{Control, Error, Interrupts, Monitor, Rate, Search, Shrinking};

pub(super) const LATENCY: &str = "latency_ns";

/// The worst that happened at a point.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    #[default]
    Pass,
    Inconclusive,
    Fail,
    Invalid,
}

impl Status {
    fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Fail => Self::Fail,
            _ => Self::Inconclusive,
        }
    }

    pub(super) fn name(self) -> &'static str {
        ["pass", "inconclusive", "fail", "invalid"][self as usize]
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Measured {
    /// Of its scenario, which changes with any file that only this point names.
    pub(super) input: Digest,
    pub(super) status: Status,
    /// Why it is invalid, or its first finding, or what cut it short.
    pub(super) message: String,
    pub(super) findings: BTreeSet<String>,
    /// Ranks and nodes.
    pub(super) placement: Option<(u32, u32)>,
    pub(super) runs: Vec<Run>,
    /// Every percentile of the program's own timings, over all runs.
    pub(super) latencies_ns: Vec<u64>,
    /// Of its search: the schedules, and those that failed and that were inconclusive.
    pub(super) searched: Option<[u64; 3]>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Run {
    pub(super) status: Status,
    pub(super) digest: Digest,
    /// Empty unless every rank finished: the cost of a run that hung or aborted means nothing.
    pub(super) metrics: Map<String, u64>,
}

fn named(metrics: &Metrics, virtual_time: Time, events: u64) -> Map<String, u64> {
    let fields = serde_json::to_value(metrics).and_then(serde_json::from_value::<Map<String, u64>>);
    let whole = [("virtual_time_ns".to_owned(), virtual_time.as_ns())];
    whole
        .into_iter()
        .chain(fields.expect("every metric is a named whole number"))
        .chain([("events".to_owned(), events)])
        .collect()
}

pub(super) fn metric_names() -> Vec<String> {
    named(&Metrics::default(), Time::ZERO, 0).into_keys().collect()
}

pub(super) fn require_metrics(wanted: &[String]) -> Result<(), Error> {
    let names = metric_names();
    let unknown = wanted.iter().find(|name| !names.contains(name));
    unknown.map_or(Ok(()), |name| {
        Err(Error::Request(format!(
            "there is no metric {name:?}; choose from {}",
            names.join(", ")
        )))
    })
}

/// Ends a point's search with the sweep, and keeps its schedules off the sweep's progress bar.
struct WithoutProgress<'a>(&'a dyn Monitor);

impl Monitor for WithoutProgress<'_> {
    fn control(&self) -> Control {
        self.0.control()
    }

    fn interrupts(&self) -> Interrupts {
        self.0.interrupts()
    }
}

impl Measured {
    pub(super) fn input_of(scenario: &Result<Scenario, LoadError>) -> Digest {
        let text = scenario.as_ref().map_or_else(ToString::to_string, Scenario::to_ron);
        Digest::default().with_bytes(text.as_bytes())
    }

    pub(super) fn new(
        scenario: Result<Scenario, LoadError>,
        grid: &Grid,
        monitor: &dyn Monitor,
    ) -> Result<Self, Error> {
        let input = Self::input_of(&scenario);
        let scenario = match scenario {
            Ok(scenario) => scenario,
            Err(fault) => {
                let message = fault.to_string().lines().next().unwrap_or_default().to_owned();
                return Ok(Self { input, status: Status::Invalid, message, ..Self::default() });
            }
        };
        let placement = Some((scenario.cluster().ranks, scenario.cluster().nodes_in_use()));
        let (mut point, mut samples) = (Self { input, placement, ..Self::default() }, Vec::new());
        let seeds = (0..grid.seeds)
            .into_par_iter()
            .with_max_len(1)
            .filter(|_| monitor.control() == Control::Continue);
        let interrupt = &monitor.interrupts().schedules;
        let run =
            |seed: u32| (seed, scenario.run(|run| run.seed(seed.into()).interrupt(interrupt)));
        for (seed, outcome) in seeds.map(run).collect::<Vec<_>>() {
            InternalError::of(&scenario, seed.into(), &outcome).map_or(Ok(()), Err)?;
            point.note_obstacle(outcome.obstacle.zip(outcome.cut_short.clone()))?;
            point.add(&outcome, scenario.cluster().ranks, &mut samples);
        }
        samples.sort_unstable();
        point.latencies_ns = (0..=100)
            .filter_map(|percent| percentile(&samples, percent))
            .map(Time::as_ns)
            .collect();
        if grid.search > 0 {
            let search = Search { shrinking: Shrinking::Off, ..Search::new(grid.search) };
            let found = search.explore(&scenario, &WithoutProgress(monitor));
            found.internal_error.clone().map_or(Ok(()), Err)?;
            point.note_obstacle(found.obstacle.clone())?;
            point.searched = Some([found.schedules, found.failed, found.inconclusive]);
            point.findings.extend(found.groups.iter().map(|it| it.finding.kind.to_string()));
            let finding = found.groups.first().map(|it| &it.finding.message);
            point.note(found.verdict(), finding.or(found.cut_short.as_ref().map(|it| &it.1)));
        }
        Ok(point)
    }

    /// A limit of rankle's is this point's alone. What the host cannot run ends the sweep.
    fn note_obstacle(&mut self, obstacle: Option<(Obstacle, String)>) -> Result<(), Error> {
        match obstacle {
            Some((Obstacle::Host, cause)) => return Err(Error::Request(cause)),
            Some((Obstacle::Limit, cause)) => {
                (self.status, self.message) = (Status::Invalid, cause)
            }
            Some((Obstacle::Internal, _)) => unreachable!("an internal error has ended the sweep"),
            // These only make the point inconclusive.
            Some((Obstacle::Spin | Obstacle::Unsupported | Obstacle::Interrupted, _)) | None => {}
        }
        Ok(())
    }

    fn add(&mut self, outcome: &Outcome, ranks: u32, samples: &mut Vec<Time>) {
        let mut metrics = Map::default();
        if outcome.ranks_finished == ranks {
            metrics = named(&outcome.metrics, outcome.virtual_time, outcome.events);
            samples.extend(&outcome.samples);
        }
        self.runs.push(Run {
            status: Status::of(outcome.verdict()),
            digest: outcome.digest,
            metrics,
        });
        self.findings.extend(outcome.findings.iter().map(|it| it.kind.to_string()));
        self.note(
            outcome.verdict(),
            outcome.findings.first().map(|it| &it.message).or(outcome.cut_short.as_ref()),
        );
    }

    fn note(&mut self, verdict: Verdict, message: Option<&String>) {
        if Status::of(verdict) > self.status {
            (self.status, self.message) =
                (Status::of(verdict), message.cloned().unwrap_or_default());
        }
    }

    /// The 5th percentile, the median and the 95th: of the timings for latency, and else of the seeds.
    pub(super) fn spread(&self, metric: &str) -> Option<[u64; 3]> {
        if metric == LATENCY {
            return (self.latencies_ns.len() == 101)
                .then(|| [5, 50, 95].map(|percent| self.latencies_ns[percent]));
        }
        let mut values: Vec<_> =
            self.runs.iter().filter_map(|run| run.metrics.get(metric).copied()).collect();
        values.sort_unstable();
        Some([percentile(&values, 5)?, percentile(&values, 50)?, percentile(&values, 95)?])
    }

    pub(super) fn median(&self, metric: &str) -> Option<f64> {
        self.spread(metric).map(|it| it[1] as f64)
    }

    pub(super) fn failure_rate(&self) -> Option<Rate> {
        self.searched.map(|[schedules, failed, _]| Rate::new(failed, schedules))
    }
}
