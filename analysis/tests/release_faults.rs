//! The faults that the named stacks carry beside the catalogue's. Each fails, and its sound twin passes.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

use rankle_analysis::Search;
use rankle_mpi::Verdict;
use rankle_scenarios::{Overrides, Source};

const TWO_NODES: &str = "cluster: (ranks: 2, nodes: 2)";
const ONE_NODE: &str = "cluster: (ranks: 2, nodes: 1)";
const OVER_TCP: &str = "cluster: (ranks: 2, nodes: 2), stack: (transports: (loaded: [Self, Tcp]))";

/// `setting` is a path under `stack`, with its faulty value.
#[track_caller]
fn assert_only_the_fault_fails(machine: &str, (path, value): (&str, &str), steps: &str) {
    let source = Source::new("test", &format!("({machine}, program: (steps: [{steps}]))"));
    let verdict =
        |overrides| Search::new(30).explore(&source.load(&overrides).unwrap(), &()).verdict();
    assert_eq!(verdict(Overrides::default()), Verdict::Pass, "sound");
    assert_eq!(verdict(Overrides::default().set(&format!("stack.{path}"), value)), Verdict::Fail);
}

/// Rank 1 does `operation` with the two elements of `x`, which are 1, on rank 0's `cells`, which are 6.
fn fenced(element: &str, operation: &str, check: &str) -> String {
    format!(
        r#"Buffer(name: "x", count: 2, of: {element}), Buffer(name: "old", count: 2, of: {element}),
        WinAllocate(name: "cells", count: 4, of: {element}), Fill(buffer: "x", with: 1), Fill(buffer: "cells", with: 6),
        Fence(), If(when: "rank == 1", then: [{operation}]), Fence(), Assert("{check}"), WinFree()"#
    )
}

#[test]
fn active_messages_drop_logical_operations() {
    let steps =
        fenced("Int", r#"Accumulate(from: "x", rank: 0, op: Lxor)"#, "rank == 1 || cells[0] == 0");
    assert_only_the_fault_fails(OVER_TCP, ("osc_rdma.emulated_logic", "Dropped"), &steps);
}

#[test]
fn a_nic_of_sums_and_swaps_aborts_on_a_maximum() {
    let steps = fenced("Int", r#"Accumulate(from: "x", rank: 0, op: Max)"#, "cells[0] == 6");
    assert_only_the_fault_fails(TWO_NODES, ("osc_rdma.nic_operations", "SumAndSwap"), &steps);
}

#[test]
fn a_scattered_fetch_is_unpacked_from_the_wrong_place() {
    let fetch = r#"GetAccumulate(from: "x", into: "old", rank: 0, stride: 2)"#;
    let steps = fenced("Int", fetch, "rank == 0 || old[1] == 6");
    assert_only_the_fault_fails(TWO_NODES, ("osc_rdma.scattered_fetch", "UnpackedFromEnd"), &steps);
}

#[test]
fn a_wide_compare_and_swap_dies_on_one_node() {
    let swap = r#"CompareAndSwap(from: "x[0]", compare: "x[1]", into: "old[0]", rank: 0)"#;
    let steps = fenced("Long", swap, "cells[0] == 6");
    assert_only_the_fault_fails(
        ONE_NODE,
        ("osc_rdma.compare_and_swap", "SkipsLockAndMapping"),
        &steps,
    );
}

#[test]
fn a_start_of_nobody_cannot_be_completed() {
    let steps = r#"WinAllocate(name: "cells", count: 1), Start(group: []), Complete(), WinFree()"#;
    assert_only_the_fault_fails(TWO_NODES, ("osc_rdma.empty_start", "OpensNone"), steps);
}

#[test]
fn an_empty_region_cannot_be_detached() {
    let steps = r#"Buffer(name: "x", count: 0), WinCreateDynamic(), Attach(buffer: "x"), Detach(buffer: "x"), WinFree()"#;
    assert_only_the_fault_fails(TWO_NODES, ("osc_rdma.dynamic.empty_region", "Forgotten"), steps);
}

#[test]
fn a_post_without_a_handshake_goes_by_the_last_epochs_count() {
    let steps = r#"Buffer(name: "x", count: 1), WinAllocateShared(name: "cells", count: 1),
        For(each: "round", below: 2, steps: [
            If(when: "rank == 0", then: [Post(group: [1], assert: [NoCheck])]), Barrier(),
            If(when: "rank == 0", then: [Wait()], otherwise: [
                Compute("1ms"), Start(group: [0], assert: [NoCheck]), Put(from: "x", rank: 0), Complete()]),
        ]), WinFree()"#;
    let machine = format!("{ONE_NODE}, stack: (osc_sm: (windows: Shared))");
    assert_only_the_fault_fails(&machine, ("osc_sm.nocheck_post", "KeepsCount"), steps);
}
