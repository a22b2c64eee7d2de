/* Two plain locks follow one with MPI_MODE_NOCHECK. The control leaves that assertion out. */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, is_control = argc > 1;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int cell = 0;
    MPI_Win_create(&cell, sizeof cell, sizeof cell, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    for (int i = 0; rank == 1 && i < 3; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, i == 0 && !is_control ? MPI_MODE_NOCHECK : 0, win);
        MPI_Win_unlock(0, win);
    }
    MPI_Win_free(&win);
    MPI_Finalize();
    return 0;
}
