//! Files that a release wrote open in every later one. Nothing in `tests/formats` may be edited.

use crate::{Desk, ROOT};

#[test]
fn a_scenario_of_format_1_keeps_its_meaning() {
    Desk::new()
        .rankle(&format!("check '{ROOT}/tests/formats/1/scenario.ron'"))
        .assert(0, "2 checks");
}

#[test]
fn a_replay_of_format_1_gives_its_recorded_run() {
    let ran = Desk::new().rankle(&format!("replay '{ROOT}/tests/formats/1/replay.ron'"));
    ran.assert(1, "This is the recorded run, with 1 decision");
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
    let merged = Desk::new().json(&format!("merge '{ROOT}/tests/formats/1/search' --out merged"));
    assert_eq!([&merged["schedules"], &merged["failed"]], [50, 3]);
}

#[test]
fn a_replay_of_a_c_program_of_format_1_gives_its_finding_once_the_program_is_built_again() {
    let desk = Desk::new();
    desk.compile("examples/c/missing_flush.c");
    let recorded = std::fs::read_to_string(format!("{ROOT}/tests/formats/1/c-program.replay.ron"));
    desk.write("moved.ron", &recorded.unwrap().replace("\"/tmp/job\"", "\".\""));
    let ran = desk.rankle("replay moved.ron");
    ["GREETING=hello", "wrong-value", "This is the recorded run"]
        .iter()
        .for_each(|it| ran.assert(1, it));
}
