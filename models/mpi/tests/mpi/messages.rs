//! Sends, receives and barriers.

use rankle_mpi::settings::{Cluster, Stack, TransportKind};
use rankle_mpi::{Blame, Element, FindingKind, Mpi, ReduceOp};
use rankle_sim_core::Time;

use crate::{assert_finds, assert_sound, nominal, over};

#[test]
fn messages_of_any_size_arrive_whole_and_in_order() {
    assert_sound(2, async |mpi: Mpi| {
        for count in [0, 1, 20_000, 3] {
            let (buffer, values) =
                (mpi.allocate(Element::Int, count)?, Vec::from_iter(1..=count as i64));
            if mpi.rank() == 0 {
                mpi.store_values(&buffer, &values)?;
                mpi.send(&buffer, 1, 7, mpi.world()).await?;
                mpi.store_values(&buffer, &vec![0; values.len()])?;
            } else {
                let status = mpi.recv(&buffer, None, None, mpi.world()).await?;
                assert_eq!((status.source, status.tag, status.bytes), (0, 7, count * 4));
                assert_eq!(mpi.load_values(&buffer)?, values);
            }
        }
        Ok(())
    });
}

#[test]
fn allreduce_gives_every_rank_the_result_at_any_size() {
    for ranks in 1..=7 {
        assert_sound(ranks, async |mpi: Mpi| {
            let (buffer, size) = (mpi.allocate(Element::Long, 2)?, i64::from(mpi.size()));
            for (op, expected) in
                [(ReduceOp::Sum, [(1 << size) - 1, -size]), (ReduceOp::Min, [1, -1])]
            {
                mpi.store_values(&buffer, &[1 << mpi.rank(), -1])?;
                mpi.allreduce(&buffer, op, mpi.world()).await?;
                assert_eq!(mpi.load_values(&buffer)?, expected);
            }
            Ok(())
        });
    }
}

#[test]
fn nobody_leaves_a_barrier_before_the_last_rank_enters() {
    for late in 0..5 {
        assert_sound(5, move |mpi: Mpi| async move {
            mpi.compute(Time::from_secs((mpi.rank() == late).into())).await;
            mpi.barrier(mpi.world()).await?;
            assert!(mpi.time() >= Time::from_secs(1));
            Ok(())
        });
    }
}

#[test]
fn a_barrier_is_real_messages_and_waiting_costs_no_events() {
    let barrier_after = |seconds| {
        nominal(&Cluster::new(8, 8), &Stack::default(), move |mpi: Mpi| async move {
            mpi.compute(Time::from_secs(if mpi.rank() == 0 { seconds } else { 0 })).await;
            mpi.barrier(mpi.world()).await
        })
    };
    assert_eq!(barrier_after(1).metrics.machine["fabric_packets"], 8 * 3);
    assert_eq!(barrier_after(1).events, barrier_after(1000).events);
}

#[test]
fn a_message_too_long_for_its_buffer_is_the_programs_error() {
    assert_finds(
        2,
        (FindingKind::ProgramError, Blame::Program),
        "MPI_ERR_TRUNCATE",
        async |mpi: Mpi| {
            let buffer = mpi.allocate(Element::Int, 2 - u64::from(mpi.rank()))?;
            match mpi.rank() {
                0 => mpi.send(&buffer, 1, 0, mpi.world()).await,
                _ => mpi.recv(&buffer, Some(0), Some(0), mpi.world()).await.map(drop),
            }
        },
    );
}

#[test]
fn a_peer_that_no_transport_reaches_is_the_runtimes_error() {
    let stack = over(&[TransportKind::SharedMemory]);
    let outcome =
        nominal(&Cluster::new(2, 2), &stack, async |mpi: Mpi| mpi.barrier(mpi.world()).await);
    assert_eq!(outcome.findings[0].kind, FindingKind::RuntimeError);
    assert!(
        nominal(&Cluster::new(2, 1), &stack, async |mpi: Mpi| mpi.barrier(mpi.world()).await)
            .findings
            .is_empty()
    );
}
