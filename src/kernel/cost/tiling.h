/* How one worker tiles its part of a problem, and which kernel runs on each tile. */
#ifndef WEFT_KERNEL_COST_TILING_H
#define WEFT_KERNEL_COST_TILING_H

#include "base/cost_parameters.h"
#include "kernel/problem.h"
#include "kernel/table.h"

typedef enum { WEFT_BLAS_WHERE_FASTER, WEFT_BLAS_ALWAYS, WEFT_BLAS_NEVER } weft_blas_policy;

/* The processor description for planning kernels. */
typedef struct {
    weft_isa isa;
    weft_blas_policy blas;
    int64_t cache_size;      /* bytes per core */
    int64_t workspace_limit; /* bytes of buffers for one worker */
    const weft_cost_parameters *costs;
} weft_processor;

typedef enum { WEFT_METHOD_COPY, WEFT_METHOD_LEVEL1, WEFT_METHOD_GEMM } weft_method;

typedef struct {
    weft_method method;
    int left_input; /* the input that has the M indices of a GEMM */

    /* Within a tile, indices run in kernel_order: M, N, K, and then the batch indices. The first
     * vector_index_count are contiguous, in the output too, and are vectorized. Only a GEMM has N and K. An
     * index of only one operand is not listed: that operand's copy sums or broadcasts over it. */
    int count, vector_index_count, m_count, n_count, k_count;
    uint8_t kernel_order[WEFT_MAX_INDICES];

    int64_t lengths[WEFT_MAX_INDICES];    /* of a full tile */
    uint8_t loop_order[WEFT_MAX_INDICES]; /* from tile to tile, fastest first; summed indices lead */

    bool exceeds_cache; /* so the GEMM kernel packs A and B */
    bool uses_blas;
    weft_bitset next_tile_prefetch;              /* operands with WEFT_PREFETCH_NEXT_TILE */
    weft_bitset kernel_prefetch;                 /* operands with WEFT_PREFETCH_IN_KERNEL */
    weft_bitset subtiled_indices[WEFT_OPERANDS]; /* two indices along which a tile is copied in subtiles, or none */
    int64_t tile_work;                           /* of a full tile, in the unit of weft_prefetch_advance */
    int64_t flush_interval;                      /* see weft_tiling_get_flush_interval */
    double cycles;                               /* estimated */
} weft_tiling;

/* A long split pair is copied in square subtiles, so that only those on its diagonal need a joint scatter vector. */
enum { WEFT_SUBTILE_LENGTH = 32 };

static inline void weft_get_subtile_lengths(weft_bitset subtiled_indices, int index_count, const int64_t *tile,
                                            int64_t *subtile)
{
    for (int i = 0; i < index_count; i++)
        subtile[i] = weft_bitset_test(subtiled_indices, i) ? weft_min(tile[i], WEFT_SUBTILE_LENGTH) : tile[i];
}

/* The indices of a kernel_order: those of at least two operands. */
weft_bitset weft_problem_get_kernel_indices(const weft_problem *problem);

/* The strides of an operand's packed tile. Returns the size of its buffer. */
int64_t weft_tiling_get_buffer_strides(const weft_tiling *tiling, const weft_problem *problem, int operand,
                                       int64_t lanes, const int64_t *lengths, int64_t *strides);

/* Whether the kernels can work on the tile in place, if it has these strides. */
bool weft_tiling_accepts_strides(const weft_tiling *tiling, const weft_problem *problem, int operand, int64_t lanes,
                                 const int64_t *lengths, const int64_t *strides);

/* The indices at positions [first, end) of a kernel_order. */
typedef struct {
    int first, end;
} weft_bundle;

static inline weft_bundle weft_tiling_get_m(const weft_tiling *tiling)
{
    return (weft_bundle){0, tiling->m_count};
}

static inline weft_bundle weft_tiling_get_n(const weft_tiling *tiling)
{
    return (weft_bundle){tiling->m_count, tiling->m_count + tiling->n_count};
}

static inline weft_bundle weft_tiling_get_k(const weft_tiling *tiling)
{
    const int first = weft_tiling_get_n(tiling).end;
    return (weft_bundle){first, first + tiling->k_count};
}

static inline int64_t weft_bundle_get_length(const weft_tiling *tiling, weft_bundle bundle, const int64_t *lengths)
{
    int64_t length = 1;
    for (int position = bundle.first; position < bundle.end; position++)
        length = weft_saturating_multiply(length, lengths[tiling->kernel_order[position]]);
    return length;
}

/* Vectors that hold one column of the tile. */
static inline int64_t weft_tiling_count_m_vectors(const weft_tiling *tiling, const int64_t *lengths, int64_t lanes)
{
    const weft_bundle lead = {0, tiling->vector_index_count}, rest = {tiling->vector_index_count, tiling->m_count};
    return weft_saturating_multiply(weft_ceil_div(weft_bundle_get_length(tiling, lead, lengths), lanes),
                                    weft_bundle_get_length(tiling, rest, lengths));
}

/* An upper bound, since a K segment spans at least the first K index. */
static inline int64_t weft_tiling_count_k_segments(const weft_tiling *tiling)
{
    const weft_bundle k_indices = weft_tiling_get_k(tiling);
    return weft_bundle_get_length(tiling, (weft_bundle){k_indices.first + 1, k_indices.end}, tiling->lengths);
}

enum { WEFT_NOT_STRIDED = -1 };

/* The stride of a bundle that steps through memory as one index would (1 if it has one position), or
 * WEFT_NOT_STRIDED. */
int64_t weft_bundle_get_stride(const weft_tiling *tiling, weft_bundle bundle, const int64_t *lengths,
                               const int64_t *strides);

/* The longest prefix of a bundle that has one stride. */
weft_bundle weft_bundle_get_strided_prefix(const weft_tiling *tiling, weft_bundle bundle, const int64_t *lengths,
                                           const int64_t *strides);

#endif
