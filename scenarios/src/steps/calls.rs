//! The steps that are MPI calls.

use std::pin::Pin;

use rankle_mpi::{
    CollectiveCall, Destination, ErrorClass, Flush, Layout, OperationKind, Result, Target,
};

use super::expression::Expr;
use super::state::State;
use super::{Hint, Request, Step, Win};

type Calling<'a> = Pin<Box<dyn Future<Output = Result> + 'a>>;

pub(super) fn misrouted(step: &Step) -> ! {
    unreachable!("each step goes to the family that runs it, and {step:?} did not")
}

impl State {
    /// Each family of calls is boxed, so that a rank is only as large as the call that it is in.
    pub(super) fn call<'a>(&'a mut self, step: &'a Step) -> Calling<'a> {
        match step {
            Step::Send { .. } | Step::Recv { .. } => Box::pin(self.message(step)),
            Step::CommSplit { .. } => Box::pin(self.split(step)),
            Step::Barrier { request, .. }
            | Step::Bcast { request, .. }
            | Step::Gather { request, .. }
            | Step::Scatter { request, .. }
            | Step::Allgather { request, .. }
            | Step::Alltoall { request, .. }
            | Step::Reduce { request, .. }
            | Step::Allreduce { request, .. }
            | Step::Scan { request, .. } => match (self.collective(step), request) {
                (Ok(call), None) => call.into_future(),
                (Ok(call), Some(name)) => {
                    Box::pin(async { call.start().await.map(|it| self.requests.set(name, it)) })
                }
                (Err(error), _) => Box::pin(async { Err(error) }),
            },
            Step::WinCreate { .. }
            | Step::WinAllocate { .. }
            | Step::WinAllocateShared { .. }
            | Step::WinCreateDynamic { .. } => Box::pin(self.create_window(step)),
            Step::Put { .. }
            | Step::Get { .. }
            | Step::Accumulate { .. }
            | Step::GetAccumulate { .. }
            | Step::FetchAndOp { .. }
            | Step::CompareAndSwap { .. } => Box::pin(self.access(step)),
            Step::Thread { .. }
            | Step::Join { .. }
            | Step::Mutex { .. }
            | Step::MutexLock { .. }
            | Step::MutexUnlock { .. }
            | Step::OpenDomain { .. }
            | Step::Register { .. }
            | Step::Deregister { .. }
            | Step::RemoteRead { .. }
            | Step::RemoteWrite { .. }
            | Step::OverwriteNicHandle { .. } => Box::pin(self.call_library(step)),
            _ => Box::pin(self.synchronise(step)),
        }
    }

    async fn message(&mut self, step: &Step) -> Result {
        let mpi = &self.mpi;
        let (name, started) = match step {
            Step::Send { buffer, to, tag, mode, request, comm } => {
                let to = Destination { rank: self.natural(to)?, tag: self.natural(tag)? };
                let (buffer, comm) = (self.slice(buffer)?, self.comm(comm)?);
                let Some(name) = request else {
                    return mpi.send_as(*mode, &buffer, to, comm).await;
                };
                (name, mpi.isend_as(*mode, &buffer, to, comm).await?)
            }
            Step::Recv { buffer, from, tag, request, comm } => {
                let (from, tag) = (self.optional(from)?, self.optional(tag)?);
                let (buffer, comm) = (self.slice(buffer)?, self.comm(comm)?);
                let Some(name) = request else {
                    return mpi.recv(&buffer, from, tag, comm).await.map(drop);
                };
                (name, mpi.irecv(&buffer, from, tag, comm).await?)
            }
            _ => misrouted(step),
        };
        self.requests.set(name, started);
        Ok(())
    }

    async fn split(&mut self, step: &Step) -> Result {
        let Step::CommSplit { name, color, key, rank, size, comm } = step else { misrouted(step) };
        let color = u32::try_from(self.value(color)?).ok();
        let part = self.mpi.comm_split(color, self.value(key)?, self.comm(comm)?).await?;
        let numbers =
            part.as_ref().map_or([-1, 0], |part| [part.rank(), part.size()].map(i64::from));
        for (name, number) in [rank, size].into_iter().zip(numbers) {
            name.iter().for_each(|name| self.values.set(name, number));
        }
        self.comms.put(name.slot, part);
        Ok(())
    }

    /// A buffer that only the root uses need exist only there.
    fn collective(&self, step: &Step) -> Result<CollectiveCall> {
        let mpi = &self.mpi;
        let at_root = |slice, root, comm| {
            let (root, comm) = (self.natural(root)?, self.comm(comm)?);
            Result::<_>::Ok((
                (comm.rank() == root).then(|| self.slice(slice)).transpose()?,
                root,
                comm,
            ))
        };
        Ok(match step {
            Step::Barrier { comm, .. } => mpi.barrier(self.comm(comm)?),
            Step::Bcast { buffer, root, comm, .. } => {
                mpi.bcast(&self.slice(buffer)?, self.natural(root)?, self.comm(comm)?)
            }
            Step::Gather { from, into, root, comm, .. } => {
                let (into, root, comm) = at_root(into, root, comm)?;
                mpi.gather(Some(&self.slice(from)?), into.as_ref(), root, comm)
            }
            Step::Scatter { from, into, root, comm, .. } => {
                let (from, root, comm) = at_root(from, root, comm)?;
                mpi.scatter(from.as_ref(), Some(&self.slice(into)?), root, comm)
            }
            Step::Allgather { from, into, comm, .. } => {
                mpi.allgather(Some(&self.slice(from)?), &self.slice(into)?, self.comm(comm)?)
            }
            Step::Alltoall { from, into, comm, .. } => {
                mpi.alltoall(Some(&self.slice(from)?), &self.slice(into)?, self.comm(comm)?)
            }
            Step::Reduce { buffer, op, root, comm, .. } => {
                let (total, root, comm) = at_root(buffer, root, comm)?;
                let part = total.is_none().then(|| self.slice(buffer)).transpose()?;
                mpi.reduce(part.as_ref(), total.as_ref(), *op, root, comm)
            }
            Step::Allreduce { buffer, op, comm, .. } => {
                mpi.allreduce(&self.slice(buffer)?, *op, self.comm(comm)?)
            }
            Step::Scan { buffer, op, comm, .. } => {
                mpi.scan(None, &self.slice(buffer)?, *op, self.comm(comm)?)
            }
            _ => misrouted(step),
        })
    }

    async fn create_window(&mut self, step: &Step) -> Result {
        let mpi = &self.mpi;
        let (win, hints, window) = match step {
            Step::WinCreate { buffer, hints, win, comm } => {
                (win, hints, mpi.win_create(&self.slice(buffer)?, self.comm(comm)?).await?)
            }
            Step::WinCreateDynamic { hints, win, comm } => {
                (win, hints, mpi.win_create_dynamic(self.comm(comm)?).await?)
            }
            Step::WinAllocate { name, count, of, hints, win, comm }
            | Step::WinAllocateShared { name, count, of, hints, win, comm } => {
                let (count, comm) = (self.natural(count)?, self.comm(comm)?);
                let (window, memory) = match step {
                    Step::WinAllocate { .. } => mpi.win_allocate(*of, count, comm).await?,
                    _ => mpi.win_allocate_shared(*of, count, comm).await?,
                };
                self.buffers.set(name, memory);
                (win, hints, window)
            }
            _ => misrouted(step),
        };
        if !hints.is_empty() {
            mpi.win_set_hints("MPI_Win_set_info", Hint::combine(hints), &window)?;
        }
        self.windows.set(win, window);
        Ok(())
    }

    async fn access(&mut self, step: &Step) -> Result {
        let (kind, place, request, win): (_, _, &Request, &Win) = match step {
            Step::Put { from, rank, at, stride, request, win } => {
                (OperationKind::Put { origin: self.slice(from)? }, (rank, at, stride), request, win)
            }
            Step::Get { into, rank, at, stride, request, win } => {
                (OperationKind::Get { result: self.slice(into)? }, (rank, at, stride), request, win)
            }
            Step::Accumulate { from, rank, at, stride, op, request, win } => (
                OperationKind::Accumulate { origin: self.slice(from)?, op: *op },
                (rank, at, stride),
                request,
                win,
            ),
            Step::GetAccumulate { from, into, rank, at, stride, op, request, win } => {
                let (origin, result) = (self.slice(from)?, self.slice(into)?);
                (
                    OperationKind::GetAccumulate { origin, result, op: *op },
                    (rank, at, stride),
                    request,
                    win,
                )
            }
            Step::FetchAndOp { from, into, rank, at, op, win } => {
                let (origin, result) = (self.slice(from)?, self.slice(into)?);
                (
                    OperationKind::FetchAndOp { origin, result, op: *op },
                    (rank, at, &None),
                    &None,
                    win,
                )
            }
            Step::CompareAndSwap { from, compare, into, rank, at, win } => {
                let (origin, compare, result) =
                    (self.slice(from)?, self.slice(compare)?, self.slice(into)?);
                (
                    OperationKind::CompareAndSwap { origin, compare, result },
                    (rank, at, &None),
                    &None,
                    win,
                )
            }
            _ => misrouted(step),
        };
        let (target, window) = (self.target(&kind, place)?, self.windows.get(win)?);
        match request {
            None => self.mpi.access(kind, target, window).await?,
            Some(name) => {
                self.requests.set(name, Box::pin(self.mpi.request(kind, target, window)).await?)
            }
        }
        Ok(())
    }

    fn target(
        &self,
        kind: &OperationKind,
        (rank, at, stride): (&Expr, &Expr, &Option<Expr>),
    ) -> Result<Target> {
        let target = Target::new(self.natural(rank)?, self.natural(at)?);
        Ok(match (self.optional::<u64>(stride)?, kind.result().or(kind.source())) {
            (Some(stride), Some(local)) => {
                let element = local.layout.element();
                target.with_layout(Layout::strided(
                    element,
                    local.layout.count(),
                    stride.saturating_mul(element.size()),
                ))
            }
            _ => target,
        })
    }

    async fn synchronise(&mut self, step: &Step) -> Result {
        let (mpi, windows) = (&self.mpi.clone(), &self.windows);
        match step {
            Step::Attach { buffer, win } => {
                mpi.win_attach(&self.slice(buffer)?, windows.get(win)?).await
            }
            Step::TryAttach { buffer, flag, win } => {
                let is_attached =
                    match mpi.win_attach(&self.slice(buffer)?, windows.get(win)?).await {
                        Err(error) if error.class() == ErrorClass::RmaAttach => false,
                        attached => attached.map(|()| true)?,
                    };
                self.values.set(flag, is_attached.into());
                Ok(())
            }
            Step::Detach { buffer, win } => {
                mpi.win_detach(self.slice(buffer)?.address, windows.get(win)?).await
            }
            Step::WinFree { win } => mpi.win_free(windows.get(win)?).await,

            Step::WaitRequest { request } => mpi.wait(self.requests.get(request)?).await,
            Step::TestRequest { request, flag } => mpi
                .test(self.requests.get(request)?)
                .await
                .map(|done| self.values.set(flag, done.into())),

            Step::Fence { assert, win } => mpi.win_fence(assert, windows.get(win)?).await,
            Step::Post { group, assert, win } => {
                mpi.win_post(&self.group(group, win).await?, assert, self.windows.get(win)?).await
            }
            Step::Start { group, assert, win } => {
                mpi.win_start(&self.group(group, win).await?, assert, self.windows.get(win)?).await
            }
            Step::Complete { win } => mpi.win_complete(windows.get(win)?).await,
            Step::Wait { win } => mpi.win_wait(windows.get(win)?).await,
            Step::Test { flag, win } => {
                mpi.win_test(windows.get(win)?).await.map(|done| self.values.set(flag, done.into()))
            }

            Step::Lock { kind, rank, assert, win } => {
                mpi.win_lock(*kind, self.natural(rank)?, assert, windows.get(win)?).await
            }
            Step::Unlock { rank, win } => {
                mpi.win_unlock(self.natural(rank)?, windows.get(win)?).await
            }
            Step::LockAll { assert, win } => mpi.win_lock_all(assert, windows.get(win)?).await,
            Step::UnlockAll { win } => mpi.win_unlock_all(windows.get(win)?).await,
            Step::Flush { rank, win } => {
                mpi.win_flush(Flush::Remote, Some(self.natural(rank)?), windows.get(win)?).await
            }
            Step::FlushLocal { rank, win } => {
                mpi.win_flush(Flush::Local, Some(self.natural(rank)?), windows.get(win)?).await
            }
            Step::FlushAll { win } => mpi.win_flush(Flush::Remote, None, windows.get(win)?).await,
            Step::FlushLocalAll { win } => {
                mpi.win_flush(Flush::Local, None, windows.get(win)?).await
            }
            Step::Sync { win } => mpi.win_sync(windows.get(win)?).await,
            _ => misrouted(step),
        }
    }
}
