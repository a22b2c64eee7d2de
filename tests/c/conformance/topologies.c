/* Grids, graphs and intercommunicators. */
#include "show.h"

static void grids(void)
{
    int dims[3] = {0, 0, 0}, periods[2], coords[2], number, source, destination;
    MPI_Comm grid, copy, row;
    MPI_Request request;

    MPI_Dims_create(360, 3, dims);
    SHOW_ARRAY(dims, 3);
    MPI_Cart_map(WORLD, 1, (int[]){3}, (int[]){0}, &number);
    SHOW(number == MPI_UNDEFINED);
    MPI_Cart_create(WORLD, 2, (int[]){2, 2}, (int[]){0, 1}, 0, &grid);
    MPI_Comm_idup(grid, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Topo_test(copy, &source);
    MPI_Cartdim_get(copy, &number);
    MPI_Cart_get(copy, 2, dims, periods, coords);
    SHOW(source, number, dims[0], dims[1], periods[0], periods[1], coords[0], coords[1]);
    MPI_Cart_coords(grid, 2, 2, coords);
    MPI_Cart_rank(grid, (int[]){1, -1}, &number);
    MPI_Cart_shift(grid, 0, 1, &source, &destination);
    SHOW(coords[0], coords[1], number, source, destination);
    MPI_Cart_sub(grid, (int[]){1, 0}, &row);
    MPI_Allgather(&rank, 1, MPI_INT, coords, 1, MPI_INT, row);
    SHOW_ARRAY(coords, 2);
    MPI_Comm_free(&grid), MPI_Comm_free(&copy), MPI_Comm_disconnect(&row);
}

static void show_edges(int line, MPI_Comm *graph)
{
    int facts[7] = {0};

    MPI_Dist_graph_neighbors_count(*graph, &facts[0], &facts[1], &facts[2]);
    MPI_Dist_graph_neighbors(*graph, 1, &facts[3], &facts[4], 1, &facts[5], &facts[6]);
    show_ints(line, "degrees and edges", facts, 7);
    MPI_Comm_free(graph);
}

static void graphs(void)
{
    int ends[] = {2, 3, 4}, edges[] = {1, 2, 0, 0}, got[7], nodes, count;
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    MPI_Comm graph;

    MPI_Graph_map(WORLD, 3, ends, edges, &nodes);
    MPI_Graph_create(WORLD, 3, ends, edges, 0, &graph);
    SHOW(nodes == MPI_UNDEFINED, graph == MPI_COMM_NULL);
    if (graph != MPI_COMM_NULL) {
        MPI_Graphdims_get(graph, &nodes, &count);
        MPI_Graph_get(graph, nodes, count, got, got + nodes);
        SHOW_ARRAY(got, nodes + count);
        MPI_Graph_neighbors_count(graph, rank, &count);
        MPI_Graph_neighbors(graph, rank, count, got);
        SHOW_ARRAY(got, count);
        MPI_Comm_free(&graph);
    }
    MPI_Dist_graph_create_adjacent(WORLD, 1, &left, &left, 1, &right, &rank, MPI_INFO_NULL, 0, &graph);
    show_edges(__LINE__, &graph);
    MPI_Dist_graph_create(WORLD, 1, &left, (int[]){1}, &right, &rank, MPI_INFO_NULL, 0, &graph);
    show_edges(__LINE__, &graph);
}

static void show_place(int line, MPI_Comm comm)
{
    int facts[4] = {0};

    if (comm != MPI_COMM_NULL) {
        MPI_Comm_rank(comm, &facts[0]);
        MPI_Comm_size(comm, &facts[1]);
        MPI_Comm_test_inter(comm, &facts[2]);
        if (facts[2])
            MPI_Comm_remote_size(comm, &facts[3]);
        MPI_Comm_free(&comm);
    }
    show_ints(line, "rank, size, inter and remote size", facts, 4);
}

#define TRY(constructor) (constructor, show_place(__LINE__, new))

static void intercommunicators(void)
{
    MPI_Comm side, inter, new;
    MPI_Group local, remote, first;
    MPI_Request request;
    MPI_Status status;
    int got, likeness;

    MPI_Comm_split(WORLD, rank % 2, -rank, &side);
    MPI_Intercomm_create(side, 1, WORLD, 1 - rank % 2, 3, &inter);
    MPI_Sendrecv(&rank, 1, MPI_INT, rank / 2, 0, &got, 1, MPI_INT, MPI_ANY_SOURCE, 0, inter, &status);
    MPI_Comm_idup_with_info(inter, MPI_INFO_NULL, &new, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_compare(inter, new, &likeness);
    SHOW(got, status.MPI_SOURCE, likeness);
    show_place(__LINE__, new);
    MPI_Comm_group(inter, &local);
    MPI_Comm_remote_group(inter, &remote);
    MPI_Group_incl(local, 1, (int[]){0}, &first);
    TRY(MPI_Intercomm_merge(inter, rank % 2 == 0, &new));
    TRY(MPI_Comm_split(inter, rank == 0, rank, &new));
    TRY(MPI_Comm_create(inter, rank % 2 ? local : first, &new));
    TRY(MPI_Intercomm_create_from_groups(local, 0, remote, 0, "both", MPI_INFO_NULL, MPI_ERRORS_RETURN, &new));
    MPI_Group_free(&local), MPI_Group_free(&remote), MPI_Group_free(&first);
    MPI_Comm_free(&side), MPI_Comm_free(&inter);
}

int main(void)
{
    start();
    grids();
    graphs();
    intercommunicators();
    return MPI_Finalize();
}
