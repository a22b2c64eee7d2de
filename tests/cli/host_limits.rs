//! A limit of the host's or of rankle's is exit 2, and never a finding.

use crate::Desk;

const CAP: &str = "ulimit -v 2500000;";

#[test]
fn a_job_too_large_for_the_memory_is_refused_by_every_command() {
    let desk = Desk::new();
    let size = "-n 3200000 --ppn 64";
    desk.write("nodes.csv", "nodes,seconds\n1,1\n4000000,200\n");
    desk.write("large.ron", &desk.succeed(&format!("show modex-scaling {size}")));
    desk.program_of("none", "");
    for command in [
        &format!("run modex-scaling {size}"),
        &format!("explore modex-scaling {size}"),
        &format!("matrix ugni-late-abort {size}"),
        "check large.ron",
        "sweep modex-scaling --vary ranks=64,3200000 --ppn 64 --out grid",
        "calibrate nodes.csv",
    ] {
        let ran = desk.shell(&format!("{CAP} rankle {command}"));
        ran.assert(2, "ranks need at least");
        ran.assert(2, "ulimit -v");
    }
}

#[test]
fn memory_that_runs_out_later_ends_rankle_with_a_message() {
    let desk = Desk::new();
    desk.shell(&format!("{CAP} rankle run \"$ROOT/tests/data/big_buffers.ron\""))
        .assert(2, "run out of memory");
}

#[test]
fn a_rank_that_meets_a_limit_of_the_hosts_is_not_blamed() {
    let desk = Desk::new().with_forbid();
    desk.program_of("heap", "*(volatile char *)malloc(3000ul << 20) = 1;");
    desk.program_of("window", "void *base; MPI_Alloc_mem(3000l << 20, MPI_INFO_NULL, &base);");
    desk.program_of("file", "if (ftruncate(creat(\"large\", 0600), 1 << 30)) return 1;");
    for (limit, program, words) in [
        (CAP, "heap", "ulimit -v"),
        (CAP, "window", "no room"),
        ("ulimit -f 1000;", "file", "ulimit -f"),
        ("./forbid writev", "heap", "process_vm_writev"),
    ] {
        desk.shell(&format!("{limit} rankle explore --seeds 2 -- ./{program}")).assert(2, words);
        desk.succeed(&format!("explore --seeds 2 -- ./{program}"));
    }
    desk.shell("ulimit -n 200; rankle run -n 300 -- ./heap").assert(2, "Too many open files");
}

#[test]
fn a_low_limit_on_descriptors_is_enough_for_a_small_job() {
    let desk = Desk::new();
    desk.program_of("none", "");
    desk.shell("ulimit -n 64; rankle explore --jobs 1 --seeds 2 -- ./none").assert(0, "pass");
}

#[test]
fn a_rank_that_is_refused_a_thread_is_not_blamed() {
    let desk = Desk::new();
    desk.program_of(
        "team",
        "int pthread_create(); unsigned long thread;
         for (int i = 0; i < 100; i++) if (pthread_create(&thread, NULL, pause, NULL)) exit(1);",
    );
    desk.succeed("run -- ./team");
    // The limit does not bind root, and counts all that the user has running.
    desk.shell(
        r#"cp "$(command -v rankle)" .; chmod a+rwx . rankle; user=$(id -u); as=
           if [ $user = 0 ]; then user=4322; as="setpriv --reuid $user --regid $user --clear-groups"; fi
           running=$(find /proc/[0-9]*/task -mindepth 1 -maxdepth 1 -uid $user 2>/dev/null | wc -l)
           $as prlimit --nproc=$((running + 60)) ./rankle explore --jobs 1 --seeds 2 -- ./team"#,
    )
    .assert(2, "ulimit -u");
}

#[test]
fn a_rank_that_kills_itself_is_a_finding() {
    let desk = Desk::new();
    desk.program_of("suicide", "raise(SIGKILL);");
    desk.rankle("run -- ./suicide").assert(1, "died of SIGKILL");
}

#[test]
fn a_limit_of_rankles_own_is_no_finding_even_if_the_program_is_told_of_it() {
    let desk = Desk::new();
    desk.write(
        "huge.ron",
        "(format: 1, program: (values: {\"n\": 1}, steps: [Buffer(name: \"b\", count: \"n\")]))",
    );
    desk.assert_refuses("run huge.ron --set program.values.n=1000000000", "limit of 256 MiB");
    desk.succeed("sweep huge.ron --vary program.values.n=1,1000000000 --out grid");
    assert_eq!(desk.column("grid/results.csv", "status"), ["pass", "invalid"]);
    desk.program_of(
        "scattered",
        "int count = atoi(argv[1]), *base, *data = calloc(count, 4); MPI_Datatype type; MPI_Win win;
         MPI_Win_allocate(8L * count, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
         MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
         MPI_Type_vector(count, 1, 2, MPI_INT, &type); MPI_Type_commit(&type);
         MPI_Win_fence(0, win);
         if (MPI_Put(data, count, MPI_INT, 0, 0, 1, type, win)) MPI_Abort(MPI_COMM_WORLD, 1);
         MPI_Win_fence(0, win);",
    );
    desk.assert_refuses("run -n 1 -- ./scattered 5000000", "cannot be simulated");
    desk.succeed("run -n 1 -- ./scattered 5000");
}

#[test]
fn output_past_what_is_kept_is_still_matched_and_shown() {
    let desk = Desk::new();
    desk.compile("tests/c/late_failure.c");
    desk.shell("rankle run -n 1 --fail-on-output '^FAILED$' -- ./late_failure | tail -n 50; exit ${PIPESTATUS[0]}")
        .assert(1, "xxx\nFAILED\n");
    desk.program_of("windows", "printf(\"FAILED\\r\\n\");");
    desk.rankle("explore --seeds 1 --fail-on-output 'FAILED$' -- ./windows")
        .assert(1, "printed `FAILED`");
}
