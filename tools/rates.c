/* All ranks run concurrently, as in a contraction, and a rate is the best of several samples. */
#include "rates.h"

#include "collective_timer.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

enum {
    SAMPLE_COUNT = 5,
    SHORT_MESSAGE_BYTES = 1 << 10,
    LONG_MESSAGE_BYTES = 1 << 20,
    COPY_BYTES = 256 << 10,
    ADDITION_COUNT = 1 << 16
};

static char buffers[2][LONG_MESSAGE_BYTES];

typedef struct {
    MPI_Comm comm;
    int bytes;
} probe_arguments;

/* A dependency chain of additions, one cycle each, to measure the clock frequency. */
static void run_additions(probe_arguments unused)
{
    (void)unused;
    uint64_t sum = 1;
#pragma GCC unroll 16
    for (int i = 0; i < ADDITION_COUNT; i++) {
        sum += sum;
        __asm__ volatile("" : "+r"(sum));
    }
}

static void copy_buffer(probe_arguments args)
{
    memcpy(buffers[0], buffers[1], (size_t)args.bytes);
    __asm__ volatile("" : : "r"(buffers) : "memory");
}

static void shift_ring(probe_arguments args)
{
    int rank, rank_count;
    MPI_Comm_rank(args.comm, &rank);
    MPI_Comm_size(args.comm, &rank_count);
    if (rank_count > 1)
        MPI_Sendrecv(buffers[1], args.bytes, MPI_BYTE, (rank + 1) % rank_count, 0, buffers[0], args.bytes, MPI_BYTE,
                     (rank + rank_count - 1) % rank_count, 0, args.comm, MPI_STATUS_IGNORE);
}

static double measure_min_seconds(void (*probe)(probe_arguments), probe_arguments args, int repeat_count)
{
    double min_seconds = INFINITY;
    for (int sample = 0; sample < SAMPLE_COUNT; sample++) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        for (int i = 0; i < repeat_count; i++)
            probe(args);
        min_seconds = fmin(min_seconds, get_max_elapsed(MPI_COMM_WORLD, start) / repeat_count);
    }
    return min_seconds;
}

/* Zero if no rank has a peer at that level. */
static double measure_ring_seconds(MPI_Comm level, int bytes, int repeat_count)
{
    int rank_count;
    MPI_Comm_size(level, &rank_count);
    MPI_Allreduce(MPI_IN_PLACE, &rank_count, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return rank_count > 1 ? measure_min_seconds(shift_ring, (probe_arguments){level, bytes}, repeat_count) : 0;
}

static void write_levels(FILE *file, const char *key, int decimals, const double cycles[2])
{
    fprintf(file, "%s = ", key);
    for (int level = 0; level < 2; level++) {
        if (cycles[level] > 0)
            fprintf(file, "%.*f", decimals, fmin(fmax(cycles[level], pow(10, -decimals)), 1e9));
        else
            fputs("auto", file);
        fputc(level == 0 ? ',' : '\n', file);
    }
}

void write_rates(FILE *file)
{
    MPI_Comm levels[2];
    int node_rank, node_size;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &levels[0]);
    MPI_Comm_rank(levels[0], &node_rank);
    MPI_Comm_size(levels[0], &node_size);
    MPI_Comm_split(MPI_COMM_WORLD, node_rank, 0, &levels[1]);
    memset(buffers, 1, sizeof buffers);

    const double hertz = ADDITION_COUNT / measure_min_seconds(run_additions, (probe_arguments){0}, 20);
    const double copy_cycles =
        hertz * measure_min_seconds(copy_buffer, (probe_arguments){.bytes = COPY_BYTES}, 20) / COPY_BYTES;
    double send_cycles[2], message_cycles[2];
    for (int level = 0; level < 2; level++) {
        send_cycles[level] = hertz * measure_ring_seconds(levels[level], LONG_MESSAGE_BYTES, 4) / LONG_MESSAGE_BYTES;
        message_cycles[level] = hertz * measure_ring_seconds(levels[level], SHORT_MESSAGE_BYTES, 20);
        MPI_Comm_free(&levels[level]);
    }
    /* A node's ranks share its uplink, and the network's latency is additional to a rank's. */
    send_cycles[1] /= node_size;
    message_cycles[1] = message_cycles[1] > 0 ? fmax(1, message_cycles[1] - message_cycles[0]) : 0;
    if (!file)
        return;
    fprintf(file, "\n# Cycles at %.2f GHz: of a byte and of a message, for a rank and then for a node's uplink.\n",
            hertz / 1e9);
    write_levels(file, "send_cycles", 3, send_cycles);
    write_levels(file, "message_cycles", 0, message_cycles);
    fprintf(file, "# Of a byte copied.\ncopy_cycles = %.4f\n", fmax(copy_cycles, 1e-4));
}
