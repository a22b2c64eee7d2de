//! What the one-sided bugs must show beyond their variants' verdicts, and the latent hazards. Each
//! faulty setting has a twin, the same program on the default, that must pass.
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests fail as tests do")]

use rankle_analysis::{Exploration, Search};
use rankle_mpi::{Blame, FindingKind, Outcome, Verdict};
use rankle_scenarios::{Overrides, Scenario, Source};

fn built_in(name: &str, overrides: Overrides) -> Scenario {
    Source::find(name).unwrap().load(&overrides).unwrap()
}

fn nominal(name: &str, variant: Option<&str>) -> Outcome {
    let mut overrides = Overrides::default();
    overrides.variant = variant.map(Into::into);
    built_in(name, overrides).run(|run| run)
}

fn search(scenario: &Scenario) -> Exploration {
    Search::new(300).explore(scenario, &())
}

fn explore(cluster: &str, stack: &str, steps: &str) -> Exploration {
    let text = format!("(cluster: ({cluster}), stack: ({stack}), program: (steps: [{steps}]))");
    search(&Source::new("test", &text).load(&Overrides::default()).unwrap())
}

#[track_caller]
fn assert_finds(exploration: &Exploration, kind: FindingKind, words: &str) {
    let findings: Vec<_> = exploration.groups.iter().map(|group| &group.finding).collect();
    let found = findings
        .iter()
        .any(|it| (it.kind, it.blame) == (kind, Blame::Runtime) && it.message.contains(words));
    assert!(found, "{findings:#?}");
}

#[track_caller]
fn assert_passes(exploration: &Exploration) {
    assert_eq!(
        exploration.verdict(),
        Verdict::Pass,
        "{:?}",
        exploration.groups.first().map(|it| &it.finding)
    );
}

const TWO: &str = "ranks: 2, nodes: 2";

#[test]
fn the_dynamic_window_livelock_is_a_rank_waiting_for_itself_and_no_range_error() {
    for variant in [None, Some("more-origins"), Some("tcp")] {
        let findings = nominal("dynamic-window-livelock", variant).findings;
        let [finding] = &findings[..] else { panic!("{findings:?}") };
        assert_eq!((finding.kind, finding.blame), (FindingKind::Livelock, Blame::Runtime));
        for words in ["rank 0's regions_lock", "0x8000000000000000", "a lock that it holds itself"]
        {
            assert!(finding.message.contains(words), "{}", finding.message);
        }
    }
}

#[test]
fn an_empty_access_to_a_dynamic_window_does_not_livelock() {
    let empty = Overrides::default()
        .set("program.steps.5.then.2.into", "copy[0..0]")
        .set("program.steps.5.then.4.equals", "0");
    assert_passes(&search(&built_in("dynamic-window-livelock", empty)));
}

#[test]
fn the_zero_size_rank_reports_a_window_of_no_bytes() {
    let message = &nominal("zero-size-window", None).findings[0].message;
    assert!(
        message.contains("rank 1's valid MPI_Put") && message.contains("only 0 bytes"),
        "{message}"
    );
}

#[test]
fn the_unset_lock_type_ends_with_the_wrong_location_in_some_schedules() {
    let exploration = search(&built_in("nocheck-accumulate", Overrides::default()));
    assert_finds(&exploration, FindingKind::WrongValue, "best[0].loc is");
    assert!(exploration.failed < exploration.schedules);
}

#[test]
fn two_nonblocking_accumulates_add_up_to_one() {
    assert!(
        nominal("nonblocking-accumulate", None)
            .findings
            .iter()
            .any(|it| it.message.ends_with("sums[0] is 5, not 10"))
    );
}

#[test]
fn the_rejected_fixes_are_correct_but_slower() {
    let pairs = [
        ("nocheck-accumulate", ["exclusive-fixed", "exclusive-always-lock"]),
        ("nonblocking-accumulate", ["disjoint-fixed", "disjoint-always-flush"]),
    ];
    for (name, variants) in pairs {
        let [merged, rejected] = variants.map(|variant| nominal(name, Some(variant)));
        assert_eq!([merged.verdict(), rejected.verdict()], [Verdict::Pass; 2]);
        assert!(
            merged.metrics.program_time_ns * 5 < rejected.metrics.program_time_ns * 4,
            "{name}"
        );
    }
}

#[test]
fn a_wiped_reader_leaves_minus_one_and_no_holder() {
    let exploration = search(&built_in("unlock-wipes-reader", Overrides::default()));
    assert_finds(&exploration, FindingKind::Livelock, "0xffffffffffffffff: no rank holds it");
}

#[test]
fn a_poller_that_serves_nobody_is_named_with_the_rank_that_it_starves() {
    let exploration = search(&built_in("flush-local-no-progress", Overrides::default()));
    assert_finds(&exploration, FindingKind::Livelock, "no rank owes it a call; rank 0 polls until");
}

const OLD_TCP: &str = "transports: (loaded: [Self, Tcp]), osc_rdma: (emulate: MissingOperations";

#[test]
fn with_the_counter_on_the_datas_socket_an_unlock_and_a_third_party_still_race() {
    let steps = r#"
        Buffer(name: "x", count: 1), Buffer(name: "go", count: 0), WinCreate(buffer: "x"),
        If(when: "rank == 0", then: [
            Buffer(name: "y", count: 1), Fill(buffer: "y", with: 7),
            Lock(kind: Shared, rank: 1), Put(from: "y", rank: 1), Unlock(rank: 1), Send(buffer: "go", to: 2)]),
        If(when: "rank == 2", then: [
            Recv(buffer: "go"), Lock(kind: Shared, rank: 1), Get(into: "x", rank: 1), Unlock(rank: 1),
            Expect(buffer: "x", equals: 7)]),
        WinFree()"#;
    let racy = explore("ranks: 3, nodes: 1", &format!("{OLD_TCP}, state_route: WithData)"), steps);
    assert_finds(&racy, FindingKind::WrongValue, "x[0] is 0, not 7");
    assert_passes(&explore("ranks: 3, nodes: 1", "transports: (loaded: [Self, Tcp])", steps));
}

/// Every other rank makes `step` on rank 0, under `lock`.
fn contend(lock: &str, step: &str) -> String {
    format!(
        r#"Buffer(name: "x", count: 40), Buffer(name: "y", count: 40), Buffer(name: "z", count: 2),
        Fill(buffer: "y", with: "rank"), WinCreate(buffer: "x"),
        If(when: "rank > 0", then: [Lock(kind: {lock}, rank: 0), {step}, Unlock(rank: 0)]), WinFree()"#
    )
}

#[test]
fn an_early_completion_also_releases_locks_too_soon() {
    let (cluster, old, new) =
        ("ranks: 3, nodes: 1", format!("{OLD_TCP})"), "transports: (loaded: [Self, Tcp])");
    let cases = [
        (contend("Shared", r#"Accumulate(from: "y", rank: 0)"#), FindingKind::Atomicity),
        (contend("Exclusive", r#"Put(from: "y", rank: 0)"#), FindingKind::LockExclusion),
    ];
    for (steps, kind) in cases {
        assert_finds(&explore(cluster, &old, &steps), kind, "");
        assert_passes(&explore(cluster, new, &steps));
    }
}

#[test]
fn a_missing_trailing_flush_matters_only_where_the_network_reorders() {
    let twice = |first: &str, second: &str| {
        let steps = format!(
            r#"Accumulate(from: "y[0]", rank: 0, op: {first}), Accumulate(from: "z[0]", rank: 0, op: {second})"#
        );
        contend("Exclusive", &format!(r#"Fill(buffer: "z", with: 9), {steps}"#))
    };
    let run = |flush: &str, orders: &str, steps: &str| {
        explore(
            TWO,
            &format!(
                "osc: Ucx, osc_ucx: (trailing_flush: {flush}), transports: (rdma: (orders: [{orders}]))"
            ),
            steps,
        )
    };
    let (sums, replaces) = (twice("Sum", "Sum"), twice("Replace", "Replace"));
    assert_passes(&run("ForBounceBuffer", "", &sums));
    assert_finds(
        &run("ForBounceBuffer", "", &replaces),
        FindingKind::Atomicity,
        "before its earlier MPI_Accumulate",
    );
    assert_finds(&run("Never", "", &sums), FindingKind::Atomicity, "");
    for steps in [&sums, &replaces] {
        assert_passes(&run("Never", "ReadAfterWrite, WriteAfterWrite", steps));
        assert_passes(&run("Always", "", steps));
    }
}

#[test]
fn a_compare_and_swap_that_skips_the_lock_is_lost_under_a_software_accumulate() {
    let step = r#"If(when: "rank == 1",
        then: [GetAccumulate(from: "y", into: "x", rank: 0, op: Replace)],
        otherwise: [CompareAndSwap(from: "y[0]", compare: "z[0]", into: "z[1]", rank: 0)])"#;
    let run = |choice| {
        explore(
            "ranks: 3, nodes: 3",
            &format!("osc_rdma: (compare_and_swap: {choice})"),
            &contend("Shared", step),
        )
    };
    assert_finds(
        &run("SkipsLock"),
        FindingKind::Atomicity,
        "MPI_Compare_and_swap wrote it between",
    );
    assert_passes(&run("UnderLock"));
}

#[test]
fn the_single_intrinsic_hint_is_safe_and_quicker_for_a_program_that_keeps_its_promise() {
    let steps = contend(
        "Shared",
        r#"Accumulate(from: "y[0]", rank: 0), FetchAndOp(from: "y[0]", into: "z[0]", rank: 0)"#,
    );
    let run = |choice| {
        explore(
            "ranks: 3, nodes: 3",
            &format!("osc: Ucx, osc_ucx: (hardware_atomics: {choice})"),
            &steps,
        )
    };
    assert_passes(&run("SingleIntrinsic"));
    assert!(run("SingleIntrinsic").events < run("UnderLock").events);
}

#[test]
fn flush_all_that_skips_the_lock_array_completes_nothing() {
    let steps = contend("Shared", r#"Put(from: "y", rank: 0), FlushAll()"#);
    let faulty = "osc_rdma: (flush_all: SkipsLockArray)";
    assert_finds(&explore(TWO, faulty, &steps), FindingKind::IncompleteAtSync, "MPI_Win_flush_all");
    assert_passes(&explore(TWO, "", &steps));
    assert_passes(&explore(
        TWO,
        faulty,
        &steps
            .replace("Lock(kind: Shared, rank: 0)", "LockAll()")
            .replace("Unlock(rank: 0)", "UnlockAll()"),
    ));
}

#[test]
fn a_region_count_read_before_the_lock_can_hide_a_valid_region() {
    let steps = r#"
        Buffer(name: "low", count: 1), Buffer(name: "high", count: 1), Buffer(name: "at", of: Long, count: 1),
        WinCreateDynamic(), Attach(buffer: "high"), Fill(buffer: "at", with: "rank ? 0 : &high"), Allreduce(buffer: "at"),
        If(when: "rank == 0", then: [Attach(buffer: "low")],
            otherwise: [Lock(kind: Shared, rank: 0), Get(into: "low", rank: 0, at: "at[0]"), Unlock(rank: 0)]),
        WinFree()"#;
    assert_finds(
        &explore(TWO, "osc_rdma: (dynamic: (region_count: ReadBeforeLock))", steps),
        FindingKind::RuntimeError,
        "MPI_ERR_RMA_RANGE",
    );
    assert_passes(&explore(TWO, "", steps));
}

#[test]
fn a_post_that_waits_for_a_slot_hangs_once_33_ranks_post_to_one() {
    let steps = r#"
        WinAllocate(name: "x", count: 1),
        If(when: "rank > 0", then: [Post(group: [0])]),
        Barrier(),
        If(when: "rank > 0", then: [Wait()], otherwise: [Start(group: "peer > 0"), Complete()]),
        WinFree()"#;
    let blocking = "osc_rdma: (full_post_slot: Retry)";
    for nodes in [1, 2] {
        assert_finds(
            &explore(&format!("ranks: 34, nodes: {nodes}"), blocking, steps),
            FindingKind::Livelock,
            "post_peers slot",
        );
        assert_passes(&explore(&format!("ranks: 34, nodes: {nodes}"), "", steps));
    }
    assert_passes(&explore("ranks: 33, nodes: 2", blocking, steps));
}

#[test]
fn sixty_four_ranks_contending_for_one_lock_all_get_it() {
    let steps = r#"
        Buffer(name: "x", count: 1), Buffer(name: "y", count: 1), WinCreate(buffer: "x"),
        Lock(kind: Exclusive, rank: 0), Get(into: "y", rank: 0), Flush(rank: 0),
        Fill(buffer: "y", with: "y[0] + 1"), Put(from: "y", rank: 0), Unlock(rank: 0),
        WinFree(), If(when: "rank == 0", then: [Expect(buffer: "x", equals: 64)])"#;
    for stack in
        ["", "osc_rdma: (locking: OnDemand)", "osc: Ucx", "transports: (loaded: [Self, Tcp])"]
    {
        for nodes in [1, 8, 64] {
            let text = format!(
                "(cluster: (ranks: 64, nodes: {nodes}), stack: ({stack}), program: (steps: [{steps}]))"
            );
            let scenario = Source::new("test", &text).load(&Overrides::default()).unwrap();
            let outcome = scenario.run(|run| run);
            assert_eq!(outcome.verdict(), Verdict::Pass, "{text}");
            assert!(outcome.metrics.machine["lock_retries"] >= 63);
            assert_passes(&Search::new(4).explore(&scenario, &()));
        }
    }
}
