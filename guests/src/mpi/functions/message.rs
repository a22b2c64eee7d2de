//! Point-to-point communication.

use rankle_mpi::{Mpi, SendMode};

use super::*;

functions! {
    |call|

    Communication {
        MPI_Send(buf: In<Void>, count: Count, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm)
            => messages::send(call, SendMode::Standard, buf.of(count, datatype), (dest, tag),
                comm).await;
        MPI_Isend(buf: In<Void>, count: Count, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => messages::isend(call, SendMode::Standard, buf.of(count, datatype), (dest, tag), comm,
                request).await;
        MPI_Send_init(buf: In<Void>, count: Count, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => persistent::send(call, SendMode::Standard, buf.of(count, datatype), (dest, tag),
                comm, request);
        MPI_Ssend(buf: In<Void>, count: Count, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm)
            => messages::send(call, SendMode::Synchronous, buf.of(count, datatype), (dest, tag),
                comm).await;
        MPI_Issend(buf: In<Void>, count: Count, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => messages::isend(call, SendMode::Synchronous, buf.of(count, datatype), (dest, tag),
                comm, request).await;
        MPI_Ssend_init(buf: In<Void>, count: Count, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => persistent::send(call, SendMode::Synchronous, buf.of(count, datatype), (dest, tag),
                comm, request);
        MPI_Rsend(buf: In<Void>, count: Count, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm)
            => messages::send(call, SendMode::Ready, buf.of(count, datatype), (dest, tag),
                comm).await;
        MPI_Irsend(buf: In<Void>, count: Count, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => messages::isend(call, SendMode::Ready, buf.of(count, datatype), (dest, tag), comm,
                request).await;
        MPI_Rsend_init(buf: In<Void>, count: Count, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => persistent::send(call, SendMode::Ready, buf.of(count, datatype), (dest, tag), comm,
                request);
        MPI_Bsend(buf: In<Void>, count: Count, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm)
            => messages::send(call, SendMode::Buffered, buf.of(count, datatype), (dest, tag),
                comm).await;
        MPI_Ibsend(buf: In<Void>, count: Count, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => messages::isend(call, SendMode::Buffered, buf.of(count, datatype), (dest, tag), comm,
                request).await;
        MPI_Bsend_init(buf: In<Void>, count: Count, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => persistent::send(call, SendMode::Buffered, buf.of(count, datatype), (dest, tag),
                comm, request);

        MPI_Recv(buf: Out<Void>, count: Count, datatype: MPI_Datatype, source: Int, tag: Int,
            comm: MPI_Comm, status: Out<MPI_Status>)
            => messages::recv(call, buf.of(count, datatype), (source, tag), comm, status).await;
        MPI_Irecv(buf: Out<Void>, count: Count, datatype: MPI_Datatype, source: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => messages::irecv(call, buf.of(count, datatype), (source, tag), comm, request).await;
        MPI_Recv_init(buf: Out<Void>, count: Count, datatype: MPI_Datatype, source: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => persistent::receive(call, buf.of(count, datatype), (source, tag), comm, request);
        MPI_Sendrecv(sendbuf: In<Void>, sendcount: Count, sendtype: MPI_Datatype, dest: Int,
            sendtag: Int, recvbuf: Out<Void>, recvcount: Count, recvtype: MPI_Datatype, source: Int,
            recvtag: Int, comm: MPI_Comm, status: Out<MPI_Status>)
            => messages::sendrecv(call, sendbuf.of(sendcount, sendtype), (dest, sendtag),
                recvbuf.of(recvcount, recvtype), (source, recvtag), comm, status).await;
        MPI_Sendrecv_replace(buf: InOut<Void>, count: Count, datatype: MPI_Datatype, dest: Int,
            sendtag: Int, source: Int, recvtag: Int, comm: MPI_Comm, status: Out<MPI_Status>)
            => messages::sendrecv_replace(call, buf.of(count, datatype), (dest, sendtag), (source,
                recvtag), comm, status).await;
        MPI_Isendrecv(sendbuf: In<Void>, sendcount: Count, sendtype: MPI_Datatype, dest: Int,
            sendtag: Int, recvbuf: Out<Void>, recvcount: Count, recvtype: MPI_Datatype, source: Int,
            recvtag: Int, comm: MPI_Comm, request: Out<MPI_Request>)
            => messages::isendrecv(call, Some(sendbuf.of(sendcount, sendtype)), (dest, sendtag),
                recvbuf.of(recvcount, recvtype), (source, recvtag), comm, request).await;
        MPI_Isendrecv_replace(buf: InOut<Void>, count: Count, datatype: MPI_Datatype, dest: Int,
            sendtag: Int, source: Int, recvtag: Int, comm: MPI_Comm, request: Out<MPI_Request>)
            => messages::isendrecv(call, None, (dest, sendtag), buf.of(count, datatype), (source,
                recvtag), comm, request).await;

        MPI_Probe(source: Int, tag: Int, comm: MPI_Comm, status: Out<MPI_Status>)
            => messages::probe(call, (source, tag), comm, status).await;
        #[LocalPoll]
        MPI_Iprobe(source: Int, tag: Int, comm: MPI_Comm, flag: Out<Flag>, status: Out<MPI_Status>)
            => messages::iprobe(call, (source, tag), comm, flag, status).await;
        MPI_Mprobe(source: Int, tag: Int, comm: MPI_Comm, message: Out<MPI_Message>,
            status: Out<MPI_Status>)
            => messages::mprobe(call, (source, tag), comm, None, message, status).await;
        #[LocalPoll]
        MPI_Improbe(source: Int, tag: Int, comm: MPI_Comm, flag: Out<Flag>,
            message: Out<MPI_Message>, status: Out<MPI_Status>)
            => messages::mprobe(call, (source, tag), comm, Some(flag), message, status).await;
        MPI_Mrecv(buf: Out<Void>, count: Count, datatype: MPI_Datatype, message: InOut<MPI_Message>,
            status: Out<MPI_Status>)
            => messages::mrecv(call, buf.of(count, datatype), message, status).await;
        MPI_Imrecv(buf: Out<Void>, count: Count, datatype: MPI_Datatype,
            message: InOut<MPI_Message>, request: Out<MPI_Request>)
            => messages::imrecv(call, buf.of(count, datatype), message, request).await;

        MPI_Psend_init(buf: In<Void>, partitions: Int, count: MPI_Count, datatype: MPI_Datatype,
            dest: Int, tag: Int, comm: MPI_Comm, info: MPI_Info, request: Out<MPI_Request>)
            => persistent::partitioned(call, Mpi::psend_init, buf.of(count, datatype), partitions,
                (dest, tag), comm, request);
        MPI_Precv_init(buf: Out<Void>, partitions: Int, count: MPI_Count, datatype: MPI_Datatype,
            source: Int, tag: Int, comm: MPI_Comm, info: MPI_Info, request: Out<MPI_Request>)
            => persistent::partitioned(call, Mpi::precv_init, buf.of(count, datatype), partitions,
                (source, tag), comm, request);
        MPI_Pready(partition: Int, request: MPI_Request)
            => persistent::mark_ready(call, [partition], request).await;
        MPI_Pready_range(partition_low: Int, partition_high: Int, request: MPI_Request)
            => persistent::mark_ready(call, partition_low..=partition_high, request).await;
        MPI_Pready_list(length: Int, partitions: In<Int>, request: MPI_Request)
            => persistent::mark_ready(call, partitions.read_all(call, length)?, request).await;
        #[LocalPoll]
        MPI_Parrived(request: MPI_Request, partition: Int, flag: Out<Flag>)
            => flag.write(call, persistent::has_arrived(call, request, partition).await?);

        MPI_Buffer_attach(buffer: InOut<Void>, size: Count)
            => buffers::attach(call, None::<MPI_Comm>, buffer, size);
        MPI_Buffer_detach(buffer_addr: Out<VoidPointer>, size: Out<Count>)
            => buffers::detach(call, None::<MPI_Comm>, buffer_addr, size).await;
        MPI_Buffer_flush() => buffers::flush(call, None::<MPI_Comm>).await;
        MPI_Buffer_iflush(request: Out<MPI_Request>)
            => buffers::iflush(call, None::<MPI_Comm>, request);
        MPI_Comm_attach_buffer(comm: MPI_Comm, buffer: InOut<Void>, size: Count)
            => buffers::attach(call, Some(comm), buffer, size);
        MPI_Comm_detach_buffer(comm: MPI_Comm, buffer_addr: Out<VoidPointer>, size: Out<Count>)
            => buffers::detach(call, Some(comm), buffer_addr, size).await;
        MPI_Comm_flush_buffer(comm: MPI_Comm) => buffers::flush(call, Some(comm)).await;
        MPI_Comm_iflush_buffer(comm: MPI_Comm, request: Out<MPI_Request>)
            => buffers::iflush(call, Some(comm), request);
        MPI_Session_attach_buffer(session: MPI_Session, buffer: InOut<Void>, size: Count)
            => buffers::attach(call, Some(session), buffer, size);
        MPI_Session_detach_buffer(session: MPI_Session, buffer_addr: Out<VoidPointer>,
            size: Out<Count>)
            => buffers::detach(call, Some(session), buffer_addr, size).await;
        MPI_Session_flush_buffer(session: MPI_Session) => buffers::flush(call, Some(session)).await;
        MPI_Session_iflush_buffer(session: MPI_Session, request: Out<MPI_Request>)
            => buffers::iflush(call, Some(session), request);
    }
}
