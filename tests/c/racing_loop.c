/* In one step of five, a put meets one store of a hundred. */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, *cells, one = 1;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(100 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &win);
    for (int step = 0; step < 5; step++) {
        MPI_Win_fence(0, win);
        if (rank == 0 && step == 3)
            MPI_Put(&one, 1, MPI_INT, 1, 37, 1, MPI_INT, win);
        for (int i = 0; i < 100; i++)
            cells[i] = i + step;
    }
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
    return MPI_Finalize();
}
