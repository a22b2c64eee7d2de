/* MPI_Rget into every other element, and a wait. The control flushes as well. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, is_control = argc > 1, wrong = 0;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    static int cells[64], got[128];
    MPI_Datatype strided;
    MPI_Request request;
    cells[63] = 7;
    MPI_Type_vector(64, 1, 2, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    MPI_Win_create(cells, sizeof cells, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_lock_all(0, win);
    MPI_Rget(got, 1, strided, 1 - rank, 0, 64, MPI_INT, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (is_control)
        MPI_Win_flush(1 - rank, win);
    wrong = got[126] != 7;
    MPI_Win_unlock_all(win);
    MPI_Type_free(&strided);
    MPI_Win_free(&win);
    MPI_Finalize();
    if (wrong)
        puts("wrong value");
    return wrong;
}
