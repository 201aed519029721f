/* Selects a tile, and packs or unpacks it. */
#include "kernel/driver/tile_accessor.h"

#include <string.h>

void weft_accessor_init(weft_tile_accessor *accessor, const weft_problem *problem, const weft_tiling *tiling,
                        int operand, const weft_kernels *kernels, weft_bump_allocator *state,
                        weft_bump_allocator *scratch)
{
    int64_t subtile_lengths[WEFT_MAX_INDICES];
    weft_get_subtile_lengths(tiling->subtiled_indices[operand], problem->index_count, tiling->lengths, subtile_lengths);
    weft_address_map_init_by_region(&accessor->address_map, problem, operand, subtile_lengths, state);
    accessor->tiling = tiling;
    accessor->kernels = kernels;
    accessor->operand = operand;
    const weft_bitset copied_operands =
        tiling->method == WEFT_METHOD_COPY ? weft_problem_get_operands(problem) : weft_bitset_single(operand);
    accessor->prefetches = (copied_operands & tiling->kernel_prefetch) != 0;
    accessor->always_buffered = accessor->has_tile = accessor->in_place = accessor->pack_plan.is_valid = false;
    accessor->buffer_offset = scratch->used;
    accessor->buffer_size =
        weft_tiling_get_buffer_strides(tiling, problem, operand, kernels->lanes, tiling->lengths, accessor->strides);
    weft_bump_allocate(scratch, (accessor->buffer_size + kernels->lanes) * kernels->element_size);
}

bool weft_accessor_has_tile(const weft_tile_accessor *accessor, const weft_interval *intervals)
{
    bool is_same = accessor->has_tile;
    for (weft_bitset remaining = accessor->address_map.view->indices; remaining != 0 && is_same;
         remaining &= remaining - 1)
        is_same =
            weft_interval_equal(intervals[__builtin_ctzll(remaining)], accessor->intervals[__builtin_ctzll(remaining)]);
    return is_same;
}

weft_tile_change weft_accessor_set_tile(weft_tile_accessor *accessor, const weft_tile *tile)
{
    if (weft_accessor_has_tile(accessor, tile->intervals))
        return WEFT_TILE_UNCHANGED;
    const weft_problem *problem = accessor->address_map.problem;
    const int64_t lanes = accessor->kernels->lanes;
    int64_t strides[WEFT_MAX_INDICES];
    memset(strides, 0, (size_t)problem->index_count * sizeof *strides);
    const bool was_in_place = accessor->in_place;
    accessor->in_place =
        !accessor->always_buffered &&
        weft_address_map_get_strides(&accessor->address_map, tile->intervals, &accessor->origin, strides) &&
        weft_tiling_accepts_strides(accessor->tiling, problem, accessor->operand, lanes, tile->lengths, strides);
    if (!accessor->in_place)
        accessor->buffer_size =
            weft_tiling_get_buffer_strides(accessor->tiling, problem, accessor->operand, lanes, tile->lengths, strides);
    bool is_same = accessor->has_tile && accessor->in_place == was_in_place;
    for (int i = 0; i < problem->index_count; i++) {
        is_same = is_same && strides[i] == accessor->strides[i] && tile->lengths[i] == accessor->intervals[i].count;
        accessor->strides[i] = strides[i];
        accessor->intervals[i] = tile->intervals[i];
    }
    accessor->has_tile = true;
    return is_same ? WEFT_TILE_SHIFTED : WEFT_TILE_RESHAPED;
}

/* Returns whether antisymmetry forces any elements to zero. */
static bool build_pack_plan(weft_tile_accessor *accessor, const weft_interval *intervals, weft_bitset changed_indices,
                            weft_triangle_region region)
{
    weft_pack_plan *pack_plan = &accessor->pack_plan;
    const bool is_output = accessor->operand == WEFT_OUTPUT;
    const bool iterates_array = pack_plan->extra_indices != 0; /* the larger side is traversed in memory order */
    weft_loop_nest nest;
    weft_nest_init(&nest);
    const bool has_zeros = weft_address_map_build_nest(
        &accessor->address_map, intervals, changed_indices,
        (weft_dense_buffer){pack_plan->strides, is_output, WEFT_ANY_OWNER, .region = region}, &nest);
    WEFT_FOR_EACH (i, pack_plan->extra_indices)
        weft_nest_append(&nest,
                         weft_make_strided_loop(pack_plan->intervals[i].count, is_output ? pack_plan->strides[i] : 0,
                                                is_output ? 0 : pack_plan->strides[i]));
    if (weft_nest_get_size(&nest) > 0 &&
        !(pack_plan->is_valid &&
          weft_address_map_has_same_loops(&accessor->address_map, changed_indices, &nest, &pack_plan->nest)))
        weft_copy_plan_init(&pack_plan->copy, &nest, iterates_array == is_output, accessor->prefetches);
    weft_nest_assign(&pack_plan->nest, &nest);
    pack_plan->is_valid = true;
    return has_zeros;
}

void weft_accessor_plan_copy(weft_tile_accessor *accessor, const weft_tile *tile, const int64_t *strides,
                             weft_bitset extra_indices)
{
    weft_pack_plan *pack_plan = &accessor->pack_plan;
    weft_bitset changed_indices = 0;
    for (int i = 0; i < accessor->address_map.problem->index_count; i++) {
        const bool is_used = weft_bitset_test(accessor->address_map.view->indices | extra_indices, i);
        if (!pack_plan->is_valid || (is_used && (strides[i] != pack_plan->strides[i] ||
                                                 !weft_interval_equal(tile->intervals[i], pack_plan->intervals[i]))))
            changed_indices |= weft_bitset_single(i);
        pack_plan->strides[i] = strides[i];
        pack_plan->intervals[i] = tile->intervals[i];
    }
    if (pack_plan->is_valid && changed_indices == 0 && extra_indices == pack_plan->extra_indices)
        return;
    pack_plan->extra_indices = extra_indices;
    if (accessor->address_map.region_group == WEFT_NO_GROUP && !accessor->tiling->subtiled_indices[accessor->operand])
        pack_plan->has_zeros = build_pack_plan(accessor, pack_plan->intervals, changed_indices, WEFT_REGION_FULL);
    else
        pack_plan->has_zeros = weft_shape_has_antisymmetry(&accessor->address_map.view->layout->shape);
}

static void run_pack_plan(const weft_tile_accessor *accessor, weft_operand operand, void *array,
                          const weft_axpby *axpby, weft_prefetch_state *prefetch)
{
    const weft_pack_plan *pack_plan = &accessor->pack_plan;
    const weft_kernels *kernels = accessor->kernels;
    if (weft_nest_get_size(&pack_plan->nest) == 0)
        return;
    if (accessor->operand == WEFT_OUTPUT)
        kernels->copy(&pack_plan->copy, axpby, array, weft_operand_get_address(operand, pack_plan->nest.to, kernels),
                      prefetch);
    else
        kernels->copy(&pack_plan->copy, axpby, weft_operand_get_address(operand, pack_plan->nest.from, kernels), array,
                      prefetch);
}

/* Subtiles end at multiples of their length, so that few of them intersect the diagonal. */
static weft_interval get_subtile_interval(int64_t start, weft_interval tile)
{
    return (weft_interval){start,
                           weft_min(weft_round_up(start + 1, WEFT_SUBTILE_LENGTH), tile.start + tile.count) - start};
}

static void copy_subtiles(weft_tile_accessor *accessor, weft_operand operand, char *array, const weft_axpby *axpby,
                          weft_prefetch_state *prefetch)
{
    const weft_bitset pair = accessor->tiling->subtiled_indices[accessor->operand];
    const int i = __builtin_ctzll(pair), j = weft_bitset_find_next(pair, i + 1);
    const weft_interval *tile = accessor->pack_plan.intervals;
    weft_interval subtile[WEFT_MAX_INDICES];
    memcpy(subtile, tile, (size_t)accessor->address_map.problem->index_count * sizeof *subtile);
    for (subtile[j] = get_subtile_interval(tile[j].start, tile[j]); subtile[j].count > 0;
         subtile[j] = get_subtile_interval(subtile[j].start + subtile[j].count, tile[j]))
        for (subtile[i] = get_subtile_interval(tile[i].start, tile[i]); subtile[i].count > 0;
             subtile[i] = get_subtile_interval(subtile[i].start + subtile[i].count, tile[i])) {
            const int64_t offset = (subtile[i].start - tile[i].start) * accessor->pack_plan.strides[i] +
                                   (subtile[j].start - tile[j].start) * accessor->pack_plan.strides[j];
            build_pack_plan(accessor, subtile, accessor->address_map.view->indices, WEFT_REGION_FULL);
            run_pack_plan(accessor, operand, array + offset * accessor->kernels->element_size, axpby, prefetch);
        }
}

void weft_accessor_run_copy(weft_tile_accessor *accessor, weft_operand operand, void *array, weft_axpby axpby,
                            weft_prefetch_state *prefetch)
{
    if (accessor->tiling->subtiled_indices[accessor->operand]) {
        copy_subtiles(accessor, operand, array, &axpby, prefetch);
        return;
    }
    WEFT_FOR_EACH (region, weft_get_regions(accessor->address_map.region_group)) {
        if (region != WEFT_REGION_FULL)
            build_pack_plan(accessor, accessor->pack_plan.intervals, accessor->address_map.view->indices,
                            (weft_triangle_region)region);
        run_pack_plan(accessor, operand, array, &axpby, prefetch);
    }
}

void weft_accessor_pack(weft_tile_accessor *accessor, const weft_tile *tile, weft_operand operand, void *buffer,
                        bool accumulates, weft_prefetch_state *prefetch)
{
    weft_accessor_plan_copy(accessor, tile, accessor->strides, 0);
    const bool has_private_sum = weft_problem_get_private(accessor->address_map.problem, accessor->operand) != 0;
    if (!accumulates && (has_private_sum || accessor->pack_plan.has_zeros))
        memset(buffer, 0, (size_t)(accessor->buffer_size * accessor->kernels->element_size));
    const weft_axpby axpby = {weft_scalar_from_real(1), weft_scalar_from_real(has_private_sum),
                              accessor->address_map.view->conjugate};
    weft_accessor_run_copy(accessor, operand, buffer, axpby, prefetch);
}
