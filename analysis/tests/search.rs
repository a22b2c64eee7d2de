//! Searching, shrinking and explaining.

#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use rankle_analysis::{
    Control, Distinct, Ending, Method, Monitor, Search, Shrinking, chrome_trace, replay,
};
use rankle_mpi::{Probe, Verdict};
use rankle_scenarios::{Expect, Overrides, Scenario, Source, catalogue};
use rankle_sim_core::{Choice, Replay};
use serde_json::Value;

fn load(name: &str, overrides: Overrides) -> Scenario {
    Source::find(name).unwrap().load(&overrides).unwrap()
}

fn bugs() -> impl Iterator<Item = Scenario> {
    let all = catalogue().map(|source| source.load(&Overrides::default()).unwrap());
    all.filter(|scenario| scenario.expect() != Expect::Pass)
}

#[test]
fn every_bug_shrinks_to_a_few_decisions_that_are_all_needed_and_has_a_short_story() {
    for scenario in bugs() {
        let exploration = Search::new(200).explore(&scenario, &());
        assert!(exploration.meets(scenario.expect()), "{}", scenario.name());
        for group in &exploration.groups {
            let (decisions, story) = (&group.recording.decisions, group.story().to_string());
            assert!(decisions.len() <= 5 && story.lines().count() < 25, "{story}");
            for dropped in 0..decisions.len() {
                let mut fewer = decisions.clone();
                fewer.remove(dropped);
                let outcome = scenario
                    .run(|run| run.seed(group.recording.seed).strategy(Replay::new(&fewer)));
                let key = |it: &rankle_mpi::Finding| (it.kind, it.blame, it.function);
                assert!(
                    !outcome.findings.iter().any(|it| key(it) == key(&group.finding)),
                    "{story}"
                );
            }
        }
    }
}

#[test]
fn a_story_names_the_cause() {
    for (name, cause) in [
        ("pscw-early-counter", "with a CPU atomic"),
        ("dynamic-window-livelock", "while it translates an address"),
        ("zero-size-window", "reduces MPI_LONG as unsigned"),
        ("nocheck-accumulate", "lock record unset"),
        ("nonblocking-accumulate", "does not check for overlap"),
        ("unlock-wipes-reader", "0x100000001 becomes 0x0"),
        ("modex-read-before-commit", "finds no address for rank 1"),
        ("daemon-connect-race", "drops 1 of its queued messages"),
        ("ugni-stale-registration", "in its registration cache"),
    ] {
        let story =
            Search::new(200).explore(&load(name, Overrides::default()), &()).groups[0].story();
        let unwrapped =
            Vec::from_iter(story.to_string().split_whitespace().map(str::to_owned)).join(" ");
        assert!(unwrapped.contains(cause), "{story}");
    }
}

fn systematic(bound: u32) -> Search {
    let mut search = Search::new(u64::MAX);
    search.method = Method::Systematic(bound);
    search
}

#[test]
fn systematic_search_counts_the_schedules_of_a_straight_line() {
    // One rank alone meets the same decisions whatever the answers, each with five delays.
    let scenario =
        Source::new("tiny", "(cluster: (ranks: 1))").load(&Overrides::default()).unwrap();
    let met = Rc::new(Cell::new(0u64));
    let counter = met.clone();
    scenario.run(|run| {
        run.strategy(move |_: &Choice| {
            counter.update(|met| met + 1);
            0
        })
    });
    let n = met.get();
    let by_length = [1, n * 5, n * (n - 1) / 2 * 25, n * (n - 1) * (n - 2) / 6 * 125];
    assert!(n >= 3);
    for bound in 0..=3 {
        let exploration = systematic(bound).explore(&scenario, &());
        assert_eq!(exploration.schedules, by_length[..=bound as usize].iter().sum::<u64>());
        assert_eq!(exploration.ending, Ending::Finished);
    }
}

#[test]
fn systematic_search_clears_the_fix_and_not_the_bug() {
    let variant = |name| load("pscw-early-counter", Overrides::default().variant(name));
    assert_eq!(systematic(2).explore(&variant("fixed"), &()).verdict(), Verdict::Pass);
    assert_eq!(systematic(1).explore(&variant("rdma-transmit"), &()).verdict(), Verdict::Fail);
    let mut too_few = systematic(2);
    too_few.seeds = 100;
    let cut = too_few.explore(&variant("fixed"), &());
    assert_eq!(
        (cut.schedules, cut.ending, cut.verdict()),
        (100, Ending::Unfinished, Verdict::Inconclusive)
    );
}

#[test]
fn a_search_that_is_ended_early_has_run_the_first_seeds() {
    struct Hundred(AtomicU64);
    impl Monitor for Hundred {
        fn advance(&self) {
            self.0.fetch_add(1, Ordering::Relaxed);
        }
        fn control(&self) -> Control {
            if self.0.load(Ordering::Relaxed) < 100 { Control::Continue } else { Control::WrapUp }
        }
    }
    let scenario = load("false-delivery-complete", Overrides::default());
    let early = Search::new(u64::MAX).explore(&scenario, &Hundred(AtomicU64::new(0)));
    assert_eq!((early.ending, early.verdict()), (Ending::Unfinished, Verdict::Fail));
    assert_eq!(early.digest, Search::new(early.schedules).explore(&scenario, &()).digest);
}

#[test]
fn coverage_tells_whether_the_dangerous_condition_was_met() {
    let explore = |variant| {
        let mut search = Search::new(300);
        search.shrinking = Shrinking::Off;
        search.explore(&load("pscw-early-counter", Overrides::default().variant(variant)), &())
    };
    let late = Probe::new("a put landed after its completion was reported");
    let reached = |variant| !explore(variant).probes.contains(&(late, 0));
    assert_eq!(
        ["one-rank-per-node", "rdma-transmit", "rdma-delivery"].map(reached),
        [true, true, false]
    );
    assert!(matches!(explore("fixed").interleavings, Distinct::Exactly(10..300)));
}

#[test]
fn traces_keep_chromes_rules_for_nesting_and_flows() {
    for scenario in bugs() {
        let recording = &Search::new(200).explore(&scenario, &()).groups[0].recording;
        let trace: Value =
            serde_json::from_str(&chrome_trace(&replay(recording).outcome.trace)).unwrap();
        let (mut depths, mut open_flows, mut now) = (BTreeMap::new(), BTreeSet::new(), 0.0);
        for event in trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["ph"] != "M") {
            let depth: &mut u32 = depths.entry(event["tid"].as_u64().unwrap()).or_default();
            assert!(std::mem::replace(&mut now, event["ts"].as_f64().unwrap()) <= now);
            match event["ph"].as_str().unwrap() {
                "B" => *depth += 1,
                "E" => *depth = depth.checked_sub(1).unwrap(),
                "s" => assert!(*depth > 0 && open_flows.insert(event["id"].as_u64())),
                phase => {
                    assert!(phase == "f" && *depth > 0 && open_flows.remove(&event["id"].as_u64()))
                }
            }
        }
        assert!(open_flows.is_empty() && depths.values().all(|&depth| depth == 0));
    }
}
