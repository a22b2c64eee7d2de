//! Collective calls. Each method describes one, which can then be made in any of its three forms.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;

use rankle_machine::transport::Counter;
use rankle_observation::{Arguments, Buffer, Call, Collective, Flow, Observation, Role};

use super::Mpi;
use super::request::{Request, Yield};
use crate::comm::{Comm, Op, Parts, Scan, Schedule, require_amount};
use crate::error::{ErrorClass, Result, require};

/// The functions of a collective: blocking, nonblocking and persistent.
pub(super) type Forms = [&'static str; 3];

/// Whether a collective may receive into what it sends from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sharing {
    Forbidden,
    InPlace,
}

impl Sharing {
    fn of(send: Option<impl Sized>) -> Self {
        if send.is_some() { Self::Forbidden } else { Self::InPlace }
    }
}

/// A collective with its arguments. Awaiting it makes the blocking call.
///
/// ```
/// # use rankle_mpi::{Buffer, Mpi, Result};
/// # async fn program(mpi: Mpi, data: Buffer) -> Result {
/// mpi.bcast(&data, 0, mpi.world()).await?;
///
/// let request = mpi.bcast(&data, 0, mpi.world()).start().await?;
/// mpi.wait(&request).await?;
///
/// let persistent = mpi.bcast(&data, 0, mpi.world()).init().await?;
/// mpi.wait(&persistent.start().await?).await
/// # }
/// ```
#[must_use = "a collective does nothing until it is awaited or started"]
pub struct CollectiveCall {
    mpi: Mpi,
    comm: Comm,
    forms: Forms,
    flow: Flow,
    root: Option<u32>,
    schedule: Result<Schedule>,
}

/// A collective that can be started again and again, as from `MPI_Bcast_init`.
pub struct PersistentCollective {
    mpi: Mpi,
    /// Its own, since ranks may start several of these in different orders.
    comm: Comm,
    flow: Flow,
    schedule: Rc<Schedule>,
    latest: RefCell<Counter>,
}

impl Mpi {
    /// `MPI_Barrier`.
    pub fn barrier(&self, comm: &Comm) -> CollectiveCall {
        let forms = ["MPI_Barrier", "MPI_Ibarrier", "MPI_Barrier_init"];
        self.describe((forms, Flow::Barrier, Sharing::Forbidden), None, comm, || {
            Ok(Schedule::barrier(comm))
        })
    }

    /// `MPI_Bcast`.
    pub fn bcast(&self, buffer: &Buffer, root: u32, comm: &Comm) -> CollectiveCall {
        let forms = ["MPI_Bcast", "MPI_Ibcast", "MPI_Bcast_init"];
        self.describe((forms, Flow::FromRoot, Sharing::Forbidden), Some(root), comm, || {
            Ok(Schedule::bcast(comm, buffer, root))
        })
    }

    /// `MPI_Gather`. Only the root needs `recv`, which has an equal part for each rank. There, a
    /// `send` of `None` is `MPI_IN_PLACE`.
    pub fn gather(
        &self,
        send: Option<&Buffer>,
        recv: Option<&Buffer>,
        root: u32,
        comm: &Comm,
    ) -> CollectiveCall {
        let forms = ["MPI_Gather", "MPI_Igather", "MPI_Gather_init"];
        let schedule = || Schedule::gather(comm, send, recv.map(Parts::Even), root);
        self.describe((forms, Flow::ToRoot, Sharing::of(send)), Some(root), comm, schedule)
    }

    /// `MPI_Gatherv`, where the root has a buffer for each rank.
    pub fn gatherv(
        &self,
        send: Option<&Buffer>,
        recv: Option<&[Buffer]>,
        root: u32,
        comm: &Comm,
    ) -> CollectiveCall {
        let forms = ["MPI_Gatherv", "MPI_Igatherv", "MPI_Gatherv_init"];
        let schedule = || Schedule::gather(comm, send, recv.map(Parts::Varied), root);
        self.describe((forms, Flow::ToRoot, Sharing::of(send)), Some(root), comm, schedule)
    }

    /// `MPI_Scatter`. Only the root needs `send`, which has an equal part for each rank. There, a
    /// `recv` of `None` is `MPI_IN_PLACE`.
    pub fn scatter(
        &self,
        send: Option<&Buffer>,
        recv: Option<&Buffer>,
        root: u32,
        comm: &Comm,
    ) -> CollectiveCall {
        let forms = ["MPI_Scatter", "MPI_Iscatter", "MPI_Scatter_init"];
        let schedule = || Schedule::scatter(comm, send.map(Parts::Even), recv, root);
        self.describe((forms, Flow::FromRoot, Sharing::Forbidden), Some(root), comm, schedule)
    }

    /// `MPI_Scatterv`, where the root has a buffer for each rank.
    pub fn scatterv(
        &self,
        send: Option<&[Buffer]>,
        recv: Option<&Buffer>,
        root: u32,
        comm: &Comm,
    ) -> CollectiveCall {
        let forms = ["MPI_Scatterv", "MPI_Iscatterv", "MPI_Scatterv_init"];
        let schedule = || Schedule::scatter(comm, send.map(Parts::Varied), recv, root);
        self.describe((forms, Flow::FromRoot, Sharing::Forbidden), Some(root), comm, schedule)
    }

    /// `MPI_Allgather`. `recv` has an equal part for each rank, and a `send` of `None` is
    /// `MPI_IN_PLACE`.
    pub fn allgather(&self, send: Option<&Buffer>, recv: &Buffer, comm: &Comm) -> CollectiveCall {
        let forms = ["MPI_Allgather", "MPI_Iallgather", "MPI_Allgather_init"];
        self.describe((forms, Flow::AllToAll, Sharing::of(send)), None, comm, || {
            Schedule::allgather(comm, send, Parts::Even(recv))
        })
    }

    /// `MPI_Allgatherv`, with a buffer for each rank.
    pub fn allgatherv(
        &self,
        send: Option<&Buffer>,
        recv: &[Buffer],
        comm: &Comm,
    ) -> CollectiveCall {
        let forms = ["MPI_Allgatherv", "MPI_Iallgatherv", "MPI_Allgatherv_init"];
        self.describe((forms, Flow::AllToAll, Sharing::of(send)), None, comm, || {
            Schedule::allgather(comm, send, Parts::Varied(recv))
        })
    }

    /// `MPI_Alltoall`. Each buffer has an equal part for each rank, and a `send` of `None` is
    /// `MPI_IN_PLACE`.
    pub fn alltoall(&self, send: Option<&Buffer>, recv: &Buffer, comm: &Comm) -> CollectiveCall {
        let forms = ["MPI_Alltoall", "MPI_Ialltoall", "MPI_Alltoall_init"];
        let schedule = || Schedule::alltoall(comm, send.map(Parts::Even), Parts::Even(recv));
        self.describe((forms, Flow::AllToAll, Sharing::of(send)), None, comm, schedule)
    }

    /// `MPI_Alltoallv`, with buffers for each rank. Their datatypes may differ, as in `MPI_Alltoallw`.
    pub fn alltoallv(
        &self,
        send: Option<&[Buffer]>,
        recv: &[Buffer],
        comm: &Comm,
    ) -> CollectiveCall {
        let forms = ["MPI_Alltoallv", "MPI_Ialltoallv", "MPI_Alltoallv_init"];
        let schedule = || Schedule::alltoall(comm, send.map(Parts::Varied), Parts::Varied(recv));
        self.describe((forms, Flow::Pairwise, Sharing::of(send)), None, comm, schedule)
    }

    /// `MPI_Reduce`. Only the root needs `recv`. There, a `send` of `None` is `MPI_IN_PLACE`.
    pub fn reduce(
        &self,
        send: Option<&Buffer>,
        recv: Option<&Buffer>,
        op: impl Into<Op>,
        root: u32,
        comm: &Comm,
    ) -> CollectiveCall {
        let forms = ["MPI_Reduce", "MPI_Ireduce", "MPI_Reduce_init"];
        let schedule = || Schedule::reduce(comm, send, recv, op.into(), root);
        self.describe((forms, Flow::ToRoot, Sharing::of(send)), Some(root), comm, schedule)
    }

    /// `MPI_Allreduce`, in place.
    pub fn allreduce(&self, buffer: &Buffer, op: impl Into<Op>, comm: &Comm) -> CollectiveCall {
        self.allreduce_into(None, buffer, op, comm)
    }

    /// `MPI_Allreduce`. A `send` of `None` is `MPI_IN_PLACE`.
    pub fn allreduce_into(
        &self,
        send: Option<&Buffer>,
        recv: &Buffer,
        op: impl Into<Op>,
        comm: &Comm,
    ) -> CollectiveCall {
        let forms = ["MPI_Allreduce", "MPI_Iallreduce", "MPI_Allreduce_init"];
        self.describe((forms, Flow::AllToAll, Sharing::of(send)), None, comm, || {
            Schedule::allreduce(comm, send, recv, op.into())
        })
    }

    /// `MPI_Reduce_scatter_block`. `send` has a part like `recv` for each rank, and the two may overlap.
    pub fn reduce_scatter_block(
        &self,
        send: &Buffer,
        recv: &Buffer,
        op: impl Into<Op>,
        comm: &Comm,
    ) -> CollectiveCall {
        let forms = [
            "MPI_Reduce_scatter_block",
            "MPI_Ireduce_scatter_block",
            "MPI_Reduce_scatter_block_init",
        ];
        let parts = vec![recv.layout.len(); comm.local_group().size() as usize];
        self.scatter_reduction((forms, Sharing::InPlace), [send, recv], &parts, op.into(), comm)
    }

    /// `MPI_Reduce_scatter`, where each rank's part has so many bytes. `whole` is the send buffer, or
    /// under `MPI_IN_PLACE` all that the receive buffer holds at first.
    pub fn reduce_scatter(
        &self,
        (whole, is_in_place): (&Buffer, bool),
        recv: &Buffer,
        parts: &[u64],
        op: impl Into<Op>,
        comm: &Comm,
    ) -> CollectiveCall {
        let forms = ["MPI_Reduce_scatter", "MPI_Ireduce_scatter", "MPI_Reduce_scatter_init"];
        let sharing = if is_in_place { Sharing::InPlace } else { Sharing::Forbidden };
        self.scatter_reduction((forms, sharing), [whole, recv], parts, op.into(), comm)
    }

    fn scatter_reduction(
        &self,
        (forms, sharing): (Forms, Sharing),
        [send, recv]: [&Buffer; 2],
        parts: &[u64],
        op: Op,
        comm: &Comm,
    ) -> CollectiveCall {
        let total = |parts: &[u64]| parts.iter().fold(0, |sum: u64, &len| sum.saturating_add(len));
        let schedule = || {
            let (count, size, own) =
                (parts.len(), comm.local_group().size(), comm.local_rank() as usize);
            require(count == size as usize, ErrorClass::Count, || {
                format!("it has {count} parts for {size} ranks")
            })?;
            require_amount(total(parts), send.layout.len())?;
            require_amount(parts[own], recv.layout.len())?;
            if comm.remote_group().is_none() {
                return Schedule::reduce_scatter(comm, send, recv, parts, op);
            }
            let (peers, margins) =
                (self.seats_of_peers(None, comm)?, [&parts[..own], &parts[own + 1..]]);
            Schedule::reduce_from(&peers, Some(send), Some((recv, margins.map(total))), op)
        };
        self.prepare((forms, Flow::AllToAll, sharing), None, comm, schedule())
    }

    /// `MPI_Scan`. A `send` of `None` is `MPI_IN_PLACE`.
    pub fn scan(
        &self,
        send: Option<&Buffer>,
        recv: &Buffer,
        op: impl Into<Op>,
        comm: &Comm,
    ) -> CollectiveCall {
        let forms = ["MPI_Scan", "MPI_Iscan", "MPI_Scan_init"];
        let schedule = || Schedule::scan(comm, Scan::Inclusive, send, recv, op.into());
        self.describe((forms, Flow::AllToAll, Sharing::of(send)), None, comm, schedule)
    }

    /// `MPI_Exscan`, which leaves rank 0's `recv` alone. A `send` of `None` is `MPI_IN_PLACE`.
    pub fn exscan(
        &self,
        send: Option<&Buffer>,
        recv: &Buffer,
        op: impl Into<Op>,
        comm: &Comm,
    ) -> CollectiveCall {
        let forms = ["MPI_Exscan", "MPI_Iexscan", "MPI_Exscan_init"];
        let schedule = || Schedule::scan(comm, Scan::Exclusive, send, recv, op.into());
        self.describe((forms, Flow::AllToAll, Sharing::of(send)), None, comm, schedule)
    }

    /// `MPI_Reduce_local`.
    pub fn reduce_local(&self, input: &Buffer, inout: &Buffer, op: impl Into<Op>) -> Result {
        self.validate("MPI_Reduce_local", || {
            let (op, element) = (op.into(), inout.layout.element());
            op.require_reduces(element)?;
            let (input, mut total) = (self.load_packed(input)?, self.load_packed(inout)?);
            require(
                input.len() == total.len(),
                ErrorClass::Count,
                || "its buffers differ in size",
            )?;
            op.apply(element, &input, &mut total);
            self.store_packed(inout, &total)
        })
    }

    pub(super) fn describe(
        &self,
        (forms, flow, sharing): (Forms, Flow, Sharing),
        root: Option<u32>,
        comm: &Comm,
        schedule: impl FnOnce() -> Result<Schedule>,
    ) -> CollectiveCall {
        let checked = || {
            if flow != Flow::Barrier {
                comm.require_intra()?;
            }
            if let Some(root) = root {
                require(root < comm.size(), ErrorClass::Root, || {
                    format!("there is no rank {root} to be its root")
                })?;
            }
            schedule()
        };
        self.prepare((forms, flow, sharing), root, comm, checked())
    }

    /// The same with a `schedule` whose root and communicator have been found valid.
    pub(super) fn prepare(
        &self,
        (forms, flow, sharing): (Forms, Flow, Sharing),
        root: Option<u32>,
        comm: &Comm,
        schedule: Result<Schedule>,
    ) -> CollectiveCall {
        let schedule = schedule.and_then(|mut schedule| {
            schedule.buffers().iter().try_for_each(|buffer| self.require_buffer(buffer))?;
            if self.is_strict() && sharing == Sharing::Forbidden {
                require_apart(schedule.reads_and_writes())?;
            }
            schedule.may_synchronise(comm);
            Ok(schedule)
        });
        CollectiveCall { mpi: self.clone(), comm: comm.clone(), forms, flow, root, schedule }
    }

    fn lend_to_collective(&self, flow: Flow, schedule: &Schedule) {
        if self.is_strict() {
            let [reads, writes] = schedule.reads_and_writes();
            let role = Role::Collective(flow, schedule.op().map(Op::reduction));
            let [to, from] =
                if flow == Flow::Routed { schedule.peers() } else { Default::default() };
            let arguments = Arguments { reads: &reads, writes: &writes, role, peers: [&to, &from] };
            self.disclose(Observation::Arguments(self.process().call(), &arguments));
        }
    }

    pub(super) async fn start_schedule(
        &self,
        call: Call,
        flow: Flow,
        schedule: Rc<Schedule>,
        comm: &Comm,
    ) -> Result<Request> {
        let start = async || {
            self.lend_to_collective(flow, &schedule);
            schedule.start(comm).await
        };
        let running = self.call(call.clone(), start).await?;
        Ok(self.new_request(call, running.done, Yield::Collective(running.error)))
    }
}

impl CollectiveCall {
    /// The same as a call of `function`, whichever form is made. Every rank must give the same one.
    pub fn named(self, function: &'static str) -> Self {
        Self { forms: [function; 3], ..self }
    }

    /// Makes the nonblocking call, such as `MPI_Ibcast`.
    pub async fn start(self) -> Result<Request> {
        let Self { mpi, comm, forms: [_, function, _], flow, root, schedule } = self;
        let schedule = Rc::new(mpi.validate(function, || schedule)?);
        mpi.start_schedule(
            collective(Collective::Named(function, root), &comm),
            flow,
            schedule,
            &comm,
        )
        .await
    }

    /// Makes the persistent call, such as `MPI_Bcast_init`.
    pub async fn init(self) -> Result<PersistentCollective> {
        let Self { mpi, comm, forms: [.., function], flow, root, schedule } = self;
        let schedule = Rc::new(mpi.validate(function, || schedule)?);
        let call = collective(Collective::Named(function, root), &comm);
        let comm = mpi.call(call, async || Ok(comm.duplicate())).await?;
        Ok(PersistentCollective { mpi, comm, flow, schedule, latest: RefCell::default() })
    }
}

impl IntoFuture for CollectiveCall {
    type Output = Result;
    type IntoFuture = Pin<Box<dyn Future<Output = Result>>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { mpi, comm, forms: [function, ..], flow, root, schedule } = self;
        Box::pin(async move {
            let schedule = mpi.validate(function, || schedule)?;
            let call = collective(Collective::Named(function, root), &comm);
            let run = async || {
                mpi.lend_to_collective(flow, &schedule);
                schedule.run(&comm).await.map(|()| mpi.take_back())
            };
            mpi.call(call, run).await
        })
    }
}

impl PersistentCollective {
    /// `MPI_Start`.
    pub async fn start(&self) -> Result<Request> {
        let Self { mpi, comm, flow, schedule, latest } = self;
        mpi.validate("MPI_Start", || {
            require(latest.borrow().is_drained(), ErrorClass::Request, || "it is still active")?;
            schedule.buffers().iter().try_for_each(|buffer| mpi.require_buffer(buffer))
        })?;
        let call = collective(Collective::Named("MPI_Start", None), comm);
        let request = mpi.start_schedule(call, *flow, schedule.clone(), comm).await?;
        latest.replace(request.counter.clone());
        Ok(request)
    }
}

fn require_apart([reads, writes]: [Vec<Buffer>; 2]) -> Result {
    let spans = || writes.iter().map(Buffer::span).filter(|span| !span.is_empty());
    let hull =
        spans().map(|it| it.start).min().unwrap_or(0)..spans().map(|it| it.end).max().unwrap_or(0);
    let mut near = reads.iter().filter(|read| read.touches(&hull));
    require(
        !near.any(|read| writes.iter().any(|write| read.overlaps(write))),
        ErrorClass::Buffer,
        || "its send and receive buffers overlap, where it could have MPI_IN_PLACE",
    )
}

pub(super) fn collective(kind: Collective, comm: &Comm) -> Call {
    Call::Collective(kind, comm.context(), comm.group().clone())
}
