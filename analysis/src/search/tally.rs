//! The running totals of a search. They merge to the same result in any order, and their size does
//! not grow with the number of schedules.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use rankle_mpi::{
    Blame, Finding, FindingKind, Note, NoteKind, Obstacle, Outcome, ProtocolPath, Verdict,
};
use rankle_scenarios::InternalError;
use rankle_sim_core::{Decision, Digest};
use serde::{Deserialize, Serialize};

use super::causes::Cases;
use super::distinct::Sketch;

/// Shrinking can end in a poor local minimum, so it starts from a few schedules.
const EXAMPLES_MAX: usize = 3;

/// Findings that agree in these are taken for one bug.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Signature(FindingKind, Blame, Cow<'static, str>);

impl Signature {
    pub(super) fn kind(&self) -> FindingKind {
        self.0
    }

    pub(super) fn of(finding: &Finding) -> Self {
        Self(finding.kind, finding.blame, finding.function.into())
    }

    pub(super) fn find<'a>(&self, outcome: &'a Outcome) -> Option<&'a Finding> {
        outcome.findings.iter().find(|finding| Self::of(finding) == *self)
    }
}

/// Which run of a search: its place in the order, and its seed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Trial {
    pub(super) ordinal: u64,
    pub(super) seed: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Occurrences {
    pub(super) signature: Signature,
    pub(super) schedules: u64,
    pub(super) first: Trial,
    /// The schedules with the fewest decisions.
    pub(super) examples: Vec<(Trial, Vec<Decision>)>,
    /// One of the runs itself, with its seed, for when there is no time to make another.
    #[serde(skip)]
    pub(super) sample_run: Option<(u64, Outcome)>,
}

/// How much one suppression has matched.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Suppressed {
    /// How many findings.
    pub findings: u64,
    /// In how many schedules.
    pub schedules: u64,
}

impl AddAssign for Suppressed {
    fn add_assign(&mut self, more: Self) {
        self.findings += more.findings;
        self.schedules += more.schedules;
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tally {
    pub(super) schedules: u64,
    pub(super) failed: u64,
    pub(super) inconclusive: u64,
    pub(super) events: u64,
    pub(super) digests: u64,
    pub(super) interleavings: Sketch,
    /// In order of signature.
    pub(super) groups: Vec<Occurrences>,
    /// The generated C programs that failed.
    #[serde(default, skip_serializing_if = "Cases::is_empty")]
    pub(super) cases: Cases,
    /// The schedules with a finding of each kind, and those that reached each probe.
    pub(super) kinds: BTreeMap<FindingKind, u64>,
    pub(super) probes: BTreeMap<Cow<'static, str>, u64>,
    /// By the number of the suppression.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) suppressed: BTreeMap<usize, Suppressed>,
    /// The first run with a note of each kind.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) notes: BTreeMap<NoteKind, (Trial, Note)>,
    /// The first run that was cut short, and why.
    pub(super) cut_short: Option<(Trial, String)>,
    /// The first run that met an obstacle, which ends the search.
    pub(super) obstacle: Option<(Trial, Obstacle, String)>,
    /// The first run that broke an invariant of rankle's, which ends the search too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) internal_error: Option<(Trial, InternalError)>,
    pub(super) paths: BTreeSet<String>,
    /// How many runs were interrupted before they had a finding. They count for nothing else.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(super) stopped: u64,
    /// The totals of the nominal schedule alone, if it had a finding or was cut short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) nominal: Option<Box<Self>>,
    /// Saves putting the same paths into words for every run.
    #[serde(skip)]
    paths_worded: Vec<ProtocolPath>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Tally {
    pub(super) fn add(&mut self, trial: Trial, outcome: &Outcome) {
        if outcome.was_interrupted() && outcome.findings.is_empty() {
            self.stopped += 1;
            return;
        }
        self.schedules += 1;
        self.events += outcome.events;
        let digest = Digest::default().with(trial.seed).with(outcome.digest.into());
        self.digests = self.digests.wrapping_add(digest.into());
        self.interleavings.add(outcome.interleaving.into());
        outcome.probes.iter().for_each(|it| *self.probes.entry(it.name().into()).or_default() += 1);
        for path in &outcome.paths {
            if !self.paths_worded.contains(path) {
                self.paths_worded.push(*path);
                self.paths.insert(path.to_string());
            }
        }
        for (place, finding) in outcome.findings.iter().enumerate() {
            let (earlier, signature) = (&outcome.findings[..place], Signature::of(finding));
            if !earlier.iter().any(|other| other.kind == finding.kind) {
                *self.kinds.entry(finding.kind).or_default() += 1;
            }
            if !earlier.iter().any(|other| Signature::of(other) == signature) {
                let group = self.group(signature, trial);
                group.add(1, trial, [(trial, &outcome.decisions[..])]);
                group.sample_run.get_or_insert_with(|| (trial.seed, outcome.clone()));
            }
        }
        for (&number, &findings) in &outcome.suppressed {
            *self.suppressed.entry(number).or_default() += Suppressed { findings, schedules: 1 };
        }
        outcome.notes.iter().for_each(|note| self.keep_note(trial, note));
        let obstacle = outcome.obstacle.filter(|_| !outcome.was_interrupted());
        self.note_obstacle(
            obstacle.zip(outcome.cut_short.clone()).map(|(it, cause)| (trial, it, cause)),
        );
        match outcome.verdict() {
            Verdict::Fail => self.failed += 1,
            Verdict::Inconclusive => {
                self.inconclusive += 1;
                self.note_cut_short(outcome.cut_short.clone().map(|cause| (trial, cause)));
            }
            verdict => assert_eq!(verdict, Verdict::Pass),
        }
    }

    /// Counts the nominal schedule too, if it shows something that no seed has.
    pub(super) fn with_nominal(mut self) -> Self {
        let Some(nominal) = self.nominal.take() else { return self };
        let is_new =
            |group: &Occurrences| self.groups.iter().all(|it| it.signature != group.signature);
        let has_passed = |it: &Self| it.failed + it.inconclusive + it.stopped == 0;
        let is_informative = nominal.groups.iter().any(is_new)
            || nominal.suppressed.keys().any(|number| !self.suppressed.contains_key(number))
            || self.failed + self.inconclusive == 0 && !has_passed(&nominal);
        if is_informative { self.merge(*nominal) } else { self }
    }

    /// Counts its failures as inconclusive, because none came again.
    pub(super) fn count_failures_as_inconclusive(&mut self, why: &str) {
        self.inconclusive += std::mem::take(&mut self.failed);
        self.kinds.clear();
        let first = self.groups.iter().map(|it| (it.first, it.signature.0)).min();
        self.note_cut_short(first.map(|(trial, kind)| {
            (
                trial,
                format!("there was a {kind} that did not come again on the same schedule, {why}"),
            )
        }));
    }

    fn group(&mut self, signature: Signature, first: Trial) -> &mut Occurrences {
        let place = self.groups.binary_search_by(|it| it.signature.cmp(&signature));
        let place = place.unwrap_or_else(|place| {
            let new = Occurrences {
                signature,
                schedules: 0,
                first,
                examples: Vec::new(),
                sample_run: None,
            };
            self.groups.insert(place, new);
            place
        });
        &mut self.groups[place]
    }

    fn keep_note(&mut self, trial: Trial, note: &Note) {
        if self.notes.get(&note.kind).is_none_or(|first| trial < first.0) {
            self.notes.insert(note.kind, (trial, note.clone()));
        }
    }

    fn note_cut_short(&mut self, other: Option<(Trial, String)>) {
        self.cut_short = self.cut_short.take().into_iter().chain(other).min();
    }

    fn note_obstacle(&mut self, other: Option<(Trial, Obstacle, String)>) {
        self.obstacle = self.obstacle.take().into_iter().chain(other).min();
    }

    pub(super) fn note_internal_error(&mut self, other: Option<(Trial, InternalError)>) {
        self.internal_error = self.internal_error.take().into_iter().chain(other).min();
    }

    pub(super) fn merge(mut self, other: Self) -> Self {
        self.schedules += other.schedules;
        self.failed += other.failed;
        self.inconclusive += other.inconclusive;
        self.events += other.events;
        self.digests = self.digests.wrapping_add(other.digests);
        self.interleavings.merge(other.interleavings);
        for Occurrences { signature, schedules, first, examples, sample_run } in other.groups {
            let examples = examples.iter().map(|(trial, decisions)| (*trial, &decisions[..]));
            let group = self.group(signature, first);
            group.add(schedules, first, examples);
            group.sample_run = group.sample_run.take().or(sample_run);
        }
        other.cases.0.into_iter().for_each(|case| self.cases.add(case));
        other.kinds.into_iter().for_each(|(kind, n)| *self.kinds.entry(kind).or_default() += n);
        other.probes.into_iter().for_each(|(name, n)| *self.probes.entry(name).or_default() += n);
        other
            .suppressed
            .into_iter()
            .for_each(|(number, n)| *self.suppressed.entry(number).or_default() += n);
        other.notes.values().for_each(|(trial, note)| self.keep_note(*trial, note));
        self.note_cut_short(other.cut_short);
        self.note_obstacle(other.obstacle);
        self.note_internal_error(other.internal_error);
        self.paths.extend(other.paths);
        self.stopped += other.stopped;
        self.nominal = self.nominal.or(other.nominal);
        self
    }
}

impl Occurrences {
    fn add<'a>(
        &mut self,
        schedules: u64,
        first: Trial,
        examples: impl IntoIterator<Item = (Trial, &'a [Decision])>,
    ) {
        self.schedules += schedules;
        self.first = self.first.min(first);
        for (trial, decisions) in examples {
            let place =
                self.examples.partition_point(|it| (it.1.len(), it.0) < (decisions.len(), trial));
            if place < EXAMPLES_MAX {
                self.examples.truncate(EXAMPLES_MAX - 1);
                self.examples.insert(place, (trial, decisions.to_vec()));
            }
        }
    }
}
