/* Intersects boxes with local arrays. */
#include "redist/intersection.h"

#include "kernel/address/address_map.h"

#include <stdlib.h>
#include <string.h>

bool weft_restrict_problem(const weft_box_distribution *boxes, int rank, int64_t round, weft_problem *problem)
{
    weft_range ranges[WEFT_MAX_INDICES];
    if (round < 0 || round >= boxes->rounds || !boxes->get_box(boxes->context, rank, round, ranges))
        return false;
    for (int i = 0; i < problem->index_count; i++) {
        problem->indices[i].range = ranges[i];
        if (weft_index_get_length(&problem->indices[i]) == 0)
            return false;
    }
    return true;
}

bool weft_problem_ranges_equal(const weft_problem *a, const weft_problem *b, weft_bitset indices)
{
    WEFT_FOR_EACH (i, indices)
        if (memcmp(&a->indices[i].range, &b->indices[i].range, sizeof(weft_range)) != 0)
            return false;
    return true;
}

/* The number of positions of `index` that select stored indices below `bound`. */
static int64_t count_positions_below(const weft_index *index, weft_index_set index_set, int64_t bound)
{
    return weft_index_count_below(index, weft_ceil_div(weft_max(bound - index_set.low, 0), index_set.step));
}

/* Clips the tile in block-distributed modes. Scatter vectors filter the other modes. */
static bool clip_to_owner(const weft_problem *box, const weft_view *view, int owner, weft_interval *tile)
{
    const weft_layout *layout = view->layout;
    for (int mode = 0; mode < layout->shape.order; mode++) {
        const weft_chain *chain = &layout->chains[mode];
        const weft_index_set index_set = weft_box_get_index_set(&layout->shape, view->box, mode);
        const int i = (int)view->index_of[mode];
        if (i == WEFT_NO_INDEX || index_set.list || !weft_layout_is_block_distributed(layout, mode))
            continue;
        const int64_t start = weft_chain_get_residue(chain, &layout->grid, owner) * chain->block_length;
        weft_interval_clamp(&tile[i], count_positions_below(&box->indices[i], index_set, start),
                            count_positions_below(&box->indices[i], index_set, start + chain->block_length));
        if (tile[i].count == 0)
            return false;
    }
    return true;
}

bool weft_intersection_get_tile(const weft_problem *box, int operand, int owner, weft_interval *tile, int64_t *lengths)
{
    const weft_view *view = &box->views[operand];
    WEFT_FOR_EACH (i, view->indices)
        tile[i] = (weft_interval){0, weft_index_get_length(&box->indices[i])};
    if (!clip_to_owner(box, view, owner, tile))
        return false;
    WEFT_FOR_EACH (i, view->indices)
        lengths[i] = tile[i].count;
    return true;
}

int64_t weft_intersection_build_nest(const weft_problem *box, int operand, int owner, weft_triangle_region region,
                                     weft_bump_allocator *scatter_allocator, weft_loop_nest *nest)
{
    const weft_view *view = &box->views[operand];
    weft_interval tile[WEFT_MAX_INDICES];
    int64_t lengths[WEFT_MAX_INDICES];
    if (!weft_intersection_get_tile(box, operand, owner, tile, lengths))
        return 0;
    weft_view panel;
    weft_view_make_panel(box, operand, &panel);
    weft_nest_init(nest);
    WEFT_FOR_EACH (i, view->indices)
        *(operand == WEFT_OUTPUT ? &nest->from : &nest->to) += tile[i].start * panel.strides[i];
    weft_address_map address_map;
    weft_address_map_init_by_region(&address_map, box, operand, lengths, scatter_allocator);
    if (!scatter_allocator->buffer)
        return WEFT_SATURATED_SIZE;
    weft_address_map_build_nest(&address_map, tile, view->indices,
                                (weft_dense_buffer){panel.strides, operand == WEFT_OUTPUT, owner, .region = region},
                                nest);
    return weft_nest_get_size(nest);
}

weft_status weft_scatter_storage_reserve(weft_scatter_storage *storage, int64_t bytes)
{
    if (storage->buffer && bytes <= storage->bytes)
        return WEFT_OK;
    free(storage->buffer);
    *storage = (weft_scatter_storage){weft_allocate(bytes, 1), bytes};
    return storage->buffer ? WEFT_OK : WEFT_ERROR_MEMORY;
}

static void make_side_contiguous(weft_loop_nest *nest, bool is_source)
{
    int64_t stride = 1;
    *(is_source ? &nest->from : &nest->to) = 0;
    for (weft_loop *loop = nest->loops; loop < nest->loops + nest->loop_count; loop++) {
        for (int64_t e = 0; loop->entries && e < loop->count; e++) {
            weft_scatter_entry *entry = &loop->entries[e];
            *(is_source ? &entry->from : &entry->to) = e * stride;
            entry->weight = is_source ? entry->weight : 1;
        }
        *loop = loop->entries ? weft_make_scatter_loop(loop->entries, loop->count)
                              : weft_make_strided_loop(loop->count, is_source ? stride : loop->from_stride,
                                                       is_source ? loop->to_stride : stride);
        stride *= loop->count;
    }
}

void weft_nest_convert_to_pack(weft_loop_nest *nest)
{
    make_side_contiguous(nest, false);
}

void weft_nest_convert_to_unpack(weft_loop_nest *nest)
{
    make_side_contiguous(nest, true);
}
