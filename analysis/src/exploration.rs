//! What a search comes to.

use std::collections::BTreeMap;

use rankle_models::{Finding, FindingKind, Outcome, ProtocolPath, Verdict};
use rankle_scenarios::{Expect, Recording, Scenario};
use rankle_sim_core::Digest;

use crate::tally::{Tally, signature};

/// The findings of one kind and blame, at one MPI function.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FindingGroup {
    /// The finding as `recording` has it.
    pub finding: Finding,
    /// How many schedules had one.
    pub count: u64,
    /// The lowest seed that had one.
    pub first_seed: u64,
    /// The schedule, of those, with the fewest decisions.
    pub recording: Recording,
}

/// The result of a search.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Exploration {
    /// How many schedules ran.
    pub schedules: u64,
    /// How many had a finding.
    pub failed: u64,
    /// How many had none, but ran out of budget.
    pub inconclusive: u64,
    /// The events of them all.
    pub events: u64,
    /// The digests of them all, combined.
    pub digest: Digest,
    /// The findings, by kind.
    pub groups: Vec<FindingGroup>,
    /// The lowest inconclusive seed, and what cut it short.
    pub cut_short: Option<(u64, String)>,
    /// The protocol paths that any schedule took.
    pub paths: Vec<ProtocolPath>,
    kinds: BTreeMap<FindingKind, u64>,
}

impl Exploration {
    /// A search keeps only seeds, so `rerun` runs the few again whose schedules are wanted.
    pub(crate) fn new(tally: Tally, rerun: impl Fn(u64) -> (Scenario, Outcome)) -> Self {
        let groups = tally.groups.into_iter().filter_map(|(wanted, sightings)| {
            let (_, seed) = sightings.simplest;
            let (scenario, outcome) = rerun(seed);
            Some(FindingGroup {
                finding: outcome
                    .findings
                    .iter()
                    .find(|finding| signature(finding) == wanted)?
                    .clone(),
                count: sightings.schedules,
                first_seed: sightings.first_seed,
                recording: Recording::new(&scenario, seed, &outcome),
            })
        });
        Self {
            schedules: tally.schedules,
            failed: tally.failed,
            inconclusive: tally.inconclusive,
            events: tally.events,
            digest: Digest::default().with(tally.digests),
            groups: groups.collect(),
            cut_short: tally.cut_short,
            paths: tally.paths.into_iter().collect(),
            kinds: tally.kinds,
        }
    }

    /// The worst verdict of any schedule. A search of none is inconclusive.
    pub fn verdict(&self) -> Verdict {
        match (self.failed, self.inconclusive) {
            (0, 0) if self.schedules > 0 => Verdict::Pass,
            (0, _) => Verdict::Inconclusive,
            _ => Verdict::Fail,
        }
    }

    /// How many schedules had a finding of `kind`.
    pub fn count(&self, kind: FindingKind) -> u64 {
        self.kinds.get(&kind).copied().unwrap_or(0)
    }

    /// Whether it is what `expect` says.
    pub fn meets(&self, expect: Expect) -> bool {
        match expect {
            Expect::Finds(kind) => self.count(kind) > 0,
            Expect::Always(kind) => self.count(kind) == self.schedules.max(1),
            _ => self.verdict() == Verdict::Pass,
        }
    }
}
