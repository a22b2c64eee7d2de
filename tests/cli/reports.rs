//! What a report leads with, and the flags that fit a search into CI.

use serde_json::json;

use crate::Desk;

const SEARCH: &str = "explore -n 2 --seeds 5";

fn two_races() -> Desk {
    let desk = Desk::new();
    desk.compile_with("-Wall -Wextra -Werror", "tests/c/two_races.c");
    desk
}

#[test]
fn a_failure_leads_with_its_cause_its_source_and_the_next_step() {
    let report = two_races().rankle(&format!("{SEARCH} -- ./two_races")).stdout;
    let parts = [
        "conflict in",
        "two_races.c:10  MPI_Put(&one, 1, MPI_INT, 0, 0,",
        "next: ",
        "replay: ",
        "[A] ",
    ];
    let places = parts.map(|part| report.find(part).expect(&report));
    assert!(places.is_sorted() && !report.contains("never reached"), "{report}");
    Desk::new().rankle("explore fence-halo --seeds 1").assert(0, "never reached");
}

#[test]
fn a_usage_error_gets_its_output_and_no_story() {
    let desk = two_races();
    let ran = desk.rankle(&format!("{SEARCH} -- ./two_races --help"));
    ran.assert(1, "| usage: two_races, without --help");
    assert!(ran.stdout.contains("stopped by itself") && !ran.stdout.contains("opened by"));
    desk.program_of(
        "first",
        "int from = rank; if (rank) MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);\n\
         for (int i = 0; !rank && i < 2; i++) MPI_Recv(&from, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);\n\
         if (!rank && from) MPI_Abort(MPI_COMM_WORLD, 1);",
    );
    desk.rankle("explore -n 3 --stop-at-first -- ./first").assert(1, "opened by");
}

#[test]
fn only_the_metrics_of_what_is_loaded_are_listed() {
    let desk = Desk::new();
    assert!(!desk.succeed("run fence-halo").contains("cache_evictions"));
    assert!(desk.succeed("run fence-halo --mca btl self,ugni").contains("cache_evictions"));
    assert_eq!(desk.json("run fence-halo")["metrics"]["cache_evictions"], 0);
}

#[test]
fn a_search_of_only_a_time_budget_passes_if_it_finds_nothing() {
    let desk = Desk::new();
    desk.rankle("explore pscw-early-counter --variant fixed --time-limit 2s").assert(0, "pass: ");
    desk.rankle("explore pscw-early-counter --time-limit 2s").assert(1, "incomplete-at-sync");
}

#[test]
fn a_suppressed_race_hides_no_other_and_a_replay_remembers_it() {
    let desk = two_races();
    desk.write(
        "known",
        "\u{feff}# Harmless.\r\ndata-race in known\r\ndeadlock at gone.c:3 # Old.\r\n",
    );
    let search = desk.json(&format!("{SEARCH} --suppress known -- ./two_races"));
    let finding = &search["findings"][0];
    assert_eq!(finding["suppress"][0], "data-race at two_races.c:30");
    let counts = json!([
        {"suppression": "data-race in known", "findings": 5, "schedules": 5},
        {"suppression": "deadlock at gone.c:3", "findings": 0, "schedules": 0},
    ]);
    assert_eq!(search["suppressions"], counts);
    let replayed = serde_json::from_str::<serde_json::Value>(
        &desk.rankle(&format!("--json replay {}", finding["replay"])).stdout,
    )
    .unwrap();
    assert_eq!(replayed["findings"][0]["places"][0]["line"], 30);

    desk.write("more", finding["suppress"][0].as_str().unwrap());
    for command in [
        &format!("{SEARCH} --suppress known --suppress more --"),
        "mpirun -n 2 --suppress known --suppress more",
    ] {
        let ran = desk.rankle(&format!("{command} ./two_races"));
        ran.assert(0, "by `data-race at two_races.c:30`");
        ran.assert(0, "`deadlock at gone.c:3` matched nothing");
    }
}

#[test]
fn a_suppression_applies_to_generated_programs_and_hides_no_other_kind() {
    let (desk, search) = (Desk::new(), "explore --generate pscw-early-counter --seeds 400");
    desk.write("known", "incomplete-at-sync");
    let [plain, suppressed] =
        ["", "--suppress known"].map(|flags| desk.json(&format!("{search} {flags}")));
    let has = |search: &serde_json::Value, kind: &str| {
        search["findings"].as_array().unwrap().iter().any(|finding| finding["kind"] == kind)
    };
    assert!(has(&plain, "incomplete-at-sync") && !has(&suppressed, "incomplete-at-sync"));
    assert!(has(&suppressed, "atomicity"));
    assert!(suppressed["suppressions"][0]["findings"].as_u64() > Some(0), "{suppressed:#}");
}

#[test]
fn a_store_races_with_each_send_of_its_buffer() {
    let desk = Desk::new();
    let send = |n| format!("MPI_Isend(&x, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, sends + {n});\n");
    let receive = "MPI_Recv(&y, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);";
    let waits = "MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);";
    desk.program_of(
        "twice",
        &format!(
            "int x = 0, y; MPI_Request sends[2]; {}{}x = 5; {receive}{receive}{waits}",
            send(0),
            send(1)
        ),
    );
    desk.write("first", "data-race at twice.c:11");
    desk.rankle("explore -n 1 --seeds 1 --suppress first -- ./twice").assert(1, "twice.c:12");
    desk.write("both", "data-race at twice.c:11-12");
    desk.succeed("explore -n 1 --seeds 1 --suppress both -- ./twice");
}

#[test]
fn a_suppressed_hang_passes_and_says_what_went_unchecked() {
    let desk = Desk::new();
    desk.compile("examples/c/send_send.c");
    desk.write("known", "deadlock in MPI_Send");
    desk.rankle("explore -n 2 --seeds 100 --suppress known -- ./send_send")
        .assert(0, "nothing after it was checked");
    desk.write("other", "deadlock in MPI_Recv");
    desk.rankle("explore -n 2 --seeds 100 --suppress other -- ./send_send")
        .assert(1, "matched nothing");
}

#[test]
fn shards_and_checks_count_what_they_suppress() {
    let desk = Desk::new();
    desk.write("known", "incomplete-at-sync\nwrong-value\n");
    let search = "explore pscw-early-counter --seeds 40 --suppress known";
    (0..2).for_each(|shard| drop(desk.succeed(&format!("{search} --shard {shard}/2 --out parts"))));
    assert_eq!(
        desk.json("merge parts --out whole")["suppressions"],
        desk.json(search)["suppressions"]
    );
    desk.rankle("check pscw-early-counter --seeds 40 --suppress known")
        .assert(1, "by `incomplete-at-sync`");
}

#[test]
fn a_bad_file_of_suppressions_is_refused_and_never_replaced() {
    let desk = Desk::new();
    desk.write("known", "stall\ndata_race\n");
    desk.assert_refuses("explore fence-halo --suppress known", "known:2");
    desk.assert_refuses("explore fence-halo --suppress absent", "absent: cannot read it");
    desk.write("known", "stall\n");
    desk.assert_refuses("explore fence-halo --suppress known --junit known", "--junit known");
    assert_eq!(desk.read("known"), "stall\n");
}

#[test]
fn an_old_report_does_not_outlast_a_search_that_cannot_be_made() {
    let desk = Desk::new();
    desk.succeed("explore fence-halo --seeds 1 --junit report.xml");
    assert!(desk.read("report.xml").contains("errors=\"0\""));
    desk.assert_refuses("explore -n 1 --junit report.xml -- true", "not built by");
    assert!(desk.read("report.xml").contains("errors=\"1\""));
    for command in ["explore absent.ron", "check absent.ron", "mpirun ./absent"] {
        desk.succeed("explore fence-halo --seeds 1 --junit report.xml");
        desk.assert_refuses(&command.replace(' ', " --junit report.xml "), "absent");
        assert!(desk.read("report.xml").contains("errors=\"1\""), "{command}");
    }
}

#[test]
#[ignore = "needs Python's junitparser"]
fn a_junit_parser_reads_the_reports_with_markup_kept_as_text() {
    let desk = two_races();
    desk.write(
        "read.py",
        "import sys, junitparser\n\
         for suite in junitparser.JUnitXml.fromfile('report.xml'):\n    \
             for case in suite: print(repr((case.name, [type(it).__name__ for it in case.result], case.system_err)))\n",
    );
    let read = |command: &str| {
        desk.shell(&format!(
            "{command} >/dev/null 2>&1 || true; \"$ROOT/target/mpi/python/bin/python\" read.py"
        ))
        .stdout
    };
    desk.shell("cp two_races '<b>&\"'").assert(0, "");
    let program = "'./<b>&\"' $']]></system-err>\\x01\\xef\\xbf\\xbf&amp;'";
    let expected =
        "('<b>&\"', ['Failure'], 'usage: two_races, without ]]></system-err>\u{fffd}&amp;\\n')\n";
    assert_eq!(read(&format!("rankle {SEARCH} --junit report.xml -- {program}")), expected);
    assert_eq!(
        read(&format!("rm report.xml; rankle mpirun -n 2 --junit report.xml {program}")),
        expected
    );
    let cases = read("rankle check pscw-early-counter --seeds 50 --junit report.xml");
    assert!(cases.contains("('pscw-early-counter fixed', [], None)"), "{cases}");
}

#[test]
fn the_doctor_says_what_to_do_about_each_lack() {
    let desk = Desk::new().with_forbid();
    // The compiler needs only an assembler and a linker.
    let bare = "mkdir -p tools; ln -sf $(command -v rankle cc as ld) tools; PATH=$PWD/tools";
    let ran = desk.shell(&format!("{bare} ./forbid namespaces rankle doctor"));
    for words in [
        "limited  isolation",
        "ok       C: a program runs",
        "missing  Fortran",
        "install gfortran",
        "no mpicc on PATH",
    ] {
        ran.assert(0, words);
    }
    desk.shell(&format!("{bare} RANKLE_CC=absent rankle doctor")).assert(1, "missing  C:");
}
