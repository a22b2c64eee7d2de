//! Locks, polling, and the other kinds of window.

use rankle_mpi::settings::{Cluster, FullTable, Stack};
use rankle_mpi::{
    Blame, Buffer, Element, ErrorClass, FindingKind, Flush, Layout, LockType, Mpi, ReduceOp,
    Result, Target, Verdict,
};
use rankle_sim_core::Time;

use crate::{assert_all_pass, assert_finds, assert_sound, nominal, schedules, stack};

#[test]
fn an_accumulate_follows_both_layouts() {
    assert_sound(2, async |mpi: Mpi| {
        let (window, memory) = mpi.win_allocate(Element::Int, 6, mpi.world()).await?;
        let data = mpi.allocate(Element::Int, 5)?;
        mpi.store_values(&data, &[1, 0, 2, 0, 3])?;
        let every_other = Buffer::new(data.address, Layout::strided(Element::Int, 3, 8));
        let backwards = Layout::indexed(Element::Int, [(16, 1), (0, 2)]);
        mpi.win_fence(&[], &window).await?;
        mpi.accumulate(
            &every_other,
            Target::new(0, 1).with_layout(backwards),
            ReduceOp::Sum,
            &window,
        )
        .await?;
        mpi.win_fence(&[], &window).await?;
        assert_eq!(
            mpi.load_values(&memory)?,
            if mpi.rank() == 0 { [0, 4, 6, 0, 0, 2] } else { [0; 6] }
        );
        Ok(())
    });
}

#[test]
fn the_parts_of_a_shared_window_are_adjacent_and_open_to_every_rank_of_the_node() {
    assert_sound(5, async |mpi: Mpi| {
        let node = mpi.comm_split(Some(mpi.node()), 0, mpi.world()).await?.unwrap();
        let (window, own) = mpi.win_allocate_shared(Element::Int, 1, &node).await?;
        mpi.store_values(&own, &[node.rank().into()])?;
        mpi.barrier(&node).await?;
        let all = Buffer::new(
            window.shared_query(0, Element::Int)?.address,
            Layout::contiguous(Element::Int, node.size().into()),
        );
        assert_eq!(mpi.load_values(&all)?, Vec::from_iter(0..i64::from(node.size())));
        mpi.win_free(&window).await
    });
}

/// Rank 0 polls its own window, around `MPI_Win_sync`, for a put that rank 1 makes after `delay`.
async fn await_a_put(mpi: Mpi, delay: Option<Time>) -> Result {
    let (window, flag) = mpi.win_allocate(Element::Int, 1, mpi.world()).await?;
    mpi.win_lock_all(&[], &window).await?;
    if mpi.rank() == 0 {
        let mut poll = mpi.poll("the flag is set");
        while mpi.load_values(&flag)? == [0] {
            mpi.win_sync(&window).await?;
            poll.again(0).await;
        }
    } else if let Some(delay) = delay {
        mpi.compute(delay).await;
        mpi.store_values(&flag, &[1])?;
        mpi.put(&flag, Target::new(0, 0), &window).await?;
        mpi.win_flush(Flush::Remote, Some(0), &window).await?;
    }
    mpi.win_unlock_all(&window).await?;
    mpi.win_free(&window).await
}

#[test]
fn polling_local_memory_costs_no_events_and_is_no_livelock_however_long_it_takes() {
    assert_sound(2, |mpi| await_a_put(mpi, Some(Time::from_secs(100))));
    let events = |seconds| {
        nominal(&Cluster::new(2, 2), &Stack::default(), move |mpi| {
            await_a_put(mpi, Some(Time::from_secs(seconds)))
        })
        .events
    };
    assert_eq!(events(1), events(1000));
}

#[test]
fn polling_for_what_nobody_sends_is_a_livelock_of_unknown_blame() {
    assert_finds(
        2,
        (FindingKind::Livelock, Blame::Unknown),
        "rank 0 polls until `the flag is set`",
        |mpi| await_a_put(mpi, None),
    );
}

#[test]
fn a_lock_held_through_a_long_computation_is_no_livelock() {
    assert_sound(2, async |mpi: Mpi| {
        let (window, _) = mpi.win_allocate(Element::Int, 1, mpi.world()).await?;
        mpi.win_lock(LockType::Exclusive, 0, &[], &window).await?;
        mpi.compute(Time::from_us(1000)).await;
        mpi.win_unlock(0, &window).await?;
        mpi.win_free(&window).await
    });
}

#[test]
fn locks_taken_in_opposite_orders_are_the_programs_fault() {
    let cycle = "rank 0 retries rank 1's local_lock for ever in MPI_Win_lock and finds 0x8000000000000000: rank 1 holds it";
    assert_finds(2, (FindingKind::Livelock, Blame::Program), cycle, async |mpi: Mpi| {
        let (window, _) = mpi.win_allocate(Element::Int, 1, mpi.world()).await?;
        mpi.win_lock(LockType::Exclusive, mpi.rank(), &[], &window).await?;
        mpi.barrier(mpi.world()).await?;
        mpi.win_lock(LockType::Exclusive, 1 - mpi.rank(), &[], &window).await
    });
}

#[test]
fn an_attach_that_keeps_the_lock_of_a_full_table_hangs_the_next() {
    let overfill = async |mpi: Mpi| {
        let window = mpi.win_create_dynamic(mpi.world()).await?;
        let buffers = (0..65).map(|_| mpi.allocate(Element::Int, 1)).collect::<Result<Vec<_>>>()?;
        for buffer in &buffers[..64] {
            mpi.win_attach(buffer, &window).await?;
        }
        assert_eq!(
            mpi.win_attach(&buffers[64], &window).await.unwrap_err().class(),
            ErrorClass::RmaAttach
        );
        mpi.win_detach(buffers[0].address, &window).await?;
        mpi.win_attach(&buffers[64], &window).await
    };
    let limited = stack(|stack| stack.osc_rdma.dynamic.max_attach = Some(64));
    assert_all_pass(&schedules(&Cluster::new(1, 1), &limited, 5, overfill));
    let faulty = stack(|stack| stack.osc_rdma.dynamic.full_table = FullTable::KeepsLock);
    let outcome = nominal(&Cluster::new(1, 1), &faulty, overfill);
    assert_eq!(outcome.verdict(), Verdict::Fail);
    assert!(outcome.findings[0].message.contains("a lock that it holds itself"));
}
