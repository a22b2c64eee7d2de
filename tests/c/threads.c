/* Rank 0 has a second thread or a timer, and uses it as the first argument says. */
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static atomic_int flag, beats;
static const char *habit;

static int is(const char *name)
{
    return strcmp(habit, name) == 0;
}

static void raise_flag(int unused)
{
    (void)unused;
    flag = 1;
}

static void *second_thread(void *unused)
{
    if (is("heartbeat") || is("deadlock") || is("endless")) {
        while (usleep(100000) == 0 && !flag)
            printf("beat %d\n", ++beats);
    } else if (is("busy") || is("polite")) {
        while (!flag)
            if (is("polite"))
                sched_yield();
    } else {
        usleep(is("spin") ? 20000 : 500000);
        if (is("watchdog"))
            abort();
        if (is("messenger"))
            fclose(fopen("message", "w"));
        flag = 1;
    }
    return unused;
}

static void lead(void)
{
    pthread_t thread;
    int has_thread = !strstr(habit, "alarm");
    signal(SIGALRM, raise_flag);
    if (has_thread)
        pthread_create(&thread, NULL, second_thread, NULL);
    else
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 20000}}, NULL);
    while (!flag && strstr(habit, "yield"))
        sched_yield();
    while (!flag && (strstr(habit, "spin") || is("endless")))
        continue;
    MPI_Barrier(MPI_COMM_WORLD);
    printf("%d beats\n", beats);
    flag = 1;
    if (has_thread)
        pthread_join(thread, NULL);
}

static void follow(void)
{
    usleep(1050000);
    if (is("messenger") && unlink("message") != 0)
        exit(1);
    if (is("deadlock"))
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank, provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    habit = argv[1];
    if (rank == 0)
        lead();
    else
        follow();
    return MPI_Finalize();
}
