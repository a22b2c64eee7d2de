/* Each collective in its three forms: within a group, between two groups, and among neighbours. */
#include "show.h"

static int own[16], all[16];
static MPI_Request request;

static void reset(void)
{
    for (int i = 0; i < 16; i++)
        own[i] = 100 * rank + i, all[i] = -own[i];
}

static void finish(int line, int is_shown)
{
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    show_ints(line, "all", all, is_shown ? 16 : 0);
    reset();
}

#define FORMS_IF(is_shown, blocking, nonblocking, ...)       \
    do {                                                     \
        MPI_##blocking(__VA_ARGS__);                         \
        finish(__LINE__, is_shown);                          \
        MPI_##nonblocking(__VA_ARGS__, &request);            \
        finish(__LINE__, is_shown);                          \
        MPI_##blocking##_init(__VA_ARGS__, MPI_INFO_NULL, &request); \
        for (int round = 0; round < 2; round++)              \
            MPI_Start(&request), finish(__LINE__, is_shown); \
        MPI_Request_free(&request);                          \
    } while (0)
#define FORMS(...) FORMS_IF(1, __VA_ARGS__)

static const Count COUNTS[] = {2, 2, 2, 2};
static const Displacement PLACES[] = {9, 0, 3, 6}, OFFSETS[] = {36, 0, 12, 24};
static const MPI_Aint WIDE_OFFSETS[] = {36, 0, 12, 24};
static const MPI_Datatype TYPES[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};

static void among(MPI_Comm comm, int root, int block, const Count *parts)
{
    FORMS(Barrier, Ibarrier, comm);
    FORMS(Bcast, Ibcast, all, 3, MPI_INT, root, comm);
    FORMS(Gather, Igather, own, 2, MPI_INT, all, 2, MPI_INT, root, comm);
    FORMS(Gatherv, Igatherv, own, 2, MPI_INT, all, COUNTS, PLACES, MPI_INT, root, comm);
    FORMS(Scatter, Iscatter, own, 2, MPI_INT, all, 2, MPI_INT, root, comm);
    FORMS(Scatterv, Iscatterv, own, COUNTS, PLACES, MPI_INT, all, 2, MPI_INT, root, comm);
    FORMS(Allgather, Iallgather, own, 2, MPI_INT, all, 2, MPI_INT, comm);
    FORMS(Allgatherv, Iallgatherv, own, 2, MPI_INT, all, COUNTS, PLACES, MPI_INT, comm);
    FORMS(Alltoall, Ialltoall, own, 2, MPI_INT, all, 2, MPI_INT, comm);
    FORMS(Alltoallv, Ialltoallv, own, COUNTS, PLACES, MPI_INT, all, COUNTS, PLACES, MPI_INT, comm);
    FORMS(Alltoallw, Ialltoallw, own, COUNTS, OFFSETS, TYPES, all, COUNTS, OFFSETS, TYPES, comm);
    FORMS(Reduce, Ireduce, own, all, 3, MPI_INT, MPI_SUM, root, comm);
    FORMS(Allreduce, Iallreduce, own, all, 3, MPI_INT, MPI_SUM, comm);
    FORMS(Reduce_scatter_block, Ireduce_scatter_block, own, all, block, MPI_INT, MPI_SUM, comm);
    FORMS(Reduce_scatter, Ireduce_scatter, own, all, parts, MPI_INT, MPI_MAX, comm);
}

static void among_neighbors(MPI_Comm comm)
{
    FORMS(Neighbor_allgather, Ineighbor_allgather, own, 2, MPI_INT, all, 2, MPI_INT, comm);
    FORMS(Neighbor_allgatherv, Ineighbor_allgatherv, own, 2, MPI_INT, all, COUNTS, PLACES, MPI_INT, comm);
    FORMS(Neighbor_alltoall, Ineighbor_alltoall, own, 2, MPI_INT, all, 2, MPI_INT, comm);
    FORMS(Neighbor_alltoallv, Ineighbor_alltoallv, own, COUNTS, PLACES, MPI_INT, all, COUNTS, PLACES, MPI_INT, comm);
    FORMS(Neighbor_alltoallw, Ineighbor_alltoallw, own, COUNTS, WIDE_OFFSETS, TYPES, all, COUNTS, WIDE_OFFSETS, TYPES, comm);
}

int main(void)
{
    MPI_Comm side, inter, grid;

    start();
    reset();
    request = MPI_REQUEST_NULL;
    among(WORLD, 2, 2, (Count[]){1, 0, 3, 2});
    FORMS(Scan, Iscan, own, all, 2, MPI_INT, MPI_SUM, WORLD);
    FORMS_IF(rank > 0, Exscan, Iexscan, own, all, 2, MPI_INT, MPI_SUM, WORLD);

    /* Rank 1 is a group by itself, and rank 2 is the root in the other. */
    MPI_Comm_split(WORLD, rank == 1, 0, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank != 1, 5, &inter);
    among(inter, rank == 1 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL, rank == 1 ? 3 : 1,
          rank == 1 ? (Count[]){4} : (Count[]){1, 0, 3});

    /* Both ways along the first dimension lead to one rank. */
    MPI_Cart_create(WORLD, 2, (int[]){2, 2}, (int[]){1, 0}, 0, &grid);
    among_neighbors(grid);
    MPI_Comm_free(&side), MPI_Comm_free(&inter), MPI_Comm_free(&grid);
    return MPI_Finalize();
}
