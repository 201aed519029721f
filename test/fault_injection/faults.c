/* A request is identified by its call stack and its occurrence number within the public call, so that a
 * helper that allocates fails once for each of its callers. */
#include "fault_injection/faults.h"

#include "base/string_buffer.h"
#include "harness/check.h"
#include "system/arena.h"
#include "system/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <hwloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_STACK_DEPTH = 40, MAX_REQUESTS = 1 << 14, MAX_RESOURCES = 1 << 16 };

typedef struct {
    int count;
    uint64_t hashes[MAX_REQUESTS];
} request_set;

static struct {
    const char *context;
    fault_config config;
    bool is_armed, has_triggered;
    request_set seen, failed; /* since faults_arm, and since faults_reset */
} faults;

void faults_arm(const char *context, fault_config config)
{
    faults.context = context;
    faults.config = config;
    faults.seen.count = 0;
    faults.is_armed = true;
}

bool faults_disarm(void)
{
    const bool has_triggered = faults.has_triggered;
    faults.is_armed = faults.has_triggered = false;
    return has_triggered;
}

void faults_reset(void)
{
    faults.failed.count = 0;
}

static void record_backtrace(void *const *frames, int depth)
{
    char addresses[MAX_STACK_DEPTH * 20];
    weft_string_buffer text = weft_string_init(addresses, sizeof addresses);
    Dl_info program, frame_info;
    dladdr(&faults, &program);
    for (int f = 0; f < depth; f++)
        if (dladdr(frames[f], &frame_info) && frame_info.dli_fbase == program.dli_fbase)
            weft_string_append(&text, " %#tx", (char *)frames[f] - 1 - (char *)program.dli_fbase);
    set_check_context("%s\nfailed request: addr2line -fipe test/fault-injection%s", faults.context, addresses);
    if (faults.config.prints_backtrace)
        printf("%s\n", addresses);
}

/* Returns false if `hash` is already in `set`. */
static bool add_request(request_set *set, uint64_t hash)
{
    for (int r = 0; r < set->count; r++)
        if (set->hashes[r] == hash)
            return false;
    CHECK(set->count < MAX_REQUESTS);
    set->hashes[set->count++] = hash;
    return true;
}

static bool is_new_request(void)
{
    void *frames[MAX_STACK_DEPTH];
    const int depth = backtrace(frames, MAX_STACK_DEPTH);
    const uint64_t stack = weft_hash_bytes(0, frames, (size_t)depth * sizeof *frames);
    int occurrence = 0;
    while (occurrence < faults.config.max_occurrences && !add_request(&faults.seen, stack + (uint64_t)occurrence))
        occurrence++;
    if (occurrence == faults.config.max_occurrences || !add_request(&faults.failed, stack + (uint64_t)occurrence))
        return false;
    record_backtrace(frames, depth);
    return true;
}

static bool should_fail(void)
{
    if (!faults.is_armed || !(faults.has_triggered ? faults.config.is_persistent : is_new_request()))
        return false;
    errno = ENOMEM;
    return faults.has_triggered = true;
}

/* ---- Resource tracking ---- */

typedef enum { MEMORY, MAPPING, DESCRIPTOR, STREAM, COMMUNICATOR } resource_type;

static int resource_count;
static struct {
    resource_type type;
    intptr_t handle;
} resources[MAX_RESOURCES];

static void track_resource(bool is_acquired, resource_type type, intptr_t handle)
{
    CHECK(resource_count < MAX_RESOURCES);
    resources[resource_count].type = type;
    resources[resource_count].handle = handle;
    resource_count += is_acquired;
}

/* Ignores untracked handles: static libraries also release resources from unwrapped functions. */
static void untrack_resource(resource_type type, intptr_t handle)
{
    for (int h = resource_count - 1; h >= 0; h--)
        if (resources[h].type == type && resources[h].handle == handle) {
            memmove(&resources[h], &resources[h + 1], (size_t)(--resource_count - h) * sizeof *resources);
            return;
        }
}

int get_resource_count(void)
{
    return resource_count;
}

void expect_no_leaks(int initial_count)
{
    static const char *const names[] = {"memory", "a mapping", "a descriptor", "a stream", "a communicator"};
    CHECK_THAT(resource_count <= initial_count, "%d resources leaked; the last is %s", resource_count - initial_count,
               names[resources[resource_count - 1].type]);
}

/* ---- Linker wrappers ---- */

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#define REAL(name) __real_##name
#define WRAP(type, name, ...)                                                                                          \
    type __real_##name(__VA_ARGS__);                                                                                   \
    __attribute__((visibility("default"))) type __wrap_##name(__VA_ARGS__);                                            \
    type __wrap_##name(__VA_ARGS__)

WRAP(void *, calloc, size_t count, size_t size)
{
    void *memory = should_fail() ? NULL : REAL(calloc)(count, size);
    track_resource(memory, MEMORY, (intptr_t)memory);
    return memory;
}

WRAP(void *, reallocarray, void *old_memory, size_t count, size_t size)
{
    if (should_fail())
        return NULL;
    untrack_resource(MEMORY, (intptr_t)old_memory);
    void *memory = REAL(reallocarray)(old_memory, count, size);
    track_resource(memory, MEMORY, (intptr_t)memory);
    return memory;
}

WRAP(void, free, void *memory)
{
    if (memory)
        untrack_resource(MEMORY, (intptr_t)memory);
    REAL(free)(memory);
}

/* A segment is identified by its aligned start address. */
WRAP(void *, mmap, void *address, size_t bytes, int protection, int flags, int descriptor, off_t offset)
{
    void *mapping = should_fail() ? MAP_FAILED : REAL(mmap)(address, bytes, protection, flags, descriptor, offset);
    track_resource(mapping != MAP_FAILED && !(flags & MAP_FIXED), MAPPING,
                   weft_round_up((intptr_t)mapping, WEFT_HUGE_PAGE));
    return mapping;
}

WRAP(int, munmap, void *mapping, size_t bytes)
{
    untrack_resource(MAPPING, (intptr_t)mapping);
    return REAL(munmap)(mapping, bytes);
}

WRAP(int, memfd_create, const char *name, unsigned flags)
{
    const int descriptor = should_fail() ? -1 : REAL(memfd_create)(name, flags);
    track_resource(descriptor >= 0, DESCRIPTOR, descriptor);
    return descriptor;
}

WRAP(int, open, const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    const int mode = flags & O_CREAT ? va_arg(arguments, int) : 0;
    va_end(arguments);
    const int descriptor = should_fail() ? -1 : REAL(open)(path, flags, mode);
    track_resource(descriptor >= 0, DESCRIPTOR, descriptor);
    return descriptor;
}

WRAP(int, ftruncate, int descriptor, off_t bytes)
{
    return should_fail() ? -1 : REAL(ftruncate)(descriptor, bytes);
}

WRAP(int, close, int descriptor)
{
    untrack_resource(DESCRIPTOR, descriptor);
    return REAL(close)(descriptor);
}

WRAP(FILE *, fopen, const char *path, const char *mode)
{
    FILE *stream = should_fail() ? NULL : REAL(fopen)(path, mode);
    track_resource(stream, STREAM, (intptr_t)stream);
    return stream;
}

WRAP(int, fclose, FILE *stream)
{
    untrack_resource(STREAM, (intptr_t)stream);
    return REAL(fclose)(stream);
}

WRAP(int, hwloc_topology_init, hwloc_topology_t *topology)
{
    return should_fail() ? -1 : REAL(hwloc_topology_init)(topology);
}

WRAP(hwloc_bitmap_t, hwloc_bitmap_alloc, void)
{
    return should_fail() ? NULL : REAL(hwloc_bitmap_alloc)();
}

/* The pool allocates most tensors and workspace without a system call, so these two functions fail instead. */
WRAP(weft_status, weft_arena_prepare, weft_arena *arena)
{
    return should_fail() ? WEFT_FAIL(WEFT_ERROR_MEMORY, "injected arena failure") : REAL(weft_arena_prepare)(arena);
}

WRAP(weft_status, weft_host_commit_pages, const weft_host *host, const weft_segment *segment, int part, int part_count)
{
    return should_fail() ? WEFT_FAIL(WEFT_ERROR_MEMORY, "injected page commit failure")
                         : REAL(weft_host_commit_pages)(host, segment, part, part_count);
}

/* Communicators are tracked but never fail: MPI exhausts them on all ranks at once. */
static int track_communicator(int error, const MPI_Comm *new_comm)
{
    if (error == MPI_SUCCESS)
        track_resource(*new_comm != MPI_COMM_NULL, COMMUNICATOR, MPI_Comm_c2f(*new_comm));
    return error;
}

WRAP(int, MPI_Comm_dup, MPI_Comm comm, MPI_Comm *new_comm)
{
    return track_communicator(REAL(MPI_Comm_dup)(comm, new_comm), new_comm);
}

WRAP(int, MPI_Comm_split, MPI_Comm comm, int color, int key, MPI_Comm *new_comm)
{
    return track_communicator(REAL(MPI_Comm_split)(comm, color, key, new_comm), new_comm);
}

WRAP(int, MPI_Comm_split_type, MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *new_comm)
{
    return track_communicator(REAL(MPI_Comm_split_type)(comm, type, key, info, new_comm), new_comm);
}

WRAP(int, MPI_Comm_free, MPI_Comm *comm)
{
    untrack_resource(COMMUNICATOR, MPI_Comm_c2f(*comm));
    return REAL(MPI_Comm_free)(comm);
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
