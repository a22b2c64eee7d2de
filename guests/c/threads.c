/* Threads. Each gets a channel before it starts, and waits there for its first turn. */

struct Start {
    void *(*body)(void *);
    void *argument;
    int channel;
};

static THREAD_LOCAL int thread_number;
static pthread_key_t farewell;

static void end_thread(UNUSED void *marker)
{
    report(Report_ThreadEnds, 0, NULL);
    close(thread_channel);
    thread_channel = 0, rankle_slots = NULL;
}

static void *run_thread(void *given)
{
    struct Start start = *(struct Start *)given;
    struct Response reply;
    thread_channel = start.channel;
    await_reply(&reply);
    free(given);
    /* A rank that has all the threads that it may leaves this one to the host. */
    if ((thread_number = (int)reply.values[0]) < 0)
        close(thread_channel), thread_channel = 0;
    else
        pthread_setspecific(farewell, &farewell), watch(reply.values + 1);
    return start.body(start.argument);
}

REPLACE(int, pthread_create, pthread_t *thread, long attributes, void *(*body)(void *), void *argument)
{
    unsigned long site = (unsigned long)__builtin_return_address(0);
    _Bool is_known = rankle_rank.channel && (thread_channel || pthread_equal(pthread_self(), rankle_rank.main_thread));
    struct Start *start = is_known && !callback_depth ? malloc(sizeof *start) : NULL;
    if (!start)
        return (int)REAL(pthread_create)((long)thread, attributes, (long)body, (long)argument, 0, 0, 0);
    if (!has_threads)
        has_threads = 1, pthread_key_create(&farewell, end_thread);
    *start = (struct Start){body, argument, (int)report(Report_NewThread, site, NULL)};
    int error = (int)REAL(pthread_create)((long)thread, attributes, (long)run_thread, (long)start, 0, 0, 0);
    if (error)
        close(start->channel), free(start);
    else
        report(Report_ThreadStarted, site, NULL);
    return error;
}

/* The C library's own goes past the one above. Its result for a failure is thrd_error. */
REPLACE(int, thrd_create, pthread_t *thread, void *(*body)(void *), void *argument)
{
    return rankle_pthread_create(thread, 0, body, argument) ? 2 : 0;
}

/* The holder may be waiting for its turn. */
REPLACE(int, pthread_spin_lock, pthread_spinlock_t *lock)
{
    while (pthread_spin_trylock(lock))
        sched_yield();
    return 0;
}
