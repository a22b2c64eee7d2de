//! What a launched job gets: its programs, variables, input and labels, and its exit status.

use crate::Desk;

const MPIRUN: &str = "RANKLE_SEEDS=5 rankle mpirun";

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines = Vec::from_iter(text.lines());
    lines.sort_unstable();
    lines
}

/// It prints its rank, its program's number, its first argument and the variable `V`.
fn with_reporter() -> Desk {
    let desk = Desk::new();
    desk.program_of(
        "report",
        "int *app, found; MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &app, &found);
         printf(\"%d %d %s %s\\n\", rank, *app, argv[1], getenv(\"V\") ? getenv(\"V\") : \"-\");",
    );
    desk
}

#[test]
fn several_programs_make_one_job() {
    let desk = with_reporter();
    desk.shell("mkdir sub; cp report sub/other").assert(0, "");
    let ran = desk
        .shell(&format!("{MPIRUN} -n 1 -env V a ./report first : -n 2 -wdir sub ./other second"));
    assert_eq!(
        sorted_lines(&ran.stdout),
        ["0 0 first a", "1 1 second -", "2 1 second -"],
        "{}",
        ran.stderr
    );
}

#[test]
fn a_script_or_env_may_start_the_program() {
    let desk = with_reporter();
    desk.write(
        "start.sh",
        "#!/bin/sh\nV=$PMI_RANK \"$@\" >out.$OMPI_COMM_WORLD_RANK\ncat out.$PMI_RANK\n",
    );
    desk.shell("chmod +x start.sh").assert(0, "");
    for (command, expected) in [
        ("env V=set ./report x", ["0 0 x set", "1 0 x set"]),
        ("-genv V=1 ./report x", ["0 0 x 1", "1 0 x 1"]),
        ("./start.sh ./report x", ["0 0 x 0", "1 0 x 1"]),
        ("timeout 60 nice ./report x", ["0 0 x -", "1 0 x -"]),
    ] {
        let ran = desk.shell(&format!("{MPIRUN} -n 2 {command}"));
        assert_eq!((ran.status, sorted_lines(&ran.stdout)), (0, expected.into()), "{}", ran.stderr);
    }
    desk.shell(&format!("{MPIRUN} ./start.sh ./missing")).assert(2, "./missing: not found");
    desk.shell(&format!("{MPIRUN} sh -c './report a; ./report b'")).assert(2, "a second MPI");
}

#[test]
fn a_race_behind_a_script_is_found_with_its_line_and_replays() {
    let desk = Desk::new();
    desk.compile("examples/c/missing_flush.c");
    let finding =
        desk.json("explore --seeds 100 -- sh -c './missing_flush; exit $?'")["findings"][0].clone();
    assert!(finding["message"].as_str().unwrap().contains("missing_flush.c:"), "{finding}");
    desk.rankle(&format!("replay {}", finding["replay"])).assert(1, "This is the recorded run");
}

#[test]
fn every_schedule_reads_the_same_standard_input() {
    let desk = Desk::new();
    desk.program_of(
        "sum",
        "long sum = 0, next; while (scanf(\"%ld\", &next) == 1) sum += next;
         printf(\"%d %ld\\n\", rank, sum);
         if (rank == atoi(argv[1]) && sum != 20000100000) return 1;",
    );
    // The numbers fill many pipes, and come late.
    let numbers = "(sleep 0.3; seq 200000)";
    for (flags, reader, expected) in [
        ("", 0, ["0 20000100000", "1 0"]),
        ("--stdin 1", 1, ["0 0", "1 20000100000"]),
        ("--stdin all", 0, ["0 20000100000", "1 20000100000"]),
    ] {
        let ran = desk.shell(&format!("{numbers} | {MPIRUN} -n 2 {flags} ./sum {reader}"));
        assert_eq!((ran.status, sorted_lines(&ran.stdout)), (0, expected.into()), "{}", ran.stderr);
    }
    desk.shell("echo 7 | rankle explore --seeds 2 -- ./sum 0")
        .assert(1, "# with the same standard input");
}

#[test]
fn a_program_that_reads_no_input_leaves_it_for_the_next_command() {
    let desk = with_reporter();
    desk.shell("echo left | (rankle explore --seeds 3 -- ./report x >/dev/null; cat)")
        .assert(0, "left");
}

#[test]
fn lines_are_labelled() {
    let desk = with_reporter();
    for (flag, first) in [
        ("--tag-output", "[1,0]<stdout>:0 0 x -"),
        ("-prepend-rank", "[0] 0 0 x -"),
        ("--timestamp-output", "Wed Jan  1 00:00:00 2020<stdout>:0 0 x -"),
    ] {
        assert_eq!(
            sorted_lines(&desk.shell(&format!("{MPIRUN} -n 2 {flag} ./report x")).stdout)[0],
            first
        );
    }
}

#[test]
fn the_launcher_exits_as_the_job_did() {
    let desk = Desk::new();
    for (ending, status) in [
        ("MPI_Abort(MPI_COMM_WORLD, 77)", 77),
        ("MPI_Abort(MPI_COMM_WORLD, 0)", 1),
        ("exit(5)", 5),
        ("abort()", 134),
    ] {
        desk.program_of("end", &format!("if (rank == 1) {ending};"));
        desk.shell(&format!("{MPIRUN} -n 2 ./end")).assert(status, "2 ranks on 1 node");
    }
}

#[test]
fn a_replay_file_holds_the_name_of_an_inherited_variable_and_not_its_value() {
    let desk = Desk::new();
    desk.program_of(
        "needs",
        "if (getenv(\"MY_TOKEN\") && strlen(getenv(\"MY_TOKEN\")) == 7) return 1;",
    );
    for flags in ["-x MY_TOKEN", "-genvlist MY_TOKEN", "-x 'MY_*'"] {
        desk.shell(&format!("MY_TOKEN=hunter2 {MPIRUN} {flags} ./needs")).assert(1, "replay: ");
    }
    desk.shell("grep -rq MY_TOKEN rankle-out && ! grep -r hunter2 rankle-out").assert(0, "");
    let replay = "rankle replay $(ls rankle-out/*.replay.ron | head -1)";
    desk.shell(&format!("MY_TOKEN=another {replay}")).assert(1, "This is the recorded run");
    desk.shell(replay).assert(3, "MY_TOKEN comes from your environment, which does NOT have it");
}
