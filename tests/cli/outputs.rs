//! What an output may replace, and how it does so.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::{Desk, ROOT};

const SWEEP: &str =
    "sweep put-latency --vary program.values.bytes=8,64 --seeds 1 --plot latency_ns --out grid";

/// `command` is refused before it prints anything, and `file` is as it was.
#[track_caller]
fn assert_keeps(desk: &Desk, file: &str, command: &str, words: &str) {
    let contents = || fs::read(desk.0.path().join(file)).unwrap();
    let before = contents();
    let ran = desk.rankle(command);
    ran.assert(2, words);
    assert!(ran.stdout.is_empty() && contents() == before, "{command}");
}

#[test]
fn no_spelling_of_an_input_can_be_an_output() {
    let desk = Desk::new();
    desk.write("mine.ron", &desk.succeed("show fence-halo"));
    desk.shell("ln -s mine.ron soft; ln mine.ron hard; ln -s . here").assert(0, "");
    for name in ["mine.ron", "./mine.ron", "absent/../mine.ron", "here/mine.ron", "soft", "hard"] {
        for command in ["run mine.ron --trace", "run mine.ron --diagram", "check mine.ron --html"] {
            assert_keeps(&desk, "mine.ron", &format!("{command} {name}"), "the input mine.ron");
        }
    }
}

#[test]
fn every_file_that_a_run_reads_is_an_input() {
    let desk = Desk::new();
    desk.compile("examples/c/hello.c");
    desk.shell("cp \"$ROOT/tests/formats/1/replay.ron\" .; mkdir bin; cp hello bin/greet")
        .assert(0, "");
    desk.write("costs.ron", "(set: {})");
    desk.write("mine.ron", r#"(variants: {"ours": (set: {"preset": "costs.ron"})})"#);
    for (file, command) in [
        ("replay.ron", "replay replay.ron --trace replay.ron"),
        ("costs.ron", "replay replay.ron --stack costs.ron --diagram costs.ron"),
        ("costs.ron", "run fence-halo --set preset=costs.ron --trace costs.ron"),
        ("costs.ron", "check mine.ron --html costs.ron"),
        ("hello", "run -n 2 --trace hello -- ./hello"),
        ("costs.ron", "run -n 2 --trace costs.ron -- ./hello --input=costs.ron"),
    ] {
        assert_keeps(&desk, file, command, "would replace the input");
    }
    desk.shell("rankle run -n 2 --trace bin/greet -- greet").assert(2, "would replace the input");
}

#[test]
fn measurements_and_manifests_are_inputs_too() {
    let desk = Desk::new();
    desk.write("ours.svg", "bytes,us\n8,2\n65536,9\n");
    assert_keeps(&desk, "ours.svg", "calibrate ours.svg --out .", "the input ours.svg");
    desk.succeed(SWEEP);
    desk.shell(
        "printf 'scenario,sweep,variant,ranks,nodes,bytes,us\\na,b,c,2,2,8,1\\n' >grid/runs.csv",
    )
    .assert(0, "");
    assert_keeps(&desk, "grid/runs.csv", &format!("{SWEEP} --measured grid/runs.csv"), "the input");
    desk.shell("mv grid/manifest.json plan.json; mkdir again; ln plan.json again/sweep-costs.svg")
        .assert(0, "");
    assert_keeps(&desk, "plan.json", "sweep --manifest plan.json --out again", "sweep-costs.svg");
}

#[test]
fn two_outputs_cannot_be_one_file() {
    let desk = Desk::new();
    desk.shell("ln -s picture link").assert(0, "");
    for name in ["picture", "./picture", "link"] {
        desk.assert_refuses(
            &format!("run fence-halo --trace picture --diagram {name}"),
            "--trace picture is the same file",
        );
    }
    assert!(!desk.0.path().join("picture").exists());
}

#[test]
fn calibrate_replaces_only_its_own_files_even_those_of_an_older_release() {
    let desk = Desk::new();
    let restore =
        || desk.shell(&format!("cp '{ROOT}'/tests/data/calibrated-by-0.1/* .")).assert(0, "");
    for file in ["cluster.ron", "cluster.svg", "cluster.png"] {
        restore();
        desk.write(file, "(name: \"mine\")");
        assert_keeps(
            &desk,
            file,
            "calibrate cluster.txt --out .",
            &format!("{file}: the file there is not"),
        );
    }
    restore();
    fs::remove_file(desk.0.path().join("cluster.svg")).unwrap();
    assert_keeps(&desk, "cluster.png", "calibrate cluster.txt --out .", "cluster.png");

    restore();
    desk.succeed("calibrate cluster.txt --out .");
    fs::remove_file(desk.0.path().join("cluster.svg")).unwrap();
    desk.succeed("calibrate cluster.txt --out . --transport tcp");
    assert!(desk.read("cluster.ron").contains("Tcp"));
}

#[test]
fn a_sweep_or_a_merge_replaces_only_its_own_files() {
    let desk = Desk::new();
    desk.succeed(SWEEP);
    desk.succeed("merge grid --out merged");
    for name in [
        "results.csv",
        "runs.csv",
        "report.html",
        "sweep-latency_ns.svg",
        "sweep-distribution.png",
        "points/00001.json",
    ] {
        for (folder, command) in [("grid", SWEEP), ("merged", "merge grid --out merged")] {
            let file = format!("{folder}/{name}");
            let ours = fs::read(desk.0.path().join(&file)).unwrap();
            desk.write(&file, "mine");
            assert_keeps(&desk, &file, command, &format!("{file}: the file there is not"));
            fs::write(desk.0.path().join(&file), ours).unwrap();
        }
    }
    desk.succeed(SWEEP);
    desk.succeed("merge grid --out merged");
}

#[test]
fn a_search_saves_its_files_beside_any_that_were_edited() {
    let desk = Desk::new();
    desk.compile("examples/c/hello.c");
    let explore = || {
        desk.rankle("explore -n 2 --seeds 1 --fail-on-output . --out . -- ./hello")
            .assert(1, "replay")
    };
    let count = |pattern: &str| desk.shell(&format!("ls {pattern}")).stdout.lines().count();
    explore();
    explore();
    assert_eq!(count("hello-*"), 2);
    desk.shell("for file in hello-*; do echo mine >$file; done").assert(0, "");
    explore();
    assert_eq!([count("hello-*"), count("$(grep -lx mine hello-*)")], [4, 2]);
}

#[test]
fn an_output_through_a_link_is_replaced_whole_and_keeps_the_link_and_its_mode() {
    let desk = Desk::new();
    desk.shell("mkdir far; echo old >far/trace; chmod 640 far/trace; ln -s far/trace link")
        .assert(0, "");
    let real = desk.0.path().join("far/trace");
    let reader = fs::File::open(&real).unwrap();
    desk.succeed("run fence-halo --trace link");
    assert!(desk.0.path().join("link").is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_ne!(real.metadata().unwrap().ino(), reader.metadata().unwrap().ino());
    assert_eq!(std::io::read_to_string(reader).unwrap(), "old\n");
    assert!(desk.read("far/trace").contains("traceEvents"));
}

#[test]
fn a_stream_is_written_to_and_what_cannot_be_a_file_is_refused() {
    let desk = Desk::new();
    desk.shell("rankle run fence-halo --trace /dev/stdout >log; ln -s loop loop").assert(0, "");
    assert!(desk.read("log").starts_with("fence-halo") && desk.read("log").contains("traceEvents"));
    desk.assert_refuses("run fence-halo --trace loop", "form a loop");
    desk.assert_refuses("run fence-halo --trace .", "it is a folder");
}
