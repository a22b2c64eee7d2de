//! Seeded fuzzing of what a C rank sends to rankle.

use std::ops::Range;

use rankle_guests::mpi::Function;

use crate::{Desk, ROOT};

/// In the order of their kinds, from 1.
const HANDLES: [&str; 14] = [
    "Comm",
    "Group",
    "Datatype",
    "File",
    "Errhandler",
    "Op",
    "Info",
    "Win",
    "Keyval",
    "Message",
    "Request",
    "",
    "",
    "Session",
];
/// These end the run, or mostly wait for ever.
const LEFT_OUT: [&str; 11] = [
    "MPI_Abort",
    "MPI_Finalize",
    "MPI_Recv",
    "MPI_Probe",
    "MPI_Mprobe",
    "MPI_Ssend",
    "MPI_Sendrecv",
    "MPI_Sendrecv_replace",
    "MPI_Win_start",
    "MPI_Win_wait",
    "MPI_Win_free",
];

/// As `wild_calls.c` reads them.
fn letter(parameter: &str) -> char {
    let kind = HANDLES.iter().position(|it| parameter.contains(&format!("MPI_{it} ")));
    match (kind, parameter.contains(['*', '['])) {
        _ if parameter.contains("function") => 'f',
        (Some(kind), false) => char::from(b'1' + kind as u8),
        (Some(kind), true) => char::from(b'B' + kind as u8),
        (None, false) => 'i',
        (None, true) => 'p',
    }
}

fn fuzz(seeds: Range<u32>) {
    let entry = |function: &Function| {
        let name = function.name();
        let letters: String = function.parameters().map(|it| letter(&it)).collect();
        let is_tried = function.is_implemented() && function.return_type() == "int";
        (is_tried && !LEFT_OUT.contains(&name.trim_end_matches("_c")))
            .then(|| format!("{{(void *){name}, {name:?}, {letters:?}}},\n"))
    };
    let desk = Desk::new();
    desk.write("functions.inc", &Function::all().iter().filter_map(entry).collect::<String>());
    desk.succeed(&format!("cc -I. '{ROOT}/tests/c/wild_calls.c' -o wild_calls"));
    let mut calls = 0;
    for seed in seeds.clone() {
        let (ranks, noise) = (1 + seed % 2, if seed % 5 == 0 { "noise" } else { "" });
        let ran = desk
            .rankle(&format!("run -n {ranks} --spin-limit 200ms -- ./wild_calls {seed} {noise}"));
        let last = ran.stdout.lines().rfind(|line| line.starts_with("MPI_"));
        let is_verdict = ran.status <= 3 && !ran.stderr.contains("internal error");
        assert!(is_verdict, "seed {seed}, in {last:?}: {}", ran.stderr);
        calls += ran.stdout.lines().filter(|line| line.starts_with("MPI_")).count();
    }
    assert!(calls > 50 * seeds.len(), "the runs end too soon to try much: {calls} calls");
}

#[test]
fn any_calls_end_in_a_verdict() {
    fuzz(0..60);
}

#[test]
#[ignore = "takes minutes"]
fn any_calls_end_in_a_verdict_at_length() {
    fuzz(60..5000);
}
