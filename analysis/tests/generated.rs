//! Generated programs: a sound stack passes them all, and a faulty one is found out.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

use std::collections::{BTreeMap, BTreeSet};

use rankle_analysis::{Search, Shrinking, Subject};
use rankle_mpi::settings::Liberty;
use rankle_mpi::{Blame, FindingKind, Verdict};
use rankle_scenarios::{Breadth, Generator, Overrides, Recipe, Source};
use rankle_sim_core::Rng;

const SEEDS_PER_PROGRAM: u64 = 10;

const PROTOCOLS: [&str; 5] = [
    "osc_sm: (windows: SharedOrAllocated)",
    "osc: Rdma",
    "osc: Rdma, osc_rdma: (locking: OnDemand, cpu_atomics: OneNodeOrCoherent)",
    "osc: Ucx",
    "osc: Ucx, osc_ucx: (accumulate: Nonblocking)",
];

const TRANSPORTS: [&str; 11] = [
    "",
    "loaded: [Self, SharedMemory, Ugni]",
    "loaded: [Ugni], ugni: (credits: 1, wildcards: 1, receive_queue: 1, fma_put_limit: 8, fma_get_limit: 8, mpi: (cache: (entries: 1)))",
    "loaded: [Ugni], ugni: (connections: Static, completion: Local, smsg_limit: 64, credits: 2, mpi: (cache: (mode: Off)))",
    "rdma: (atomics: NicAndCpu, orders: [ReadAfterWrite, WriteAfterWrite, SendAfterWrite, SendAfterSend])",
    "loaded: [Rdma], rdma: (landing: TargetPolls, inline_limit: 16)",
    "loaded: [Rdma], rdma: (completion: Inject, eager_limit: 64, max_send: 200)",
    "rdma: (completion: Transmit)",
    "loaded: [Self, Tcp], tcp: (max_send: 200)",
    "loaded: [Self, SharedMemory, Tcp], shared_memory: (eager_limit: 64)",
    "loaded: [Self, SharedMemory, Tcp], shared_memory: (single_copy: Unavailable, max_send: 100)",
];

/// Ranks and nodes.
const PLACEMENTS: [(u32, u32); 7] = [(1, 1), (2, 1), (2, 2), (3, 3), (4, 1), (4, 2), (7, 3)];

fn generator(text: &str) -> Generator {
    Generator::new(&Source::new("test", text).load(&Overrides::default()).unwrap()).unwrap()
}

/// Gives each combination of protocol, transport and placement its own `programs`.
fn assert_sound_stacks_pass(programs: u64) {
    let mut search = Search::new(programs * SEEDS_PER_PROGRAM);
    for protocol in PROTOCOLS {
        for transports in TRANSPORTS {
            for (ranks, nodes) in PLACEMENTS {
                let text = format!(
                    "(cluster: (ranks: {ranks}, nodes: {nodes}), stack: ({protocol}, transports: ({transports})))"
                );
                let exploration =
                    search.explore(Subject::Generated(&generator(&text), SEEDS_PER_PROGRAM), &());
                let findings: Vec<_> = exploration
                    .groups
                    .iter()
                    .map(|it| (it.first_seed, &it.finding.message))
                    .collect();
                assert_eq!(
                    exploration.verdict(),
                    Verdict::Pass,
                    "{text}\n{findings:#?} {:?}",
                    exploration.cut_short
                );
                search.first_seed += search.seeds;
            }
        }
    }
    println!(
        "{} programs at {SEEDS_PER_PROGRAM} schedules each",
        search.first_seed / SEEDS_PER_PROGRAM
    );
}

#[test]
fn sound_stacks_raise_no_finding() {
    assert_sound_stacks_pass(3);
}

#[test]
#[ignore = "the same with over 10,000 programs; run it in release"]
fn sound_stacks_raise_no_finding_at_length() {
    assert_sound_stacks_pass(45);
}

/// One for each placement, on any conforming MPI.
fn liberal_generators() -> [Generator; PLACEMENTS.len()] {
    PLACEMENTS.map(|(ranks, nodes)| {
        generator(&format!(
            "(cluster: (ranks: {ranks}, nodes: {nodes}), stack: (liberties: {:?}))",
            Liberty::ALL
        ))
    })
}

fn assert_legal_programs_pass_on_any_mpi(programs: u64) {
    let mut search = Search::new(programs.div_ceil(PLACEMENTS.len() as u64) * SEEDS_PER_PROGRAM);
    for generator in liberal_generators() {
        let exploration = search.explore(Subject::Generated(&generator, SEEDS_PER_PROGRAM), &());
        let groups = exploration
            .groups
            .iter()
            .map(|it| format!("{}{}", it.story(), it.recording.scenario.to_ron()));
        assert_eq!(
            exploration.verdict(),
            Verdict::Pass,
            "{} {:?}",
            String::from_iter(groups),
            exploration.cut_short
        );
        search.first_seed += search.seeds;
    }
    println!("{} legal programs pass", search.first_seed / SEEDS_PER_PROGRAM);
}

#[test]
fn legal_programs_pass_whatever_liberties_are_taken() {
    assert_legal_programs_pass_on_any_mpi(300);
}

#[test]
#[ignore = "the same with 10,000 programs; run it in release"]
fn legal_programs_pass_whatever_liberties_are_taken_at_length() {
    assert_legal_programs_pass_on_any_mpi(10_000);
}

#[test]
fn so_do_those_with_datatypes_hints_messages_and_collectives() {
    let (mut search, mut recipe) = (Search::new(40), Recipe::default());
    recipe.breadth = Breadth::All;
    for narrow in liberal_generators() {
        let generator = Generator::following(narrow.base(), recipe.clone()).unwrap();
        let exploration = search.explore(Subject::Generated(&generator, 2), &());
        let stories = String::from_iter(exploration.groups.iter().map(|it| it.story().to_string()));
        assert_eq!(exploration.verdict(), Verdict::Pass, "{stories} {:?}", exploration.cut_short);
        search.first_seed += search.seeds;
    }
}

fn assert_planted_errors_are_caught(programs: usize) {
    let (generators, mut search, mut counts) =
        (liberal_generators(), Search::new(100), BTreeMap::<_, [usize; 2]>::new());
    (search.stop_at_first, search.shrinking) = (true, Shrinking::Off);
    let erroneous = (0..)
        .zip(generators.iter().cycle())
        .filter_map(|(number, it)| it.erroneous_program(number));
    for (program, mistake) in erroneous.take(programs) {
        let exploration = search.explore(&program, &());
        let blames = BTreeSet::from_iter(exploration.groups.iter().map(|it| it.finding.blame));
        assert!(
            blames.iter().all(|&it| it == Blame::Program),
            "{}{}",
            exploration.groups[0].story(),
            program.to_ron()
        );
        if blames.is_empty() {
            println!(
                "missed: {mistake:?} in {} on {} ranks",
                program.name(),
                program.cluster().ranks
            );
        }
        let [caught, planted] = counts.entry(mistake).or_default();
        (*caught, *planted) = (*caught + blames.len(), *planted + 1);
    }
    println!("caught and planted: {counts:?}");
    assert_eq!(counts.len(), 7, "each kind of mistake comes up");
    assert!(counts.values().map(|it| it[0]).sum::<usize>() * 100 >= programs * 99, "{counts:?}");
}

#[test]
fn planted_errors_are_caught_and_blamed_on_the_program() {
    assert_planted_errors_are_caught(300);
}

#[test]
#[ignore = "the same with 5,000 programs; run it in release"]
fn planted_errors_are_caught_and_blamed_on_the_program_at_length() {
    assert_planted_errors_are_caught(5000);
}

#[test]
fn each_catalogued_bug_is_found_from_its_stack_alone() {
    let bugs = [
        ("pscw-early-counter", FindingKind::IncompleteAtSync),
        ("dynamic-window-livelock", FindingKind::Livelock),
        ("zero-size-window", FindingKind::RuntimeError),
        ("nocheck-accumulate", FindingKind::Atomicity),
        ("nonblocking-accumulate", FindingKind::Atomicity),
        ("false-delivery-complete", FindingKind::IncompleteAtSync),
        ("get-accumulate-overtake", FindingKind::Atomicity),
        ("fetch-op-vs-accumulate", FindingKind::Atomicity),
        ("unlock-wipes-reader", FindingKind::Livelock),
        ("flush-local-no-progress", FindingKind::Livelock),
        ("noprecede-fence", FindingKind::EarlyAccess),
        ("flush-all-skips-locks", FindingKind::IncompleteAtSync),
    ];
    for (name, kind) in bugs {
        let mut search = Search::new(5000);
        search.stop_at_first = true;
        let exploration = search.explore(
            Subject::Generated(&generator(Source::find(name).unwrap().text()), SEEDS_PER_PROGRAM),
            &(),
        );
        println!("{name}: first found by schedule {}", exploration.schedules);
        assert_eq!(
            exploration.count(kind),
            1,
            "{name}: {:?}",
            exploration.groups.first().map(|it| &it.finding)
        );
        assert!(
            exploration.groups.iter().all(|group| group.finding.blame == Blame::Runtime),
            "{name}"
        );
    }
}

#[test]
fn programs_use_every_one_sided_step_and_run_the_same_once_saved() {
    let generator = generator("(cluster: (ranks: 3, nodes: 1))");
    let mut words = BTreeSet::new();
    for program in (0..100).map(|number| generator.program(number)) {
        let text = program.to_ron();
        let saved = Source::new("saved", &text).load(&Overrides::default()).unwrap();
        assert_eq!(saved.run(|run| run).digest, program.run(|run| run).digest);
        words.extend(text.split(|c: char| !c.is_alphabetic()).map(str::to_owned));
    }
    let steps = "WinCreate WinAllocate WinAllocateShared WinCreateDynamic CommSplit Attach Detach Put Get
        Accumulate GetAccumulate FetchAndOp CompareAndSwap WaitRequest TestRequest Fence Post Start
        Complete Wait Test Lock Unlock LockAll UnlockAll Flush FlushLocal FlushAll FlushLocalAll Sync
        Poll NoCheck NoPrecede NoSucceed stride";
    assert_eq!(
        Vec::from_iter(steps.split_whitespace().filter(|&step| !words.contains(step))),
        [""; 0]
    );
}

#[test]
fn whatever_shrinking_leaves_of_a_program_is_still_correct() {
    let (generator, mut rng) = (generator("(cluster: (ranks: 3, nodes: 2))"), Rng::new(0, "test"));
    for number in 0..25 {
        generator.shrink(number, |smaller| {
            let exploration = Search::new(2).explore(smaller, &());
            assert_eq!(exploration.verdict(), Verdict::Pass, "{}", smaller.to_ron());
            rng.below(4) == 0
        });
    }
}

#[test]
fn a_failing_program_shrinks_to_the_two_accumulates_that_race() {
    let generator = generator(Source::find("nonblocking-accumulate").unwrap().text());
    let exploration =
        Search::new(300).explore(Subject::Generated(&generator, SEEDS_PER_PROGRAM), &());
    let text = exploration.groups[0].recording.scenario.to_ron();
    let operations = ["Put(", "Get(", "Accumulate(", "FetchAndOp(", "CompareAndSwap("];
    assert_eq!(
        operations.map(|step| text.matches(step).count()).iter().sum::<usize>(),
        2,
        "{text}"
    );
}
