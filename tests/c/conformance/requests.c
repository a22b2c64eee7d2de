/* Buffered, persistent, partitioned and matched messages, generalized requests, and statuses. */
#include "show.h"

enum { LARGE = 50000 };

static int left, right, out[LARGE], in[LARGE];
static MPI_Request requests[8];
static MPI_Status statuses[8];

static void buffered(void)
{
    static char room[2 * (sizeof out + MPI_BSEND_OVERHEAD)];
    void *address;
    Count bytes;

    MPI_Buffer_attach(room, sizeof room);
    out[0] = rank;
    MPI_Bsend(out, LARGE, MPI_INT, right, 0, WORLD);
    out[0] = 10 + rank;
    MPI_Ibsend(out, LARGE, MPI_INT, right, 0, WORLD, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Buffer_iflush(requests);
    for (int i = 0; i < 2; i++)
        MPI_Recv(in, LARGE, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE), SHOW(in[0]);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Buffer_flush();
    MPI_Buffer_detach(&address, &bytes);
    SHOW(address == room, bytes == sizeof room);

    MPI_Comm_attach_buffer(WORLD, MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend_init(&rank, 1, MPI_INT, right, 0, WORLD, requests);
    MPI_Start(requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Request_free(requests);
    MPI_Comm_iflush_buffer(WORLD, requests);
    MPI_Recv(in, 1, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Comm_flush_buffer(WORLD);
    MPI_Comm_detach_buffer(WORLD, &address, &bytes);
    SHOW(in[0], address == MPI_BUFFER_AUTOMATIC);
}

static void persistent(void)
{
    int flag = 0, index, count = 0, indices[3];

    for (int tag = 0; tag < 3; tag++)
        MPI_Recv_init(&in[tag], 1, MPI_INT, left, tag, WORLD, &requests[tag]);
    MPI_Send_init(&out[0], 1, MPI_INT, right, 0, WORLD, &requests[3]);
    MPI_Ssend_init(&out[1], 1, MPI_INT, right, 1, WORLD, &requests[4]);
    MPI_Rsend_init(&out[2], 1, MPI_INT, right, 2, WORLD, &requests[5]);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 3; i++)
            out[i] = 100 * round + 10 * i + rank;
        MPI_Startall(3, requests);
        MPI_Barrier(WORLD);
        MPI_Startall(3, requests + 3);
        MPI_Waitall(6, requests, statuses);
        SHOW(in[0], in[1], in[2], statuses[2].MPI_TAG, requests[0] != MPI_REQUEST_NULL);
    }

    MPI_Request pair[2];
    MPI_Irecv(in, 1, MPI_INT, left, 7, WORLD, &pair[0]);
    MPI_Isend(out, 1, MPI_INT, right, 7, WORLD, &pair[1]);
    while (!flag)
        MPI_Request_get_status_all(2, pair, &flag, statuses);
    MPI_Request_get_status_any(1, pair, &index, &flag, statuses);
    MPI_Request_get_status_some(2, pair, &count, indices, statuses);
    MPI_Waitall(2, pair, statuses);
    SHOW(index, flag, count, statuses[0].MPI_TAG);

    MPI_Waitany(6, requests, &index, statuses);
    SHOW(index == MPI_UNDEFINED);
    for (int i = 0; i < 6; i++)
        MPI_Request_free(&requests[i]);
}

static void partitioned(void)
{
    MPI_Psend_init(out, 4, 2, MPI_INT, right, 1, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in, 2, 4, MPI_INT, left, 1, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(2, requests);
        out[6] = out[7] = rank;
        MPI_Pready(3, requests[0]);
        for (int i = 0; i < 6; i++)
            out[i] = 10 * round + i;
        MPI_Pready_range(1, 2, requests[0]);
        MPI_Pready_list(1, (int[]){0}, requests[0]);
        for (int flag = 0; !flag;)
            MPI_Parrived(requests[1], 1, &flag);
        SHOW(in[4], in[7]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
}

static void matched(void)
{
    MPI_Message messages[2];
    int flag = 0;

    for (int i = 0; i < 3; i++)
        out[i] = 10 * rank + i, MPI_Isend(&out[i], 1, MPI_INT, right, 4, WORLD, &requests[i]);
    MPI_Mprobe(left, MPI_ANY_TAG, WORLD, &messages[0], statuses);
    while (!flag)
        MPI_Improbe(MPI_ANY_SOURCE, 4, WORLD, &flag, &messages[1], statuses + 1);
    MPI_Recv(&in[2], 1, MPI_INT, left, 4, WORLD, MPI_STATUS_IGNORE);
    MPI_Imrecv(&in[1], 1, MPI_INT, &messages[1], &requests[3]);
    MPI_Mrecv(&in[0], 1, MPI_INT, &messages[0], MPI_STATUS_IGNORE);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    SHOW(in[0], in[1], in[2], statuses[0].MPI_TAG, statuses[1].MPI_SOURCE, messages[0] == MPI_MESSAGE_NULL);

    in[1] = rank;
    MPI_Isendrecv(&rank, 1, MPI_INT, right, 5, &in[0], 1, MPI_INT, left, 5, WORLD, &requests[0]);
    MPI_Isendrecv_replace(&in[1], 1, MPI_INT, left, 6, right, 6, WORLD, &requests[1]);
    MPI_Irecv(&in[2], 1, MPI_INT, left, 7, WORLD, &requests[2]);
    MPI_Cancel(&requests[2]);
    MPI_Waitall(3, requests, statuses);
    MPI_Test_cancelled(&statuses[2], &flag);
    SHOW(in[0], in[1], flag);
}

static int query(void *state, MPI_Status *status)
{
    MPI_Status_set_source(status, 3), MPI_Status_set_tag(status, *(int *)state);
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_INT, 5);
}

static int release(void *state)
{
    return *(int *)state += 100, MPI_SUCCESS;
}

static int cancel(void *state, int is_complete)
{
    return *(int *)state += 1 + is_complete, MPI_SUCCESS;
}

static void generalized(void)
{
    int state = 0, flag, facts[3];
    MPI_Fint older[MPI_F_STATUS_SIZE];
    MPI_F08_status newer;
    MPI_Count elements;
    Count count;

    MPI_Grequest_start(query, release, cancel, &state, requests);
    MPI_Test(requests, &flag, statuses);
    MPI_Cancel(requests);
    MPI_Grequest_complete(requests[0]);
    MPI_Wait(requests, statuses);
    MPI_Status_set_error(statuses, MPI_ERR_TAG);
    MPI_Status_c2f(statuses, older), MPI_Status_f2f08(older, &newer), MPI_Status_f082c(&newer, statuses + 1);
    MPI_Status_c2f08(statuses + 1, &newer), MPI_Status_f082f(&newer, older), MPI_Status_f2c(older, statuses + 2);
    MPI_Status_get_source(statuses + 2, &facts[0]);
    MPI_Status_get_tag(statuses + 2, &facts[1]);
    MPI_Status_get_error(statuses + 2, &facts[2]);
    MPI_Get_count(statuses + 2, MPI_INT, &count);
    MPI_Status_set_elements_x(statuses, MPI_SHORT, 1L << 33);
    MPI_Get_elements_x(statuses, MPI_INT, &elements);
    SHOW(flag, state, facts[0], facts[1], facts[2], older[MPI_F_SOURCE], count, elements >> 30);
}

int main(void)
{
    start();
    left = (rank + size - 1) % size, right = (rank + 1) % size;
    buffered();
    persistent();
    partitioned();
    matched();
    generalized();
    return MPI_Finalize();
}
