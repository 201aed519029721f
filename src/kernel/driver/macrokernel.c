/* Converts a tile's strides to calls of the kernels. */
#include "kernel/driver/macrokernel.h"

#include "kernel/cpu/blas.h"

/* Iterates over a bundle, and tracks the offset in each operand. */
typedef struct {
    weft_bundle bundle;
    int64_t positions[WEFT_MAX_INDICES];
    int64_t offsets[WEFT_OPERANDS];
} loop_counter;

static void init_counter(loop_counter *counter, weft_bundle bundle)
{
    counter->bundle = bundle;
    counter->offsets[0] = counter->offsets[1] = counter->offsets[WEFT_OUTPUT] = 0;
    for (int position = bundle.first; position < bundle.end; position++)
        counter->positions[position] = 0;
}

static inline bool advance_counter(loop_counter *counter, const weft_tile_loop *tile_loop, const weft_tile *tile)
{
    for (int position = counter->bundle.first; position < counter->bundle.end; position++) {
        const int i = tile_loop->tiling->kernel_order[position];
        const bool wraps = ++counter->positions[position] == tile->lengths[i];
        for (int operand = 0; operand < WEFT_OPERANDS; operand++)
            counter->offsets[operand] += (wraps ? 1 - tile->lengths[i] : 1) * tile_loop->accessors[operand].strides[i];
        if (!wraps)
            return true;
        counter->positions[position] = 0;
    }
    return false;
}

static char *get_operand_address(const loop_counter *counter, const weft_tile_loop *tile_loop,
                                 const weft_tile_data *data, int operand)
{
    return data->addresses[operand] + counter->offsets[operand] * tile_loop->kernels->element_size;
}

/* The minimum of the triangular index over `count` consecutive entries of a bundle, negated if M has the
 * second triangular index. */
static int64_t get_diagonal_index(const weft_tile_loop *tile_loop, const weft_tile *tile, weft_bundle bundle,
                                  int64_t first, int64_t count)
{
    const weft_problem *problem = tile_loop->problem;
    int position = bundle.first;
    while (!weft_bitset_test(problem->triangular_indices, tile_loop->tiling->kernel_order[position]))
        position++;
    const int i = tile_loop->tiling->kernel_order[position];
    const int64_t inner_length =
        weft_bundle_get_length(tile_loop->tiling, (weft_bundle){bundle.first, position}, tile->lengths);
    const int64_t start = first / inner_length % tile->lengths[i],
                  span = (first + count - 1) / inner_length - first / inner_length + 1;
    const weft_interval interval = tile->intervals[i];
    const weft_bounds values = weft_index_get_bounds(
        &problem->indices[i], start + span > interval.count ? interval : (weft_interval){interval.start + start, span});
    const bool is_negated = weft_bitset_test(problem->views[tile_loop->tiling->left_input].indices,
                                             weft_get_triangular_index(problem, true));
    return is_negated ? 1 - values.high : values.low;
}

static void set_diagonal_indices(weft_tile_loop *tile_loop, const weft_tile *tile)
{
    weft_gemm_tile *gemm = &tile_loop->gemm;
    for (int64_t vector_index = 0, row = 0; vector_index < gemm->m_vector_count;
         row += gemm->m_vectors[vector_index++].count)
        gemm->m_vectors[vector_index].diagonal_index = get_diagonal_index(
            tile_loop, tile, weft_tiling_get_m(tile_loop->tiling), row, gemm->m_vectors[vector_index].count);
    for (int64_t column = 0; column < gemm->column_count; column++)
        gemm->columns[column].diagonal_index =
            get_diagonal_index(tile_loop, tile, weft_tiling_get_n(tile_loop->tiling), column, 1);
}

/* Replicates the first `count` entries over a bundle. Returns the new count. */
static int64_t replicate_entries(const weft_tile_loop *tile_loop, const weft_tile *tile, weft_bundle bundle,
                                 weft_gemm_entry *entries, int64_t count)
{
    const weft_tile_accessor *a = &tile_loop->accessors[tile_loop->tiling->left_input],
                             *b = &tile_loop->accessors[!tile_loop->tiling->left_input];
    for (int position = bundle.first; position < bundle.end; position++) {
        const int i = tile_loop->tiling->kernel_order[position];
        const weft_gemm_entry step = {a->strides[i], b->strides[i],
                                      .c_offset = tile_loop->accessors[WEFT_OUTPUT].strides[i]};
        for (int64_t repetition = 1; repetition < tile->lengths[i]; repetition++)
            for (int64_t p = 0; p < count; p++)
                entries[repetition * count + p] = (weft_gemm_entry){
                    entries[p].a_offset + repetition * step.a_offset, entries[p].b_offset + repetition * step.b_offset,
                    entries[p].c_offset + repetition * step.c_offset, .count = entries[p].count};
        count *= tile->lengths[i];
    }
    return count;
}

static void build_k_segments(weft_tile_loop *tile_loop, const weft_tile *tile)
{
    const weft_tiling *tiling = tile_loop->tiling;
    const int64_t *a_strides = tile_loop->accessors[tiling->left_input].strides,
                  *b_strides = tile_loop->accessors[!tiling->left_input].strides;
    const weft_bundle k_indices = weft_tiling_get_k(tiling);
    const weft_bundle k_segment = weft_bundle_get_strided_prefix(
        tiling, weft_bundle_get_strided_prefix(tiling, k_indices, tile->lengths, a_strides), tile->lengths, b_strides);
    weft_gemm_tile *gemm = &tile_loop->gemm;
    gemm->k_length = weft_bundle_get_length(tiling, k_segment, tile->lengths);
    gemm->a_stride = weft_bundle_get_stride(tiling, k_segment, tile->lengths, a_strides);
    gemm->b_stride = weft_bundle_get_stride(tiling, k_segment, tile->lengths, b_strides);
    gemm->k_segments[0] = (weft_gemm_entry){0};
    gemm->k_segment_count =
        replicate_entries(tile_loop, tile, (weft_bundle){k_segment.end, k_indices.end}, gemm->k_segments, 1);
}

void weft_tile_build_gemm(weft_tile_loop *tile_loop, const weft_tile *tile)
{
    const weft_tiling *tiling = tile_loop->tiling;
    const weft_tile_accessor *output = &tile_loop->accessors[WEFT_OUTPUT];
    weft_gemm_tile *gemm = &tile_loop->gemm;
    gemm->prefetches_c = tiling->exceeds_cache || (output->in_place && output->prefetches);
    build_k_segments(tile_loop, tile);
    const int64_t vector_length =
        weft_bundle_get_length(tiling, (weft_bundle){0, tiling->vector_index_count}, tile->lengths);
    const int64_t lanes = tile_loop->kernels->lanes;
    int64_t vector_count = 0;
    for (int64_t row = 0; row < vector_length; row += lanes)
        gemm->m_vectors[vector_count++] =
            (weft_gemm_entry){.a_offset = row, .c_offset = row, .count = weft_min(lanes, vector_length - row)};
    gemm->m_vector_count = replicate_entries(
        tile_loop, tile, (weft_bundle){tiling->vector_index_count, tiling->m_count}, gemm->m_vectors, vector_count);
    gemm->columns[0] = (weft_gemm_entry){0};
    gemm->column_count = replicate_entries(tile_loop, tile, weft_tiling_get_n(tiling), gemm->columns, 1);
    if (tile_loop->problem->triangular_indices)
        set_diagonal_indices(tile_loop, tile);
}

void weft_tile_run_gemm(const weft_tile_loop *tile_loop, const weft_tile *tile, const weft_tile_data *data)
{
    const weft_tiling *tiling = tile_loop->tiling;
    loop_counter batch;
    init_counter(&batch, (weft_bundle){weft_tiling_get_k(tiling).end, tiling->count});
    do {
        const char *a = get_operand_address(&batch, tile_loop, data, tiling->left_input);
        const char *b = get_operand_address(&batch, tile_loop, data, !tiling->left_input);
        char *c = get_operand_address(&batch, tile_loop, data, WEFT_OUTPUT);
        if (!tiling->uses_blas ||
            !weft_blas_multiply(tile_loop->problem->type, &tile_loop->gemm, &data->axpby, a, b, c))
            tile_loop->kernels->gemm(&tile_loop->gemm, &data->axpby, a, b, c, data->prefetch);
    } while (advance_counter(&batch, tile_loop, tile));
}

void weft_tile_run_level1(const weft_tile_loop *tile_loop, const weft_tile *tile, const weft_tile_data *data)
{
    const weft_tiling *tiling = tile_loop->tiling;
    const int outer_position = tiling->m_count;
    weft_level1_tile level1 = {
        .lengths = {weft_bundle_get_length(tiling, weft_tiling_get_m(tiling), tile->lengths),
                    outer_position < tiling->count ? tile->lengths[tiling->kernel_order[outer_position]] : 1}};
    for (int operand = 0; operand < WEFT_OPERANDS; operand++) {
        level1.strides[0][operand] = outer_position == 0 || weft_bitset_test(tile_loop->problem->views[operand].indices,
                                                                             tiling->kernel_order[0]);
        level1.strides[1][operand] = outer_position < tiling->count
                                         ? tile_loop->accessors[operand].strides[tiling->kernel_order[outer_position]]
                                         : 0;
    }
    if (!weft_scalar_equals(data->axpby.beta, 1))
        weft_tile_scale(tile_loop, tile, data->axpby.beta, data->addresses[WEFT_OUTPUT]);
    loop_counter outer;
    init_counter(&outer, (weft_bundle){outer_position + 1, tiling->count});
    do
        tile_loop->kernels->level1(&level1, data->axpby.alpha, get_operand_address(&outer, tile_loop, data, 0),
                                   get_operand_address(&outer, tile_loop, data, 1),
                                   get_operand_address(&outer, tile_loop, data, WEFT_OUTPUT), data->prefetch);
    while (advance_counter(&outer, tile_loop, tile));
}

void weft_tile_scale(const weft_tile_loop *tile_loop, const weft_tile *tile, weft_scalar beta, char *output)
{
    weft_loop_nest nest;
    weft_nest_init(&nest);
    WEFT_FOR_EACH (i, tile_loop->problem->views[WEFT_OUTPUT].indices)
        weft_nest_append(&nest,
                         weft_make_strided_loop(tile->lengths[i], 0, tile_loop->accessors[WEFT_OUTPUT].strides[i]));
    weft_nest_scale(&nest, tile_loop->kernels, beta, output);
}
