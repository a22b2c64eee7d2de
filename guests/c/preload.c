/* What is preloaded into a program of a real MPI library. A FORWARD for each function that rankle
 * observes or serves comes after this text, and so do libfabric's tables. */
#include <execinfo.h>
#include <poll.h>

/* Words past a function's last argument hold anything, and are not looked at. */
#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l, long m, long n
#define FORWARD_AS(symbol, name) \
    REPLACE(long, symbol, PARAMETERS) { return CALL(#name, a, b, c, d, e, f, g, h, i, j, k, l, m, n); }
#define FORWARD(name) FORWARD_AS(name, name)
#define SLOT(name) static long name(PARAMETERS) { return CALL(#name, a, b, c, d, e, f, g, h, i, j, k, l, m, n); }

/* Nothing can reach a queue until rankle has had a turn. So once one has been emptied, the next few reads
 * of it in the same MPI call are answered here. */
enum { LOCAL_POLLS = 3 };
static int has_polled;

static long cq_read(long queue, long entries, long count)
{
    static long emptied, polls_left;
    static unsigned long callbacks;
    has_polled = 1;
    if (queue == emptied && callbacks == rankle_rank.callbacks && polls_left-- > 0)
        return -EAGAIN;
    long read = CALL("fi_cq_read", queue, entries, count);
    emptied = read == -EAGAIN || (read > 0 && read < count) ? queue : 0;
    polls_left = LOCAL_POLLS, callbacks = rankle_rank.callbacks;
    return read;
}

/* MPICH asks about each of hundreds of atomics for every window, so the answers are a table here. */
#define ATOMIC_VALID(datatypes, ops, ...) \
    static int atomic_valid(void *ep, unsigned datatype, unsigned op, size_t *count) \
    { \
        static const size_t counts[datatypes][ops] = {__VA_ARGS__}; \
        (void)ep; \
        return datatype < datatypes && op < ops && (*count = counts[datatype][op]) ? 0 : -EOPNOTSUPP; \
    }

/* rankle answers with an error's number negated, as the kernel does. */
static long as_libc(long answer)
{
    return answer < 0 ? (errno = (int)-answer, -1) : answer;
}

/* Sockets. A real one that is never connected holds the number and the flags of each simulated one. */

static char is_simulated[1 << 16];
#define IS_SIMULATED(fd) ((unsigned)(fd) < sizeof is_simulated && is_simulated[(unsigned)(fd)])

static long settle(long fd, long answer)
{
    if (answer < 0 || (unsigned long)fd >= sizeof is_simulated)
        return syscall(SYS_close, fd), as_libc(answer < 0 ? answer : -EMFILE);
    is_simulated[fd] = 1;
    return fd;
}

static int is_in_open_mpi(void *address)
{
    Dl_info place;
    return dladdr(address, &place) && (strstr(place.dli_fname, "/libopen-pal") || strstr(place.dli_fname, "/mca_"));
}

REPLACE(long, socket, int domain, int type, int protocol)
{
    int flags = type & (SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (!rankle_rank.channel || domain == AF_UNIX || type - flags != SOCK_STREAM || !is_in_open_mpi(__builtin_return_address(0)))
        return syscall(SYS_socket, domain, type, protocol);
    long fd = syscall(SYS_socket, AF_UNIX, type, 0);
    return fd < 0 ? fd : settle(fd, CALL("socket", fd, domain));
}

/* A call on a simulated socket is made again for as long as it would have blocked. */
#define ON_SOCKET(fd, name, ...) ({ \
    long answer; \
    while ((answer = CALL(name, fd, __VA_ARGS__)) == -EAGAIN && !(fcntl((int)fd, F_GETFL) & O_NONBLOCK)) \
        continue; \
    answer; })
#define SOCKET_CALL_AS(symbol, name) REPLACE(long, symbol, long fd, long b, long c, long d, long e) \
    { return IS_SIMULATED(fd) ? as_libc(ON_SOCKET(fd, #name, b, c, d, e)) : REAL(symbol)(fd, b, c, d, e, 0, 0); }
#define SOCKET_CALL(name) SOCKET_CALL_AS(name, name)

SOCKET_CALL(bind) SOCKET_CALL(listen) SOCKET_CALL(connect) SOCKET_CALL(shutdown)
SOCKET_CALL(getsockname) SOCKET_CALL(getpeername) SOCKET_CALL(getsockopt) SOCKET_CALL(setsockopt)
SOCKET_CALL(read) SOCKET_CALL(readv) SOCKET_CALL(recv) SOCKET_CALL(recvmsg) SOCKET_CALL_AS(__read_chk, read)
SOCKET_CALL(write) SOCKET_CALL(writev) SOCKET_CALL(send) SOCKET_CALL(sendmsg)

REPLACE(long, accept, long listener, long address, long len)
{
    if (!IS_SIMULATED(listener))
        return REAL(accept)(listener, address, len, 0, 0, 0, 0);
    long fd = syscall(SYS_socket, AF_UNIX, SOCK_STREAM, 0);
    return fd < 0 ? fd : settle(fd, ON_SOCKET(listener, "accept", fd, address, len));
}

REPLACE(long, close, int fd)
{
    if (IS_SIMULATED(fd) && rankle_rank.channel)
        is_simulated[fd] = 0, CALL("close", fd);
    return fd == PMI_FD ? 0 : REAL(close)(fd, 0, 0, 0, 0, 0, 0);
}

REPLACE(long, poll, struct pollfd *fds, nfds_t count, int timeout)
{
    int any = 0;
    for (nfds_t i = 0; i < count; i++)
        any |= IS_SIMULATED(fds[i].fd);
    has_polled |= any;
    long ready = REAL(poll)((long)fds, (long)count, any ? 0 : timeout, 0, 0, 0, 0);
    return any && (int)ready >= 0 ? CALL("poll", (long)fds, (long)count, timeout) : ready;
}

/* The rest of the C library is the real thing, but inside an MPI call. */

REPLACE(long, sched_yield, void)
{
    /* A progress loop that has polled in this round has said enough. */
    int was_needless = has_polled;
    has_polled = 0;
    return !callback_depth ? syscall(SYS_sched_yield) : was_needless ? 0 : CALL("sched_yield");
}

REPLACE(long, usleep, unsigned microseconds)
{
    return callback_depth ? CALL("usleep", microseconds) : REAL(usleep)(microseconds, 0, 0, 0, 0, 0, 0);
}

/* Unloading components is most of the cost of MPI_Finalize, and the process is about to end. */
REPLACE(long, dlclose, long handle)
{
    return callback_depth ? 0 : REAL(dlclose)(handle, 0, 0, 0, 0, 0, 0);
}

enum { NEVER_STARTED = 1 };

REPLACE(long, pthread_create, pthread_t *thread, long attributes, long body, long argument)
{
    if (callback_depth && !CALL("pthread_create"))
        return *thread = NEVER_STARTED, 0;
    return REAL(pthread_create)((long)thread, attributes, body, argument, 0, 0, 0);
}

REPLACE(long, pthread_join, long thread, long result)
{
    return thread == NEVER_STARTED ? 0 : REAL(pthread_join)(thread, result, 0, 0, 0, 0, 0);
}

/* It takes the place of Open MPI's reading of the cycle counter. */
unsigned long rankle_cycles(void)
{
    static unsigned long cycles;
    return cycles += 10000;
}

/* Starting. */

/* A script or `env` has this preloaded too, and only passes it on. */
__attribute__((constructor)) static void start(void)
{
    static long scratch[SCRATCH_BYTES / sizeof(long)];
    const char *preloaded = getenv("LD_PRELOAD");

    if (!preloaded || !dlsym(RTLD_DEFAULT, "PMPI_Init"))
        return;
    strchr(preloaded, ':') ? setenv("LD_PRELOAD", strchr(preloaded, ':') + 1, 1) : unsetenv("LD_PRELOAD");
    /* The first use loads the unwinder. Later, that would make a traced run differ from others. */
    backtrace((void **)scratch, 1);
    is_simulated[PMI_FD] = 1;
    join_simulation((struct Request){.arguments = {
        [Helper_Scratch] = (long)scratch,
        [Helper_LookUp] = (long)dlsym,
    }});
}

/* A program of a real mpicc is not instrumented. */
static void describe_call(struct Request *request) { (void)request; }
static void watch(const long *bounds) { (void)bounds; }
static void before_main(char **argv) { (void)argv; }
