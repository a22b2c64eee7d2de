/* The rank's end of the channel to rankle. It marshals calls, and knows nothing of MPI.
 *
 * Before any of the program's code runs, the process becomes a template that forks a rank on request.
 * A rank sends each call and blocks for the reply, so only one runs at a time. The other end is
 * models/src/c/channel.rs. `rankle cc` appends libc.c and the MPI stubs to this file. */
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
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mpi.h"

struct request {
    char function[40];
    long site;    /* The address that the call returns to. */
    long scratch; /* Room for what a callback takes by pointer. */
    long arguments[13];
};

struct reply {
    long callback; /* A function to call with the values, or 0 to return the first. */
    long values[6];
};

enum order { FORK, AWAIT_ONE, AWAIT_ALL };

/* It is not static, so that a shared library with its own copy of this file has the same one. */
struct rankle_rank {
    int channel; /* 0 outside rankle. */
    long pid, node, has_private_files;
    pthread_mutex_t turn;
} rankle_rank = {.turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

/* rankle looks for this in a program's file. It is also the template's first word. */
static const char MARK[] = "rankle MPI shim, protocol 1";

static long real_pid(void)
{
    return syscall(SYS_getpid);
}

/* rankle is gone if either of these fails. */
static void send_request(int to, const struct request *request)
{
    while (send(to, request, sizeof *request, MSG_NOSIGNAL) != sizeof *request)
        if (errno != EINTR)
            syscall(SYS_kill, 0, SIGKILL);
}

static void await_reply(struct reply *reply)
{
    long got;
    while ((got = recv(rankle_rank.channel, reply, sizeof *reply, MSG_WAITALL)) != sizeof *reply)
        if (got >= 0 || errno != EINTR)
            syscall(SYS_kill, 0, SIGKILL);
}

static long call(struct request request)
{
    long scratch[4] = {0};
    int saved_errno = errno;
    struct reply reply;

    if (!rankle_rank.channel) {
        fprintf(stderr, "%s was built by `rankle cc`, and only rankle's ranks can call %s. Try:\n"
                        "    rankle run -n 2 -- %s\n",
                program_invocation_name, request.function, program_invocation_name);
        exit(2);
    }
    pthread_mutex_lock(&rankle_rank.turn);
    request.scratch = (long)scratch;
    for (;;) {
        send_request(rankle_rank.channel, &request);
        await_reply(&reply);
        if (!reply.callback)
            break;
        long *v = reply.values;
        long (*callback)(long, long, long, long, long, long) = (void *)reply.callback;
        request = (struct request){"return", 0, 0, {callback(v[0], v[1], v[2], v[3], v[4], v[5])}};
    }
    pthread_mutex_unlock(&rankle_rank.turn);
    errno = saved_errno;
    return reply.values[0];
}

#define CALL(name, ...) call((struct request){name, (long)__builtin_return_address(0), 0, {__VA_ARGS__}})

/* What rankle calls back for. */

static void *allocate(size_t size)
{
    return calloc(size ? size : 1, 1);
}

static void *map_segment(long pid, long fd, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/fd/%ld", pid, fd);
    int file = openat(AT_FDCWD, path, O_RDWR);
    void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return base == MAP_FAILED ? NULL : base;
}

static void flush_output(void)
{
    fflush(NULL);
}

/* The template. */

static void leave_simulation(void)
{
    close(rankle_rank.channel);
    rankle_rank.channel = 0;
}

static void become_rank(int channel, long template)
{
    struct reply reply;

    signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != template)
        _exit(1);
    /* A rank that is woken then waits for rankle to block, which saves a switch. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    rankle_rank.channel = channel;
    send_request(channel, &(struct request){"start", 0, 0, {real_pid()}});
    await_reply(&reply);
    rankle_rank.pid = reply.values[0];
    rankle_rank.node = reply.values[1];
    rankle_rank.has_private_files = reply.values[2];
    pthread_atfork(NULL, NULL, leave_simulation);
}

/* The template leads a process group, which holds the ranks and whatever they have started. */
static void end_everything(int unused)
{
    (void)unused;
    syscall(SYS_kill, 0, SIGKILL);
}

/* Returns the descriptor that came with the order, if one did. */
static int await_order(int control, long order[2])
{
    union { struct cmsghdr header; char bytes[CMSG_SPACE(sizeof(int))]; } rights = {0};
    struct iovec data = {order, 2 * sizeof *order};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
    int fd;

    if (recvmsg(control, &message, MSG_WAITALL | MSG_CMSG_CLOEXEC) != (long)data.iov_len)
        end_everything(0);
    memcpy(&fd, CMSG_DATA(&rights.header), sizeof fd);
    return fd;
}

static int note_load_address(struct dl_phdr_info *program, size_t size, void *address)
{
    (void)size;
    *(long *)address = (long)program->dlpi_addr;
    return 1;
}

/* Under rankle, it returns only in a rank. The template's channel comes as standard input. */
__attribute__((constructor(101))) static void serve_as_template(void)
{
    if (!getenv("RANKLE_TEMPLATE"))
        return;
    unsetenv("RANKLE_TEMPLATE");
    signal(SIGTERM, end_everything);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    int control = dup(STDIN_FILENO);
    close(STDIN_FILENO);
    openat(AT_FDCWD, "/dev/null", O_RDONLY);
    setvbuf(stdout, NULL, _IOLBF, 0);

    struct request hello = {"", 0, 0, {(long)allocate, (long)free, (long)map_segment, (long)munmap, (long)flush_output}};
    strcpy(hello.function, MARK);
    dl_iterate_phdr(note_load_address, &hello.site);
    send_request(control, &hello);

    for (long template = real_pid(), order[2];;) {
        int channel = await_order(control, order), status = 0;
        if (order[0] == FORK) {
            if (fork() == 0) {
                close(control);
                become_rank(channel, template);
                return;
            }
            close(channel);
            continue;
        }
        if (order[0] == AWAIT_ONE)
            waitpid((pid_t)order[1], &status, 0);
        while (order[0] == AWAIT_ALL && wait(NULL) > 0)
            continue;
        send_request(control, &(struct request){"ended", 0, 0, {status}});
    }
}

/* Starts main at a page boundary. Which variables share a page matters to dynamic windows and to
 * registration, and must not depend on address randomisation or on the size of the environment. */
int __real_main(int argc, char **argv, char **environment) __attribute__((weak));

__attribute__((visibility("hidden"))) int __wrap_main(int argc, char **argv, char **environment)
{
    volatile char *padding = alloca(16 + (unsigned long)__builtin_frame_address(0) % 4096);
    padding[0] = 0;
    return __real_main(argc, argv, environment) + padding[0];
}
