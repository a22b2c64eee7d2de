/* A program with a session and no MPI_Init, and what else needs no MPI_COMM_WORLD. */
#include "show.h"

static void on_error(MPI_Session *session, int *code, ...)
{
    SHOW(*session != MPI_SESSION_NULL, *code);
}

static void on_comm_error(MPI_Comm *comm, int *code, ...)
{
    SHOW(*comm != MPI_COMM_NULL, *code);
}

static void process_sets(MPI_Session session)
{
    char text[MPI_MAX_PSET_NAME_LEN];
    int count, len = sizeof text, flag;
    MPI_Info info;

    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &len, text);
    MPI_Session_get_pset_info(session, text, &info);
    len = sizeof text;
    MPI_Info_get_string(info, "mpi_size", &len, text, &flag);
    MPI_Info_free(&info);
    SHOW(count >= 2, len, flag, atoi(text));
    MPI_Session_get_info(session, &info);
    MPI_Info_get_string(info, "thread_level", (int[]){0}, text, &flag);
    MPI_Info_free(&info);
    SHOW(flag, MPI_Info_create_env(0, NULL, &info), MPI_Info_free(&info));
    SHOW(MPI_Get_hw_resource_info(&info), MPI_Info_free(&info));
}

static void buffered(MPI_Session session, MPI_Comm comm)
{
    static char room[256];
    MPI_Request request;
    void *address;
    Count bytes;
    int got;

    MPI_Session_attach_buffer(session, room, sizeof room);
    MPI_Bsend(&rank, 1, MPI_INT, (rank + 1) % size, 0, comm);
    MPI_Session_iflush_buffer(session, &request);
    MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Session_flush_buffer(session);
    MPI_Session_detach_buffer(session, &address, &bytes);
    SHOW(got, address == room, bytes);
}

/* The functions of MPI 1 that MPICH still has. */
static void oldest(MPI_Comm comm)
{
    MPI_Errhandler made, found;
    int key, flag;
    void *value;

    MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, &key, NULL);
    MPI_Attr_put(comm, key, &rank);
    MPI_Attr_get(comm, key, &value, &flag);
    MPI_Attr_delete(comm, key);
    MPI_Keyval_free(&key);
    MPI_Errhandler_create(on_comm_error, &made);
    MPI_Errhandler_set(comm, made);
    MPI_Errhandler_get(comm, &found);
    SHOW(flag, value == &rank, key == MPI_KEYVAL_INVALID, found == made);
    MPI_Errhandler_free(&made), MPI_Errhandler_free(&found);
}

static void errors(void)
{
    int class, code, commutes;

    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_string(code, "gone soon");
    SHOW(MPI_Remove_error_string(code), MPI_Remove_error_code(code), MPI_Remove_error_class(class));
    MPI_Op_commutative(MPI_SUM, &commutes);
    SHOW(commutes);
}

/* Whatever variables a library has, it has none of these. */
static void tools(void)
{
    enum { ABSENT = 1 << 20 };
    int n, counts[6];
    MPI_T_cvar_handle control = MPI_T_CVAR_HANDLE_NULL;
    MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL, all = MPI_T_PVAR_ALL_HANDLES;
    MPI_T_pvar_session session;

    SHOW(MPI_T_init_thread(MPI_THREAD_SINGLE, &n));
    SHOW(MPI_T_cvar_get_num(&counts[0]), MPI_T_pvar_get_num(&counts[1]), MPI_T_category_get_num(&counts[2]),
         MPI_T_event_get_num(&counts[3]), MPI_T_source_get_num(&counts[4]), MPI_T_category_changed(&counts[5]));
    SHOW(MPI_T_cvar_get_index("?", &n), MPI_T_pvar_get_index("?", MPI_T_PVAR_CLASS_LEVEL, &n), MPI_T_category_get_index("?", &n));
    SHOW(MPI_T_cvar_get_info(ABSENT, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
         MPI_T_pvar_get_info(ABSENT, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
         MPI_T_category_get_info(ABSENT, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    SHOW(MPI_T_category_get_cvars(ABSENT, 1, &n), MPI_T_category_get_pvars(ABSENT, 1, &n), MPI_T_category_get_categories(ABSENT, 1, &n));
    SHOW(MPI_T_enum_get_info(MPI_T_ENUM_NULL, &n, NULL, NULL), MPI_T_enum_get_item(MPI_T_ENUM_NULL, 0, &n, NULL, NULL));
    SHOW(MPI_T_cvar_handle_alloc(ABSENT, NULL, &control, &n), MPI_T_cvar_read(control, &n), MPI_T_cvar_write(control, &n));
    MPI_T_pvar_session_create(&session);
    SHOW(MPI_T_pvar_start(session, all), MPI_T_pvar_stop(session, all), MPI_T_pvar_reset(session, all));
#ifdef RANKLE_MPI /* MPICH crashes on an index that it does not have. */
    if (MPI_T_pvar_handle_alloc(session, ABSENT, NULL, &handle, &n) != MPI_T_ERR_INVALID_INDEX)
        abort();
#endif
    SHOW(MPI_T_pvar_read(session, handle, &n), MPI_T_pvar_readreset(session, handle, &n), MPI_T_pvar_write(session, handle, &n));
    MPI_T_cvar_handle_free(&control), MPI_T_pvar_handle_free(session, &handle);
    SHOW(MPI_T_pvar_session_free(&session), session == MPI_T_PVAR_SESSION_NULL, MPI_T_finalize());
}

int main(void)
{
    MPI_Errhandler handler;
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    int is_initialized;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "conformance", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Comm_rank(comm, &rank), MPI_Comm_size(comm, &size);
    MPI_Initialized(&is_initialized);
    MPI_Session_get_errhandler(session, &handler);
    SHOW(size, is_initialized, handler == MPI_ERRORS_RETURN);
    MPI_Session_create_errhandler(on_error, &handler);
    MPI_Session_set_errhandler(session, handler);
    MPI_Errhandler_free(&handler);
    MPI_Session_call_errhandler(session, MPI_ERR_OTHER);
    process_sets(session);
    buffered(session, comm);
    oldest(comm);
    errors();
    tools();
    MPI_Comm_free(&comm);
    return MPI_Session_finalize(&session);
}
