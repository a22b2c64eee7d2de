/* stencil: Jacobi sweeps of a five-point stencil on a ring of strips, whose halos are put between fences.
 * Usage: stencil [SIDE=16] [SWEEPS=4]   (each rank has SIDE by SIDE doubles, all of them in the window) */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, size;
    double *cells, heat = 0, total;
    MPI_Win win;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int side = argc > 1 ? atoi(argv[1]) : 16, sweeps = argc > 2 ? atoi(argv[2]) : 4;
    int grid = (side + 2) * side, above = (rank + size - 1) % size, below = (rank + 1) % size;

    MPI_Win_allocate(2 * (MPI_Aint)grid * sizeof(double), sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &win);
    for (int i = 0; i < 2 * grid; i++)
        cells[i] = rank == 0;

    for (int sweep = 0; sweep < sweeps; sweep++) {
        int at = sweep % 2 * grid;
        double *old = cells + at, *new = cells + grid - at;
        MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
        MPI_Put(old + side, side, MPI_DOUBLE, above, at + (side + 1) * side, side, MPI_DOUBLE, win);
        MPI_Put(old + side * side, side, MPI_DOUBLE, below, at, side, MPI_DOUBLE, win);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
        for (int row = 1; row <= side; row++)
            for (int i = row * side + 1; i < (row + 1) * side - 1; i++)
                new[i] = (old[i] + old[i - 1] + old[i + 1] + old[i - side] + old[i + side]) / 5;
    }

    for (int i = side; i < grid - side; i++)
        heat += cells[sweeps % 2 * grid + i];
    MPI_Reduce(&heat, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("heat %.6f\n", total);
    MPI_Win_free(&win);
    return MPI_Finalize();
}
