/* A broadcast whose ranks give different counts for one type signature. The control gives the same. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, is_control = argc > 1, wrong = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int data[2] = {rank ? 0 : 4, rank ? 0 : 5};
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    if (rank == 0 || is_control)
        MPI_Bcast(data, 2, MPI_INT, 0, MPI_COMM_WORLD);
    else
        MPI_Bcast(data, 1, pair, 0, MPI_COMM_WORLD);
    wrong = data[0] != 4 || data[1] != 5;
    MPI_Type_free(&pair);
    MPI_Finalize();
    if (wrong)
        puts("wrong value");
    return wrong;
}
