/* Assertions for code that runs on MPI ranks. A failure exits its rank, and the launcher kills the others. */
#ifndef WEFT_TEST_CHECK_H
#define WEFT_TEST_CHECK_H

#include <weft.h>

#define CHECK(condition) CHECK_THAT(condition, "%s", #condition)
#define CHECK_THAT(condition, ...) ((condition) ? (void)0 : fail_check(__FILE__, __LINE__, __VA_ARGS__))
#define CHECK_OK(call) CHECK_THAT((call) == WEFT_OK, "%s failed: %s", #call, weft_last_error())

_Noreturn void fail_check(const char *file, int line, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* Describes the current case. The latest text is printed after a failure, a crash or a timeout. */
void set_check_context(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Initializes MPI, and installs the handlers that print the context. */
void init_checks(int *argc, char ***argv);

bool is_sanitized(void);

/* Returns zero-initialized memory, never NULL. */
void *checked_calloc(int64_t count, size_t size);

/* Collective. Whether these bytes are the same on all ranks. */
bool is_same_on_all_ranks(MPI_Comm comm, const void *bytes, size_t size);

int get_rank(MPI_Comm comm);
int get_rank_count(MPI_Comm comm);

#endif
