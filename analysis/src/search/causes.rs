//! Tells apart the failures of generated programs on a real library, so that a frequent bug hides no other.
//!
//! One failing program is shrunk, and the traits that it keeps are taken for its cause. That accounts for
//! each other program that has all of those traits and the same signature. Then one of the rest is shrunk.

use std::collections::BTreeSet;

use rankle_mpi::{Blame, FindingKind, Outcome};
use rankle_scenarios::{Generator, Specimen};
use serde::{Deserialize, Serialize};

use super::shrink::{Failure, Shrinker};
use super::tally::{Signature, Trial};
use super::{FindingGroup, Method};

/// Only the failures of so many programs, the first ones, are told apart.
const CASES_MAX: usize = 100_000;
/// Of one signature. The failures that are left form one group.
const CAUSES_MAX: usize = 12;
const SEEDS_FOR_THE_C_FILE: u64 = 300;

/// What a group of failures on a real library has in common, and its C file.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Cause {
    /// The functions, constants, parameters and so on that shrinking could not take from the program.
    /// There are none if it was not shrunk.
    pub traits: BTreeSet<String>,
    /// How many programs failed with all of them.
    pub programs: u64,
    /// The name of the C file, without `.c`.
    pub name: String,
    /// Its text.
    pub source: String,
    /// Why the group's recording is not of that file, if it is not.
    pub doubt: Option<String>,
}

/// The runs of one program whose first finding has one signature.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Case {
    pub(super) program: u64,
    pub(super) signature: Signature,
    first: Trial,
    schedules: u64,
}

/// In order of program and signature.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Cases(pub(super) Vec<Case>);

impl Cases {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn note(&mut self, program: u64, trial: Trial, outcome: &Outcome) {
        if let Some(signature) = outcome.findings.first().map(Signature::of) {
            self.add(Case { program, signature, first: trial, schedules: 1 });
        }
    }

    pub(super) fn add(&mut self, case: Case) {
        let key = (case.program, &case.signature);
        match self.0.binary_search_by(|it| (it.program, &it.signature).cmp(&key)) {
            Ok(place) => {
                let known = &mut self.0[place];
                (known.first, known.schedules) =
                    (known.first.min(case.first), known.schedules + case.schedules);
            }
            Err(place) => self.0.insert(place, case),
        }
        self.0.truncate(CASES_MAX);
    }
}

struct Suspect<'a> {
    case: &'a Case,
    ranks: u32,
    traits: BTreeSet<String>,
}

/// The groups of those `cases` that have the shrinker's signature, and that `method` has found.
pub(super) fn groups(
    cases: &Cases,
    generator: &Generator,
    method: Method,
    shrinker: &Shrinker<'_>,
) -> Vec<FindingGroup> {
    let alike = cases.0.iter().filter(|case| case.signature == *shrinker.signature);
    let mut suspects = Vec::from_iter(alike.take_while(|_| shrinker.may_go_on()).map(|case| {
        let Specimen { scenario, traits, .. } = generator.specimen(case.program);
        Suspect { case, ranks: scenario.cluster().ranks, traits }
    }));
    // Shrinking keeps the number of ranks, and the simplest program is the likeliest to have one bug alone.
    suspects.sort_by_key(|it| std::cmp::Reverse((it.ranks, it.traits.len(), it.case.first)));
    let mut groups: Vec<FindingGroup> = Vec::new();
    while let Some(Suspect { case, traits, .. }) = suspects.pop() {
        let mut specimen = generator.specimen(case.program);
        let Some(mut failure) = shrinker.repeat(&specimen.scenario, method, case.first.seed) else {
            continue;
        };
        let mut kept = BTreeSet::new();
        let is_shrunk = groups.len() < CAUSES_MAX;
        if is_shrunk {
            (failure, specimen) =
                shrinker.program(generator, case.program, shrinker.schedule(failure));
            kept = &specimen.traits & &traits;
        }
        let alike = suspects.extract_if(.., |it| kept.is_subset(&it.traits)).map(|it| it.case);
        let members = Vec::from_iter(alike.chain([case]));
        let (failure, mut cause) = compile(generator, &specimen, failure, shrinker);
        (cause.traits, cause.programs) = (kept, members.len() as u64);
        let first_seed = members.iter().fold(u64::MAX, |first, it| first.min(it.first.seed));
        let count = members.iter().map(|it| it.schedules).sum();
        let mut group = FindingGroup::of(failure, shrinker.signature, count, first_seed);
        // The program is legal, and knows what it must get.
        if group.finding.kind == FindingKind::WrongValue {
            group.finding.blame = Blame::Runtime;
        }
        // An earlier program may only have failed to shrink as far.
        let is_narrower = |it: &mut FindingGroup| {
            is_shrunk && it.cause.as_ref().is_some_and(|it| cause.traits.is_subset(&it.traits))
        };
        let narrower = Vec::from_iter(groups.extract_if(.., is_narrower));
        for earlier in narrower {
            cause.programs += earlier.cause.map_or(0, |it| it.programs);
            (group.count, group.first_seed) =
                (group.count + earlier.count, group.first_seed.min(earlier.first_seed));
        }
        group.cause = Some(cause);
        groups.push(group);
    }
    groups
}

/// The same failure in the program's C file, if it comes again there.
fn compile(
    generator: &Generator,
    specimen: &Specimen,
    interpreted: Failure,
    shrinker: &Shrinker<'_>,
) -> (Failure, Cause) {
    let reproducer =
        generator.reproducer(specimen, shrinker.signature.kind()).expect("cases come of an mpicc");
    let again = reproducer.build().map_err(|error| error.to_string()).and_then(|built| {
        let again = shrinker.find_again(&built, &interpreted, SEEDS_FOR_THE_C_FILE);
        again.ok_or_else(|| "it did not fail again once it was compiled".into())
    });
    let (failure, doubt) =
        again.map_or_else(|doubt| (interpreted, Some(doubt)), |it| (shrinker.schedule(it), None));
    let (name, source) = (reproducer.name, reproducer.source);
    (failure, Cause { traits: BTreeSet::new(), programs: 0, name, source, doubt })
}
