/* For each tile: pack the inputs, compute, and unpack the output, while the next tile is prefetched. */
#include "kernel/driver/tile_loop.h"

#include "kernel/cost/summation.h"
#include "kernel/driver/macrokernel.h"

#include <string.h>

static void allocate_gemm_buffers(weft_tile_loop *tile_loop, int64_t cache_size, weft_bump_allocator *state,
                                  weft_bump_allocator *scratch)
{
    const weft_tiling *tiling = tile_loop->tiling;
    const weft_kernels *kernels = tile_loop->kernels;
    const int64_t m_vector_count = weft_tiling_count_m_vectors(tiling, tiling->lengths, kernels->lanes);
    const int64_t columns = weft_bundle_get_length(tiling, weft_tiling_get_n(tiling), tiling->lengths);
    weft_gemm_tile *gemm = &tile_loop->gemm;
    gemm->m_vectors = weft_bump_allocate(state, m_vector_count * (int64_t)sizeof *gemm->m_vectors);
    gemm->columns = weft_bump_allocate(state, columns * (int64_t)sizeof *gemm->columns);
    gemm->k_segments =
        weft_bump_allocate(state, weft_tiling_count_k_segments(tiling) * (int64_t)sizeof *gemm->k_segments);
    gemm->is_triangular = tile_loop->problem->triangular_indices != 0;
    if (!tiling->exceeds_cache || tiling->uses_blas)
        return;
    const int64_t line_bytes =
        weft_bundle_get_length(tiling, weft_tiling_get_k(tiling), tiling->lengths) * kernels->element_size;
    const int64_t panel_bytes = line_bytes * kernels->lanes * kernels->mr_vectors;
    gemm->mc_vectors = weft_max(1, cache_size / 2 / panel_bytes) * kernels->mr_vectors;
    tile_loop->packed_offsets[0] = scratch->used;
    weft_bump_allocate(scratch, gemm->mc_vectors * kernels->lanes * line_bytes);
    tile_loop->packed_offsets[1] = scratch->used;
    weft_bump_allocate(scratch, weft_round_up(columns, kernels->nr) * line_bytes);
}

/* The operand in whose buffer the terms of a sum are added. */
static int get_accumulator_operand(const weft_tiling *tiling)
{
    return tiling->method == WEFT_METHOD_COPY ? 0 : WEFT_OUTPUT;
}

static void allocate_totals(weft_tile_loop *tile_loop, weft_bump_allocator *scratch)
{
    weft_tile_accessor *accessor = &tile_loop->accessors[get_accumulator_operand(tile_loop->tiling)];
    accessor->always_buffered = tile_loop->accessors[WEFT_OUTPUT].always_buffered = true;
    tile_loop->totals_offset = scratch->used;
    weft_bump_allocate(scratch, 2 * accessor->buffer_size * tile_loop->kernels->element_size);
}

void weft_tile_loop_init(weft_tile_loop *tile_loop, const weft_problem *problem, const weft_tiling *tiling,
                         const weft_processor *processor, weft_bump_allocator *state, weft_bump_allocator *scratch)
{
    tile_loop->problem = problem;
    tile_loop->tiling = tiling;
    tile_loop->kernels = weft_get_kernels(processor->isa, problem->type);
    tile_loop->gemm = (weft_gemm_tile){0};
    tile_loop->packed_offsets[0] = tile_loop->packed_offsets[1] = 0;
    WEFT_FOR_EACH (operand, weft_problem_get_operands(problem))
        weft_accessor_init(&tile_loop->accessors[operand], problem, tiling, operand, tile_loop->kernels, state,
                           scratch);
    /* An output with scatter vectors cannot be scaled by beta in advance, so its sum is completed in the
     * input's buffer. */
    if (tiling->method == WEFT_METHOD_COPY && weft_problem_get_summed(problem))
        tile_loop->accessors[0].always_buffered =
            !weft_address_map_is_strided(&tile_loop->accessors[WEFT_OUTPUT].address_map);
    if (tiling->flush_interval > 0)
        allocate_totals(tile_loop, scratch);
    if (tiling->method == WEFT_METHOD_GEMM)
        allocate_gemm_buffers(tile_loop, processor->cache_size, state, scratch);
    WEFT_FOR_EACH (operand, tiling->next_tile_prefetch)
        tile_loop->prefetch_planners[operand] = weft_prefetch_planner_create(&tile_loop->accessors[operand], state);
}

typedef struct {
    weft_tile_loop *loop;
    const weft_job_data *data;
    char *scratch;
    weft_tile tile;
    bool is_last_summed;       /* this is the last tile that adds to its output tile */
    weft_bitset packed_inputs; /* inputs whose buffers hold their current tile */
    int64_t summed_tiles;      /* before this one, into the same tile of the output */
    weft_prefetch_state prefetch;
} tile_iteration;

static char *get_tile_address(const tile_iteration *iteration, int operand)
{
    const weft_tile_accessor *accessor = &iteration->loop->accessors[operand];
    return accessor->in_place
               ? weft_operand_get_address(iteration->data->operands[operand], accessor->origin, accessor->kernels)
               : iteration->scratch + accessor->buffer_offset;
}

static void pack_input(tile_iteration *iteration, int input, bool accumulates)
{
    weft_tile_accessor *accessor = &iteration->loop->accessors[input];
    if (!accessor->in_place && !weft_bitset_test(iteration->packed_inputs, input))
        weft_accessor_pack(accessor, &iteration->tile, iteration->data->operands[input],
                           get_tile_address(iteration, input), accumulates, &iteration->prefetch);
    iteration->packed_inputs |= weft_bitset_single(input);
}

/* Whether the accumulator holds no partial sum to which this tile must add. */
static bool starts_partial_sum(const tile_iteration *iteration)
{
    const int64_t interval = iteration->loop->tiling->flush_interval;
    return (interval > 0 ? iteration->summed_tiles % interval : iteration->summed_tiles) == 0;
}

/* Adds a complete partial sum to the totals. After the last tile, the accumulator holds the entire sum. */
static void flush_accumulator(const tile_iteration *iteration)
{
    const weft_tile_loop *tile_loop = iteration->loop;
    const int64_t interval = tile_loop->tiling->flush_interval;
    const bool is_first = iteration->summed_tiles < interval;
    if (interval == 0 || (iteration->is_last_summed ? is_first : (iteration->summed_tiles + 1) % interval != 0))
        return;
    const int operand = get_accumulator_operand(tile_loop->tiling);
    weft_flush_partial_sums(
        (float *)get_tile_address(iteration, operand), (double *)(iteration->scratch + tile_loop->totals_offset),
        tile_loop->accessors[operand].buffer_size * weft_type_get_component_count(tile_loop->problem->type), is_first,
        iteration->is_last_summed);
}

static void contract_tile(tile_iteration *iteration, bool is_reshaped)
{
    weft_tile_loop *tile_loop = iteration->loop;
    weft_tile_accessor *output = &tile_loop->accessors[WEFT_OUTPUT];
    pack_input(iteration, 0, false);
    pack_input(iteration, 1, false);
    const weft_axpby final_axpby = {iteration->data->alpha, iteration->data->beta, false};
    weft_tile_data data = {
        {get_tile_address(iteration, 0), get_tile_address(iteration, 1), get_tile_address(iteration, WEFT_OUTPUT)},
        output->in_place ? final_axpby : WEFT_ASSIGN,
        &iteration->prefetch};
    if (!starts_partial_sum(iteration))
        data.axpby.beta = weft_scalar_from_real(1);
    if (tile_loop->tiling->method == WEFT_METHOD_LEVEL1) {
        weft_tile_run_level1(tile_loop, &iteration->tile, &data);
    } else {
        if (is_reshaped)
            weft_tile_build_gemm(tile_loop, &iteration->tile);
        weft_tile_run_gemm(tile_loop, &iteration->tile, &data);
    }
    flush_accumulator(iteration);
    if (iteration->is_last_summed && !output->in_place) {
        weft_accessor_plan_copy(output, &iteration->tile, output->strides, 0);
        weft_accessor_run_copy(output, iteration->data->operands[WEFT_OUTPUT], data.addresses[WEFT_OUTPUT], final_axpby,
                               &iteration->prefetch);
    }
}

/* One copy suffices if either side is a strided array. */
static void sum_tile(tile_iteration *iteration)
{
    weft_tile_loop *tile_loop = iteration->loop;
    weft_tile_accessor *input = &tile_loop->accessors[0], *output = &tile_loop->accessors[WEFT_OUTPUT];
    const weft_bitset summed = weft_problem_get_summed(tile_loop->problem);
    const bool is_blocked = tile_loop->tiling->flush_interval > 0; /* the output is then written once */
    weft_axpby axpby = {iteration->data->alpha,
                        is_blocked || iteration->summed_tiles == 0 ? iteration->data->beta : weft_scalar_from_real(1),
                        tile_loop->problem->views[0].conjugate};
    const bool copies_from_input = output->in_place && !input->in_place;
    if (copies_from_input)
        weft_accessor_plan_copy(input, &iteration->tile, output->strides,
                                weft_problem_get_private(tile_loop->problem, WEFT_OUTPUT));
    else
        pack_input(iteration, 0, is_blocked && !starts_partial_sum(iteration));
    flush_accumulator(iteration);
    if (is_blocked && !iteration->is_last_summed)
        return;
    if (output->in_place && (summed || (copies_from_input && input->pack_plan.has_zeros)) &&
        !weft_scalar_equals(axpby.beta, 1)) {
        weft_tile_scale(tile_loop, &iteration->tile, axpby.beta, get_tile_address(iteration, WEFT_OUTPUT));
        axpby.beta = weft_scalar_from_real(1);
    }
    if (copies_from_input) {
        weft_accessor_run_copy(input, iteration->data->operands[0], get_tile_address(iteration, WEFT_OUTPUT), axpby,
                               &iteration->prefetch);
        return;
    }
    axpby.conjugate &= input->in_place;
    weft_accessor_plan_copy(output, &iteration->tile, input->strides, input->in_place ? summed : 0);
    weft_accessor_run_copy(output, iteration->data->operands[WEFT_OUTPUT], get_tile_address(iteration, 0), axpby,
                           &iteration->prefetch);
}

/* Moves to the next tile. Returns the position in loop_order of the index that advanced, or index_count at
 * the end of the box. */
static int advance_tile(const weft_tile_loop *tile_loop, const weft_interval *box, weft_interval *intervals)
{
    const weft_tiling *tiling = tile_loop->tiling;
    for (int position = 0; position < tile_loop->problem->index_count; position++) {
        const int i = tiling->loop_order[position];
        const int64_t end = box[i].start + box[i].count;
        const bool wraps = intervals[i].start + intervals[i].count == end;
        intervals[i].start = wraps ? box[i].start : intervals[i].start + intervals[i].count;
        intervals[i].count = weft_min(tiling->lengths[i], end - intervals[i].start);
        if (!wraps)
            return position;
    }
    return tile_loop->problem->index_count;
}

static void process_tile(tile_iteration *iteration, const weft_interval *next)
{
    weft_tile_loop *tile_loop = iteration->loop;
    bool is_reshaped = false;
    WEFT_FOR_EACH (operand, weft_problem_get_operands(tile_loop->problem)) {
        const weft_tile_change change = weft_accessor_set_tile(&tile_loop->accessors[operand], &iteration->tile);
        iteration->packed_inputs &= change == WEFT_TILE_UNCHANGED ? ~(weft_bitset)0 : ~weft_bitset_single(operand);
        is_reshaped |=
            change == WEFT_TILE_RESHAPED || (change == WEFT_TILE_SHIFTED && tile_loop->problem->triangular_indices);
    }
    iteration->prefetch.count = 0;
    WEFT_FOR_EACH (operand, next ? tile_loop->tiling->next_tile_prefetch : 0)
        weft_prefetch_planner_add_tile(tile_loop->prefetch_planners[operand], iteration->data->operands[operand], next,
                                       tile_loop->tiling->tile_work, &iteration->prefetch);
    if (tile_loop->tiling->method == WEFT_METHOD_COPY)
        sum_tile(iteration);
    else
        contract_tile(iteration, is_reshaped);
}

void weft_tile_loop_run(weft_tile_loop *tile_loop, const weft_interval *box, const weft_job_data *data,
                        const weft_worker *worker)
{
    const int index_count = tile_loop->problem->index_count;
    const int summed_count = weft_bitset_count(weft_problem_get_summed(tile_loop->problem));
    tile_loop->gemm.packed_a = worker->scratch + tile_loop->packed_offsets[0];
    tile_loop->gemm.packed_b = worker->scratch + tile_loop->packed_offsets[1];
    weft_interval next[WEFT_MAX_INDICES];
    for (int i = 0; i < index_count; i++) {
        next[i] = (weft_interval){box[i].start, weft_min(box[i].count, tile_loop->tiling->lengths[i])};
        if (box[i].count == 0)
            return;
    }
    tile_iteration iteration;
    iteration.loop = tile_loop;
    iteration.data = data;
    iteration.scratch = worker->scratch;
    iteration.packed_inputs = 0;
    iteration.is_last_summed = true;
    for (int position = -1; position < index_count;) {
        for (int i = 0; i < index_count; i++) {
            iteration.tile.intervals[i] = next[i];
            iteration.tile.lengths[i] = next[i].count;
        }
        position = advance_tile(tile_loop, box, next);
        iteration.summed_tiles = iteration.is_last_summed ? 0 : iteration.summed_tiles + 1;
        iteration.is_last_summed = position >= summed_count;
        if (!tile_loop->problem->triangular_indices ||
            weft_classify_tile(tile_loop->problem, iteration.tile.intervals) != WEFT_TILE_SKIPPED)
            process_tile(&iteration, position < index_count ? next : NULL);
        if (worker->poll)
            worker->poll(worker->context);
    }
}
