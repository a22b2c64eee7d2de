//! uGNI under MPI and beside it, and the threads that share it.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

use rankle_mpi::{Blame, FindingKind, Metrics, Outcome, Verdict};
use rankle_scenarios::{Overrides, Scenario, Source};
use rankle_sim_core::RandomDelays;

fn scenario(ranks: u32, ugni: &str, steps: &str) -> Scenario {
    let text = format!(
        "(cluster: (ranks: {ranks}, nodes: {ranks}), program: (steps: [{steps}]),
          stack: (transports: (loaded: [Self, Ugni], ugni: ({ugni}))))"
    );
    Source::new("test", &text).load(&Overrides::default()).unwrap()
}

fn nominal(ranks: u32, ugni: &str, steps: &str) -> Outcome {
    scenario(ranks, ugni, steps).run(|run| run)
}

fn passing(ranks: u32, ugni: &str, steps: &str) -> Metrics {
    let outcome = nominal(ranks, ugni, steps);
    assert_eq!(outcome.verdict(), Verdict::Pass, "{:?}", outcome.findings);
    outcome.metrics
}

fn schedules(scenario: &Scenario) -> impl Iterator<Item = Outcome> {
    (0..100).map(|seed| scenario.run(|run| run.seed(seed).strategy(RandomDelays::new(seed))))
}

fn first_finding(outcome: &Outcome) -> (FindingKind, Blame, &str) {
    let finding = &outcome.findings[0];
    (finding.kind, finding.blame, &finding.message)
}

/// Every other rank sends rank 0 five numbers while it computes, and it checks them all.
const FLOOD: &str = r#"Buffer(name: "x", count: 1),
    For(each: "other", from: 1, below: "size", steps: [
        If(when: "rank == 0", then: [Send(buffer: "x", to: "other"), Recv(buffer: "x", from: "other")]),
        If(when: "rank == other", then: [Recv(buffer: "x"), Send(buffer: "x", to: 0)]),
    ]),
    Compute("1ms"),
    If(when: "rank == 0", then: [
        Compute("5ms"),
        For(each: "from", from: 1, below: "size", steps: [For(each: "k", below: 5, steps: [
            Recv(buffer: "x", from: "from"), Expect(buffer: "x", equals: "10 * from + k"),
        ])]),
    ], otherwise: [
        For(each: "k", below: 5, steps: [Fill(buffer: "x", with: "10 * rank + k"), Send(buffer: "x", to: 0)]),
    ])"#;

#[test]
fn an_overrun_of_the_receive_queue_loses_no_message() {
    assert!(passing(6, "receive_queue: 2", FLOOD).machine["queue_overruns"] > 0);
    assert_eq!(passing(6, "", FLOOD).machine["queue_overruns"], 0);
    assert!(
        schedules(&scenario(6, "receive_queue: 2", FLOOD)).all(|it| it.verdict() == Verdict::Pass)
    );
}

#[test]
fn a_library_that_ignores_an_overrun_never_sees_those_messages() {
    let outcome = nominal(6, "receive_queue: 2, overrun: Ignore", FLOOD);
    assert!(matches!(first_finding(&outcome), (FindingKind::Deadlock, Blame::Runtime, _)));
}

#[test]
fn a_sender_without_credits_waits_for_the_receiver() {
    let [few, many] = ["credits: 1", ""].map(|ugni| passing(2, ugni, FLOOD).program_time_ns);
    assert!(few > many + 4 * 2 * 700, "{few} against {many}");
}

const RING: &str =
    r#"Buffer(name: "x", count: 1), Send(buffer: "x", to: "(rank + 1) % size"), Recv(buffer: "x")"#;

#[test]
fn static_connections_trade_memory_for_no_datagram_after_start_up() {
    let mailbox = 32 * 8192;
    let [on_demand, all] = ["", "connections: Static"].map(|ugni| passing(16, ugni, RING));
    assert_eq!(
        (on_demand.machine["datagrams_after_init"], on_demand.machine["mailbox_bytes"]),
        (16, 16 * 2 * mailbox)
    );
    assert_eq!((all.machine["datagrams"], all.machine["datagrams_after_init"]), (16 * 15, 0));
    assert_eq!(all.machine["mailbox_bytes"], 16 * 15 * mailbox);
}

fn puts(count: u32, buffers: u32) -> String {
    format!(
        r#"WinAllocate(name: "w", count: {count}), Buffer(name: "x", count: "{buffers} * 4096"), Fence(),
        For(each: "k", below: 6, steps: [
            Let("start", "k % {buffers} * 4096"),
            If(when: "rank == 0", then: [Put(from: "x[start..start + {count}]", rank: 1)]), Fence(),
        ]), WinFree()"#
    )
}

#[test]
fn only_a_put_above_the_threshold_registers_its_source() {
    let windows = 2;
    assert_eq!(passing(2, "", &puts(1024, 1)).machine["registrations"], windows);
    let large = passing(2, "", &puts(1025, 1));
    assert_eq!((large.machine["registrations"], large.machine["cache_hits"]), (windows + 1, 5));
}

#[test]
fn a_cache_that_is_too_small_evicts_what_is_wanted_next() {
    let [small, enough] = [2, 3]
        .map(|entries| passing(2, &format!("mpi: (cache: (entries: {entries}))"), &puts(2048, 3)));
    assert_eq!((small.machine["cache_hits"], enough.machine["cache_hits"]), (0, 3));
    assert!(small.machine["cache_evictions"] > enough.machine["cache_evictions"]);
}

#[test]
fn turning_the_cache_off_cures_the_stale_registration_at_a_cost() {
    let source = Source::find("ugni-stale-registration").unwrap();
    let run = |overrides: Overrides| source.load(&overrides).unwrap().run(|run| run);
    let (stale, off) = (run(Overrides::default()), run(Overrides::default().variant("cache-off")));
    let wrong = stale.findings.iter().find(|it| it.kind == FindingKind::WrongValue).unwrap();
    assert!(wrong.message.contains("is 100, not 101"), "{}", wrong.message);
    assert_eq!(off.verdict(), Verdict::Pass);
    assert_eq!(
        (stale.metrics.machine["registrations"], off.metrics.machine["registrations"]),
        (2, 16)
    );
    assert!(off.metrics.program_time_ns > stale.metrics.program_time_ns);
}

#[test]
fn under_mpi_too_a_put_through_a_stale_entry_misses_the_new_window() {
    let twice = r#"Buffer(name: "x", count: 1), Fill(buffer: "x", with: 7), For(each: "k", below: 2, steps: [
        WinAllocate(name: "w", count: 1), Fence(), Put(from: "x", rank: "1 - rank"), Fence(),
        Expect(buffer: "w", equals: 7), WinFree()])"#;
    passing(2, "", twice);
    let outcome = nominal(2, "mpi: (cache: (notification: Absent))", twice);
    assert!(matches!(first_finding(&outcome), (FindingKind::StaleRegistration, Blame::Runtime, _)));
    assert!(outcome.findings.iter().any(|it| it.message.contains("w[0] is 0, not 7")));
}

#[test]
fn unmapping_what_is_still_registered_is_the_programs_fault() {
    let steps = r#"OpenDomain(), Buffer(name: "x", count: 1), Buffer(name: "y", count: 1),
        Register(buffer: "x", key: "k"), Unmap(buffer: "x"), RemoteRead(into: "y", key: "k")"#;
    let outcome = nominal(1, "", steps);
    assert!(matches!(first_finding(&outcome), (FindingKind::StaleRegistration, Blame::Program, _)));
}

#[test]
fn ids_collide_only_under_the_same_tag_and_cookie() {
    let with = |more: &str| {
        nominal(
            1,
            &format!("mpi: (instance_ids: Pid), provider: (instance_ids: Pid, {more})"),
            "OpenDomain()",
        )
    };
    assert!(first_finding(&with("")).2.contains("GNI_RC_INVALID_STATE"));
    assert_eq!([with("ptag: 1").verdict(), with("cookie: 1").verdict()], [Verdict::Pass; 2]);
}

#[test]
fn beside_mpi_only_udreg_can_be_notified() {
    let outcome = nominal(1, "provider: (cache: (mode: Internal))", "OpenDomain()");
    assert!(first_finding(&outcome).2.contains("kdreg"));
    passing(1, "provider: (cache: (mode: Udreg))", "OpenDomain()");
}

#[test]
fn threads_compute_side_by_side_unless_a_mutex_keeps_them_apart() {
    let time = |body: &str| {
        let steps =
            format!(r#"Mutex(), For(each: "k", below: 3, steps: [Thread(steps: [{body}])])"#);
        passing(1, "", &steps).program_time_ns / 1_000_000
    };
    assert_eq!(
        [r#"Compute("1ms")"#, r#"MutexLock(), Compute("1ms"), MutexUnlock()"#].map(time),
        [1, 3]
    );
}

#[test]
fn two_threads_may_wait_in_mpi_at_once() {
    let steps = r#"Buffer(name: "a", count: 1), Buffer(name: "b", count: 1),
        Thread(steps: [Recv(buffer: "a", tag: 1), Send(buffer: "a", to: "1 - rank", tag: 2)]),
        Send(buffer: "b", to: "1 - rank", tag: 1), Recv(buffer: "b", tag: 2), Join()"#;
    assert!(schedules(&scenario(2, "", steps)).all(|it| it.verdict() == Verdict::Pass));
}

#[test]
fn a_poll_waits_for_a_thread_that_is_still_at_work() {
    let steps = r#"Buffer(name: "flag", count: 1), WinAllocate(name: "w", count: 1), Mutex(),
        Thread(steps: [
            For(each: "k", below: 500, steps: [MutexLock(), Compute("1us"), MutexUnlock()]),
            Fill(buffer: "flag", with: 1),
        ]),
        Poll(steps: [Sync()], until: "flag[0]"), WinFree()"#;
    passing(1, "", steps);
    let never = nominal(1, "", &steps.replace("with: 1", "with: 0"));
    assert_eq!(first_finding(&never).0, FindingKind::Livelock);
}

#[test]
fn misuse_of_threads_is_the_programs_fault() {
    let cases = [
        ("Mutex(), MutexLock(), Thread(steps: [MutexLock()]), Join()", "to unlock the mutex"),
        ("Mutex(), MutexLock(), MutexLock()", "to unlock the mutex"),
        ("Mutex(), MutexUnlock()", "does not hold"),
        (
            r#"WinAllocate(name: "a", count: 1), WinAllocate(name: "b", count: 1, win: "b"),
            Thread(steps: [Fence()]), Fence(win: "b")"#,
            "one thread at a time",
        ),
    ];
    for (steps, words) in cases {
        let outcome = nominal(2, "", steps);
        let (_, blame, message) = first_finding(&outcome);
        assert!(blame == Blame::Program && message.contains(words), "{blame}: {message}");
    }
}

#[test]
fn more_threads_than_rankle_can_hold_are_no_finding() {
    let outcome =
        nominal(2, "", r#"For(each: "k", below: 64, steps: [Thread(steps: [Compute("1s")])])"#);
    assert_eq!((outcome.findings, outcome.obstacle), (vec![], Some(rankle_mpi::Obstacle::Limit)));
    assert!(outcome.cut_short.unwrap().contains("at most 64 threads"));
}

#[test]
fn a_leader_that_pulls_a_put_for_its_neighbour_writes_to_that_neighbour() {
    let text = r#"(cluster: (ranks: 4, nodes: 2), stack: (transports: (loaded: [Ugni], ugni: (completion: Local))),
        program: (steps: [
            Buffer(name: "x", count: 4096), Fill(buffer: "x", with: "i"), WinAllocate(name: "w", count: 4096),
            Fence(), Put(from: "x", rank: "3 - rank"), Fence(), Expect(buffer: "w", equals: "i"),
        ]))"#;
    let outcome = Source::new("test", text).load(&Overrides::default()).unwrap().run(|run| run);
    assert_eq!(outcome.findings, []);
}
