/* Rank 0 attaches a region below the one that rank 1 reads. The control attaches it before. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, is_control = argc > 1, wrong = 0;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    static int pages[3][1024] __attribute__((aligned(4096)));
    int got = 0;
    MPI_Aint where;
    pages[2][0] = 7;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_attach(win, pages[2], sizeof(int));
    if (is_control)
        MPI_Win_attach(win, pages[0], sizeof(int));
    MPI_Get_address(pages[2], &where);
    MPI_Bcast(&where, 1, MPI_AINT, 0, MPI_COMM_WORLD);
    MPI_Win_fence(0, win);
    if (!is_control && rank == 0)
        MPI_Win_attach(win, pages[0], sizeof(int));
    if (rank == 1)
        MPI_Get(&got, 1, MPI_INT, 0, where, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    wrong = rank == 1 && got != 7;
    MPI_Win_free(&win);
    MPI_Finalize();
    if (wrong)
        puts("wrong value");
    return wrong;
}
