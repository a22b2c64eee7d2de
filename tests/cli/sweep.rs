//! Sweeps, shards and reports.

use std::process::Stdio;

use crate::Desk;

const SWEEP: &str =
    "sweep fence-halo --vary ranks=2..16:x2 --vary cluster.fabric.latency=1us,2us --seeds 2";

#[test]
fn merged_shards_are_what_one_process_writes() {
    let desk = Desk::new();
    desk.succeed(&format!("{SWEEP} --out whole"));
    for shard in 0..3 {
        desk.succeed(&format!("{SWEEP} --shard {shard}/3 --out part{shard}"));
    }
    desk.succeed("merge part2 part0 part1 --out merged");
    desk.succeed("sweep --manifest part1/manifest.json --out again --memory 1");
    for file in ["merged/results.csv", "again/results.csv", "merged/runs.csv"] {
        assert_eq!(
            desk.read(file),
            desk.read(&format!("whole/{}", file.split_once('/').unwrap().1))
        );
    }
    desk.succeed(&format!("{SWEEP} --set stack.osc=Ucx --shard 2/3 --out other"));
    desk.assert_refuses("merge part0 part1 --out bad", "shard 2/3 is missing");
    desk.assert_refuses("merge part0 part1 part2 part1 --out bad", "duplicated");
    desk.assert_refuses("merge part0 part1 other --out bad", "another sweep");
    std::fs::remove_file(desk.0.path().join("part1/points/00004.json")).unwrap();
    desk.assert_refuses("merge part0 part1 part2 --out bad", "unfinished");
}

#[test]
fn merged_shards_of_a_search_report_what_one_process_does() {
    let desk = Desk::new();
    for flags in ["--seeds 500 --out a", "--bound 1 --out b", "--generate --seeds 90 --out c"] {
        let (search, out) =
            (format!("explore false-delivery-complete {flags}"), &flags[flags.len() - 1..]);
        let whole = desk.rankle(&search).stdout;
        desk.rankle(&format!("{search} --shard 0/2"));
        desk.assert_refuses(&format!("merge {out} --out {out}"), "shard 1/2 is missing");
        desk.rankle(&format!("{search} --shard 1/2"));
        assert_eq!(desk.succeed(&format!("merge {out} --out {out}")), whole);
    }
}

#[test]
fn a_killed_sweep_goes_on_to_the_same_results() {
    let (desk, sweep) =
        (Desk::new(), "sweep fence-halo --vary ranks=20..50 --seeds 1 --jobs 1 --out");
    desk.succeed(&format!("{sweep} whole"));
    let mut child = desk.command(&format!("{sweep} killed")).stdout(Stdio::null()).spawn().unwrap();
    while !desk.0.path().join("killed/points/00002.json").exists()
        && child.try_wait().unwrap().is_none()
    {
        std::thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let written =
        || desk.0.path().join("killed/points/00001.json").metadata().unwrap().modified().unwrap();
    let before = written();
    desk.succeed(&format!("{sweep} killed"));
    assert_eq!(
        (desk.read("killed/results.csv"), written()),
        (desk.read("whole/results.csv"), before)
    );
}

#[test]
fn other_results_are_not_overwritten() {
    let desk = Desk::new();
    desk.succeed(&format!("{SWEEP} --out taken"));
    desk.assert_refuses(&format!("{SWEEP} --search 1 --out taken"), "another sweep's results");
    desk.write("results.csv", "mine");
    desk.assert_refuses(&format!("{SWEEP} --out ."), "results.csv");
    assert_eq!(desk.read("results.csv"), "mine");
}

#[test]
fn a_bad_point_is_a_row_and_a_bad_sweep_an_error() {
    let desk = Desk::new();
    desk.succeed("sweep put-latency --vary limits.events=many,10,None --vary program.values.target=1,7 --out rows");
    let statuses = ["invalid", "invalid", "inconclusive", "inconclusive", "pass", "fail"];
    assert_eq!(desk.column("rows/results.csv", "status"), statuses);
    assert_eq!(
        desk.column("rows/results.csv", "latency_ns").iter().filter(|it| !it.is_empty()).count(),
        1
    );
    desk.assert_refuses(
        "sweep put-latency --vary cluster.fabrik=1,2 --out x",
        "did you mean `fabric`?",
    );
    desk.assert_refuses("sweep put-latency --variants rdma,tpc --out x", "no variant `tpc`");
    desk.assert_refuses(
        "sweep put-latency --vary ranks=1..999 --vary nodes=1..999 --out x",
        "at most 100000 points",
    );
    assert!(!desk.0.path().join("x").exists());
}

#[test]
fn variants_are_compared_by_failure_rate_and_cost() {
    let desk = Desk::new();
    desk.succeed("sweep pscw-early-counter --variants base,fixed --out fixes");
    let numbers = |name| {
        Vec::from_iter(
            desk.column("fixes/results.csv", name).iter().map(|it| it.parse::<f64>().unwrap()),
        )
    };
    assert!(matches!(numbers("failure_rate")[..], [0.5..=1.0, 0.0]));
    assert!(numbers("program_time_ns")[0] < numbers("program_time_ns")[1]);
    assert!(
        desk.read("fixes/sweep-costs.svg").contains("fixed")
            && desk.read("fixes/report.html").contains("<svg")
    );
}

#[test]
fn a_name_stays_text_in_every_file() {
    let desk = Desk::new();
    for (name, in_csv, out) in
        [(r#"<script>&"=1+1"#, r#"<script>&"=1+1"#, "a"), ("=1+1", "'=1+1", "b")]
    {
        desk.write(
            "named.ron",
            &desk
                .succeed("show pscw-early-counter")
                .replace("\"pscw-early-counter\"", &format!("{name:?}")),
        );
        desk.succeed(&format!(
            "sweep named.ron --vary program.values.count=1,2 --search 9 --out {out}"
        ));
        desk.succeed(&format!("check named.ron --seeds 100 --html {out}/check.html"));
        assert_eq!(desk.column(&format!("{out}/results.csv"), "scenario"), [in_csv; 2]);
    }
    for file in ["report.html", "check.html", "sweep-program_time_ns.svg", "sweep-failure-rate.svg"]
    {
        let text = desk.read(&format!("a/{file}"));
        assert!(
            text.contains("&lt;script&gt;&amp;&quot;=1+1") && !text.contains("<script"),
            "{file}"
        );
    }
}

#[test]
fn a_point_is_run_again_if_a_file_that_it_names_has_changed() {
    let desk = Desk::new();
    let latencies = |latency: &str| {
        desk.write("ours.ron", &format!("(set: {{\"cluster.fabric.latency\": {latency:?}}})"));
        desk.succeed(
            "sweep fence-halo --vary preset=edr,ours.ron --seeds 1 --plot events --out grid",
        );
        desk.column("grid/runs.csv", "digest")
    };
    let (before, after) = (latencies("1us"), latencies("9us"));
    assert!(before[0] == after[0] && before[1] != after[1]);
}

#[test]
fn every_axis_of_placement_counts() {
    let desk = Desk::new();
    desk.compile("examples/c/hello.c");
    for (flags, nodes) in [
        ("fence-halo --vary cluster.nodes=2,8 --vary ppn=2", ["2", "8"]),
        ("--vary ranks=3,5 -- ./hello", ["3", "5"]),
        ("-n 4 --vary nodes=1,2 -- ./hello", ["1", "2"]),
    ] {
        desk.succeed(&format!("sweep --seeds 1 --out {} {flags}", nodes[0]));
        assert_eq!(desk.column(&format!("{}/results.csv", nodes[0]), "nodes"), nodes, "{flags}");
    }
}

#[test]
fn a_finished_sweep_is_run_afresh_and_an_unfinished_one_says_that_it_resumes() {
    let desk = Desk::new();
    desk.write(
        "reader.c",
        r#"#include <mpi.h>
           #include <stdio.h>
           int main(int argc, char **argv) {
               MPI_Init(&argc, &argv);
               int is_bad = fgetc(fopen("input.txt", "r")) == 'b';
               MPI_Finalize();
               return is_bad;
           }"#,
    );
    desk.succeed("cc reader.c -o reader");
    let sweep = |input: &str| {
        desk.write("input.txt", input);
        let ran =
            desk.rankle("sweep --vary ranks=1,2 --seeds 1 --plot events --out grid -- ./reader");
        (desk.column("grid/results.csv", "status").join(" "), ran.stderr)
    };
    assert_eq!(sweep("good"), ("pass pass".into(), String::new()));
    assert_eq!(sweep("bad"), ("fail fail".into(), String::new()));
    std::fs::remove_file(desk.0.path().join("grid/points/00001.json")).unwrap();
    let (statuses, said) = sweep("good");
    assert_eq!(statuses, "fail pass");
    assert!(said.contains("resuming an unfinished sweep, with 1 of its 2 points done"), "{said}");
}
