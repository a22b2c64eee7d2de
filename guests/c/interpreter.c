/* Runs the listing on its standard input, so that one build serves every generated program.
 *
 * The listing is in postfix notation: see listing/script.rs, which also defines CONSTANTS and NUMBERS.
 * Every argument of MPI is an integer or a pointer, so each travels as one word. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef long Function(long, long, long, long, long, long, long, long, long, long, long, long, long);

static int rank;
static long stack[64], *top = stack, variables[VARIABLES_MAX];

static long constant(const char *name) {
#define X(known) if (!strcmp(name, #known)) return (long)(known);
    CONSTANTS(X)
#undef X
    abort();
}

/* Stores the value, or else returns whether it is there. One that is not is left in *found. */
static int visit(long kind, void *place, long value, long *found) {
    switch (kind) {
#define X(number, type) \
    case number: \
        if (!found) *(type *)place = (type)value; \
        else *found = (long)*(type *)place; \
        return *(type *)place == (type)value;
    NUMBERS(X)
#undef X
    }
    abort();
}

/* The operands are a kind of number, an address, a stride in bytes, a count, a value and its period. */
static void sweep(const char *checked) {
    for (long i = 0, found; i < stack[3]; i++) {
        long value = stack[4] + i % stack[5];
        if (!visit(stack[0], (char *)stack[1] + i * stack[2], value, checked ? &found : NULL)) {
            fprintf(stderr, "rank %d: element %ld from %s is %ld, not %ld\n", rank, i, checked, found, value);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
}

/* Replaces a count, and so many words below it, with an array of ints. */
static void gather_ints(void) {
    long count = *--top;
    int *ints = calloc(count + 1, sizeof *ints);
    while (count--) ints[count] = *--top;
    *top++ = (long)ints;
}

static void run(char *text) {
    char *line = text, *loop = text;
    while (*line) {
        char *copy = strndup(line, strcspn(line, "\n")), *rest;
        line += strlen(copy) + 1;
        int is_mine = strtoul(strtok_r(copy, " ", &rest), NULL, 10) >> rank & 1;
        long *s = top = memset(stack, 0, sizeof stack), found;
        for (char *word; is_mine && (word = strtok_r(NULL, " ", &rest));) {
            switch (*word++) {
            case '#': *top++ = atol(word); break;
            case '%': *top++ = constant(word); break;
            case '"': *top++ = (long)word; break;
            case '&': *top++ = (long)&variables[atoi(word)]; break;
            case '@': top[-1] = *(long *)top[-1]; break;
            case '+': top[-1] += atol(word); break;
            case '[': gather_ints(); break;
            case '*': variables[atoi(word)] = (long)calloc(1, s[0]); break;
            case '=': sweep(NULL); break;
            case '?': sweep(word); break;
            case '{': loop = line; break;
            case '}': line = visit(s[0], (void *)s[1], s[2], &found) ? line : loop; break;
            case '!':
                ((Function *)dlsym(RTLD_DEFAULT, word))(s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7],
                                                        s[8], s[9], s[10], s[11], s[12]);
                break;
            default: abort();
            }
        }
        free(copy);
    }
}

int main(int argc, char **argv) {
    char *text = NULL;
    size_t room = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (getdelim(&text, &room, 0, stdin) > 0) run(text);
    MPI_Finalize();
    return 0;
}
