//! A broken invariant is an internal error with a replay file, and never a pass or a finding.

#[path = "../faulty/protocol.rs"]
mod protocol;

use std::process::Command;
use std::sync::LazyLock;

use protocol::Fault;
use rankle::analysis::{Search, replay};
use rankle::scenarios::{Expect, Overrides, Recording, Source};
use rankle::settings::{Cluster, Stack};
use rankle::{Executable, Files, Mpi, Obstacle, Simulation, Verdict};

use crate::{Desk, ROOT, Ran};

const ALWAYS: &str = "index out of bounds";
const WHEN_DELAYED: &str = "eight barriers outlast any put";

/// The path of `tests/faulty`, built.
static FAULTY: LazyLock<String> = LazyLock::new(|| {
    let build = ["build", "--example", "faulty", "--message-format", "json"];
    let ran = Ran::of(Command::new(env!("CARGO")).args(build).current_dir(ROOT));
    ran.assert(0, "");
    let messages = ran.stdout.lines().map(|line| line.parse::<serde_json::Value>().unwrap());
    messages.filter_map(|it| it["executable"].as_str().map(String::from)).next_back().unwrap()
});

fn faulty(desk: &Desk, arguments: &str) -> Ran {
    Ran::of(desk.program(&FAULTY).args(shlex::split(arguments).unwrap()))
}

/// The command reports the error and nothing else, and its replay file gives the same report.
#[track_caller]
fn assert_internal_error(desk: &Desk, arguments: &str, words: &str) -> String {
    let ran = faulty(desk, arguments);
    for words in ["internal error", "not in your program", "tests/faulty/protocol.rs:", words] {
        ran.assert(2, words);
    }
    assert!(ran.stdout.is_empty() && !ran.stderr.contains("panicked"), "{}", ran.stderr);
    let report = &ran.stderr[ran.stderr.find("error: internal").unwrap()..];
    desk.shell(report.rsplit_once("replay: ").unwrap().1).assert(2, report);
    report.to_owned()
}

#[test]
#[ignore = "runs Cargo"]
fn every_command_reports_an_internal_error_that_its_replay_file_gives_again() {
    let desk = Desk::new();
    desk.compile("examples/c/fence_halo.c");
    for arguments in [
        "run fence-halo",
        "--json run fence-halo --seed 3",
        "run -n 3 -- ./fence_halo 2",
        "explore fence-halo",
        "explore fence-halo --strategy systematic",
        "check fence-halo",
        "sweep fence-halo --vary ranks=2..4 --out grid",
        "mpirun -np 2 --host X,Y ./fence_halo 2",
    ] {
        assert_internal_error(&desk, arguments, ALWAYS);
    }
    let mut traced = desk.program(&FAULTY);
    Ran::of(traced.args(["run", "fence-halo"]).env("RANKLE_BACKTRACE", "1")).assert(2, "sim.rs");
}

#[test]
#[ignore = "runs Cargo"]
fn an_internal_error_of_one_schedule_is_the_same_on_any_threads_or_shards() {
    let (desk, rare) = (Desk::new(), "fence-halo --set protocol=assumes");
    desk.compile("examples/c/fence_halo.c");
    faulty(&desk, &format!("run {rare}")).assert(0, "pass");
    let report = |arguments: &str| assert_internal_error(&desk, arguments, WHEN_DELAYED);
    let alone = report(&format!("explore {rare} --jobs 1"));
    assert_eq!(report(&format!("explore {rare} --jobs 4 --time-limit 1h")), alone);
    report(&format!("explore {rare} --shard 0/1 --out shards"));
    assert_eq!(report("merge shards --out rankle-out"), alone);
    report(&format!("sweep {rare} --vary ranks=3,4 --search 200 --jobs 3 --out grid"));
    report("explore --set protocol=assumes -n 3 --jobs 3 -- ./fence_halo 2");
}

#[test]
fn a_search_that_breaks_an_invariant_meets_no_expectation_and_keeps_the_schedule() {
    let scenario = Source::find("fence-halo").unwrap().load(&Overrides::default()).unwrap();
    let found = Search::new(200).explore(&scenario.with_protocol(Fault::AssumesFastPuts), &());
    assert_eq!((found.verdict(), found.meets(Expect::Pass)), (Verdict::Inconclusive, false));
    let error = found.internal_error.unwrap();
    assert!(error.cause.contains(WHEN_DELAYED), "{error}");

    let mut recording = Recording::load(&Source::new("saved", &error.replay)).unwrap();
    assert!(!recording.decisions.is_empty());
    recording.scenario = recording.scenario.with_protocol(Fault::AssumesFastPuts);
    assert_eq!(replay(&recording).internal_error.unwrap().cause, error.cause);
}

#[test]
fn an_internal_error_ends_the_processes_of_its_run() {
    let desk = Desk::new();
    desk.compile("examples/c/fence_halo.c");
    let (here, mut executable) = (desk.0.path().canonicalize().unwrap(), Executable::default());
    (executable.path, executable.directory) = ("./fence_halo".into(), here.clone());
    let mut overrides = Overrides::default();
    overrides.executable = Some(executable);
    let scenario = Source::blank("halo").load(&overrides).unwrap().with_files(Files::Real);
    let outcome = scenario.with_protocol(Fault::MiscountsRanks).run(|nominal| nominal);
    assert_eq!(outcome.obstacle, Some(Obstacle::Internal), "{:?}", outcome.cut_short);
    // The dead have no working directory.
    let mut processes = std::fs::read_dir("/proc").unwrap().flatten();
    assert!(!processes.any(|it| it.path().join("cwd").read_link().is_ok_and(|cwd| cwd == here)));
}

#[test]
#[should_panic = "the user's own check"]
fn a_panic_in_a_rust_program_reaches_its_caller() {
    let (cluster, stack) = (Cluster::new(2, 2), Stack::default());
    let program = async |mpi: Mpi| {
        assert_eq!(mpi.rank(), 0, "the user's own check");
        Ok(())
    };
    Simulation::new(&cluster, &stack).run(program).unwrap();
}
