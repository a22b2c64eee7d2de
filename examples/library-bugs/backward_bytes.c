/* A vector of bytes that runs backwards, with a stride of -1. The control has a stride of -2. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, is_control = argc > 1, wrong = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Aint stride = is_control ? -2 : -1, lower_bound, extent;
    MPI_Datatype backwards;
    MPI_Type_create_hvector(2, 1, stride, MPI_BYTE, &backwards);
    MPI_Type_get_extent(backwards, &lower_bound, &extent);
    wrong = lower_bound != stride;
    MPI_Type_free(&backwards);
    MPI_Finalize();
    if (wrong)
        puts("wrong value");
    return wrong;
}
