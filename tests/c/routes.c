/* Changes, renames and deletes the files of a folder by every route, and checks that it sees each change.
 * The folder is the first argument. It holds `kept/inner/data`, and files `0` to `15`, each with "real".
 * With a second argument, the run then fails. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <ftw.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(claim) \
    do { if (!(claim)) { perror(#claim); exit(3); } } while (0)

int __open_2(const char *path, int flags);

static int holds(const char *path, const char *text)
{
    char found[16] = "";
    int file = open(path, O_RDONLY);
    return file >= 0 && read(file, found, sizeof found - 1) >= 0 && close(file) == 0 && strcmp(found, text) == 0;
}

static int is_gone(const char *path)
{
    return access(path, F_OK) != 0;
}

static int overwrite(int file)
{
    return file >= 0 && write(file, "mine", 4) == 4 && close(file) == 0;
}

static void *delete_in_thread(void *path)
{
    return unlink(path) == 0 ? path : NULL;
}

static int delete_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void change_contents(int folder)
{
    char again[32];
    FILE *stream = fopen("0", "w");
    CHECK(stream && fputs("mine", stream) >= 0 && fclose(stream) == 0 && holds("0", "mine"));
    CHECK(overwrite(openat(folder, "1", O_WRONLY)) && holds("1", "mine"));
    CHECK(overwrite(__open_2("2", O_RDWR)) && holds("2", "mine"));
    CHECK(overwrite((int)syscall(SYS_openat, AT_FDCWD, "3", O_WRONLY | O_TRUNC)) && holds("3", "mine"));

    char *bytes = mmap(NULL, 4, PROT_WRITE, MAP_SHARED, open("4", O_RDWR), 0);
    CHECK(bytes != MAP_FAILED && memcpy(bytes, "mine", 4) && msync(bytes, 4, MS_SYNC) == 0 && holds("4", "mine"));

    CHECK(system("printf mine >5") == 0 && holds("5", "mine"));
    CHECK(truncate("6", 2) == 0 && holds("6", "re"));
    CHECK(symlink("7", "soft") == 0 && overwrite(open("soft", O_WRONLY)) && holds("7", "mine"));
    CHECK(link("8", "hard") == 0 && overwrite(open("hard", O_WRONLY)) && holds("hard", "mine"));
    snprintf(again, sizeof again, "/proc/self/fd/%d", open("9", O_RDONLY));
    CHECK(overwrite(open(again, O_WRONLY)) && holds("9", "mine"));
}

static void change_names(int folder)
{
    pthread_t thread;
    void *deleted;
    int status;
    CHECK(rename("10", "ten") == 0 && is_gone("10") && holds("ten", "real"));
    CHECK(syscall(SYS_renameat2, folder, "11", folder, "kept/eleven", 0) == 0 && holds("kept/eleven", "real"));
    CHECK(system("mv 12 twelve && rm 13") == 0 && is_gone("12") && is_gone("13"));
    CHECK(pthread_create(&thread, NULL, delete_in_thread, "14") == 0 && pthread_join(thread, &deleted) == 0);
    CHECK(deleted && is_gone("14"));
    if (fork() == 0)
        _exit((int)syscall(SYS_unlinkat, folder, "15", 0));
    CHECK(wait(&status) > 0 && status == 0 && is_gone("15"));

    CHECK(rename("kept", "moved") == 0 && is_gone("kept") && holds("moved/inner/data", "real"));
    CHECK(nftw("moved", delete_entry, 8, FTW_DEPTH | FTW_PHYS) == 0 && is_gone("moved"));
    CHECK(mkdir("kept", 0777) == 0 && is_gone("kept/inner"));
}

static void change_attributes(void)
{
    struct stat facts;
    CHECK(fchmod(open("0", O_RDONLY), 0600) == 0 && chmod("1", 0600) == 0);
    CHECK(utimensat(AT_FDCWD, "1", (struct timespec[]){{1, 0}, {1, 0}}, 0) == 0);
    CHECK(stat("1", &facts) == 0 && (facts.st_mode & 0777) == 0600 && facts.st_mtime == 1);
}

int main(int argc, char **argv)
{
    int rank;
    char name[8];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    CHECK(chdir(argv[1]) == 0);
    if (rank == 0) {
        for (int i = 0; i < 16; i++)
            CHECK(sprintf(name, "%d", i) && holds(name, "real"));
        CHECK(holds("kept/inner/data", "real") && is_gone("ten"));
        int folder = open(".", O_RDONLY | O_DIRECTORY);
        change_contents(folder);
        change_names(folder);
        change_attributes();
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(holds("0", "mine") && is_gone("10"));
    if (argc > 2)
        MPI_Abort(MPI_COMM_WORLD, 9);
    return MPI_Finalize();
}
