//! The example C programs, on sound stacks and on faulty ones.

use crate::{Desk, ROOT};

pub(crate) const CORRECT: [&str; 11] = [
    "hello",
    "stencil",
    "pscw_exchange",
    "fence_halo",
    "dynamic_get",
    "uneven_windows",
    "shared_accumulate",
    "exclusive_accumulate",
    "mcs_lock",
    "put_latency",
    "flush_all_get",
];

fn example(name: &str) -> Desk {
    let desk = Desk::new();
    desk.compile(&format!("examples/c/{name}.c"));
    desk
}

fn assert_correct_programs_pass(seeds: u32) {
    for name in CORRECT {
        let (desk, arguments) = (example(name), if name == "put_latency" { "2 65536" } else { "" });
        for stack in [
            "-n 4",
            "-n 4 --ppn 2",
            "-n 3 --nodes 1",
            "pscw-early-counter --variant fixed -n 4 --nodes 2",
        ] {
            desk.succeed(&format!("explore {stack} --seeds {seeds} -- ./{name} {arguments}"));
        }
    }
}

#[test]
fn correct_programs_pass() {
    assert_correct_programs_pass(20);
}

#[test]
#[ignore = "takes minutes"]
fn correct_programs_pass_at_length() {
    assert_correct_programs_pass(1000);
}

#[test]
fn erroneous_programs_are_blamed_and_their_fixes_pass() {
    for (name, kind, place) in [
        ("missing_flush", "data-race", "load at missing_flush.c:35"),
        ("early_reuse", "data-race", "MPI_Put at early_reuse.c:27"),
    ] {
        let desk = example(name);
        let findings = desk.json(&format!("explore --seeds 200 -- ./{name}"))["findings"].clone();
        assert_eq!([&findings[0]["kind"], &findings[0]["blame"]], [kind, "program"]);
        assert!(findings[0]["message"].as_str().unwrap().contains(place), "{findings}");
        desk.succeed(&format!("explore --seeds 200 -- ./{name} 4 1"));
    }
}

#[test]
fn each_reproducer_meets_its_bug_and_passes_on_the_fix() {
    for (name, bug, kind) in [
        ("pscw_exchange", "pscw-early-counter", "incomplete-at-sync"),
        ("dynamic_get", "dynamic-window-livelock", "livelock"),
        ("uneven_windows", "zero-size-window", "runtime-error"),
        ("shared_accumulate", "nocheck-accumulate", "atomicity"),
        ("exclusive_accumulate", "nonblocking-accumulate", "atomicity"),
    ] {
        let desk = example(name);
        let findings =
            desk.json(&format!("explore {bug} --seeds 50 -- ./{name}"))["findings"].clone();
        assert_eq!([&findings[0]["kind"], &findings[0]["blame"]], [kind, "runtime"]);
        desk.succeed(&format!("explore {bug} --variant fixed --seeds 50 -- ./{name}"));
    }
}

#[test]
fn a_failure_keeps_its_output_and_replays_from_anywhere_until_the_program_changes() {
    let desk = Desk::new();
    desk.compile_with("--no-instrument", "examples/c/missing_flush.c");
    let finding = desk.json("explore --seeds 200 -- ./missing_flush")["findings"][0].clone();
    assert_eq!(finding["decisions"], 1);
    assert!(desk.read(finding["output"].as_str().unwrap()).contains("WRONG"));

    let replay =
        format!("replay '{}'", desk.0.path().join(finding["replay"].as_str().unwrap()).display());
    let ran = Desk::new().rankle(&replay);
    assert!(ran.status == 1 && ran.stdout.contains("This is the recorded run"), "{}", ran.stdout);
    assert!(
        ran.stdout.contains("(missing_flush.c:27)") && ran.stderr.contains("WRONG"),
        "{}",
        ran.stdout
    );

    desk.succeed(&format!("cc -O0 '{ROOT}/examples/c/missing_flush.c' -o missing_flush"));
    assert!(desk.rankle(&replay).stderr.contains("has changed since"));
}

#[test]
fn a_digest_depends_on_neither_threads_nor_the_environment() {
    let desk = Desk::new();
    desk.compile("tests/c/conformance/windows.c");
    let search = |jobs, padding: usize| {
        let mut command = desk.command(&format!(
            "explore -n 4 --nodes 1 --seeds 20 --json --jobs {jobs} -- ./windows"
        ));
        command.env("PADDING", "x".repeat(padding)).output().unwrap()
    };
    let first = search(1, 0);
    assert!(first.status.success());
    assert_eq!(first.stdout, search(2, 2000).stdout);
}

#[test]
fn a_sweep_varies_the_arguments_of_a_program() {
    let desk = example("fence_halo");
    desk.succeed(
        "sweep -n 4 --vary executable.arguments.0=1,10 --seeds 1 --out grid -- ./fence_halo 1",
    );
    let times = Vec::from_iter(
        desk.column("grid/results.csv", "program_time_ns")
            .iter()
            .map(|it| it.parse::<u64>().unwrap()),
    );
    assert!(times[1] > times[0], "{times:?}");
}

#[test]
fn a_cxx_program_sleeps_in_simulated_time() {
    let desk = Desk::new();
    desk.compile("examples/cmake/ring.cpp");
    assert!(
        desk.succeed("run -n 3 -- ./ring").starts_with("rank 2 is the last, after 2 seconds\n")
    );
}
