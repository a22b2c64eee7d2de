/* The parts of the C library that would tie a run to the host: time, identity and files. Each is weak,
 * so a program's own definition wins, and each is the real thing outside rankle. */
#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>

/* Defines `name` under another C name, so that the system's own declaration of it does not matter. */
#define REPLACE(type, name, ...) \
    type rankle_##name(__VA_ARGS__) __asm__(#name) __attribute__((weak)); \
    type rankle_##name(__VA_ARGS__)

#define PS_PER_NS 1000L
#define NS_PER_S 1000000000L
#define START_OF_2020 1577836800L

/* Other threads run when the host pleases, so they keep the host's time. */
static int has_simulated_time(void)
{
    return rankle_rank.channel && syscall(SYS_gettid) == real_pid();
}

REPLACE(int, clock_gettime, clockid_t clock, struct timespec *now)
{
    if (!has_simulated_time())
        return (int)syscall(SYS_clock_gettime, clock, now);
    long ns = CALL("clock", 0) / PS_PER_NS;
    int is_calendar = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
    *now = (struct timespec){ns / NS_PER_S + (is_calendar ? START_OF_2020 : 0), ns % NS_PER_S};
    return 0;
}

REPLACE(int, timespec_get, struct timespec *now, int base)
{
    return rankle_clock_gettime(CLOCK_REALTIME, now) ? 0 : base;
}

REPLACE(int, gettimeofday, struct timeval *now, struct timezone *zone)
{
    struct timespec exact;
    rankle_clock_gettime(CLOCK_REALTIME, &exact);
    if (now)
        *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    if (zone)
        *zone = (struct timezone){0, 0};
    return 0;
}

REPLACE(time_t, time, time_t *copy)
{
    struct timespec now;
    rankle_clock_gettime(CLOCK_REALTIME, &now);
    return copy ? *copy = now.tv_sec : now.tv_sec;
}

REPLACE(clock_t, clock, void)
{
    struct timespec used;
    rankle_clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * CLOCKS_PER_SEC + used.tv_nsec / (NS_PER_S / CLOCKS_PER_SEC);
}

REPLACE(int, clock_nanosleep, clockid_t clock, int flags, const struct timespec *until, struct timespec *left)
{
    struct timespec from = {0, 0};
    if (!has_simulated_time())
        return syscall(SYS_clock_nanosleep, clock, flags, until, left) ? errno : 0;
    if (flags & TIMER_ABSTIME)
        rankle_clock_gettime(clock, &from);
    CALL("sleep", until->tv_sec - from.tv_sec, until->tv_nsec - from.tv_nsec);
    return 0;
}

REPLACE(int, nanosleep, const struct timespec *duration, struct timespec *left)
{
    return rankle_clock_nanosleep(CLOCK_MONOTONIC, 0, duration, left) ? -1 : 0;
}

REPLACE(int, usleep, useconds_t us)
{
    return rankle_nanosleep(&(struct timespec){us / 1000000, us % 1000000 * 1000L}, NULL);
}

REPLACE(unsigned, sleep, unsigned seconds)
{
    struct timespec left = {0, 0};
    rankle_nanosleep(&(struct timespec){seconds, 0}, &left);
    return (unsigned)left.tv_sec;
}

REPLACE(pid_t, getpid, void)
{
    return (pid_t)(rankle_rank.channel ? rankle_rank.pid : real_pid());
}

REPLACE(int, kill, pid_t pid, int number)
{
    return (int)syscall(SYS_kill, pid == rankle_getpid() ? real_pid() : pid, number);
}

REPLACE(int, gethostname, char *name, size_t size)
{
    struct { char system[65], node[65], rest[4 * 65]; } host;
    if (rankle_rank.channel)
        snprintf(name, size, "node%ld", rankle_rank.node);
    else if (syscall(SYS_uname, &host) == 0)
        snprintf(name, size, "%s", host.node);
    return 0;
}

/* In a search, rankle gives each schedule its own copy of any file that it changes. */

enum intent { READ, LIST, UPDATE, DISCARD, MOVE };

static const char *own_path(const char *path, enum intent intent, char *copy)
{
    int is_private = rankle_rank.channel && rankle_rank.has_private_files;
    return is_private && CALL("path", (long)path, intent, (long)copy) ? copy : path;
}

#define OWN(path, intent) own_path(path, intent, alloca(PATH_MAX))

static int open_own(const char *path, int flags, mode_t mode)
{
    int writes = (flags & O_ACCMODE) != O_RDONLY || flags & O_CREAT;
    return openat(AT_FDCWD, OWN(path, flags & O_TRUNC ? DISCARD : writes ? UPDATE : READ), flags, mode);
}

REPLACE(int, open, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return open_own(path, flags, mode);
}

REPLACE(int, creat, const char *path, mode_t mode)
{
    return open_own(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}

REPLACE(FILE *, fopen, const char *path, const char *mode)
{
    int flags = mode[0] == 'w' ? O_CREAT | O_TRUNC : mode[0] == 'a' ? O_CREAT | O_APPEND : 0;
    flags |= strchr(mode, '+') ? O_RDWR : mode[0] == 'r' ? O_RDONLY : O_WRONLY;
    flags |= (strchr(mode, 'x') ? O_EXCL : 0) | (strchr(mode, 'e') ? O_CLOEXEC : 0);
    int fd = open_own(path, flags, 0666);
    if (fd >= 0 && mode[0] == 'a' && !strchr(mode, '+'))
        lseek(fd, 0, SEEK_END);
    return fd < 0 ? NULL : fdopen(fd, mode);
}

REPLACE(FILE *, freopen, const char *path, const char *mode, FILE *stream)
{
    return freopen64(path ? OWN(path, mode[0] == 'r' && !strchr(mode, '+') ? READ : UPDATE) : NULL, mode, stream);
}

REPLACE(DIR *, opendir, const char *path)
{
    int fd = openat(AT_FDCWD, OWN(path, LIST), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? NULL : fdopendir(fd);
}

REPLACE(int, stat, const char *path, struct stat *facts)
{
    return fstatat(AT_FDCWD, OWN(path, READ), facts, 0);
}

REPLACE(int, lstat, const char *path, struct stat *facts)
{
    return fstatat(AT_FDCWD, OWN(path, READ), facts, AT_SYMLINK_NOFOLLOW);
}

REPLACE(int, access, const char *path, int mode)
{
    return faccessat(AT_FDCWD, OWN(path, READ), mode, 0);
}

REPLACE(int, chdir, const char *path)
{
    return (int)syscall(SYS_chdir, OWN(path, READ));
}

REPLACE(int, truncate, const char *path, off_t size)
{
    return (int)syscall(SYS_truncate, OWN(path, UPDATE), size);
}

REPLACE(int, mkdir, const char *path, mode_t mode)
{
    return mkdirat(AT_FDCWD, OWN(path, UPDATE), mode);
}

REPLACE(int, rmdir, const char *path)
{
    return unlinkat(AT_FDCWD, OWN(path, MOVE), AT_REMOVEDIR);
}

REPLACE(int, unlink, const char *path)
{
    return unlinkat(AT_FDCWD, OWN(path, MOVE), 0);
}

REPLACE(int, remove, const char *path)
{
    return rankle_unlink(path) == 0 ? 0 : errno == EISDIR ? rankle_rmdir(path) : -1;
}

REPLACE(int, rename, const char *old_path, const char *new_path)
{
    return renameat(AT_FDCWD, OWN(old_path, MOVE), AT_FDCWD, OWN(new_path, MOVE));
}

/* The library's own would pick the name at random. */
static char *next_name(char *pattern)
{
    static long tries;
    size_t len = strlen(pattern);
    if (len >= 6)
        snprintf(pattern + len - 6, 7, "%06lx", (rankle_getpid() * 0x3d1 + tries++) & 0xffffff);
    return pattern;
}

REPLACE(int, mkstemp, char *pattern)
{
    int fd;
    while ((fd = open_own(next_name(pattern), O_RDWR | O_CREAT | O_EXCL, 0600)) < 0 && errno == EEXIST)
        continue;
    return fd;
}

REPLACE(char *, mkdtemp, char *pattern)
{
    while (rankle_mkdir(next_name(pattern), 0700) != 0)
        if (errno != EEXIST)
            return NULL;
    return pattern;
}

#define LARGE_FILE_NAME(name) \
    __typeof__(rankle_##name) rankle_##name##64 __asm__(#name "64") __attribute__((weak, alias(#name)));

LARGE_FILE_NAME(open)
LARGE_FILE_NAME(creat)
LARGE_FILE_NAME(fopen)
LARGE_FILE_NAME(stat)
LARGE_FILE_NAME(lstat)
LARGE_FILE_NAME(truncate)
LARGE_FILE_NAME(mkstemp)
