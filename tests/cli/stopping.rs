//! What a search always tries, and what ends one early.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::{Desk, eventually};

/// The first run of it passes. Every later one says so in a file, and computes for ever.
const ENDLESS: &str = "if (rank == 1 && creat(argv[1], 0600) >= 0) for (;;) continue;";

/// It would take days.
const LONG_SCENARIO: &str = "(format: 1, limits: (events: 1000000000000000), program: (steps: [
    For(each: \"k\", below: 1000000000000, steps: [Compute(\"1ns\")])]))";

#[test]
fn a_failure_of_the_nominal_schedule_alone_is_found() {
    let desk = Desk::new();
    let calls = "for (int i = 0; i < 200; i++) MPI_Barrier(MPI_COMM_WORLD);";
    desk.program_of("time", &format!("{calls} if (rank == 0) printf(\"%.12f\", MPI_Wtime());"));
    let nominal = desk.json("run -- ./time")["stdout"].as_str().unwrap().to_owned();
    let search = format!("explore --seeds 2 --strategy random --fail-on-output {nominal}");
    for flags in ["", "--first-seed 50", "--stop-at-first"] {
        let found = desk.json(&format!("{search} {flags} -- ./time"));
        assert_eq!([&found["failed"], &found["findings"][0]["decisions"]], [1, 0], "{found}");
    }
    for shard in 0..2 {
        desk.rankle(&format!("{search} --shard {shard}/2 --out shards -- ./time"));
    }
    assert_eq!(desk.json("merge shards --out merged")["failed"], 1);
    assert_eq!(desk.json("explore --seeds 2 --strategy random -- ./time")["schedules"], 2);
}

#[test]
fn a_time_limit_stops_a_schedule_in_progress() {
    let desk = Desk::new();
    desk.write("long.ron", LONG_SCENARIO);
    desk.program_of("endless", ENDLESS);
    for subject in ["long.ron", "--spin-limit 100h -- ./endless begun"] {
        let report = desk.json(&format!("explore --time-limit 200ms {subject}"));
        assert_eq!(report["verdict"], "inconclusive");
        assert_eq!([&report["schedules"], &report["stopped"]], [0, 1]);
    }
}

#[test]
fn each_signal_stops_a_schedule_in_progress_and_keeps_what_it_had_found() {
    let desk = Desk::new();
    desk.program_of("endless", &format!("puts(\"WRONG\"); MPI_Barrier(MPI_COMM_WORLD); {ENDLESS}"));
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let flags = "--json --real-files --spin-limit 100h --fail-on-output WRONG";
        // Under nohup, rankle would inherit that SIGHUP is ignored, and keep to it.
        let mut command = desk.program("env");
        command.args(["--default-signal", env!("CARGO_BIN_EXE_rankle")]);
        command.args(format!("explore {flags} -- ./endless {signal}").split(' '));
        let rankle = command.stdout(Stdio::piped()).spawn().unwrap();
        assert!(eventually(|| desk.0.path().join(signal.as_str()).exists()));
        kill(Pid::from_raw(rankle.id() as i32), signal).unwrap();
        let output = rankle.wait_with_output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((output.status.code(), &report["ending"]), (Some(1), &"unfinished".into()));
        let replay = report["findings"][0]["replay"].as_str().unwrap();
        assert!(desk.read(replay).contains("printed `WRONG`"));
    }
}
