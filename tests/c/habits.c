/* What programs get up to besides calling MPI properly. The argument says which. */
#include <dirent.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define IS(name) (strcmp(argv[1], name) == 0)

/* Each rank adds a line to a file that must not be there yet, after one that is. */
static int use_files(int rank, int size)
{
    int lines = 0, c;
    if (rank == 0 && (mkdir("results", 0777) != 0 || rename("input.txt", "results/log.txt") != 0))
        return 1;
    MPI_Barrier(MPI_COMM_WORLD);
    FILE *log = fopen("results/log.txt", "a");
    fprintf(log, "rank %d\n", rank);
    fclose(log);
    MPI_Barrier(MPI_COMM_WORLD);
    for (log = fopen("./results/../results/log.txt", "r"); (c = fgetc(log)) != EOF;)
        lines += c == '\n';
    return lines != size + 1 || access("input.txt", F_OK) == 0;
}

/* `old` holds `data`, and `latest` is a link to that. */
static int use_folders(void)
{
    int entries = 0;
    if (unlink("latest") != 0 || access("latest", F_OK) == 0 || access("old/data", F_OK) != 0)
        return 1;
    fclose(fopen("old/more", "w"));
    for (DIR *folder = opendir("old"); readdir(folder);)
        entries++;
    if (entries != 4 || rmdir("old") == 0 || rename("old", "new") != 0)
        return 2;
    return access("new/data", F_OK) != 0 || access("new/more", F_OK) != 0 || access("old", F_OK) == 0;
}

/* One attach too many fails, and its rank then computes while the other waits for a lock. */
static int survive_an_error(int rank)
{
    static char pages[130][4096];
    int error = 0;
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    usleep(5000 * rank);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    for (int i = 0; i < 65; i++)
        error = MPI_Win_attach(win, pages[2 * i], 1);
    usleep(100000);
    MPI_Win_unlock(0, win);
    return error == MPI_SUCCESS;
}

static int overflow_one_receive(int rank)
{
    int data[2] = {0}, into[2];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < 2; i++) {
        MPI_Irecv(into + i, 1, MPI_INT, 1 - rank, i, MPI_COMM_WORLD, requests + i);
        MPI_Send(data, 2 - i, MPI_INT, 1 - rank, i, MPI_COMM_WORLD);
    }
    return MPI_Waitall(2, requests, statuses) != MPI_ERR_IN_STATUS || requests[1] != MPI_REQUEST_NULL ||
           statuses[0].MPI_ERROR != MPI_ERR_TRUNCATE || statuses[1].MPI_ERROR != MPI_SUCCESS;
}

static void get_overlapping_blocks(int rank)
{
    int exposed[16] = {0}, into[18];
    MPI_Datatype nested;
    MPI_Win win;
    MPI_Win_create(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Type_indexed(3, (int[]){16, 1, 1}, (int[]){0, 1, 3}, MPI_INT, &nested);
    MPI_Type_commit(&nested);
    MPI_Win_fence(0, win);
    MPI_Get(into, 18, MPI_INT, 1 - rank, 0, 1, nested, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
}

/* User operations may not communicate, and may crash. */
static void meet(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void crash(void *in, void *inout, int *count, MPI_Datatype *type)
{
    *(volatile int *)NULL = 1;
}

static void reduce_with(MPI_User_function *function)
{
    int value = 1;
    MPI_Op op;
    MPI_Op_create(function, 1, &op);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, op, MPI_COMM_WORLD);
}

/* A million million pieces, of which the program only asks the size. */
static int describe_a_vast_type(void)
{
    MPI_Datatype row, plane;
    MPI_Count size;
    MPI_Type_vector(1000000, 1, 2, MPI_INT, &row);
    MPI_Type_vector(1000000, 1, 2, row, &plane);
    MPI_Type_commit(&plane);
    MPI_Type_size_x(plane, &size);
    return size != 4000000000000;
}

int main(int argc, char **argv)
{
    int rank, size, one = 1, status = 0;
    volatile int *flag;
    unsigned noise;
    MPI_Comm comm;
    MPI_Win win;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &flag, &win);
    *flag = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock_all(0, win);

    if (IS("files"))
        status = use_files(rank, size);
    if (rank == 0 && IS("folders"))
        status = use_folders();
    if (IS("handled-error"))
        status = survive_an_error(rank);
    if (IS("waitall"))
        status = overflow_one_receive(rank);
    if (IS("nested-type"))
        get_overlapping_blocks(rank);
    if (IS("op-meets") || IS("op-crashes"))
        reduce_with(IS("op-meets") ? meet : crash);
    if (IS("vast-type"))
        status = describe_a_vast_type();
    if (IS("short-bcast"))
        MPI_Bcast(&one, rank, MPI_INT, 0, MPI_COMM_WORLD);
    if (IS("read-only"))
        MPI_Bcast(rank ? "text" : (char *)&one, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (IS("scan")) {
        sleep(10 * rank);
        MPI_Scan(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        status = one != rank + 1 || MPI_Wtime() > 10 * rank + 5;
    }
    if (rank == 0 && IS("measure"))
        sleep(1);
    if (rank == 0 && IS("poll")) {
        sleep(100);
        MPI_Put(&one, 1, MPI_INT, 1, 0, 1, MPI_INT, win);
        MPI_Win_flush(1, win);
    }
    if (rank == 1) {
        double start = MPI_Wtime();
        while ((IS("poll") || IS("poll-for-ever")) && !*flag)
            MPI_Win_sync(win);
        for (volatile long rounds = 0; IS("count-for-ever") && !*flag; rounds++)
            MPI_Win_sync(win);
        while (IS("spin") && !*flag)
            continue;
        while (IS("clock") && MPI_Wtime() - start < 3)
            continue;
        for (int i = 0; IS("measure") && i < 1000; i++) {
            MPI_Get(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
            MPI_Win_flush(0, win);
            status = MPI_Wtime() - start > 0.01;
        }
        if (IS("clock"))
            printf("%ld\n", (long)time(NULL));
        if (IS("crash"))
            *(volatile int *)NULL = 1;
        if (IS("signal"))
            kill(getpid(), SIGTERM);
        if (IS("abort"))
            MPI_Abort(MPI_COMM_WORLD, 7);
        if (IS("exit"))
            exit(0);
        if (IS("complain"))
            printf("Found 3 errors");
        if (IS("connect"))
            MPI_Comm_connect("port", MPI_INFO_NULL, 0, MPI_COMM_WORLD, &comm);
        if (IS("out-of-range"))
            MPI_Put(&one, 1, MPI_INT, 0, 5, 1, MPI_INT, win);
        if (IS("deadlock"))
            MPI_Recv(&one, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (IS("random") && getrandom(&noise, sizeof noise, 0) > 0)
            usleep(noise % 100000);
        if (IS("orphan") && system("sleep 600 & echo $! >child.pid") == 0)
            pause();
    }

    /* The window is left unfreed, which is no finding. */
    MPI_Win_unlock_all(win);
    MPI_Finalize();
    if (IS("linger"))
        sleep(90000);
    return status;
}
