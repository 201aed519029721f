/* Provokes failures by exhausting the file size limit or MPI's communicators. */
#ifndef WEFT_TEST_RESOURCE_LIMITS_H
#define WEFT_TEST_RESOURCE_LIMITS_H

#include "harness/check.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>

/* Collective. */
static inline void expect_failure(MPI_Comm comm, weft_status status, weft_status expected, const char *expected_text)
{
    CHECK_THAT(status == expected && strstr(weft_last_error(), expected_text), "status %d, or \"%s\" is not in: %s",
               status, expected_text, weft_last_error());
    CHECK(is_same_on_all_ranks(comm, weft_last_error(), strlen(weft_last_error())));
}

/* Sets RLIMIT_FSIZE, so that writes past `bytes` fail as on a full disk. */
static inline void limit_file_size(rlim_t bytes)
{
    struct rlimit limit;
    CHECK(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &limit) == 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

enum { MAX_COMMUNICATORS = 1 << 16 };

/* Collective. Exhausts MPI's communicators, and frees them one by one until `call` succeeds. */
static inline void check_communicator_exhaustion(MPI_Comm comm, weft_status (*call)(void *), void *context)
{
    static MPI_Comm duplicates[MAX_COMMUNICATORS];
    int count = 0;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    while (count < MAX_COMMUNICATORS && MPI_Comm_dup(comm, &duplicates[count]) == MPI_SUCCESS)
        count++;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    for (weft_status status; (status = call(context)) != WEFT_OK; MPI_Comm_free(&duplicates[--count]))
        expect_failure(comm, status, WEFT_ERROR_MEMORY, "too few communicators");
    while (count > 0)
        MPI_Comm_free(&duplicates[--count]);
}

#endif
