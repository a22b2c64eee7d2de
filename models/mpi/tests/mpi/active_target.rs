//! Fence and post/start/complete/wait, on sound stacks and on ones that complete too early.

use rankle_mpi::settings::{Cluster, Completion, Stack};
use rankle_mpi::{Assertion, Blame, Buffer, Element, FindingKind, Mpi, Result, Target, Window};

use crate::{assert_all_pass, assert_sound, first_of, schedules, stack, unacknowledged_tcp};

#[derive(Clone, Copy)]
enum Sync {
    Fence,
    Pscw,
}

#[derive(Clone, Copy)]
enum Memory {
    Created,
    Allocated,
}

async fn window(mpi: &Mpi, memory: Memory, count: u64) -> Result<(Window, Buffer)> {
    match memory {
        Memory::Allocated => mpi.win_allocate(Element::Int, count, mpi.world()).await,
        Memory::Created => {
            let buffer = mpi.allocate(Element::Int, count)?;
            Ok((mpi.win_create(&buffer, mpi.world()).await?, buffer))
        }
    }
}

/// Twice, each rank puts to the next and then gets the same data back.
async fn ring(mpi: Mpi, sync: Sync, memory: Memory, count: u64) -> Result {
    let (window, inbox) = window(&mpi, memory, count).await?;
    let (left, right) = ((mpi.rank() + mpi.size() - 1) % mpi.size(), (mpi.rank() + 1) % mpi.size());
    let (data, copy) = (mpi.allocate(Element::Int, count)?, mpi.allocate(Element::Int, count)?);
    let epoch = async |access: &dyn Fn() -> (Buffer, bool)| {
        match sync {
            Sync::Fence => mpi.win_fence(&[Assertion::NoPrecede], &window).await?,
            Sync::Pscw => {
                mpi.win_post(&window.subgroup([left])?, &[], &window).await?;
                mpi.win_start(&window.subgroup([right])?, &[], &window).await?;
            }
        }
        match access() {
            (buffer, true) => mpi.put(&buffer, Target::new(right, 0), &window).await?,
            (buffer, false) => mpi.get(&buffer, Target::new(right, 0), &window).await?,
        }
        match sync {
            Sync::Fence => mpi.win_fence(&[Assertion::NoSucceed], &window).await,
            Sync::Pscw => mpi.win_complete(&window).await.and(mpi.win_wait(&window).await),
        }
    };
    for round in 1..=2 {
        let values = |rank: u32| vec![round * 100 + i64::from(rank); count as usize];
        mpi.store_values(&data, &values(mpi.rank()))?;
        epoch(&|| (data.clone(), true)).await?;
        if mpi.load_values(&inbox)? != values(left) {
            mpi.wrong_value("the put is missing");
        }
        epoch(&|| (copy.clone(), false)).await?;
        if mpi.load_values(&copy)? != values(mpi.rank()) {
            mpi.wrong_value("the get is stale");
        }
    }
    mpi.win_free(&window).await
}

#[test]
fn a_sound_stack_moves_the_data_under_either_synchronisation() {
    for (ranks, count) in [(1, 4), (2, 0), (2, 9_000), (5, 4)] {
        for sync in [Sync::Fence, Sync::Pscw] {
            for memory in [Memory::Created, Memory::Allocated] {
                assert_sound(ranks, move |mpi| ring(mpi, sync, memory, count));
            }
        }
    }
}

#[test]
fn another_program_meets_the_early_counter_and_one_that_avoids_tcp_does_not() {
    let (cluster, stack) = (Cluster::new(3, 1), unacknowledged_tcp());
    let outcomes = schedules(&cluster, &stack, 50, |mpi| ring(mpi, Sync::Pscw, Memory::Created, 4));
    assert_eq!(
        first_of(&outcomes, FindingKind::IncompleteAtSync).unwrap().function,
        "MPI_Win_wait"
    );
    assert_eq!(first_of(&outcomes, FindingKind::WrongValue).unwrap().blame, Blame::Runtime);
    assert_all_pass(&schedules(&cluster, &stack, 50, |mpi| {
        ring(mpi, Sync::Pscw, Memory::Allocated, 4)
    }));
}

#[test]
fn an_honest_nic_with_early_completion_is_bypassed_and_a_lying_one_is_not() {
    let run = |stack: &Stack| {
        schedules(&Cluster::new(2, 2), stack, 100, |mpi| ring(mpi, Sync::Fence, Memory::Created, 4))
    };
    let mut early = stack(|stack| stack.transports.rdma.completion = Completion::Transmit);
    assert_all_pass(&run(&early));
    early.transports.rdma.advertised_completion = Some(Completion::Delivery);
    assert!(first_of(&run(&early), FindingKind::IncompleteAtSync).is_some());
}

#[test]
fn a_wrong_value_with_no_runtime_finding_is_the_programs_fault() {
    let outcomes = schedules(&Cluster::new(2, 2), &Stack::default(), 20, async |mpi: Mpi| {
        let (window, inbox) = window(&mpi, Memory::Created, 1).await?;
        let data = mpi.allocate(Element::Int, 1)?;
        mpi.store_values(&data, &[1])?;
        mpi.win_fence(&[], &window).await?;
        mpi.put(&data, Target::new(1 - mpi.rank(), 0), &window).await?;
        if mpi.load_values(&inbox)? != [1] {
            mpi.wrong_value("it looked before the closing fence");
        }
        mpi.win_fence(&[], &window).await
    });
    assert_eq!(first_of(&outcomes, FindingKind::WrongValue).unwrap().blame, Blame::Program);
}

#[test]
fn a_put_that_does_not_wait_for_the_post_is_an_early_access() {
    let put_after = |assertions: &'static [Assertion]| {
        schedules(&Cluster::new(2, 2), &Stack::default(), 20, move |mpi: Mpi| async move {
            let (window, memory) = window(&mpi, Memory::Created, 1).await?;
            let peer = window.subgroup([1 - mpi.rank()])?;
            if mpi.rank() == 0 {
                mpi.win_start(&peer, assertions, &window).await?;
                mpi.put(&memory, Target::new(1, 0), &window).await?;
                return mpi.win_complete(&window).await;
            }
            mpi.compute(rankle_sim_core::Time::from_secs(1)).await;
            mpi.win_post(&peer, assertions, &window).await?;
            mpi.win_wait(&window).await
        })
    };
    assert!(first_of(&put_after(&[Assertion::NoCheck]), FindingKind::EarlyAccess).is_some());
    assert_all_pass(&put_after(&[]));
}
