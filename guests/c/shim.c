/* The rank's end of the channel to rankle. It marshals calls, and gives them no meaning.
 *
 * Before any of the program's code runs, the process greets rankle. It then becomes a template that
 * forks a rank on request or, if a script has started it, is the rank. A rank sends each call and blocks
 * for the reply, so only one runs at a time. The messages and MARK come before this text, from
 * guests/src/process/wire.rs. */
#define _GNU_SOURCE
#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* It is not static, so that a shared library with its own copy of this file has the same one. */
struct rankle_rank {
    int channel; /* 0 outside rankle. */
    long number;
    unsigned long callbacks;
    /* All its shared windows lie between these. */
    unsigned long shared_start, shared_end;
    pthread_t main_thread;
    pthread_mutex_t turn;
} rankle_rank = {.turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

/* How many of rankle's callbacks this thread is in. */
static __thread int callback_depth;

/* rankle is gone if any of these three fails. */
static void send_request(int to, const struct Request *request)
{
    while (send(to, request, sizeof *request, MSG_NOSIGNAL) != sizeof *request)
        if (errno != EINTR)
            _exit(1);
}

static void await_reply(struct Response *reply)
{
    long got;
    while ((got = recv(rankle_rank.channel, reply, sizeof *reply, 0)) != sizeof *reply)
        if (got >= 0 || errno != EINTR)
            _exit(1);
}

/* Of the two descriptors, any that did not come with the message is 0. */
static void await_message(int from, void *into, size_t size, int descriptors[2])
{
    union { struct cmsghdr header; char bytes[CMSG_SPACE(2 * sizeof(int))]; } rights = {0};
    struct iovec data = {into, size};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
    long got;

    while ((got = recvmsg(from, &message, MSG_CMSG_CLOEXEC)) <= 0)
        if (got == 0 || errno != EINTR)
            _exit(1);
    memcpy(descriptors, CMSG_DATA(&rights.header), 2 * sizeof(int));
}

/* These follow the program's loads and stores, if anything does. */
static void hand_over_accesses(struct Request *request);
static void watch(const long *bounds);

static long call(struct Request request)
{
    /* With every register on the stack, rankle can tell whether a loop has come back to the same state. */
    __builtin_unwind_init();
    long scratch[4] = {0};
    int saved_errno = errno;
    struct Response reply;

    if (!rankle_rank.channel) {
        fprintf(stderr, "%s was built by `rankle cc`, and only rankle's ranks can call %s. Try:\n"
                        "    rankle run -n 2 -- %s\n",
                program_invocation_name, request.name, program_invocation_name);
        exit(2);
    }
    pthread_mutex_lock(&rankle_rank.turn);
    request.scratch = (long)scratch;
    for (;;) {
        hand_over_accesses(&request);
        send_request(rankle_rank.channel, &request);
        await_reply(&reply);
        if (!reply.callback)
            break;
        typedef long (*Callback)(long, long, long, long, long, long, long, long, long, long, long, long, long);
        long *v = reply.values;
        rankle_rank.callbacks += !callback_depth++;
        long result = ((Callback)reply.callback)(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8], v[9], v[10], v[11], v[12]);
        callback_depth--;
        request = (struct Request){.name = "return", .arguments = {result}};
    }
    watch(reply.values + 1);
    pthread_mutex_unlock(&rankle_rank.turn);
    errno = saved_errno;
    return reply.values[0];
}

#define CALL(function, ...) \
    call((struct Request){.name = function, .site = (unsigned long)__builtin_return_address(0), .arguments = {__VA_ARGS__}})

/* What rankle calls back for. */

static void *allocate(size_t size)
{
    return calloc(size ? size : 1, 1);
}

static void *map_file(size_t size)
{
    char unused;
    int file[2];
    await_message(rankle_rank.channel, &unused, 1, file);
    void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file[0], 0);
    close(file[0]);
    if (base == MAP_FAILED)
        return NULL;
    if (!rankle_rank.shared_end || (unsigned long)base < rankle_rank.shared_start)
        rankle_rank.shared_start = (unsigned long)base;
    if ((unsigned long)base + size > rankle_rank.shared_end)
        rankle_rank.shared_end = (unsigned long)base + size;
    return base;
}

static void flush_output(void)
{
    fflush(NULL);
}

/* Starting. */

/* The number is the same everywhere, and older headers lack it. */
enum { CLONE3 = 435 };

static void leave_simulation(void)
{
    if (rankle_rank.channel)
        close(rankle_rank.channel);
    rankle_rank.channel = 0;
}

/* This starts nothing, but rankle's filter stops it, as it does not stop a fork. */
static void announce_fork(void)
{
    int saved_errno = errno;
    syscall(CLONE3, NULL, 0);
    errno = saved_errno;
}

/* Returns at the rank's first turn. */
static void become_rank(int channel)
{
    struct Response reply;

    /* A rank that is woken then waits for rankle to block, which saves a switch. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    rankle_rank.channel = channel;
    rankle_rank.main_thread = pthread_self();
    await_reply(&reply);
    rankle_rank.number = reply.values[0];
    pthread_atfork(announce_fork, NULL, leave_simulation);
}

/* Returns the channel of a new rank, in that rank. */
static int serve_as_template(int control, pid_t (*copy)(void))
{
    /* A rank's environment points into it. */
    static struct Order order;

    for (int descriptors[2], status = 0;;) {
        await_message(control, &order, sizeof order, descriptors);
        if (order.kind == OrderKind_Fork && copy() == 0) {
            close(control);
            if (descriptors[1])
                dup2(descriptors[1], STDIN_FILENO), close(descriptors[1]);
            /* The template's own folder may be one that an earlier run has changed. */
            status = chdir(order.text) ? errno : 0;
            for (char *text = order.text; *(text += strlen(text) + 1);)
                putenv(text);
            send_request(descriptors[0], &(struct Request){.name = "start", .arguments = {getpid(), status}});
            return descriptors[0];
        }
        for (int i = 0; i < 2 && descriptors[i]; i++)
            close(descriptors[i]);
        if (order.kind == OrderKind_AwaitOne)
            waitpid((pid_t)order.pid, &status, 0);
        while (order.kind == OrderKind_AwaitAll && wait(NULL) > 0)
            continue;
        if (order.kind != OrderKind_Fork)
            send_request(control, &(struct Request){.name = "ended", .arguments = {status}});
    }
}

static int note_load_address(struct dl_phdr_info *program, size_t size, void *address)
{
    (void)size;
    *(unsigned long *)address = program->dlpi_addr;
    return 1;
}

/* Under rankle, it returns only in a rank. */
static void join_simulation(struct Request hello)
{
    const char *template = getenv("RANKLE_TEMPLATE"), *number = template ? template : getenv("RANKLE_CHANNEL");
    if (!number)
        return;
    int channel = atoi(number);
    unsetenv("RANKLE_TEMPLATE");
    unsetenv("RANKLE_CHANNEL");
    if (fcntl(channel, F_SETFD, FD_CLOEXEC) != 0)
        return;
    setvbuf(stdout, NULL, _IOLBF, 0);

    hello.arguments[Helper_Allocate] = (long)allocate;
    hello.arguments[Helper_Free] = (long)free;
    hello.arguments[Helper_MapFile] = (long)map_file;
    hello.arguments[Helper_Unmap] = (long)munmap;
    hello.arguments[Helper_FlushOutput] = (long)flush_output;
    strcpy(hello.name, MARK);
    dl_iterate_phdr(note_load_address, &hello.site);
    send_request(channel, &hello);
    become_rank(template ? serve_as_template(channel, fork) : channel);
}

typedef int (*Main)(int, char **, char **);

/* Starts main at a page boundary. Which variables share a page matters to dynamic windows and to
 * registration, and must not depend on address randomisation or on the size of the environment. */
static int run_aligned(Main program, int argc, char **argv, char **environment)
{
    volatile char *padding = alloca(16 + (unsigned long)__builtin_frame_address(0) % 4096);
    padding[0] = 0;
    return program(argc, argv, environment) + padding[0];
}
