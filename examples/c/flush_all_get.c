/* flush_all_get: each rank gets a value from the next under a lock, and prints it after MPI_Win_flush_all.
 * Usage: flush_all_get [LOCK_ALL]   (any argument locks the whole window; 2 or more ranks) */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, size, *exposed, got = -1;
    MPI_Win win;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int next = (rank + 1) % size, locks_all = argc > 1;
    MPI_Alloc_mem(sizeof(int), MPI_INFO_NULL, &exposed);
    *exposed = 100 + rank;
    MPI_Win_create(exposed, sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);

    locks_all ? MPI_Win_lock_all(0, win) : MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win);
    MPI_Get(&got, 1, MPI_INT, next, 0, 1, MPI_INT, win);
    MPI_Win_flush_all(win);
    printf("rank %d got %d\n", rank, got);
    locks_all ? MPI_Win_unlock_all(win) : MPI_Win_unlock(next, win);

    MPI_Win_free(&win);
    MPI_Free_mem(exposed);
    return MPI_Finalize();
}
