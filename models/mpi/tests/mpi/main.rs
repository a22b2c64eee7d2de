//! MPI programs on the simulated runtime, through the public API.
#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests fail as tests do")]

mod active_target;
mod collectives;
mod datatypes;
mod hangs;
mod messages;
mod misuse;
mod passive_target;

use rankle_mpi::settings::{Cluster, Emulate, OscKind, SingleCopy, Stack, TransportKind};
use rankle_mpi::{Blame, Finding, FindingKind, Mpi, Outcome, Result, Simulation, Verdict};
use rankle_sim_core::RandomDelays;

trait Program: Fn(Mpi) -> Self::Run + Clone + 'static {
    type Run: Future<Output = Result> + 'static;
}

impl<P: Fn(Mpi) -> F + Clone + 'static, F: Future<Output = Result> + 'static> Program for P {
    type Run = F;
}

fn stack(adjust: impl FnOnce(&mut Stack)) -> Stack {
    let mut stack = Stack::default();
    adjust(&mut stack);
    stack
}

fn over(transports: &[TransportKind]) -> Stack {
    stack(|stack| stack.transports.loaded = transports.to_vec())
}

/// Open MPI's main branch in September 2021, with `--mca btl tcp,self`.
fn unacknowledged_tcp() -> Stack {
    let mut stack = over(&[TransportKind::Loopback, TransportKind::Tcp]);
    stack.osc_rdma.emulate = Emulate::MissingOperations;
    stack
}

fn sound_stacks() -> Vec<Stack> {
    let mut sends_only =
        over(&[TransportKind::Loopback, TransportKind::SharedMemory, TransportKind::Tcp]);
    sends_only.transports.shared_memory.single_copy = SingleCopy::Unavailable;
    let ucx = stack(|stack| stack.osc = OscKind::Ucx);
    vec![Stack::default(), ucx, over(&[TransportKind::Loopback, TransportKind::Tcp]), sends_only]
}

fn schedules(cluster: &Cluster, stack: &Stack, seeds: u64, program: impl Program) -> Vec<Outcome> {
    let run = |seed| {
        Simulation::new(cluster, stack).strategy(RandomDelays::new(seed)).run(program.clone())
    };
    (0..seeds).map(|seed| run(seed).unwrap()).collect()
}

fn nominal(cluster: &Cluster, stack: &Stack, program: impl Program) -> Outcome {
    Simulation::new(cluster, stack).run(program).unwrap()
}

#[track_caller]
fn assert_all_pass(outcomes: &[Outcome]) {
    for (seed, outcome) in outcomes.iter().enumerate() {
        assert_eq!(
            outcome.verdict(),
            Verdict::Pass,
            "seed {seed}: {:?} {:?}",
            outcome.findings,
            outcome.cut_short
        );
    }
}

/// Two nodes, with rank 0 on the second.
fn round_robin(ranks: u32) -> Cluster {
    let mut cluster = Cluster::new(ranks, 2);
    cluster.node_of_rank = (1..=ranks).map(|turn| turn % ranks.min(2)).collect();
    cluster
}

/// The program passes on every sound stack: with one rank per node, on one node, and on two, both
/// in blocks and round robin.
#[track_caller]
fn assert_sound(ranks: u32, program: impl Program) {
    for stack in sound_stacks() {
        for nodes in [ranks, 1, 2] {
            assert_all_pass(&schedules(&Cluster::new(ranks, nodes), &stack, 30, program.clone()));
        }
        assert_all_pass(&schedules(&round_robin(ranks), &stack, 10, program.clone()));
    }
}

fn first_of(outcomes: &[Outcome], kind: FindingKind) -> Option<&Finding> {
    outcomes.iter().flat_map(|outcome| &outcome.findings).find(|finding| finding.kind == kind)
}

/// The first finding of the nominal schedule, on the default stack with a rank per node.
#[track_caller]
fn assert_finds(
    ranks: u32,
    (kind, blame): (FindingKind, Blame),
    words: &str,
    program: impl Program,
) {
    let outcome = nominal(&Cluster::new(ranks, ranks), &Stack::default(), program);
    let Some(finding) = outcome.findings.first() else {
        panic!("no finding: {:?}", outcome.cut_short)
    };
    assert_eq!((finding.kind, finding.blame), (kind, blame), "{}", finding.message);
    assert!(finding.message.contains(words), "{}", finding.message);
}
