/* Reports a failed check with its rank and context. */
#include "harness/check.h"

#include "base/integer.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char context[8192];
static int world_rank;

void set_check_context(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
}

void fail_check(const char *file, int line, const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: rank %d: %s\n%s\n", file, line, world_rank, message, context);
    _exit(EXIT_FAILURE);
}

static void print_context(void)
{
    if (write(STDERR_FILENO, context, strlen(context)) > 0)
        (void)!write(STDERR_FILENO, "\n", 1);
}

static void handle_fatal_signal(int signal_number)
{
    if (signal_number != SIGTERM || world_rank == 0) /* A timeout sends SIGTERM to every rank. */
        print_context();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

/* Defined only when a sanitizer is linked, which then reports crashes better than a handler could. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern void __sanitizer_set_death_callback(void (*callback)(void)) __attribute__((weak));

bool is_sanitized(void)
{
    return __sanitizer_set_death_callback;
}

void init_checks(int *argc, char ***argv)
{
    MPI_Init(argc, argv);
    world_rank = get_rank(MPI_COMM_WORLD);
    signal(SIGTERM, handle_fatal_signal);
    if (is_sanitized()) {
        __sanitizer_set_death_callback(print_context);
        return;
    }
    static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (size_t i = 0; i < sizeof crash_signals / sizeof *crash_signals; i++)
        signal(crash_signals[i], handle_fatal_signal);
}

void *checked_calloc(int64_t count, size_t size)
{
    void *memory = calloc(count > 0 ? (size_t)count : 1, size);
    CHECK(memory);
    return memory;
}

bool is_same_on_all_ranks(MPI_Comm comm, const void *bytes, size_t size)
{
    const uint64_t hash = weft_hash_bytes(0, bytes, size);
    const uint64_t local_hashes[2] = {hash, ~hash};
    uint64_t combined_hashes[2];
    MPI_Allreduce(local_hashes, combined_hashes, 2, MPI_UINT64_T, MPI_BOR, comm);
    return combined_hashes[0] == ~combined_hashes[1];
}

int get_rank(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

int get_rank_count(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}
