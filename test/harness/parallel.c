/* The program of the parallel tests: Criterion's runner, or, given "--scenario suite/name", one rank. */
#include "harness/parallel.h"

#include "harness/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const scenario *scenarios;

void register_scenario(scenario *entry)
{
    entry->next = scenarios;
    scenarios = entry;
}

static int get_max_rank_count(const scenario *entry)
{
    int max_count = 0;
    for (const int *size = entry->sizes; *size; size++)
        max_count = *size > max_count ? *size : max_count;
    return max_count;
}

static const scenario *find_scenario(const char *name)
{
    const scenario *entry = scenarios;
    while (entry && strcmp(entry->name, name) != 0)
        entry = entry->next;
    CHECK_THAT(entry, "there is no scenario %s", name);
    return entry;
}

void launch_scenario(const char *name)
{
    const int rank_count = get_max_rank_count(find_scenario(name));
    expect_success(run_command("test/launch %d test/parallel-tests --scenario %s", rank_count, name));
}

/* Idle ranks must not poll, since the active ranks need the cores. */
static void sleep_in_barrier(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int is_complete = 0; MPI_Test(&request, &is_complete, MPI_STATUS_IGNORE), !is_complete;)
        usleep(1000);
}

static void run_on_first_ranks(const scenario *entry, int size)
{
    const int rank = get_rank(MPI_COMM_WORLD);
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, rank < size ? 0 : MPI_UNDEFINED, rank, &comm);
    if (comm != MPI_COMM_NULL) {
        if (rank == 0)
            fprintf(stderr, "%s on %d ranks\n", entry->name, size);
        entry->body(comm);
        MPI_Comm_free(&comm);
    }
    sleep_in_barrier();
    set_check_context("%s", "");
}

static int run_scenario(const char *name)
{
    init_checks(NULL, NULL);
    const scenario *entry = find_scenario(name);
    CHECK_THAT(get_rank_count(MPI_COMM_WORLD) >= get_max_rank_count(entry), "%s needs %d ranks", name,
               get_max_rank_count(entry));
    for (const int *size = entry->sizes; *size; size++)
        run_on_first_ranks(entry, *size);
    /* Over TCP, MPICH 4.0 hangs in MPI_Finalize if a rank gets through it while another still polls. */
    if (getenv("UCX_TLS"))
        sleep(1);
    MPI_Finalize();
    return EXIT_SUCCESS;
}

/* Criterion's workers look main up by name. */
__attribute__((visibility("default"))) int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "--scenario") == 0)
        return run_scenario(argv[2]);
    struct criterion_test_set *tests = criterion_initialize();
    const bool passed = !criterion_handle_args(argc, argv, true) || criterion_run_all_tests(tests);
    criterion_finalize(tests);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
