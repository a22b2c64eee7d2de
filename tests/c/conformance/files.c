/* MPI-IO: each way to read and write, views, and the queries. */
#include "show.h"

static MPI_File file;
static MPI_Status status;
static MPI_Request request;
static int out[2], in[2], rounds;

static void settle(void)
{
    MPI_File_sync(file), MPI_Barrier(WORLD), MPI_File_sync(file);
}

static void rewind_all(void)
{
    settle();
    MPI_File_seek(file, 2 * rank, MPI_SEEK_SET);
    MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
}

/* With the shared pointer, the ranks get the data in any order. */
static void show_sums(int line)
{
    Count count;

    MPI_Get_count(&status, MPI_INT, &count);
    MPI_Allreduce(MPI_IN_PLACE, in, 2, MPI_INT, MPI_SUM, WORLD);
    show_ints(line, "count and sums", (int[]){count, in[0], in[1]}, 3);
}

#define TRY(write, read) \
    (rewind_all(), out[0] = rank, out[1] = ++rounds, write, rewind_all(), read, show_sums(__LINE__))
#define WAIT(start) (start, MPI_Wait(&request, &status))
#define OUT out, 2, MPI_INT
#define IN in, 2, MPI_INT

static void transfers(void)
{
    MPI_Offset at = 2 * rank;

    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    TRY(MPI_File_write(file, OUT, &status), MPI_File_read(file, IN, &status));
    TRY(MPI_File_write_all(file, OUT, &status), MPI_File_read_all(file, IN, &status));
    TRY(MPI_File_write_at(file, at, OUT, &status), MPI_File_read_at(file, at, IN, &status));
    TRY(MPI_File_write_at_all(file, at, OUT, &status), MPI_File_read_at_all(file, at, IN, &status));
    TRY(MPI_File_write_shared(file, OUT, &status), MPI_File_read_shared(file, IN, &status));
    TRY(MPI_File_write_ordered(file, OUT, &status), MPI_File_read_ordered(file, IN, &status));
    TRY(WAIT(MPI_File_iwrite(file, OUT, &request)), WAIT(MPI_File_iread(file, IN, &request)));
    TRY(WAIT(MPI_File_iwrite_all(file, OUT, &request)), WAIT(MPI_File_iread_all(file, IN, &request)));
    TRY(WAIT(MPI_File_iwrite_at(file, at, OUT, &request)), WAIT(MPI_File_iread_at(file, at, IN, &request)));
    TRY(WAIT(MPI_File_iwrite_at_all(file, at, OUT, &request)), WAIT(MPI_File_iread_at_all(file, at, IN, &request)));
    TRY(WAIT(MPI_File_iwrite_shared(file, OUT, &request)), WAIT(MPI_File_iread_shared(file, IN, &request)));
    TRY((MPI_File_write_all_begin(file, OUT), MPI_File_write_all_end(file, out, &status)),
        (MPI_File_read_all_begin(file, IN), MPI_File_read_all_end(file, in, &status)));
    TRY((MPI_File_write_at_all_begin(file, at, OUT), MPI_File_write_at_all_end(file, out, &status)),
        (MPI_File_read_at_all_begin(file, at, IN), MPI_File_read_at_all_end(file, in, &status)));
    TRY((MPI_File_write_ordered_begin(file, OUT), MPI_File_write_ordered_end(file, out, &status)),
        (MPI_File_read_ordered_begin(file, IN), MPI_File_read_ordered_end(file, in, &status)));
}

static void views(void)
{
    MPI_Datatype comb, etype, filetype;
    MPI_Offset places[5];
    Bytes extent;
    int whole[10];
    char name[MPI_MAX_DATAREP_STRING];

    MPI_File_set_size(file, 0);
    MPI_File_preallocate(file, 8);
    MPI_Type_create_resized(MPI_INT, 0, size * sizeof(int), &comb);
    MPI_Type_commit(&comb);
    MPI_File_set_view(file, (1 + rank) * sizeof(int), MPI_INT, comb, "native", MPI_INFO_NULL);
    MPI_Type_free(&comb);
    MPI_File_write_all(file, (int[]){rank, 10 + rank}, 2, MPI_INT, MPI_STATUS_IGNORE);
    settle();
    MPI_File_get_view(file, &places[0], &etype, &filetype, name);
    MPI_File_seek(file, -1, MPI_SEEK_END);
    MPI_File_get_position(file, &places[1]);
    MPI_File_get_byte_offset(file, 1, &places[2]);
    MPI_File_get_size(file, &places[3]);
    MPI_File_get_position_shared(file, &places[4]);
    MPI_File_get_type_extent(file, filetype, &extent);
    SHOW(places[0], places[1], places[2], places[3], places[4], extent, etype == MPI_INT, !strcmp(name, "native"));
    MPI_Type_free(&filetype);
    MPI_File_set_view(file, sizeof(int), MPI_INT, MPI_INT, "external32", MPI_INFO_NULL);
    MPI_File_read_at(file, 0, whole, 8, MPI_INT, &status);
    SHOW_ARRAY(whole, 8);
}

static void on_error(MPI_File *which, int *code, ...)
{
    SHOW(*which == file, class_of(*code));
}

int main(void)
{
    int mode, is_atomic, members, flag;
    MPI_Errhandler handler;
    MPI_Group group;
    MPI_Info info;

    start();
    SHOW(class_of(MPI_File_open(WORLD, "absent.dat", MPI_MODE_RDONLY, MPI_INFO_NULL, &file)) == MPI_ERR_NO_SUCH_FILE);
    MPI_File_open(WORLD, "conformance.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_get_errhandler(file, &handler);
    SHOW(handler == MPI_ERRORS_RETURN, MPI_File_f2c(MPI_File_c2f(file)) == file);
    MPI_File_create_errhandler(on_error, &handler);
    MPI_File_set_errhandler(file, handler);
    MPI_Errhandler_free(&handler);
    MPI_File_call_errhandler(file, MPI_ERR_IO);
    transfers();
    views();
    MPI_File_set_atomicity(file, 1);
    MPI_File_get_atomicity(file, &is_atomic);
    MPI_File_get_amode(file, &mode);
    MPI_File_get_group(file, &group);
    MPI_Group_size(group, &members);
    MPI_Group_free(&group);
    MPI_File_get_info(file, &info);
    MPI_File_set_info(file, info);
    MPI_Info_get_string(info, "cb_buffer_size", (int[]){0}, NULL, &flag);
    MPI_Info_free(&info);
    SHOW(is_atomic, mode, members, flag);
    MPI_File_close(&file);
    MPI_Barrier(WORLD);
    if (rank == 0)
        SHOW(MPI_File_delete("conformance.dat", MPI_INFO_NULL), class_of(MPI_File_delete("conformance.dat", MPI_INFO_NULL)));
    return MPI_Finalize();
}
