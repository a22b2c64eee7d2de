/* Each constructor: its queries, and what it picks out of an array. */
#include "show.h"

static void describe(int line, MPI_Datatype *type)
{
    int numbers[200], picked[64], facts[16], integers[16], at = 0, combiner, bytes;
    char packed[1024];
    MPI_Aint bounds[4], addresses[4];
    MPI_Count wide[5];
    MPI_Datatype parts[4];
    MPI_Status status;

    MPI_Type_commit(type);
    MPI_Type_size(*type, &bytes);
    MPI_Type_get_extent(*type, &bounds[0], &bounds[1]);
    MPI_Type_get_true_extent(*type, &bounds[2], &bounds[3]);
    MPI_Type_get_extent_x(*type, &wide[0], &wide[1]);
    MPI_Type_get_true_extent_x(*type, &wide[2], &wide[3]);
    MPI_Type_size_x(*type, &wide[4]);
    for (int i = 0; i < 4; i++)
        facts[i] = bounds[i] == wide[i] ? (int)bounds[i] : -999;
    facts[4] = bytes == wide[4] ? bytes : -999;
    MPI_Type_get_envelope(*type, &facts[5], &facts[6], &facts[7], &combiner);
    show_ints(line, "bounds, size and envelope", facts, 8);
    MPI_Type_get_contents(*type, 16, 4, 4, integers, addresses, parts);
    show_ints(line, "contents", integers, facts[5] - (combiner == MPI_COMBINER_SUBARRAY));

    for (int i = 0; i < 200; i++)
        numbers[i] = i - 50;
    MPI_Pack_size(2, *type, WORLD, &facts[0]);
    MPI_Pack(numbers + 50, 2, *type, packed, sizeof packed, &at, WORLD);
    facts[0] = facts[0] >= at, at = 0;
    MPI_Unpack(packed, sizeof packed, &at, picked, 2 * bytes, MPI_BYTE, WORLD);
    show_ints(line, "packed", picked, 2 * bytes / sizeof(int));
    MPI_Sendrecv(picked, bytes, MPI_BYTE, 0, 0, numbers + 50, 2, *type, 0, 0, MPI_COMM_SELF, &status);
    MPI_Get_count(&status, *type, &facts[1]);
    MPI_Get_elements(&status, *type, &facts[2]);
    show_ints(line, "room, count and elements", facts, 3);
    MPI_Type_free(type);
}

#define TRY(constructor) (constructor, describe(__LINE__, &type))

int main(void)
{
    MPI_Datatype type, wide, mixed[] = {MPI_DOUBLE, MPI_INT};
    MPI_Datatype basic[] = {MPI_CHAR, MPI_WCHAR, MPI_SHORT, MPI_LONG_LONG, MPI_LONG_DOUBLE, MPI_C_BOOL, MPI_AINT,
                            MPI_C_DOUBLE_COMPLEX, MPI_SHORT_INT, MPI_DOUBLE_INT, MPI_LONG_DOUBLE_INT, MPI_2INT};
    int lengths[] = {2, 1, 0}, places[] = {5, -2, 9};
    MPI_Aint offsets[] = {16, 4, 40};

    start();
    for (int i = 0; i < 12 && rank == 0; i++) {
        int bytes;
        MPI_Aint lower, extent;
        MPI_Type_size(basic[i], &bytes);
        MPI_Type_get_extent(basic[i], &lower, &extent);
        SHOW(i, bytes, (int)extent);
    }
    if (rank == 0) {
        MPI_Type_create_resized(MPI_INT, -4, 12, &wide);
        TRY(MPI_Type_contiguous(3, MPI_INT, &type));
        TRY(MPI_Type_contiguous(2, wide, &type));
        TRY(MPI_Type_vector(3, 2, 4, MPI_INT, &type));
        TRY(MPI_Type_vector(3, 1, -2, MPI_INT, &type));
        TRY(MPI_Type_create_hvector(2, 2, 40, wide, &type));
        TRY(MPI_Type_indexed(2, lengths, places, MPI_INT, &type));
        TRY(MPI_Type_create_hindexed(2, lengths, offsets, MPI_INT, &type));
        TRY(MPI_Type_create_indexed_block(3, 2, places, MPI_INT, &type));
        TRY(MPI_Type_create_hindexed_block(3, 1, offsets, MPI_INT, &type));
        TRY(MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, mixed, &type));
        TRY(MPI_Type_create_subarray(2, (int[]){4, 5}, (int[]){2, 3}, (int[]){1, 2}, MPI_ORDER_C, MPI_INT, &type));
        TRY(MPI_Type_create_subarray(2, (int[]){4, 5}, (int[]){2, 3}, (int[]){1, 2}, MPI_ORDER_FORTRAN, MPI_INT, &type));
        TRY(MPI_Type_dup(wide, &type));
        describe(__LINE__, &wide);
    }

    int apart = rank, sum = 0;
    MPI_Aint address;
    MPI_Get_address(&apart, &address);
    MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv(MPI_BOTTOM, 1, type, (rank + 1) % size, 0, &sum, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    SHOW(sum);
    MPI_Type_free(&type);
    return MPI_Finalize();
}
