/* Sends, receives, probes, and the Wait and Test families. */
#include "show.h"

enum { LARGE = 100000 };

static int left, right, got[3];
static MPI_Request requests[4];

/* Three receives that complete in any order, and a null request among them. */
static void post(void)
{
    requests[3] = MPI_REQUEST_NULL;
    for (int tag = 0; tag < 3; tag++)
        MPI_Irecv(&got[tag], 1, MPI_INT, left, tag, WORLD, &requests[tag]);
    MPI_Barrier(WORLD);
    MPI_Rsend(&rank, 1, MPI_INT, right, 2, WORLD);
    MPI_Ssend(&left, 1, MPI_INT, right, 0, WORLD);
    MPI_Send(&right, 1, MPI_INT, right, 1, WORLD);
}

static void families(void)
{
    MPI_Status statuses[4];
    int index, flag = 0, count, indices[4], seen = 0;

    post();
    MPI_Waitall(4, requests, statuses);
    SHOW(got[0], got[1], got[2], statuses[1].MPI_SOURCE, statuses[2].MPI_TAG, statuses[3].MPI_TAG == MPI_ANY_TAG);
    for (post(); !flag;)
        MPI_Testall(4, requests, &flag, MPI_STATUSES_IGNORE);
    for (post(); MPI_Waitany(4, requests, &index, statuses), index != MPI_UNDEFINED;)
        seen += 1 + (statuses->MPI_TAG != index);
    for (post(); MPI_Testany(4, requests, &index, &flag, statuses), !flag || index != MPI_UNDEFINED;)
        seen += flag;
    for (post(); MPI_Waitsome(4, requests, &count, indices, statuses), count != MPI_UNDEFINED;)
        seen += count + (statuses->MPI_TAG != indices[0]);
    for (post(); MPI_Testsome(4, requests, &count, indices, statuses), count != MPI_UNDEFINED;)
        seen += count;
    post();
    for (flag = 0; !flag;)
        MPI_Request_get_status(requests[0], &flag, statuses);
    SHOW(seen, requests[0] != MPI_REQUEST_NULL, statuses->MPI_SOURCE);
    for (flag = 0; !flag;)
        MPI_Test(&requests[1], &flag, statuses);
    MPI_Wait(&requests[2], statuses + 1);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    SHOW(statuses[0].MPI_TAG, statuses[1].MPI_TAG, requests[1] == MPI_REQUEST_NULL);
}

int main(void)
{
    static int out[LARGE], in[LARGE];
    MPI_Status status;
    Count count;
    int flag = 0, value;

    start();
    left = (rank + size - 1) % size, right = (rank + 1) % size;
    families();
    MPI_Barrier(WORLD);

    /* A small message must not overtake a large one. */
    out[LARGE - 1] = rank;
    MPI_Isend(out, LARGE, MPI_INT, right, 7, WORLD, &requests[0]);
    MPI_Issend(&rank, 1, MPI_INT, right, 8, WORLD, &requests[1]);
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    MPI_Recv(in, LARGE, MPI_INT, left, MPI_ANY_TAG, WORLD, &status);
    SHOW(count, status.MPI_TAG, in[LARGE - 1]);
    while (!flag)
        MPI_Iprobe(left, 8, WORLD, &flag, &status);
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 8, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    SHOW(value, count == MPI_UNDEFINED);

    MPI_Sendrecv_replace(out, LARGE, MPI_INT, left, 0, right, 0, WORLD, &status);
    SHOW(out[LARGE - 1], status.MPI_SOURCE);
    MPI_Sendrecv(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, &value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    SHOW(status.MPI_SOURCE == MPI_PROC_NULL, status.MPI_TAG == MPI_ANY_TAG, count);

    MPI_Irecv(&value, 1, MPI_INT, right, 9, WORLD, &requests[0]);
    MPI_Barrier(WORLD);
    MPI_Irsend(&rank, 1, MPI_INT, left, 9, WORLD, &requests[1]);
    MPI_Request_free(&requests[1]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    SHOW(value);
    return MPI_Finalize();
}
