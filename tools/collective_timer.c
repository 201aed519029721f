/* A time is the median of samples. A sample is the slowest rank's mean over consecutive calls. */
#include "collective_timer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/coll.h>

const char *const collective_names[COLLECTIVE_COUNT] = {"bcast", "allreduce", "reduce_scatter", "allgather",
                                                        "alltoall"};

int get_block_count(collective kind, int rank_count)
{
    return kind == BCAST || kind == ALLREDUCE ? 1 : rank_count;
}

double get_max_elapsed(MPI_Comm comm, double start)
{
    double seconds = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, comm);
    return seconds;
}

static bool allocate_buffers(collective_timer *timer, int64_t max_bytes)
{
    int rank_count;
    MPI_Comm_size(timer->comm, &rank_count);
    const size_t count = (size_t)max_bytes / sizeof(double) * (size_t)get_block_count(timer->kind, rank_count);
    int is_allocated = true;
    for (int b = 0; b < (get_block_count(timer->kind, 2) > 1 ? 2 : 1); b++) {
        is_allocated &= (timer->buffers[b] = reallocarray(NULL, count, sizeof(double))) != NULL;
        for (size_t i = 0; timer->buffers[b] && i < count; i++)
            timer->buffers[b][i] = 1;
    }
    MPI_Allreduce(MPI_IN_PLACE, &is_allocated, 1, MPI_INT, MPI_LAND, timer->comm);
    return is_allocated || FAIL("there is no memory for buffers of %zu MiB", count * sizeof(double) >> 20);
}

bool init_collective_timer(collective_timer *timer, const char *common_options, int64_t max_bytes)
{
    for (timed_variant *variant = timer->variants; variant < timer->variants + timer->variant_count; variant++) {
        char *options;
        if (asprintf(&options, "%s\n%s", common_options, variant->options) < 0)
            MPI_Abort(timer->comm, EXIT_FAILURE);
        const bool is_created = CHECK_STATUS(weft_world_create(timer->comm, options, &variant->world));
        free(options);
        if (!is_created)
            return false;
    }
    return allocate_buffers(timer, max_bytes);
}

void finalize_collective_timer(collective_timer *timer)
{
    for (int i = 0; i < timer->variant_count; i++)
        weft_world_destroy(timer->variants[i].world);
    free(timer->buffers[0]);
    free(timer->buffers[1]);
}

static weft_status call_weft(const collective_timer *timer, weft_world *world, int64_t bytes, int root)
{
    double *destination = timer->buffers[0], *source = timer->buffers[1];
    const int64_t count = bytes / (int64_t)sizeof *destination;
    return timer->kind == BCAST            ? weft_bcast(world, destination, bytes, root)
           : timer->kind == ALLREDUCE      ? weft_allreduce(world, destination, count, WEFT_F64)
           : timer->kind == REDUCE_SCATTER ? weft_reduce_scatter(world, source, destination, count, WEFT_F64)
           : timer->kind == ALLGATHER      ? weft_allgather(world, source, destination, bytes)
                                           : weft_alltoall(world, source, destination, bytes);
}

static weft_status call_mpi(const collective_timer *timer, weft_world *world, int64_t bytes, int root)
{
    double *destination = timer->buffers[0], *source = timer->buffers[1];
    const int count = (int)(bytes / (int64_t)sizeof *destination);
    const weft_status status = weft_bcast(world, NULL, 0, 0);
    if (timer->kind == BCAST)
        MPI_Bcast(destination, count, MPI_DOUBLE, root, timer->comm);
    else if (timer->kind == ALLREDUCE)
        MPI_Allreduce(MPI_IN_PLACE, destination, count, MPI_DOUBLE, MPI_SUM, timer->comm);
    else if (timer->kind == REDUCE_SCATTER)
        MPI_Reduce_scatter_block(source, destination, count, MPI_DOUBLE, MPI_SUM, timer->comm);
    else if (timer->kind == ALLGATHER)
        MPI_Allgather(source, count, MPI_DOUBLE, destination, count, MPI_DOUBLE, timer->comm);
    else
        MPI_Alltoall(source, count, MPI_DOUBLE, destination, count, MPI_DOUBLE, timer->comm);
    return status;
}

/* The root rotates over the ranks. */
static bool measure_sample(const collective_timer *timer, const timed_variant *variant, int64_t bytes, int call_count,
                           double *seconds)
{
    int rank_count;
    MPI_Comm_size(timer->comm, &rank_count);
    MPI_Barrier(timer->comm);
    const double start = MPI_Wtime();
    for (int call = 0; call < call_count; call++)
        if (!CHECK_STATUS((variant->is_mpi ? call_mpi : call_weft)(timer, variant->world, bytes, call % rank_count)))
            return false;
    *seconds = get_max_elapsed(timer->comm, start) / call_count;
    return true;
}

static int compare_doubles(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

bool time_variants(collective_timer *timer, int64_t bytes, double seconds_per_variant)
{
    enum { MAX_CALLS = 2000 };
    double samples[MAX_VARIANTS][MAX_SAMPLES], total = 0;
    for (timed_variant *variant = timer->variants; variant < timer->variants + timer->variant_count; variant++) {
        if (!measure_sample(timer, variant, bytes, 1, &variant->seconds))
            return false;
        total += variant->seconds;
    }
    const int sample_count = (int)fmax(1, fmin(MAX_SAMPLES, seconds_per_variant * timer->variant_count / total));
    for (int s = 0; s < sample_count; s++)
        for (int i = 0; i < timer->variant_count; i++) {
            timed_variant *variant = &timer->variants[i];
            const int call_count = (int)fmax(1, fmin(MAX_CALLS, seconds_per_variant / sample_count / variant->seconds));
            if (!measure_sample(timer, variant, bytes, call_count, &variant->seconds))
                return false;
            samples[i][s] = variant->seconds;
        }
    for (int i = 0; i < timer->variant_count; i++) {
        qsort(samples[i], (size_t)sample_count, sizeof(double), compare_doubles);
        timer->variants[i].seconds = samples[i][sample_count / 2];
    }
    return true;
}
