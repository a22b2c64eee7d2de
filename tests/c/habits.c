/* What programs get up to besides calling MPI properly. The argument says which. */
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
    MPI_Win_lock_all(0, win);

    if (IS("files"))
        status = use_files(rank, size);
    if (rank == 0 && IS("poll")) {
        sleep(100);
        MPI_Put(&one, 1, MPI_INT, 1, 0, 1, MPI_INT, win);
        MPI_Win_flush(1, win);
    }
    if (rank == 1) {
        double start = MPI_Wtime();
        while ((IS("poll") || IS("poll-for-ever")) && !*flag)
            MPI_Win_sync(win);
        while (IS("spin") && !*flag)
            continue;
        while (IS("clock") && MPI_Wtime() - start < 3)
            continue;
        if (IS("clock"))
            printf("%ld %d\n", (long)time(NULL), (int)getpid());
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
        if (IS("topology"))
            MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &one, 0, &comm);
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
    return status;
}
