/* Expands a tile's loops into address ranges, innermost loop first. Ranges past the capacity are dropped. */
#include "kernel/driver/prefetch_planner.h"

weft_prefetch_planner *weft_prefetch_planner_create(const weft_tile_accessor *accessor, weft_bump_allocator *state)
{
    weft_prefetch_planner *planner = weft_bump_allocate(state, sizeof *planner);
    const weft_problem *problem = accessor->address_map.problem;
    weft_address_map unused_map;
    weft_address_map_init_by_region(planner ? &planner->address_map : &unused_map, problem, accessor->operand,
                                    accessor->tiling->lengths, state);
    if (!planner)
        return NULL;
    planner->accessor = accessor;
    planner->end = NULL;
    for (int i = 0; i < problem->index_count; i++)
        planner->intervals[i] = (weft_interval){0};
    return planner;
}

static int64_t count_free_ranges(const weft_prefetch_planner *planner)
{
    return planner->ranges + WEFT_MAX_PREFETCH_RANGES - planner->end;
}

static int64_t get_element_size(const weft_prefetch_planner *planner)
{
    return planner->accessor->kernels->element_size;
}

static void repeat_ranges(weft_prefetch_planner *planner, const weft_loop *loop)
{
    const int64_t count = planner->end - planner->first;
    for (int64_t iteration = 1; iteration < loop->count && count <= count_free_ranges(planner); iteration++) {
        const int64_t step = weft_loop_get_entry(loop, iteration).from * get_element_size(planner);
        for (const weft_byte_range *range = planner->first; range < planner->first + count; range++)
            *planner->end++ = (weft_byte_range){range->start + step, range->last_range + step};
    }
}

/* Extends the single range over a loop whose gaps are small. */
static bool try_extend_range(weft_prefetch_planner *planner, const weft_loop *loop)
{
    weft_byte_range *range = planner->first;
    const int64_t last = weft_loop_get_entry(loop, loop->count - 1).from;
    int64_t low = weft_min(0, last), high = weft_max(0, last);
    for (int64_t iteration = 0; loop->entries && iteration < loop->count; iteration++) {
        low = weft_min(low, loop->entries[iteration].from);
        high = weft_max(high, loop->entries[iteration].from);
    }
    const int64_t length = range->last_range - range->start;
    const int64_t max_gap = loop->entries ? 2 * length : weft_max(length, WEFT_CACHE_LINE);
    if ((high - low) * get_element_size(planner) > (loop->count - 1) * max_gap)
        return false;
    range->start += low * get_element_size(planner);
    range->last_range += high * get_element_size(planner);
    return true;
}

/* Replaces one element's range by the contiguous runs of a scatter vector. */
static void add_scatter_ranges(weft_prefetch_planner *planner, const weft_loop *loop)
{
    const int64_t origin = planner->first->start;
    planner->end = planner->first;
    for (int64_t iteration = 0; iteration < loop->count && count_free_ranges(planner) > 0;
         iteration += loop->entries[iteration].from_run) {
        const int64_t start = origin + loop->entries[iteration].from * get_element_size(planner);
        *planner->end++ =
            (weft_byte_range){start, start + loop->entries[iteration].from_run * get_element_size(planner)};
    }
}

/* Ranges are relative to planner->nest.from. */
static void add_ranges(weft_prefetch_planner *planner, const weft_loop_nest *nest)
{
    if (weft_nest_get_size(nest) == 0 || count_free_ranges(planner) == 0)
        return;
    const int64_t start = (nest->from - planner->nest.from) * get_element_size(planner);
    planner->first = planner->end++;
    *planner->first = (weft_byte_range){start, start + get_element_size(planner)};
    for (const weft_loop *loop = nest->loops; loop < nest->loops + nest->loop_count; loop++) {
        if (planner->end == planner->first + 1 && try_extend_range(planner, loop))
            continue;
        if (loop == nest->loops && loop->entries)
            add_scatter_ranges(planner, loop);
        else
            repeat_ranges(planner, loop);
    }
}

/* The bytes of the cache lines that the ranges cover, for any alignment of their origin. */
static int64_t count_covered_bytes(const weft_prefetch_planner *planner)
{
    int64_t bytes = 0;
    for (const weft_byte_range *range = planner->ranges; range < planner->end; range++) {
        const int64_t length = range->last_range - range->start;
        const int64_t misalignment =
            (length | (planner->nest.from * get_element_size(planner) + range->start)) % WEFT_CACHE_LINE;
        bytes += length + (misalignment ? WEFT_CACHE_LINE - get_element_size(planner) : 0);
    }
    return bytes;
}

static void compute_ranges(weft_prefetch_planner *planner, weft_bitset changed_indices)
{
    /* Scatter vectors are ordered by the buffer's strides. A split group has contiguous runs if its lowest
     * values vary fastest. */
    int64_t sort_strides[WEFT_MAX_INDICES];
    const weft_address_map *address_map = &planner->address_map;
    for (const weft_address_term *term = address_map->terms; term < address_map->terms + address_map->term_count;
         term++)
        WEFT_FOR_EACH (i, term->indices)
            sort_strides[i] = term->is_strided ? 0 : 2 * planner->intervals[i].start + planner->intervals[i].count;
    bool has_started = false;
    WEFT_FOR_EACH (region, weft_get_regions(planner->address_map.region_group)) {
        weft_loop_nest nest;
        weft_nest_init(&nest);
        weft_address_map_build_nest(
            &planner->address_map, planner->intervals, changed_indices,
            (weft_dense_buffer){sort_strides, false, WEFT_ANY_OWNER, .region = (weft_triangle_region)region}, &nest);
        if (planner->end &&
            weft_address_map_has_same_loops(&planner->address_map, changed_indices, &nest, &planner->nest)) {
            planner->nest.from = nest.from;
            return;
        }
        if (!has_started) {
            weft_nest_assign(&planner->nest, &nest);
            planner->end = planner->ranges;
        }
        has_started = true;
        add_ranges(planner, &nest);
    }
    planner->bytes = count_covered_bytes(planner);
}

void weft_prefetch_planner_add_tile(weft_prefetch_planner *planner, weft_operand operand, const weft_interval *next,
                                    int64_t work, weft_prefetch_state *prefetch)
{
    if (weft_accessor_has_tile(planner->accessor, next))
        return;
    weft_bitset changed_indices = 0;
    WEFT_FOR_EACH (i, planner->address_map.view->indices) {
        changed_indices |= weft_interval_equal(next[i], planner->intervals[i]) ? 0 : weft_bitset_single(i);
        planner->intervals[i] = next[i];
    }
    compute_ranges(planner, changed_indices);
    prefetch->cursors[prefetch->count++] = (weft_prefetch_cursor){
        .origin = (uintptr_t)weft_operand_get_address(operand, planner->nest.from, planner->accessor->kernels),
        .range = planner->ranges,
        .last_range = planner->end,
        .rate = weft_ceil_div(planner->bytes * WEFT_PREFETCH_WORK_UNIT, work)};
}
