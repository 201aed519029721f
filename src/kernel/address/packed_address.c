/* Sorts the indices of each group, and adds up their terms. */
#include "kernel/address/packed_address.h"

enum { NO_MODE = -1 };

/* Sorts a simple group. Returns the mode in which the innermost index ends up, or NO_MODE. */
static inline int sort_simple_group(weft_group group, bool is_projected, weft_bitset inner_modes, int64_t *indices,
                                    weft_packed_address *element)
{
    int64_t *tuple = &indices[group.first_mode];
    element->weight *= weft_tuple_sort(tuple, group.size, group.antisymmetric);
    if (is_projected)
        element->divisor *= weft_tuple_count_orderings(tuple, group.size);
    if (!(inner_modes & weft_group_get_modes(group)))
        return NO_MODE;
    const int position = weft_tuple_find(tuple, group.size, element->inner_index);
    element->inner_bound = position + 1 < group.size ? tuple[position + 1] : WEFT_SATURATED_SIZE;
    return group.first_mode + position;
}

static void add_simple_group(const weft_address_map *address_map, int g, weft_bitset inner_modes, int64_t *indices,
                             weft_packed_address *element)
{
    const weft_layout *layout = address_map->view->layout;
    const weft_group group = layout->shape.groups[g];
    const int inner_mode = sort_simple_group(group, weft_bitset_test(address_map->view->projected_groups, g),
                                             inner_modes, indices, element);
    for (int mode = group.first_mode; mode < group.first_mode + group.size; mode++)
        element->address += address_map->mode_terms[mode] ? address_map->mode_terms[mode][indices[mode]]
                                                          : weft_layout_get_address_term(layout, mode, indices[mode]);
    if (inner_mode != NO_MODE)
        element->inner_terms = address_map->mode_terms[inner_mode];
}

/* Compares the bundles on the modes of the scope. The scope that has the group's first mode gets the weight. */
static int compare_bundles(const weft_scatter_scope *scope, int g, const int64_t *indices, weft_packed_address *element)
{
    const weft_view *view = scope->address_map->view;
    const weft_group group = view->layout->shape.groups[g];
    int order = (int)scope->region - WEFT_REGION_DIAGONAL;
    if (scope->region != WEFT_REGION_FULL) {
        const weft_bitset ordering_modes = weft_pair_get_ordering_modes(group);
        element->is_outside_region =
            !(ordering_modes & ~scope->modes) && weft_pair_compare_bundles(group, ordering_modes, indices) != order;
    }
    if (scope->region == WEFT_REGION_FULL || scope->region == WEFT_REGION_DIAGONAL)
        order = weft_pair_compare_bundles(group, scope->modes, indices);
    if (weft_bitset_test(scope->modes, group.first_mode))
        element->weight *=
            (group.antisymmetric ? -order : 1) * (order && weft_bitset_test(view->projected_groups, g) ? 0.5 : 1);
    return order;
}

/* The innermost index decides the order of the bundles only if they are equal in all later modes. */
static void bound_by_paired_mode(const weft_scatter_scope *scope, weft_group group, int inner_mode,
                                 const int64_t *indices, weft_packed_address *element)
{
    const int other = weft_get_paired_mode(group, inner_mode);
    const weft_bitset both = scope->modes & scope->modes >> group.bundle_size;
    if (weft_bitset_test(scope->modes, other) && indices[other] >= element->inner_index &&
        weft_pair_compare_bundles(group, both & ~weft_bitset_first_n((int)weft_min(inner_mode, other) + 1), indices) ==
            0)
        element->inner_bound = weft_min(element->inner_bound, indices[other]);
}

static void add_pair_group(const weft_scatter_scope *scope, int g, weft_bitset inner_modes, int64_t *indices,
                           weft_packed_address *element)
{
    const weft_address_map *address_map = scope->address_map;
    const weft_layout *layout = address_map->view->layout;
    const weft_group group = layout->shape.groups[g];
    int inner_mode = NO_MODE;
    WEFT_FOR_EACH_SUBGROUP (subgroup, group)
        if (weft_bitset_test(scope->modes, subgroup.first_mode))
            inner_mode = (int)weft_max(
                inner_mode, sort_simple_group(subgroup, weft_bitset_test(address_map->view->projected_groups, g),
                                              inner_modes, indices, element));
    if (inner_mode != NO_MODE)
        bound_by_paired_mode(scope, group, inner_mode, indices, element);
    const bool is_swapped = compare_bundles(scope, g, indices, element) > 0;
    int64_t factors[2] = {0, 0}; /* of the earlier coupled modes, and of the last */
    WEFT_FOR_EACH (mode, scope->modes & weft_group_get_modes(group)) {
        const int stored = is_swapped ? weft_get_paired_mode(group, mode) : mode;
        element->address += address_map->mode_terms[stored][indices[mode]];
        if (weft_bitset_test(layout->coupled_modes, stored))
            factors[stored == weft_group_get_last_mode(group)] +=
                address_map->mode_terms[stored][layout->shape.extents[stored] + indices[mode]];
    }
    element->address += factors[0] * factors[1];
    if (inner_mode == NO_MODE)
        return;
    const int stored = is_swapped ? weft_get_paired_mode(group, inner_mode) : inner_mode;
    element->inner_terms = address_map->mode_terms[stored];
    element->inner_factors = element->inner_terms + layout->shape.extents[stored];
    element->coupling =
        weft_bitset_test(layout->coupled_modes, stored) ? factors[stored != weft_group_get_last_mode(group)] : 0;
}

weft_packed_address weft_compute_packed_address(const weft_scatter_scope *scope, const int64_t *values, int inner_label)
{
    const weft_view *view = scope->address_map->view;
    weft_packed_address element = {.weight = 1, .divisor = 1};
    int64_t indices[WEFT_MAX_ORDER];
    weft_bitset inner_modes = 0;
    for (weft_bitset remaining_modes = scope->modes; remaining_modes != 0; remaining_modes &= remaining_modes - 1) {
        const int mode = __builtin_ctzll(remaining_modes);
        indices[mode] = weft_view_get_index(view, mode, values);
        if (view->index_of[mode] == WEFT_NO_INDEX || view->label_of[mode] != inner_label)
            continue;
        inner_modes |= weft_bitset_single(mode);
        element.inner_index = indices[mode];
        element.inner_step = view->box ? view->box[mode].step : 1;
    }
    WEFT_FOR_EACH (g, scope->groups)
        if (weft_group_is_pair(view->layout->shape.groups[g]))
            add_pair_group(scope, g, inner_modes, indices, &element);
        else
            add_simple_group(scope->address_map, g, inner_modes, indices, &element);
    if ((inner_modes & (inner_modes - 1)) || !element.inner_terms || element.inner_step == 0) {
        element.inner_bound = 0;
        element.inner_step = 1;
    }
    WEFT_FOR_EACH (i, scope->indices & view->multiplicity_indices) {
        const weft_index *index = &scope->address_map->problem->indices[i];
        element.weight *= weft_tuple_count_orderings(&values[index->first_label], index->size);
    }
    if (view->projected_groups)
        element.weight /= element.divisor;
    return element;
}
