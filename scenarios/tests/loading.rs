//! Reading scenario files, overriding their fields, and what is said when that fails.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankle_mpi::settings::Completion;
use rankle_scenarios::{Overrides, Recording, Scenario, Source, catalogue};
use rankle_sim_core::Time;

fn load(text: &str, overrides: &Overrides) -> Result<Scenario, String> {
    Source::new("mine.ron", text).load(overrides).map_err(|error| error.to_string())
}

fn refusal(text: &str) -> String {
    load(text, &Overrides::default()).unwrap_err()
}

fn set(path: &str, value: &str) -> Result<Scenario, String> {
    load(Source::find("pscw-early-counter").unwrap().text(), &Overrides::default().set(path, value))
}

/// The text that the carets of a diagnostic stand under.
fn underlined(diagnostic: &str) -> String {
    let lines: Vec<_> = diagnostic.lines().collect();
    let carets = lines.iter().position(|line| line.contains('^')).unwrap();
    lines[carets - 1]
        .chars()
        .zip(lines[carets].chars())
        .filter(|&(_, mark)| mark == '^')
        .map(|(c, _)| c)
        .collect()
}

#[test]
fn a_misspelt_field_gets_the_file_the_line_a_caret_and_the_nearest_name() {
    let error = refusal("(\n  // caf\u{e9}\n  cluster: (\n    fabric: (latncy: \"1us\"),\n  ),\n)");
    assert!(error.contains("mine.ron:4:14"), "{error}");
    assert_eq!(underlined(&error), "latncy");
    assert!(error.contains("did you mean `latency`?"), "{error}");
}

#[test]
fn errors_found_after_parsing_point_at_the_text_too() {
    let cases = [
        ("(cluster: (nodes: 0))", "0", "at least one node"),
        ("(program: (steps: [Barier()]))", "Barier", "did you mean `Barrier`?"),
        ("(program: (steps: [If(when: \"rnak\", then: [])]))", "\"rnak\"", "did you mean `rank`?"),
        (
            "(program: (steps: [If(when: 1, then: [Let(\"x\", \"i\")])]))",
            "\"i\"",
            "only in the value of `Fill`",
        ),
        ("(program: (steps: [Assert(\"1 +\")]))", "\"1 +\"", "the expression ends"),
        ("(program: (steps: [Assert(\"y\")]))", "\"y\"", "no value `y`"),
        ("(program: (steps: [Fence()]))", "Fence()", "unnamed window"),
        ("(program: (values: {\"rank\": 1}))", "1", "built in"),
        ("(cluster: (fabric: (latency: 5)))", "5", "unit is missing"),
        ("(format: 2, novelty: 1)", "2", "format 2"),
    ];
    for (text, place, words) in cases {
        let error = refusal(text);
        assert!(error.contains(words), "{error}");
        assert_eq!(underlined(&error), place, "{error}");
    }
}

#[test]
fn a_bad_variant_is_blamed_where_it_is_written() {
    let text =
        "(variants: {\"none\": (set: {\"cluster.ranks\": 0}), \"typo\": (set: {\"clustr\": ()})})";
    let error = |name| load(text, &Overrides::default().variant(name)).unwrap_err();
    assert_eq!(underlined(&error("none")), "0");
    assert!(error("typo").contains("did you mean `cluster`?"));
    assert!(error("nome").contains("did you mean `none`?"));
}

#[test]
fn set_reaches_any_field_with_or_without_the_quotes_that_a_shell_removes() {
    for value in ["1.2us", "\"1.2us\"", "1.2 \u{b5}s"] {
        assert_eq!(
            set("cluster.fabric.latency", value).unwrap().cluster().fabric.latency,
            Time::from_ns(1200)
        );
    }
    let nic = set("stack.transports.rdma.advertised_completion", "Inject")
        .unwrap()
        .stack()
        .transports
        .rdma
        .clone();
    assert_eq!(nic.advertised_completion, Some(Completion::Inject));
    assert!(
        set("program.values.count", "size * 2")
            .unwrap()
            .to_ron()
            .contains("\"count\": \"size * 2\"")
    );
    assert!(set("program.steps.0.of", "Double").unwrap().to_ron().contains("of: Double"));
}

#[test]
fn a_bad_set_is_blamed_on_the_flag() {
    let cases = [
        ("cluster.fabrc.latency", "1us", "did you mean `fabric`?"),
        ("cluster.fabric.latncy", "1us", "did you mean `latency`?"),
        ("program.values.cuont", "1", "did you mean `count`?"),
        ("stack.transports.rdma.completion", "Delivry", "did you mean `Delivery`?"),
        ("cluster.fabric.bandwidth", "100", "unit is missing"),
        ("cluster.nodes", "0", "at least one node"),
        ("cluster.nodes", "1, ranks: 9", "expected integer"),
        ("cluster", "(ranks: 9", "not RON"),
    ];
    for (path, value, words) in cases {
        let error = set(path, value).unwrap_err();
        assert!(
            error.starts_with(&format!("--set {path}={value}")) && error.contains(words),
            "{error}"
        );
    }
}

#[test]
fn any_two_of_ranks_nodes_and_ranks_per_node_give_the_third() {
    let place = |ranks, nodes, ranks_per_node| {
        let mut overrides = Overrides::default();
        (overrides.ranks, overrides.nodes, overrides.ranks_per_node) =
            (ranks, nodes, ranks_per_node);
        load("(cluster: (ranks: 6, nodes: 3))", &overrides)
            .map(|it| (it.cluster().ranks, it.cluster().nodes_in_use()))
    };
    assert_eq!(place(Some(12), None, None), Ok((12, 3)));
    assert_eq!(place(Some(12), None, Some(5)), Ok((12, 3)));
    assert_eq!(place(None, Some(4), Some(5)), Ok((20, 4)));
    assert_eq!(place(None, Some(8), None), Ok((8, 8)));
    assert_eq!(place(None, None, Some(1)), Ok((6, 6)));
    assert!(place(Some(12), Some(2), Some(4)).unwrap_err().contains("any two"));
}

#[test]
fn every_built_in_runs_the_same_when_shown_recorded_or_saved_on_windows() {
    for source in catalogue() {
        let scenario = source.load(&Overrides::default()).unwrap();
        let outcome = scenario.run(|run| run);
        let windows = format!("\u{feff}{}\r\n\r\n", source.text().replace('\n', "\r\n"));
        let recorded = Recording::load(&Source::new(
            "r.ron",
            &Recording::new(&scenario, 0, &outcome).to_ron(),
        ));
        let copies =
            [scenario.to_ron(), windows].map(|text| load(&text, &Overrides::default()).unwrap());
        for copy in copies.into_iter().chain([recorded.unwrap().scenario]) {
            assert_eq!(copy.run(|run| run).digest, outcome.digest, "{}", scenario.name());
        }
    }
}

#[test]
fn deep_nesting_is_refused() {
    let steps = format!(
        "(program: (steps: [{}{}]))",
        "If(when: 1, then: [".repeat(5000),
        "])".repeat(5000)
    );
    assert!(refusal(&steps).contains("nested too deeply"));
    assert!(
        refusal(&format!("(program: (steps: [Assert(\"{}\")]))", "(".repeat(5000)))
            .contains("limit of 256 tokens")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_file_loads_or_is_refused_by_name(at in 0..4000usize, cut in 0..20usize, junk in "[\\[\\](){}\",:\u{e9}a1 \n]{0,3}") {
        let mut text: Vec<char> = Source::find("pscw-early-counter").unwrap().text().chars().collect();
        text.splice(at..at + cut, junk.chars());
        if let Err(error) = load(&String::from_iter(text), &Overrides::default()) {
            prop_assert!(error.contains("mine.ron"), "{}", error);
        }
    }

    #[test]
    fn any_override_applies_or_is_refused_by_name(path in "(cluster|stack|program|\\.|steps|values|0|\u{e9}|\\(){0,6}", value in "[\\[\\]()\"\\\\,:/*\u{e9}a1 ]{0,6}") {
        if let Err(error) = set(&path, &value) {
            prop_assert!(error.contains("--set") || error.contains("mine.ron"), "{}", error);
        }
    }
}
