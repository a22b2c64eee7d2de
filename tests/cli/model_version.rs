//! Files that another version of the model wrote.

use rankle::ModelVersion;

use crate::Desk;
use crate::replay::recorded;

const OTHER: ModelVersion = ModelVersion(ModelVersion::CURRENT.0 + 1);
const SWEEP: &str = "sweep fence-halo --vary ranks=2..5 --seeds 1";

/// Makes the RON or JSON `file` one of the other version.
fn relabel(desk: &Desk, file: &str) {
    let key = if file.ends_with(".ron") { "model" } else { "\"model\"" };
    let (text, current) = (desk.read(file), format!("{key}: {},", ModelVersion::CURRENT));
    assert!(text.contains(&current), "{text}");
    desk.write(file, &text.replace(&current, &format!("{key}: {OTHER},")));
}

/// Writes `other.ron`, a replay file of the other version in which `old` has become `new`.
fn other_replay(old: &str, new: &str) -> Desk {
    let desk = Desk::new();
    let text = recorded(&desk);
    assert!(text.contains(old), "{text}");
    desk.write("other.ron", &text.replace(old, new));
    relabel(&desk, "other.ron");
    desk
}

#[test]
fn the_same_finding_with_another_digest_is_a_reproduction() {
    let ran = other_replay("\"700ns\"", "\"701ns\"").rankle("replay other.ron");
    ran.assert(1, &format!("recorded with model version {OTHER}"));
    ran.assert(1, "This reproduces the recorded findings");
}

#[test]
fn a_lost_finding_is_inconclusive_and_no_change_is_credited_with_it() {
    let desk = other_replay("step: ", "step: 9");
    for change in ["", "--variant fixed"] {
        let ran = desk.rankle(&format!("--json replay other.ron {change}"));
        ran.assert(3, "incomplete-at-sync");
        ran.assert(3, "did not come again. The model has changed");
    }
}

#[test]
fn another_finding_stands_and_is_not_called_a_reproduction() {
    let desk = other_replay("\"incomplete-at-sync: ", "\"deadlock: ");
    let ran = desk.rankle("--json replay other.ron");
    ran.assert(1, "the recorded deadlock did not come again. The model has changed");
    ran.assert(1, &format!("\"recorded_model\": {OTHER}"));
}

#[test]
fn a_sweep_does_not_resume_from_another_version() {
    let desk = Desk::new();
    desk.succeed(&format!("{SWEEP} --out half"));
    std::fs::remove_file(desk.0.path().join("half/points/00001.json")).unwrap();
    relabel(&desk, "half/manifest.json");
    desk.assert_refuses(&format!("{SWEEP} --out half"), &format!("model version {OTHER}"));
    desk.succeed("sweep --manifest half/manifest.json --out again");
}

#[test]
fn shards_of_different_versions_do_not_merge() {
    for (command, file) in
        [(SWEEP, "manifest.json"), ("explore fence-halo --seeds 8", "shard-1-of-2.search.json")]
    {
        let desk = Desk::new();
        desk.succeed(&format!("{command} --shard 0/2 --out a"));
        desk.succeed(&format!("{command} --shard 1/2 --out b"));
        relabel(&desk, &format!("b/{file}"));
        desk.assert_refuses("merge a b --out merged", &format!("model version {OTHER}"));
    }
}

#[test]
fn a_merged_search_says_that_its_totals_are_of_another_version() {
    let desk = Desk::new();
    desk.succeed("explore fence-halo --seeds 8 --shard 0/1 --out a");
    relabel(&desk, "a/shard-0-of-1.search.json");
    desk.rankle("merge a --out merged").assert(0, &format!("totals are of model version {OTHER}"));
}
