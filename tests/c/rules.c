/* Erroneous programs, each with a legal twin. Usage: rules CASE [FIXED]. Few check their own data. */
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define IS(name) (strcmp(chosen, name) == 0)
#define CHECK(truth) ((truth) ? 0 : MPI_Abort(WORLD, 1))

enum { CELLS = 16 };

static const char *chosen;
static int rank, size, fixed, one = 1, two = 2;
static volatile int sink;
static MPI_Win win;
static MPI_Request request;

static MPI_Info hint(const char *key, const char *value)
{
    MPI_Info info = MPI_INFO_NULL;
    if (!fixed)
        MPI_Info_create(&info), MPI_Info_set(info, key, value);
    return info;
}

static int *window(MPI_Info info)
{
    int *base;
    MPI_Win_allocate(CELLS * sizeof(int), sizeof(int), info, WORLD, &base, &win);
    memset(base, 0, CELLS * sizeof(int));
    MPI_Barrier(WORLD);
    return base;
}

static void put(int target, int cell)
{
    MPI_Put(&one, 1, MPI_INT, target, cell, 1, MPI_INT, win);
}

static void tell(int from, int to)
{
    if (rank == from)
        MPI_Send(NULL, 0, MPI_INT, to, 9, WORLD);
    if (rank == to)
        MPI_Recv(NULL, 0, MPI_INT, from, 9, WORLD, IGNORE);
}

static MPI_Group only(int member)
{
    MPI_Group all, group;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &member, &group);
    return group;
}

static void in_a_fence_epoch(void)
{
    int *base = window(IS("waived-order") ? hint("accumulate_ordering", "none") : MPI_INFO_NULL);
    int *block = calloc(CELLS, sizeof(int)), got = 0;
    int first = IS("false-noput") ? MPI_MODE_NOPUT : IS("false-nostore") ? MPI_MODE_NOSTORE : 0;
    if (IS("lone-noprecede") && rank == 1)
        first = MPI_MODE_NOPRECEDE;
    if (IS("stray-assertion"))
        first = MPI_MODE_NOCHECK;
    MPI_Win_fence(fixed ? 0 : first, win);
    if (IS("two-puts") && rank < 2)
        put(2, fixed ? rank : 0);
    if ((IS("false-noput") || strstr(chosen, "noprecede") || IS("memset-target") || IS("unclosed-fence")) && rank == 0)
        put(1, 0);
    if (IS("memset-target") && rank == 1)
        memset(base + fixed, 0, sizeof(int));
    if (IS("unclosed-fence") && !fixed)
        return;
    if (IS("early-result") || IS("memcpy-result") || IS("freed-result"))
        MPI_Get(block, 2, MPI_INT, 0, 0, 2, MPI_INT, win);
    if (IS("early-result"))
        sink = block[1 + fixed];
    if (IS("memcpy-result"))
        memcpy(&got, block + 1 + fixed, sizeof got), sink = got;
    if (IS("freed-result") && !fixed)
        free(block);
    if (IS("mixed-operations"))
        MPI_Accumulate(&one, 1, MPI_INT, 2, 0, 1, MPI_INT, rank || fixed ? MPI_SUM : MPI_MAX, win);
    if (IS("summed-bytes"))
        MPI_Accumulate(&one, fixed ? 0 : 4, MPI_BYTE, rank, 0, !fixed, MPI_INT, MPI_SUM, win);
    if (IS("mixed-elements")) {
        MPI_Datatype type = rank || fixed ? MPI_INT : MPI_FLOAT;
        MPI_Accumulate(&one, 1, type, 2, 0, 1, type, MPI_SUM, win);
    }
    for (int i = 0; IS("waived-order") && rank == 0 && i < 2; i++)
        MPI_Accumulate(i ? &two : &one, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_REPLACE, win);
    MPI_Win_fence(IS("false-noprecede") && rank == 1 && !fixed ? MPI_MODE_NOPRECEDE : 0, win);
    if (IS("waived-order") && rank == 1)
        CHECK(base[0] == 2);
    MPI_Win_free(&win);
}

static void under_lock_all(void)
{
    volatile int *base = window(IS("no-locks") ? hint("no_locks", "true") : MPI_INFO_NULL);
    int data[CELLS], seen = 0;
    for (int i = 0; i < CELLS; i++)
        data[i] = 1;
    MPI_Win_lock_all(0, win);
    if (IS("local-flush")) {
        if (rank == 0)
            put(1, 0), fixed ? MPI_Win_flush(1, win) : MPI_Win_flush_local(1, win);
        tell(0, 1);
        MPI_Win_sync(win);
        sink = base[0];
    }
    if (IS("last-word") && rank == 0) {
        MPI_Put(data, CELLS - fixed, MPI_INT, 1, 0, CELLS - fixed, MPI_INT, win);
        MPI_Win_flush(1, win);
        if (fixed)
            MPI_Accumulate(&one, 1, MPI_INT, 1, CELLS - 1, 1, MPI_INT, MPI_REPLACE, win);
    }
    if (IS("last-word") && rank == 1) {
        while (!seen) {
            if (fixed)
                MPI_Fetch_and_op(NULL, &seen, MPI_INT, 1, CELLS - 1, MPI_NO_OP, win);
            else
                seen = base[CELLS - 1];
            MPI_Win_flush(1, win), MPI_Win_sync(win);
        }
        CHECK(base[0] + base[1] + base[2] == 3);
    }
    if (IS("spin-outside-mpi") && rank == 0)
        put(1, 0), MPI_Win_flush(1, win);
    while (IS("spin-outside-mpi") && rank == 1 && !base[0])
        if (fixed)
            MPI_Win_sync(win);
    if (IS("once-polled")) {
        if (rank == 0)
            put(2, 0), MPI_Win_flush(2, win);
        while (rank == 2 && !base[0])
            MPI_Win_sync(win);
        MPI_Barrier(WORLD);
        if (rank < 2)
            put(2, fixed ? rank : 0);
    }
    if (IS("open-get") && rank == 0) {
        MPI_Get(&seen, 1, MPI_INT, 1, fixed, 1, MPI_INT, win);
        MPI_Rget(data, 1, MPI_INT, 1, 0, 1, MPI_INT, win, &request);
        MPI_Wait(&request, IGNORE);
        put(1, 0);
    }
    if (IS("probe-past-held") && rank == 0) {
        MPI_Request sends[2];
        MPI_Isend(NULL, 0, MPI_INT, 1, 0, WORLD, sends);
        put(1, 0), MPI_Win_flush(1, win);
        MPI_Isend(NULL, 0, MPI_INT, 1, 0, WORLD, sends + 1);
        MPI_Wait(sends, IGNORE), MPI_Wait(sends + 1, IGNORE);
    }
    if (IS("probe-past-held") && rank == 1) {
        MPI_Message first;
        MPI_Mprobe(0, 0, WORLD, &first, IGNORE);
        if (fixed)
            MPI_Probe(0, 0, WORLD, IGNORE);
        MPI_Get(&seen, 1, MPI_INT, 1, 0, 1, MPI_INT, win);
        MPI_Mrecv(NULL, 0, MPI_INT, &first, IGNORE), MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, IGNORE);
    }
    if (IS("freed-rma-request")) {
        MPI_Rput(&one, 1, MPI_INT, rank, 0, 1, MPI_INT, win, &request);
        fixed ? MPI_Wait(&request, IGNORE) : MPI_Request_free(&request);
    }
    if (IS("derived-atomic")) {
        MPI_Datatype type;
        MPI_Type_contiguous(1, MPI_INT, &type), MPI_Type_commit(&type);
        MPI_Fetch_and_op(&one, &seen, fixed ? MPI_INT : type, 0, 0, MPI_SUM, win);
    }
    MPI_Win_unlock_all(win);
    if (IS("idle-sync") && !fixed)
        MPI_Win_sync(win);
    MPI_Win_free(&win);
}

static void under_other_epochs(void)
{
    int *base = window(MPI_INFO_NULL), seen = 0;
    if (IS("shared-locks") && rank < 2) {
        MPI_Win_lock(fixed ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 2, 0, win);
        put(2, 0);
        MPI_Win_unlock(2, win);
    }
    if (IS("lazy-lock") && rank < 2) {
        if (rank == 1)
            tell(0, 1);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, win);
        if (rank == 0 && !fixed)
            tell(0, 1);
        rank ? MPI_Get(&seen, 1, MPI_INT, 2, 0, 1, MPI_INT, win) : (put(2, 0), 0);
        MPI_Win_unlock(2, win);
        if (rank == 0 && fixed)
            tell(0, 1);
        CHECK(seen == rank);
    }
    if (IS("store-while-exposed") && rank == 0)
        MPI_Win_start(only(1), 0, win), put(1, 0), MPI_Win_complete(win);
    if (IS("store-while-exposed") && rank == 1)
        MPI_Win_post(only(0), 0, win), base[fixed] = 2, MPI_Win_wait(win);
    MPI_Win_free(&win);
}

/* A lock made of atomics orders what it guards. */
static void home_made_lock(void)
{
    int zero = 0, old, count;
    window(MPI_INFO_NULL);
    MPI_Win_lock_all(0, win);
    do
        MPI_Compare_and_swap(&one, &zero, &old, MPI_INT, 0, 0, win), MPI_Win_flush(0, win);
    while (old && fixed);
    MPI_Get(&count, 1, MPI_INT, 0, 1, 1, MPI_INT, win), MPI_Win_flush(0, win);
    count++;
    MPI_Put(&count, 1, MPI_INT, 0, 1, 1, MPI_INT, win), MPI_Win_flush(0, win);
    MPI_Accumulate(&zero, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_REPLACE, win);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

/* An update that has been read atomically is over, so its word is the reader's again. */
static void reset_counter(void)
{
    int *base = window(MPI_INFO_NULL), count = 0;
    MPI_Win_lock_all(0, win);
    MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win), MPI_Win_flush(0, win);
    while (rank == 0 && fixed && count < size)
        MPI_Fetch_and_op(NULL, &count, MPI_INT, 0, 0, MPI_NO_OP, win), MPI_Win_flush_local(0, win);
    if (rank == 0)
        base[0] = 0;
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

static void on_a_shared_window(void)
{
    MPI_Comm node;
    MPI_Aint bytes;
    int unit, here, *mine, *first;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &here);
    MPI_Info info = IS("noncontiguous") ? hint("alloc_shared_noncontig", "true") : MPI_INFO_NULL;
    MPI_Win_allocate_shared(2 * sizeof(int), sizeof(int), info, node, &mine, &win);
    MPI_Win_shared_query(win, 0, &bytes, &unit, &first);
    CHECK(mine == first + 2 * here);
    mine[0] = mine[1] = 0;
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
    if (here == 0)
        first[0] = 7;
    if (IS("atomic-flag")) {
        atomic_int *flag = (atomic_int *)&first[1];
        if (here == 0)
            atomic_store(flag, 1);
        while (fixed && !atomic_load(flag))
            continue;
        if (here == 1)
            first[0] = 8;
    } else {
        int syncs = fixed || !IS("no-win-sync");
        if (syncs)
            MPI_Win_sync(win);
        MPI_Barrier(node);
        if (syncs)
            MPI_Win_sync(win);
        sink = first[0];
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

static void with_messages(void)
{
    int data[2] = {rank, rank}, got[2], flag = 0, index, next = (rank + 1) % size, last = (rank + size - 1) % size;
    MPI_Status status;
    MPI_Request both[2];
    MPI_Comm comm;
    if (IS("ring-of-sends") && fixed)
        MPI_Sendrecv(data, 1, MPI_INT, next, 0, got, 1, MPI_INT, last, 0, WORLD, IGNORE);
    if (IS("ring-of-sends") && !fixed)
        MPI_Send(data, 1, MPI_INT, next, 0, WORLD), MPI_Recv(got, 1, MPI_INT, last, 0, WORLD, IGNORE);
    if (IS("reused-send-buffer") || IS("forgotten-request")) {
        MPI_Isend(data, 1, MPI_INT, next, 0, WORLD, &request);
        MPI_Recv(got, 1, MPI_INT, last, 0, WORLD, IGNORE);
        if (IS("reused-send-buffer"))
            ((volatile int *)data)[fixed] = 7;
        if (fixed || !IS("forgotten-request"))
            MPI_Wait(&request, IGNORE);
    }
    if (IS("struct-signature")) {
        MPI_Datatype type, members[] = {MPI_INT, rank || fixed ? MPI_FLOAT : MPI_INT};
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4}, members, &type), MPI_Type_commit(&type);
        MPI_Sendrecv_replace(data, 1, type, next, 0, last, 0, WORLD, IGNORE);
    }
    if ((IS("lost-message") || IS("wrong-tag")) && rank == 0)
        MPI_Send(data, 1, MPI_INT, 1, fixed, WORLD);
    while (IS("wrong-tag") && rank == 1 && !flag)
        MPI_Iprobe(0, 1, WORLD, &flag, IGNORE);
    if (((IS("lost-message") && fixed) || IS("wrong-tag")) && rank == 1)
        MPI_Recv(got, 1, MPI_INT, 0, 1, WORLD, IGNORE);
    if (IS("early-rsend")) {
        if (rank == 1 && fixed)
            MPI_Irecv(got, 1, MPI_INT, 0, 0, WORLD, &request);
        tell(1, 0);
        if (rank == 0)
            MPI_Rsend(data, 1, MPI_INT, 1, 0, WORLD);
        if (rank == 1)
            fixed ? MPI_Wait(&request, IGNORE) : MPI_Recv(got, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    }
    if ((IS("wildcard") || IS("printed-order")) && rank > 0)
        MPI_Send(data, 1, MPI_INT, 0, 0, WORLD);
    for (int from = 1; (IS("wildcard") || IS("printed-order")) && rank == 0 && from < size; from++) {
        MPI_Recv(got, 1, MPI_INT, fixed ? from : MPI_ANY_SOURCE, 0, WORLD, &status);
        IS("wildcard") ? CHECK(got[0] == from) : printf("from %d\n", got[0]);
    }
    if (IS("first-request")) {
        for (int i = 0; i < 2; i++)
            MPI_Irecv(&got[i], 1, MPI_INT, last, 0, WORLD, &both[i]);
        for (int i = 0; i < 2; i++)
            MPI_Send(data, 1, MPI_INT, next, 0, WORLD);
        tell(0, 1);
        MPI_Waitany(2, both, &index, IGNORE);
        CHECK(fixed || rank != 1 || index == 0);
        MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
    }
    if (IS("no-any-tag") || IS("exact-length")) {
        const char *key = IS("no-any-tag") ? "mpi_assert_no_any_tag" : "mpi_assert_exact_length";
        MPI_Comm_dup_with_info(WORLD, hint(key, "true"), &comm);
        MPI_Sendrecv(data, 1, MPI_INT, next, 0, got, 2, MPI_INT, last, MPI_ANY_TAG, comm, IGNORE);
    }
}

static void ignore_error(MPI_Win *window, int *code, ...)
{
    (void)window, (void)code;
}

static void with_collectives(void)
{
    int data[2] = {0}, total[2], *fresh, key;
    MPI_Datatype pair;
    MPI_Errhandler handler;
    MPI_Type_contiguous(2, MPI_INT, &pair), MPI_Type_commit(&pair);
    if (IS("hasty-root")) {
        if (fixed || rank != 1)
            MPI_Bcast(data, 1, MPI_INT, 0, WORLD);
        tell(0, 1);
        if (!fixed && rank == 1)
            MPI_Bcast(data, 1, MPI_INT, 0, WORLD);
    }
    if (IS("other-root"))
        MPI_Reduce(data, total, 1, MPI_INT, MPI_SUM, fixed ? 0 : rank == 2, WORLD);
    if (IS("other-operation"))
        MPI_Allreduce(data, total, 1, MPI_INT, rank || fixed ? MPI_SUM : MPI_MAX, WORLD);
    if (IS("other-type"))
        MPI_Bcast(data, 1, rank || fixed ? MPI_INT : MPI_FLOAT, 0, WORLD);
    if (IS("aliased"))
        MPI_Allreduce(fixed ? MPI_IN_PLACE : data, data, 1, MPI_INT, MPI_SUM, WORLD);
    if (IS("derived-sum"))
        MPI_Allreduce(data, total, 1 + fixed, fixed ? MPI_INT : pair, MPI_SUM, WORLD);
    if (IS("early-total"))
        MPI_Iallreduce(data, total, 1, MPI_INT, MPI_SUM, WORLD, &request), sink = fixed ? data[0] : total[0], MPI_Wait(&request, IGNORE);
    if (IS("fresh-memory"))
        MPI_Alloc_mem(sizeof(int), MPI_INFO_NULL, &fresh), CHECK(fixed || *fresh == 0), MPI_Free_mem(fresh);
    if (IS("same-size"))
        MPI_Win_create(data, rank, 1, hint("same_size", "true"), WORLD, &win), MPI_Win_free(&win);
    if (IS("other-keyval")) {
        MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &key, NULL);
        fixed ? MPI_Type_set_attr(pair, key, NULL) : MPI_Comm_set_attr(WORLD, key, NULL);
    }
    if (IS("other-handler")) {
        MPI_Win_create_errhandler(ignore_error, &handler);
        MPI_Comm_set_errhandler(WORLD, fixed ? MPI_ERRORS_RETURN : handler);
    }
    if (fixed || !IS("leak"))
        MPI_Type_free(&pair);
}

/* The others poll a flag under a lock that rank 2 needs, to set that flag. */
static void starve(void)
{
    int flag = 0;
    window(MPI_INFO_NULL);
    do {
        MPI_Win_lock(rank == 2 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, win);
        rank == 2 ? put(0, 0) : (void)MPI_Get(&flag, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
        MPI_Win_unlock(0, win);
    } while (rank != 2 && !flag);
    MPI_Win_free(&win);
}

int main(int argc, char **argv)
{
    static const struct { const char *name; void (*body)(void); } groups[] = {
        {"fence/", in_a_fence_epoch}, {"lock-all/", under_lock_all}, {"epoch/", under_other_epochs},
        {"atomics/", home_made_lock}, {"shared/", on_a_shared_window}, {"message/", with_messages},
        {"collective/", with_collectives}, {"starve/", starve}, {"counter/", reset_counter},
    };
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    chosen = strchr(argv[1], '/') + 1, fixed = argc > 2;
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++)
        if (strncmp(argv[1], groups[i].name, strlen(groups[i].name)) == 0)
            groups[i].body();
    return MPI_Finalize();
}
