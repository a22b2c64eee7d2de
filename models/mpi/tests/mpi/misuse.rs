//! Erroneous programs are blamed, with the rule that they broke.

use rankle_mpi::{
    Assertion, Blame, Buffer, Element, FindingKind, Flush, LockType, Mpi, ReduceOp, Result, Target,
    Window,
};
use rankle_sim_core::Time;

use crate::{assert_finds, assert_sound};

/// Runs `misuse` on two ranks that have a window of four integers.
#[track_caller]
fn assert_blamed(
    words: &str,
    misuse: impl AsyncFn(&Mpi, &Window, &Buffer) -> Result + Copy + 'static,
) {
    assert_finds(
        2,
        (FindingKind::ProgramError, Blame::Program),
        words,
        move |mpi: Mpi| async move {
            let (window, _) = mpi.win_allocate(Element::Int, 4, mpi.world()).await?;
            misuse(&mpi, &window, &mpi.allocate(Element::Int, 2)?).await
        },
    );
}

#[test]
fn an_access_needs_an_epoch_that_covers_its_target() {
    assert_blamed("no access epoch is open", async |mpi, window, data| {
        mpi.put(data, Target::new(0, 0), window).await
    });
    assert_blamed("no access epoch is open", async |mpi, window, data| {
        mpi.win_fence(&[Assertion::NoSucceed], window).await?;
        mpi.get(data, Target::new(0, 0), window).await
    });
    assert_blamed("not in the group of MPI_Win_start", async |mpi, window, data| {
        mpi.win_start(&window.subgroup([])?, &[], window).await?;
        mpi.put(data, Target::new(0, 0), window).await
    });
}

#[test]
fn an_access_must_lie_inside_the_target() {
    assert_blamed(
        "bytes 12..20 lie outside the 16 of rank 1's window",
        async |mpi, window, data| {
            mpi.win_fence(&[], window).await?;
            mpi.put(data, Target::new(1, 2), window).await?;
            mpi.put(data, Target::new(1, 3), window).await
        },
    );
    assert_blamed("there is no rank 2 among 2", async |mpi, window, data| {
        mpi.win_fence(&[], window).await?;
        mpi.put(data, Target::new(2, 0), window).await
    });
}

#[test]
fn synchronisation_must_match() {
    assert_blamed("no MPI_Win_start precedes it", async |mpi, window, _| {
        mpi.win_complete(window).await
    });
    assert_blamed("no MPI_Win_post precedes it", async |mpi, window, _| mpi.win_wait(window).await);
    assert_blamed("MPI_Win_post is still open", async |mpi, window, _| {
        mpi.win_post(&window.subgroup([])?, &[], window).await?;
        mpi.win_free(window).await
    });
    assert_blamed("operations precede it", async |mpi, window, data| {
        mpi.win_fence(&[], window).await?;
        mpi.put(data, Target::new(mpi.rank(), 0), window).await?;
        mpi.win_fence(&[Assertion::NoPrecede], window).await
    });
    assert_blamed("has been freed", async |mpi, window, _| {
        mpi.win_free(window).await?;
        mpi.win_fence(&[], window).await
    });
}

#[test]
fn passive_target_calls_need_their_lock() {
    assert_blamed("no passive-target epoch", async |mpi, window, _| {
        mpi.win_flush(Flush::Remote, None, window).await
    });
    assert_blamed("no matching lock", async |mpi, window, _| mpi.win_unlock(0, window).await);
    assert_blamed("its target is not locked", async |mpi, window, data| {
        mpi.win_lock(LockType::Shared, 0, &[], window).await?;
        mpi.put(data, Target::new(1, 0), window).await
    });
    assert_blamed("already holds a lock", async |mpi, window, _| {
        mpi.win_lock(LockType::Shared, 0, &[], window).await?;
        mpi.win_lock_all(&[], window).await
    });
    assert_blamed("MPI_Win_lock_all still open", async |mpi, window, _| {
        mpi.win_lock_all(&[], window).await
    });
}

#[test]
fn ranks_must_be_in_the_same_collective() {
    assert_blamed("called the collective", async |mpi, window, _| match mpi.rank() {
        0 => mpi.win_fence(&[], window).await,
        _ => mpi.win_free(window).await,
    });
}

#[test]
fn an_operation_must_be_defined_on_its_type() {
    assert_blamed("MaxLoc is not defined on Int", async |mpi, window, data| {
        mpi.win_fence(&[], window).await?;
        mpi.accumulate(data, Target::new(0, 0), ReduceOp::MaxLoc, window).await
    });
}

#[test]
fn nocheck_must_be_true() {
    assert_blamed("conflicting lock", async |mpi, window, _| {
        match mpi.rank() {
            0 => mpi.win_lock_all(&[Assertion::NoCheck], window).await?,
            _ => mpi.win_lock(LockType::Exclusive, 1, &[], window).await?,
        }
        mpi.barrier(mpi.world()).await
    });
    assert_blamed("only one of", async |mpi, window, _| {
        let own = window.subgroup([mpi.rank()])?;
        mpi.win_post(&own, &[], window).await?;
        mpi.win_start(&own, &[Assertion::NoCheck], window).await
    });
    assert_blamed("has not yet posted", async |mpi, window, _| {
        mpi.win_start(&window.subgroup([0])?, &[Assertion::NoCheck], window).await
    });
}

async fn reuse_buffer(mpi: &Mpi, window: &Window, data: &Buffer, flush: Option<Flush>) -> Result {
    mpi.win_lock(LockType::Exclusive, 1 - mpi.rank(), &[], window).await?;
    mpi.put(data, Target::new(1 - mpi.rank(), 0), window).await?;
    if let Some(depth) = flush {
        mpi.win_flush(depth, None, window).await?;
    }
    // Long after any NIC has read it, so it is the rule that is checked and not the outcome.
    mpi.compute(Time::from_us(500)).await;
    mpi.store_values(data, &[1, 2])?;
    mpi.win_unlock(1 - mpi.rank(), window).await
}

#[test]
fn an_origin_buffer_may_change_only_after_local_completion() {
    assert_blamed("changed before the MPI_Win_unlock", async |mpi, window, data| {
        reuse_buffer(mpi, window, data, None).await
    });
    assert_sound(2, async |mpi: Mpi| {
        let (window, _) = mpi.win_allocate(Element::Int, 4, mpi.world()).await?;
        reuse_buffer(&mpi, &window, &mpi.allocate(Element::Int, 2)?, Some(Flush::Local)).await
    });
}

#[test]
fn a_put_that_tears_an_accumulate_is_not_held_against_the_runtime() {
    let outcomes = crate::schedules(
        &rankle_mpi::settings::Cluster::new(2, 2),
        &Default::default(),
        100,
        async |mpi: Mpi| {
            let (window, _) = mpi.win_allocate(Element::Double, 1, mpi.world()).await?;
            let data = mpi.allocate(Element::Double, 1)?;
            mpi.store_values(&data, &[1])?;
            mpi.win_fence(&[], &window).await?;
            match mpi.rank() {
                0 => mpi.put(&data, Target::new(0, 0), &window).await?,
                _ => mpi.accumulate(&data, Target::new(0, 0), ReduceOp::Sum, &window).await?,
            }
            mpi.win_fence(&[], &window).await
        },
    );
    assert!(crate::first_of(&outcomes, FindingKind::ProgramError).is_some());
    assert!(crate::first_of(&outcomes, FindingKind::Atomicity).is_none());
}
