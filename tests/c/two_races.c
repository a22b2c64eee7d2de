/* Two races that come in one order, of the same calls. Usage: two_races [ANYTHING], which is refused. */
#include <mpi.h>
#include <stdio.h>

static int one = 1;
static MPI_Win win;

static void known(void)
{
    MPI_Put(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
}

int main(int argc, char **argv)
{
    int rank, *cells;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc > 1) {
        if (rank == 0)
            fprintf(stderr, "usage: two_races, without %s\n", argv[1]);
        MPI_Finalize();
        return 2;
    }
    MPI_Win_allocate(100 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &win);
    for (int step = 0; step < 8; step++) {
        MPI_Win_fence(0, win);
        known();
    }
    MPI_Win_fence(0, win);
    MPI_Put(&one, 1, MPI_INT, 0, 1, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
    return MPI_Finalize();
}
