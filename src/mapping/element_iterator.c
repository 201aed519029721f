/* A loop nest over the indices that a rank owns, with the modes rotated so that the run's mode is innermost.
 * An index of a group is bounded by the next mode's, which is an outer loop; an index of a first bundle is
 * also bounded by its paired mode's, while the bundles tie. */
#include "mapping/element_iterator.h"

/* The rank's smallest index of `mode` that is at least `from`. */
static int64_t find_next_local_index(const weft_element_iterator *iterator, int mode, int64_t from)
{
    const int64_t first = iterator->modes[mode].first, block_length = iterator->layout->chains[mode].block_length;
    if (from <= first)
        return first;
    const int64_t period = block_length + iterator->modes[mode].gap, offset_in_period = (from - first) % period;
    return offset_in_period < block_length ? from : from - offset_in_period + period;
}

static void set_run_mode(weft_element_iterator *iterator, int mode)
{
    iterator->mode = mode;
    iterator->step = iterator->layout->chains[mode].block_length == 1 ? iterator->modes[mode].gap + 1 : 1;
}

static void record_group_bounds(weft_element_iterator *iterator, weft_group group)
{
    iterator->first_bundle_modes |= weft_bitset_first_n(group.bundle_size) << group.first_mode;
    WEFT_FOR_EACH_SUBGROUP (inner, group) {
        iterator->bounded_modes |= weft_bitset_first_n(inner.size - 1) << inner.first_mode;
        iterator->strict_modes |= inner.antisymmetric ? weft_group_get_modes(inner) : 0;
    }
}

void weft_iterator_init_in_box(weft_element_iterator *iterator, const weft_layout *layout, int rank,
                               const weft_index_set *box)
{
    const weft_shape *shape = &layout->shape;
    *iterator =
        (weft_element_iterator){.count = 1, .step = 1, .layout = layout, .box = box, .loop_count = shape->order};
    iterator->is_finished = layout->local_size == 0 || !weft_layout_has_rank(layout, rank);
    if (iterator->is_finished)
        return;
    iterator->offset = -weft_layout_get_primary(layout, rank) * layout->local_size;
    for (int mode = 0; mode < shape->order; mode++) {
        const weft_chain *chain = &layout->chains[mode];
        int64_t low = 0, high = shape->extents[mode];
        if (box)
            weft_box_get_bounds(box, weft_layout_get_orbit(layout, mode), &low, &high);
        iterator->modes[mode].first = weft_chain_get_residue(chain, &layout->grid, rank) * chain->block_length;
        iterator->modes[mode].gap = (weft_chain_get_physical_size(chain, &layout->grid) - 1) * chain->block_length;
        iterator->modes[mode].start = find_next_local_index(iterator, mode, low);
        iterator->modes[mode].end = high;
    }
    for (int g = 0; g < shape->group_count; g++)
        record_group_bounds(iterator, shape->groups[g]);
    /* Skips leading groups of one local element, which would give runs of length 1. */
    for (int g = 0; g < shape->group_count && layout->strides[g] == 1; g++)
        set_run_mode(iterator, shape->groups[g].first_mode);
}

void weft_iterator_init(weft_element_iterator *iterator, const weft_layout *layout, int rank)
{
    weft_iterator_init_in_box(iterator, layout, rank, NULL);
}

int64_t weft_iterator_init_slabs(weft_element_iterator *iterator, const weft_layout *layout, int rank)
{
    const weft_shape *shape = &layout->shape;
    weft_iterator_init(iterator, layout, rank);
    for (int g = 0; g < shape->group_count; g++) {
        const weft_group group = shape->groups[g];
        if (weft_chain_get_phase(&layout->chains[group.first_mode], &layout->grid) > 1 ||
            (group.size > 1 && !weft_group_is_strict(group))) {
            set_run_mode(iterator, group.first_mode);
            return layout->strides[g];
        }
        iterator->loop_count -= group.size;
    }
    return layout->local_size;
}

static int64_t get_pair_bound(const weft_element_iterator *iterator, int mode)
{
    const weft_group group = weft_layout_get_group(iterator->layout, mode);
    if (weft_pair_compare_bundles(group, ~weft_bitset_first_n(mode + 1), iterator->indices) != 0)
        return WEFT_SATURATED_SIZE;
    const bool may_tie = mode > group.first_mode || !group.antisymmetric;
    return iterator->indices[mode + group.bundle_size] + may_tie;
}

/* The exclusive upper bound of a mode's index, given the later modes' indices. */
static inline int64_t get_index_bound(const weft_element_iterator *iterator, int mode)
{
    const int64_t bound = weft_bitset_test(iterator->bounded_modes, mode)
                              ? iterator->indices[mode + 1] + !weft_bitset_test(iterator->strict_modes, mode)
                              : iterator->modes[mode].end;
    return weft_bitset_test(iterator->first_bundle_modes, mode) ? weft_min(bound, get_pair_bound(iterator, mode))
                                                                : bound;
}

static int64_t get_next_index(const weft_element_iterator *iterator, int mode, int64_t from)
{
    const int64_t block_length = iterator->layout->chains[mode].block_length;
    if (mode == iterator->mode && block_length == 1)
        return WEFT_SATURATED_SIZE;
    const int64_t index = from + (mode == iterator->mode ? block_length - from % block_length : 1);
    return block_length == 1 || index % block_length == 0 ? index + iterator->modes[mode].gap : index;
}

static int64_t skip_outside_box(const weft_element_iterator *iterator, int mode, int64_t index)
{
    const weft_bitset orbit = weft_layout_get_orbit(iterator->layout, mode);
    while (index < iterator->modes[mode].end && !weft_box_contains(iterator->box, orbit, index))
        index = get_next_index(iterator, mode, index);
    return index;
}

static void set_index(weft_element_iterator *iterator, int mode, int64_t index)
{
    const int64_t term = weft_layout_get_address_term(iterator->layout, mode, index);
    iterator->offset += term - iterator->modes[mode].term;
    iterator->modes[mode].term = term;
    iterator->indices[mode] = index;
}

static int64_t get_run_length(const weft_element_iterator *iterator)
{
    const int64_t block_length = iterator->layout->chains[iterator->mode].block_length;
    const int64_t remaining = get_index_bound(iterator, iterator->mode) - iterator->indices[iterator->mode];
    return block_length > 1 ? weft_min(block_length - iterator->indices[iterator->mode] % block_length, remaining)
                            : weft_ceil_div(remaining, iterator->step);
}

bool weft_iterator_next(weft_element_iterator *iterator)
{
    const int order = iterator->layout->shape.order;
    if (iterator->is_finished)
        return false;
    bool restarts = !iterator->is_started;
    iterator->is_started = true;
    for (int loop = restarts ? iterator->loop_count - 1 : 0; loop >= 0; loop += restarts ? -1 : 1) {
        iterator->is_finished = loop == iterator->loop_count;
        if (iterator->is_finished)
            return false;
        const int mode = iterator->mode + loop - (iterator->mode + loop < order ? 0 : order);
        int64_t index =
            restarts ? iterator->modes[mode].start : get_next_index(iterator, mode, iterator->indices[mode]);
        if (iterator->box && mode != iterator->mode)
            index = skip_outside_box(iterator, mode, index);
        restarts = index < get_index_bound(iterator, mode);
        if (restarts && index != iterator->indices[mode])
            set_index(iterator, mode, index);
    }
    if (iterator->layout->coupled_modes) {
        iterator->offset -= iterator->coupling;
        iterator->offset += iterator->coupling = weft_layout_get_coupling_term(iterator->layout, iterator->indices);
    }
    if (iterator->loop_count > 0)
        iterator->count = get_run_length(iterator);
    return true;
}
