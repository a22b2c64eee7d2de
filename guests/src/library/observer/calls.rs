//! What each MPI function is to the checkers. A row takes its arguments by their names in the table of
//! functions.

use rankle_mpi::Datatype;
use rankle_observation::{Address, Collective, Flush};

use super::Observed;
use super::abi::RawHandle as Raw;
use super::requests::Quorum;
use super::windows::{Data, Intent};
use crate::client::{Ptr, Served};
use crate::mpi::Function;

macro_rules! descriptions {
    (|$call:ident| $($($name:ident)|+ ($($parameter:ident: $type:ty),*) => $body:expr;)*) => {
        const DESCRIBED: &[&str] = &[$($(stringify!($name),)+)*];

        pub(super) async fn describe($call: &Observed<'_>) -> Served {
            match $call.name() {
                $($(stringify!($name))|+ => {
                    $(let $parameter: $type = $call.argument(stringify!($parameter));)*
                    $body
                })*
                _ => $call.opaque().await,
            }
        }

        #[test]
        fn every_row_names_functions_and_parameters_of_the_table() {
            let rows: &[(&[&str], &[&str])] =
                &[$((&[$(stringify!($name)),+], &[$(stringify!($parameter)),*]),)*];
            for (names, parameters) in rows {
                for name in *names {
                    let known = Vec::from_iter(Function::named(name).unwrap().parameter_names());
                    assert!(parameters.iter().all(|it| known.contains(it)), "{name}");
                }
            }
        }
    };
}

/// The functions that the shim wraps. The others concern one rank alone, and go straight to the library.
pub(in crate::library) fn observed_functions() -> impl Iterator<Item = &'static Function> {
    Function::all().iter().filter(|it| it.may_communicate() || DESCRIBED.contains(&it.name()))
}

/// Whether all that a call of `function` can wait for is observed, so that a hang in it with no excuse
/// is the library's.
pub(in crate::library) fn is_accountable(function: &str) -> bool {
    let has = |name| {
        Function::named(function).is_some_and(|it| it.parameter_names().any(|it| it == name))
    };
    DESCRIBED.contains(&function) && (has("win") || has("comm")) && !has("tag") && !has("sendtag")
}

/// The address of a handle.
type Slot = Ptr<u8>;

descriptions! {
    |call|

    MPI_Init | MPI_Init_thread () => call.init().await;
    MPI_Finalize () => call.finalize().await;
    MPI_Abort (errorcode: i32) => call.abort(errorcode);

    MPI_Comm_dup | MPI_Comm_dup_with_info | MPI_Comm_split | MPI_Comm_split_type | MPI_Comm_create
    | MPI_Cart_create | MPI_Cart_sub | MPI_Graph_create | MPI_Dist_graph_create
    | MPI_Dist_graph_create_adjacent (comm: Raw, newcomm: Slot)
        => call.derive_comm(comm, newcomm).await;
    MPI_Comm_create_group (newcomm: Slot) => call.adopt_comm(newcomm, call.opaque().await?);
    MPI_Comm_free | MPI_Comm_disconnect (comm: Slot)
        => call.forget(&call.observer.comms, comm).opaque().await;
    MPI_Group_free (group: Slot) => call.forget(&call.observer.groups, group).silently().await;

    MPI_Barrier | MPI_Allgather | MPI_Allgatherv | MPI_Alltoall | MPI_Alltoallv | MPI_Alltoallw
    | MPI_Allreduce | MPI_Scan | MPI_Exscan | MPI_Reduce_scatter
    | MPI_Reduce_scatter_block (comm: Raw)
        => call.describe(call.collective(comm, None), None).await;
    MPI_Bcast | MPI_Gather | MPI_Gatherv | MPI_Scatter | MPI_Scatterv
    | MPI_Reduce (root: u32, comm: Raw)
        => call.describe(call.collective(comm, Some(root)), None).await;
    MPI_Ibarrier | MPI_Iallgather | MPI_Iallgatherv | MPI_Ialltoall | MPI_Ialltoallv
    | MPI_Ialltoallw
    | MPI_Iallreduce | MPI_Iscan | MPI_Iexscan | MPI_Ireduce_scatter
    | MPI_Ireduce_scatter_block (comm: Raw, request: Slot)
        => call.describe(call.collective(comm, None), Some(request)).await;
    MPI_Ibcast | MPI_Igather | MPI_Igatherv | MPI_Iscatter | MPI_Iscatterv
    | MPI_Ireduce (root: u32, comm: Raw, request: Slot)
        => call.describe(call.collective(comm, Some(root)), Some(request)).await;

    MPI_Send | MPI_Ssend | MPI_Rsend | MPI_Bsend (dest: u32, tag: u32, comm: Raw)
        => call.describe(call.send(comm, dest, tag), None).await;
    MPI_Isend | MPI_Issend | MPI_Irsend | MPI_Ibsend (dest: u32, tag: u32, comm: Raw, request: Slot)
        => call.describe(call.send(comm, dest, tag), Some(request)).await;
    MPI_Recv | MPI_Mprobe (source: i32, tag: i32, comm: Raw)
        => call.receive(call.recv(comm, source, tag)).await;
    MPI_Probe (source: i32, tag: i32, comm: Raw)
        => call.describe(call.recv(comm, source, tag), None).await;
    MPI_Irecv (source: i32, tag: i32, comm: Raw, request: Slot)
        => call.describe(call.recv(comm, source, tag), Some(request)).await;
    MPI_Sendrecv
    | MPI_Sendrecv_replace (dest: u32, sendtag: u32, source: i32, recvtag: i32, comm: Raw)
        => call.exchange(call.send(comm, dest, sendtag), call.recv(comm, source, recvtag)).await;

    MPI_Wait (request: Slot) => call.complete(request, 1, Quorum::All).await;
    MPI_Waitall (count: u32, requests: Slot) => call.complete(requests, count, Quorum::All).await;
    MPI_Waitany | MPI_Waitsome (count: u32, requests: Slot)
        => call.complete(requests, count, Quorum::Any).await;
    MPI_Test (request: Slot) => call.complete(request, 1, Quorum::None).await;
    MPI_Testall | MPI_Testany | MPI_Testsome (count: u32, requests: Slot)
        => call.complete(requests, count, Quorum::None).await;
    MPI_Request_get_status (request: Raw, flag: Ptr<i32>) => call.look_at(request, flag).await;
    MPI_Request_free (request: Slot)
        => call.forget(&call.observer.requests, request).opaque().await;

    MPI_Type_contiguous (count: u32, oldtype: Raw, newtype: Slot)
        => call.derive(oldtype, newtype, |old| Ok(old.contiguous(count.into()).ok())).await;
    MPI_Type_vector (count: u32, blocklength: u32, stride: i32, oldtype: Raw, newtype: Slot)
        => call.derive(oldtype, newtype,
            |old| Ok(old.vector(count.into(), blocklength.into(), stride.into()).ok())).await;
    MPI_Type_create_hvector (count: u32, blocklength: u32, stride: i64, oldtype: Raw, newtype: Slot)
        => call.derive(oldtype, newtype,
            |old| Ok(old.hvector(count.into(), blocklength.into(), stride).ok())).await;
    MPI_Type_indexed (count: u32, blocklengths: Ptr<u32>, displacements: Ptr<i32>, oldtype: Raw,
        newtype: Slot)
        => call.derive(oldtype, newtype,
            |old| Ok(old.indexed(call.blocks(count, displacements, blocklengths)?).ok())).await;
    MPI_Type_create_hindexed (count: u32, blocklengths: Ptr<u32>, displacements: Ptr<i64>,
        oldtype: Raw, newtype: Slot)
        => call.derive(oldtype, newtype,
            |old| Ok(old.hindexed(call.blocks(count, displacements, blocklengths)?).ok())).await;
    MPI_Type_create_indexed_block (count: u32, blocklength: u32, displacements: Ptr<i32>,
        oldtype: Raw, newtype: Slot)
        => call.derive(oldtype, newtype,
            |old| Ok(old.indexed(call.even_blocks(count, displacements, blocklength)?).ok())).await;
    MPI_Type_create_hindexed_block (count: u32, blocklength: u32, displacements: Ptr<i64>,
        oldtype: Raw, newtype: Slot)
        => call.derive(oldtype, newtype, |old| {
            Ok(old.hindexed(call.even_blocks(count, displacements, blocklength)?).ok())
        }).await;
    MPI_Type_create_subarray (ndims: u32, sizes: Ptr<u32>, subsizes: Ptr<u32>, starts: Ptr<u32>,
        order: i32, oldtype: Raw, newtype: Slot)
        => call.derive(oldtype, newtype, |old| {
            Ok(old.subarray(&call.dimensions(ndims, [sizes, subsizes, starts], order)?).ok())
        }).await;
    MPI_Type_create_resized (oldtype: Raw, lb: i64, extent: i64, newtype: Slot)
        => call.derive(oldtype, newtype, |old| Ok(old.resized(lb, extent).ok())).await;
    MPI_Type_dup (oldtype: Raw, newtype: Slot)
        => call.derive(oldtype, newtype, |old| Ok(Some(Datatype::clone(old)))).await;
    MPI_Type_create_struct (count: u32, blocklengths: Ptr<u32>, displacements: Ptr<i64>,
        types: Slot, newtype: Slot)
        => call.define(newtype,
            || call.structure(call.blocks(count, displacements, blocklengths)?, types)).await;
    MPI_Type_free (datatype: Slot)
        => call.forget(&call.observer.datatypes, datatype).silently().await;

    MPI_Win_create (base: Address, disp_unit: u32, comm: Raw, win: Slot)
        => call.create_window(Collective::WinCreate, comm, win, disp_unit, || Ok(base)).await;
    MPI_Win_allocate (disp_unit: u32, comm: Raw, baseptr: Ptr<u64>, win: Slot)
        => call.create_window(Collective::WinAllocate, comm, win, disp_unit,
            || baseptr.read(call.client).map(Address)).await;
    MPI_Win_allocate_shared (disp_unit: u32, comm: Raw, baseptr: Ptr<u64>, win: Slot)
        => call.create_window(Collective::WinAllocateShared, comm, win, disp_unit,
            || baseptr.read(call.client).map(Address)).await;
    MPI_Win_create_dynamic (comm: Raw, win: Slot)
        => call.create_window(Collective::WinCreateDynamic, comm, win, 1, || Ok(Address(0))).await;
    MPI_Win_free (win: Slot) => call.free_window(win).await;
    MPI_Win_attach | MPI_Win_detach | MPI_Win_sync () => call.opaque().await;

    MPI_Win_fence (win: Raw) => call.fence(win).await;
    MPI_Win_post (group: Raw, assertions: i32, win: Raw) => call.post(win, group, assertions).await;
    MPI_Win_start (group: Raw, assertions: i32, win: Raw)
        => call.start(win, group, assertions).await;
    MPI_Win_complete (win: Raw) => call.end_access(win).await;
    MPI_Win_wait (win: Raw) => call.end_exposure(win, None).await;
    MPI_Win_test (win: Raw, flag: Ptr<i32>) => call.end_exposure(win, Some(flag)).await;
    MPI_Win_lock (lock_type: i32, rank: u32, assertions: i32, win: Raw)
        => call.lock(win, Some((rank, call.observer.lock_type(lock_type))), assertions).await;
    MPI_Win_lock_all (assertions: i32, win: Raw) => call.lock(win, None, assertions).await;
    MPI_Win_unlock (rank: u32, win: Raw) => call.unlock(win, Some(rank)).await;
    MPI_Win_unlock_all (win: Raw) => call.unlock(win, None).await;
    MPI_Win_flush (rank: u32, win: Raw) => call.flush(win, Flush::Remote, Some(rank)).await;
    MPI_Win_flush_local (rank: u32, win: Raw) => call.flush(win, Flush::Local, Some(rank)).await;
    MPI_Win_flush_all (win: Raw) => call.flush(win, Flush::Remote, None).await;
    MPI_Win_flush_local_all (win: Raw) => call.flush(win, Flush::Local, None).await;

    MPI_Put | MPI_Rput () => call.access(Intent::Put(call.origin()), call.target()).await;
    MPI_Get | MPI_Rget () => call.access(Intent::Get(call.origin()), call.target()).await;
    MPI_Accumulate | MPI_Raccumulate (op: Raw)
        => call.access(Intent::Accumulate(call.origin(), op), call.target()).await;
    MPI_Get_accumulate
    | MPI_Rget_accumulate (result_addr: Address, result_count: i32, result_datatype: Raw, op: Raw)
        => {
            let result = Data(result_addr, result_count, result_datatype);
            call.access(Intent::GetAccumulate(call.origin(), result, op), call.target()).await
        };
    MPI_Fetch_and_op (origin_addr: Address, result_addr: Address, datatype: Raw, op: Raw)
        => {
            let buffers = [origin_addr, result_addr].map(|it| Data(it, 1, datatype));
            call.access(Intent::FetchAndOp(buffers, op), (1, datatype)).await
        };
    MPI_Compare_and_swap (origin_addr: Address, compare_addr: Address, result_addr: Address,
        datatype: Raw)
        => {
            let buffers = [origin_addr, compare_addr, result_addr].map(|it| Data(it, 1, datatype));
            call.access(Intent::CompareAndSwap(buffers), (1, datatype)).await
        };
}
