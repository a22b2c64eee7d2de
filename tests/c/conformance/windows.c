/* Each flavor of window, each way of synchronising, and each operation. */
#include "show.h"

static int left, right;

static void active_target(void)
{
    static _Alignas(64) int cells[16];
    int data[] = {rank, 10 + rank, 20 + rank, 30 + rank}, flag = 0;
    MPI_Datatype backwards;
    MPI_Group all, origin, target;
    MPI_Win win;

    MPI_Type_vector(3, 1, -2, MPI_INT, &backwards);
    MPI_Type_commit(&backwards);
    MPI_Win_create(cells, sizeof cells, 2 * sizeof(int), MPI_INFO_NULL, WORLD, &win);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    MPI_Put(data, 3, MPI_INT, right, 3, 1, backwards, win);
    MPI_Put(data, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win);
    MPI_Accumulate(data, 4, MPI_INT, 0, 4, 4, MPI_INT, MPI_SUM, win);
    MPI_Type_free(&backwards);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    SHOW_ARRAY(cells, 12);

    MPI_Win_get_group(win, &all);
    MPI_Group_incl(all, 1, &right, &origin);
    MPI_Group_incl(all, 1, &left, &target);
    for (int round = 0; round < 2; round++) {
        MPI_Win_post(origin, MPI_MODE_NOPUT, win);
        MPI_Win_start(target, 0, win);
        MPI_Get(data, 4, MPI_INT, left, 1 + round, 4, MPI_INT, win);
        MPI_Win_complete(win);
        if (round == 0)
            MPI_Win_wait(win);
        while (round == 1 && !flag)
            MPI_Win_test(win, &flag);
        SHOW_ARRAY(data, 4);
    }
    MPI_Group_free(&all), MPI_Group_free(&origin), MPI_Group_free(&target);
    MPI_Win_free(&win);
}

static void passive_target(void)
{
    int *cells, one = 1, old[4] = {0}, zero = 0;
    MPI_Request requests[2];
    MPI_Win win;

    MPI_Win_allocate(4 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &cells, &win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
    memset(cells, 0, 4 * sizeof(int));
    MPI_Win_unlock(rank, win);
    MPI_Barrier(WORLD);
    MPI_Win_lock_all(0, win);
    MPI_Rput(&rank, 1, MPI_INT, right, 0, 1, MPI_INT, win, &requests[0]);
    MPI_Raccumulate(&left, 1, MPI_INT, right, 1, 1, MPI_INT, MPI_REPLACE, win, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Fetch_and_op(&one, &old[0], MPI_INT, right, 1, MPI_SUM, win);
    MPI_Win_flush_local(right, win);
    MPI_Compare_and_swap(&right, &zero, &old[1], MPI_INT, right, 2, win);
    MPI_Win_flush_local_all(win);
    MPI_Get_accumulate(NULL, 0, MPI_INT, &old[2], 2, MPI_INT, right, 1, 2, MPI_INT, MPI_NO_OP, win);
    MPI_Win_flush(right, win);
    SHOW_ARRAY(old, 4);
    MPI_Rget(&old[0], 1, MPI_INT, right, 0, 1, MPI_INT, win, &requests[0]);
    MPI_Rget_accumulate(&one, 1, MPI_INT, &old[1], 1, MPI_INT, right, 3, 1, MPI_INT, MPI_MAX, win, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Win_flush_all(win);
    MPI_Barrier(WORLD);
    MPI_Win_sync(win);
    SHOW(old[0], old[1], cells[0], cells[1], cells[2], cells[3]);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

static void shared(void)
{
    int *own, *first, *theirs;
    Displacement unit;
    MPI_Aint bytes;
    MPI_Win win;

    MPI_Win_allocate_shared(rank * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &own, &win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &first);
    MPI_Win_shared_query(win, 3, &bytes, &unit, &theirs);
    MPI_Win_fence(0, win);
    for (int i = 0; i < rank; i++)
        own[i] = 10 * rank + i;
    MPI_Win_fence(0, win);
    SHOW((int)bytes, unit, (int)(theirs - first));
    SHOW_ARRAY(first, 6);
    MPI_Win_free(&win);
}

static void dynamic(void)
{
    int cells[2] = {-1, -1};
    Bytes addresses[4];
    MPI_Datatype there;
    MPI_Win win;

    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Win_attach(win, cells, sizeof cells);
    MPI_Get_address(cells, (MPI_Aint *)&addresses[rank]);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, addresses, 1, MPI_AINT, WORLD);
    MPI_Type_create_hindexed_block(1, 1, &addresses[left], MPI_INT, &there);
    MPI_Type_commit(&there);
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, right, MPI_Aint_add(addresses[right], sizeof(int)), 1, MPI_INT, win);
    MPI_Put(&rank, 1, MPI_INT, left, 0, 1, there, win);
    MPI_Win_fence(0, win);
    SHOW_ARRAY(cells, 2);
    MPI_Type_free(&there);
    MPI_Win_detach(win, cells);
    MPI_Win_free(&win);
}

int main(void)
{
    start();
    left = (rank + size - 1) % size, right = (rank + 1) % size;
    active_target();
    passive_target();
    shared();
    dynamic();
    return MPI_Finalize();
}
