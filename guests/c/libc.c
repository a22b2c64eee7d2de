/* The C library reads the clock through the vDSO, where no filter sees it. These make the system call
 * instead. Each is the real thing outside rankle. */
#include <limits.h>
#include <netdb.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>

REPLACE(int, clock_gettime, clockid_t clock, struct timespec *now)
{
    return (int)syscall(SYS_clock_gettime, clock, now);
}

REPLACE(int, gettimeofday, struct timeval *now, struct timezone *zone)
{
    return (int)syscall(SYS_gettimeofday, now, zone);
}

REPLACE(int, timespec_get, struct timespec *now, int base)
{
    return rankle_clock_gettime(CLOCK_REALTIME, now) ? 0 : base;
}

REPLACE(time_t, time, time_t *copy)
{
    struct timespec now;
    rankle_clock_gettime(CLOCK_REALTIME, &now);
    return copy ? *copy = now.tv_sec : now.tv_sec;
}

/* It names temporary files by that clock too, and a program that prints such a name must repeat. */
static char *next_name(char *pattern)
{
    static long tries;
    size_t len = strlen(pattern);
    if (len >= 6)
        snprintf(pattern + len - 6, 7, "%06lx", (rankle_rank.number * 0x3d1 + tries++) & 0xffffff);
    return pattern;
}

REPLACE(int, mkstemp, char *pattern)
{
    int fd;
    while ((fd = open(next_name(pattern), O_RDWR | O_CREAT | O_EXCL, 0600)) < 0 && errno == EEXIST)
        continue;
    return fd;
}

REPLACE(int, mkstemp64, char *pattern)
{
    return rankle_mkstemp(pattern);
}

REPLACE(char *, mkdtemp, char *pattern)
{
    while (mkdir(next_name(pattern), 0700) != 0)
        if (errno != EEXIST)
            return NULL;
    return pattern;
}

/* The library's own ignores TMPDIR, which may be the only place where a rank can write. */
REPLACE(FILE *, tmpfile, void)
{
    const char *folders[] = {rankle_rank.channel ? getenv("TMPDIR") : NULL, P_tmpdir};
    char path[PATH_MAX];
    for (int i = 0, fd; i < 2; i++)
        if (folders[i] && snprintf(path, sizeof path, "%s/tmpfXXXXXX", folders[i]) < PATH_MAX &&
            (fd = rankle_mkstemp(path)) >= 0)
            return unlink(path), fdopen(fd, "w+");
    return NULL;
}

REPLACE(FILE *, tmpfile64, void)
{
    return rankle_tmpfile();
}

/* No name server knows the simulated nodes, and all of them are this host. */
REPLACE(struct hostent *, gethostbyname, const char *name)
{
    int end = 0;
    if (rankle_rank.channel)
        sscanf(name, "node%*u%n", &end);
    return gethostbyname2(end && !name[end] ? "127.0.0.1" : name, AF_INET);
}
