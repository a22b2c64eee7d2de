//! Every collective, in every form.

use rankle_mpi::settings::{Cluster, Stack};
use rankle_mpi::{Blame, Buffer, CollectiveCall, Element, FindingKind, Mpi, Op, ReduceOp, Result};
use rankle_sim_core::Time;

use crate::{assert_all_pass, assert_finds, nominal, schedules};

const PROGRAM_ERROR: (FindingKind, Blame) = (FindingKind::ProgramError, Blame::Program);

#[derive(Debug, Clone, Copy)]
enum Form {
    Blocking,
    Nonblocking,
    Persistent,
}

/// One rank's view of a test.
struct Trial {
    mpi: Mpi,
    form: Form,
    rank: i64,
    size: i64,
    root: u32,
}

impl Trial {
    fn holding(&self, values: impl IntoIterator<Item = i64>) -> Buffer {
        let values = Vec::from_iter(values);
        let buffer = self.mpi.allocate(Element::Long, values.len() as u64).unwrap();
        self.mpi.store_values(&buffer, &values).unwrap();
        buffer
    }

    fn blank(&self, count: i64) -> Buffer {
        self.holding((0..count).map(|_| -1))
    }

    fn is_root(&self) -> bool {
        self.mpi.rank() == self.root
    }

    async fn make(&self, call: CollectiveCall) -> Result {
        match self.form {
            Form::Blocking => call.await,
            Form::Nonblocking => self.mpi.wait(&call.start().await?).await,
            Form::Persistent => self.mpi.wait(&call.init().await?.start().await?).await,
        }
    }

    #[track_caller]
    fn assert_holds(&self, buffers: &[Buffer], expected: impl IntoIterator<Item = i64>) {
        let found = buffers.iter().flat_map(|it| self.mpi.load_values(it).unwrap());
        let (form, rank, size) = (self.form, self.rank, self.size);
        assert_eq!(Vec::from_iter(found), Vec::from_iter(expected), "{form:?}, {rank} of {size}");
    }
}

/// At sizes on both sides of a power of two, in every form.
fn assert_right(test: impl AsyncFn(&Trial) -> Result + Copy + 'static) {
    for ranks in [1, 2, 3, 4, 6, 7] {
        let program = move |mpi: Mpi| async move {
            for form in [Form::Blocking, Form::Nonblocking, Form::Persistent] {
                let (rank, size) = (mpi.rank().into(), mpi.size().into());
                test(&Trial { mpi: mpi.clone(), form, rank, size, root: ranks / 2 }).await?;
            }
            Ok(())
        };
        let cluster = Cluster::new(ranks, ranks.min(3));
        assert_all_pass(&schedules(&cluster, &Stack::default(), 10, program));
    }
}

/// Writes one number's digits after another's, which does not commute.
fn append() -> Op {
    Op::user(|front, back| {
        let [first, second] = [front, back].map(|it| Element::Long.decode(it));
        Element::Long.encode(format!("{first}{second}").parse().unwrap(), back);
    })
}

fn digits_up_to(last: i64) -> i64 {
    (1..=last).fold(0, |number, digit| 10 * number + digit)
}

#[test]
fn bcast_gives_every_rank_the_roots_data() {
    assert_right(async |it| {
        let data = it.holding([it.rank, 7]);
        it.make(it.mpi.bcast(&data, it.root, it.mpi.world())).await?;
        it.assert_holds(&[data], [it.root.into(), 7]);
        Ok(())
    });
}

#[test]
fn gather_and_scatter_keep_rank_order() {
    assert_right(async |it| {
        let (mpi, own, back) = (&it.mpi, it.holding([2 * it.rank, 2 * it.rank + 1]), it.blank(2));
        let all = it.is_root().then(|| it.blank(2 * it.size));
        it.make(mpi.gather(Some(&own), all.as_ref(), it.root, mpi.world())).await?;
        it.assert_holds(all.as_slice(), (0..2 * it.size).filter(|_| it.is_root()));
        it.make(mpi.scatter(all.as_ref(), Some(&back), it.root, mpi.world())).await?;
        it.assert_holds(&[back], [2 * it.rank, 2 * it.rank + 1]);
        Ok(())
    });
}

#[test]
fn the_v_forms_take_a_different_amount_from_each_rank() {
    assert_right(async |it| {
        let part = |rank: i64| (0..rank % 3).map(move |nth| 10 * rank + nth);
        let blanks = || Vec::from_iter((0..it.size).map(|rank| it.blank(rank % 3)));
        let (mpi, own, back) = (&it.mpi, it.holding(part(it.rank)), it.blank(it.rank % 3));
        let (everywhere, at_root) = (blanks(), blanks());
        it.make(mpi.allgatherv(Some(&own), &everywhere, mpi.world())).await?;
        it.assert_holds(&everywhere, (0..it.size).flat_map(part));
        it.make(mpi.gatherv(Some(&own), Some(&at_root), it.root, mpi.world())).await?;
        it.make(mpi.scatterv(Some(&at_root), Some(&back), it.root, mpi.world())).await?;
        it.assert_holds(&[back], part(it.rank));

        let returned = Vec::from_iter((0..it.size).map(|_| it.blank(it.rank % 3)));
        it.make(mpi.alltoallv(Some(&everywhere), &returned, mpi.world())).await?;
        it.assert_holds(&returned, (0..it.size).flat_map(|_| part(it.rank)));
        Ok(())
    });
}

#[test]
fn allgather_and_alltoall_work_in_place() {
    assert_right(async |it| {
        let row = || it.holding((0..it.size).map(|column| 10 * it.rank + column));
        let (mpi, diagonal, column) = (&it.mpi, row(), row());
        it.make(mpi.allgather(None, &diagonal, mpi.world())).await?;
        it.assert_holds(&[diagonal], (0..it.size).map(|rank| 11 * rank));
        it.make(mpi.alltoall(None, &column, mpi.world())).await?;
        it.assert_holds(&[column], (0..it.size).map(|rank| 10 * rank + it.rank));
        Ok(())
    });
}

#[test]
fn reductions_take_their_operands_in_rank_order() {
    assert_right(async |it| {
        let (mpi, own, world) = (&it.mpi, &it.holding([it.rank + 1]), it.mpi.world());
        let [at_root, everywhere, inclusive, exclusive] = [1; 4].map(|count| it.blank(count));
        it.make(mpi.reduce(Some(own), Some(&at_root), append(), it.root, world)).await?;
        it.make(mpi.allreduce_into(Some(own), &everywhere, append(), world)).await?;
        it.make(mpi.scan(Some(own), &inclusive, append(), world)).await?;
        it.make(mpi.exscan(Some(own), &exclusive, append(), world)).await?;
        let total = digits_up_to(it.size);
        let before = if it.rank == 0 { -1 } else { digits_up_to(it.rank) };
        it.assert_holds(
            &[at_root, everywhere, inclusive, exclusive],
            [if it.is_root() { total } else { -1 }, total, digits_up_to(it.rank + 1), before],
        );
        Ok(())
    });
}

#[test]
fn persistent_collectives_start_again_and_in_any_order() {
    let program = async |mpi: Mpi| {
        let [sum, max] = [mpi.allocate(Element::Int, 1)?, mpi.allocate(Element::Int, 1)?];
        let mut both = [
            mpi.allreduce(&sum, ReduceOp::Sum, mpi.world()).init().await?,
            mpi.allreduce(&max, ReduceOp::Max, mpi.world()).init().await?,
        ];
        both.rotate_left(mpi.rank() as usize % 2);
        for round in 0..3 {
            for buffer in [&sum, &max] {
                mpi.store_values(buffer, &[round + i64::from(mpi.rank())])?;
            }
            mpi.waitall(&[&both[0].start().await?, &both[1].start().await?]).await?;
            assert_eq!(
                [mpi.load_values(&sum)?, mpi.load_values(&max)?],
                [[3 * round + 3], [round + 2]]
            );
        }
        Ok(())
    };
    assert_all_pass(&schedules(&Cluster::new(3, 3), &Stack::default(), 50, program));
}

#[test]
fn a_persistent_collective_that_is_active_cannot_start() {
    assert_finds(2, PROGRAM_ERROR, "it is still active", async |mpi: Mpi| {
        let barrier = mpi.barrier(mpi.world()).init().await?;
        barrier.start().await?;
        barrier.start().await.map(drop)
    });
}

#[test]
fn a_nonblocking_collective_moves_on_only_while_its_ranks_are_in_mpi() {
    // In a tree of four, rank 3 has the data from rank 2.
    let finish_of_rank_3 = |rank_2_calls_mpi: bool| {
        let program = move |mpi: Mpi| async move {
            let (data, other) = (mpi.allocate(Element::Int, 1)?, mpi.allocate(Element::Int, 1)?);
            let request = mpi.bcast(&data, 0, mpi.world()).start().await?;
            match (mpi.rank(), rank_2_calls_mpi) {
                (2, true) => mpi.recv(&other, Some(3), None, mpi.world()).await.map(drop)?,
                (2, false) => mpi.compute(Time::from_secs(5)).await,
                _ => {}
            }
            mpi.wait(&request).await?;
            if mpi.rank() == 3 {
                mpi.sample(mpi.time(), 0);
                mpi.send(&other, 2, 0, mpi.world()).await?;
            }
            Ok(())
        };
        nominal(&Cluster::new(4, 4), &Stack::default(), program).samples[0]
    };
    assert!(finish_of_rank_3(true) < Time::from_secs(5));
    assert!(finish_of_rank_3(false) > Time::from_secs(5));
}

#[test]
fn a_wait_for_a_collective_that_a_rank_never_starts_is_the_programs_deadlock() {
    let deadlock = (FindingKind::Deadlock, Blame::Program);
    assert_finds(2, deadlock, "to call it too", async |mpi: Mpi| {
        let (barrier, nothing) =
            (mpi.barrier(mpi.world()).init().await?, mpi.allocate(Element::Int, 1)?);
        match mpi.rank() {
            0 => mpi.wait(&barrier.start().await?).await,
            _ => mpi.recv(&nothing, Some(0), None, mpi.world()).await.map(drop),
        }
    });
}

#[test]
fn a_rank_that_is_sent_the_wrong_amount_learns_so_from_its_wait() {
    let words = "MPI_Wait is erroneous: it expects 8 bytes, and is sent 4";
    assert_finds(2, PROGRAM_ERROR, words, async |mpi: Mpi| {
        let data = mpi.allocate(Element::Int, 1 + u64::from(mpi.rank()))?;
        mpi.wait(&mpi.bcast(&data, 0, mpi.world()).start().await?).await
    });
}

#[test]
fn a_buffer_that_does_not_divide_among_the_ranks_is_the_programs_error() {
    assert_finds(2, PROGRAM_ERROR, "3 elements do not divide among 2 ranks", async |mpi: Mpi| {
        mpi.allgather(None, &mpi.allocate(Element::Int, 3)?, mpi.world()).await
    });
}
