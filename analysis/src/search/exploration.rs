//! What a search comes to.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rankle_mpi::{
    Finding, FindingKind, ModelVersion, Note, Obstacle, Outcome, Output, Probe, Verdict,
};
use rankle_scenarios::{Expect, InternalError, Recording, Suppression};
use rankle_sim_core::{Digest, Interrupt};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::causes::Cases;
use super::shrink::{Failure, Shrinker};
use super::tally::{Occurrences, Signature, Tally};
use super::{Cause, Distinct, Monitor, Search, Shrinking, Subject, Suppressed, causes};
use crate::replay::traced_run;
use crate::{Rate, Story};

/// The findings of one kind and blame, at one MPI function.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FindingGroup {
    /// The finding as `recording` has it.
    pub finding: Finding,
    /// How many schedules had one.
    pub count: u64,
    /// The seed of the first that had one.
    pub first_seed: u64,
    /// The smallest schedule that is known to have one.
    pub recording: Recording,
    /// What a C program wrote under that schedule.
    pub output: Output,
    /// Of programs that were generated for an `mpicc`: what those of the group have in common.
    pub cause: Option<Cause>,
    /// Told during the search, unless that wanted only rates and ran to its end.
    story: Option<Story>,
}

/// Why a search ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Ending {
    /// It ran every seed, or every schedule within its bound.
    Finished,
    /// It was to stop at the first failure.
    FirstFailure,
    /// Its monitor ended it, or its number of schedules did not cover its bound.
    Unfinished,
}

/// The result of a search.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Exploration {
    /// The version of the model that its totals are of. Its recordings are of the current one.
    pub model: ModelVersion,
    /// Why it ended.
    pub ending: Ending,
    /// How many schedules ran.
    pub schedules: u64,
    /// How many had a finding.
    pub failed: u64,
    /// How many had none, but ran out of budget.
    pub inconclusive: u64,
    /// How many were stopped in progress, and are not among `schedules`.
    pub stopped: u64,
    /// How many different orders of calls and memory effects they had.
    pub interleavings: Distinct,
    /// The events of them all.
    pub events: u64,
    /// The digests of them all, combined.
    pub digest: Digest,
    /// The findings, by kind.
    pub groups: Vec<FindingGroup>,
    /// How many generated programs failed and have no known cause, because shrinking was stopped or
    /// they did not fail again.
    pub left_out: u64,
    /// Each of the scenario's suppressions, with what it has matched.
    pub suppressed: Vec<(Suppression, Suppressed)>,
    /// The first note of each kind.
    pub notes: Vec<Note>,
    /// The first inconclusive seed, and what cut it short.
    pub cut_short: Option<(u64, String)>,
    /// What kept it from going on, and how, if anything did.
    pub obstacle: Option<(Obstacle, String)>,
    /// The first invariant of rankle's that a run broke. If there is one, nothing else here counts.
    pub internal_error: Option<InternalError>,
    /// The protocol paths that any schedule took.
    pub paths: Vec<String>,
    /// The stack's probes, each with the number of schedules that reached it.
    pub probes: Vec<(Probe, u64)>,
    kinds: BTreeMap<FindingKind, u64>,
}

impl FindingGroup {
    /// Those of one signature, of which there are none if the finding does not come again, and the number
    /// of generated programs that they leave out.
    fn all(
        occurrences: &Occurrences,
        cases: &Cases,
        subject: Subject<'_>,
        search: &Search,
        monitor: &dyn Monitor,
    ) -> Result<(Vec<Self>, u64), InternalError> {
        let (interrupts, signature, shrinking) =
            (monitor.interrupts(), &occurrences.signature, search.shrinking);
        let shrinker = Shrinker {
            signature,
            monitor,
            interrupt: &interrupts.shrinking,
            internal_error: OnceCell::new(),
        };
        let (mut groups, mut left_out) = (Vec::new(), 0);
        if let Some(generator) =
            subject.c_generator().filter(|_| shrinking == Shrinking::On && !cases.is_empty())
        {
            if cases.0.iter().all(|case| case.signature != *signature) {
                // It only ever follows from another finding.
                return Ok((groups, 0));
            }
            (groups, left_out) = causes::groups(cases, generator, search.method, &shrinker);
        }
        if groups.is_empty() {
            groups.extend(Self::shrunk(occurrences, subject, shrinking, &shrinker));
        }
        shrinker.internal_error.into_inner().map_or(Ok(()), Err)?;
        if shrinking == Shrinking::On || interrupts.schedules.is_raised() {
            for group in &mut groups {
                group.story = Some(group.explain(&interrupts.story)?);
            }
        }
        Ok((groups, left_out))
    }

    /// One that `failure` stands for.
    pub(super) fn of(failure: Failure, signature: &Signature, count: u64, first_seed: u64) -> Self {
        let Failure { scenario, seed, outcome } = failure;
        Self {
            finding: signature.find(&outcome).expect("a failure has its finding").clone(),
            count,
            first_seed,
            recording: Recording::new(&scenario, seed, &outcome),
            output: outcome.output,
            cause: None,
            story: None,
        }
    }

    fn shrunk(
        occurrences: &Occurrences,
        subject: Subject<'_>,
        shrinking: Shrinking,
        shrinker: &Shrinker<'_>,
    ) -> Option<Self> {
        let mut failures = occurrences.examples.iter().filter_map(|(trial, schedule)| {
            shrinker.reproduce(&subject.scenario(trial.seed), trial.seed, schedule)
        });
        let sample_run =
            || occurrences.sample_run.clone().filter(|_| shrinker.interrupt.is_raised());
        let mut best = failures.next().or_else(|| sample_run().map(|it| as_it_ran(subject, it)))?;
        if shrinking == Shrinking::On {
            let size = |failure: &Failure| failure.outcome.decisions.len();
            best = shrinker.schedule(best);
            while size(&best) > 1
                && let Some(other) = failures.next()
            {
                best = std::cmp::min_by_key(best, shrinker.schedule(other), size);
            }
            if let Subject::Generated(generator, _) = subject {
                best = shrinker.program(generator, best.seed / subject.seeds_per_program(), best).0;
            }
            best = shrinker.try_other_seeds(best);
        }
        Some(Self::of(best, &occurrences.signature, occurrences.schedules, occurrences.first.seed))
    }

    /// How the finding came about. After a search without shrinking, this replays its schedule.
    pub fn story(&self) -> Story {
        let told = self.story.clone().map_or_else(|| self.explain(&Interrupt::default()), Ok);
        told.map_err(|error| error.cause).expect("a trace changes nothing about a run")
    }

    fn explain(&self, interrupt: &Interrupt) -> Result<Story, InternalError> {
        let outcome = traced_run(&self.recording, &self.recording.scenario, interrupt);
        InternalError::of(&self.recording.scenario, self.recording.seed, &outcome)
            .map_or(Ok(()), Err)?;
        let traced =
            outcome.findings.iter().find(|finding| finding.message == self.finding.message);
        Ok(Story::new(traced.unwrap_or(&self.finding), &outcome))
    }
}

/// A run that was interrupted after its finding replays only as far as it went.
fn as_it_ran(subject: Subject<'_>, (seed, outcome): (u64, Outcome)) -> Failure {
    let whole = subject.scenario(seed);
    let scenario =
        if outcome.was_interrupted() { whole.with_event_limit(outcome.events) } else { whole };
    Failure { scenario, seed, outcome }
}

impl Exploration {
    pub(super) fn new(
        tally: Tally,
        model: ModelVersion,
        ending: Ending,
        subject: Subject<'_>,
        search: &Search,
        monitor: &dyn Monitor,
    ) -> Self {
        let mut tally = tally.with_nominal();
        // Each try might wait out the spin limit.
        let shrinking = if tally.obstacle.is_some() { Shrinking::Off } else { search.shrinking };
        let search = &Search { shrinking, ..*search };
        let groups: Result<Vec<_>, _> = match tally.internal_error.take() {
            Some((_, error)) => Err(error),
            None => {
                let groups = tally.groups.par_iter();
                let groups = groups
                    .with_max_len(1)
                    .map(|it| FindingGroup::all(it, &tally.cases, subject, search, monitor));
                // Collected twice, so that the error is the first in order and not the first in time.
                groups.collect::<Vec<_>>().into_iter().collect()
            }
        };
        let (groups, internal_error) =
            groups.map_or_else(|error| (Vec::new(), Some(error)), |groups| (groups, None));
        let left_out = groups.iter().map(|it| it.1).sum();
        let groups = Vec::from_iter(groups.into_iter().flat_map(|it| it.0));
        if groups.is_empty() && internal_error.is_none() {
            tally.count_failures_as_inconclusive(if model == ModelVersion::CURRENT {
                "so the program is nondeterministic"
            } else {
                "perhaps because the model has changed"
            });
        }
        let reached = |probe: Probe| (probe, tally.probes.get(probe.name()).copied().unwrap_or(0));
        let matched = |number| tally.suppressed.get(&number).copied().unwrap_or_default();
        let suppressed = subject.base().suppressions().iter().cloned().zip((0..).map(matched));
        Self {
            suppressed: suppressed.collect(),
            model,
            ending,
            schedules: tally.schedules,
            failed: tally.failed,
            inconclusive: tally.inconclusive,
            stopped: tally.stopped,
            interleavings: tally.interleavings.count(tally.schedules),
            events: tally.events,
            digest: Digest::default().with(tally.digests),
            groups,
            left_out,
            notes: tally.notes.into_values().map(|(_, note)| note).collect(),
            probes: subject.base().probes().into_iter().map(reached).collect(),
            cut_short: tally.cut_short.map(|(trial, cause)| (trial.seed, cause)),
            obstacle: tally.obstacle.map(|(_, obstacle, cause)| (obstacle, cause)),
            internal_error,
            paths: tally.paths.into_iter().collect(),
            kinds: tally.kinds,
        }
    }

    /// The worst verdict of any schedule. A search of none, or an unfinished one, is inconclusive.
    pub fn verdict(&self) -> Verdict {
        match (self.failed, self.inconclusive) {
            _ if self.internal_error.is_some() => Verdict::Inconclusive,
            (0, 0) if self.schedules > 0 && self.ending == Ending::Finished => Verdict::Pass,
            (0, _) => Verdict::Inconclusive,
            _ => Verdict::Fail,
        }
    }

    /// The share of its schedules that failed. It describes the search, and no real cluster.
    pub fn failure_rate(&self) -> Rate {
        Rate::new(self.failed, self.schedules)
    }

    /// How many schedules had a finding of `kind`.
    pub fn count(&self, kind: FindingKind) -> u64 {
        self.kinds.get(&kind).copied().unwrap_or(0)
    }

    /// Whether it is what `expect` says.
    pub fn meets(&self, expect: Expect) -> bool {
        match expect {
            _ if self.internal_error.is_some() => false,
            Expect::Finds(kind) => self.count(kind) > 0,
            Expect::Always(kind) => self.count(kind) == self.schedules.max(1),
            _ => self.verdict() == Verdict::Pass,
        }
    }
}
