//! The JSON documents. Scripts rely on these fields, so they may only be added to.

use std::borrow::Cow;
use std::collections::BTreeSet;

use rankle_analysis::{Distinct, Ending, Exploration, Rate, Suppressed};
use rankle_guests::job::Library;
use rankle_mpi::{Finding, Metrics, ModelVersion, Note, Outcome, Place, Verdict};
use rankle_scenarios::{Scenario, Suppression};
use rankle_sim_core::Digest;
use serde::Serialize;

use super::saved::Saved;
use super::text;

#[derive(Serialize)]
struct FindingFields<'a> {
    kind: &'static str,
    blame: &'static str,
    message: &'a str,
    places: Vec<PlaceFields<'a>>,
    suppress: Vec<Suppression>,
}

#[derive(Serialize)]
struct PlaceFields<'a> {
    rank: u32,
    what: &'static str,
    file: Cow<'a, str>,
    line: u64,
    function: Option<&'a str>,
}

#[derive(Serialize)]
struct SuppressionFields<'a> {
    suppression: &'a Suppression,
    #[serde(flatten)]
    matched: Suppressed,
}

impl<'a> From<&'a Finding> for FindingFields<'a> {
    fn from(finding: &'a Finding) -> Self {
        let places = finding.places.iter().map(|Place { rank, deed, source }| PlaceFields {
            rank: rank.0,
            what: deed,
            file: source.file.to_string_lossy(),
            line: source.line,
            function: source.function.as_deref(),
        });
        Self {
            kind: finding.kind.name(),
            blame: finding.blame.name(),
            message: &finding.message,
            places: places.collect(),
            suppress: Suppression::of(finding),
        }
    }
}

/// What was simulated.
#[derive(Serialize)]
struct Setting<'a> {
    scenario: &'a str,
    variant: Option<&'a str>,
    ranks: u32,
    nodes: u32,
    stack: String,
    library: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_of: Option<&'a str>,
    paths: Vec<String>,
    model: ModelVersion,
}

impl<'a> Setting<'a> {
    fn new(scenario: &'a Scenario, paths: &[impl ToString]) -> Self {
        Self {
            scenario: scenario.name(),
            variant: scenario.variant(),
            ranks: scenario.cluster().ranks,
            nodes: scenario.cluster().nodes_in_use(),
            stack: text::stack(scenario),
            library: scenario.library().map(Library::version_string),
            model_of: scenario.stack().release.as_deref().filter(|_| scenario.library().is_none()),
            paths: paths.iter().map(ToString::to_string).collect(),
            model: ModelVersion::CURRENT,
        }
    }
}

#[derive(Serialize)]
pub(super) struct Run<'a> {
    #[serde(flatten)]
    setting: Setting<'a>,
    pub(super) verdict: Verdict,
    digest: Digest,
    events: u64,
    virtual_time_ns: u64,
    metrics: &'a Metrics,
    findings: Vec<FindingFields<'a>>,
    notes: &'a [Note],
    /// Why the run was cut short, or how a replay diverged.
    pub(super) inconclusive_because: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) first_difference: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) recorded_model: Option<ModelVersion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stdout: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stderr: Option<Cow<'a, str>>,
}

impl<'a> Run<'a> {
    pub(super) fn new(scenario: &'a Scenario, outcome: &'a Outcome) -> Self {
        Self {
            setting: Setting::new(scenario, &outcome.paths),
            verdict: outcome.verdict(),
            digest: outcome.digest,
            events: outcome.events,
            virtual_time_ns: outcome.virtual_time.as_ns(),
            metrics: &outcome.metrics,
            findings: outcome.findings.iter().map(Into::into).collect(),
            notes: &outcome.notes,
            inconclusive_because: outcome.cut_short.as_deref(),
            first_difference: None,
            recorded_model: None,
            stdout: scenario.executable().map(|_| String::from_utf8_lossy(&outcome.output.stdout)),
            stderr: scenario.executable().map(|_| String::from_utf8_lossy(&outcome.output.stderr)),
        }
    }
}

#[derive(Serialize)]
struct Group<'a> {
    #[serde(flatten)]
    finding: FindingFields<'a>,
    count: u64,
    rate_interval: [f64; 2],
    first_seed: u64,
    replay: Option<String>,
    program: Option<String>,
    output: Option<String>,
    decisions: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<CauseFields<'a>>,
}

#[derive(Serialize)]
struct CauseFields<'a> {
    traits: &'a Option<BTreeSet<String>>,
    programs: u64,
    confirmed: bool,
}

#[derive(Serialize)]
struct ProbeFields {
    name: &'static str,
    schedules: u64,
}

#[derive(Serialize)]
pub(super) struct Explore<'a> {
    #[serde(flatten)]
    setting: Setting<'a>,
    verdict: Verdict,
    digest: Digest,
    events: u64,
    schedules: u64,
    failed: u64,
    inconclusive: u64,
    stopped: u64,
    failure_rate: f64,
    failure_rate_interval: [f64; 2],
    ending: Ending,
    interleavings: u64,
    interleavings_estimated: bool,
    probes: Vec<ProbeFields>,
    findings: Vec<Group<'a>>,
    suppressions: Vec<SuppressionFields<'a>>,
    notes: &'a [Note],
    inconclusive_because: Option<&'a str>,
}

impl<'a> Explore<'a> {
    /// `replays` are the files of the groups, in order, if they were saved.
    pub(super) fn new(
        scenario: &'a Scenario,
        exploration: &'a Exploration,
        replays: &[Saved],
    ) -> Self {
        let findings = exploration.groups.iter().enumerate().map(|(index, group)| Group {
            finding: (&group.finding).into(),
            count: group.count,
            rate_interval: Rate::new(group.count, exploration.schedules).interval(),
            first_seed: group.first_seed,
            replay: replays.get(index).map(|saved| saved.replay.display().to_string()),
            program: replays
                .get(index)
                .and_then(|saved| Some(saved.program.as_ref()?.display().to_string())),
            output: replays
                .get(index)
                .and_then(|saved| Some(saved.output.as_ref()?.display().to_string())),
            decisions: group.recording.decisions.len(),
            cause: group.cause.as_ref().map(|it| CauseFields {
                traits: &it.traits,
                programs: it.programs,
                confirmed: it.doubt.is_none(),
            }),
        });
        let (Distinct::Exactly(interleavings) | Distinct::About(interleavings)) =
            exploration.interleavings;
        let probes = exploration
            .probes
            .iter()
            .map(|&(probe, schedules)| ProbeFields { name: probe.name(), schedules });
        Self {
            setting: Setting {
                model: exploration.model,
                ..Setting::new(scenario, &exploration.paths)
            },
            verdict: exploration.verdict(),
            digest: exploration.digest,
            events: exploration.events,
            schedules: exploration.schedules,
            failed: exploration.failed,
            inconclusive: exploration.inconclusive,
            stopped: exploration.stopped,
            failure_rate: exploration.failure_rate().share(),
            failure_rate_interval: exploration.failure_rate().interval(),
            ending: exploration.ending,
            interleavings,
            interleavings_estimated: matches!(exploration.interleavings, Distinct::About(_)),
            probes: probes.collect(),
            findings: findings.collect(),
            suppressions: Vec::from_iter(exploration.suppressed.iter().map(
                |(suppression, matched)| SuppressionFields { suppression, matched: *matched },
            )),
            notes: &exploration.notes,
            inconclusive_because: exploration.cut_short.as_ref().map(|(_, cause)| cause.as_str()),
        }
    }
}
