//! Collectives. A row stands for its blocking, nonblocking and persistent functions.

use super::*;

functions! {
    |call|

    Collective {
        MPI_Barrier(comm: MPI_Comm) => call.get(comm).map(|comm| call.mpi.barrier(&comm));
        MPI_Bcast(buffer: InOut<Void>, count: Count, datatype: MPI_Datatype, root: Int,
            comm: MPI_Comm)
            => collectives::bcast(call, buffer.of(count, datatype), root, comm);
        MPI_Gather(sendbuf: In<Void>, sendcount: Count, sendtype: MPI_Datatype, recvbuf: Out<Void>,
            recvcount: Count, recvtype: MPI_Datatype, root: Int, comm: MPI_Comm)
            => collectives::gather(call, sendbuf.of(sendcount, sendtype), recvbuf.even(recvcount,
                recvtype), root, comm);
        MPI_Gatherv(sendbuf: In<Void>, sendcount: Count, sendtype: MPI_Datatype, recvbuf: Out<Void>,
            recvcounts: In<Count>, rdispls: In<Displacement>, recvtype: MPI_Datatype, root: Int,
            comm: MPI_Comm)
            => collectives::gather(call, sendbuf.of(sendcount, sendtype), recvbuf.varied(recvcounts,
                rdispls, recvtype), root, comm);
        MPI_Scatter(sendbuf: In<Void>, sendcount: Count, sendtype: MPI_Datatype, recvbuf: Out<Void>,
            recvcount: Count, recvtype: MPI_Datatype, root: Int, comm: MPI_Comm)
            => collectives::scatter(call, sendbuf.even(sendcount, sendtype), recvbuf.of(recvcount,
                recvtype), root, comm);
        MPI_Scatterv(sendbuf: In<Void>, sendcounts: In<Count>, sdispls: In<Displacement>,
            sendtype: MPI_Datatype, recvbuf: Out<Void>, recvcount: Count, recvtype: MPI_Datatype,
            root: Int, comm: MPI_Comm)
            => collectives::scatter(call, sendbuf.varied(sendcounts, sdispls, sendtype),
                recvbuf.of(recvcount, recvtype), root, comm);
        MPI_Allgather(sendbuf: In<Void>, sendcount: Count, sendtype: MPI_Datatype,
            recvbuf: Out<Void>, recvcount: Count, recvtype: MPI_Datatype, comm: MPI_Comm)
            => collectives::allgather(call, sendbuf.of(sendcount, sendtype), recvbuf.even(recvcount,
                recvtype), comm);
        MPI_Allgatherv(sendbuf: In<Void>, sendcount: Count, sendtype: MPI_Datatype,
            recvbuf: Out<Void>, recvcounts: In<Count>, rdispls: In<Displacement>,
            recvtype: MPI_Datatype, comm: MPI_Comm)
            => collectives::allgather(call, sendbuf.of(sendcount, sendtype),
                recvbuf.varied(recvcounts, rdispls, recvtype), comm);
        MPI_Alltoall(sendbuf: In<Void>, sendcount: Count, sendtype: MPI_Datatype,
            recvbuf: Out<Void>, recvcount: Count, recvtype: MPI_Datatype, comm: MPI_Comm)
            => collectives::alltoall(call, sendbuf.even(sendcount, sendtype),
                recvbuf.even(recvcount, recvtype), comm);
        MPI_Alltoallv(sendbuf: In<Void>, sendcounts: In<Count>, sdispls: In<Displacement>,
            sendtype: MPI_Datatype, recvbuf: Out<Void>, recvcounts: In<Count>,
            rdispls: In<Displacement>, recvtype: MPI_Datatype, comm: MPI_Comm)
            => collectives::alltoall(call, sendbuf.varied(sendcounts, sdispls, sendtype),
                recvbuf.varied(recvcounts, rdispls, recvtype), comm);
        MPI_Alltoallw(sendbuf: In<Void>, sendcounts: In<Count>, sdispls: In<Displacement>,
            sendtypes: In<MPI_Datatype>, recvbuf: Out<Void>, recvcounts: In<Count>,
            rdispls: In<Displacement>, recvtypes: In<MPI_Datatype>, comm: MPI_Comm)
            => collectives::alltoall(call, sendbuf.mixed(sendcounts, sdispls, sendtypes),
                recvbuf.mixed(recvcounts, rdispls, recvtypes), comm);

        MPI_Reduce(sendbuf: In<Void>, recvbuf: Out<Void>, count: Count, datatype: MPI_Datatype,
            op: MPI_Op, root: Int, comm: MPI_Comm)
            => reductions::reduce(call, sendbuf, recvbuf.of(count, datatype), op, root, comm);
        MPI_Allreduce(sendbuf: In<Void>, recvbuf: Out<Void>, count: Count, datatype: MPI_Datatype,
            op: MPI_Op, comm: MPI_Comm)
            => reductions::allreduce(call, sendbuf, recvbuf.of(count, datatype), op, comm);
        MPI_Scan(sendbuf: In<Void>, recvbuf: Out<Void>, count: Count, datatype: MPI_Datatype,
            op: MPI_Op, comm: MPI_Comm)
            => reductions::scan(call, sendbuf, recvbuf.of(count, datatype), op, comm);
        MPI_Exscan(sendbuf: In<Void>, recvbuf: Out<Void>, count: Count, datatype: MPI_Datatype,
            op: MPI_Op, comm: MPI_Comm)
            => reductions::exscan(call, sendbuf, recvbuf.of(count, datatype), op, comm);
        MPI_Reduce_scatter_block(sendbuf: In<Void>, recvbuf: Out<Void>, recvcount: Count,
            datatype: MPI_Datatype, op: MPI_Op, comm: MPI_Comm)
            => reductions::scatter(call, sendbuf, recvbuf.of(recvcount, datatype), None, op, comm);
        MPI_Reduce_scatter(sendbuf: In<Void>, recvbuf: Out<Void>, recvcounts: In<Count>,
            datatype: MPI_Datatype, op: MPI_Op, comm: MPI_Comm)
            => reductions::scatter(call, sendbuf, recvbuf.of(0, datatype), Some(recvcounts), op,
                comm);

        MPI_Neighbor_allgather(sendbuf: In<Void>, sendcount: Count, sendtype: MPI_Datatype,
            recvbuf: Out<Void>, recvcount: Count, recvtype: MPI_Datatype, comm: MPI_Comm)
            => collectives::neighbor_allgather(call, sendbuf.of(sendcount, sendtype),
                recvbuf.even(recvcount, recvtype), comm);
        MPI_Neighbor_allgatherv(sendbuf: In<Void>, sendcount: Count, sendtype: MPI_Datatype,
            recvbuf: Out<Void>, recvcounts: In<Count>, rdispls: In<Displacement>,
            recvtype: MPI_Datatype, comm: MPI_Comm)
            => collectives::neighbor_allgather(call, sendbuf.of(sendcount, sendtype),
                recvbuf.varied(recvcounts, rdispls, recvtype), comm);
        MPI_Neighbor_alltoall(sendbuf: In<Void>, sendcount: Count, sendtype: MPI_Datatype,
            recvbuf: Out<Void>, recvcount: Count, recvtype: MPI_Datatype, comm: MPI_Comm)
            => collectives::neighbor_alltoall(call, sendbuf.even(sendcount, sendtype),
                recvbuf.even(recvcount, recvtype), comm);
        MPI_Neighbor_alltoallv(sendbuf: In<Void>, sendcounts: In<Count>, sdispls: In<Displacement>,
            sendtype: MPI_Datatype, recvbuf: Out<Void>, recvcounts: In<Count>,
            rdispls: In<Displacement>, recvtype: MPI_Datatype, comm: MPI_Comm)
            => collectives::neighbor_alltoall(call, sendbuf.varied(sendcounts, sdispls, sendtype),
                recvbuf.varied(recvcounts, rdispls, recvtype), comm);
        MPI_Neighbor_alltoallw(sendbuf: In<Void>, sendcounts: In<Count>, sdispls: In<MPI_Aint>,
            sendtypes: In<MPI_Datatype>, recvbuf: Out<Void>, recvcounts: In<Count>,
            rdispls: In<MPI_Aint>, recvtypes: In<MPI_Datatype>, comm: MPI_Comm)
            => collectives::neighbor_alltoall(call, sendbuf.mixed(sendcounts, sdispls, sendtypes),
                recvbuf.mixed(recvcounts, rdispls, recvtypes), comm);
    }
}
