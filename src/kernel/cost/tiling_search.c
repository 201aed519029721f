/* Searches for the cheapest tiling: a few index orders, each with tile lengths grown greedily. */
#include "kernel/cost/tiling_search.h"

#include "kernel/cost/copy_cost.h"
#include "kernel/cost/prefetch_cost.h"
#include "kernel/cost/summation.h"
#include "kernel/cost/tiling_cost.h"

#include <float.h>
#include <math.h>

/* Refinement continues only where it may save more time than it takes. */
static const double MIN_IMPROVEMENT_RATIO = 0.995, MAX_REFINED_COST_RATIO = 1.3, MIN_REFINED_CYCLES = 1e6;

typedef struct {
    weft_cost_model model;
    const weft_processor *processor;
    const int64_t *box;
    int by_size[WEFT_OPERANDS]; /* operands, largest first */
    weft_top_k *best;
} tiling_search;

static weft_bitset get_indices(const tiling_search *search, int operand)
{
    return search->model.problem->views[operand].indices;
}

static int get_larger_operand(const tiling_search *search, int first, int second)
{
    return weft_model_count_elements(&search->model, second, search->box) >
                   weft_model_count_elements(&search->model, first, search->box)
               ? second
               : first;
}

/* Moves the operand's indices from `remaining` to `list`, in its memory order. */
static int append_in_memory_order(const tiling_search *search, int operand, weft_bitset *remaining, uint8_t *list)
{
    const weft_memory_order *order = &search->model.operands[operand].order;
    int count = 0;
    for (int position = 0; position < order->count; position++)
        if (weft_bitset_test(*remaining, order->order[position])) {
            list[count++] = order->order[position];
            *remaining &= ~weft_bitset_single(order->order[position]);
        }
    return count;
}

static int append_by_operand_size(const tiling_search *search, weft_bitset remaining, uint8_t *list)
{
    int count = 0;
    for (int size_rank = 0; remaining != 0; size_rank++)
        count += append_in_memory_order(search, search->by_size[size_rank], &remaining, list + count);
    return count;
}

/* Summed indices are innermost, so that an output tile is completed at once. Those that the larger input
 * lacks come next, so that its tile is loaded once. Those with long scatter vectors are outermost. */
static void order_loops(const tiling_search *search, weft_tiling *tiling)
{
    const weft_problem *problem = search->model.problem;
    const weft_bitset output_indices = get_indices(search, WEFT_OUTPUT);
    const weft_bitset larger_input_indices =
        get_indices(search, problem->input_count == 2 ? get_larger_operand(search, 0, 1) : 0);
    int count = append_by_operand_size(search, weft_problem_get_summed(problem), tiling->loop_order);
    weft_bitset split_indices = 0;
    WEFT_FOR_EACH (operand, weft_problem_get_operands(problem))
        split_indices |= search->model.operands[operand].split_indices;
    count += append_by_operand_size(search, output_indices & ~larger_input_indices, tiling->loop_order + count);
    count += append_by_operand_size(search, output_indices & larger_input_indices & ~split_indices,
                                    tiling->loop_order + count);
    append_by_operand_size(search, output_indices & larger_input_indices & split_indices, tiling->loop_order + count);
}

/* Tile lengths should be multiples of the vector length, and of MR and NR. */
static int64_t get_length_multiple(const tiling_search *search, const weft_tiling *tiling, int i, int64_t length)
{
    const weft_kernels *kernels = search->model.kernels;
    const bool is_gemm = tiling->method == WEFT_METHOD_GEMM;
    if (tiling->count > 0 && i == tiling->kernel_order[0])
        return kernels->lanes * (is_gemm && length > 2 * kernels->lanes ? kernels->mr_vectors : 1);
    WEFT_FOR_EACH (operand, weft_problem_get_operands(search->model.problem)) {
        const weft_memory_order *order = &search->model.operands[operand].order;
        if ((order->count > 0 && order->order[0] == i) ||
            weft_bitset_test(search->model.operands[operand].split_indices, i))
            return kernels->lanes;
    }
    return is_gemm && i == tiling->kernel_order[tiling->m_count] ? kernels->nr : 1;
}

/* Another length, of about `factor` times the present one, that splits the box into near-equal tiles. */
static int64_t scale_length(const tiling_search *search, const weft_tiling *tiling, int i, double factor)
{
    const int64_t tiles = weft_ceil_div(search->box[i], tiling->lengths[i]),
                  target_count = llround((double)tiles / factor);
    const int64_t count =
        factor > 1 ? weft_max(1, weft_min(tiles - 1, target_count)) : weft_max(tiles + 1, target_count);
    const int64_t length = weft_ceil_div(search->box[i], count);
    const int64_t rounded =
        weft_min(search->box[i], weft_round_up(length, get_length_multiple(search, tiling, i, length)));
    return factor < 1 && rounded >= tiling->lengths[i] ? length : rounded;
}

/* Grows the index that gives the lowest cost, even if the cost rises, to escape local minima. */
static bool grow_best_index(const tiling_search *search, weft_tiling *tiling, double factor, int fixed_index)
{
    int best_index = WEFT_NO_INDEX;
    double min_cycles = INFINITY;
    for (int i = 0; i < search->model.problem->index_count; i++) {
        const int64_t length = tiling->lengths[i];
        if (length == search->box[i] || i == fixed_index)
            continue;
        tiling->lengths[i] = scale_length(search, tiling, i, factor);
        const double cycles = weft_tiling_estimate_cycles(&search->model, search->box, tiling);
        tiling->lengths[i] = length;
        if (cycles < min_cycles) {
            min_cycles = cycles;
            best_index = i;
        }
    }
    if (best_index == WEFT_NO_INDEX)
        return false;
    tiling->lengths[best_index] = scale_length(search, tiling, best_index, factor);
    tiling->cycles = min_cycles;
    return true;
}

static double get_best_cycles(const tiling_search *search)
{
    return search->best->count > 0 ? search->best->cycles[0] : INFINITY;
}

/* Shrinks one index, and then grows the others while the cost falls. */
static bool try_exchange_lengths(const tiling_search *search, weft_tiling *tiling, int shortened, double factor)
{
    weft_tiling candidate = *tiling;
    bool has_improved = false;
    candidate.lengths[shortened] = scale_length(search, tiling, shortened, 1 / factor);
    candidate.cycles = weft_tiling_estimate_cycles(&search->model, search->box, &candidate);
    for (double previous_cycles = INFINITY; candidate.cycles < previous_cycles;) {
        if (candidate.cycles < tiling->cycles * MIN_IMPROVEMENT_RATIO) {
            *tiling = candidate;
            has_improved = true;
        }
        previous_cycles = candidate.cycles;
        grow_best_index(search, &candidate, factor, shortened);
    }
    return has_improved;
}

static void refine_lengths(const tiling_search *search, weft_tiling *tiling)
{
    for (bool has_improved = true; has_improved;) {
        has_improved = false;
        for (int i = 0; i < search->model.problem->index_count; i++)
            has_improved |= tiling->lengths[i] > 1 && (try_exchange_lengths(search, tiling, i, 2) ||
                                                       try_exchange_lengths(search, tiling, i, 1.4));
    }
}

/* Whether the entire box stays in the cache, so that tiling has no benefit. */
static bool fits_in_cache(const tiling_search *search)
{
    double elements = 0;
    WEFT_FOR_EACH (operand, weft_problem_get_operands(search->model.problem))
        elements += weft_model_count_elements(&search->model, operand, search->box);
    return elements * (double)search->model.kernels->element_size <= search->model.cache_size / 2;
}

/* The best tiling found while growing from one that spans full_indices and has length 1 elsewhere. */
static weft_tiling grow_tiles(const tiling_search *search, weft_tiling tiling, weft_bitset full_indices)
{
    for (int i = 0; i < search->model.problem->index_count; i++)
        tiling.lengths[i] = weft_bitset_test(full_indices, i) ? search->box[i] : 1;
    /* Falls back to one-element tiles if no others fit the cache. */
    tiling.cycles = full_indices ? weft_tiling_estimate_cycles(&search->model, search->box, &tiling) : DBL_MAX;
    weft_tiling best = tiling;
    while (grow_best_index(search, &tiling, 2, WEFT_NO_INDEX) || grow_best_index(search, &tiling, 1.25, WEFT_NO_INDEX))
        if (tiling.cycles < best.cycles)
            best = tiling;
    return best;
}

/* The smallest operand's indices, and as many of the largest one's fastest as make a short run. */
static weft_bitset get_resident_indices(const tiling_search *search)
{
    const weft_memory_order *order = &search->model.operands[search->by_size[0]].order;
    weft_bitset full_indices = get_indices(search, search->by_size[search->model.problem->input_count]);
    double bytes = (double)search->model.kernels->element_size;
    for (int position = 0; position < order->count; position++) {
        bytes *= (double)search->box[order->order[position]];
        full_indices |= bytes <= search->model.cache_size / 16 ? weft_bitset_single(order->order[position]) : 0;
    }
    return full_indices;
}

static void search_lengths(const tiling_search *search, weft_tiling tiling)
{
    const int index_count = search->model.problem->index_count;
    order_loops(search, &tiling);
    for (int i = 0; i < index_count; i++)
        tiling.lengths[i] = search->box[i];
    tiling.cycles = weft_tiling_estimate_cycles(&search->model, search->box, &tiling);
    weft_top_k_insert(search->best, &tiling, tiling.cycles);
    if (isfinite(tiling.cycles) && !tiling.exceeds_cache && fits_in_cache(search))
        return;
    /* Greedy growth can miss the gain of keeping the entire smallest operand in cache. */
    const weft_tiling from_unit_tile = grow_tiles(search, tiling, 0),
                      from_resident_tile = grow_tiles(search, tiling, get_resident_indices(search));
    weft_tiling best = from_resident_tile.cycles < from_unit_tile.cycles ? from_resident_tile : from_unit_tile;
    if (best.cycles < get_best_cycles(search) * MAX_REFINED_COST_RATIO && best.cycles > MIN_REFINED_CYCLES)
        refine_lengths(search, &best);
    weft_top_k_insert(search->best, &best, best.cycles);
}

/* How many leading indices of kernel_order are contiguous in the operand. */
static int count_contiguous_indices(const tiling_search *search, const weft_tiling *tiling, int operand, int max_count)
{
    int count = (int)weft_min(max_count, 1);
    while (count < max_count &&
           weft_problem_get_operand_mask(search->model.problem, tiling->kernel_order[count]) ==
               weft_problem_get_operand_mask(search->model.problem, tiling->kernel_order[0]) &&
           weft_bundle_get_stride(tiling, (weft_bundle){0, count + 1}, search->box,
                                  search->model.operands[operand].order.strides) == 1)
        count++;
    return count;
}

/* For copies and level-1 kernels: vector_indices first, and then the memory order of lead_operand. */
static void try_level1_order(const tiling_search *search, int lead_operand, weft_bitset vector_indices)
{
    weft_tiling tiling = {.method = search->model.problem->input_count == 1 ? WEFT_METHOD_COPY : WEFT_METHOD_LEVEL1};
    weft_bitset remaining = weft_problem_get_kernel_indices(search->model.problem) & ~vector_indices;
    tiling.count = append_by_operand_size(search, vector_indices, tiling.kernel_order);
    tiling.count += append_in_memory_order(search, lead_operand, &remaining, tiling.kernel_order + tiling.count);
    tiling.count += append_by_operand_size(search, remaining, tiling.kernel_order + tiling.count);
    const bool has_vector_index =
        tiling.count > 0 && weft_bitset_test(get_indices(search, lead_operand), tiling.kernel_order[0]);
    const int max_index_count = count_contiguous_indices(
        search, &tiling, lead_operand, has_vector_index ? tiling.count : (int)weft_min(tiling.count, 1));
    const int min_index_count = (int)weft_min(max_index_count, 1);
    tiling.m_count = tiling.vector_index_count = min_index_count;
    search_lengths(search, tiling);
    tiling.m_count = tiling.vector_index_count = max_index_count;
    if (max_index_count > min_index_count && tiling.method == WEFT_METHOD_LEVEL1)
        search_lengths(search, tiling);
}

/* The microkernels are faster than OpenBLAS with wide vectors, and where its call overhead dominates. */
static bool prefers_blas(const tiling_search *search, bool exceeds_cache)
{
    const weft_processor *processor = search->processor;
    return processor->blas == WEFT_BLAS_WHERE_FASTER ? exceeds_cache && processor->isa == WEFT_PORTABLE
                                                     : processor->blas == WEFT_BLAS_ALWAYS;
}

static void try_gemm_order(const tiling_search *search, int left_input, int lead_operand, bool exceeds_cache)
{
    const weft_bitset a = get_indices(search, left_input), b = get_indices(search, !left_input),
                      c = get_indices(search, WEFT_OUTPUT);
    weft_bitset rows = a & c & ~b, columns = b & c & ~a, k_indices = a & b & ~c;
    if (rows == 0 || columns == 0)
        return;
    weft_tiling tiling = {.method = WEFT_METHOD_GEMM,
                          .left_input = left_input,
                          .exceeds_cache = exceeds_cache,
                          .uses_blas = prefers_blas(search, exceeds_cache)};
    tiling.count = tiling.m_count = append_in_memory_order(search, lead_operand, &rows, tiling.kernel_order);
    tiling.count += tiling.n_count = append_in_memory_order(
        search, get_larger_operand(search, WEFT_OUTPUT, !left_input), &columns, tiling.kernel_order + tiling.count);
    tiling.count += tiling.k_count = append_in_memory_order(search, get_larger_operand(search, left_input, !left_input),
                                                            &k_indices, tiling.kernel_order + tiling.count);
    tiling.count += append_by_operand_size(search, a & b & c, tiling.kernel_order + tiling.count);
    const bool pads_rows = lead_operand == WEFT_OUTPUT && !tiling.uses_blas;
    tiling.vector_index_count =
        pads_rows ? count_contiguous_indices(search, &tiling, WEFT_OUTPUT, tiling.m_count) : tiling.m_count;
    search_lengths(search, tiling);
    /* With fewer vectorized indices, A may be readable in place. */
    const int left_index_count = count_contiguous_indices(search, &tiling, left_input, tiling.vector_index_count);
    if (exceeds_cache || tiling.uses_blas || left_index_count == tiling.vector_index_count ||
        search->model.operands[left_input].order.strides[tiling.kernel_order[0]] != 1)
        return;
    tiling.vector_index_count = left_index_count;
    search_lengths(search, tiling);
}

static int find_longest_kernel_index(const tiling_search *search)
{
    int longest = WEFT_NO_INDEX;
    WEFT_FOR_EACH (i, weft_problem_get_kernel_indices(search->model.problem))
        if (longest == WEFT_NO_INDEX || search->box[i] > search->box[longest])
            longest = i;
    return longest;
}

static void derive_prefetch_fields(const tiling_search *search, weft_tiling *tiling)
{
    const weft_problem *problem = search->model.problem;
    const weft_kernels *kernels = search->model.kernels;
    double work = (double)weft_bundle_get_length(tiling, (weft_bundle){0, tiling->count}, tiling->lengths);
    if (tiling->method == WEFT_METHOD_COPY)
        work = weft_model_count_elements(&search->model, get_larger_operand(search, 0, WEFT_OUTPUT), tiling->lengths);
    work *= tiling->method == WEFT_METHOD_GEMM ? weft_type_get_component_count(problem->type) : WEFT_COPY_WORK;
    tiling->next_tile_prefetch = tiling->kernel_prefetch = 0;
    WEFT_FOR_EACH (operand, weft_problem_get_operands(problem)) {
        const weft_prefetch_plan prefetch = weft_plan_prefetch(&search->model, tiling, operand);
        tiling->subtiled_indices[operand] = weft_get_subtiled_indices(&search->model, operand, tiling->lengths);
        tiling->next_tile_prefetch |= prefetch.mode == WEFT_PREFETCH_NEXT_TILE ? weft_bitset_single(operand) : 0;
        tiling->kernel_prefetch |= prefetch.mode == WEFT_PREFETCH_IN_KERNEL ? weft_bitset_single(operand) : 0;
        if (prefetch.mode == WEFT_PREFETCH_NEXT_TILE && !prefetch.in_place)
            work += weft_model_count_elements(&search->model, operand, tiling->lengths) * WEFT_COPY_WORK;
    }
    tiling->flush_interval = weft_tiling_get_flush_interval(&search->model, tiling);
    tiling->tile_work = weft_max(1, (int64_t)work / kernels->lanes);
}

static void init_search(tiling_search *search, const weft_problem *problem)
{
    weft_cost_model_init(&search->model, problem, search->processor);
    const int large_input = problem->input_count == 2 ? get_larger_operand(search, 0, 1) : 0;
    search->by_size[0] = get_larger_operand(search, WEFT_OUTPUT, large_input);
    search->by_size[1] = search->by_size[0] == WEFT_OUTPUT ? large_input : WEFT_OUTPUT;
    search->by_size[2] = !large_input;
}

void weft_tiling_complete(weft_tiling *tiling, const weft_problem *problem, const int64_t *box,
                          const weft_processor *processor)
{
    tiling_search search = {.processor = processor, .box = box};
    init_search(&search, problem);
    for (int i = 0; i < problem->index_count; i++)
        tiling->lengths[i] = weft_min(tiling->lengths[i], box[i]);
    weft_tiling_limit_chain_length(&search.model, tiling);
    order_loops(&search, tiling);
    tiling->cycles = weft_tiling_estimate_cycles(&search.model, box, tiling);
    derive_prefetch_fields(&search, tiling);
}

void weft_tiling_search(weft_top_k *tilings, const weft_problem *problem, const int64_t *box,
                        const weft_processor *processor)
{
    tiling_search search = {.processor = processor, .box = box, .best = tilings};
    init_search(&search, problem);
    for (int variant = 0; variant < 4; variant++)
        try_gemm_order(&search, variant & 1, variant & 2 ? variant & 1 : WEFT_OUTPUT, false);
    const bool has_gemm = tilings->count > 0;
    for (int variant = 0;
         variant < 4 && !(search.model.operands[0].fits_cache && has_gemm && search.model.operands[1].fits_cache);
         variant++)
        try_gemm_order(&search, variant & 1, variant & 2 ? variant & 1 : WEFT_OUTPUT, true);
    if (!has_gemm || processor->blas != WEFT_BLAS_ALWAYS) {
        WEFT_FOR_EACH (operand, weft_problem_get_operands(problem))
            try_level1_order(&search, operand, 0);
        if (problem->input_count == 2 && weft_problem_get_kernel_indices(problem) != 0)
            try_level1_order(&search, search.by_size[0], weft_bitset_single(find_longest_kernel_index(&search)));
    }
    for (int position = 0; position < tilings->count; position++)
        derive_prefetch_fields(&search, (weft_tiling *)tilings->items + position);
}
