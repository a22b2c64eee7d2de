//! Programs that break a rule of MPI are caught, and their legal twins pass.

use crate::{Desk, ROOT};

/// A case of `tests/c/rules.c`, the kind of a finding, and words in its message.
type Case = (&'static str, &'static str, &'static str);

const RACES_WITH_THE_PROGRAM: [Case; 12] = [
    ("counter/reset", "data-race", "rank 0's store at rules.c:"),
    ("fence/memset-target", "data-race", "rank 1's store at rules.c:"),
    ("fence/early-result", "data-race", "reads a buffer that its MPI_Get may still write"),
    ("fence/memcpy-result", "data-race", "'s load at rules.c:"),
    ("fence/freed-result", "data-race", "free gives back a buffer"),
    ("lock-all/local-flush", "data-race", "Missing: MPI_Win_flush or MPI_Win_unlock"),
    ("lock-all/last-word", "data-race", "rank 1's load at rules.c:"),
    ("epoch/store-while-exposed", "data-race", "Missing: the end of the exposure epoch"),
    ("shared/no-win-sync", "data-race", "Missing: MPI_Win_sync"),
    ("shared/atomic-flag", "data-race", "conflict in a shared window"),
    (
        "message/reused-send-buffer",
        "data-race",
        "changes a buffer that its MPI_Isend may still read",
    ),
    ("collective/early-total", "data-race", "its MPI_Iallreduce may still write"),
];

const RACES_OF_CALLS: [Case; 8] = [
    ("lock-all/once-polled", "data-race", "rank 2's window"),
    ("lock-all/open-get", "data-race", "rank 0's MPI_Get and"),
    ("lock-all/probe-past-held", "data-race", "rank 1's MPI_Get"),
    ("fence/two-puts", "data-race", "Missing: MPI_Win_fence between the two"),
    ("fence/mixed-operations", "data-race", "MPI_MAX"),
    ("fence/mixed-elements", "data-race", "MPI_FLOAT"),
    ("epoch/shared-locks", "data-race", "an exclusive lock"),
    ("atomics/lock", "data-race", "conflict in rank 0's window"),
];

const BREACHES: [Case; 26] = [
    ("fence/summed-bytes", "program-error", "Byte at the origin and Int at the target"),
    ("fence/false-noput", "program-error", "asserts MPI_MODE_NOPUT"),
    ("fence/false-nostore", "program-error", "asserts MPI_MODE_NOSTORE"),
    ("fence/lone-noprecede", "program-error", "every rank must if one does"),
    ("fence/false-noprecede", "program-error", "rank 1 asserts MPI_MODE_NOPRECEDE"),
    ("fence/stray-assertion", "program-error", "does not take MPI_MODE_NOCHECK"),
    ("fence/unclosed-fence", "program-error", "no MPI_Win_fence has completed its MPI_Put"),
    ("lock-all/no-locks", "program-error", "no_locks"),
    ("lock-all/freed-rma-request", "program-error", "must be completed by a wait or a test"),
    ("lock-all/derived-atomic", "program-error", "not defined on a derived datatype"),
    ("lock-all/idle-sync", "program-error", "no passive-target epoch is open"),
    ("message/forgotten-request", "program-error", "no wait or test has completed its MPI_Isend"),
    ("message/struct-signature", "program-error", "at byte 4 of the data"),
    ("message/lost-message", "program-error", "never receives rank 0's message"),
    ("message/wrong-tag", "livelock", "has not received rank 0's message with tag 0"),
    ("message/early-rsend", "program-error", "before rank 1 has posted the receive"),
    ("message/no-any-tag", "program-error", "mpi_assert_no_any_tag"),
    ("message/exact-length", "program-error", "mpi_assert_exact_length"),
    ("collective/other-root", "program-error", "with root 1"),
    ("collective/other-operation", "program-error", "MPI_MAX"),
    ("collective/other-type", "program-error", "MPI_FLOAT"),
    ("collective/aliased", "program-error", "MPI_IN_PLACE"),
    ("collective/derived-sum", "program-error", "MPI_SUM is not defined on a derived datatype"),
    ("collective/same-size", "program-error", "same_size"),
    ("collective/other-keyval", "program-error", "made for a datatype"),
    ("collective/other-handler", "program-error", "made for a window"),
];

/// Cases of `tests/c/request_rules.c`.
const OF_REQUESTS: [Case; 15] = [
    ("persistent/store", "data-race", "store at request_rules.c:"),
    ("persistent/type", "program-error", "expects MPI_FLOAT"),
    ("persistent/restart", "program-error", "still active"),
    ("partitioned/store", "data-race", "its MPI_Pready may still read"),
    ("partitioned/unready", "deadlock", "to mark every partition ready"),
    ("buffered/small", "program-error", "of the attached buffer"),
    ("neighbours/type", "program-error", "MPI_FLOAT"),
    ("neighbours/load", "data-race", "its MPI_Ineighbor_alltoall may still write"),
    ("neighbours/freed", "program-error", "must be completed by a wait or a test"),
    ("collective/operation", "program-error", "MPI_MAX"),
    ("collective/load", "data-race", "load at request_rules.c:"),
    ("file/store", "data-race", "its MPI_File_iwrite_at may still read"),
    ("file/absent", "program-error", "MPI_File_read_at_all"),
    ("file/backward-view", "program-error", "displacements decrease"),
    ("inter/type", "program-error", "MPI_FLOAT"),
];

/// Cases of `tests/c/hybrid.c`.
const OF_THREADS: [Case; 6] = [
    ("put", "data-race", "store changes a buffer that its MPI_Put may still read"),
    ("fence", "data-race", "load at hybrid.c:"),
    ("funneled", "program-error", "has asked for MPI_THREAD_FUNNELED"),
    ("serialized", "program-error", "That needs MPI_THREAD_MULTIPLE"),
    ("probe", "program-error", "MPI_ERR_TRUNCATE"),
    ("collectives", "program-error", "Threads must order their collectives"),
];

/// Each passes on a kind library. With it are the words of the liberty that it fails under.
const TRUSTING: [(&str, &str); 8] = [
    ("message/ring-of-sends", "a standard send need not be buffered"),
    ("collective/hasty-root", "a collective may or may not synchronise"),
    ("message/first-request", "any finished request may be picked"),
    ("epoch/lazy-lock", "need not block"),
    ("fence/waived-order", "waived it in an info hint"),
    ("shared/noncontiguous", "waived it in an info hint"),
    ("collective/fresh-memory", "fill fresh memory with garbage"),
    ("lock-all/spin-outside-mpi", "progress may depend on the target's calls"),
];

const SEARCH: &str = "explore -n 3 --seeds 100";

fn rules(flags: &str) -> Desk {
    let desk = Desk::new();
    desk.compile_with(&format!("-Wall -Wextra -Werror {flags}"), "tests/c/rules.c");
    desk
}

fn assert_caught(desk: &Desk, cases: &[Case]) {
    assert_caught_by(&format!("{SEARCH} -- ./rules"), desk, cases);
}

pub(super) fn assert_caught_by(search: &str, desk: &Desk, cases: &[Case]) {
    for (case, kind, words) in cases {
        let report = desk.json(&format!("{search} {case}"));
        let findings = report["findings"].as_array().unwrap();
        let is_it = |it: &serde_json::Value| {
            it["kind"] == *kind && it["message"].as_str().unwrap().contains(words)
        };
        assert!(findings.iter().any(is_it), "{case}: {findings:#?}");
        assert!(findings.iter().all(|it| it["blame"] == "program"), "{case}: {findings:#?}");
        desk.succeed(&format!("{search} {case} FIXED"));
    }
}

fn unwrapped(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn loads_stores_copies_and_frees_race_with_calls() {
    assert_caught(&rules(""), &RACES_WITH_THE_PROGRAM);
}

#[test]
#[ignore = "needs clang"]
fn they_are_seen_through_clang_too() {
    let desk = Desk::new();
    let build = format!(
        "rankle cc -O2 -Wall -Werror -c '{ROOT}/tests/c/rules.c' && rankle cc -Werror rules.o -o rules"
    );
    desk.shell(&format!("export RANKLE_CC=clang; {build}")).assert(0, "");
    assert_caught(&desk, &RACES_WITH_THE_PROGRAM);
}

#[test]
fn calls_race_with_each_other_without_instrumentation_and_a_note_says_what_was_unseen() {
    let desk = rules("--no-instrument");
    assert_caught(&desk, &RACES_OF_CALLS);
    let report = desk.json(&format!("{SEARCH} -- ./rules fence/early-result"));
    assert_eq!([&report["verdict"], &report["notes"][0]["kind"]], ["pass", "unseen"]);
}

#[test]
fn each_breach_of_a_rule_is_named() {
    assert_caught(&rules(""), &BREACHES);
}

#[test]
fn the_rules_hold_for_every_kind_of_request_and_communicator() {
    let desk = Desk::new();
    desk.compile_with("-Wall -Wextra -Werror", "tests/c/request_rules.c");
    assert_caught_by(&format!("{SEARCH} -- ./request_rules"), &desk, &OF_REQUESTS);
}

#[test]
fn threads_race_with_calls_and_are_held_to_their_level() {
    let desk = Desk::new();
    desk.compile_with("-fopenmp -Wall -Wextra -Werror", "tests/c/hybrid.c");
    assert_caught_by("explore -n 2 --seeds 100 -- ./hybrid", &desk, &OF_THREADS);
    desk.succeed("explore -n 2 --seeds 100 -- ./hybrid bridges");
}

#[test]
fn a_story_names_the_liberty_that_a_program_did_not_expect() {
    let desk = rules("");
    for (case, liberty) in TRUSTING {
        let ran = desk.rankle(&format!("{SEARCH} -- ./rules {case}"));
        let story = unwrapped(&ran.stdout);
        assert!(
            ran.status == 1 && story.contains(liberty) && story.contains("MPI standard"),
            "{case}: {story}"
        );
        assert!(!story.contains("the runtime's fault"), "{case}: {story}");
        desk.succeed(&format!("{SEARCH} -- ./rules {case} FIXED"));
    }
}

#[test]
fn a_named_stack_a_scenario_and_a_given_placement_take_no_liberty() {
    let desk = rules("");
    desk.succeed(&format!("{SEARCH} --stack ompi-5.0 -- ./rules message/ring-of-sends"));
    desk.succeed(&format!("{SEARCH} put-latency -- ./rules collective/fresh-memory"));
    desk.succeed(&format!("{SEARCH} --nodes 3 -- ./rules shared/no-win-sync"));
}

#[test]
fn the_story_of_a_wildcard_shows_its_sender_and_its_rival() {
    let desk = rules("");
    let story = unwrapped(&desk.rankle(&format!("{SEARCH} -- ./rules message/wildcard")).stdout);
    for words in [
        "rank 2 calls MPI_Send to rank 0",
        "takes rank 2's message",
        "could as well have taken rank 1's",
    ] {
        assert!(story.contains(words), "{story}");
    }
    desk.succeed(&format!("{SEARCH} -- ./rules message/wildcard FIXED"));
}

#[test]
fn output_that_depends_on_the_schedule_is_a_note_or_on_request_a_finding() {
    let desk = rules("");
    let noted = desk.json(&format!("{SEARCH} -- ./rules message/printed-order"));
    assert_eq!([&noted["verdict"], &noted["notes"][0]["kind"]], ["pass", "output-differs"]);
    let finding =
        desk.json(&format!("{SEARCH} --same-output -- ./rules message/printed-order"))["findings"]
            [0]
        .clone();
    assert_eq!(finding["kind"], "output-differs");
    desk.rankle(&format!("replay {}", finding["replay"])).assert(1, "rank 0 prints `from 2`");
    let twin = desk.json(&format!("{SEARCH} --same-output -- ./rules message/printed-order FIXED"));
    assert_eq!((&twin["verdict"], twin["notes"].as_array().unwrap().len()), (&"pass".into(), 0));
}

#[test]
fn a_leaked_handle_is_only_a_note() {
    let desk = rules("");
    desk.rankle("run -- ./rules collective/leak").assert(0, "has not freed 1 datatype");
    assert!(!desk.succeed("run -- ./rules collective/leak FIXED").contains("note:"));
}

#[test]
fn an_unfair_lock_starves_a_writer_and_a_fair_one_does_not() {
    let desk = rules("");
    let search = "explore -n 8 --seeds 10";
    let finding =
        desk.json(&format!("{search} --stack ompi-5.0 -- ./rules starve/writer"))["findings"][0]
            .clone();
    assert_eq!([&finding["kind"], &finding["blame"]], ["starvation", "runtime"], "{finding}");
    desk.succeed(&format!("{search} -- ./rules starve/writer"));
}
