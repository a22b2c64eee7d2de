//! Erroneous programs are blamed, with the rule that they broke.

use rankle_models::{Assertion, Blame, Buffer, Element, FindingKind, Mpi, Result, Target, Window};

use crate::assert_finds;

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
