//! Input that makes no sense or is past a limit, and output that cannot be written.

use crate::{Desk, Ran};

/// Runs rankle with 1 GiB of address space.
fn capped(desk: &Desk, arguments: &str) -> Ran {
    desk.shell(&format!("ulimit -v 1048576; rankle {arguments}"))
}

#[test]
fn a_setting_that_makes_no_sense_is_named() {
    for (setting, status, words) in [
        ("cluster.late_ranks='{9: \"1s\"}'", 2, "no rank 9"),
        ("cluster.nodes=0", 2, "at least one node"),
        ("cluster.fabric.bandwidth=0GB/s", 2, "nothing would ever arrive"),
        ("cluster.fabric.latency=99999999999s", 2, "too large"),
        (
            "cluster.fabric.latency=18000000s --set limits.time=18400000s",
            3,
            "simulated time ran out",
        ),
        ("program.values.count=1/0", 1, "`1/0` divides by zero"),
        ("program.values.count=9223372036854775807", 1, "overflows 64 bits"),
    ] {
        Desk::new().rankle(&format!("run fence-halo --set {setting}")).assert(status, words);
    }
    Desk::new()
        .assert_refuses("explore fence-halo --first-seed 18446744073709551615", "--first-seed");
}

#[test]
fn what_is_past_a_limit_is_refused_in_little_memory() {
    let desk = Desk::new();
    desk.shell("truncate -s 3G big").assert(0, "");
    desk.write(
        "deep.ron",
        &format!("(program: (steps: [{}", "If(when: 1, then: [".repeat(100_000)),
    );
    for (arguments, status, words) in [
        ("run ./big", 2, "limit of 32 MiB"),
        ("replay big", 2, "limit of 32 MiB"),
        ("calibrate /dev/zero", 2, "limit of 32 MiB"),
        ("sweep --manifest big --out x", 2, "limit of 32 MiB"),
        ("mpirun --hostfile big ./program", 2, "limit of 32 MiB"),
        ("run deep.ron", 2, "nested too deeply"),
        ("run fence-halo -n 16777217", 2, "at most 16777216 ranks"),
        ("run fence-halo -n 16777216", 2, "limits this process to 1.00 GiB"),
        ("run fence-halo --set program.values.count=4000000000", 2, "limit of 256 MiB"),
        ("sweep put-latency --vary ranks=2..1000 --vary nodes=1..1000 --out x", 2, "100000 points"),
    ] {
        capped(&desk, arguments).assert(status, words);
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_disk_is_one() {
    let (desk, (reader, writer)) = (Desk::new(), std::io::pipe().unwrap());
    drop(reader);
    let ran = Ran::of(desk.command("run fence-halo").stdout(writer));
    assert_eq!((ran.status, ran.stderr.as_str()), (0, ""));
    desk.shell("rankle list >/dev/full").assert(2, "cannot write to standard output");
}

#[test]
fn accents_in_names_and_paths_survive_a_search_and_its_replay() {
    let desk = Desk::new();
    let text = desk.succeed("show pscw-early-counter").replace("pscw-early-counter", "été");
    desk.write("à vérifier.ron", &format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n")));
    let found = desk.json("explore 'à vérifier.ron' --seeds 20 --out résultats");
    assert_eq!(found["digest"], desk.json("explore pscw-early-counter --seeds 20")["digest"]);
    let replay = found["findings"][0]["replay"].as_str().unwrap();
    desk.rankle(&format!("replay {replay}")).assert(1, "été: 2 ranks");
}

#[test]
fn what_would_be_misread_in_silence_is_refused() {
    let desk = Desk::new();
    for (text, words) in [
        (r#"(variants: {"a": (), "a": ()})"#, "two variants are named `a`"),
        (r#"(variants: {"base": ()})"#, "the scenario as it stands"),
        (
            r#"(program: (values: {"peer_rank": 1}, steps: [Post(group: "peer_rank")]))"#,
            "does not use `peer`",
        ),
    ] {
        desk.write("mine.ron", text);
        desk.assert_refuses("run mine.ron", words);
    }
}

#[test]
fn a_program_in_a_folder_that_no_file_can_name_is_refused() {
    let desk = Desk::new();
    desk.compile("examples/c/hello.c");
    for command in ["explore", "run --set limits.events=9999", "sweep --vary ranks=2,3 --out x"] {
        let script = format!("mkdir -p $'\\xff'; cd $'\\xff'; rankle {command} -- ../hello");
        desk.shell(&script).assert(2, "UTF-8");
    }
}
