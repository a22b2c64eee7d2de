//! `replay --debug`, with gdb in batch mode. `.ci/install` installs gdb.

use crate::{Desk, Ran};

const SAME_RUN: &str = "The run under gdb was the same";

/// Searches `command`, and then has gdb carry out `orders` on `rank`.
fn debug(desk: &Desk, command: &str, rank: u32, orders: &[&str]) -> Ran {
    let search = desk.json(&format!("explore -n 2 --seeds 100 --stop-at-first {command}"));
    let orders = String::from_iter(orders.iter().map(|order| format!(" -ex '{order}'")));
    desk.rankle(&format!(
        "replay {} --debug {rank} --gdb \"gdb -nx -batch{orders}\"",
        search["findings"][0]["replay"]
    ))
}

#[track_caller]
fn assert_says(ran: &Ran, all: &[&str]) {
    let (_, session) = ran.stdout.split_once("now runs again").expect(&ran.stderr);
    assert!(
        ran.status == 1 && all.iter().all(|it| session.contains(it)),
        "{session}{}",
        ran.stderr
    );
}

fn built(flags: &str, source: &str) -> Desk {
    let desk = Desk::new();
    desk.compile_with(&format!("-O0 -Wall -Wextra -Werror {flags}"), source);
    desk
}

#[test]
#[ignore = "needs gdb"]
fn each_rank_stops_at_its_racing_line_and_may_stay_past_the_spin_limit() {
    let desk = built("", "tests/c/racing_loop.c");
    let orders = ["print step", "print i", "shell sleep 2", "next", "next", "print i", "continue"];
    let ran = debug(&desk, "--spin-limit 1s -- ./racing_loop", 1, &orders);
    assert_says(
        &ran,
        &["cells[i] = i + step;", "$1 = 3", "$2 = 37", "$3 = 38", "exited normally", SAME_RUN],
    );
    let ran = debug(&desk, "-- env ./racing_loop", 0, &["print step"]);
    assert_says(&ran, &["MPI_Put(&one", "$1 = 3", SAME_RUN]);
}

#[test]
#[ignore = "needs gdb"]
fn a_deadlock_stops_in_its_call_and_a_crash_at_its_signal() {
    let desk = built("", "examples/c/send_send.c");
    assert_says(
        &debug(&desk, "-- ./send_send", 1, &["print rank"]),
        &["MPI_Send(", "$1 = 1", SAME_RUN],
    );
    desk.program_of("crash", "int *volatile null = 0; if (rank) *null = 1;");
    assert_says(
        &debug(&desk, "-- ./crash", 1, &["print null"]),
        &["SIGSEGV", "*null = 1", "(int * volatile) 0x0"],
    );
}

#[test]
#[ignore = "needs gdb"]
fn a_thread_stops_at_its_store_and_gdb_can_be_left() {
    let desk = built("-fopenmp", "tests/c/hybrid.c");
    let search = desk.json("explore -n 2 --seeds 100 --stop-at-first -- ./hybrid put");
    let rank = search["findings"][0]["places"][0]["rank"].as_u64().unwrap() as u32;
    assert_says(&debug(&desk, "-- ./hybrid put", rank, &["continue"]), &["value = 2;", SAME_RUN]);
    assert_says(&debug(&desk, "-- ./hybrid put", rank, &[]), &["value = 2;", "The run under gdb"]);
}

#[test]
#[ignore = "needs gdb and Debian's Open MPI"]
fn a_real_library_stops_where_it_hangs() {
    let desk = Desk::new();
    desk.shell("mpicc.openmpi -g \"$ROOT/examples/c/dynamic_get.c\"").assert(0, "");
    let ran = debug(&desk, "-- ./a.out", 1, &["print count", "backtrace"]);
    assert_says(&ran, &["MPI_Get(into", "$1 = 4", "ompi_osc_rdma_find_dynamic_region", SAME_RUN]);
}

#[test]
fn what_cannot_be_debugged_is_refused_with_its_cause() {
    let desk = built("", "tests/c/racing_loop.c");
    let replay = |command: &str| {
        desk.json(&format!("explore --seeds 9 {command}"))["findings"][0]["replay"].to_string()
    };
    let (program, steps) = (replay("-n 2 -- ./racing_loop"), replay("pscw-early-counter"));
    desk.assert_refuses(&format!("replay {steps} --debug 0"), "run in no process");
    desk.assert_refuses(&format!("replay {program} --debug 2"), "only ranks 0 to 1");
    desk.assert_refuses(&format!("replay {program} --debug 0 --gdb no-gdb"), "cannot run no-gdb");
    desk.assert_refuses(&format!("replay {program} --debug 0 --gdb true"), "without attaching");
}
