/* Waits in every way, each time for 100 s, and checks that the clock has moved by that. */
#define _GNU_SOURCE
#include <errno.h>
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#define TAKES(seconds, claim) \
    do { \
        double start = MPI_Wtime(); \
        int holds = (claim); \
        double taken = MPI_Wtime() - start; \
        if (!holds || taken < (seconds) - 0.001 || taken > (seconds) + 0.1) \
            return fprintf(stderr, "%s: %d after %g s\n", #claim, holds, taken), 1; \
    } while (0)

#define SPAN (&(struct timespec){100, 0})
#define ONCE (&(struct itimerspec){{0, 0}, {100, 0}})

static volatile sig_atomic_t signals;
static sem_t semaphore;

static void count_signal(int number)
{
    (void)number;
    signals++;
}

static struct timespec *deadline(clockid_t clock, int seconds)
{
    static _Thread_local struct timespec then;
    clock_gettime(clock, &then);
    then.tv_sec += seconds;
    return &then;
}

static void *post_later(void *unused)
{
    sleep(100);
    sem_post(&semaphore);
    return unused;
}

static void *compute_and_post(void *unused)
{
    for (volatile int i = 0; i < 20000000; i++)
        continue;
    sem_post(&semaphore);
    return unused;
}

static int sleeps(void)
{
    TAKES(100, sleep(100) == 0);
    TAKES(100, syscall(SYS_nanosleep, SPAN, NULL) == 0);
    TAKES(100, thrd_sleep(SPAN, NULL) == 0);
    TAKES(100, clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, deadline(CLOCK_MONOTONIC, 100), NULL) == 0);
    TAKES(100, system("sleep 100") == 0);
    TAKES(100, system("sleep 100 & sleep 60 & wait") == 0);
    return 0;
}

static int descriptors(void)
{
    int ends[2], set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    fd_set readable;
    if (pipe(ends) || epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event))
        return 1;
    struct pollfd entry = {ends[0], POLLIN, POLLIN};
    FD_ZERO(&readable);
    FD_SET(ends[0], &readable);
    TAKES(100, select(ends[0] + 1, &readable, NULL, NULL, &(struct timeval){100, 0}) == 0 && !FD_ISSET(ends[0], &readable));
    TAKES(100, poll(&entry, 1, 100000) == 0 && entry.revents == 0);
    TAKES(100, ppoll(NULL, 0, SPAN, NULL) == 0);
    TAKES(100, epoll_wait(set, &event, 1, 100000) == 0);
    TAKES(0, write(ends[1], "x", 1) == 1 && poll(&entry, 1, 100000) == 1 && entry.revents == POLLIN);
    return 0;
}

static int threads(void)
{
    pthread_t thread;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    sem_init(&semaphore, 0, 0);
    pthread_mutex_lock(&mutex);
    TAKES(100, sem_timedwait(&semaphore, deadline(CLOCK_REALTIME, 100)) != 0 && errno == ETIMEDOUT);
    TAKES(100, pthread_cond_timedwait(&condition, &mutex, deadline(CLOCK_REALTIME, 100)) == ETIMEDOUT);
    pthread_create(&thread, NULL, post_later, NULL);
    TAKES(100, sem_timedwait(&semaphore, deadline(CLOCK_REALTIME, 500)) == 0 && pthread_join(thread, NULL) == 0);
    /* No time passes while a thread computes, so the wait must not expire. */
    pthread_create(&thread, NULL, compute_and_post, NULL);
    TAKES(0, sem_timedwait(&semaphore, deadline(CLOCK_REALTIME, 1)) == 0 && pthread_join(thread, NULL) == 0);
    return 0;
}

static int timers(void)
{
    sigset_t set;
    timer_t timer;
    struct timespec left;
    unsigned long long ticks;
    int file = timerfd_create(CLOCK_MONOTONIC, 0);
    signal(SIGALRM, count_signal);
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1}, &timer);
    TAKES(100, sigtimedwait(&set, NULL, SPAN) < 0 && errno == EAGAIN);
    TAKES(100, alarm(100) == 0 && pause() < 0 && signals == 1);
    TAKES(100, alarm(100) == 0 && nanosleep(&(struct timespec){250, 500000000}, &left) < 0 && left.tv_sec == 150);
    TAKES(100, alarm(300) == 0 && sleep(100) == 0 && alarm(0) == 200 && signals == 2);
    TAKES(100, timer_settime(timer, 0, ONCE, NULL) == 0 && sigwaitinfo(&set, NULL) == SIGUSR1);
    TAKES(100, timerfd_settime(file, 0, ONCE, NULL) == 0 && read(file, &ticks, 8) == 8 && ticks == 1);
    return 0;
}

/* A loop that only yields lets the rank that it waits for run. */
static void yield_to_other_rank(int rank)
{
    volatile int *flag;
    int unit;
    MPI_Aint size;
    MPI_Win win;
    MPI_Win_allocate_shared(rank ? 0 : sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &flag, &win);
    MPI_Win_shared_query(win, 0, &size, &unit, &flag);
    if (rank == 0)
        *flag = 0;
    MPI_Win_fence(0, win);
    if (rank == 1)
        *flag = sleep(1) == 0;
    while (!*flag)
        sched_yield();
    MPI_Win_free(&win);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    yield_to_other_rank(rank);
    int failed = rank == 0 && (sleeps() || descriptors() || threads() || timers());
    MPI_Finalize();
    return failed;
}
