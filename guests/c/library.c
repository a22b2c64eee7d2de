/* What only rankle's own MPI library has. A stub for each function comes after this text. */
#include <sys/auxv.h>

/* What MPICH's ABI has as symbols. */
int *const MPI_UNWEIGHTED = (int *)2, *const MPI_WEIGHTS_EMPTY = (int *)3;
void *const MPI_T_PVAR_ALL_HANDLES = (void *)1;

int MPIR_Dup_fn(UNUSED int owner, UNUSED int keyval, UNUSED void *state, void *value, void *copy, int *flag)
{
    return *(void **)copy = value, *flag = 1, 0;
}

/* Fortran's predefined callbacks. */
#define COPIER(name, T, is_copied) \
    void name(UNUSED int *owner, UNUSED int *keyval, UNUSED T *state, T *value, T *copy, int *flag, int *error) \
    { *copy = is_copied ? *value : *copy, *flag = is_copied, *error = 0; }
#define CALLBACKS(kind, T) \
    COPIER(mpi##kind##dup_fn_, T, 1) COPIER(mpi##kind##null_copy_fn_, T, 0) \
    void mpi##kind##null_delete_fn_(UNUSED int *owner, UNUSED int *keyval, UNUSED T *value, UNUSED T *state, int *error) \
    { *error = 0; }
CALLBACKS(_, int) CALLBACKS(_comm_, long) CALLBACKS(_win_, long) CALLBACKS(_type_, long)

/* These are there if the program is Python. */
int Py_IsInitialized(void) HOOK, PyGILState_Ensure(void) HOOK, PyFrame_GetLineNumber(void *) HOOK;
void *PyEval_GetFrame(void) HOOK, *PyFrame_GetCode(void *) HOOK, *PyErr_Occurred(void) HOOK;
void *PyObject_GetAttrString(void *, const char *) HOOK;
const char *PyUnicode_AsUTF8(void *) HOOK;
void PyGILState_Release(int) HOOK, Py_DecRef(void *) HOOK;
int PySys_AddAuditHook(int (*)(const char *, void *, void *), void *) HOOK;

/* mpi4py calls MPI_Finalize after an exception that nothing caught, which would hide that behind a hang. */
static _Bool has_script_failed;

static int audit(const char *event, UNUSED void *arguments, UNUSED void *data)
{
    has_script_failed |= strcmp(event, "sys.excepthook") == 0;
    return 0;
}

/* The name of the file lasts as long as the frame, and so for the whole call. */
static void locate_in_script(struct Request *request)
{
    static _Bool is_audited;
    int lock = PyGILState_Ensure();
    if (!is_audited)
        is_audited = 1, PySys_AddAuditHook(audit, NULL);
    void *frame = PyErr_Occurred() ? NULL : PyEval_GetFrame(), *code = frame ? PyFrame_GetCode(frame) : NULL;
    void *name = code ? PyObject_GetAttrString(code, "co_filename") : NULL;
    const char *text = name ? PyUnicode_AsUTF8(name) : NULL;
    if (text)
        request->site = (unsigned long)text, request->line = (unsigned)PyFrame_GetLineNumber(frame);
    Py_DecRef(name), Py_DecRef(code);
    PyGILState_Release(lock);
}

/* It is the last of rankle's in LD_PRELOAD, if the library is preloaded. */
static char *preloaded_alias(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    return preloaded ? strstr(preloaded, "/" LAST_ALIAS) : NULL;
}

/* A script or `env` has the library preloaded too, so the rank is the process that first calls it. */
static void join_late(void)
{
    char *alias = preloaded_alias(), *others = alias ? strchr(alias, ':') : NULL;
    if (alias)
        others ? setenv("LD_PRELOAD", others + 1, 1) : unsetenv("LD_PRELOAD");
    join_simulation((struct Request){0});
}

__attribute__((constructor)) static void start(void)
{
    if (!preloaded_alias())
        join_simulation((struct Request){0});
}

/* How many calls have been answered here since the last that rankle had. */
static int local_answers;

/* Whether so many bytes are on the main thread's own stack. Nothing else is mapped this near to its end. */
static _Bool is_on_stack(const void *address, size_t len)
{
    extern char *__libc_stack_end;
    unsigned long end = (unsigned long)__libc_stack_end, frame = (unsigned long)__builtin_frame_address(0);
    return !has_threads && end - frame < 64 << 20 && (unsigned long)address >= frame && (unsigned long)address <= end - len;
}

static long forward(const char *name, int language, void *site, size_t count, const long *arguments)
{
    struct Request request = {.site = (unsigned long)site, .language = (unsigned)language};
    /* The caller's variables come after the stub's. */
    if (is_on_stack(arguments + count, sizeof rankle_rank.letter.frame))
        request.frame = (unsigned long)(arguments + count);
    strcpy(request.name, name);
    memcpy(request.arguments, arguments, count * sizeof *arguments);
    if (!rankle_rank.channel)
        join_late();
    if (PyFrame_GetCode && Py_IsInitialized())
        locate_in_script(&request);
    else if (has_script_failed)
        _exit(1);
    local_answers = 0, eager_reports = EAGER_REPORTS, calls_under_way++;
    long result = call(request);
    calls_under_way--;
    return result;
}

/* Queries whose answer stays the same while the object lasts: a handle, and a pointer to an int. A loop
 * may be waiting in them, so rankle still hears of one now and then. */
enum { ANSWERS = 16, LOCAL_ANSWERS_MAX = 256 };
static struct Answer { const char *name; long handle; int value, *result; } answers[ANSWERS];

static long forward_constant(const char *name, int language, void *site, size_t count, const long *arguments)
{
    struct Answer *known = answers;
    while (known < answers + ANSWERS - 1 && known->name && (known->name != name || known->handle != arguments[0]))
        known++;
    int *result = (int *)arguments[1];
    if (has_threads || !rankle_rank.channel || !rankle_rank.mailbox)
        return forward(name, language, site, count, arguments);
    _Bool is_known = known->name == name && known->handle == arguments[0];
    if (is_known && (result == known->result || is_on_stack(result, sizeof *result)) && ++local_answers < LOCAL_ANSWERS_MAX)
        return rankle_rank.mailbox->local_answers++, *result = known->value, 0;
    long error = forward(name, language, site, count, arguments);
    if (!error)
        *known = (struct Answer){name, arguments[0], *result, result};
    return error;
}

static long forward_invalidating(const char *name, int language, void *site, size_t count, const long *arguments)
{
    long error = forward(name, language, site, count, arguments);
    memset(answers, 0, sizeof answers);
    return error;
}

static void describe_call(struct Request *request)
{
    _Bool is_known = thread_channel || pthread_equal(pthread_self(), rankle_rank.main_thread);
    request->thread = is_known ? thread_number : -1;
    hand_over_accesses(request);
}

/* A program that is started by itself. */

static int names_mpi(struct dl_phdr_info *object, UNUSED size_t size, UNUSED void *data)
{
    const char *names = NULL;
    size_t len = 0;
    if (strstr(object->dlpi_name, LIBRARY) || object->dlpi_addr == getauxval(AT_SYSINFO_EHDR))
        return 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        for (ElfW(Dyn) *entry = (void *)(object->dlpi_addr + part->p_vaddr); part->p_type == PT_DYNAMIC && entry->d_tag; entry++) {
            names = entry->d_tag == DT_STRTAB ? (const char *)entry->d_un.d_ptr : names;
            len = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : len;
        }
    return names && (memmem(names, len, "MPI_", 4) || memmem(names, len, "mpi_init", 8));
}

/* It becomes a job of one rank, unless it makes no MPI calls or some launcher has started it. */
static void before_main(char **argv)
{
    Dl_info library;
    char launcher[PATH_MAX], program[PATH_MAX] = {0};
    if (rankle_rank.channel || getenv("PMI_RANK") || getenv("PMIX_RANK") || !dl_iterate_phdr(names_mpi, NULL))
        return;
    if (!dladdr(&rankle_rank, &library) || readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return;
    size_t count = 1;
    while (argv[count])
        count++;
    char *start[] = {launcher, "mpirun", "-n", "1", program}, *command[5 + count];
    memcpy(mempcpy(command, start, sizeof start), argv + 1, count * sizeof *argv);
    snprintf(launcher, sizeof launcher, "%s.launcher", library.dli_fname);
    execv(launcher, command);
}
