/* Rank 0 makes a million calls: a lock, an accumulate and an unlock, over and over. */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, one = 1, *base;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    for (int calls = 0; rank == 0 && calls < 1000000; calls += 3) {
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
        MPI_Accumulate(&one, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_SUM, win);
        MPI_Win_unlock(1, win);
    }
    MPI_Win_free(&win);
    return MPI_Finalize();
}
