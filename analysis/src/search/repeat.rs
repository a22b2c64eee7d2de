//! Catches a C program that behaves differently on the same schedule, by running some twice.

use rankle_mpi::{Obstacle, Outcome, Verdict};

/// Every failure is repeated, and so are the first few schedules and one in so many after them.
const FIRST: u64 = 8;
const ONE_IN: u64 = 32;

/// The outcome of `run`, which is inconclusive if a second differs from it.
pub(super) fn checked(ordinal: u64, run: &dyn Fn() -> Outcome) -> Outcome {
    let mut outcome = run();
    let is_sampled = ordinal < FIRST || ordinal.is_multiple_of(ONE_IN);
    if outcome.obstacle.is_some() || !(is_sampled || outcome.verdict() == Verdict::Fail) {
        return outcome;
    }
    let again = run();
    match again.obstacle {
        Some(Obstacle::Internal) => return again,
        Some(_) => return outcome,
        None => {}
    }
    let differences = [
        (outcome.digest != again.digest, "made different MPI calls"),
        (outcome.findings != again.findings, "had different findings"),
        (!outcome.output.is_same_as(&again.output), "printed different things"),
    ];
    if let Some((_, what)) = differences.into_iter().find(|it| it.0) {
        // A finding that came both times can still be replayed.
        outcome.findings.retain(|it| again.findings.iter().any(|other| other.kind == it.kind));
        let pids = match outcome.output.changing_pids[..] {
            [] => "",
            _ => ". With real files or without user namespaces, pids differ between runs too",
        };
        outcome.cut_short = Some(format!(
            "the program is nondeterministic: two runs of one schedule {what}. Look for threads, \
             /dev/urandom, a cycle counter or memory that is not initialised{pids}"
        ));
    }
    outcome
}
