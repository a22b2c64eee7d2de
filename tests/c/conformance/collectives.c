/* Each collective: plain, in place and nonblocking. */
#include "show.h"

/* Writes one number's digits after another's, which does not commute. */
static void append(void *in, void *inout, Count *count, MPI_Datatype *type)
{
    Count size;

    /* An operation may make calls that are local. */
    MPI_Type_size(*type, &size);
    if (size != sizeof(int) || MPI_Wtime() < 0)
        return;
    for (int i = 0, *front = in, *back = inout; i < *count; i++) {
        int shift = 10;
        while (shift <= back[i])
            shift *= 10;
        back[i] += front[i] * shift;
    }
}

static int own[12], all[12];

static void reset(void)
{
    for (int i = 0; i < 12; i++)
        own[i] = 100 * rank + i, all[i] = -own[i];
}

#define TRY(collective) (reset(), collective, SHOW_ARRAY(all, 12))
#define TRY_STARTED(collective) TRY((collective, MPI_Wait(&request, MPI_STATUS_IGNORE)))

int main(void)
{
    Count counts[] = {1, 0, 3, 2}, each[4];
    Displacement places[] = {9, 0, 1, 5};
    int flag = 0, digit;
    struct { double value; int owner; } best;
    MPI_Request request, barriers[2], reductions[2];
    MPI_Op op;

    start();
    TRY(MPI_Bcast(all, 3, MPI_INT, 3, WORLD));
    TRY(MPI_Gather(own, 2, MPI_INT, all, 2, MPI_INT, 1, WORLD));
    TRY(MPI_Gather(rank == 2 ? MPI_IN_PLACE : own, 1, MPI_INT, all, 1, rank == 2 ? MPI_INT : MPI_DATATYPE_NULL, 2, WORLD));
    TRY(MPI_Gatherv(own, counts[rank], MPI_INT, all, counts, places, MPI_INT, 0, WORLD));
    TRY(MPI_Scatter(own, 3, MPI_INT, rank == 1 ? MPI_IN_PLACE : all, 3, MPI_INT, 1, WORLD));
    TRY(MPI_Scatterv(own, counts, places, MPI_INT, all, counts[rank], MPI_INT, 3, WORLD));
    TRY(MPI_Allgather(own, 2, MPI_INT, all, 2, MPI_INT, WORLD));
    TRY(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, counts, places, MPI_INT, WORLD));
    TRY(MPI_Alltoall(own, 2, MPI_INT, all, 2, MPI_INT, WORLD));
    TRY(MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 3, MPI_INT, WORLD));
    for (int i = 0; i < 4; i++)
        each[i] = counts[rank];
    TRY(MPI_Alltoallv(own, counts, places, MPI_INT, all, each, (Displacement[]){0, 3, 6, 9}, MPI_INT, WORLD));

    TRY(MPI_Reduce(own, all, 4, MPI_INT, MPI_SUM, 2, WORLD));
    TRY(MPI_Reduce(rank == 0 ? MPI_IN_PLACE : own, all, 4, MPI_INT, MPI_MIN, 0, WORLD));
    TRY(MPI_Allreduce(own, all, 4, MPI_INT, MPI_BXOR, WORLD));
    TRY(MPI_Scan(MPI_IN_PLACE, all, 4, MPI_INT, MPI_SUM, WORLD));
    TRY(MPI_Reduce_scatter_block(own, all, 3, MPI_INT, MPI_SUM, WORLD));
    reset();
    MPI_Reduce_scatter_block(MPI_IN_PLACE, all, 2, MPI_INT, MPI_MIN, WORLD);
    SHOW_ARRAY(all, 2);
    TRY(MPI_Reduce_local(own, all, 4, MPI_INT, MPI_PROD));
    best.value = rank % 2, best.owner = rank;
    MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, WORLD);
    SHOW((int)best.value, best.owner);
    digit = rank + 1;
    MPI_Op_create(append, 0, &op);
    TRY(MPI_Allreduce(&digit, all, 1, MPI_INT, op, WORLD));
    MPI_Exscan(&digit, all, 1, MPI_INT, op, WORLD);
    SHOW(rank == 0 ? 0 : all[0]);
    TRY(MPI_Reduce(&digit, all, 1, MPI_INT, op, 2, WORLD));

    /* Two are under way at once, and the operation outlives its handle. */
    reset();
    MPI_Iallreduce(&digit, all, 1, MPI_INT, op, WORLD, &reductions[0]);
    MPI_Iscan(&digit, all + 1, 1, MPI_INT, op, WORLD, &reductions[1]);
    MPI_Op_free(&op);
    MPI_Barrier(WORLD);
    MPI_Waitall(2, reductions, MPI_STATUSES_IGNORE);
    SHOW_ARRAY(all, 3);

    TRY_STARTED(MPI_Ibcast(all, 3, MPI_INT, 1, WORLD, &request));
    TRY_STARTED(MPI_Igather(own, 2, MPI_INT, all, 2, MPI_INT, 3, WORLD, &request));
    TRY_STARTED(MPI_Igatherv(own, counts[rank], MPI_INT, all, counts, places, MPI_INT, 1, WORLD, &request));
    TRY_STARTED(MPI_Iscatter(own, 3, MPI_INT, all, 3, MPI_INT, 2, WORLD, &request));
    TRY_STARTED(MPI_Iscatterv(own, counts, places, MPI_INT, all, counts[rank], MPI_INT, 0, WORLD, &request));
    TRY_STARTED(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 2, MPI_INT, WORLD, &request));
    TRY_STARTED(MPI_Iallgatherv(own, counts[rank], MPI_INT, all, counts, places, MPI_INT, WORLD, &request));
    TRY_STARTED(MPI_Ialltoall(own, 3, MPI_INT, all, 3, MPI_INT, WORLD, &request));
    TRY_STARTED(MPI_Ialltoallv(own, counts, places, MPI_INT, all, each, (Displacement[]){0, 3, 6, 9}, MPI_INT, WORLD, &request));
    TRY_STARTED(MPI_Ireduce(own, all, 4, MPI_INT, MPI_MAX, 1, WORLD, &request));
    MPI_Iexscan(&digit, all, 1, MPI_INT, MPI_PROD, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    SHOW(rank == 0 ? 0 : all[0]);

    MPI_Ibarrier(WORLD, &barriers[0]);
    MPI_Ibarrier(WORLD, &barriers[1]);
    MPI_Barrier(WORLD);
    while (!flag)
        MPI_Test(&barriers[1], &flag, MPI_STATUS_IGNORE);
    MPI_Wait(&barriers[0], MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
