/* MPI_LXOR of two true values. The control has MPI_BXOR, whose result is the same. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, is_control = argc > 1, wrong = 0;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int cell = 1, one = 1;
    MPI_Win_create(&cell, sizeof cell, sizeof cell, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_fence(0, win);
    if (rank == 1)
        MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, is_control ? MPI_BXOR : MPI_LXOR, win);
    MPI_Win_fence(0, win);
    wrong = rank == 0 && cell != 0;
    MPI_Win_free(&win);
    MPI_Finalize();
    if (wrong)
        puts("wrong value");
    return wrong;
}
