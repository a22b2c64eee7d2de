//! A search or a replay leaves the real files alone, with and without user namespaces.

use std::process::Stdio;

use nix::unistd::Uid;

use crate::{Desk, eventually};

/// Open to anyone, so that another user has files to change that are not their own.
const TREE: &str = "mkdir -p tree/kept/inner; printf real >tree/kept/inner/data
    for i in $(seq 0 15); do printf real >tree/$i; done; chmod -R a+rwX .";

/// The names, contents, modes, owners and times of all that is in `tree`.
const FINGERPRINT: &str =
    "tar --sort=name -c tree | cksum; find tree -printf '%p %C@ %n\\n' | sort";

/// Ways to start rankle: as this user and, for root, as an ordinary one too. Each is tried on this
/// host as it is, and as one that forbids user namespaces.
fn launchers(desk: &Desk) -> Vec<String> {
    desk.shell("cp \"$(command -v rankle)\" .; chmod a+rwx . rankle").assert(0, "");
    let ordinary =
        Uid::current().is_root().then_some("setpriv --reuid 4321 --regid 4321 --clear-groups ");
    let users = [""].into_iter().chain(ordinary);
    users
        .flat_map(|user| ["", "./forbid namespaces "].map(|host| format!("{user}{host}./rankle")))
        .collect()
}

#[test]
fn no_route_reaches_the_real_files_in_a_search_a_replay_or_a_sweep() {
    let desk = Desk::new().with_forbid();
    desk.compile("tests/c/routes.c");
    desk.shell(TREE).assert(0, "");
    let before = desk.shell(FINGERPRINT).stdout;
    for (number, rankle) in launchers(&desk).iter().enumerate() {
        for folder in ["tree", "\"$PWD/tree\""] {
            desk.shell(&format!("{rankle} explore --seeds 12 -- ./routes {folder}"))
                .assert(0, "pass");
        }
        let out = format!("out{number}");
        desk.shell(&format!("{rankle} explore --seeds 2 --out {out} -- ./routes tree fail"))
            .assert(1, "code 9");
        desk.shell(&format!("{rankle} replay {out}/*.replay.ron"))
            .assert(1, "This is the recorded run");
        desk.shell(&format!(
            "{rankle} sweep --vary ranks=2,3 --search 3 --out {out}/grid -- ./routes tree"
        ))
        .assert(0, "2 points, of which 0 did not pass");
        assert_eq!(desk.shell(FINGERPRINT).stdout, before, "{rankle}");
    }
    // The program does change the tree where it may.
    desk.succeed("run -- ./routes tree");
    assert_ne!(desk.shell(FINGERPRINT).stdout, before);
}

#[test]
fn a_folder_of_results_is_not_emptied() {
    let desk = Desk::new().with_forbid();
    desk.compile("tests/c/clear_results.cpp");
    desk.shell("mkdir -p results/old; echo kept >results/old/data; chmod -R a+rwX results")
        .assert(0, "");
    for rankle in launchers(&desk) {
        desk.shell(&format!("{rankle} explore --seeds 5 -- ./clear_results")).assert(0, "pass");
        assert_eq!(desk.shell("find results -type f | xargs grep .").stdout, "kept\n");
    }
}

/// Each rank creates the file that its argument names, which must not be there yet.
const CREATE: &str =
    "if (rank == 0 && open(argv[1], O_WRONLY | O_CREAT | O_EXCL, 0600) < 0) return 1;";

#[test]
fn a_path_outside_the_working_folder_is_private_too_or_else_refused() {
    let (desk, elsewhere) = (Desk::new().with_forbid(), Desk::new());
    desk.program_of("create", CREATE);
    elsewhere.shell("chmod a+rwx .").assert(0, "");
    let name = elsewhere.0.path().file_name().unwrap().display();
    let paths = [format!("{}/new", elsewhere.0.path().display()), format!("/dev/shm/{name}")];
    for rankle in launchers(&desk) {
        for path in &paths {
            let ran = desk.shell(&format!("{rankle} explore --seeds 4 -- ./create {path}"));
            if rankle.contains("forbid") {
                [path, "user namespaces", "--real-files"]
                    .iter()
                    .for_each(|words| ran.assert(2, words));
            } else {
                ran.assert(0, "pass");
            }
            assert!(!std::path::Path::new(path).exists());
        }
    }
}

#[test]
fn without_namespaces_attributes_and_system_v_objects_are_guarded_too() {
    let (desk, elsewhere) = (Desk::new().with_forbid(), Desk::new());
    elsewhere.shell("touch file; chmod 644 file").assert(0, "");
    let file = elsewhere.0.path().join("file");
    desk.program_of("run", "return system(argv[1]) ? 1 : MPI_Finalize();");
    desk.program_of(
        "segment",
        "if (shmget(77 + rank, 8, IPC_CREAT | IPC_EXCL | 0600) < 0) return 1;",
    );
    for command in ["chmod 600", "touch -c", "truncate -s 9", "rm"] {
        desk.shell(&format!(
            "./forbid namespaces rankle explore -- ./run '{command} {}'",
            file.display()
        ))
        .assert(2, "--real-files");
    }
    elsewhere.shell("stat -c '%a %s' file").assert(0, "644 0");
    desk.shell("./forbid namespaces rankle explore -- ./segment").assert(2, "System V");
    desk.succeed("explore --seeds 4 -- ./segment");
}

#[test]
fn a_host_with_no_isolation_at_all_runs_a_search_only_on_the_real_files() {
    let desk = Desk::new().with_forbid();
    desk.program_of("append", "if (rank == 0) fputs(\"x\", fopen(\"log\", \"a\"));");
    // Some hosts give a user namespace, and then no rights in it.
    desk.shell("./forbid mounts rankle explore --seeds 3 -- ./append; test ! -e log")
        .assert(0, "pass");
    let bare = "./forbid namespaces,landlock rankle";
    desk.shell(&format!("{bare} explore -- ./append")).assert(2, "--real-files");
    assert!(!desk.0.path().join("log").exists());
    desk.shell(&format!("{bare} run -- ./append")).assert(0, "pass");
    assert_eq!(desk.read("log"), "x");
    desk.shell(&format!("{bare} explore --seeds 3 --real-files -- ./append")).assert(0, "pass");
    assert!(desk.read("log").len() > 4);
}

#[test]
fn a_descriptor_that_rankle_was_given_does_not_reach_a_rank() {
    let desk = Desk::new();
    desk.program_of(
        "leak",
        "for (int fd = 3; fd < 10; fd++) if (lseek(fd, 0, SEEK_SET) == 0) return 1;",
    );
    desk.shell("rankle explore --seeds 2 -- ./leak 7>>real").assert(0, "pass");
}

#[test]
fn pids_are_real_and_repeat_and_where_they_cannot_a_program_may_still_print_them() {
    let desk = Desk::new().with_forbid();
    desk.program_of(
        "pids",
        "char path[32]; int mine = getpid(), other;
         MPI_Sendrecv(&mine, 1, MPI_INT, 1 - rank, 0, &other, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
         sprintf(path, \"/proc/%d/comm\", other);
         if (access(path, R_OK) || kill(other, 0)) return 1;
         MPI_Barrier(MPI_COMM_WORLD);
         if (rank == 1) { printf(\"%d %d\\n\", other, mine); system(\"hostname\"); }",
    );
    assert_eq!(desk.json("run -- ./pids")["stdout"], "1000 1001\nnode1\n");
    for rankle in launchers(&desk) {
        desk.shell(&format!("{rankle} explore --seeds 10 -- ./pids")).assert(0, "pass");
    }
}

#[test]
fn a_program_finds_its_own_file_in_every_schedule_and_no_process_of_an_earlier_one() {
    let desk = Desk::new();
    desk.program_of(
        "self",
        "char path[4096] = \"\";
         if (readlink(\"/proc/self/exe\", path, sizeof path) < 0 || access(path, X_OK)) return 1;
         if (rank == 0 && (kill(1002, 0) == 0 || creat(\"new\", 0600) < 0)) return 2;
         if (rank == 0 && fork() == 0) pause();",
    );
    desk.succeed("explore --seeds 6 --jobs 1 -- ./self");
}

#[test]
fn nothing_stays_of_a_search_that_is_killed() {
    let desk = Desk::new().with_forbid();
    desk.program_of("stuck", "creat(\"new\", 0600); for (;;) continue;");
    desk.shell("mkdir tmp").assert(0, "");
    let temporary = desk.0.path().join("tmp");
    let mut command = desk.program("./forbid");
    command.args([
        "namespaces",
        env!("CARGO_BIN_EXE_rankle"),
        "explore",
        "--spin-limit",
        "5m",
        "--",
        "./stuck",
    ]);
    let mut rankle = command.env("TMPDIR", &temporary).stdout(Stdio::null()).spawn().unwrap();
    assert!(eventually(|| !desk.shell("find tmp -name new").stdout.is_empty()));
    rankle.kill().unwrap();
    rankle.wait().unwrap();
    assert!(eventually(|| temporary.read_dir().unwrap().next().is_none()));

    // This is what a keeper leaves if it is killed as well.
    desk.program_of("brief", "");
    desk.shell("mkdir -p tmp/rankle-sandbox-old/root; touch tmp/rankle-sandbox-old/in-use")
        .assert(0, "");
    desk.shell(
        "TMPDIR=$PWD/tmp ./forbid namespaces rankle explore --seeds 2 -- ./brief; rmdir tmp",
    )
    .assert(0, "pass");
}

#[test]
fn a_replay_shows_what_it_will_run_and_changes_real_files_only_if_asked() {
    let desk = Desk::new();
    desk.program_of("fail", "fputs(\"new\", fopen(\"data\", \"w\")); exit(4);");
    desk.write("data", "old");
    let found = desk.json("explore --seeds 1 -- ./fail 'two words'");
    let recorded = desk.read(found["findings"][0]["replay"].as_str().unwrap());
    desk.write(
        "edited.ron",
        &recorded.replace("environment: {}", r#"environment: {"LD_PRELOAD": "\u{1b}[2Kx.so"}"#),
    );

    let ran = desk.rankle("replay edited.ron");
    let folder = desk.0.path().canonicalize().unwrap().display().to_string();
    let lines = Vec::from_iter(ran.stderr.lines().take(3));
    assert_eq!(
        lines[..2],
        [format!("command: {folder}/fail 'two words'"), format!("folder: {folder}")]
    );
    assert!(lines[2].contains("LD_PRELOAD=") && lines[2].contains(r"\u{1b}"), "{}", ran.stderr);
    assert_eq!((ran.status, desk.read("data")), (1, "old".into()));

    desk.rankle("replay edited.ron --real-files").assert(1, "files: the real ones");
    assert_eq!(desk.read("data"), "new");
}
