//! `explore --generate --mpicc`.

use serde_json::Value;

use crate::{Desk, ROOT};

/// The first failure of one-sided programs, with its C file.
fn first_failure(desk: &Desk, mpicc: &str, flags: &str) -> (Value, String) {
    let hunt = format!(
        "explore --generate --mpicc '{mpicc}' --programs one-sided --stop-at-first {flags}"
    );
    let finding = desk.json(&hunt)["findings"][0].clone();
    let source = desk.read(finding["program"].as_str().unwrap());
    (finding, source)
}

#[test]
fn all_kinds_of_generated_program_pass_as_c_on_a_sound_library() {
    let hunt = "rankle explore --generate --mpicc 'rankle cc' --seeds 40 --seeds-per-program 2";
    Desk::new().shell(hunt).assert(0, "pass: 0 of 40");
}

#[test]
fn a_compiler_that_does_not_work_is_named() {
    Desk::new().assert_refuses("explore --generate --mpicc no-mpicc", "no-mpicc");
}

#[test]
#[ignore = "needs Debian's Open MPI"]
fn a_failure_shrinks_to_a_short_c_file_that_fails_by_its_own_command() {
    let desk = Desk::new();
    let (finding, source) = first_failure(&desk, "mpicc.openmpi", "-n 3 --ppn 2 --fixed-settings");
    assert!(
        finding["cause"]["confirmed"] == true && source.lines().count() <= 40,
        "{finding:#}\n{source}"
    );
    let command =
        source.lines().find_map(|line| line.find("rankle explore").map(|at| &line[at..])).unwrap();
    assert!(command.contains("--ppn 2"), "{source}");
    desk.shell(&format!("mpicc.openmpi {} && {command}", finding["program"]))
        .assert(1, finding["kind"].as_str().unwrap());
}

#[test]
#[ignore = "needs conda-forge's MPICH"]
fn the_shards_of_a_hunt_add_up_to_the_whole() {
    let desk = Desk::new();
    let mpicc = format!("env MPICH_CC=cc {ROOT}/target/mpi/mpich/bin/mpicc");
    let hunt = format!("explore --generate --mpicc '{mpicc}' --seeds 8 --seeds-per-program 2");
    (0..2).for_each(|shard| drop(desk.json(&format!("{hunt} --shard {shard}/2 --out parts"))));
    let [merged, whole] = [desk.json("merge parts --out whole"), desk.json(&hunt)];
    assert!(
        whole["schedules"].as_u64() >= Some(4) && merged["digest"] == whole["digest"],
        "{merged:#}{whole:#}"
    );
}
