/* Adds up a tiling's cycles for arithmetic, copies and memory stalls. */
#include "kernel/cost/tiling_cost.h"

#include "kernel/cost/arithmetic_cost.h"
#include "kernel/cost/copy_cost.h"
#include "kernel/cost/prefetch_cost.h"
#include "kernel/cost/summation.h"

#include <math.h>

/* Limits on the bytes of a worker's tiles. The ratios are to the size of the core's cache. */
static const double MAX_CACHED_TILE_RATIO = 2.5, MAX_PACKED_TILE_RATIO = 24, MAX_WORKSPACE_BYTES = 24 << 20;
static const double MAX_KC_BYTES = 3072;

typedef struct {
    const weft_cost_model *model;
    const weft_tiling *tiling;
    double tile_counts[WEFT_MAX_INDICES];  /* along each index */
    double utilizations[WEFT_MAX_INDICES]; /* the mean tile length over the full tile length */
    int64_t mean_lengths[WEFT_MAX_INDICES];
    double tile_count, mean_utilization;
} tiling_statistics;

/* How often, in units of full tiles, something is rebuilt if it depends on `indices`. */
static double count_rebuilds(const tiling_statistics *statistics, weft_bitset indices)
{
    double count = 1;
    bool has_changed = false;
    for (int position = 0; position < statistics->model->problem->index_count; position++) {
        const int i = statistics->tiling->loop_order[position];
        has_changed |= weft_bitset_test(indices, i) && statistics->tile_counts[i] > 1;
        count *= (has_changed ? statistics->tile_counts[i] : 1) *
                 (weft_bitset_test(indices, i) ? statistics->utilizations[i] : 1);
    }
    return count;
}

static void get_buffer_order(const tiling_statistics *statistics, int operand, weft_memory_order *order)
{
    const weft_tiling *tiling = statistics->tiling;
    const weft_problem *problem = statistics->model->problem;
    order->count = 0;
    int64_t stride = 1;
    for (int position = 0; position < tiling->count; position++) {
        const int i = tiling->kernel_order[position];
        if (weft_bitset_test(problem->views[operand].indices, i)) {
            order->order[order->count++] = (uint8_t)i;
            order->strides[i] = stride;
            stride *= tiling->lengths[i];
        }
    }
}

/* The scatter vectors of subtiles are rebuilt whenever their tile changes. */
static double estimate_subtile_scatter_cycles(const tiling_statistics *statistics, int operand, weft_bitset pair)
{
    const weft_cost_model *model = statistics->model;
    int64_t subtile[WEFT_MAX_INDICES];
    weft_get_subtile_lengths(pair, model->problem->index_count, statistics->mean_lengths, subtile);
    double subtile_count = count_rebuilds(statistics, model->problem->views[operand].indices);
    WEFT_FOR_EACH (i, pair)
        subtile_count *= (double)weft_ceil_div(statistics->tiling->lengths[i], WEFT_SUBTILE_LENGTH);
    return subtile_count * (weft_estimate_scatter_cycles(model, pair, subtile) + model->costs->scatter.subtile);
}

static double estimate_operand_scatter_cycles(const tiling_statistics *statistics, int operand)
{
    const weft_cost_model *model = statistics->model;
    const weft_operand_model *operand_model = &model->operands[operand];
    const int64_t *lengths = statistics->tiling->lengths;
    double cycles = 0;
    for (const weft_bitset *indices = operand_model->scatter_indices;
         indices < operand_model->scatter_indices + operand_model->scatter_count; indices++)
        if (*indices == weft_get_subtiled_indices(model, operand, lengths))
            cycles += estimate_subtile_scatter_cycles(statistics, operand, *indices);
        else if (!(*indices & operand_model->pair.indices))
            cycles += weft_estimate_scatter_cycles(model, *indices, lengths) * count_rebuilds(statistics, *indices);
    if (!operand_model->pair.indices)
        return cycles;
    /* The scatter vectors of regions are rebuilt for every tile. */
    const weft_bitset rebuild_indices =
        operand_model->pair.other_indices ? model->problem->views[operand].indices : operand_model->pair.indices;
    return cycles + weft_pair_estimate_scatter_cycles(model->costs, &operand_model->pair, model->problem, lengths) *
                        count_rebuilds(statistics, rebuild_indices);
}

/* To pack one cached tile of an operand into the layout that the kernel reads. */
static double estimate_packing_cycles(const tiling_statistics *statistics, const weft_prefetch_plan *prefetch)
{
    const weft_cost_model *model = statistics->model;
    const double lines = prefetch->bytes / WEFT_CACHE_LINE, cache_fraction = prefetch->bytes / model->cache_size;
    double cycles =
        statistics->tiling->exceeds_cache * lines *
        (prefetch->operand == WEFT_OUTPUT ? model->costs->memory.reloaded_line : model->costs->memory.packed_line);
    if (prefetch->in_place)
        return cycles;
    weft_memory_order buffer;
    get_buffer_order(statistics, prefetch->operand, &buffer);
    cycles += lines * (model->costs->cache.spilled_line * fmin(1, cache_fraction) +
                       model->costs->cache.far_line * fmin(1, cache_fraction / 8));
    return cycles + model->costs->copy.call +
           prefetch->bytes / (double)model->kernels->element_size *
               weft_estimate_copy_cycles(model, prefetch->operand, statistics->mean_lengths, &buffer);
}

static double estimate_operand_cycles(const tiling_statistics *statistics)
{
    const weft_cost_model *model = statistics->model;
    double cycles = 0, bytes = 0, footprint = 0;
    WEFT_FOR_EACH (operand, weft_problem_get_operands(model->problem)) {
        const weft_prefetch_plan prefetch = weft_plan_prefetch(model, statistics->tiling, operand);
        const bool prefetches_next_tile = prefetch.mode == WEFT_PREFETCH_NEXT_TILE;
        const double load_count = count_rebuilds(statistics, model->problem->views[operand].indices);
        const double stall_cycles =
            weft_estimate_stall_cycles(model, statistics->tiling, &prefetch, statistics->mean_lengths,
                                       statistics->tile_count * statistics->mean_utilization / load_count);
        cycles += load_count * (estimate_packing_cycles(statistics, &prefetch) + prefetch.bytes * stall_cycles);
        cycles += estimate_operand_scatter_cycles(statistics, operand) * (1 + prefetches_next_tile);
        bytes += load_count * prefetch.bytes;
        footprint += prefetch.bytes * (prefetches_next_tile ? model->costs->footprint.prefetched
                                       : prefetch.in_place  ? model->costs->footprint.in_place
                                                            : model->costs->footprint.buffer);
    }
    const double cache_pressure = statistics->tiling->exceeds_cache ? 0 : fmin(1, footprint / model->cache_size);
    return cycles + bytes / WEFT_CACHE_LINE * model->costs->cache.pressure_line * cache_pressure * cache_pressure;
}

static double estimate_sum_cycles(const tiling_statistics *statistics)
{
    const weft_cost_model *model = statistics->model;
    const int scattered_operand = model->operands[WEFT_OUTPUT].split_indices ? WEFT_OUTPUT : 0;
    const weft_memory_order *output = &model->operands[WEFT_OUTPUT].order;
    return weft_get_volume(weft_bitset_first_n(model->problem->index_count), statistics->tiling->lengths) *
           (weft_estimate_copy_cycles(model, scattered_operand, statistics->mean_lengths,
                                      scattered_operand ? &model->operands[0].order : output) +
            (scattered_operand && model->operands[0].split_indices
                 ? weft_estimate_copy_cycles(model, 0, statistics->mean_lengths, output)
                 : 0));
}

static double count_gemm_entries(const weft_cost_model *model, const weft_tiling *tiling)
{
    return (double)weft_tiling_count_m_vectors(tiling, tiling->lengths, model->kernels->lanes) +
           (double)weft_bundle_get_length(tiling, weft_tiling_get_n(tiling), tiling->lengths) +
           (double)weft_tiling_count_k_segments(tiling);
}

/* The GEMM entries are rebuilt before and after each edge tile. */
static double estimate_gemm_setup_cycles(const tiling_statistics *statistics)
{
    const weft_tiling *tiling = statistics->tiling;
    double setup_count = statistics->tile_count;
    for (int position = 0; position < statistics->model->problem->index_count; position++) {
        const int i = tiling->loop_order[position];
        setup_count /= statistics->tile_counts[i];
        if (statistics->utilizations[i] < 1)
            break;
    }
    return 2 * setup_count * statistics->model->costs->tile.gemm_entry * count_gemm_entries(statistics->model, tiling);
}

static double estimate_kernel_cycles(const tiling_statistics *statistics, const int64_t *box)
{
    const weft_tiling *tiling = statistics->tiling;
    double full_tiles = statistics->tile_count * statistics->mean_utilization;
    if (tiling->method == WEFT_METHOD_COPY)
        return full_tiles * estimate_sum_cycles(statistics);
    /* A short last tile still takes full vectors. */
    const int64_t lanes = statistics->model->kernels->lanes;
    if (tiling->count > 0 && tiling->lengths[tiling->kernel_order[0]] % lanes == 0)
        full_tiles *= (double)weft_round_up(box[tiling->kernel_order[0]], lanes) / (double)box[tiling->kernel_order[0]];
    if (tiling->method == WEFT_METHOD_LEVEL1)
        return full_tiles * weft_estimate_level1_cycles(statistics->model, tiling);
    return full_tiles * weft_estimate_gemm_cycles(statistics->model, tiling) + estimate_gemm_setup_cycles(statistics);
}

static double get_scatter_bytes(const weft_cost_model *model, const weft_tiling *tiling, int operand)
{
    const weft_operand_model *operand_model = &model->operands[operand];
    if (operand_model->scatter_count == 0)
        return 0;
    int64_t subtile_lengths[WEFT_MAX_INDICES];
    weft_get_subtile_lengths(weft_get_subtiled_indices(model, operand, tiling->lengths), model->problem->index_count,
                             tiling->lengths, subtile_lengths);
    double entries = 0;
    for (const weft_bitset *indices = operand_model->scatter_indices;
         indices < operand_model->scatter_indices + operand_model->scatter_count; indices++)
        entries += weft_get_volume(*indices, subtile_lengths);
    return entries * sizeof(weft_scatter_entry);
}

static bool is_feasible(const weft_cost_model *model, const weft_tiling *tiling)
{
    const double element_size = (double)model->kernels->element_size;
    double bytes = tiling->method == WEFT_METHOD_GEMM ? count_gemm_entries(model, tiling) * sizeof(weft_gemm_entry) : 0;
    WEFT_FOR_EACH (operand, weft_problem_get_operands(model->problem)) {
        const weft_bitset indices = model->problem->views[operand].indices & ~model->operands[operand].private_indices;
        const double copies = tiling->exceeds_cache && operand == !tiling->left_input ? 2 : 1;
        bytes += copies * element_size * weft_get_volume(indices, tiling->lengths) +
                 get_scatter_bytes(model, tiling, operand);
    }
    if (weft_problem_has_long_sum(model->problem)) {
        if (weft_tiling_get_chain_length(model, tiling) > WEFT_MAX_CHAIN_LENGTH)
            return false;
        if (weft_tiling_get_flush_interval(model, tiling) > 0)
            bytes += 2 * element_size * weft_model_count_elements(model, WEFT_OUTPUT, tiling->lengths);
    }
    const double workspace_limit = fmin(MAX_WORKSPACE_BYTES, model->workspace_limit);
    if (!tiling->exceeds_cache)
        return bytes <= fmin(MAX_CACHED_TILE_RATIO * model->cache_size, workspace_limit);
    const double k_length = (double)weft_bundle_get_length(tiling, weft_tiling_get_k(tiling), tiling->lengths);
    return bytes + model->cache_size / 2 <= fmin(MAX_PACKED_TILE_RATIO * model->cache_size, workspace_limit) &&
           k_length * element_size <= fmin(MAX_KC_BYTES, model->cache_size / 8);
}

double weft_tiling_estimate_cycles(const weft_cost_model *model, const int64_t *box, const weft_tiling *tiling)
{
    const weft_cost_parameters *costs = model->costs;
    if (!is_feasible(model, tiling))
        return INFINITY;
    const int index_count = model->problem->index_count;
    tiling_statistics statistics;
    statistics.model = model;
    statistics.tiling = tiling;
    statistics.tile_count = statistics.mean_utilization = 1;
    for (int i = 0; i < index_count; i++) {
        const int64_t count = weft_ceil_div(box[i], tiling->lengths[i]);
        statistics.mean_lengths[i] = weft_ceil_div(box[i], count);
        statistics.tile_count *= statistics.tile_counts[i] = (double)count;
        statistics.mean_utilization *= statistics.utilizations[i] =
            (double)box[i] / (statistics.tile_counts[i] * (double)tiling->lengths[i]);
    }
    return statistics.tile_count * (costs->tile.setup + costs->tile.index * index_count) +
           estimate_kernel_cycles(&statistics, box) + estimate_operand_cycles(&statistics);
}
