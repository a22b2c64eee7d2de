/* Each constructor: its queries, and what it picks out of an array. */
#include "show.h"

static void describe(int line, MPI_Datatype *type)
{
    int numbers[200], picked[64], facts[16], integers[16], combiner;
    Count at = 0, bytes, room, count, elements;
    char packed[1024];
    Bytes bounds[4];
    MPI_Aint addresses[4];
    MPI_Count wide[5], lens[4], large[16];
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
    MPI_Type_get_envelope_c(*type, &lens[0], &lens[1], &lens[2], &lens[3], &combiner);
    facts[5] = lens[0], facts[6] = lens[1], facts[7] = lens[3], facts[8] = lens[2];
    MPI_Type_get_contents_c(*type, 16, 4, 16, 4, integers, addresses, large, parts);
    if (!lens[2]) {
        MPI_Type_get_envelope(*type, &facts[5], &facts[6], &facts[7], &combiner);
        MPI_Type_get_contents(*type, 16, 4, 4, integers, addresses, parts);
    }
    show_ints(line, "bounds, size and envelope", facts, 9);
    for (int i = 0; i < lens[2]; i++)
        integers[lens[0] + i] = large[i];
    show_ints(line, "contents", integers, lens[0] + lens[2]);

    for (int i = 0; i < 200; i++)
        numbers[i] = i - 50;
    MPI_Pack_size(2, *type, WORLD, &room);
    MPI_Pack(numbers + 50, 2, *type, packed, sizeof packed, &at, WORLD);
    facts[0] = room >= at, at = 0;
    MPI_Unpack(packed, sizeof packed, &at, picked, 2 * bytes, MPI_BYTE, WORLD);
    show_ints(line, "packed", picked, 2 * bytes / sizeof(int));
    MPI_Sendrecv(picked, bytes, MPI_BYTE, 0, 0, numbers + 50, 2, *type, 0, 0, MPI_COMM_SELF, &status);
    MPI_Get_count(&status, *type, &count);
    MPI_Get_elements(&status, *type, &elements);
    facts[1] = count, facts[2] = elements;
    show_ints(line, "room, count and elements", facts, 3);
    MPI_Type_free(type);
}

#define TRY(constructor) (constructor, describe(__LINE__, &type))

static void external(void)
{
    unsigned char packed[32];
    long number = -2, back = 0;
    double real = 1.5;
    Bytes at = 0, room;

    MPI_Pack_external_size("external32", 1, MPI_LONG, &room);
    MPI_Pack_external("external32", &number, 1, MPI_LONG, packed, sizeof packed, &at);
    MPI_Pack_external("external32", &real, 1, MPI_DOUBLE, packed, sizeof packed, &at);
    SHOW(room, at, packed[0], packed[3], packed[4], packed[5]);
    at = 0;
    MPI_Unpack_external("external32", packed, sizeof packed, &at, &back, 1, MPI_LONG);
    SHOW(at, back);
}

static void kinds(void)
{
    MPI_Datatype types[5];
    Count bytes[5];

    MPI_Type_create_f90_integer(4, &types[0]);
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &types[1]);
    MPI_Type_create_f90_complex(6, 30, &types[2]);
    MPI_Type_match_size(MPI_TYPECLASS_REAL, 4, &types[3]);
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &types[4]);
    for (int i = 0; i < 5; i++)
        MPI_Type_size(types[i], &bytes[i]);
    SHOW(bytes[0], bytes[1], bytes[2], bytes[3], bytes[4]);
}

int main(void)
{
    MPI_Datatype type, wide, mixed[] = {MPI_DOUBLE, MPI_INT};
    MPI_Datatype basic[] = {MPI_CHAR, MPI_WCHAR, MPI_SHORT, MPI_LONG_LONG, MPI_LONG_DOUBLE, MPI_C_BOOL, MPI_AINT,
                            MPI_C_DOUBLE_COMPLEX, MPI_SHORT_INT, MPI_DOUBLE_INT, MPI_LONG_DOUBLE_INT, MPI_2INT};
    Count lengths[] = {2, 1, 0}, places[] = {5, -2, 9};
    Bytes offsets[] = {16, 4, 40};

    start();
    for (int i = 0; i < 12 && rank == 0; i++) {
        Count bytes;
        Bytes lower, extent, true_extent;
        MPI_Type_size(basic[i], &bytes);
        MPI_Type_get_extent(basic[i], &lower, &extent);
        MPI_Type_get_true_extent(basic[i], &lower, &true_extent);
        SHOW(i, bytes, (int)extent, (int)true_extent);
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
        TRY(MPI_Type_create_struct(2, (Count[]){1, 1}, (Bytes[]){0, 8}, mixed, &type));
        TRY(MPI_Type_create_subarray(2, (Count[]){4, 5}, (Count[]){2, 3}, (Count[]){1, 2}, MPI_ORDER_C, MPI_INT, &type));
        TRY(MPI_Type_create_subarray(2, (Count[]){4, 5}, (Count[]){2, 3}, (Count[]){1, 2}, MPI_ORDER_FORTRAN, MPI_INT, &type));
        for (int place = 0; place < 4; place++)
            TRY(MPI_Type_create_darray(4, place, 2, (Count[]){5, 7}, (int[]){MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC},
                                       (int[]){MPI_DISTRIBUTE_DFLT_DARG, 2}, (int[]){2, 2},
                                       place % 2 ? MPI_ORDER_C : MPI_ORDER_FORTRAN, MPI_INT, &type));
        external();
        kinds();
        TRY(MPI_Type_dup(wide, &type));
        describe(__LINE__, &wide);
    }

    int apart = rank, sum = 0;
    MPI_Aint address;
    MPI_Address(&apart, &address);
    MPI_Type_create_hindexed_block(1, 1, (Bytes[]){address}, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv(MPI_BOTTOM, 1, type, (rank + 1) % size, 0, &sum, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    SHOW(sum);
    MPI_Type_free(&type);

    /* The sum needs all 64 bits of its significand. */
    long double fine = rank ? 0x1p-63L : 1;
    MPI_Allreduce(MPI_IN_PLACE, &fine, 1, MPI_LONG_DOUBLE, MPI_SUM, WORLD);
    SHOW((int)((fine - 1) * 0x1p63L));
    return MPI_Finalize();
}
