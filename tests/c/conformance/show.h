/* Each of these programs runs on 4 ranks of one node, and prints only what MPI determines. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each is built twice. The second time, large.h gives every function its large-count form. */
#if __has_include("large.h")
#include "large.h"
typedef MPI_Count Count, Bytes;
typedef MPI_Aint Displacement;
#else
typedef int Count, Displacement;
typedef MPI_Aint Bytes;
#endif

static int rank, size;

/* One write for each line, so that a launcher cannot mix two. */
static inline void show_ints(int line, const char *what, const int *values, int count)
{
    char text[1024];
    int len = snprintf(text, sizeof text, "line %03d, rank %d: %s =", line, rank, what);
    for (int i = 0; i < count; i++)
        len += snprintf(text + len, sizeof text - len, " %d", values[i]);
    text[len++] = '\n';
    fwrite(text, 1, len, stdout);
    fflush(stdout);
}

#define SHOW(...) show_ints(__LINE__, #__VA_ARGS__, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__}) / sizeof(int))
#define SHOW_ARRAY(values, count) show_ints(__LINE__, #values, values, count)
#define SHOW_TEXT(text) show_ints(__LINE__, text, NULL, 0)
#define WORLD MPI_COMM_WORLD

static inline void start(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
}

static inline int class_of(int code)
{
    int class;
    MPI_Error_class(code, &class);
    return class;
}
