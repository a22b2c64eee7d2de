//! One-sided communication.

use rankle_observation::Flush;

use super::*;
use crate::mpi::bindings::synchronisation::modes;

functions! {
    |call|

    Local {
        MPI_Win_shared_query(win: MPI_Win, rank: Int, size: Out<MPI_Aint>,
            disp_unit: Out<Displacement>, baseptr: Out<VoidPointer>)
            => windows::shared_query(call, win, rank, size, disp_unit, baseptr);
        MPI_Win_get_group(win: MPI_Win, group: Out<MPI_Group>)
            => groups::give(call, group, call.window(win)?.group().clone());
    }

    Communication {
        MPI_Win_create(base: InOut<Void>, size: MPI_Aint, disp_unit: Displacement, info: MPI_Info,
            comm: MPI_Comm, win: Out<MPI_Win>)
            => windows::create(call, windows::region(base.address(), size, disp_unit)?, info, comm,
                win).await;
        MPI_Win_allocate(size: MPI_Aint, disp_unit: Displacement, info: MPI_Info, comm: MPI_Comm,
            baseptr: Out<VoidPointer>, win: Out<MPI_Win>)
            => windows::allocate(call, size, disp_unit, info, comm, baseptr, win).await;
        MPI_Win_allocate_shared(size: MPI_Aint, disp_unit: Displacement, info: MPI_Info,
            comm: MPI_Comm, baseptr: Out<VoidPointer>, win: Out<MPI_Win>)
            => windows::allocate_shared(call, size, disp_unit, info, comm, baseptr, win).await;
        MPI_Win_create_dynamic(info: MPI_Info, comm: MPI_Comm, win: Out<MPI_Win>)
            => windows::create_dynamic(call, info, comm, win).await;
        MPI_Win_free(win: InOut<MPI_Win>) => windows::free(call, win).await;

        // These wait for other ranks, and must not keep the rank's other threads from the window.
        MPI_Win_fence(assertions: Int, win: MPI_Win)
            => call.mpi.win_fence(&modes(assertions)?, &call.window(win)?).await;
        MPI_Win_start(group: MPI_Group, assertions: Int, win: MPI_Win)
            => call.mpi.win_start(&call.get(group)?, &modes(assertions)?, &call.window(win)?).await;
        MPI_Win_wait(win: MPI_Win) => call.mpi.win_wait(&call.window(win)?).await;
        #[RemotePoll]
        MPI_Win_lock(lock_type: Int, rank: Int, assertions: Int, win: MPI_Win)
            => synchronisation::lock(call, lock_type, rank, assertions, win).await;
        #[RemotePoll]
        MPI_Win_lock_all(assertions: Int, win: MPI_Win)
            => call.mpi.win_lock_all(&modes(assertions)?, &call.window(win)?).await;
    }

    OneSided {
        MPI_Win_attach(win: MPI_Win, base: InOut<Void>, size: MPI_Aint)
            => call.mpi.win_attach(&windows::span(base.address(), size)?, &call.window(win)?).await;
        MPI_Win_detach(win: MPI_Win, base: In<Void>)
            => call.mpi.win_detach(base.address(), &call.window(win)?).await;
        MPI_Win_post(group: MPI_Group, assertions: Int, win: MPI_Win)
            => call.mpi.win_post(&call.get(group)?, &modes(assertions)?, &call.window(win)?).await;
        MPI_Win_complete(win: MPI_Win) => call.mpi.win_complete(&call.window(win)?).await;
        #[LocalPoll]
        MPI_Win_test(win: MPI_Win, flag: Out<Flag>)
            => flag.write(call, call.mpi.win_test(&call.window(win)?).await?);
        #[RemotePoll]
        MPI_Win_unlock(rank: Int, win: MPI_Win) => synchronisation::unlock(call, rank, win).await;
        #[RemotePoll]
        MPI_Win_unlock_all(win: MPI_Win) => call.mpi.win_unlock_all(&call.window(win)?).await;
        #[LocalPoll]
        MPI_Win_flush(rank: Int, win: MPI_Win)
            => synchronisation::flush(call, Flush::Remote, rank, win).await;
        #[LocalPoll]
        MPI_Win_flush_local(rank: Int, win: MPI_Win)
            => synchronisation::flush(call, Flush::Local, rank, win).await;
        #[LocalPoll]
        MPI_Win_flush_all(win: MPI_Win)
            => call.mpi.win_flush(Flush::Remote, None, &call.window(win)?).await;
        #[LocalPoll]
        MPI_Win_flush_local_all(win: MPI_Win)
            => call.mpi.win_flush(Flush::Local, None, &call.window(win)?).await;
        #[LocalPoll]
        MPI_Win_sync(win: MPI_Win) => call.mpi.win_sync(&call.window(win)?).await;

        MPI_Put(origin_addr: In<Void>, origin_count: Count, origin_datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, target_count: Count,
            target_datatype: MPI_Datatype, win: MPI_Win)
            => rma::access(call, rma::put(call, origin_addr.of(origin_count, origin_datatype))?,
                (target_rank, target_disp, target_count, target_datatype), win).await;
        #[RemotePoll]
        MPI_Get(origin_addr: Out<Void>, origin_count: Count, origin_datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, target_count: Count,
            target_datatype: MPI_Datatype, win: MPI_Win)
            => rma::access(call, rma::get(call, origin_addr.of(origin_count, origin_datatype))?,
                (target_rank, target_disp, target_count, target_datatype), win).await;
        MPI_Accumulate(origin_addr: In<Void>, origin_count: Count, origin_datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, target_count: Count,
            target_datatype: MPI_Datatype, op: MPI_Op, win: MPI_Win)
            => rma::access(call, rma::accumulate(call, origin_addr.of(origin_count,
                origin_datatype), op)?, (target_rank, target_disp, target_count, target_datatype),
                win).await;
        #[RemotePoll]
        MPI_Get_accumulate(origin_addr: In<Void>, origin_count: Count,
            origin_datatype: MPI_Datatype, result_addr: Out<Void>, result_count: Count,
            result_datatype: MPI_Datatype, target_rank: Int, target_disp: MPI_Aint,
            target_count: Count, target_datatype: MPI_Datatype, op: MPI_Op, win: MPI_Win)
            => rma::access(call, rma::get_accumulate(call, origin_addr.of(origin_count,
                origin_datatype), result_addr.of(result_count, result_datatype), op)?, (target_rank,
                target_disp, target_count, target_datatype), win).await;
        MPI_Rput(origin_addr: In<Void>, origin_count: Count, origin_datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, target_count: Count,
            target_datatype: MPI_Datatype, win: MPI_Win, request: Out<MPI_Request>)
            => rma::request(call, rma::put(call, origin_addr.of(origin_count, origin_datatype))?,
                (target_rank, target_disp, target_count, target_datatype), win, request).await;
        #[RemotePoll]
        MPI_Rget(origin_addr: Out<Void>, origin_count: Count, origin_datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, target_count: Count,
            target_datatype: MPI_Datatype, win: MPI_Win, request: Out<MPI_Request>)
            => rma::request(call, rma::get(call, origin_addr.of(origin_count, origin_datatype))?,
                (target_rank, target_disp, target_count, target_datatype), win, request).await;
        MPI_Raccumulate(origin_addr: In<Void>, origin_count: Count, origin_datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, target_count: Count,
            target_datatype: MPI_Datatype, op: MPI_Op, win: MPI_Win, request: Out<MPI_Request>)
            => rma::request(call, rma::accumulate(call, origin_addr.of(origin_count,
                origin_datatype), op)?, (target_rank, target_disp, target_count, target_datatype),
                win, request).await;
        #[RemotePoll]
        MPI_Rget_accumulate(origin_addr: In<Void>, origin_count: Count,
            origin_datatype: MPI_Datatype, result_addr: Out<Void>, result_count: Count,
            result_datatype: MPI_Datatype, target_rank: Int, target_disp: MPI_Aint,
            target_count: Count, target_datatype: MPI_Datatype, op: MPI_Op, win: MPI_Win,
            request: Out<MPI_Request>)
            => rma::request(call, rma::get_accumulate(call, origin_addr.of(origin_count,
                origin_datatype), result_addr.of(result_count, result_datatype), op)?, (target_rank,
                target_disp, target_count, target_datatype), win, request).await;
        #[RemotePoll]
        MPI_Fetch_and_op(origin_addr: In<Void>, result_addr: Out<Void>, datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, op: MPI_Op, win: MPI_Win)
            => rma::access(call, rma::fetch_and_op(call, origin_addr, result_addr, datatype, op)?,
                (target_rank, target_disp, Count(1), datatype), win).await;
        #[RemotePoll]
        MPI_Compare_and_swap(origin_addr: In<Void>, compare_addr: In<Void>, result_addr: Out<Void>,
            datatype: MPI_Datatype, target_rank: Int, target_disp: MPI_Aint, win: MPI_Win)
            => rma::access(call, rma::compare_and_swap(call, origin_addr, compare_addr, result_addr,
                datatype)?, (target_rank, target_disp, Count(1), datatype), win).await;
    }
}
