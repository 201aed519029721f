/* Splits an operand's address into terms, and describes each over a tile. */
#include "kernel/address/address_map.h"

#include "kernel/address/scatter_vector.h"

#include <string.h>

static bool is_mode_strided(const weft_layout *layout, int mode, weft_range values)
{
    const weft_chain *chain = &layout->chains[mode];
    if (values.step == 0 && values.count > 1)
        return false;
    if (chain->axis_count == 0 || values.count <= 1)
        return true;
    const int64_t last = weft_range_get_last(values);
    const int physical_size = weft_chain_get_physical_size(chain, &layout->grid);
    if (values.first / chain->block_length == last / chain->block_length ||
        values.step % (chain->block_length * physical_size) == 0)
        return true;
    /* Local arrays that are adjacent in shared memory continue the stride. */
    return chain->axis_count == 1 && weft_layout_is_block_distributed(layout, mode) &&
           weft_layout_get_address_term(layout, mode, chain->block_length) ==
               chain->block_length * layout->strides[layout->group_of[mode]];
}

/* An undistributed group is strided if index i enumerates it in storage order. */
static bool is_group_strided(const weft_address_map *address_map, int g, int i)
{
    const weft_layout *layout = address_map->view->layout;
    const weft_group group = layout->shape.groups[g];
    const weft_index *index = &address_map->problem->indices[i];
    const weft_index_set index_set = weft_box_get_index_set(&layout->shape, address_map->view->box, group.first_mode);
    return !weft_group_is_pair(group) && index_set.low == 0 && index_set.step == 1 && index->size == group.size &&
           index->strict == group.antisymmetric && index->range.step == 1 &&
           !weft_bitset_test(address_map->view->multiplicity_indices, i) &&
           weft_chain_get_phase(&layout->chains[group.first_mode], &layout->grid) == 1;
}

/* Whether the term is origin + stride * (position - interval.start) over an interval of its one index. */
static bool get_term_stride(const weft_address_map *address_map, const weft_address_term *term, weft_interval interval,
                            int64_t *origin, int64_t *stride)
{
    if (term->is_strided) {
        *origin = term->origin + interval.start * term->stride;
        *stride = term->stride;
        return true;
    }
    if (weft_bitset_count(term->indices) > 1)
        return false;
    const weft_layout *layout = address_map->view->layout;
    const int i = weft_bitset_find_next(term->indices, 0);
    const weft_index *index = &address_map->problem->indices[i];
    *origin = *stride = 0;
    WEFT_FOR_EACH (g, term->groups) {
        const int mode = layout->shape.groups[g].first_mode;
        if (layout->shape.groups[g].size > 1) {
            if (!is_group_strided(address_map, g, i))
                return false;
            *origin += (weft_count_tuples(index->range.first, index->size, index->strict) + interval.start) *
                       layout->strides[g];
            *stride += layout->strides[g];
        } else {
            const weft_range stored =
                weft_view_map_range(address_map->view, mode, weft_index_get_values(index, interval));
            if (!is_mode_strided(layout, mode, stored))
                return false;
            const int64_t first = weft_layout_get_address_term(layout, mode, stored.first);
            *origin += first;
            *stride += interval.count > 1
                           ? weft_layout_get_address_term(layout, mode, stored.first + stored.step) - first
                           : layout->strides[g];
        }
    }
    return true;
}

/* The sign of these indices is in the factor of the entire problem. */
static void add_fixed_group(weft_address_map *address_map, int g)
{
    const weft_layout *layout = address_map->view->layout;
    int64_t indices[WEFT_MAX_ORDER] = {0};
    weft_view_get_fixed_tuple(address_map->view, g, indices);
    address_map->fixed.groups |= weft_bitset_single(g);
    address_map->fixed.origin += weft_layout_get_coupling_term(layout, indices);
    WEFT_FOR_EACH (mode, weft_group_get_modes(layout->shape.groups[g]))
        address_map->fixed.origin += weft_layout_get_address_term(layout, mode, indices[mode]);
}

/* Merges a group with every earlier term that shares an index with it. */
static void add_group(weft_address_map *address_map, int g)
{
    weft_address_term merged = {.indices = weft_view_get_group_indices(address_map->view, g),
                                .groups = weft_bitset_single(g)};
    if (merged.indices == 0) {
        add_fixed_group(address_map, g);
        return;
    }
    int term_count = 0;
    for (int t = 0; t < address_map->term_count; t++) {
        const weft_address_term term = address_map->terms[t];
        if (term.indices & merged.indices) {
            merged.indices |= term.indices;
            merged.groups |= term.groups;
        } else {
            address_map->terms[term_count++] = term;
        }
    }
    address_map->terms[term_count] = merged;
    address_map->term_count = term_count + 1;
}

/* A superset of the stored indices that a mode takes in this problem. */
static weft_range get_mode_range(const weft_address_map *address_map, int mode)
{
    const weft_view *view = address_map->view;
    const int i = (int)view->index_of[mode];
    if (view->box || i == WEFT_NO_INDEX || address_map->problem->indices[i].size > 1)
        return (weft_range){0, 1, view->layout->shape.extents[mode]};
    return address_map->problem->indices[i].range;
}

static void tabulate_range(const weft_layout *layout, int mode, weft_range values, int64_t *terms)
{
    const int64_t extent = layout->shape.extents[mode];
    for (int64_t n = 0, value = values.first; n < values.count && value < extent; n++, value += values.step) {
        terms[value] = weft_layout_get_address_term(layout, mode, value);
        if (weft_bitset_test(layout->coupled_modes, mode))
            terms[extent + value] = weft_layout_get_coupling_factor(layout, mode, value);
    }
}

/* Sorting can move any index of a group to any of its modes. Only the table entries that the problem can use
 * are set. */
static void tabulate_group(weft_address_map *address_map, weft_group group, weft_bump_allocator *allocator)
{
    const weft_layout *layout = address_map->view->layout;
    int64_t used_count = 0;
    WEFT_FOR_EACH (mode, weft_group_get_modes(group))
        used_count += get_mode_range(address_map, mode).count;
    WEFT_FOR_EACH (mode, weft_group_get_modes(group)) {
        const int64_t extent = layout->shape.extents[mode],
                      factors = weft_bitset_test(layout->coupled_modes, mode) * extent;
        int64_t *terms =
            group.size > 1 ? weft_bump_allocate(allocator, (extent + factors) * (int64_t)sizeof *terms) : NULL;
        address_map->mode_terms[mode] = terms;
        if (terms && used_count >= extent)
            tabulate_range(layout, mode, (weft_range){0, 1, extent}, terms);
        else if (terms)
            WEFT_FOR_EACH (source, weft_group_get_modes(group))
                tabulate_range(layout, mode, get_mode_range(address_map, source), terms);
    }
}

void weft_term_get_scatter_indices(const weft_address_map *address_map, const weft_address_term *term,
                                   weft_bitset scatter_indices[2])
{
    const weft_view *view = address_map->view;
    scatter_indices[1] =
        weft_term_has_regions(address_map, term)
            ? weft_view_get_indices(view,
                                    weft_pair_get_ordering_modes(view->layout->shape.groups[address_map->region_group]))
            : 0;
    scatter_indices[0] = term->indices & ~scatter_indices[1];
}

/* Each scatter vector of a pair group has at least one entry. */
static int64_t count_max_entries(const weft_address_map *address_map, const weft_address_term *term,
                                 const int64_t *lengths)
{
    const weft_group group = address_map->view->layout->shape.groups[weft_bitset_find_next(term->groups, 0)];
    weft_bitset scatter_indices[2];
    weft_term_get_scatter_indices(address_map, term, scatter_indices);
    int64_t sum = weft_group_is_pair(group) ? group.size : 0;
    for (int vector_index = 0; vector_index < 2 && scatter_indices[vector_index]; vector_index++) {
        int64_t entries = 1;
        WEFT_FOR_EACH (i, scatter_indices[vector_index])
            entries = weft_saturating_multiply(entries, lengths[i]);
        sum = weft_saturating_add(sum, entries);
    }
    return sum;
}

static void init_term(weft_address_map *address_map, weft_address_term *term, const int64_t *lengths,
                      weft_bump_allocator *allocator)
{
    const weft_interval full_interval = {
        0, weft_index_get_length(&address_map->problem->indices[weft_bitset_find_next(term->indices, 0)])};
    term->is_strided = get_term_stride(address_map, term, full_interval, &term->origin, &term->stride);
    if (term->is_strided)
        return;
    term->entries = weft_bump_allocate(
        allocator, weft_saturating_multiply(count_max_entries(address_map, term, lengths), sizeof(weft_scatter_entry)));
    WEFT_FOR_EACH (g, term->groups)
        tabulate_group(address_map, address_map->view->layout->shape.groups[g], allocator);
}

static void init_terms(weft_address_map *address_map, const weft_problem *problem, int operand, const int64_t *lengths,
                       weft_bump_allocator *allocator)
{
    const weft_view *view = &problem->views[operand];
    address_map->problem = problem;
    address_map->view = view;
    address_map->fixed = (weft_address_term){0};
    address_map->term_count = 0;
    if (!view->layout) {
        weft_memory_order order;
        weft_view_get_memory_order(problem, operand, &order);
        for (const uint8_t *i = order.order; i < order.order + order.count; i++)
            address_map->terms[address_map->term_count++] =
                (weft_address_term){.indices = weft_bitset_single(*i), .is_strided = true, .stride = view->strides[*i]};
        return;
    }
    for (int g = 0; g < view->layout->shape.group_count; g++)
        add_group(address_map, g);
    for (int t = 0; t < address_map->term_count; t++)
        init_term(address_map, &address_map->terms[t], lengths, allocator);
}

void weft_address_map_init(weft_address_map *address_map, const weft_problem *problem, int operand,
                           const int64_t *lengths, weft_bump_allocator *allocator)
{
    address_map->region_group = WEFT_NO_GROUP;
    init_terms(address_map, problem, operand, lengths, allocator);
}

void weft_address_map_init_by_region(weft_address_map *address_map, const weft_problem *problem, int operand,
                                     const int64_t *lengths, weft_bump_allocator *allocator)
{
    address_map->region_group = weft_view_get_region_group(&problem->views[operand]);
    init_terms(address_map, problem, operand, lengths, allocator);
}

bool weft_address_map_is_strided(const weft_address_map *address_map)
{
    for (int t = 0; t < address_map->term_count; t++)
        if (!address_map->terms[t].is_strided)
            return false;
    return true;
}

bool weft_address_map_get_strides(const weft_address_map *address_map, const weft_interval *tile, int64_t *origin,
                                  int64_t *strides)
{
    *origin = address_map->fixed.origin;
    for (int t = 0; t < address_map->term_count; t++) {
        const int i = weft_bitset_find_next(address_map->terms[t].indices, 0);
        int64_t term_origin;
        if (!get_term_stride(address_map, &address_map->terms[t], tile[i], &term_origin, &strides[i]))
            return false;
        *origin += term_origin;
    }
    return true;
}

bool weft_address_map_has_same_loops(const weft_address_map *address_map, weft_bitset changed_indices,
                                     const weft_loop_nest *nest, const weft_loop_nest *previous)
{
    for (int t = 0; t < address_map->term_count; t++)
        if (!address_map->terms[t].is_strided && (address_map->terms[t].indices & changed_indices))
            return false;
    return address_map->region_group == WEFT_NO_GROUP && nest->loop_count == previous->loop_count &&
           memcmp(nest->loops, previous->loops, (size_t)nest->loop_count * sizeof *nest->loops) == 0;
}

bool weft_address_map_build_nest(weft_address_map *address_map, const weft_interval *tile, weft_bitset changed_indices,
                                 weft_dense_buffer buffer, weft_loop_nest *nest)
{
    bool has_zeros = false;
    int64_t *tensor_origin = buffer.is_source ? &nest->to : &nest->from;
    *tensor_origin += address_map->fixed.origin;
    if (!weft_bounds_contain(weft_term_get_bounds(address_map, &address_map->fixed, buffer.owner),
                             address_map->fixed.origin))
        weft_nest_append(nest, weft_make_strided_loop(0, 0, 0));
    for (int t = 0; t < address_map->term_count; t++) {
        weft_address_term *term = &address_map->terms[t];
        const int i = weft_bitset_find_next(term->indices, 0);
        int64_t origin, stride;
        if (get_term_stride(address_map, term, tile[i], &origin, &stride)) {
            const bool is_owned = weft_bounds_contain(weft_term_get_bounds(address_map, term, buffer.owner), origin);
            const int64_t count = is_owned ? tile[i].count : 0;
            weft_nest_append(nest, buffer.is_source ? weft_make_strided_loop(count, buffer.strides[i], stride)
                                                    : weft_make_strided_loop(count, stride, buffer.strides[i]));
        } else {
            if ((term->indices & changed_indices) || weft_term_has_regions(address_map, term))
                weft_term_build_scatter_vector(address_map, term, tile, buffer);
            origin = term->origin;
            has_zeros |= term->has_zeros;
            WEFT_FOR_EACH (mode, term->scatter_modes)
                weft_nest_append(nest, address_map->loops[mode]);
        }
        *tensor_origin += origin;
    }
    return has_zeros;
}
