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

/// Its `./do COMMAND` fails unless the command succeeds in rank 0.
fn desk_with_do() -> Desk {
    let desk = Desk::new().with_forbid();
    desk.program_of("do", "if (rank == 0 && system(argv[1])) return 1;");
    desk
}

#[test]
fn a_search_has_private_substitutes_for_inherited_descriptors_or_is_refused() {
    let desk = desk_with_do();
    desk.write("real", "first\nsecond\n");
    desk.shell("chmod a+rw real").assert(0, "");
    for rankle in launchers(&desk) {
        let search = format!("{rankle} explore --seeds 3 -- ./do");
        for works in [
            "'read line <&7 && test $line = first' 7<real",
            "'grep second /dev/fd/7' 7<real",
            "'echo more >&7' 7>>real",
            "'read line <&7 && test $line = first && echo more >&7' 7<>real",
            "true 7< <(echo unused)",
        ] {
            desk.shell(&format!("{search} {works}")).assert(0, "pass");
        }
        for refused in ["'cat <&7' 7< <(echo hi)", "'grep hi <&7' 7< <(echo hi)", "<(echo true)"] {
            let ran = desk.shell(&format!("{search} {refused}"));
            ["uses descriptor", "--real-files"].iter().for_each(|words| ran.assert(2, words));
        }
        assert_eq!(desk.read("real"), "first\nsecond\n");
    }
}

#[test]
fn a_run_on_the_real_files_has_the_hosts_descriptors_ids_and_pids() {
    let desk = desk_with_do();
    for rankle in launchers(&desk) {
        desk.shell(&format!("{rankle} run -- ./do 'cat <&7' 7< <(echo hello)"))
            .assert(0, "hello\n");
        let namespaces = "readlink /proc/self/ns/user /proc/self/ns/pid";
        let outside = desk.shell(namespaces).stdout;
        desk.shell(&format!("{rankle} run -- ./do '{namespaces}'")).assert(0, &outside);
    }
}

#[test]
fn a_program_that_writes_finds_its_folders_and_files_as_they_really_are() {
    let desk = desk_with_do();
    desk.shell(
        "mkdir -p work/results/deep/er work/sub; cd work; echo a >results/deep/er/a
         head -c 2000000 /dev/zero | tee results/large >large; ln -s results/deep link; cd ..
         ln -s work alias; chmod -R a+rwX .",
    )
    .assert(0, "");
    let fingerprint = || desk.shell(&FINGERPRINT.replace("tree", "work")).stdout;
    let before = fingerprint();
    for rankle in launchers(&desk) {
        for command in [
            "test $(find . -type f | wc -l) = 4 && test $(find . -type l) = ./link",
            "grep -rq a . && test -d results -a ! -L results -a ! -L large",
            "gzip large && gzip -r results && test -f results/deep/er/a.gz",
            "cd results/deep && test -e ../../new",
            "test -e link/../../new",
            "cd results && echo x >../y && test -e ../y",
            "mv results/ old && test ! -e results && echo b >>old/deep/er/a && rm -r old",
            "cd results/deep && exec 3>>er/a && mv ../../results ../../old && echo b >&3 && touch c \
             && grep -q b ../../old/deep/er/a && test -e ../../old/deep/c",
            "mkdir '$PWD'/sub/own && test -d sub/own && cd '$PWD' && test -e new",
        ] {
            let (rankle, command) =
                (rankle.replace("./", "../"), format!("test ! -e new && touch new && {command}"));
            desk.shell(&format!("cd alias; {rankle} explore --seeds 2 -- ../do '{command}'"))
                .assert(0, "pass");
        }
        assert_eq!(fingerprint(), before, "{rankle}");
    }
}

#[test]
fn without_namespaces_a_program_may_write_in_many_folders_and_use_tmpfile() {
    let desk = desk_with_do();
    desk.program_of("temporary", "if (!tmpfile()) return 1;");
    desk.shell("mkdir $(seq 250)").assert(0, "");
    let search = "./forbid namespaces rankle explore --seeds 2 --";
    desk.shell(&format!(
        "{search} ./do 'for i in $(seq 250); do : >$i/new; done'; rmdir $(seq 250)"
    ))
    .assert(0, "pass");
    desk.shell(&format!("{search} ./temporary")).assert(0, "pass");
}

#[test]
fn without_namespaces_what_a_mirror_cannot_show_truly_is_refused() {
    let desk = desk_with_do();
    desk.shell("echo $PWD/new >name; truncate -s 2G huge").assert(0, "");
    let search = "./forbid namespaces rankle explore --seeds 2 -- ./do";
    desk.shell(&format!("{search} 'touch new; head -c 1 huge'")).assert(0, "pass");
    for (command, words) in [("find . -type f", "a copy of"), ("cat $(cat name)", "whole path")] {
        let ran = desk.shell(&format!("{search} 'touch new; {command}'"));
        [words, "--real-files"].iter().for_each(|words| ran.assert(2, words));
    }
}

#[test]
fn the_name_of_a_simulated_node_can_be_looked_up() {
    let desk = Desk::new();
    desk.program_of(
        "name",
        "char name[64]; void *gethostbyname(const char *);
         if (gethostname(name, sizeof name) || !gethostbyname(name)) return 1;",
    );
    desk.succeed("explore --seeds 1 -- ./name");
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
    desk.rankle("run -- ./pids").assert(0, "\nnode1\n");
    desk.rankle("explore --seeds 1 --fail-on-output . -- ./pids").assert(1, "printed `1000 1001`");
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
