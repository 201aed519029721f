/* Estimates the cycles of each set of panels with each kernel, and takes the cheapest. */
#include "device/device_plan.h"

#include "device/regions.h"
#include "kernel/cost/summation.h"

#include <math.h>
#include <string.h>

enum { CUBLAS_TILE = 64, LARGE_MATRIX = 256, MULTIPROCESSOR_COUNT = 128, MASK_COUNT = 1 << WEFT_OPERANDS };

typedef struct {
    const weft_problem *problem;
    const weft_device_constraints *constraints;
    int64_t lengths[WEFT_MAX_INDICES];
    weft_memory_order orders[WEFT_OPERANDS];
    double bytes[WEFT_OPERANDS];
    weft_bitset scattered_operands;
    weft_bitset indices_by_mask[MASK_COUNT]; /* the indices that exactly the operands of a mask have */
} plan_search;

/* The indices of each operand mask, in the order that all panels give them. */
typedef struct {
    int counts[MASK_COUNT];
    uint8_t indices[MASK_COUNT][WEFT_MAX_INDICES];
} index_orders;

void weft_device_plan_get_strides(const weft_device_plan *device_plan, int operand, const int64_t *lengths,
                                  int64_t *strides)
{
    const weft_operand_layout *layout = &device_plan->layouts[operand];
    if (!weft_bitset_test(device_plan->panels, operand)) {
        memcpy(strides, layout->strides, sizeof layout->strides);
        return;
    }
    memset(strides, 0, sizeof layout->strides);
    int64_t size = 1;
    for (const uint8_t *i = layout->order; i < layout->order + layout->count; size *= lengths[*i++])
        strides[*i] = size;
}

void weft_device_plan_get_loops(const weft_device_plan *device_plan, const weft_problem *problem,
                                const int64_t *lengths, weft_loops *loops)
{
    int64_t strides[WEFT_OPERANDS][WEFT_MAX_INDICES];
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        weft_device_plan_get_strides(device_plan, operand, lengths, strides[operand]);
    loops->count = 0;
    for (int i = 0; i < problem->index_count; i++)
        if (strides[0][i] || strides[1][i] || strides[WEFT_OUTPUT][i])
            loops->loops[loops->count++] =
                (weft_device_loop){lengths[i], .strides = {strides[0][i], strides[1][i], strides[WEFT_OUTPUT][i]}};
    weft_loops_fuse(loops);
}

void weft_device_plan_get_conjugates(const weft_device_plan *device_plan, const weft_problem *problem,
                                     bool conjugate[2])
{
    for (int input = 0; input < 2; input++)
        conjugate[input] = problem->views[input].conjugate && !weft_bitset_test(device_plan->panels, input);
}

static void limit_scatter_lengths(const weft_address_map *address_map, int64_t max_entries, int64_t *lengths)
{
    for (const weft_address_term *term = address_map->terms; term < address_map->terms + address_map->term_count;
         term++) {
        weft_bitset scatter_indices[2];
        weft_term_get_scatter_indices(address_map, term, scatter_indices);
        for (const weft_bitset *indices = scatter_indices; indices < scatter_indices + 2 && !term->is_strided;
             indices++)
            while (*indices && weft_get_volume(*indices, lengths) > (double)max_entries) {
                int longest = weft_bitset_find_next(*indices, 0);
                WEFT_FOR_EACH (i, *indices)
                    longest = lengths[i] >= lengths[longest] ? i : longest;
                lengths[longest] = weft_ceil_div(lengths[longest], 2);
            }
    }
}

static void init_search(plan_search *search, weft_device_plan *device_plan)
{
    const weft_problem *problem = search->problem;
    weft_interval full[WEFT_MAX_INDICES];
    weft_problem_get_lengths(problem, search->lengths);
    for (int i = 0; i < problem->index_count; i++) {
        full[i] = (weft_interval){0, device_plan->lengths[i] = search->lengths[i]};
        search->indices_by_mask[weft_problem_get_operand_mask(problem, i)] |= weft_bitset_single(i);
    }
    WEFT_FOR_EACH (operand, weft_problem_get_operands(problem)) {
        weft_address_map address_map;
        weft_operand_layout *layout = &device_plan->layouts[operand];
        weft_device_init_address_map(&address_map, problem, operand, search->lengths, &(weft_bump_allocator){0});
        if (!weft_address_map_get_strides(&address_map, full, &layout->origin, layout->strides))
            search->scattered_operands |= weft_bitset_single(operand);
        limit_scatter_lengths(&address_map, search->constraints->max_entries, device_plan->lengths);
        weft_view_get_memory_order(problem, operand, &search->orders[operand]);
        search->bytes[operand] = weft_get_volume(problem->views[operand].indices, search->lengths) *
                                 (double)weft_type_get_size(problem->type);
    }
}

/* The indices of a mask follow the memory order of its largest operand that is used in place, or else of its
 * largest. */
static void order_indices(const plan_search *search, weft_bitset panels, index_orders *orders)
{
    for (weft_bitset mask = 1; mask < MASK_COUNT; mask++) {
        const weft_bitset candidates = mask & ~panels ? mask & ~panels : mask;
        int lead_operand = weft_bitset_find_next(candidates, 0);
        WEFT_FOR_EACH (operand, candidates)
            lead_operand = search->bytes[operand] > search->bytes[lead_operand] ? operand : lead_operand;
        const weft_memory_order *order = &search->orders[lead_operand];
        orders->counts[mask] = 0;
        for (const uint8_t *i = order->order; i < order->order + order->count; i++)
            if (weft_bitset_test(search->indices_by_mask[mask], *i))
                orders->indices[mask][orders->counts[mask]++] = *i;
    }
}

static void append_indices(weft_operand_layout *layout, const index_orders *orders, weft_bitset mask)
{
    memcpy(layout->order + layout->count, orders->indices[mask], (size_t)orders->counts[mask]);
    layout->count += orders->counts[mask];
}

/* A panel is a batch of matrices that keep their operand's fastest dimension where possible. */
static void order_panel(const plan_search *search, const index_orders *orders, int operand, weft_operand_layout *layout)
{
    const weft_bitset next_mask = weft_bitset_single(operand) | weft_bitset_single((operand + 1) % WEFT_OPERANDS),
                      previous_mask = weft_bitset_single(operand) | weft_bitset_single((operand + 2) % WEFT_OPERANDS);
    const bool starts_with_previous =
        search->orders[operand].count > 0 &&
        weft_bitset_test(search->indices_by_mask[previous_mask], search->orders[operand].order[0]);
    layout->count = 0;
    append_indices(layout, orders, starts_with_previous ? previous_mask : next_mask);
    append_indices(layout, orders, starts_with_previous ? next_mask : previous_mask);
    append_indices(layout, orders, WEFT_BATCH_OPERANDS);
}

static int64_t compute_panel_bytes(const plan_search *search, weft_device_plan *device_plan)
{
    device_plan->bytes = 0;
    WEFT_FOR_EACH (operand, device_plan->panels) {
        weft_operand_layout *layout = &device_plan->layouts[operand];
        int64_t bytes = weft_type_get_size(search->problem->type);
        for (const uint8_t *i = layout->order; i < layout->order + layout->count; i++)
            bytes = weft_saturating_multiply(bytes, device_plan->lengths[*i]);
        layout->bytes = weft_round_up(bytes, WEFT_CACHE_LINE);
        device_plan->bytes = weft_saturating_add(
            device_plan->bytes, weft_saturating_multiply(layout->bytes, device_plan->is_out_of_core ? 2 : 1));
    }
    return device_plan->bytes;
}

static double count_tiles(const plan_search *search, const weft_device_plan *device_plan, weft_bitset indices)
{
    double count = 1;
    WEFT_FOR_EACH (i, indices & weft_bitset_first_n(search->problem->index_count))
        count *= (double)weft_ceil_div(search->lengths[i], device_plan->lengths[i]);
    return count;
}

/* A panel is filled again for each tile of the other indices, unless it has one tile or is the output's. */
static double estimate_copy_cycles(const plan_search *search, const weft_device_plan *device_plan)
{
    const weft_cost_parameters *costs = search->constraints->costs;
    double cost = 0;
    WEFT_FOR_EACH (operand, device_plan->panels) {
        const weft_bitset operand_indices = search->problem->views[operand].indices;
        const double tiles = count_tiles(search, device_plan, operand_indices);
        const double repeats =
            operand == WEFT_OUTPUT || tiles == 1 ? 1 : count_tiles(search, device_plan, ~operand_indices);
        const double byte_cost = device_plan->is_out_of_core ? costs->device.link_byte : 2 * costs->device.kernel_byte;
        cost += repeats * (search->bytes[operand] * byte_cost + tiles * costs->device.launch);
    }
    return cost;
}

static double estimate_traffic_cycles(const plan_search *search, const weft_device_plan *device_plan)
{
    double cost = estimate_copy_cycles(search, device_plan) +
                  count_tiles(search, device_plan, ~(weft_bitset)0) * search->constraints->costs->device.launch;
    WEFT_FOR_EACH (operand, weft_problem_get_operands(search->problem))
        cost += search->bytes[operand] * count_tiles(search, device_plan, ~search->problem->views[operand].indices) *
                (operand == WEFT_OUTPUT ? 2 : 1) * search->constraints->costs->device.memory_byte;
    return cost;
}

static int64_t get_shorter_length(int64_t full, int64_t length)
{
    const int64_t tiles = weft_ceil_div(full, length);
    const int64_t balanced = weft_min(length - 1, weft_ceil_div(full, tiles + 1 + tiles / 4));
    const int64_t aligned = weft_round_up(balanced, CUBLAS_TILE);
    return aligned < length && balanced > 8 * CUBLAS_TILE ? aligned : balanced;
}

/* Shortens the index with the lowest cost per byte saved. Only the slowest index of a mask qualifies, so
 * that the mask stays one loop. Returns false if none is left. */
static bool shrink_tile(const plan_search *search, const index_orders *orders, weft_device_plan *device_plan)
{
    const double cost = estimate_traffic_cycles(search, device_plan), bytes = (double)device_plan->bytes;
    int chosen = WEFT_NO_INDEX;
    double min_cost = INFINITY;
    for (weft_bitset mask = 1; mask < MASK_COUNT; mask++) {
        int position = orders->counts[mask] - 1;
        while (position >= 0 && device_plan->lengths[orders->indices[mask][position]] == 1)
            position--;
        if (position < 0 || weft_bitset_count(mask) == 1 || !(mask & device_plan->panels))
            continue;
        const int i = orders->indices[mask][position];
        const int64_t length = device_plan->lengths[i];
        device_plan->lengths[i] = get_shorter_length(search->lengths[i], length);
        const double cost_per_byte = (estimate_traffic_cycles(search, device_plan) - cost) /
                                     (1 + bytes - (double)compute_panel_bytes(search, device_plan));
        device_plan->lengths[i] = length;
        chosen = cost_per_byte < min_cost ? i : chosen;
        min_cost = fmin(min_cost, cost_per_byte);
    }
    if (chosen != WEFT_NO_INDEX)
        device_plan->lengths[chosen] = get_shorter_length(search->lengths[chosen], device_plan->lengths[chosen]);
    return chosen != WEFT_NO_INDEX;
}

/* The maximum single-precision term count of one launch. Weft's kernels split a sum into as many chains as
 * their buffer of partial sums holds. cuBLAS does not specify its order, so it may use one chain. */
static int64_t get_max_term_count(const plan_search *search, weft_device_method method)
{
    const int64_t chain_count = (int64_t)((double)WEFT_SPLIT_K_BYTES / search->bytes[WEFT_OUTPUT]);
    const int64_t min_count = 2, max_count = method == WEFT_DEVICE_CUBLAS ? min_count : WEFT_MAX_SPLIT_K_COUNT;
    return WEFT_MAX_CHAIN_LENGTH * weft_max(min_count, weft_min(chain_count, max_count));
}

/* Shortens the slowest summed indices first. */
static void limit_term_count(const plan_search *search, const index_orders *orders, weft_device_plan *device_plan)
{
    int64_t remaining = get_max_term_count(search, device_plan->method);
    for (weft_bitset mask = 1; mask < weft_bitset_single(WEFT_OUTPUT); mask++)
        for (const uint8_t *i = orders->indices[mask]; i < orders->indices[mask] + orders->counts[mask]; i++) {
            device_plan->lengths[*i] = weft_min(device_plan->lengths[*i], remaining);
            remaining /= device_plan->lengths[*i];
        }
}

static void fit_panels(const plan_search *search, weft_bitset panels, weft_device_plan *device_plan)
{
    index_orders orders;
    device_plan->panels = panels;
    order_indices(search, panels, &orders);
    if (weft_problem_has_long_sum(search->problem))
        limit_term_count(search, &orders, device_plan);
    WEFT_FOR_EACH (operand, panels)
        order_panel(search, &orders, operand, &device_plan->layouts[operand]);
    while (compute_panel_bytes(search, device_plan) > search->constraints->workspace_limit &&
           shrink_tile(search, &orders, device_plan))
        continue;
    compute_panel_bytes(search, device_plan);
}

static double round_up(int64_t length, int64_t unit)
{
    return (double)weft_round_up(length, unit);
}

static double estimate_cublas_cycles(const weft_cost_parameters *costs, const weft_gemm *gemm)
{
    const double rows = round_up(gemm->rows, gemm->rows > CUBLAS_TILE / 2 ? CUBLAS_TILE : CUBLAS_TILE / 2),
                 columns = round_up(gemm->columns, gemm->columns > CUBLAS_TILE / 2 ? CUBLAS_TILE : CUBLAS_TILE / 2);
    /* cuBLAS uses split-K only outside batches. */
    const double outputs = rows * columns * (double)gemm->batches;
    const double padded_outputs =
        gemm->batches == 1 ? outputs : fmax(outputs, MULTIPROCESSOR_COUNT * CUBLAS_TILE * CUBLAS_TILE);
    return padded_outputs * round_up(gemm->depth, 16) * costs->device.cublas_flop;
}

static double estimate_gett_cycles(const weft_cost_parameters *costs, const weft_launch *launch, weft_type type)
{
    const weft_loop_bundle *bundles = launch->bundles;
    return round_up(bundles[WEFT_M_INNER].length, launch->width) *
           round_up(bundles[WEFT_M_OUTER].length, WEFT_GETT_ROWS / launch->width) *
           round_up(bundles[WEFT_N].length, launch->strips * WEFT_STRIP_COLUMNS) * round_up(bundles[WEFT_K].length, 4) *
           (double)bundles[WEFT_BATCH].length *
           (type == WEFT_F64 ? costs->device.tensor_core_flop : costs->device.vector_flop);
}

/* Fails if a tile is not one strided batch of products. */
static bool find_gemm(const weft_problem *problem, const weft_device_plan *device_plan, weft_gemm *gemm)
{
    weft_loops loops;
    weft_device_plan_get_loops(device_plan, problem, device_plan->lengths, &loops);
    *gemm = (weft_gemm){0};
    weft_device_plan_get_conjugates(device_plan, problem, gemm->arguments.conjugate);
    return weft_bundle_gemm(gemm, &loops);
}

/* Of one tile; infinite if the method does not support it. */
static double estimate_kernel_cycles(const weft_cost_parameters *costs, const weft_problem *problem,
                                     const weft_device_plan *device_plan)
{
    weft_loops loops;
    weft_device_plan_get_loops(device_plan, problem, device_plan->lengths, &loops);
    double elements = 0, flop_cost;
    for (int operand = 0; operand < WEFT_OPERANDS; operand++) {
        const weft_device_loop *fastest = weft_loops_find_fastest(&loops, operand);
        const bool is_scattered = fastest && weft_loop_get_operand_mask(fastest) == WEFT_BATCH_OPERANDS;
        const bool is_updated = operand == WEFT_OUTPUT && !weft_bitset_test(device_plan->panels, operand);
        elements += (double)weft_loops_get_size(&loops, operand) *
                    (is_scattered ? costs->device.uncoalesced_ratio : 1) * (1 + is_updated);
    }
    if (device_plan->method == WEFT_DEVICE_CUBLAS) {
        weft_gemm gemm;
        if (!find_gemm(problem, device_plan, &gemm))
            return INFINITY;
        flop_cost = estimate_cublas_cycles(costs, &gemm);
    } else {
        weft_launch launch = {0};
        weft_bundle_gett(&launch, &loops);
        flop_cost = estimate_gett_cycles(costs, &launch, problem->type);
    }
    const double byte_cost =
        device_plan->method == WEFT_DEVICE_CUBLAS ? costs->device.kernel_byte : costs->device.gett_byte;
    return costs->device.launch + fmax(elements * (double)weft_type_get_size(problem->type) * byte_cost,
                                       flop_cost * weft_type_get_fma_flops(problem->type));
}

static void choose_gemm_method(const plan_search *search, weft_bitset required_panels, weft_device_plan *device_plan)
{
    const weft_device_plan start = *device_plan;
    double min_cost = INFINITY;
    for (weft_bitset panels = required_panels; panels < MASK_COUNT; panels = (panels + 1) | required_panels) {
        for (weft_device_method method = WEFT_DEVICE_GETT; method <= WEFT_DEVICE_CUBLAS; method++) {
            if (search->constraints->blas == (method == WEFT_DEVICE_CUBLAS ? WEFT_BLAS_NEVER : WEFT_BLAS_ALWAYS))
                continue;
            weft_device_plan candidate = start;
            candidate.method = method;
            fit_panels(search, panels, &candidate);
            const double cost = estimate_copy_cycles(search, &candidate) +
                                count_tiles(search, &candidate, ~(weft_bitset)0) *
                                    estimate_kernel_cycles(search->constraints->costs, search->problem, &candidate);
            if (cost < min_cost || (panels == WEFT_BATCH_OPERANDS && isinf(min_cost)))
                *device_plan = candidate;
            min_cost = fmin(min_cost, cost);
        }
    }
}

/* cuBLAS multiplies large matrices by vectors faster than the level-1 kernel, but not by as much as a copy costs. */
static void choose_gemv_method(const plan_search *search, weft_bitset required_panels, weft_device_plan *device_plan)
{
    fit_panels(search, required_panels, device_plan);
    weft_gemm gemm;
    if (search->constraints->blas != WEFT_BLAS_NEVER && find_gemm(search->problem, device_plan, &gemm) &&
        weft_min(weft_max(gemm.rows, gemm.columns), gemm.depth) >= LARGE_MATRIX &&
        (weft_type_is_double(search->problem->type) || gemm.depth <= get_max_term_count(search, WEFT_DEVICE_CUBLAS)))
        device_plan->method = WEFT_DEVICE_CUBLAS;
}

/* One side of a sum can keep its scatter vectors if the other has no index that it lacks. */
static void choose_sum_method(const plan_search *search, weft_bitset required_panels, weft_device_plan *device_plan)
{
    const bool is_resident = !device_plan->is_out_of_core;
    if (is_resident && weft_bitset_test(required_panels, WEFT_OUTPUT) &&
        (weft_bitset_test(required_panels, 0) || !search->indices_by_mask[weft_bitset_single(0)])) {
        device_plan->method = WEFT_DEVICE_PACK;
        required_panels &= ~weft_bitset_single(WEFT_OUTPUT);
    } else if (is_resident && required_panels == weft_bitset_single(0) &&
               !search->indices_by_mask[weft_bitset_single(WEFT_OUTPUT)]) {
        device_plan->method = WEFT_DEVICE_UNPACK;
        required_panels = 0;
    }
    fit_panels(search, required_panels, device_plan);
}

void weft_device_plan_init(weft_device_plan *device_plan, const weft_problem *problem,
                           const weft_device_constraints *constraints)
{
    plan_search search = {problem, .constraints = constraints};
    *device_plan = (weft_device_plan){WEFT_DEVICE_LEVEL1, .is_out_of_core = constraints->is_out_of_core};
    init_search(&search, device_plan);
    weft_bitset required_panels =
        constraints->is_out_of_core ? weft_problem_get_operands(problem) : search.scattered_operands;
    if (problem->input_count == 1) {
        choose_sum_method(&search, required_panels, device_plan);
    } else {
        for (int operand = 0; operand < WEFT_OPERANDS; operand++)
            required_panels |= search.indices_by_mask[weft_bitset_single(operand)] ? weft_bitset_single(operand) : 0;
        const bool has_matrices = search.indices_by_mask[WEFT_M_OPERANDS] && search.indices_by_mask[WEFT_N_OPERANDS];
        if (search.indices_by_mask[WEFT_K_OPERANDS] && (has_matrices || constraints->blas == WEFT_BLAS_ALWAYS))
            choose_gemm_method(&search, required_panels, device_plan);
        else
            choose_gemv_method(&search, required_panels, device_plan);
    }
    weft_bump_allocator scatter_allocator = {0};
    WEFT_FOR_EACH (operand, search.scattered_operands)
        weft_device_init_address_map(&(weft_address_map){0}, problem, operand, device_plan->lengths,
                                     &scatter_allocator);
    device_plan->scatter_bytes = scatter_allocator.used;
}
