/* Erroneous programs with threads, each with a legal twin. Usage: hybrid CASE [FIXED], on 2 ranks. */
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define IS(name) (strcmp(chosen, name) == 0)
#define CHECK(truth) ((truth) ? 0 : MPI_Abort(WORLD, 1))

static const char *chosen;
static int rank, fixed;
static volatile int sink;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Thread 0 puts a value and completes the put, and thread 1 reuses its buffer. */
static void reuse_beside_a_put(void)
{
    static int value = 1;
    int *base;
    MPI_Win win;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &base, &win);
    MPI_Win_lock_all(0, win);
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0) {
            MPI_Put(&value, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, win);
            MPI_Win_flush(1 - rank, win);
        }
        if (fixed) {
#pragma omp barrier
        }
        if (omp_get_thread_num() == 1)
            value = 2;
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

/* Thread 0 learns that a put has landed, and thread 1 reads it. */
static void load_beside_a_fence(void)
{
    static const int one = 1;
    int *base;
    MPI_Win win;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &base, &win);
    MPI_Win_fence(0, win);
    MPI_Put(&one, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, win);
#pragma omp parallel num_threads(2)
    {
#pragma omp master
        MPI_Win_fence(0, win);
        if (fixed) {
#pragma omp barrier
        }
        if (omp_get_thread_num() == 1)
            sink = *base;
    }
    MPI_Win_free(&win);
}

static void *exchange(void *tag)
{
    int got;
    if (IS("serialized") && fixed)
        pthread_mutex_lock(&mutex);
    MPI_Sendrecv(&rank, 1, MPI_INT, rank, *(int *)tag, &got, 1, MPI_INT, rank, *(int *)tag, WORLD, IGNORE);
    if (IS("serialized") && fixed)
        pthread_mutex_unlock(&mutex);
    return NULL;
}

/* Between a probe and a receive, another thread may take the message. */
static void *probe_and_receive(void *unused)
{
    int data[2], count;
    MPI_Message message;
    MPI_Status status;
    fixed ? MPI_Mprobe(0, 0, WORLD, &message, &status) : MPI_Probe(0, 0, WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    fixed ? MPI_Mrecv(data, count, MPI_INT, &message, IGNORE) : MPI_Recv(data, count, MPI_INT, 0, 0, WORLD, IGNORE);
    return unused;
}

static void *reduce(void *comm)
{
    int sum;
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, *(MPI_Comm *)comm);
    CHECK(sum == 2);
    return NULL;
}

static void *bridge(void *comm)
{
    MPI_Comm alone = ((MPI_Comm *)comm)[0], peers = ((MPI_Comm *)comm)[1], inter;
    int theirs;
    MPI_Intercomm_create(alone, 0, peers, 1 - rank, 99, &inter);
    MPI_Allreduce(&peers, &theirs, 1, MPI_INT, MPI_MAX, inter);
    CHECK(theirs == peers);
    MPI_Comm_free(&inter);
    return NULL;
}

static void in_two_threads(void *(*body)(void *), void *first, void *second)
{
    pthread_t thread;
    pthread_create(&thread, NULL, body, second);
    body(first);
    pthread_join(thread, NULL);
}

static int level(void)
{
    if (IS("funneled") && !fixed)
        return MPI_THREAD_FUNNELED;
    return IS("serialized") ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE;
}

int main(int argc, char **argv)
{
    int provided;
    chosen = argv[1], fixed = argc > 2;
    MPI_Init_thread(&argc, &argv, level(), &provided);
    MPI_Comm_rank(WORLD, &rank);
    CHECK(provided == level());

    if (IS("put"))
        reuse_beside_a_put();
    if (IS("fence"))
        load_beside_a_fence();
    if (IS("funneled") || IS("serialized"))
        in_two_threads(exchange, &(int){0}, &(int){1});
    if (IS("probe") && rank == 1)
        in_two_threads(probe_and_receive, NULL, NULL);
    for (int count = 1; IS("probe") && rank == 0 && count <= 2; count++)
        MPI_Send((int[]){1, 2}, count, MPI_INT, 1, 0, WORLD);
    if (IS("collectives")) {
        MPI_Comm world = WORLD, own;
        MPI_Comm_dup(WORLD, &own);
        in_two_threads(reduce, &world, fixed ? &own : &world);
        MPI_Comm_free(&own);
    }
    /* This one is legal. */
    if (IS("bridges")) {
        MPI_Comm comms[4];
        for (int i = 0; i < 4; i++)
            MPI_Comm_dup(i % 2 ? WORLD : MPI_COMM_SELF, &comms[i]);
        in_two_threads(bridge, comms, comms + 2);
    }
    return MPI_Finalize();
}
