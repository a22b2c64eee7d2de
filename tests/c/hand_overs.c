/* Calls that meet the short cuts of a hand-over. The program aborts at a wrong answer. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(truth) ((truth) ? 0 : MPI_Abort(WORLD, __LINE__))

static int rank, size;

/* Each new communicator may take the handle of the last. */
static void remembered_answers(void)
{
    int answer;
    for (int round = 0; round < 4; round++) {
        MPI_Comm comm, stale;
        MPI_Comm_split(WORLD, 0, round % 2 ? -rank : rank, &comm);
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
        for (int i = 0; i < 600; i++) {
            CHECK(MPI_Comm_rank(comm, &answer) == MPI_SUCCESS && answer == (round % 2 ? size - 1 - rank : rank));
            CHECK(MPI_Comm_size(comm, &answer) == MPI_SUCCESS && answer == size);
        }
        CHECK(MPI_Comm_rank(comm, NULL) != MPI_SUCCESS && MPI_Comm_rank(comm, (int *)8) != MPI_SUCCESS);
        stale = comm;
        MPI_Comm_free(&comm);
        CHECK(MPI_Comm_rank(stale, &answer) != MPI_SUCCESS);
    }
}

/* Buffers of many lengths, at every distance from the top of the stack. */
static void buffers_on_the_stack(void)
{
    unsigned char bytes[700], expected[sizeof bytes];
    for (int start = 0; start < 540; start += 13) {
        int len = 1 + start * 7 % 150, peer = (rank + size - 1) % size;
        for (int i = 0; i < (int)sizeof bytes; i++)
            bytes[i] = (unsigned char)(i + rank), expected[i] = (unsigned char)(i + (i >= start && i < start + len ? peer : rank));
        MPI_Sendrecv_replace(bytes + start, len, MPI_BYTE, (rank + 1) % size, 0, peer, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(memcmp(bytes, expected, sizeof bytes) == 0);
    }
}

/* More pieces than one system call takes, and too far apart to be moved with their gaps. */
static void columns(void)
{
    enum { ROWS = 2500, COLUMNS = 100 };
    int(*cells)[COLUMNS] = calloc(ROWS, sizeof *cells), peer = (rank + size - 1) % size;
    MPI_Datatype column;
    MPI_Type_vector(ROWS, 1, COLUMNS, MPI_INT, &column);
    MPI_Type_commit(&column);
    for (int row = 0; row < ROWS; row++)
        cells[row][0] = row * size + rank;
    MPI_Sendrecv(&cells[0][0], 1, column, (rank + 1) % size, 0, &cells[0][2], 1, column, peer, 0, WORLD, MPI_STATUS_IGNORE);
    for (int row = 0; row < ROWS; row++)
        CHECK(cells[row][1] == 0 && cells[row][2] == row * size + peer && cells[row][3] == 0);
    MPI_Type_free(&column);
    free(cells);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    remembered_answers();
    buffers_on_the_stack();
    columns();
    return MPI_Finalize();
}
