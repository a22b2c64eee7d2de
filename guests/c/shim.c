/* The rank's end of the channel to rankle. It marshals calls, and gives them no meaning.
 *
 * Before any of the program's code runs, the process greets rankle. It then becomes a template that
 * forks a rank on request or, if a script has started it, is the rank. A rank sends each call and blocks
 * for the reply, so only one runs at a time. The messages and MARK come before this text, from
 * guests/src/process/wire.rs. */
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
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
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    int channel; /* 0 outside rankle. */
    long number;
    unsigned long callbacks;
    /* All its shared windows lie between these. */
    unsigned long shared_start, shared_end;
    pthread_t main_thread;
    pthread_mutex_t turn;
    /* These two are for the thread that has the turn. There may be no mailbox. */
    struct Slots *mailbox;
    struct Letter letter;
} rankle_rank = {.turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* How many of rankle's callbacks this thread is in. */
static THREAD_LOCAL int callback_depth;

/* A thread that takes turns under the schedule has a channel of its own for replies. */
static THREAD_LOCAL int thread_channel;
#define REPLIES (thread_channel ? thread_channel : rankle_rank.channel)

/* Defines `name` under another C name, so that the system's own declaration of it does not matter. It
 * is weak, so a program's own definition wins. */
#define REPLACE(type, name, ...) \
    type rankle_##name(__VA_ARGS__) __asm__(#name) __attribute__((weak)); \
    type rankle_##name(__VA_ARGS__)

typedef long (*Function)(long, long, long, long, long, long, long);
#define REAL(name) ({ static Function real; real ? real : (real = (Function)dlsym(RTLD_NEXT, #name)); })

/* rankle is gone if any of these three fails. */
static void send_request(int to, const struct Request *request)
{
    long len = request->frame ? sizeof(struct Letter) : sizeof *request;
    while (send(to, request, (size_t)len, MSG_NOSIGNAL) != len)
        if (errno != EINTR)
            _exit(1);
}

static void await_reply(struct Response *reply)
{
    long got;
    while ((got = recv(REPLIES, reply, sizeof *reply, 0)) != sizeof *reply)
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

/* Hand-overs, as guests/src/process/mailbox.rs describes them. */

static _Bool change(unsigned long *state, unsigned long from, unsigned long to)
{
    return __atomic_compare_exchange_n(state, &from, to, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

static void hand_over(const struct Letter *letter, struct Response *reply)
{
    struct Slots *slots = rankle_rank.mailbox;
    unsigned long open = 2 * (unsigned long)rankle_rank.number + 2, full = open + 1;

    _Bool is_awaited = slots && __atomic_load_n(&slots->request_state, __ATOMIC_SEQ_CST) == open;
    if (is_awaited)
        slots->letter = *letter;
    if (!is_awaited || !change(&slots->request_state, open, full)) {
        send_request(rankle_rank.channel, &letter->request);
    } else if (change(&slots->response_state, 0, open)) {
        syscall(SYS_sched_yield, OWN_YIELD);
        if (!change(&slots->response_state, open, 0)) {
            *reply = slots->response;
            change(&slots->response_state, full, 0);
            return;
        }
    }
    await_reply(reply);
}

static __attribute__((noinline)) void exchange(struct Request *request, struct Response *reply)
{
    struct Letter *letter = &rankle_rank.letter;
    char *frame = (char *)request->frame;

    if (thread_channel) {
        send_request(rankle_rank.channel, request);
        await_reply(reply);
        return;
    }
    letter->request = *request;
    if (frame)
        memcpy(letter->frame, frame, sizeof letter->frame);
    hand_over(letter, reply);
    for (unsigned char *at = (unsigned char *)reply->results, *end = at + reply->results_len; at < end; at += 3 + at[2])
        memcpy((char *)reply->frame + at[0] + 256 * at[1], at + 3, at[2]);
    memset(reply->results, 0, sizeof reply->results), reply->frame = reply->results_len = 0;
}

/* Which way an exchange went depends on the host, so it may leave no trace in the stack or the registers. */
#if __has_attribute(zero_call_used_regs)
__attribute__((zero_call_used_regs("all")))
#endif
static __attribute__((noinline)) void wipe(void)
{
    char stack[1024];
    explicit_bzero(stack, sizeof stack);
}

/* `rankle replay --debug` has a breakpoint here. */
__attribute__((noinline)) void rankle_stop(void)
{
    __asm__ volatile("");
}

/* The library that has this text defines these. The first two follow the program's loads and stores. */
static void describe_call(struct Request *request);
static void watch(const long *bounds);
static void before_main(char **argv);

static long call(struct Request request)
{
    /* With every register on the stack, rankle can tell whether a loop has come back to the same state. */
    __builtin_unwind_init();
    long scratch[SCRATCH_WORDS] = {0};
    int saved_errno = errno;
    struct Response reply;

    if (!rankle_rank.channel) {
        fprintf(stderr, "%s has rankle's MPI, and only rankle's ranks can call %s. Try:\n"
                        "    rankle run -n 2 -- %s\n",
                program_invocation_name, request.name, program_invocation_name);
        exit(2);
    }
    if (!thread_channel)
        pthread_mutex_lock(&rankle_rank.turn);
    request.scratch = (long)scratch;
    for (;;) {
        describe_call(&request);
        exchange(&request, &reply);
        wipe();
        if (reply.stops)
            rankle_stop();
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
    if (!thread_channel)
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

static long take_file(void)
{
    char unused;
    int file[2];
    await_message(REPLIES, &unused, 1, file);
    return file[0];
}

static void *map_file(size_t size)
{
    int file = (int)take_file();
    void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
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

static long system_call(long number, long a, long b, long c, long d)
{
    long result = syscall(number, a, b, c, d);
    return result < 0 ? -errno : result;
}

/* Starting. */

/* The number is the same everywhere, and older headers lack it. */
enum { CLONE3 = 435 };

static void leave_simulation(void)
{
    if (rankle_rank.channel)
        close(rankle_rank.channel);
    rankle_rank.channel = thread_channel = 0;
}

/* This starts nothing, but rankle's filter stops it, as it does not stop a fork. */
static void announce_fork(void)
{
    int saved_errno = errno;
    syscall(CLONE3, NULL, 0);
    errno = saved_errno;
}

static void admit_debugger(void)
{
    const char *tracer = getenv("RANKLE_TRACER");
    if (tracer)
        prctl(PR_SET_PTRACER, atol(tracer));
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
            admit_debugger();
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

/* It skips the handlers of fork, which would make a copy differ from its original. */
pid_t _Fork(void) __attribute__((weak));

/* Leaves a copy of this rank as a template. The ranks that are forked from that return here too. */
static void take_snapshot(void)
{
    int control = (int)take_file(), channel = rankle_rank.channel;
    pid_t (*copy)(void) = _Fork ? _Fork : fork;
    struct Response reply;

    if (copy() != 0) {
        close(control);
        return;
    }
    close(channel);
    send_request(control, &(struct Request){.name = "start", .arguments = {getpid()}});
    rankle_rank.channel = serve_as_template(control, copy);
    rankle_rank.turn = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_lock(&rankle_rank.turn);
    await_reply(&reply);
}

static int note_load_address(struct dl_phdr_info *program, size_t size, void *address)
{
    (void)size;
    *(unsigned long *)address = program->dlpi_addr;
    return 1;
}

static void open_mailbox(int channel)
{
    char unused;
    int file[2];
    await_message(channel, &unused, 1, file);
    if (!file[0])
        return;
    void *slots = mmap(NULL, sizeof(struct Slots), PROT_READ | PROT_WRITE, MAP_SHARED, file[0], 0);
    rankle_rank.mailbox = slots == MAP_FAILED ? NULL : slots;
    close(file[0]);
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
    hello.arguments[Helper_TakeFile] = (long)take_file;
    hello.arguments[Helper_SystemCall] = (long)system_call;
    hello.arguments[Helper_TakeSnapshot] = (long)take_snapshot;
    strcpy(hello.name, MARK);
    dl_iterate_phdr(note_load_address, &hello.site);
    admit_debugger();
    send_request(channel, &hello);
    open_mailbox(channel);
    become_rank(template ? serve_as_template(channel, fork) : channel);
}

typedef int (*Main)(int, char **, char **);
static Main program_main;

/* Starts main at a page boundary. Which variables share a page matters to dynamic windows and to
 * registration, and must not depend on address randomisation or on the size of the environment. */
static int aligned_main(int argc, char **argv, char **environment)
{
    volatile char *padding = alloca(16 + (unsigned long)__builtin_frame_address(0) % 4096);
    padding[0] = 0;
    return program_main(argc, argv, environment) + padding[0];
}

REPLACE(long, __libc_start_main, Main main, long argc, char **argv, long d, long e, long f, long g)
{
    program_main = main;
    before_main(argv);
    return REAL(__libc_start_main)((long)aligned_main, argc, (long)argv, d, e, f, g);
}
