/* A get follows a large receive into scattered memory. The control receives into contiguous memory. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, is_control = argc > 1, wrong = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    enum { COUNT = 1024 };
    static int data[3 * COUNT];
    int cell = 7, got = 0;
    MPI_Datatype strided;
    MPI_Win win;
    MPI_Type_vector(COUNT, 1, is_control ? 1 : 3, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    MPI_Win_create(&cell, sizeof cell, sizeof cell, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    if (rank == 0) {
        MPI_Send(data, COUNT, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(data, 1, strided, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
        MPI_Get(&got, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
        MPI_Win_unlock(0, win);
        wrong = got != 7;
    }
    MPI_Win_free(&win);
    MPI_Type_free(&strided);
    MPI_Finalize();
    if (wrong)
        puts("wrong value");
    return wrong;
}
