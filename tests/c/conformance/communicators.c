/* Groups and communicators. */
#include "show.h"

static MPI_Group world;

static void show_group(int line, MPI_Group *group)
{
    int count, all[4] = {0, 1, 2, 3}, facts[6];
    MPI_Group_size(*group, &count);
    MPI_Group_rank(*group, &facts[0]);
    facts[0] = facts[0] == MPI_UNDEFINED ? -1 : facts[0];
    MPI_Group_translate_ranks(*group, count, all, world, facts + 1);
    show_ints(line, "place and members", facts, 1 + count);
    MPI_Group_free(group);
}

static void show_comm(int line, MPI_Comm *comm)
{
    MPI_Group group;
    int facts[2] = {rank};
    if (*comm == MPI_COMM_NULL) {
        show_ints(line, "null", NULL, 0);
        return;
    }
    MPI_Allreduce(MPI_IN_PLACE, facts, 1, MPI_INT, MPI_SUM, *comm);
    MPI_Comm_compare(*comm, WORLD, &facts[1]);
    facts[1] = facts[1] == MPI_CONGRUENT ? 1 : facts[1] == MPI_SIMILAR ? 2 : 3;
    show_ints(line, "sum and likeness", facts, 2);
    MPI_Comm_group(*comm, &group);
    show_group(line, &group);
    MPI_Comm_free(comm);
}

int main(void)
{
    MPI_Group some, others, new;
    MPI_Comm comm;
    int result, inter, ranges[1][3] = {{3, 0, -2}};

    start();
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 3, (int[]){3, 0, 2}, &some);
    MPI_Group_excl(world, 1, (int[]){0}, &others);
    MPI_Group_compare(some, others, &result);
    SHOW(result == MPI_UNEQUAL);
    MPI_Group_union(some, others, &new), show_group(__LINE__, &new);
    MPI_Group_intersection(some, others, &new), show_group(__LINE__, &new);
    MPI_Group_difference(some, world, &new), show_group(__LINE__, &new);
    MPI_Group_range_incl(world, 1, ranges, &new), show_group(__LINE__, &new);
    MPI_Group_range_excl(world, 1, ranges, &new), show_group(__LINE__, &new);

    MPI_Comm_dup(WORLD, &comm), show_comm(__LINE__, &comm);
    MPI_Comm_dup_with_info(MPI_COMM_SELF, MPI_INFO_NULL, &comm), show_comm(__LINE__, &comm);
    MPI_Comm_split(WORLD, rank == 1 ? MPI_UNDEFINED : rank % 2, -rank, &comm), show_comm(__LINE__, &comm);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &comm), show_comm(__LINE__, &comm);
    MPI_Comm_create(WORLD, some, &comm), show_comm(__LINE__, &comm);
    for (int again = 0; again < 2 && rank != 0; again++)
        MPI_Comm_create_group(WORLD, others, 5, &comm), show_comm(__LINE__, &comm);

    MPI_Comm_test_inter(WORLD, &inter);
    MPI_Topo_test(WORLD, &result);
    MPI_Comm_get_parent(&comm);
    SHOW(inter, result == MPI_UNDEFINED, comm == MPI_COMM_NULL);
    MPI_Group_free(&some);
    MPI_Group_free(&others);
    MPI_Group_free(&world);
    return MPI_Finalize();
}
