/* time-collective: times one collective at one size, under each of some sets of options. */
#include "collective_timer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] = "usage: mpirun time-collective NAME BYTES SECONDS VARIANT...\n"
                            "NAME is bcast, allreduce, reduce_scatter, allgather or alltoall. BYTES is a multiple\n"
                            "of 8, up to 2^30. A variant is a world's options, or MPI for MPI's own call, and has\n"
                            "about SECONDS; with 0 it makes just two calls. Prints microseconds a call.";

static bool time_collective(collective_timer *timer, int count, char **positionals)
{
    if (count < 4 || count - 3 > MAX_VARIANTS)
        return FAIL("%s", usage);
    while (timer->kind < COLLECTIVE_COUNT && strcmp(positionals[0], collective_names[timer->kind]) != 0)
        timer->kind++;
    char *ends[2];
    const int64_t bytes = strtoll(positionals[1], &ends[0], 10);
    const double seconds = strtod(positionals[2], &ends[1]);
    if (timer->kind == COLLECTIVE_COUNT || *ends[0] || *ends[1] || bytes < 8 || bytes % 8 != 0 || bytes > 1 << 30)
        return FAIL("%s", usage);
    for (char **argument = positionals + 3; argument < positionals + count; argument++) {
        timed_variant *variant = &timer->variants[timer->variant_count++];
        variant->is_mpi = strcmp(*argument, "MPI") == 0;
        if (snprintf(variant->options, OPTIONS_SIZE, "%s", variant->is_mpi ? "" : *argument) >= OPTIONS_SIZE)
            return FAIL("a variant has at most %d characters", OPTIONS_SIZE - 1);
    }
    return init_collective_timer(timer, "", bytes) && time_variants(timer, bytes, seconds);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    collective_timer timer = {.comm = MPI_COMM_WORLD};
    const bool ok = time_collective(&timer, argc - 1, argv + 1);
    if (rank == 0 && ok) {
        printf("%s\t%s", argv[1], argv[2]);
        for (int i = 0; i < timer.variant_count; i++)
            printf("\t%.2f", 1e6 * timer.variants[i].seconds);
        putchar('\n');
    } else if (rank == 0) {
        fprintf(stderr, "%s\n", get_error_message());
    }
    finalize_collective_timer(&timer);
    MPI_Finalize();
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
