//! Files that a release wrote open in every later one. Nothing in `tests/formats` may be edited.

use rankle::ModelVersion;

use crate::{Desk, ROOT, Ran};

/// `replay` says the first of these only of the same digest, and the second only of the same findings.
#[track_caller]
fn assert_reproduced(ran: &Ran, recorded: ModelVersion, findings: &[&str]) {
    let is_same_model = recorded == ModelVersion::CURRENT;
    ran.assert(1, if is_same_model { "This is the recorded run" } else { "This reproduces" });
    findings.iter().for_each(|finding| ran.assert(1, finding));
}

#[test]
fn a_scenario_of_format_1_keeps_its_meaning() {
    Desk::new()
        .rankle(&format!("check '{ROOT}/tests/formats/1/scenario.ron'"))
        .assert(0, "2 checks");
}

#[test]
fn a_replay_of_format_1_gives_its_findings() {
    let ran = Desk::new().rankle(&format!("replay '{ROOT}/tests/formats/1/replay.ron'"));
    assert_reproduced(&ran, ModelVersion(1), &["incomplete-at-sync", "wrong-value"]);
    ran.assert(1, "with 1 decision");
}

#[test]
fn the_results_of_a_sweep_of_format_1_are_read_whole() {
    let desk = Desk::new();
    desk.succeed(&format!("merge '{ROOT}/tests/formats/1/sweep' --out merged"));
    let recorded = format!("{ROOT}/tests/formats/1/sweep/results.csv");
    for name in csv::Reader::from_path(&recorded).unwrap().headers().unwrap() {
        assert_eq!(desk.column("merged/results.csv", name), desk.column(&recorded, name));
    }
}

#[test]
fn the_shard_of_a_search_of_format_1_is_read_whole() {
    let command = format!("--json merge '{ROOT}/tests/formats/1/search' --out merged");
    let merged: serde_json::Value = Desk::new().succeed(&command).parse().unwrap();
    assert_eq!([&merged["schedules"], &merged["failed"], &merged["model"]], [50, 3, 1]);
}

#[test]
fn a_replay_of_a_c_program_of_format_1_gives_its_finding_once_the_program_is_built_again() {
    let desk = Desk::new();
    desk.compile("examples/c/missing_flush.c");
    let recorded = std::fs::read_to_string(format!("{ROOT}/tests/formats/1/c-program.replay.ron"));
    desk.write("moved.ron", &recorded.unwrap().replace("\"/tmp/job\"", "\".\""));
    let ran = desk.rankle("replay moved.ron");
    assert_reproduced(&ran, ModelVersion(1), &["wrong-value"]);
    ran.assert(1, "GREETING=hello");
}
