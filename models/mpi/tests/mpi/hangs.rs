//! Runs that cannot finish, and runs that are cut short.

use rankle_mpi::settings::{Cluster, Limits, Stack};
use rankle_mpi::{Blame, Element, FindingKind, Mpi, Simulation, Verdict};
use rankle_sim_core::Time;

use crate::{assert_finds, assert_sound};

const DEADLOCK: (FindingKind, Blame) = (FindingKind::Deadlock, Blame::Program);

async fn both_send_first(mpi: Mpi, count: u64) -> rankle_mpi::Result {
    let buffer = mpi.allocate(Element::Byte, count)?;
    mpi.send(&buffer, 1 - mpi.rank(), 0, mpi.world()).await?;
    mpi.recv(&buffer, None, None, mpi.world()).await.map(drop)
}

#[test]
fn two_sends_deadlock_only_past_the_eager_limit() {
    let cycle =
        "rank 0 waits in MPI_Send for rank 1 to receive it; rank 1 waits in MPI_Send for rank 0";
    assert_finds(2, DEADLOCK, cycle, |mpi| both_send_first(mpi, 1 << 20));
    assert_sound(2, |mpi| both_send_first(mpi, 8));
}

#[test]
fn a_start_with_no_post_names_the_rank_that_owes_one() {
    assert_finds(
        3,
        DEADLOCK,
        "rank 0 waits in MPI_Win_start for rank 2 to call MPI_Win_post",
        async |mpi: Mpi| {
            let (window, _) = mpi.win_allocate(Element::Int, 1, mpi.world()).await?;
            if mpi.rank() == 0 {
                mpi.win_start(&window.subgroup([2])?, &[], &window).await?;
            }
            Ok(())
        },
    );
}

#[test]
fn a_run_out_of_budget_is_inconclusive_and_says_who_waits() {
    let mut limits = Limits::default();
    limits.events = Some(1000);
    let outcome = Simulation::new(&Cluster::new(2, 2), &Stack::default()).limits(limits).run(
        async |mpi: Mpi| {
            while mpi.rank() == 0 {
                mpi.compute(Time::from_us(1)).await;
            }
            mpi.barrier(mpi.world()).await
        },
    );
    let outcome = outcome.unwrap();
    assert_eq!(outcome.verdict(), Verdict::Inconclusive);
    assert!(outcome.cut_short.unwrap().contains("rank 1 waits in MPI_Barrier for rank 0"));
}
