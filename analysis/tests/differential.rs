//! The same generated programs, on a named stack and on the real release that it is a model of.
//! `.ci/install` installs 4.1.4 and 5.0, and docs/models.md says how to install 4.1.1.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

use rankle_mpi::{FindingKind, Outcome, Verdict};
use rankle_scenarios::{Aspect, Generator, Overrides, Recipe, Scenario, Source};
use rankle_sim_core::{Portfolio, Survey};
use rayon::prelude::*;

const LIBRARIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/mpi");
/// Besides the nominal schedule.
const SEEDS: u64 = 3;
/// A race may show in a short search on one side alone, so the other side then gets so many.
const SEEDS_IF_IN_DOUBT: u64 = 60;
/// Open MPI's windows get these wrong, and a step has no padding for a model to get wrong.
const PADDED_PAIRS: [&str; 4] =
    ["MPI_SHORT_INT", "MPI_LONG_INT", "MPI_DOUBLE_INT", "MPI_LONG_DOUBLE_INT"];

/// Whether a run of the model has failed in a way that could be seen of a real library.
fn fails_visibly(program: &Scenario, outcome: &Outcome) -> bool {
    // On one node the CPU moves all data, unseen.
    let is_seen = |kind: FindingKind| {
        program.cluster().nodes > 1
            || kind.is_hang()
            || matches!(kind, FindingKind::WrongValue | FindingKind::RuntimeError)
    };
    outcome.cut_short.is_some() || outcome.findings.iter().any(|it| is_seen(it.kind))
}

fn fails(_: &Scenario, outcome: &Outcome) -> bool {
    assert!(outcome.obstacle.is_none(), "{:?}", outcome.cut_short);
    outcome.verdict() != Verdict::Pass
}

/// The first run of a search that `has_failed`.
fn failure(
    program: &Scenario,
    seeds: u64,
    has_failed: fn(&Scenario, &Outcome) -> bool,
) -> Option<Outcome> {
    let mut nominal = Outcome::default();
    let survey = Survey::take(|strategy| nominal = program.run(|run| run.strategy(strategy)));
    let others = (0..seeds)
        .map(|seed| program.run(|run| run.seed(seed).strategy(Portfolio::new(seed, &survey))));
    [nominal].into_iter().chain(others).find(|outcome| has_failed(program, outcome))
}

/// Compares so many programs, and returns the share of those without padded pairs that agree.
fn agreement(stack: &str, mpicc: &str, programs: u64) -> f64 {
    let mut overrides =
        Overrides::default().set("stack.transports.shared_memory.single_copy", "Unavailable");
    overrides.stack = Some(stack.into());
    let (base, mut recipe) = (Source::blank(stack).load(&overrides).unwrap(), Recipe::default());
    recipe.varied = vec![Aspect::Ranks, Aspect::Nodes];
    let model = Generator::following(&base, recipe.clone()).unwrap();
    recipe.mpicc = Some(format!("env OMPI_CC=cc {mpicc}"));
    if stack.starts_with("ompi-4") {
        // Without the kernel's copies, only this keeps osc/rdma in use on one node.
        recipe
            .environment
            .insert("OMPI_MCA_btl_vader_single_copy_mechanism".into(), "emulated".into());
    }
    let real = Generator::following(&base, recipe).unwrap();

    let compare = |number: usize| {
        let (program, specimen) = (model.program(number as u64), real.specimen(number as u64));
        let is_padded = PADDED_PAIRS.iter().any(|&name| specimen.traits.contains(name));
        let search = |seeds| {
            (failure(&specimen.scenario, seeds, fails), failure(&program, seeds, fails_visibly))
        };
        let (mut theirs, mut ours) = search(SEEDS);
        let is_in_doubt = theirs.is_some() != ours.is_some();
        if is_in_doubt {
            (theirs, ours) = search(SEEDS_IF_IN_DOUBT);
        }
        if let Some(outcome) = theirs.as_ref().xor(ours.as_ref()).filter(|_| !is_padded) {
            let side = if theirs.is_some() { "the library" } else { "the model" };
            let cause =
                outcome.findings.first().map(|it| &it.message).or(outcome.cut_short.as_ref());
            println!(
                "{number} on {} nodes fails on {side} alone: {}",
                program.cluster().nodes,
                cause.unwrap()
            );
        }
        (is_padded, theirs.is_some(), ours.is_some(), is_in_doubt)
    };
    // Neighbours have one placement, and share a snapshot.
    let results: Vec<_> =
        (0..programs as usize).into_par_iter().with_min_len(32).map(compare).collect();
    let count = |holds: fn(&(bool, bool, bool, bool)) -> bool| {
        results.iter().filter(|it| holds(it)).count()
    };
    let (plain, agreeing) = (count(|it| !it.0), count(|it| !it.0 && it.1 == it.2));
    println!(
        "{stack}: of {programs} programs the library fails {}. The model agrees on {}, and did on {} after the \
         short search. Without padded pairs, it agrees on {agreeing} of {plain}.",
        count(|it| it.1),
        count(|it| it.1 == it.2),
        count(|it| !it.3)
    );
    assert!(
        (1..programs as usize).contains(&count(|it| it.1)),
        "some programs pass, and some fail"
    );
    agreeing as f64 / plain as f64
}

#[test]
#[ignore = "needs Debian's Open MPI"]
fn the_model_of_open_mpi_4_1_4_agrees_with_it() {
    assert!(agreement("ompi-4.1.4", "mpicc.openmpi", 200) >= 0.97);
}

#[test]
#[ignore = "1,000 programs on each release; run it in release"]
fn each_model_agrees_with_its_release_at_length() {
    let releases = [
        ("ompi-4.1.1", format!("{LIBRARIES}/openmpi-4.1.1/bin/mpicc")),
        ("ompi-4.1.4", "mpicc.openmpi".into()),
        ("ompi-5.0", format!("{LIBRARIES}/openmpi/bin/mpicc")),
    ];
    let shares = releases.map(|(stack, mpicc)| agreement(stack, &mpicc, 1000));
    assert!(shares.iter().all(|&share| share >= 0.98), "{shares:?}");
}
