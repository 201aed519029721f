/* One kernel launch: loops, grouped into the bundles that the kernel distributes over its threads. Nothing
 * here needs MPI, so one plugin serves every build of a version. */
#ifndef WEFT_DEVICE_LAUNCH_H
#define WEFT_DEVICE_LAUNCH_H

#include "kernel/loop_nest.h"
#include "kernel/reduction.h"

/* Each iteration adds a term to the offset of every operand. A scatter vector has the terms of input 0 and
 * the output; its strides are only typical. It is sorted by `to`, and iteration p sums the fan_in entries
 * from entries[p].first on. An entry of weight 0 reads nothing. */
typedef struct {
    int64_t count;
    int64_t strides[WEFT_OPERANDS];
    const weft_scatter_entry *entries; /* on the device */
    int64_t max_fan_in;
} weft_device_loop;

typedef enum {
    WEFT_M_INNER, /* the two dimensions of a level-1 tile, or together the M of a GEMM */
    WEFT_M_OUTER,
    WEFT_N,
    WEFT_K,     /* summed, by each thread in turn */
    WEFT_BATCH, /* one thread block for each position */
    WEFT_BUNDLE_COUNT
} weft_bundle_role;

/* Consecutive loops that count as one, first loop fastest. All of them are summed, or none. */
typedef struct {
    int first, count;
    int64_t length;
    bool is_summed;
} weft_loop_bundle;

typedef enum {
    WEFT_LAUNCH_LEVEL1, /* output = alpha (sum of weight times the inputs) + beta output */
    WEFT_LAUNCH_GETT,   /* the same for two inputs without scatter vectors, as a GEMM */
    WEFT_LAUNCH_RANDOM, /* input 0's offset is the key of the output's element */
    WEFT_LAUNCH_DIVIDE, /* the output's element by alpha plus the sum of the weights */
    WEFT_LAUNCH_REDUCE  /* both inputs are at the output's offsets; each thread block accumulates a pair of
                           doubles in the output */
} weft_launch_kind;

enum {
    WEFT_BLOCK_TILE_SIZE = 1024, /* elements that a thread block processes at a time */
    WEFT_MIN_TILE_WIDTH = 4,
    WEFT_MAX_TILE_WIDTH = 128,
    WEFT_WARP_SIZE = 32,
    WEFT_GETT_ROWS = 128, /* of a thread block, which takes columns in strips */
    WEFT_STRIP_COLUMNS = 8,
    WEFT_MAX_STRIPS = 4,
    WEFT_REDUCE_THREAD_BLOCKS = 1024,
    WEFT_SPLIT_K_BYTES = 32 << 20, /* for the partial sums of one launch */
    WEFT_MAX_SPLIT_K_COUNT = 16384
};

/* Factors are a real and an imaginary part. With beta = 0 the output is not read. */
typedef struct {
    bool is_double, is_complex;
    char *operands[WEFT_OPERANDS]; /* a sum has no input 1 */
    bool conjugate[2];
    double alpha[2], beta[2];
} weft_kernel_arguments;

typedef struct {
    weft_launch_kind kind;
    weft_kernel_arguments arguments;
    int64_t origins[WEFT_OPERANDS]; /* of the offsets; zeros for GETT */
    uint64_t counter;               /* of the random number at key 0 */
    weft_reduction reduction;

    int width;            /* of a thread block's tile along WEFT_M_INNER: a power of two */
    int lanes;            /* the minimum lanes of a warp along WEFT_M_INNER */
    int strips;           /* for GETT */
    bool is_k_major[2];   /* a GETT input is contiguous along K */
    int64_t total_fan_in; /* the product of the loops' max_fan_in */
    weft_loop_bundle bundles[WEFT_BUNDLE_COUNT];
    weft_device_loop loops[WEFT_MAX_INDICES];
} weft_launch;

/* A strided batched GEMM, in the terms of BLAS. Only a transposed input can be conjugated. */
typedef struct {
    weft_kernel_arguments arguments;
    int64_t rows, columns, depth, batches;
    bool transposed[2];
    int64_t leading_dimensions[WEFT_OPERANDS], batch_strides[WEFT_OPERANDS];
} weft_gemm;

/* What a position of a bundle adds to each operand's offset. */
typedef struct {
    int64_t offsets[WEFT_OPERANDS];
    double weight;
} weft_operand_offsets;

/* A division adds its weights, and all else multiplies them. */
WEFT_HOST_DEVICE double weft_combine_weights(const weft_launch *launch, double a, double b)
{
    return launch->kind == WEFT_LAUNCH_DIVIDE ? a + b : a * b;
}

/* Which of its fan_in entries a loop takes in one of the launch's total_fan_in steps. */
WEFT_HOST_DEVICE int64_t weft_get_fan_in_index(const weft_launch *launch, int loop, int64_t fan_in_step)
{
    for (int earlier = 0; earlier < loop; earlier++)
        if (launch->loops[earlier].entries)
            fan_in_step /= launch->loops[earlier].max_fan_in;
    return fan_in_step % launch->loops[loop].max_fan_in;
}

WEFT_HOST_DEVICE weft_operand_offsets weft_compute_operand_offsets(const weft_launch *launch, int bundle,
                                                                   int64_t position, int64_t fan_in_step)
{
    weft_operand_offsets result = {{0, 0, 0}, launch->kind == WEFT_LAUNCH_DIVIDE ? 0.0 : 1.0};
    for (int operand = 0; operand < WEFT_OPERANDS && bundle == WEFT_BATCH; operand++)
        result.offsets[operand] = launch->origins[operand];
    const int end = launch->bundles[bundle].first + launch->bundles[bundle].count;
    for (int l = launch->bundles[bundle].first; l < end; l++) {
        const weft_device_loop *loop = &launch->loops[l];
        const int64_t outer_position = l + 1 < end ? position / loop->count : 0,
                      iteration = position - outer_position * loop->count;
        position = outer_position;
        if (!loop->entries) {
            for (int operand = 0; operand < WEFT_OPERANDS; operand++)
                result.offsets[operand] += iteration * loop->strides[operand];
            continue;
        }
        const weft_scatter_entry *entry = &loop->entries[iteration];
        bool exists = true;
        if (loop->max_fan_in > 1) {
            const int64_t fan_in_index = weft_get_fan_in_index(launch, l, fan_in_step);
            exists = fan_in_index < entry->fan_in;
            entry = &loop->entries[entry->first + (exists ? fan_in_index : 0)];
        }
        result.offsets[0] += entry->from;
        result.offsets[WEFT_OUTPUT] += entry->to;
        result.weight = exists ? weft_combine_weights(launch, result.weight, entry->weight) : 0;
    }
    return result;
}

#endif
