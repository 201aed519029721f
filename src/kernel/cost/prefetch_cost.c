/* Chooses an operand's prefetch mode, and estimates the memory latency that it does not hide. */
#include "kernel/cost/prefetch_cost.h"

#include "kernel/cost/copy_cost.h"

#include <math.h>

/* How many runs of a tile map to one cache set, because their stride is a large power of two. */
static double count_set_conflicts(const weft_cost_model *model, int operand, const int64_t *lengths)
{
    const weft_memory_order *order = &model->operands[operand].order;
    const double way_bytes = model->cache_size / model->costs->cache.associativity;
    double count = 1;
    for (int position = 0; position < order->count; position++) {
        const int64_t bytes = order->strides[order->order[position]] * model->kernels->element_size;
        count *= fmax(1, (double)lengths[order->order[position]] * fmin(1, (double)(bytes & -bytes) / way_bytes));
    }
    return count;
}

/* The hardware prefetcher handles long lines that are traversed once. */
static bool is_hardware_prefetched(const weft_cost_model *model, const weft_tiling *tiling, int operand)
{
    const weft_cost_parameters *costs = model->costs;
    if (tiling->method != WEFT_METHOD_LEVEL1 || tiling->m_count == 0 ||
        !weft_bitset_test(model->problem->views[operand].indices, tiling->kernel_order[0]) ||
        (operand == WEFT_OUTPUT && weft_problem_get_summed(model->problem)))
        return false;
    const double size = (double)model->kernels->element_size;
    return (double)weft_bundle_get_length(tiling, weft_tiling_get_m(tiling), tiling->lengths) * size >=
               costs->prefetch.hardware_line_bytes &&
           weft_get_run_length(&model->operands[operand].order, tiling->lengths) * size >=
               costs->prefetch.hardware_run_bytes;
}

static bool is_gemm_output(const weft_tiling *tiling, const weft_prefetch_plan *prefetch)
{
    return tiling->method == WEFT_METHOD_GEMM && prefetch->operand == WEFT_OUTPUT && prefetch->in_place;
}

static bool can_prefetch_in_kernel(const weft_tiling *tiling, const weft_prefetch_plan *prefetch)
{
    return tiling->method == WEFT_METHOD_COPY || !prefetch->in_place || is_gemm_output(tiling, prefetch);
}

static bool should_prefetch_next_tile(const weft_cost_model *model, const weft_tiling *tiling,
                                      const weft_prefetch_plan *prefetch, double conflict_count)
{
    const weft_cost_parameters *costs = model->costs;
    const weft_operand_model *operand_model = &model->operands[prefetch->operand];
    if (tiling->uses_blas || prefetch->bytes > costs->prefetch.max_cache_fraction * model->cache_size)
        return false;
    if (operand_model->split_indices || (operand_model->pair.indices && !operand_model->pair.other_indices))
        return false; /* building its scatter vectors twice would cost more than the stalls */
    if (tiling->method == WEFT_METHOD_COPY &&
        weft_get_common_run_length(&model->operands[0].order, &model->operands[WEFT_OUTPUT].order, tiling->lengths) *
                (double)model->kernels->element_size >=
            costs->prefetch.copy_run_bytes)
        return false;
    if (tiling->exceeds_cache && is_gemm_output(tiling, prefetch))
        return false;
    return !can_prefetch_in_kernel(tiling, prefetch) || conflict_count <= costs->cache.associativity;
}

weft_prefetch_plan weft_plan_prefetch(const weft_cost_model *model, const weft_tiling *tiling, int operand)
{
    const weft_operand_model *operand_model = &model->operands[operand];
    weft_prefetch_plan prefetch = {
        operand,
        (operand_model->is_strided || tiling->method == WEFT_METHOD_COPY) &&
            weft_tiling_accepts_strides(tiling, model->problem, operand, model->kernels->lanes, tiling->lengths,
                                        operand_model->order.strides),
        WEFT_PREFETCH_UNNEEDED,
        .bytes = weft_model_count_elements(model, operand, tiling->lengths) * (double)model->kernels->element_size};
    if (operand_model->fits_cache)
        return prefetch;
    const double conflict_count = count_set_conflicts(model, operand, tiling->lengths);
    prefetch.conflict_fraction = fmax(0, 1 - model->costs->cache.associativity / 3 / conflict_count);
    if (prefetch.in_place && is_hardware_prefetched(model, tiling, operand))
        prefetch.mode = WEFT_PREFETCH_HARDWARE;
    else if (should_prefetch_next_tile(model, tiling, &prefetch, conflict_count))
        prefetch.mode = WEFT_PREFETCH_NEXT_TILE;
    else
        prefetch.mode = can_prefetch_in_kernel(tiling, &prefetch) ? WEFT_PREFETCH_IN_KERNEL : WEFT_PREFETCH_NONE;
    return prefetch;
}

static double get_exposed_fraction(const weft_cost_model *model, const weft_tiling *tiling,
                                   const weft_prefetch_plan *prefetch, double reuse_count)
{
    const weft_cost_parameters *costs = model->costs;
    switch (prefetch->mode) {
    case WEFT_PREFETCH_NEXT_TILE: { /* the prefetch overlaps one tile, whatever reuse_count is */
        const double overlapped_fraction =
            tiling->method == WEFT_METHOD_GEMM ? costs->exposed.during_gemm : costs->exposed.during_copy;
        return costs->exposed.reused_tile + (overlapped_fraction - costs->exposed.reused_tile) / fmax(1, reuse_count);
    }
    case WEFT_PREFETCH_IN_KERNEL:
        if (model->operands[prefetch->operand].split_indices)
            return costs->exposed.during_scatter;
        if (!is_gemm_output(tiling, prefetch))
            return costs->exposed.during_copy;
        const int64_t k_length = weft_bundle_get_length(tiling, weft_tiling_get_k(tiling), tiling->lengths);
        return costs->exposed.during_gemm * (1 + costs->exposed.half_hiding_k / (double)k_length);
    case WEFT_PREFETCH_HARDWARE:
        return costs->exposed.hardware;
    case WEFT_PREFETCH_NONE:
        return costs->exposed.unprefetched;
    default:
        return 1;
    }
}

static double get_conflict_cycles(const weft_cost_parameters *costs, const weft_tiling *tiling,
                                  const weft_prefetch_plan *prefetch)
{
    if (prefetch->mode == WEFT_PREFETCH_NEXT_TILE)
        return costs->conflict.prefetched_line;
    return prefetch->operand == WEFT_OUTPUT && !is_gemm_output(tiling, prefetch) ? costs->conflict.scattered_line
                                                                                 : costs->conflict.line;
}

double weft_estimate_stall_cycles(const weft_cost_model *model, const weft_tiling *tiling,
                                  const weft_prefetch_plan *prefetch, const int64_t *mean_lengths, double reuse_count)
{
    const weft_cost_parameters *costs = model->costs;
    const int operand = prefetch->operand;
    const double size = (double)model->kernels->element_size;
    const double traffic = weft_estimate_memory_cycles(model, operand, mean_lengths) /
                           weft_model_count_elements(model, operand, mean_lengths);
    const double runs_per_byte = 1 / (weft_get_run_length(&model->operands[operand].order, mean_lengths) * size);
    double cycles = traffic / size * get_exposed_fraction(model, tiling, prefetch, reuse_count);
    if (prefetch->mode == WEFT_PREFETCH_NEXT_TILE)
        cycles += runs_per_byte * costs->prefetch.next_tile_run;
    else if (prefetch->mode == WEFT_PREFETCH_IN_KERNEL)
        cycles += runs_per_byte * (operand == WEFT_OUTPUT ? costs->prefetch.write_run : costs->prefetch.read_run);
    return cycles + prefetch->conflict_fraction *
                        (1.0 / WEFT_CACHE_LINE + runs_per_byte * costs->conflict.lines_per_run) *
                        get_conflict_cycles(model->costs, tiling, prefetch);
}
