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
    /// A group that was not shrunk has no such set.
    pub traits: Option<BTreeSet<String>>,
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

/// The groups of those `cases` that have the shrinker's signature, and that `method` has found. With
/// them comes the number of programs that are in none, for lack of time or since they did not fail again.
pub(super) fn groups(
    cases: &Cases,
    generator: &Generator,
    method: Method,
    shrinker: &Shrinker<'_>,
) -> (Vec<FindingGroup>, u64) {
    let alike = cases.0.iter().filter(|case| case.signature == *shrinker.signature);
    let mut untold = Vec::from_iter(alike);
    let examined = untold.extract_if(.., |_| shrinker.may_go_on());
    let mut suspects = Vec::from_iter(examined.map(|case| {
        let Specimen { scenario, traits, .. } = generator.specimen(case.program);
        Suspect { case, ranks: scenario.cluster().ranks, traits }
    }));
    // Shrinking keeps the number of ranks, and the simplest program is the likeliest to have one bug alone.
    suspects.sort_by_key(|it| std::cmp::Reverse((it.ranks, it.traits.len(), it.case.first)));
    let repeat = |case: &Case| {
        let specimen = generator.specimen(case.program);
        shrinker.repeat(&specimen.scenario, method, case.first.seed).map(|it| (it, specimen))
    };
    let mut groups: Vec<FindingGroup> = Vec::new();
    while groups.len() < CAUSES_MAX
        && shrinker.may_go_on()
        && let Some(Suspect { case, traits, .. }) = suspects.pop()
    {
        let Some((failure, _)) = repeat(case) else {
            untold.push(case);
            continue;
        };
        let (failure, specimen) =
            shrinker.program(generator, case.program, shrinker.schedule(failure));
        let kept = &specimen.traits & &traits;
        let alike = suspects.extract_if(.., |it| kept.is_subset(&it.traits)).map(|it| it.case);
        let members = Vec::from_iter(alike.chain([case]));
        let (failure, mut cause) = compile(generator, &specimen, failure, shrinker);
        let mut group = group_of(failure, &members, shrinker);
        cause.programs = members.len() as u64;
        // An earlier program may only have failed to shrink as far.
        let is_narrower = |it: &mut FindingGroup| {
            let earlier = it.cause.as_ref().and_then(|it| it.traits.as_ref());
            !kept.is_empty() && earlier.is_some_and(|earlier| kept.is_subset(earlier))
        };
        for earlier in groups.extract_if(.., is_narrower) {
            cause.programs += earlier.cause.map_or(0, |it| it.programs);
            (group.count, group.first_seed) =
                (group.count + earlier.count, group.first_seed.min(earlier.first_seed));
        }
        group.cause = Some(Cause { traits: Some(kept), ..cause });
        groups.push(group);
    }
    untold.extend(suspects.iter().map(|it| it.case));
    let example =
        untold.iter().rev().take_while(|_| shrinker.may_go_on()).find_map(|it| repeat(it));
    match example {
        Some((failure, specimen)) => {
            let (failure, cause) = compile(generator, &specimen, failure, shrinker);
            let mut group = group_of(failure, &untold, shrinker);
            group.cause = Some(Cause { programs: untold.len() as u64, ..cause });
            (groups.into_iter().chain([group]).collect(), 0)
        }
        None => (groups, untold.len() as u64),
    }
}

fn group_of(failure: Failure, members: &[&Case], shrinker: &Shrinker<'_>) -> FindingGroup {
    let first_seed = members.iter().map(|it| it.first.seed).min().expect("a group has a member");
    let count = members.iter().map(|it| it.schedules).sum();
    let mut group = FindingGroup::of(failure, shrinker.signature, count, first_seed);
    // The program is legal, and knows what it must get.
    if group.finding.kind == FindingKind::WrongValue {
        group.finding.blame = Blame::Runtime;
    }
    group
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
    (failure, Cause { traits: None, programs: 0, name, source, doubt })
}
