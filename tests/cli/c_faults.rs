//! C programs that crash, spin, poll, read the clock or write files.

use std::path::Path;
use std::process::Stdio;

use crate::{Desk, eventually};

fn habits() -> Desk {
    let desk = Desk::new();
    desk.compile("tests/c/habits.c");
    desk
}

fn uninstrumented_habits() -> Desk {
    let desk = Desk::new();
    desk.compile_with("--no-instrument", "tests/c/habits.c");
    desk
}

#[test]
fn a_rank_that_ends_badly_is_a_finding_with_a_line() {
    let desk = habits();
    desk.succeed("run -- ./habits none");
    for (habit, kind, words) in [
        ("crash", "crash", "rank 1 died of SIGSEGV, after MPI_Wtime at habits.c:"),
        ("signal", "crash", "SIGTERM"),
        ("abort", "wrong-value", "code 7 [rank 1's MPI_Abort at habits.c:"),
        ("exit", "program-error", "no MPI_Finalize"),
        ("out-of-range", "program-error", "(MPI_ERR_RMA_RANGE) [rank 1's MPI_Put at habits.c:"),
        ("deadlock", "deadlock", "rank 1's MPI_Recv at habits.c:"),
    ] {
        let finding = desk.json(&format!("run -- ./habits {habit}"))["findings"][0].clone();
        assert_eq!([&finding["kind"], &finding["blame"]], [kind, "program"], "{finding}");
        assert!(finding["message"].as_str().unwrap().contains(words), "{finding}");
    }
}

#[test]
fn output_fails_a_run_only_if_it_matches() {
    let desk = habits();
    assert_eq!(
        desk.json("run --fail-on-output 'No [a-z]' -- ./habits complain")["stdout"],
        "Found 3 errors"
    );
    let ran = desk.rankle("explore --seeds 3 --fail-on-output '[1-9] errors' -- ./habits complain");
    assert!(ran.status == 1 && ran.stdout.contains("printed `Found 3 errors`"), "{}", ran.stdout);
    desk.assert_refuses("run --fail-on-output '(' -- ./habits complain", "not valid");
}

#[test]
fn loops_that_wait_end_and_endless_ones_are_findings() {
    let desk = habits();
    desk.succeed("explore --seeds 10 -- ./habits poll");
    assert_eq!(desk.json("run -- ./habits clock")["stdout"], "1577836803\n");
    for (habit, words) in [
        ("poll-for-ever", "for ever with MPI_Win_sync at habits.c:"),
        ("spin", "for ever with a load at habits.c:"),
    ] {
        let finding = desk.json(&format!("run -- ./habits {habit}"))["findings"][0].clone();
        assert_eq!([&finding["kind"], &finding["blame"]], ["livelock", "program"], "{finding}");
        assert!(finding["message"].as_str().unwrap().contains(words), "{finding}");
    }
}

#[test]
fn a_loop_that_cannot_be_judged_is_inconclusive() {
    let desk = uninstrumented_habits();
    for (flags, habit, words) in [
        ("run --set limits.events=20000", "count-for-ever", "nothing but poll"),
        ("explore --spin-limit 300ms", "spin", "without calling MPI"),
        ("explore --seeds 8", "random", "nondeterministic"),
    ] {
        let report = desk.json(&format!("{flags} -- ./habits {habit}"));
        assert_eq!(report["verdict"], "inconclusive");
        assert!(report["inconclusive_because"].as_str().unwrap().contains(words), "{report}");
    }
}

#[test]
fn each_schedule_of_a_search_has_its_own_files_and_a_run_has_the_real_ones() {
    let desk = habits();
    desk.write("input.txt", "first\n");
    desk.succeed("explore -n 3 --seeds 60 --jobs 4 -- ./habits files");
    assert!(desk.read("input.txt") == "first\n" && !desk.0.path().join("results").exists());
    desk.succeed("run -n 3 -- ./habits files");
    assert_eq!(desk.read("results/log.txt").lines().count(), 4);
}

#[test]
fn what_cannot_be_run_is_refused_by_name() {
    let desk = habits();
    desk.assert_refuses("run -- ./habits connect", "MPI_Comm_connect at habits.c:");
    desk.assert_refuses("explore -- ./habits connect", "MPI_Comm_connect");
    desk.assert_refuses("explore -- /bin/true", "not built by `rankle cc`");
    desk.assert_refuses("run -- ./missing", "missing");
    desk.assert_refuses("run -n 20000 -- ./habits none", "at most 16384 ranks");
    desk.shell("PMI_RANK=0 ./habits none").assert(2, "rankle run -n 2 --");
}

#[test]
fn nothing_that_a_rank_started_outlives_a_killed_rankle() {
    let desk = habits();
    let mut rankle = desk
        .command("run --spin-limit 60s -- ./habits orphan")
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    assert!(eventually(|| desk.0.path().join("child.pid").metadata().is_ok_and(|it| it.len() > 0)));
    // The dead have no working directory.
    let here = desk.0.path().canonicalize().unwrap();
    let living = || {
        let processes = std::fs::read_dir(Path::new("/proc")).unwrap().flatten();
        processes
            .filter(|it| it.path().join("cwd").read_link().is_ok_and(|cwd| cwd == here))
            .count()
    };
    assert!(living() >= 4);
    rankle.kill().unwrap();
    rankle.wait().unwrap();
    assert!(eventually(|| living() == 0));
}

#[test]
fn an_obstacle_ends_a_search_alike_on_any_threads_or_shards() {
    let desk = uninstrumented_habits();
    assert_eq!(desk.json("explore --jobs 4 --spin-limit 300ms -- ./habits spin")["schedules"], 1);
    desk.assert_refuses("explore --shard 0/1 -- ./habits connect", "MPI_Comm_connect");
}

#[test]
fn a_search_lists_moves_and_unlinks_without_touching_the_real_folders() {
    let desk = habits();
    desk.shell("mkdir old; echo kept >old/data; ln -s old/data latest").assert(0, "");
    desk.succeed("explore --seeds 5 -- ./habits folders");
    desk.shell("cat latest; ls old; test ! -e new").assert(0, "kept\ndata\n");
    desk.succeed("run -- ./habits folders");
    assert_eq!(desk.read("new/data"), "kept\n");
}

#[test]
fn what_mpi_allows_raises_no_finding() {
    let desk = habits();
    desk.succeed(
        "explore --set stack.osc_rdma.dynamic.max_attach=64 --seeds 60 -- ./habits handled-error",
    );
    for habit in ["waitall", "nested-type"] {
        desk.succeed(&format!("explore --seeds 60 -- ./habits {habit}"));
    }
}

#[test]
fn a_timed_loop_keeps_its_pace_while_its_target_sleeps() {
    habits().succeed("run -- ./habits measure");
}

#[test]
fn data_that_cannot_arrive_and_a_rank_that_never_exits_are_no_pass() {
    let desk = habits();
    desk.rankle("run -- ./habits short-bcast").assert(1, "expects 4 bytes, and is sent 0");
    desk.rankle("run -- ./habits read-only").assert(1, "read-only");
    desk.rankle("run -- ./habits linger").assert(3, "after MPI_Finalize");
}

#[test]
fn a_scan_waits_for_no_later_rank() {
    habits().succeed("run -n 4 -- ./habits scan");
}

#[test]
fn a_user_operation_that_communicates_or_crashes_is_the_programs_fault() {
    let desk = habits();
    desk.rankle("run -- ./habits op-meets").assert(1, "MPI_Barrier");
    desk.rankle("run -- ./habits op-crashes").assert(1, "SIGSEGV");
}

#[test]
fn a_datatype_costs_only_its_description() {
    habits().succeed("run -- ./habits vast-type");
}
