//! Replay files.

use crate::Desk;

/// A replay file whose schedule is not the nominal one.
pub(crate) fn recorded(desk: &Desk) -> String {
    let search = desk
        .json("explore pscw-early-counter --variant rdma-transmit --set program.values.count=9");
    assert_ne!(search["findings"][0]["decisions"], 0);
    desk.read(search["findings"][0]["replay"].as_str().unwrap())
}

#[test]
fn a_replay_file_alone_gives_the_digest_and_the_finding_of_its_run() {
    let (text, elsewhere) = (recorded(&Desk::new()), Desk::new());
    elsewhere.write("attached.ron", &text);
    let replayed = elsewhere.json("replay attached.ron");
    assert_eq!(replayed["verdict"], "fail");
    assert!(text.contains(&format!("digest: {}", replayed["digest"])));
    assert!(replayed["findings"][0]["message"].as_str().unwrap().contains("36 bytes"));
}

#[test]
fn a_replay_that_goes_another_way_is_inconclusive_and_says_how() {
    let desk = Desk::new();
    let text = recorded(&desk);
    for (old, new, words) in
        [("step: ", "step: 9", "never came up"), ("\"700ns\"", "\"701ns\"", "the digest is")]
    {
        desk.write("edited.ron", &text.replace(old, new));
        let ran = desk.rankle("replay edited.ron");
        assert_eq!(ran.status, 3);
        assert!(ran.stdout.contains(words), "{}", ran.stdout);
    }
}

#[test]
fn a_truncated_or_newer_file_is_refused() {
    let desk = Desk::new();
    let text = recorded(&desk);
    let damaged = [
        (text[..text.len() / 2].to_owned(), "bad.ron:"),
        (text.replacen("format: 1", "format: 9", 1), "format 9"),
    ];
    for (text, words) in damaged {
        desk.write("bad.ron", &text);
        let ran = desk.rankle("replay bad.ron");
        assert_eq!(ran.status, 2);
        assert!(ran.stderr.contains(words), "{}", ran.stderr);
    }
}

#[test]
fn the_same_schedule_passes_on_a_changed_stack_or_says_where_it_stopped_applying() {
    let desk = Desk::new();
    desk.write("race.ron", &recorded(&desk));
    let cured = desk.rankle("replay race.ron --set stack.transports.rdma.completion=Delivery");
    assert_eq!(cured.status, 0);
    assert!(cured.stdout.contains("First difference in events: at"), "{}", cured.stdout);
    let elsewhere = desk.rankle(
        "replay race.ron --variant fixed --set stack.transports.loaded=[Self,SharedMemory]",
    );
    assert_eq!(elsewhere.status, 3);
    assert!(elsewhere.stdout.contains("never came up"), "{}", elsewhere.stdout);
    assert_eq!(desk.rankle("replay race.ron --set cluster.fabric.latency=701ns").status, 1);
}

#[test]
fn a_replay_draws_its_story_and_writes_its_trace() {
    let desk = Desk::new();
    desk.write("race.ron", &recorded(&desk));
    assert_eq!(desk.rankle("replay race.ron --diagram race.svg --trace race.json").status, 1);
    assert!(
        [">NIC 0<", ">rank 1<", ">the race<"].iter().all(|it| desk.read("race.svg").contains(it))
    );
    assert!(desk.read("race.json").contains(r#""ph":"s""#));
}
