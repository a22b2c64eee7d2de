//! The step language.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankle_mpi::{Outcome, Verdict};
use rankle_scenarios::{Overrides, Source};

fn run(steps: &str) -> Outcome {
    let text =
        format!("(cluster: (ranks: 3), limits: (events: 100000), program: (steps: [{steps}]))");
    Source::new("test", &text).load(&Overrides::default()).unwrap().run(|run| run)
}

fn messages(steps: &str) -> Vec<String> {
    run(steps).findings.into_iter().map(|finding| finding.message).collect()
}

#[test]
fn expressions_follow_c_but_for_remainders() {
    let truths = [
        "1 + 2 * 3 == 7",
        "10 - 4 - 3 == 3",
        "(0 - 1) % size == 2",
        "-7 / 2 == -4",
        "!(1 < 1) && 1 <= 1 && 2 > 1 && 2 >= 2 && 1 != 2",
        "1 || 1 / 0",
        "!(0 && 1 / 0)",
        "(0 ? 1 : 0 ? 2 : 3) == 3",
    ];
    for truth in truths {
        assert_eq!(messages(&format!("Assert({truth:?})")), [""; 0]);
    }
    assert_eq!(messages("Assert(\"rank != 1\")"), ["rank 1: `rank != 1` is false"]);
}

#[test]
fn loops_slices_and_messages_work_together() {
    let steps = r#"
        Buffer(name: "x", of: Double, count: 6),
        For(each: "k", from: 2, below: 5, steps: [Fill(buffer: "x[k]", with: "k * 10 + rank")]),
        Send(buffer: "x[2..4]", to: "(rank + 1) % size"),
        Recv(buffer: "x[0..2]"),
        Expect(buffer: "x[0..2]", equals: "(i + 2) * 10 + (rank - 1) % size"),
        Allreduce(buffer: "x[4]", op: Max),
        If(when: "rank == 0", then: [Expect(buffer: "x[4..6]", equals: 42)]),
    "#;
    assert_eq!(messages(steps), ["rank 0: x[5] is 0, not 42"]);
}

#[test]
fn collectives_move_and_reduce_data() {
    let buffers = r#"
        Buffer(name: "own", count: 3), Fill(buffer: "own", with: "10 * rank + i"),
        Buffer(name: "all", count: 3),
    "#;
    for (step, buffer, expected) in [
        (r#"Bcast(buffer: "own", root: 2)"#, "own", "20 + i"),
        (r#"Gather(from: "own[1]", into: "all", root: 1)"#, "all", "rank == 1 ? 10 * i + 1 : 0"),
        (r#"Scatter(from: "own", into: "all[0]", root: 1)"#, "all[0]", "10 + rank"),
        (r#"Allgather(from: "own[2]", into: "all")"#, "all", "10 * i + 2"),
        (r#"Alltoall(from: "own", into: "all")"#, "all", "10 * i + rank"),
        (r#"Reduce(buffer: "own", op: Max)"#, "own", "(rank ? 10 * rank : 20) + i"),
        (r#"Scan(buffer: "own[0]")"#, "own[0]", "5 * rank * (rank + 1)"),
    ] {
        let check = format!("Expect(buffer: {buffer:?}, equals: {expected:?})");
        assert_eq!(messages(&format!("{buffers} {step}, {check}")), [""; 0], "{step}");
        assert_ne!(messages(&format!("{buffers} {check}")), [""; 0], "{step}");
    }
}

#[test]
fn a_mistake_in_a_step_aborts_the_run_and_says_what_it_was() {
    let cases = [
        ("Let(\"x\", \"1 / rank\")", "`1 / rank` divides by zero"),
        ("Let(\"x\", \"9223372036854775807 + size\")", "overflows"),
        ("Buffer(name: \"x\", count: -1)", "out of range"),
        ("Buffer(name: \"x\", count: 2), Assert(\"x[2]\")", "`x` has 2 elements"),
        ("If(when: 0, then: [Let(\"x\", 1)]), Assert(\"x\")", "skipped the step"),
    ];
    for (steps, words) in cases {
        assert!(messages(steps)[0].contains(words), "{:?}", messages(steps));
    }
}

#[test]
fn a_buffer_past_the_limit_is_no_fault_of_the_programs() {
    let outcome = run("Buffer(name: \"x\", count: 1000000000000)");
    assert_eq!((outcome.findings, outcome.obstacle), (vec![], Some(rankle_mpi::Obstacle::Limit)));
    assert!(outcome.cut_short.unwrap().contains("past the limit"));
}

#[test]
fn a_loop_that_does_nothing_for_ever_runs_out_of_budget() {
    assert_eq!(
        run("For(each: \"k\", below: 9000000000000000000, steps: [])").verdict(),
        Verdict::Inconclusive
    );
}

fn arithmetic() -> impl Strategy<Value = (String, i64)> {
    (0..50i64).prop_map(|n| (n.to_string(), n)).prop_recursive(3, 8, 2, |inner| {
        (inner.clone(), 0..3, inner).prop_map(|((left, a), operator, (right, b))| match operator {
            0 => (format!("{left} + {right}"), a + b),
            1 => (format!("{left} - ({right})"), a - b),
            _ => (format!("({left}) * ({right})"), a * b),
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn arithmetic_agrees_with_rust((text, value) in arithmetic()) {
        prop_assert_eq!(run(&format!("Assert(\"{text} == {value}\")")).verdict(), Verdict::Pass);
        prop_assert_eq!(run(&format!("Assert(\"{text} == {value} + 1\")")).verdict(), Verdict::Fail);
    }

    #[test]
    fn any_expression_runs_or_is_refused_in_place(
        text in r"(rank|size|x|i|0|1|9223372036854775807|\.\.| by |\.loc|[-+*/%<>=!&|?:()\[\] é]){0,10}",
    ) {
        for step in [format!("Let(\"v\", {text:?})"), format!("Fill(buffer: \"x[{text}]\", with: 1)")] {
            let file = format!("(program: (steps: [Buffer(name: \"x\", count: 2), {step}]))");
            match Source::new("test", &file).load(&Overrides::default()) {
                Ok(scenario) => prop_assert_ne!(scenario.run(|run| run).verdict(), Verdict::Inconclusive),
                Err(error) => prop_assert!(error.to_string().contains("test:1:"), "{}", error),
            }
        }
    }
}
