//! Every way of waiting takes simulated time.

use crate::Desk;

#[test]
fn sleeps_timeouts_and_timers_move_the_clock_in_threads_and_children_too() {
    let desk = Desk::new().with_forbid();
    desk.compile("tests/c/waits.c");
    let seconds =
        desk.json("run --nodes 1 -- ./waits")["virtual_time_ns"].as_u64().unwrap() / 1_000_000_000;
    assert_eq!(seconds, 1901);
    let search = "rankle explore --json --nodes 1 --seeds 6 -- ./waits";
    let (ran, confined) =
        (desk.shell(search), desk.shell(&format!("./forbid namespaces {search}")));
    ran.assert(0, "\"pass\"");
    assert_eq!(ran.stdout, confined.stdout);
}

fn threads() -> Desk {
    let desk = Desk::new();
    desk.compile("tests/c/threads.c");
    desk
}

#[test]
fn a_loop_that_waits_for_a_sleeping_thread_or_a_timer_ends() {
    let desk = threads();
    for habit in ["yield", "yield-alarm", "spin", "spin-alarm"] {
        desk.succeed(&format!("explore --seeds 1 -- ./threads {habit}"));
    }
    desk.rankle("run --spin-limit 1s -- ./threads endless").assert(3, "without calling MPI");
}

#[test]
fn a_thread_that_never_blocks_does_not_hold_up_its_rank() {
    let desk = threads();
    for habit in ["busy", "polite"] {
        desk.succeed(&format!("explore --seeds 1 -- ./threads {habit}"));
    }
}

#[test]
fn a_thread_goes_on_while_its_rank_is_in_a_call_and_does_so_alike_each_time() {
    let desk = threads();
    desk.rankle("run -- ./threads heartbeat").assert(0, "beat 10\n10 beats\n");
    desk.succeed("explore --seeds 40 -- ./threads heartbeat");
    desk.succeed("explore --seeds 4 -- ./threads messenger");
    desk.rankle("run -- ./threads watchdog")
        .assert(1, "rank 0 died of SIGABRT, during MPI_Barrier");
    assert_eq!(desk.json("run -- ./threads deadlock")["findings"][0]["kind"], "deadlock");
}

#[test]
fn output_that_passes_through_another_process_is_all_seen_and_in_order() {
    let desk = Desk::new();
    desk.program_of(
        "say",
        r#"for (int i = 0; i < 3; i++) { printf("%d %d\n", rank, i); MPI_Barrier(MPI_COMM_WORLD); }
           MPI_Finalize(); return rank == 1 && puts("FAILED") < 0;"#,
    );
    for script in [
        "exec > >(tee log) 2>&1; ./say",
        "exec > >(tee log) 2>&1; exec ./say",
        "exec > >(sort); ./say",
        "exec > >(sleep 1; cat); ./say",
        "./say | cat",
    ] {
        desk.succeed(&format!("explore --seeds 6 -- bash -c '{script}'"));
        desk.rankle(&format!("explore --seeds 2 --fail-on-output FAILED -- bash -c '{script}'"))
            .assert(1, "rank 1 printed `FAILED`");
    }
    desk.program_of("leave", r#"if (fork() == 0) { usleep(1000); puts("FAILED"); _exit(0); }"#);
    desk.rankle("run --fail-on-output FAILED -- ./leave").assert(1, "printed `FAILED`");
    desk.succeed("explore --seeds 2 -- bash -c 'while sleep 1; do :; done & ./say'");
}
