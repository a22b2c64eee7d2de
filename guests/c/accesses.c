
/* Loads and stores, as the compiler reports them under -fsanitize=thread, and the library functions that
 * the linker sends here. Those in the ranges that rankle watches are logged, and rankle reads the log at
 * the next call. Each place in the code has a slot, in which its adjacent accesses become one. */

#include <malloc.h>
#include <stdint.h>

enum { SLOTS = 512, EAGER_REPORTS = 8, SPINS_MAX = 256 };

struct Slot {
    struct Access run;
    /* Where the watched range that holds the run ends, or else the gap between two. */
    unsigned long limit;
    unsigned short repeats;
    _Bool is_watched;
};

static struct {
    struct Slot slots[SLOTS];
    unsigned short used[SLOTS];
    unsigned long used_count, logged;
    /* For a debugger, rankle may name the access at which to stop. It finds this just before the entries. */
    struct Access sought;
    /* A reply and the next call may each add every slot to a log that is all but full. */
    struct Access entries[LOG_MAX];
    unsigned long watched[2 * WATCHED_MAX];
    _Bool is_instrumented;
} rankle_log;

/* Null unless this thread is followed, and something may be watched. Threads take turns, and so share
 * the slots. */
static THREAD_LOCAL struct Slot *rankle_slots;
static _Bool has_threads;

/* While one thread is in a call, rankle hears at once of the first few accesses of the others. */
static int calls_under_way, eager_reports;

static void retire(struct Slot *slot)
{
    if (slot->is_watched)
        rankle_log.entries[rankle_log.logged++] = slot->run;
}

static void retire_all(void)
{
    for (unsigned long i = 0; i < rankle_log.used_count; i++) {
        retire(&rankle_log.slots[rankle_log.used[i]]);
        rankle_log.slots[rankle_log.used[i]].run.site = 0;
    }
    rankle_log.used_count = 0;
}

static void hand_over_accesses(struct Request *request)
{
    request->log = rankle_log.is_instrumented ? (unsigned long)rankle_log.entries : 0;
    if (!rankle_slots)
        return;
    rankle_slots = NULL;
    retire_all();
    request->logged = rankle_log.logged;
    rankle_log.logged = 0;
}

static void watch(const long *bounds)
{
    if (!rankle_log.is_instrumented || !(bounds[1] || has_threads))
        return;
    if (!thread_channel && !pthread_equal(pthread_self(), rankle_rank.main_thread))
        return;
    retire_all();
    for (int i = 0; i < 2 * WATCHED_MAX; i++)
        rankle_log.watched[i] = bounds[i] ? (unsigned long)bounds[i] : -1ul;
    rankle_slots = rankle_log.slots;
    if (rankle_log.logged + 2 * SLOTS >= LOG_MAX)
        call((struct Request){.name = "report", .arguments = {Report_FullLog}});
}

static long report(int reason, unsigned long site, const volatile void *address)
{
    if (rankle_rank.channel)
        return call((struct Request){.name = "report", .site = site, .arguments = {reason, (long)address}});
    rankle_slots = NULL; /* This is a child of the rank. */
    return 0;
}

static __attribute__((noinline)) void begin_run(struct Slot *slot, struct Access access)
{
    const unsigned long *bounds = rankle_log.watched;
    int next = 0;
    while (next < 2 * WATCHED_MAX && bounds[next] <= access.start)
        next++;
    struct Slot new = {access, next < 2 * WATCHED_MAX ? bounds[next] : -1ul, 0, next % 2};
    new.is_watched |= access.end > new.limit;
    if (!new.is_watched)
        new.run.start = next ? bounds[next - 1] : 0, new.run.end = new.limit;

    if (!slot->run.site)
        rankle_log.used[rankle_log.used_count++] = (unsigned short)(slot - rankle_log.slots);
    else if (new.is_watched && slot->is_watched && slot->run.site == access.site && slot->run.kind == access.kind &&
             slot->run.start == access.end)
        new.run.end = slot->run.end; /* A loop that runs backwards. */
    else
        retire(slot);
    *slot = new;
    struct Access *sought = &rankle_log.sought;
    if (access.site == sought->site && access.end <= sought->start && sought->start < slot->limit)
        slot->limit = sought->start;
    else if (access.site == sought->site && access.start <= sought->start && sought->start < access.end)
        sought->site = 0, rankle_stop();
    if (rankle_log.logged + 2 * SLOTS >= LOG_MAX || (new.is_watched && calls_under_way && eager_reports && eager_reports--))
        report(Report_FullLog, access.site, NULL);
}

/* Other ranks run meanwhile, so the load that is about to be made has to be logged afresh. */
static __attribute__((noinline)) void give_way(struct Slot *slot, struct Access access)
{
    report(Report_Repeats, access.site, NULL);
    if (rankle_slots)
        begin_run(slot, access);
}

/* The loop may be waiting for a thread that is waiting for its turn. */
static void count_spin(void)
{
    static THREAD_LOCAL unsigned spins;
    if (++spins % SPINS_MAX == 0)
        sched_yield();
}

static inline __attribute__((always_inline)) void note(int kind, const volatile void *address, size_t size, void *caller)
{
    struct Slot *slots = rankle_slots;
    if (!slots)
        return;
    if (kind == AccessKind_VolatileLoad && has_threads)
        count_spin();
    /* A copy has two accesses at one place. */
    unsigned long site = (unsigned long)caller, start = (unsigned long)address, end = start + size;
    struct Slot *slot = &slots[(site / 2 + (kind == AccessKind_Store)) % SLOTS];
    if (__builtin_expect(slot->run.site != site || start < slot->run.start || start > slot->run.end || end > slot->limit, 0))
        begin_run(slot, (struct Access){site, start, end, (unsigned long)kind});
    else if (end > slot->run.end)
        slot->run.end = end;
    else if (kind <= AccessKind_VolatileLoad && slot->is_watched && !++slot->repeats && slot->run.end - slot->run.start <= 64)
        give_way(slot, (struct Access){site, start, end, (unsigned long)kind});
}

/* A program that is linked with the real ThreadSanitizer has its functions, and not these. */
#define HOOK __attribute__((weak))
#define NOTE(kind, address, size) note(AccessKind_##kind, address, size, __builtin_return_address(0))
#define SIZED(name, kind, size) HOOK void __tsan_##name##size(void *address) { NOTE(kind, address, size); }
#define ALL_SIZES(name, kind) \
    SIZED(name, kind, 1) SIZED(name, kind, 2) SIZED(name, kind, 4) SIZED(name, kind, 8) SIZED(name, kind, 16)

ALL_SIZES(read, Load)
ALL_SIZES(write, Store)
ALL_SIZES(volatile_read, VolatileLoad)
ALL_SIZES(volatile_write, Store)
ALL_SIZES(unaligned_read, Load)
ALL_SIZES(unaligned_write, Store)
ALL_SIZES(unaligned_volatile_read, VolatileLoad)
ALL_SIZES(unaligned_volatile_write, Store)

HOOK void __tsan_init(void) { rankle_log.is_instrumented = 1; }
HOOK void __tsan_read_range(void *address, size_t size) { NOTE(Load, address, size); }
HOOK void __tsan_write_range(void *address, size_t size) { NOTE(Store, address, size); }
HOOK void __tsan_vptr_read(void **address) { NOTE(Load, address, sizeof *address); }
HOOK void __tsan_vptr_update(void **address, void *value) { if (*address != value) NOTE(Store, address, sizeof value); }
HOOK void __tsan_func_entry(void *caller) { (void)caller; }
HOOK void __tsan_func_exit(void) {}
HOOK void __tsan_ignore_thread_begin(void) {}
HOOK void __tsan_ignore_thread_end(void) {}

/* Atomics. In a shared window they synchronise ranks, so rankle hears of each at once. */

#define ATOMIC(kind, address)                                                                                          \
    if (rankle_slots && (unsigned long)address - rankle_rank.shared_start < rankle_rank.shared_end - rankle_rank.shared_start) \
        report(Report_Atomic, (unsigned long)__builtin_return_address(0), address);                                    \
    else if (rankle_slots && has_threads && AccessKind_##kind == AccessKind_Store)                                     \
        count_spin(), NOTE(kind, address, sizeof *address);                                                            \
    else                                                                                                               \
        NOTE(kind, address, sizeof *address)

HOOK void __tsan_atomic_signal_fence(int order) { (void)order; }
HOOK void __tsan_atomic_thread_fence(int order)
{
    if (rankle_slots && rankle_rank.shared_end && order != __ATOMIC_RELAXED)
        report(Report_Fence, (unsigned long)__builtin_return_address(0), NULL);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

typedef unsigned __int128 uint128_t;

/* The CPU's own would need libatomic, which few programs are linked with. */
static _Bool swap_wide(volatile uint128_t *address, uint128_t *expected, uint128_t value)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    uint128_t old = *address;
    _Bool is_same = old == *expected;
    if (is_same && old != value)
        *address = value;
    pthread_mutex_unlock(&lock);
    *expected = old;
    return is_same;
}

static uint128_t load_wide(volatile uint128_t *address)
{
    uint128_t value = 0;
    swap_wide(address, &value, 0);
    return value;
}

#define SWAP(address, expected, value) __atomic_compare_exchange_n(address, expected, value, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define LOAD(address) __atomic_load_n(address, __ATOMIC_SEQ_CST)
#define UNUSED __attribute__((unused))

#define UPDATE(bits, T, swap, name, new)                                              \
    HOOK T __tsan_atomic##bits##_##name(volatile T *address, T value, UNUSED int order) \
    {                                                                                 \
        ATOMIC(Store, address);                                                       \
        T old = *address;                                                             \
        while (!swap(address, &old, (T)(new)))                                        \
            continue;                                                                 \
        return old;                                                                   \
    }
#define COMPARE(bits, T, swap, name)                                                  \
    HOOK int __tsan_atomic##bits##_##name(volatile T *address, T *expected, T value, UNUSED int order, UNUSED int other) \
    {                                                                                 \
        ATOMIC(Store, address);                                                       \
        return swap(address, expected, value);                                        \
    }
#define ATOMICS(bits, T, swap, read)                                                  \
    UPDATE(bits, T, swap, store, value)                                               \
    UPDATE(bits, T, swap, exchange, value)                                            \
    UPDATE(bits, T, swap, fetch_add, old + value)                                     \
    UPDATE(bits, T, swap, fetch_sub, old - value)                                     \
    UPDATE(bits, T, swap, fetch_and, old & value)                                     \
    UPDATE(bits, T, swap, fetch_or, old | value)                                      \
    UPDATE(bits, T, swap, fetch_xor, old ^ value)                                     \
    UPDATE(bits, T, swap, fetch_nand, ~(old & value))                                 \
    COMPARE(bits, T, swap, compare_exchange_strong)                                   \
    COMPARE(bits, T, swap, compare_exchange_weak)                                     \
    HOOK T __tsan_atomic##bits##_compare_exchange_val(volatile T *address, T old, T value, UNUSED int order, UNUSED int other) \
    {                                                                                 \
        ATOMIC(Store, address);                                                       \
        swap(address, &old, value);                                                   \
        return old;                                                                   \
    }                                                                                 \
    HOOK T __tsan_atomic##bits##_load(volatile T *address, UNUSED int order)          \
    {                                                                                 \
        ATOMIC(VolatileLoad, address);                                                \
        return read(address);                                                         \
    }

ATOMICS(8, uint8_t, SWAP, LOAD)
ATOMICS(16, uint16_t, SWAP, LOAD)
ATOMICS(32, uint32_t, SWAP, LOAD)
ATOMICS(64, uint64_t, SWAP, LOAD)
ATOMICS(128, uint128_t, swap_wide, load_wide)

/* Library functions. The linker has a program call each in the place of the real one. */

#define COPY(name, real, parameters, arguments) \
    HOOK void *name parameters               \
    {                                           \
        NOTE(Load, from, size);                 \
        NOTE(Store, to, size);                  \
        return real arguments;                  \
    }
#define FILL(name, real, parameters, arguments) \
    HOOK void *name parameters               \
    {                                           \
        NOTE(Store, to, size);                  \
        return real arguments;                  \
    }
#define WRAP(how, name, parameters, arguments) \
    void *name parameters;                     \
    how(__wrap_##name, name, parameters, arguments)

WRAP(COPY, memcpy, (void *to, const void *from, size_t size), (to, from, size))
WRAP(COPY, memmove, (void *to, const void *from, size_t size), (to, from, size))
WRAP(FILL, memset, (void *to, int byte, size_t size), (to, byte, size))
WRAP(COPY, __memcpy_chk, (void *to, const void *from, size_t size, size_t room), (to, from, size, room))
WRAP(COPY, __memmove_chk, (void *to, const void *from, size_t size, size_t room), (to, from, size, room))
WRAP(FILL, __memset_chk, (void *to, int byte, size_t size, size_t room), (to, byte, size, room))
/* From version 16, clang calls these itself. */
COPY(__tsan_memcpy, memcpy, (void *to, const void *from, size_t size), (to, from, size))
COPY(__tsan_memmove, memmove, (void *to, const void *from, size_t size), (to, from, size))
FILL(__tsan_memset, memset, (void *to, int byte, size_t size), (to, byte, size))

HOOK void __wrap_free(void *block)
{
    if (rankle_slots && block)
        NOTE(Free, block, malloc_usable_size(block));
    free(block);
}

/* C++'s delete and delete[], with and without a size. A static libstdc++ may leave the real one out. */
#define DELETE(name, size)                                        \
    HOOK void name(void *block, size_t given);                    \
    HOOK void __wrap_##name(void *block, size_t given)         \
    {                                                             \
        NOTE(Free, block, size);                                  \
        name ? name(block, given) : free(block);                  \
    }

DELETE(_ZdlPv, 1)
DELETE(_ZdaPv, 1)
DELETE(_ZdlPvm, given)
DELETE(_ZdaPvm, given)
