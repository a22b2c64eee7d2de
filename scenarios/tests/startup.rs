//! What start-up costs, counted. N is the number of nodes, p the ranks on each and P = N·p.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

use rankle_mpi::{FindingKind, Metrics, Outcome, Verdict};
use rankle_scenarios::{Overrides, Source, presets};
use rankle_sim_core::{RandomDelays, Time};

const P_PER_NODE: u64 = 4;
const HEADER: u64 = 64;
const ADDRESS: u64 = 128;

fn run(name: &str, nodes: u64, overrides: &Overrides) -> Outcome {
    let mut overrides = overrides.clone();
    (overrides.nodes, overrides.ranks_per_node) = (Some(nodes as u32), Some(P_PER_NODE as u32));
    Source::find(name).unwrap().load(&overrides).unwrap().run(|run| run)
}

/// The metrics of a variant of `modex-scaling`, with these `stack.startup` fields set.
fn scaling(variant: &str, nodes: u64, fields: &[(&str, &str)]) -> Metrics {
    let set = |overrides: Overrides, (field, value): &(&str, &str)| {
        overrides.set(&format!("stack.startup.{field}"), value)
    };
    let outcome = run(
        "modex-scaling",
        nodes,
        &fields.iter().fold(Overrides::default().variant(variant), set),
    );
    assert_eq!(outcome.verdict(), Verdict::Pass, "{:?}", outcome.findings);
    outcome.metrics
}

const NO_CHECK: (&str, &str) = ("pml.check", "Skipped");

#[test]
fn a_full_modex_moves_bytes_in_the_square_of_the_nodes_by_any_algorithm() {
    for n in [2, 7, 32u64] {
        let (block, steps) = (P_PER_NODE * ADDRESS, u64::from(n.next_power_of_two().ilog2()));
        let expected = [
            ("Tree", 2 * (n - 1), (n - 1) * block + (n - 1) * n * block),
            ("Ring", n * (n - 1), n * (n - 1) * block),
            ("Bruck", n * steps, n * (n - 1) * block),
        ];
        for (algorithm, messages, payload) in expected {
            let metrics = scaling("full", n, &[("fence", algorithm), NO_CHECK]);
            assert_eq!(
                (metrics.machine["modex_messages"], metrics.machine["modex_bytes"]),
                (messages, payload + messages * HEADER),
                "{algorithm}"
            );
            assert_eq!(metrics.machine["direct_fetches"], 0);
        }
    }
}

#[test]
fn all_to_all_under_direct_modex_fetches_each_remote_rank_once_for_each_node() {
    for n in [2, 5, 16] {
        let expected = n * (n * P_PER_NODE - P_PER_NODE);
        assert_eq!(scaling("direct-all-to-all", n, &[]).machine["direct_fetches"], expected);
        assert_eq!(
            scaling("direct", n, &[("add_procs_cutoff", "1000")]).machine["direct_fetches"],
            expected
        );
    }
}

#[test]
fn everyone_reading_rank_0_is_one_fetch_for_each_other_node_and_a_hot_spot() {
    let overrides = Overrides::default()
        .variant("direct")
        .set("program.values.peers", "0")
        .set("stack.startup.pml.check", "RankZero");
    for n in [2, 9, 100] {
        assert_eq!(run("modex-scaling", n, &overrides).metrics.machine["direct_fetches"], n - 1);
    }
    let at_once = overrides
        .set("cluster.management", "None")
        .set("stack.startup.daemons.launch_skew", "0")
        .set("stack.startup.daemons.service", "100us");
    assert!(run("modex-scaling", 60, &at_once).metrics.machine["deepest_server_queue"] > 30);
}

#[test]
fn a_neighbour_exchange_under_direct_modex_is_linear() {
    let [small, large] = [20, 200].map(|n| scaling("direct", n, &[]));
    assert_eq!((small.machine["direct_fetches"], large.machine["direct_fetches"]), (20, 200));
    assert_eq!(large.machine["modex_bytes"], 10 * small.machine["modex_bytes"]);
}

#[test]
fn instant_on_fetches_nothing_unless_a_check_asks_for_more_than_addresses() {
    let metrics = scaling("instant-on", 8, &[]);
    assert_eq!(
        [
            metrics.machine["direct_fetches"],
            metrics.machine["modex_messages"],
            metrics.machine["modex_bytes"]
        ],
        [0; 3]
    );
    assert_eq!(scaling("instant-on", 8, &[("pml.check", "EachPeer")]).machine["direct_fetches"], 8);
}

#[test]
fn the_forms_of_the_check_cost_what_they_publish() {
    const ENTRY: u64 = 32;
    let n = 6;
    let bytes = |check| scaling("full", n, &[("fence", "Ring"), ("pml.check", check)]).machine["modex_bytes"];
    let extra = ["NodeLeader", "RankZero", "NodeLeaderGlobal", "EachPeer"]
        .map(|check| bytes(check) - bytes("Skipped"));
    assert_eq!(extra, [0, 1, n, n * P_PER_NODE].map(|publishers| publishers * ENTRY * (n - 1)));
    let messages = |check| scaling("direct", n, &[("pml.check", check)]).machine["modex_messages"];
    let extra = ["RankZeroOptional", "EachPeer", "GatherAtRoot"]
        .map(|check| messages(check) - messages("Skipped"));
    assert_eq!(extra, [0, 0, n - 1]);
}

#[test]
fn the_phases_add_up_and_a_background_fence_leaves_mpi_init() {
    let no_barrier = [("closing_barrier", "Skipped"), NO_CHECK];
    let blocking = scaling("full", 64, &no_barrier);
    let Metrics {
        launch_time_ns,
        open_time_ns,
        modex_time_ns,
        add_procs_time_ns,
        barrier_time_ns,
        ..
    } = blocking;
    assert_eq!(
        launch_time_ns + open_time_ns + modex_time_ns + add_procs_time_ns + barrier_time_ns,
        blocking.init_time_ns
    );
    let background = scaling("full", 64, &[no_barrier[0], NO_CHECK, ("modex", "Background")]);
    assert!(background.modex_time_ns * 100 < blocking.modex_time_ns);
    assert!(background.machine["direct_fetches"] > 0);
}

#[test]
fn direct_routing_relays_nothing_but_has_to_connect() {
    let hops = |variant, routing| scaling(variant, 8, &[("daemons.routing", routing)]).machine["daemon_messages"];
    assert!(hops("direct-all-to-all", "Direct") < hops("direct-all-to-all", "Tree"));
    assert!(hops("direct", "Direct") > 8 * 2 + 4 * 7);
}

#[test]
fn every_sound_way_of_starting_up_passes_under_any_schedule() {
    let modexes = ["Full", "BarrierThenDirect", "Direct", "Background", "InstantOn"];
    let daemons = ["(radix: 2)", "(radix: 3, routing: Direct, launcher: OnOwnNode)"];
    for (modex, fence) in
        modexes.into_iter().flat_map(|modex| ["Tree", "Ring", "Bruck"].map(|fence| (modex, fence)))
    {
        for (daemons, cutoff, barrier) in
            [(daemons[0], 0, "Skipped"), (daemons[1], 0, "Awaited"), (daemons[1], 99, "Skipped")]
        {
            let startup = format!(
                "(modex: {modex}, fence: {fence}, daemons: {daemons}, add_procs_cutoff: {cutoff}, closing_barrier: {barrier})"
            );
            let overrides = Overrides::default()
                .set("stack.startup", &startup)
                .set("program.values.peers", "size - 1");
            let overrides = overrides.set(
                "cluster",
                "(ranks: 9, nodes: 6, management: None, late_ranks: {0: \"5s\", 4: \"200s\"})",
            );
            let scenario = Source::find("modex-scaling").unwrap().load(&overrides).unwrap();
            for seed in 0..10 {
                let outcome = scenario.run(|run| run.seed(seed).strategy(RandomDelays::new(seed)));
                assert_eq!(outcome.verdict(), Verdict::Pass, "{startup}: {:?}", outcome.findings);
            }
        }
    }
}

#[test]
fn the_stall_is_a_minute_up_to_600_nodes_and_a_tenth_of_a_second_a_node_beyond() {
    for (nodes, seconds) in [(2, 60), (600, 60), (1000, 100)] {
        let outcome = run("pml-check-stall", nodes, &Overrides::default());
        assert_eq!(outcome.metrics.init_time_ns / 1_000_000_000, seconds);
        let finding = &outcome.findings[0];
        assert_eq!(finding.kind, FindingKind::Stall);
        for words in [
            "MPI_Init",
            "PMIx_Get of rank",
            "pml.base.2.0",
            &format!("the daemon's time-out ended it after {seconds}s"),
        ] {
            assert!(finding.message.contains(words), "{}", finding.message);
        }
    }
    let counted_once = Overrides::default().set("stack.startup.pmix.missing_key", "TimesOut");
    assert_eq!(run("pml-check-stall", 2, &counted_once).metrics.init_time_ns / 1_000_000_000, 120);
}

#[test]
fn noise_gives_a_spread_and_can_be_turned_off() {
    let times = |overrides: Overrides| {
        let scenario = Source::find("modex-scaling").unwrap().load(&overrides).unwrap();
        [1, 2].map(|seed| scenario.run(|run| run.seed(seed)).metrics.init_time_ns)
    };
    let [one, other] = times(Overrides::default());
    assert_ne!(one, other);
    let [one, other] = times(
        Overrides::default().set("stack.startup.daemons", "(noise_percent: 0, launch_skew: 0)"),
    );
    assert_eq!(one, other);
}

#[test]
fn each_preset_gives_its_published_latency() {
    let published = [
        ("ethernet-tcp", 24_600),
        ("shared-memory", 280),
        ("edr", 900),
        ("hdr", 1610),
        ("omni-path", 1000),
        ("efa", 10_400),
        ("aries", 1200),
        ("slingshot", 2610),
    ];
    assert_eq!(
        Vec::from_iter(presets().map(|preset| preset.name)),
        published.map(|(name, _)| name)
    );
    for (name, nanoseconds) in published {
        let ping_pong = |rounds| {
            let text = format!(
                r#"(preset: "{name}", cluster: (nodes: {}), program: (steps: [Buffer(name: "x", of: Long, count: 1),
                For(each: "k", below: {rounds}, steps: [If(when: "rank",
                    then: [Recv(buffer: "x"), Send(buffer: "x", to: 0)], otherwise: [Send(buffer: "x", to: 1), Recv(buffer: "x")])])]))"#,
                if name == "shared-memory" { 1 } else { 2 }
            );
            Source::new("test", &text)
                .load(&Overrides::default())
                .unwrap()
                .run(|run| run)
                .virtual_time
        };
        let one_way = (ping_pong(15) - ping_pong(10)).as_ns() / 10;
        assert!(one_way.abs_diff(nanoseconds) * 20 <= nanoseconds, "{name}: {one_way} ns");
    }
}

#[test]
fn a_preset_yields_to_the_files_own_fields_and_a_flag_to_nothing() {
    let source = Source::new("test", r#"(preset: "hdr", cluster: (fabric: (latency: "9us")))"#);
    let fabric = |overrides| source.load(&overrides).unwrap().cluster().fabric.clone();
    let (written, flagged) =
        (fabric(Overrides::default()), fabric(Overrides::default().set("preset", "edr")));
    assert_eq!(
        (written.latency, written.bandwidth),
        (Time::from_us(9), "23.5GB/s".parse().unwrap())
    );
    assert_eq!(flagged.latency, Time::from_ns(660));
    assert!(
        source
            .load(&Overrides::default().set("preset", "edrr"))
            .unwrap_err()
            .to_string()
            .contains("did you mean `edr`?")
    );
}
