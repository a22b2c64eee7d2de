//! Exit statuses, JSON fields and files.

use crate::Desk;

#[test]
fn the_exit_status_is_the_verdict() {
    let desk = Desk::new();
    let status = |flags| desk.rankle(&format!("run pscw-early-counter {flags}")).status;
    let flags = ["--variant fixed", "", "--variant nonsense", "--set limits.events=10"];
    assert_eq!(flags.map(status), [0, 1, 2, 3]);
}

#[test]
fn json_has_the_promised_fields() {
    let desk = Desk::new();
    let (run, search) =
        (desk.json("run pscw-early-counter"), desk.json("explore pscw-early-counter --seeds 20"));
    for field in ["verdict", "digest", "events", "virtual_time_ns", "metrics"] {
        assert!(!run[field].is_null(), "{field}");
    }
    for field in ["verdict", "digest", "events", "schedules", "failed", "inconclusive"] {
        assert!(!search[field].is_null(), "{field}");
    }
    for metric in ["init_time_ns", "modex_bytes", "modex_messages", "direct_fetches"] {
        assert!(run["metrics"][metric].is_u64(), "{metric}");
    }
    for field in ["message", "count", "first_seed", "replay", "decisions"] {
        assert!(!search["findings"][0][field].is_null(), "{field}");
    }
    for finding in [&run["findings"][0], &search["findings"][0]] {
        assert_eq!([&finding["kind"], &finding["blame"]], ["incomplete-at-sync", "runtime"]);
    }
    assert_eq!(desk.json("list")["scenarios"][0]["variants"][0]["name"], "fixed");
    assert_eq!(desk.json("show pscw-early-counter -n 3")["cluster"]["ranks"], 3);
    assert_eq!(desk.json("check pscw-early-counter --seeds 200")["verdict"], "pass");
}

#[test]
fn a_search_prints_the_same_bytes_on_any_number_of_threads() {
    let desk = Desk::new();
    for flags in
        ["--seeds 3000", "--variant rdma-transmit --seeds 3000 --first-seed 9 --stop-at-first"]
    {
        let output = |jobs| {
            let ran =
                desk.rankle(&format!("explore pscw-early-counter {flags} --json --jobs {jobs}"));
            ran.assert(1, "digest");
            ran.stdout
        };
        assert_eq!(output(1), output(2));
        assert_eq!(output(1), output(7));
    }
}

#[test]
fn stop_at_first_stops_at_the_first_failing_seed() {
    let search =
        Desk::new().json("explore pscw-early-counter --variant rdma-transmit --stop-at-first");
    assert_eq!(search["failed"], 1);
    assert_eq!(search["schedules"], search["findings"][0]["first_seed"].as_u64().unwrap() + 1);
}

#[test]
fn what_show_prints_runs_as_it_is() {
    let desk = Desk::new();
    for flags in ["", "--variant target-not-leader --set cluster.fabric.latency=3us"] {
        desk.write("mine.ron", &desk.rankle(&format!("show pscw-early-counter {flags}")).stdout);
        assert_eq!(
            desk.json("run mine.ron")["digest"],
            desk.json(&format!("run pscw-early-counter {flags}"))["digest"]
        );
    }
}

#[test]
fn the_seed_of_a_run_moves_only_the_scenarios_own_jitter() {
    const QUIET: &str = "--set 'stack.startup.daemons=(noise_percent: 0, launch_skew: 0)'";
    let desk = Desk::new();
    let digests = |jitter| {
        let run = |seed| {
            format!(
                "run pscw-early-counter --nodes 2 --seed {seed} --set cluster.fabric.jitter={jitter} {QUIET}"
            )
        };
        [1, 2].map(|seed| desk.json(&run(seed))["digest"].clone())
    };
    let ([still, same], [shaken, other]) = (digests("0ns"), digests("50ns"));
    assert_eq!(still, same);
    assert_ne!(shaken, other);
}

#[test]
fn check_fails_when_an_expectation_does() {
    let desk = Desk::new();
    desk.write("mine.ron", &desk.rankle("show pscw-early-counter --set expect=Pass").stdout);
    let ran = desk.rankle("check mine.ron --seeds 20");
    assert_eq!(ran.status, 1);
    assert!(ran.stdout.contains("expected pass"));
}

#[test]
fn a_folder_that_cannot_be_written_does_not_lose_the_result() {
    let desk = Desk::new();
    desk.write("taken", "");
    let ran = desk.rankle("explore pscw-early-counter --seeds 20 --out taken");
    assert_eq!(ran.status, 2);
    assert!(ran.stdout.contains("incomplete-at-sync") && ran.stderr.contains("cannot write taken"));
}

#[test]
fn an_unknown_scenario_gets_the_nearest_name() {
    assert!(
        Desk::new().rankle("run pscw-early").stderr.contains("did you mean `pscw-early-counter`?")
    );
}

#[test]
fn a_failing_generated_program_is_saved_as_a_scenario_that_fails_too() {
    let desk = Desk::new();
    let search = desk.json("explore nonblocking-accumulate --generate --seeds 200");
    let [program, replay] =
        ["program", "replay"].map(|file| search["findings"][0][file].as_str().unwrap());
    assert_eq!(desk.json(&format!("explore {program}"))["findings"][0]["kind"], "atomicity");
    assert_eq!(desk.rankle(&format!("replay {replay}")).status, 1);
    assert_eq!(
        desk.rankle(&format!("explore {program} --set stack.osc_ucx=() --seeds 100")).status,
        0
    );
}

#[test]
fn generating_needs_no_scenario_and_nothing_else_goes_without_one() {
    let desk = Desk::new();
    let search = desk.json("explore --generate -n 3 --seeds 50");
    assert_eq!((&search["verdict"], &search["nodes"]), (&"pass".into(), &3.into()));
    assert_eq!(
        ["explore", "run", "explore --generate -n 65"].map(|line| desk.rankle(line).status),
        [2; 3]
    );
}

#[test]
fn a_time_limit_ends_a_search_that_has_no_other_end() {
    let desk = Desk::new();
    let status = |flags| {
        desk.rankle(&format!(
            "explore pscw-early-counter --variant fixed --time-limit 300ms {flags}"
        ))
        .status
    };
    assert_eq!(["", "--bound 9"].map(status), [0, 3]);
}

#[test]
fn colour_follows_the_terminal_and_no_color() {
    let is_coloured = |variables: &str| {
        let on_terminal = "script -qec 'rankle run fence-halo' /dev/null";
        let script = format!("unset NO_COLOR CLICOLOR; TERM=xterm {variables} {on_terminal}");
        let ran = Desk::new().shell(&script);
        ran.assert(0, "pass");
        ran.stdout.contains('\u{1b}')
    };
    assert!(is_coloured("") && !is_coloured("NO_COLOR=1"));
    assert!(!Desk::new().succeed("run fence-halo").contains('\u{1b}'));
}

#[test]
fn a_time_limit_that_cuts_a_number_of_seeds_short_is_inconclusive() {
    Desk::new()
        .rankle("explore fence-halo --seeds 100000000 --time-limit 10ms")
        .assert(3, "inconclusive");
}

#[test]
fn an_output_that_is_a_link_is_written_through() {
    let desk = Desk::new();
    desk.shell(
        "ln -s real.json link.json; rankle run fence-halo --trace link.json; test -L link.json",
    )
    .assert(0, "");
    assert!(desk.read("real.json").contains("MPI_Put"));
}

#[test]
fn a_broken_lock_is_never_blamed_on_a_generated_program() {
    let search = Desk::new().json("explore unlock-wipes-reader --generate");
    let findings = search["findings"].as_array().unwrap();
    assert!(findings.iter().any(|it| it["kind"] == "lock-exclusion"));
    assert!(findings.iter().all(|it| it["blame"] == "runtime"), "{search}");
}

#[test]
fn every_command_has_an_example_and_completes() {
    let desk = Desk::new();
    let (help, completions) = (desk.succeed("--help"), desk.succeed("completions bash"));
    let listed = help
        .lines()
        .skip_while(|&line| line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names =
        Vec::from_iter(listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()));
    assert!(names.contains(&"explore"), "{help}");
    for name in names.into_iter().filter(|&name| !name.is_empty() && name != "help") {
        let help = desk.succeed(&format!("{name} --help"));
        let example = help.split_once("Example: ").map(|it| it.1);
        assert!(example.is_some_and(|it| it.contains(&format!("rankle {name}"))), "{help}");
        assert!(completions.contains(&format!("rankle,{name})")), "{name}");
    }
}
