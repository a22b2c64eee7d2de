/* Two epochs on a shared window, with MPI_MODE_NOCHECK. The control leaves that assertion out. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, is_control = argc > 1, wrong = 0;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int *cell, other = 1 - rank, assertion = is_control ? 0 : MPI_MODE_NOCHECK;
    MPI_Group all, peer;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Group_incl(all, 1, &other, &peer);
    MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &win);
    for (int round = 1; round <= 2; round++) {
        if (rank == 0)
            MPI_Win_post(peer, assertion, win);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) {
            MPI_Win_wait(win);
            wrong |= *cell != round;
        } else {
            MPI_Win_start(peer, assertion, win);
            MPI_Put(&round, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
            MPI_Win_complete(win);
        }
    }
    MPI_Group_free(&peer), MPI_Group_free(&all);
    MPI_Win_free(&win);
    MPI_Finalize();
    if (wrong)
        puts("wrong value");
    return wrong;
}
