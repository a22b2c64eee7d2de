/* Calls MPI at random, with arguments that are mostly plausible, or writes noise to rankle.
 * Usage: wild_calls SEED [noise]. The test writes functions.inc from mpi.h. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CALLS = 1500, ARGUMENTS = 13, WORDS = 512, KINDS = 16, POOL = 8 };

/* A letter for each parameter: `0` or a character after it is a kind of handle, a capital a pointer to one, `i` an
 * integer, `p` any other pointer, and `f` a callback. */
static const struct { long (*call)(long, ...); const char *name, *parameters; } FUNCTIONS[] = {
#include "functions.inc"
};

static const long WILD[] = {-1, -2, 0x7fffffff, -0x7fffffff - 1, 1 << 20, 0x7fffffffffffffff, MPI_COMM_WORLD, MPI_INT};
static long handles[KINDS][POOL], pointees[ARGUMENTS][WORDS], window[WORDS];

/* The four bits of a handle that tell its kind. */
#define KIND(handle) ((handle) >> 26 & (KINDS - 1))

#define ANY(array) array[rand() % (sizeof array / sizeof *array)]

static int do_nothing(void)
{
    return 0;
}

/* The lower half of each pool is kept, so that most calls get past their checks. */
static void remember(int handle)
{
    handles[KIND(handle)][POOL / 2 + rand() % (POOL / 2)] = handle;
}

static long argument(char letter, long *pointee)
{
    int *integers = (int *)pointee;
    if (letter == 'f')
        return (long)do_nothing;
    if (rand() % 24 == 0)
        return ANY(WILD);
    if (letter == 'i')
        return rand() % 3;
    if (letter < 'A')
        return ANY(handles[letter - '0']);
    memset(pointee, 0, sizeof *pointees);
    for (int i = 0; i < 4; i++)
        if (letter != 'p')
            integers[i] = handles[letter - 'A'][POOL / 2 + rand() % (POOL / 2)];
        else if (i == 0 || rand() % 2)
            integers[i] = rand() % 16 ? rand() % 3 : ANY(WILD);
    return (long)pointee;
}

static void write_noise(void)
{
    char noise[400];
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = rand() % 2 ? rand() : 0;
    const char *names[] = {"", "return", "clock", "sleep", "path", ANY(FUNCTIONS).name};
    strcpy(noise, ANY(names));
    int channel = 1024;
    for (struct stat about; channel > 0 && (fstat(channel, &about) || !S_ISSOCK(about.st_mode));)
        channel--;
    if (write(channel, noise, rand() % 2 ? 160 : rand() % sizeof noise) < 0)
        exit(1);
}

int main(int argc, char **argv)
{
    MPI_Win win;
    MPI_Group group;
    MPI_File file;

    MPI_Init(&argc, &argv);
    srand(atoi(argv[1]));
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    MPI_Win_create(window, sizeof window, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_File_open(MPI_COMM_SELF, "wild.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    int first[] = {MPI_File_c2f(file), MPI_COMM_WORLD, group, MPI_INT, MPI_SUM, win, MPI_INFO_ENV, MPI_ERRORS_RETURN};
    for (size_t i = 0; i < sizeof first / sizeof *first; i++)
        for (int place = 0; place < POOL / 2; place++)
            handles[KIND(first[i])][place] = first[i];

    for (int calls = 0; calls < CALLS; calls++) {
        long a[ARGUMENTS] = {0};
        int chosen = rand() % (sizeof FUNCTIONS / sizeof *FUNCTIONS);
        const char *letters = FUNCTIONS[chosen].parameters;
        if (argc > 2 && calls % 10 == 9)
            write_noise();
        for (int i = 0; letters[i]; i++)
            a[i] = argument(letters[i], pointees[i]);
        printf("%s\n", FUNCTIONS[chosen].name);
        FUNCTIONS[chosen].call(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
        for (int i = 0; letters[i]; i++)
            if (letters[i] >= 'A' && letters[i] <= 'Z')
                remember((int)pointees[i][0]);
    }
    return MPI_Finalize();
}
