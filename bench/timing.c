/* The timing method of the comparisons, and their output. */
#include "timing.h"

#include <math.h>
#include <stdarg.h>

void *allocate_zeroed(size_t bytes)
{
    void *memory = calloc(bytes + 1, 1);
    if (!memory) {
        fprintf(stderr, "no memory for %zu bytes\n", bytes);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        abort();
    }
    return memory;
}

static double get_max_over_ranks(double seconds)
{
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

void run_benchmarks(benchmark *benchmarks, int count, int min_rounds, double seconds)
{
    const double start_time = MPI_Wtime();
    for (int round_index = 0; round_index < min_rounds || get_max_over_ranks(MPI_Wtime() - start_time) < seconds;
         round_index++)
        for (benchmark *current = benchmarks; current < benchmarks + count; current++) {
            if (current->prepare)
                current->prepare(current->context);
            MPI_Barrier(MPI_COMM_WORLD);
            const double start = MPI_Wtime();
            current->run(current->context);
            current->seconds =
                fmin(get_max_over_ranks(MPI_Wtime() - start), round_index > 0 ? current->seconds : INFINITY);
        }
}

void print_on_root(const char *format, ...)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    va_list arguments;
    va_start(arguments, format);
    if (rank == 0)
        vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
}
