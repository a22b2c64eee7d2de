/* An attach is refused, and a detach follows. The control stays within the limit of 64 regions. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, is_control = argc > 1, wrong = 0;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    static char pages[65][8192];
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    for (int i = 0; i < (is_control ? 64 : 65); i++)
        MPI_Win_attach(win, pages[i], 1);
    wrong = MPI_Win_detach(win, pages[0]) != MPI_SUCCESS;
    MPI_Win_free(&win);
    MPI_Finalize();
    if (wrong)
        puts("wrong value");
    return wrong;
}
