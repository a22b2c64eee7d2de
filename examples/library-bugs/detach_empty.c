/* A region of no bytes is attached and detached. The control has one byte. */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, is_control = argc > 1;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char byte;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_attach(win, &byte, is_control);
    MPI_Win_detach(win, &byte);
    MPI_Win_free(&win);
    MPI_Finalize();
    return 0;
}
