/* Start-up, info objects, names, attributes and error handlers. */
#include "show.h"

static int raised;

static void on_comm_error(MPI_Comm *comm, int *code, ...) { SHOW(*comm == WORLD, class_of(*code) == raised); }
static void on_win_error(MPI_Win *win, int *code, ...) { SHOW(*win != MPI_WIN_NULL, class_of(*code) == raised); }

static int copy_doubled(MPI_Comm comm, int key, void *extra, void *in, void *out, int *flag)
{
    *(long *)out = 2 * (long)in + (long)extra;
    *flag = 1;
    return MPI_SUCCESS;
}

static int delete_comm(MPI_Comm comm, int key, void *value, void *extra)
{
    int members;
    MPI_Comm_size(comm, &members);
    SHOW((int)(long)value, members);
    return MPI_SUCCESS;
}

static int delete_win(MPI_Win win, int key, void *value, void *extra) { SHOW((int)(long)value); return MPI_SUCCESS; }

static void infos(MPI_Win win)
{
    MPI_Info info, copy;
    char text[MPI_MAX_INFO_VAL + 1];
    int count, len, flag;

    MPI_Info_create(&info);
    MPI_Info_set(info, "colour", "red");
    MPI_Info_set(info, "no_locks", "true");
    MPI_Info_set(info, "colour", "green");
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "colour");
    MPI_Info_get_nkeys(copy, &count);
    MPI_Info_get_valuelen(copy, "colour", &len, &flag);
    SHOW(count, len, flag);
    MPI_Info_get(copy, "colour", 20, text, &flag);
    SHOW_TEXT(text);
    MPI_Info_get_nthkey(info, 0, text);
    SHOW_TEXT(text);
    MPI_Info_free(&copy);

    MPI_Win_set_info(win, info);
    MPI_Win_get_info(win, &copy);
    MPI_Info_get(copy, "no_locks", 20, text, &flag);
    SHOW_TEXT(text);
    MPI_Info_get(copy, "accumulate_ops", 20, text, &flag);
    SHOW_TEXT(text);
    MPI_Info_free(&copy);
    MPI_Comm_set_info(WORLD, info);
    MPI_Comm_get_info(WORLD, &copy);
    MPI_Info_get(copy, "colour", 20, text, &flag);
    MPI_Info_free(&copy);
    MPI_Info_free(&info);
    SHOW(flag, info == MPI_INFO_NULL);
}

static void attributes(MPI_Win win, void *base)
{
    MPI_Comm copy;
    MPI_Datatype pair, twin;
    char name[MPI_MAX_OBJECT_NAME];
    int key, len, flag, *number;
    void *value;
    MPI_Aint *bytes;

    MPI_Comm_create_keyval(copy_doubled, delete_comm, &key, (void *)1);
    MPI_Comm_set_attr(WORLD, key, (void *)20);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, (void *)99);
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_get_attr(copy, key, &value, &flag);
    SHOW((int)(long)value, flag);
    MPI_Comm_delete_attr(WORLD, key);
    MPI_Comm_free_keyval(&key);
    MPI_Comm_get_name(WORLD, name, &len);
    SHOW_TEXT(name);
    MPI_Comm_set_name(copy, "copy");
    MPI_Comm_get_name(copy, name, &len);
    SHOW(key == MPI_KEYVAL_INVALID, len, name[0]);
    MPI_Comm_free(&copy);
    MPI_Attr_get(WORLD, MPI_TAG_UB, &number, &flag);
    SHOW(flag, *number >= 32767);

    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, delete_win, &key, NULL);
    MPI_Win_set_attr(win, key, (void *)1);
    MPI_Win_set_attr(win, key, (void *)2);
    MPI_Win_delete_attr(win, key);
    MPI_Win_set_attr(win, key, (void *)3);
    MPI_Win_free_keyval(&key);
    MPI_Win_get_attr(win, MPI_WIN_BASE, &value, &flag);
    MPI_Win_get_attr(win, MPI_WIN_SIZE, &bytes, &flag);
    MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, &number, &flag);
    SHOW(value == base, (int)*bytes, *number);
    MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &number, &flag);
    MPI_Win_set_name(win, "window");
    MPI_Win_get_name(win, name, &len);
    SHOW(*number == MPI_WIN_FLAVOR_CREATE, len);

    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, &key, NULL);
    MPI_Type_set_attr(pair, key, (void *)7);
    MPI_Type_dup(pair, &twin);
    MPI_Type_delete_attr(pair, key);
    MPI_Type_get_attr(twin, key, &value, &flag);
    MPI_Type_free_keyval(&key);
    MPI_Type_set_name(pair, "pair");
    MPI_Type_get_name(pair, name, &len);
    SHOW((int)(long)value, flag, len);
    MPI_Type_get_name(MPI_UINT16_T, name, &len);
    SHOW_TEXT(name);
    MPI_Type_free(&pair);
    MPI_Type_free(&twin);
}

static void errors(MPI_Win win)
{
    MPI_Errhandler handler;
    char text[MPI_MAX_ERROR_STRING];
    int class, code, len, two[2] = {0};

    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_string(code, "my own error");
    MPI_Error_string(code, text, &len);
    SHOW(class_of(code) == class, strncmp(text, "my own error", 12));

    MPI_Win_get_errhandler(win, &handler);
    SHOW(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    SHOW(class_of(MPI_Win_unlock(0, win)) == MPI_ERR_RMA_SYNC);
    SHOW(class_of(MPI_Win_lock(MPI_LOCK_SHARED, size, 0, win)) == MPI_ERR_RANK);
    SHOW(class_of(MPI_Put(two, -1, MPI_INT, 0, 0, 1, MPI_INT, win)) == MPI_ERR_COUNT);
    MPI_Win_create_errhandler(on_win_error, &handler);
    MPI_Win_set_errhandler(win, handler);
    MPI_Errhandler_free(&handler);
    raised = MPI_ERR_OTHER;
    MPI_Win_call_errhandler(win, raised);

    MPI_Comm_create_errhandler(on_comm_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_call_errhandler(WORLD, raised);
    raised = MPI_ERR_TAG;
    MPI_Send(two, 1, MPI_INT, 0, -5, WORLD);
    MPI_Errhandler_set(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_get_errhandler(WORLD, &handler);
    SHOW(handler == MPI_ERRORS_RETURN);
    if (rank == 0)
        MPI_Send(two, 2, MPI_INT, 1, 0, WORLD);
    if (rank == 1)
        SHOW(class_of(MPI_Recv(two, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE)) == MPI_ERR_TRUNCATE);
}

int main(int argc, char **argv)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING + MPI_MAX_PROCESSOR_NAME];
    int before, after, provided, level, major, minor, len, *memory;
    MPI_Aint first, third;
    MPI_Win win;

    MPI_Initialized(&before);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Initialized(&after);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (size != 4)
        MPI_Abort(WORLD, 1);
    MPI_Query_thread(&level);
    SHOW(before, after, provided == MPI_THREAD_FUNNELED, level == provided);
    MPI_Is_thread_main(&after);
    MPI_Get_version(&major, &minor);
    MPI_Get_library_version(text, &len);
    MPI_Get_processor_name(text, &len);
    double time = MPI_Wtime();
    SHOW(after, major >= 3, len == (int)strlen(text), MPI_Wtick() > 0, MPI_Wtime() >= time, MPI_Pcontrol(1));

    MPI_Alloc_mem(64, MPI_INFO_NULL, &memory);
    MPI_Get_address(memory, &first);
    MPI_Get_address(memory + 2, &third);
    SHOW((int)MPI_Aint_diff(third, first), MPI_Aint_add(first, 8) == third);
    MPI_Win_create(memory, 64, 4, MPI_INFO_NULL, WORLD, &win);
    attributes(win, memory);
    errors(win);
    infos(win);
    MPI_Win_free(&win);
    MPI_Free_mem(memory);

    MPI_Finalized(&before);
    MPI_Finalize();
    MPI_Finalized(&after);
    SHOW(before, after);
    return 0;
}
