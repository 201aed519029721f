/* Tests of the harness: a test that fails or hangs on one rank must terminate and print its context. */
#include "harness/command.h"
#include "harness/parallel.h"

#include <string.h>

PARALLEL_TEST(harness, ranks_compare_their_bytes, DEFAULT_RANK_COUNTS)
{
    const int size = get_rank_count(comm), is_last = get_rank(comm) == size - 1;
    CHECK(is_same_on_all_ranks(comm, &size, sizeof size));
    CHECK(is_same_on_all_ranks(comm, &is_last, sizeof is_last) == (size == 1));
}

SCENARIO(harness, failure, 3)
{
    set_check_context("while the others wait");
    CHECK_THAT(get_rank(comm) != 2, "on purpose");
    MPI_Barrier(comm);
}

Test(harness, a_failure_on_one_rank_aborts_the_run)
{
    const command_result *result = run_command("test/launch 3 test/parallel-tests --scenario harness/failure");
    cr_assert_neq(result->status, 0);
    cr_assert(strstr(result->output, "rank 2: on purpose\nwhile the others wait"), "%s", result->output);
    cr_assert_null(strstr(result->output, "timeout:"), "%s", result->output);
}

SCENARIO(harness, deadlock, 2)
{
    MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
}

Test(harness, a_deadlock_ends_at_the_timeout)
{
    const command_result *result =
        run_command("WEFT_TEST_SECONDS=1 test/launch 2 test/parallel-tests --scenario harness/deadlock");
    cr_assert_neq(result->status, 0);
    cr_assert(strstr(result->output, "timeout:"), "%s", result->output);
}
