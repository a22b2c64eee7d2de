/* Erroneous uses of requests, topologies and files, each with a legal twin.
 * Usage: request_rules CASE [FIXED], on 3 ranks. */
#include <mpi.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define IS(name) (strcmp(chosen, name) == 0)

static const char *chosen;
static int rank, size, left, right, fixed, out[4], in[4];
static volatile int sink;
static MPI_Request requests[2];
static MPI_Status statuses[2];

static void persistent(void)
{
    MPI_Send_init(out, 4, MPI_INT, right, 0, WORLD, &requests[0]);
    MPI_Recv_init(in, 4, IS("type") && !fixed ? MPI_FLOAT : MPI_INT, left, 0, WORLD, &requests[1]);
    for (int round = 0; round < 2; round++) {
        out[0] = round;
        MPI_Startall(2, requests);
        if (IS("store") && !fixed && round == 1)
            out[1] = 1;
        if (IS("restart") && !fixed)
            MPI_Start(&requests[0]);
        MPI_Waitall(2, requests, statuses);
    }
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
}

static void partitioned(void)
{
    MPI_Psend_init(out, 2, 2, MPI_INT, right, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in, 2, 2, MPI_INT, left, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready(0, requests[0]);
    out[IS("store") && !fixed ? 0 : 2] = 1;
    if (!IS("unready") || fixed)
        MPI_Pready(1, requests[0]);
    MPI_Waitall(2, requests, statuses);
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
}

static void buffered(void)
{
    static char room[sizeof out + MPI_BSEND_OVERHEAD];
    void *address;
    int bytes;
    MPI_Buffer_attach(room, fixed ? sizeof room : sizeof out);
    MPI_Bsend(out, 4, MPI_INT, right, 0, WORLD);
    MPI_Recv(in, 4, MPI_INT, left, 0, WORLD, IGNORE);
    MPI_Buffer_detach(&address, &bytes);
}

static void neighbours(void)
{
    MPI_Comm ring;
    MPI_Cart_create(WORLD, 1, &size, &(int){1}, 0, &ring);
    MPI_Ineighbor_alltoall(out, 1, MPI_INT, in, 1, IS("type") && !fixed ? MPI_FLOAT : MPI_INT, ring, requests);
    if (IS("load") && !fixed)
        sink = in[0];
    for (int is_done = 0; IS("freed") && fixed && !is_done;)
        MPI_Request_get_status(requests[0], &is_done, IGNORE);
    IS("freed") ? MPI_Request_free(requests) : MPI_Wait(requests, IGNORE);
    MPI_Comm_free(&ring);
}

static void collective(void)
{
    MPI_Allreduce_init(out, in, 4, MPI_INT, rank == 1 && IS("operation") && !fixed ? MPI_MAX : MPI_SUM, WORLD, MPI_INFO_NULL, requests);
    MPI_Start(requests);
    if (IS("load") && !fixed)
        sink = in[0];
    MPI_Wait(requests, IGNORE);
    MPI_Request_free(requests);
}

static void file(void)
{
    MPI_File file;
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    if (IS("backward-view")) {
        MPI_Datatype pair;
        MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
        MPI_Type_indexed(2, (int[]){1, 1}, (int[]){fixed ? 0 : 2, 1}, MPI_INT, &pair);
        MPI_Type_commit(&pair);
        MPI_File_set_view(file, 0, MPI_INT, pair, "native", MPI_INFO_NULL);
        MPI_Type_free(&pair);
    }
    MPI_File_iwrite_at(file, rank * sizeof out, out, 4, MPI_INT, requests);
    if (IS("store") && !fixed)
        out[0] = 1;
    MPI_Wait(requests, IGNORE);
    if (!IS("absent") || fixed || rank != 1)
        MPI_File_read_at_all(file, rank * sizeof in, in, 4, MPI_INT, IGNORE);
    MPI_File_close(&file);
}

static void intercommunicator(void)
{
    MPI_Comm half, inter;
    MPI_Comm_split(WORLD, rank == 0, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank == 0, 0, &inter);
    MPI_Bcast(out, 4, rank == 0 || fixed ? MPI_INT : MPI_FLOAT, rank == 0 ? MPI_ROOT : 0, inter);
    MPI_Comm_free(&inter), MPI_Comm_free(&half);
}

int main(int argc, char **argv)
{
    static const struct { const char *name; void (*body)(void); } groups[] = {
        {"persistent/", persistent}, {"partitioned/", partitioned}, {"buffered/", buffered}, {"neighbours/", neighbours},
        {"collective/", collective}, {"file/", file}, {"inter/", intercommunicator},
    };
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    left = (rank + size - 1) % size, right = (rank + 1) % size;
    chosen = strchr(argv[1], '/') + 1, fixed = argc > 2;
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++)
        if (strncmp(argv[1], groups[i].name, strlen(groups[i].name)) == 0)
            groups[i].body();
    return MPI_Finalize();
}
