//! The running totals of a search. They merge to the same result in any order.

use std::collections::{BTreeMap, BTreeSet};

use rankle_models::{Blame, Finding, FindingKind, Outcome, ProtocolPath, Verdict};
use rankle_sim_core::Digest;

/// Findings that agree in these are taken for one bug.
pub(crate) type Signature = (FindingKind, Blame, &'static str);

pub(crate) fn signature(finding: &Finding) -> Signature {
    (finding.kind, finding.blame, finding.function)
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Sightings {
    pub(crate) schedules: u64,
    pub(crate) first_seed: u64,
    /// The number of decisions, and the seed, of the simplest schedule.
    pub(crate) simplest: (usize, u64),
}

impl Sightings {
    fn merge(&mut self, other: Self) {
        self.schedules += other.schedules;
        self.first_seed = self.first_seed.min(other.first_seed);
        self.simplest = self.simplest.min(other.simplest);
    }
}

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) schedules: u64,
    pub(crate) failed: u64,
    pub(crate) inconclusive: u64,
    pub(crate) events: u64,
    pub(crate) digests: u64,
    pub(crate) groups: BTreeMap<Signature, Sightings>,
    /// The schedules with a finding of each kind.
    pub(crate) kinds: BTreeMap<FindingKind, u64>,
    /// The lowest seed that was cut short, and why.
    pub(crate) cut_short: Option<(u64, String)>,
    pub(crate) paths: BTreeSet<ProtocolPath>,
}

impl Tally {
    /// Counts a run. Seeds come in ascending order.
    pub(crate) fn add(&mut self, seed: u64, outcome: Outcome) {
        self.schedules += 1;
        self.events += outcome.events;
        let digest = Digest::default().with(seed).with(outcome.digest.into());
        self.digests = self.digests.wrapping_add(digest.into());
        self.paths.extend(&outcome.paths);
        for (place, finding) in outcome.findings.iter().enumerate() {
            let earlier = &outcome.findings[..place];
            if !earlier.iter().any(|other| other.kind == finding.kind) {
                *self.kinds.entry(finding.kind).or_default() += 1;
            }
            if !earlier.iter().any(|other| signature(other) == signature(finding)) {
                let simplest = (outcome.decisions.len(), seed);
                self.sight(
                    signature(finding),
                    Sightings { schedules: 1, first_seed: seed, simplest },
                );
            }
        }
        match outcome.verdict() {
            Verdict::Fail => self.failed += 1,
            Verdict::Inconclusive => {
                self.inconclusive += 1;
                self.cut_short =
                    self.cut_short.take().or(outcome.cut_short.map(|cause| (seed, cause)));
            }
            _ => {}
        }
    }

    fn sight(&mut self, signature: Signature, sightings: Sightings) {
        self.groups
            .entry(signature)
            .and_modify(|known| known.merge(sightings))
            .or_insert(sightings);
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.schedules += other.schedules;
        self.failed += other.failed;
        self.inconclusive += other.inconclusive;
        self.events += other.events;
        self.digests = self.digests.wrapping_add(other.digests);
        other
            .groups
            .into_iter()
            .for_each(|(signature, sightings)| self.sight(signature, sightings));
        other
            .kinds
            .into_iter()
            .for_each(|(kind, count)| *self.kinds.entry(kind).or_default() += count);
        self.cut_short = self.cut_short.take().into_iter().chain(other.cut_short).min();
        self.paths.extend(other.paths);
    }
}
