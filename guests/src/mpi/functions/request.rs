//! Requests and statuses.

use super::*;
use crate::mpi::bindings::requests::Patience::{Look, LookSome, Test, TestSome, Wait};

functions! {
    |call|

    Communication {
        #[RemotePoll]
        MPI_Wait(request: InOut<MPI_Request>, status: Out<MPI_Status>)
            => requests::one(call, Wait, request.read(call)?, request, status).await;
        #[LocalPoll]
        MPI_Test(request: InOut<MPI_Request>, flag: Out<Flag>, status: Out<MPI_Status>)
            => requests::one(call, Test(flag), request.read(call)?, request, status).await;
        #[LocalPoll]
        MPI_Request_get_status(request: MPI_Request, flag: Out<Flag>, status: Out<MPI_Status>)
            => requests::one(call, Look(flag), request, InOut::new(0), status).await;
        #[RemotePoll]
        MPI_Waitall(count: Int, requests: InOut<MPI_Request>, statuses: Out<MPI_Status>)
            => requests::all(call, Wait, count, requests, statuses).await;
        #[LocalPoll]
        MPI_Testall(count: Int, requests: InOut<MPI_Request>, flag: Out<Flag>,
            statuses: Out<MPI_Status>)
            => requests::all(call, Test(flag), count, requests, statuses).await;
        #[LocalPoll]
        MPI_Request_get_status_all(count: Int, requests: In<MPI_Request>, flag: Out<Flag>,
            statuses: Out<MPI_Status>)
            => requests::all(call, Look(flag), count, InOut::new(requests.word()), statuses).await;
        MPI_Waitany(count: Int, requests: InOut<MPI_Request>, indx: Out<Int>,
            status: Out<MPI_Status>)
            => requests::any(call, Wait, count, requests, indx, status).await;
        #[LocalPoll]
        MPI_Testany(count: Int, requests: InOut<MPI_Request>, indx: Out<Int>, flag: Out<Flag>,
            status: Out<MPI_Status>)
            => requests::any(call, Test(flag), count, requests, indx, status).await;
        #[LocalPoll]
        MPI_Request_get_status_any(count: Int, requests: In<MPI_Request>, indx: Out<Int>,
            flag: Out<Flag>, status: Out<MPI_Status>)
            => requests::any(call, Look(flag), count, InOut::new(requests.word()), indx,
                status).await;
        MPI_Waitsome(count: Int, requests: InOut<MPI_Request>, outcount: Out<Int>,
            indices: Out<Int>, statuses: Out<MPI_Status>)
            => requests::some(call, Wait, count, requests, outcount, indices, statuses).await;
        #[LocalPoll]
        MPI_Testsome(count: Int, requests: InOut<MPI_Request>, outcount: Out<Int>,
            indices: Out<Int>, statuses: Out<MPI_Status>)
            => requests::some(call, TestSome, count, requests, outcount, indices, statuses).await;
        #[LocalPoll]
        MPI_Request_get_status_some(count: Int, requests: In<MPI_Request>, outcount: Out<Int>,
            indices: Out<Int>, statuses: Out<MPI_Status>)
            => requests::some(call, LookSome, count, InOut::new(requests.word()), outcount, indices,
                statuses).await;

        MPI_Start(request: InOut<MPI_Request>)
            => persistent::start(call, &[request.read(call)?]).await;
        MPI_Startall(count: Int, requests: InOut<MPI_Request>)
            => persistent::start(call, &requests.read_all(call, count)?).await;
        MPI_Cancel(request: InOut<MPI_Request>) => pending::cancel(call, request.read(call)?).await;
        MPI_Request_free(request: InOut<MPI_Request>) => pending::free(call, request).await;
        MPI_Grequest_start(query_fn: Callback<MPI_Grequest_query_function>,
            free_fn: Callback<MPI_Grequest_free_function>,
            cancel_fn: Callback<MPI_Grequest_cancel_function>, extra_state: InOut<Void>,
            request: Out<MPI_Request>)
            => generalized::start(call, [query_fn.word(), free_fn.word(), cancel_fn.word()],
                extra_state, request).await;
        MPI_Grequest_complete(request: MPI_Request) => generalized::complete(call, request).await;
    }

    Local {
        #[RemotePoll]
        MPI_Get_count(status: In<MPI_Status>, datatype: MPI_Datatype, count: Out<Count>)
            => count.write_count(call, call.datatype(datatype)?.count_in(status.bytes(call)?));
        #[RemotePoll]
        MPI_Get_elements(status: In<MPI_Status>, datatype: MPI_Datatype, count: Out<Count>)
            => count.write_count(call, call.datatype(datatype)?.elements_in(status.bytes(call)?));
        MPI_Get_elements_x(status: In<MPI_Status>, datatype: MPI_Datatype, count: Out<MPI_Count>)
            => count.write_count(call, call.datatype(datatype)?.elements_in(status.bytes(call)?));
        MPI_Status_set_elements(status: InOut<MPI_Status>, datatype: MPI_Datatype, count: Count)
            => status.set_bytes(call, call.datatype(datatype)?.bytes_of_elements(length(count)?));
        MPI_Status_set_elements_x(status: InOut<MPI_Status>, datatype: MPI_Datatype,
            count: MPI_Count)
            => status.set_bytes(call, call.datatype(datatype)?.bytes_of_elements(length(count)?));
        MPI_Test_cancelled(status: In<MPI_Status>, flag: Out<Flag>)
            => flag.write(call, status.is_cancelled(call)?);
        MPI_Status_set_cancelled(status: InOut<MPI_Status>, flag: Flag)
            => status.set_cancelled(call, flag);
    }

    AnyTime {
        MPI_Status_get_source(status: In<MPI_Status>, source: Out<Int>)
            => source.write(call, status.field(MPI_F_SOURCE).read(call)?);
        MPI_Status_set_source(status: InOut<MPI_Status>, source: Int)
            => status.field(MPI_F_SOURCE).write(call, source);
        MPI_Status_get_tag(status: In<MPI_Status>, tag: Out<Int>)
            => tag.write(call, status.field(MPI_F_TAG).read(call)?);
        MPI_Status_set_tag(status: InOut<MPI_Status>, tag: Int)
            => status.field(MPI_F_TAG).write(call, tag);
        MPI_Status_get_error(status: In<MPI_Status>, error: Out<Int>)
            => error.write(call, status.field(MPI_F_ERROR).read(call)?);
        MPI_Status_set_error(status: InOut<MPI_Status>, error: Int)
            => status.field(MPI_F_ERROR).write(call, error);
        MPI_Status_c2f(c_status: In<MPI_Status>, f_status: Out<Int>)
            => status::copy(call, c_status.offset(0), f_status.offset(0));
        MPI_Status_c2f08(c_status: In<MPI_Status>, f08_status: Out<MPI_F08_status>)
            => status::copy(call, c_status.offset(0), f08_status.offset(0));
        MPI_Status_f2c(f_status: In<Int>, c_status: Out<MPI_Status>)
            => status::copy(call, f_status.offset(0), c_status.offset(0));
        MPI_Status_f2f08(f_status: In<Int>, f08_status: Out<MPI_F08_status>)
            => status::copy(call, f_status.offset(0), f08_status.offset(0));
        MPI_Status_f082c(f08_status: In<MPI_F08_status>, c_status: Out<MPI_Status>)
            => status::copy(call, f08_status.offset(0), c_status.offset(0));
        MPI_Status_f082f(f08_status: In<MPI_F08_status>, f_status: Out<Int>)
            => status::copy(call, f08_status.offset(0), f_status.offset(0));
    }
}
