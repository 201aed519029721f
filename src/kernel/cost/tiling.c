/* The strides that the kernels require of a tile. */
#include "kernel/cost/tiling.h"

int64_t weft_bundle_get_stride(const weft_tiling *tiling, weft_bundle bundle, const int64_t *lengths,
                               const int64_t *strides)
{
    int64_t stride = 1, length = 1;
    for (int position = bundle.first; position < bundle.end; position++) {
        const int i = tiling->kernel_order[position];
        if (length == 1 && lengths[i] > 1)
            stride = strides[i];
        else if (lengths[i] > 1 && strides[i] != stride * length)
            return WEFT_NOT_STRIDED;
        length *= lengths[i];
    }
    return stride;
}

weft_bundle weft_bundle_get_strided_prefix(const weft_tiling *tiling, weft_bundle bundle, const int64_t *lengths,
                                           const int64_t *strides)
{
    while (weft_bundle_get_stride(tiling, bundle, lengths, strides) == WEFT_NOT_STRIDED)
        bundle.end--;
    return bundle;
}

/* An odd number of vectors keeps successive columns out of each other's cache sets. */
static int64_t pad_leading_dimension(int64_t length, int64_t lanes)
{
    return length <= 4 * lanes ? length : weft_saturating_multiply(weft_ceil_div(length, lanes) | 1, lanes);
}

int64_t weft_tiling_get_buffer_strides(const weft_tiling *tiling, const weft_problem *problem, int operand,
                                       int64_t lanes, const int64_t *lengths, int64_t *strides)
{
    const weft_bitset indices = problem->views[operand].indices;
    const bool is_gemm = tiling->method == WEFT_METHOD_GEMM;
    const bool is_right = is_gemm && operand == !tiling->left_input;
    const int column_end = is_right ? weft_tiling_get_n(tiling).end : tiling->m_count;
    for (int i = 0; i < problem->index_count; i++)
        strides[i] = 0;
    int64_t size = 1;
    for (int position = 0; position < tiling->count; position++) {
        const int i = tiling->kernel_order[position];
        if (!weft_bitset_test(indices, i))
            continue;
        strides[i] = size;
        size = weft_saturating_multiply(size, lengths[i]);
        if (is_gemm && position + 1 == tiling->vector_index_count)
            size = weft_round_up(size, lanes);
        if (position + 1 == column_end)
            size = pad_leading_dimension(size, lanes);
    }
    return size;
}

/* Each run of the vectorized indices must start a new vector. */
static bool rows_fill_vectors(const weft_tiling *tiling, int64_t lanes, const int64_t *lengths, const int64_t *strides)
{
    const weft_bundle vector_indices = {0, tiling->vector_index_count},
                      other_rows = {tiling->vector_index_count, tiling->m_count};
    return weft_bundle_get_length(tiling, other_rows, lengths) == 1 ||
           weft_bundle_get_stride(tiling, other_rows, lengths, strides) ==
               weft_round_up(weft_bundle_get_length(tiling, vector_indices, lengths), lanes);
}

enum { MAX_REUSE_IN_PLACE = 32, MIN_K_SEGMENT = 16, MAX_SPAN_VECTORS = 512 };

/* The distance from a bundle's first element to its last. */
static int64_t get_span(const weft_tiling *tiling, weft_bundle bundle, const int64_t *lengths, const int64_t *strides)
{
    int64_t sum = 0;
    for (int position = bundle.first; position < bundle.end; position++)
        sum += (lengths[tiling->kernel_order[position]] - 1) * strides[tiling->kernel_order[position]];
    return sum;
}

/* The microkernel can address any strided tile. Packing is faster if the tile is reused often and has a large
 * span, or if each K iteration would use little of many cache lines. */
static bool is_faster_in_place(const weft_tiling *tiling, bool is_left, int64_t lanes, const int64_t *lengths,
                               const int64_t *strides)
{
    const weft_bundle columns = weft_tiling_get_n(tiling), k_indices = weft_tiling_get_k(tiling);
    const weft_bundle k_segment = weft_bundle_get_strided_prefix(tiling, k_indices, lengths, strides);
    const int64_t step = weft_bundle_get_stride(tiling, k_segment, lengths, strides);
    const bool has_little_reuse =
        weft_bundle_get_length(tiling, is_left ? columns : weft_tiling_get_m(tiling), lengths) <= MAX_REUSE_IN_PLACE;
    if (!has_little_reuse && k_segment.end < k_indices.end &&
        weft_bundle_get_length(tiling, k_segment, lengths) < MIN_K_SEGMENT)
        return false;
    if (is_left)
        return has_little_reuse || step <= 2 * lanes * weft_tiling_count_m_vectors(tiling, lengths, lanes);
    const weft_bundle first_columns = weft_bundle_get_strided_prefix(tiling, columns, lengths, strides);
    return step == 1 || weft_bundle_get_stride(tiling, first_columns, lengths, strides) == 1 ||
           get_span(tiling, (weft_bundle){columns.first, k_indices.end}, lengths, strides) <= MAX_SPAN_VECTORS * lanes;
}

bool weft_tiling_accepts_strides(const weft_tiling *tiling, const weft_problem *problem, int operand, int64_t lanes,
                                 const int64_t *lengths, const int64_t *strides)
{
    const weft_view *view = &problem->views[operand];
    if (tiling->method == WEFT_METHOD_COPY)
        return true;
    if (view->conjugate || weft_problem_get_private(problem, operand))
        return false;
    const weft_bundle vector_indices = {0, tiling->vector_index_count}, columns = weft_tiling_get_n(tiling);
    const bool is_vectorizable = vector_indices.end == 0 || !weft_bitset_test(view->indices, tiling->kernel_order[0]) ||
                                 weft_bundle_get_stride(tiling, vector_indices, lengths, strides) == 1;
    if (tiling->method == WEFT_METHOD_LEVEL1)
        return is_vectorizable;
    if (operand == WEFT_OUTPUT)
        return is_vectorizable &&
               (!tiling->uses_blas || weft_bundle_get_stride(tiling, columns, lengths, strides) != WEFT_NOT_STRIDED);
    if (!tiling->exceeds_cache && !tiling->uses_blas)
        return is_vectorizable && is_faster_in_place(tiling, operand == tiling->left_input, lanes, lengths, strides);
    /* OpenBLAS and repacking take plain matrices. */
    if (weft_bundle_get_stride(tiling, weft_tiling_get_k(tiling), lengths, strides) == WEFT_NOT_STRIDED)
        return false;
    if (operand == tiling->left_input)
        return is_vectorizable && rows_fill_vectors(tiling, lanes, lengths, strides);
    return weft_bundle_get_stride(tiling, columns, lengths, strides) == 1;
}

weft_bitset weft_problem_get_kernel_indices(const weft_problem *problem)
{
    const weft_bitset a = problem->views[0].indices, b = problem->views[1].indices,
                      c = problem->views[WEFT_OUTPUT].indices;
    return (a & b) | (a & c) | (b & c);
}
