/* Finds which modes of a pair group can have separate scatter vectors. */
#include "kernel/address/triangle_region.h"

static bool benefits_from_regions(const weft_view *view, weft_group group)
{
    if (!weft_group_is_pair(group))
        return false;
    const weft_bitset modes = weft_group_get_modes(group), ordering_modes = weft_pair_get_ordering_modes(group);
    const weft_bitset ordering_indices = weft_view_get_indices(view, ordering_modes),
                      other_pair_indices = weft_view_get_indices(view, modes & ~ordering_modes),
                      outside_indices =
                          weft_view_get_indices(view, weft_bitset_first_n(view->layout->shape.order) & ~modes);
    return ordering_indices && other_pair_indices && !(ordering_indices & other_pair_indices) &&
           !((ordering_indices | other_pair_indices) & outside_indices);
}

int weft_view_get_region_group(const weft_view *view)
{
    for (int g = 0; view->layout && g < view->layout->shape.group_count; g++)
        if (benefits_from_regions(view, view->layout->shape.groups[g]))
            return g;
    return WEFT_NO_GROUP;
}

weft_bitset weft_get_regions(int region_group)
{
    return region_group == WEFT_NO_GROUP
               ? weft_bitset_single(WEFT_REGION_FULL)
               : weft_bitset_single(WEFT_REGION_UPPER) | weft_bitset_single(WEFT_REGION_DIAGONAL) |
                     weft_bitset_single(WEFT_REGION_LOWER);
}

static weft_bounds get_stored_bounds(const weft_problem *problem, const weft_view *view, int mode,
                                     const weft_interval *tile)
{
    const int i = (int)view->index_of[mode];
    const weft_index_set index_set = weft_box_get_index_set(&view->layout->shape, view->box, mode);
    if (i == WEFT_NO_INDEX || index_set.list)
        return (weft_bounds){index_set.low, index_set.high};
    const weft_index *index = &problem->indices[i];
    const weft_bounds last = weft_index_get_bounds(index, tile[i]);
    const bool is_last = view->label_of[mode] == weft_index_get_last_label(index);
    return (weft_bounds){weft_index_set_get(&index_set, is_last ? last.low : 0),
                         weft_index_set_get(&index_set, last.high - 1) + 1};
}

/* Bounds of the largest index in the simple group of subgroup_mode. */
static weft_bounds get_max_index_bounds(const weft_problem *problem, const weft_view *view, int subgroup_mode,
                                        const weft_interval *tile)
{
    weft_bounds max_bounds = {0, 0};
    WEFT_FOR_EACH (mode, weft_group_get_modes(weft_group_get_subgroup(
                             weft_layout_get_group(view->layout, subgroup_mode), subgroup_mode))) {
        const weft_bounds bounds = get_stored_bounds(problem, view, mode, tile);
        max_bounds = (weft_bounds){weft_max(max_bounds.low, bounds.low), weft_max(max_bounds.high, bounds.high)};
    }
    return max_bounds;
}

weft_triangle_region weft_tile_get_region(const weft_problem *problem, const weft_view *view, weft_group pair,
                                          const weft_interval *tile)
{
    const int last = weft_group_get_last_mode(pair);
    const weft_bounds first = get_max_index_bounds(problem, view, last - pair.bundle_size, tile),
                      second = get_max_index_bounds(problem, view, last, tile);
    return first.high <= second.low   ? WEFT_REGION_UPPER
           : second.high <= first.low ? WEFT_REGION_LOWER
                                      : WEFT_REGION_FULL;
}

/* The modes that are sorted together with `mode`. */
static weft_bitset get_cosorted_modes(weft_group pair, int mode, weft_triangle_region region, bool covers_tile)
{
    const weft_bitset ordering_modes = weft_pair_get_ordering_modes(pair),
                      subgroup_modes = weft_group_get_modes(weft_group_get_subgroup(pair, mode));
    if (weft_bitset_test(ordering_modes, mode))
        return covers_tile ? subgroup_modes : ordering_modes;
    return region == WEFT_REGION_DIAGONAL ? weft_group_get_modes(pair) & ~ordering_modes : subgroup_modes;
}

weft_bitset weft_region_get_coupled_modes(const weft_view *view, int mode, weft_triangle_region region,
                                          bool covers_tile, weft_bitset linked_indices)
{
    const weft_group pair = weft_layout_get_group(view->layout, mode);
    weft_bitset modes = get_cosorted_modes(pair, mode, region, covers_tile);
    for (weft_bitset previous_modes = 0; modes != previous_modes;) {
        weft_bitset indices = weft_view_get_indices(view, previous_modes = modes);
        indices |= indices & linked_indices ? linked_indices : 0;
        WEFT_FOR_EACH (other, weft_group_get_modes(pair) & ~previous_modes)
            if (weft_view_get_indices(view, weft_bitset_single(other)) & indices)
                modes |= get_cosorted_modes(pair, other, region, covers_tile);
    }
    return modes;
}
