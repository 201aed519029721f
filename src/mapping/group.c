/* A pair symmetry is a group of size two over the packed indices of its bundles. */
#include "mapping/group.h"

weft_bitset weft_group_get_orbit(weft_group group, int mode)
{
    const weft_bitset modes = weft_group_get_modes(weft_group_get_subgroup(group, mode));
    if (!weft_group_is_pair(group))
        return modes;
    return modes | weft_group_get_modes(weft_group_get_subgroup(group, weft_get_paired_mode(group, mode)));
}

void weft_pair_swap_bundles(weft_group pair, int64_t *indices)
{
    for (int mode = pair.first_mode; mode < pair.first_mode + pair.bundle_size; mode++) {
        const int64_t index = indices[mode];
        indices[mode] = indices[mode + pair.bundle_size];
        indices[mode + pair.bundle_size] = index;
    }
}

int weft_group_sort(weft_group group, int64_t *indices)
{
    int sign = 1;
    WEFT_FOR_EACH_SUBGROUP (inner, group)
        sign *= weft_tuple_sort(&indices[inner.first_mode], inner.size, inner.antisymmetric);
    if (!weft_group_is_pair(group))
        return sign;
    const int comparison = weft_pair_compare_bundles(group, weft_group_get_modes(group), indices);
    if (comparison > 0)
        weft_pair_swap_bundles(group, indices);
    return group.antisymmetric ? -comparison * sign : sign;
}

double weft_group_count_orderings(weft_group group, const int64_t *indices)
{
    double orderings = weft_pair_compare_bundles(group, weft_group_get_modes(group), indices) != 0 ? 2 : 1;
    WEFT_FOR_EACH_SUBGROUP (inner, group)
        orderings *= weft_tuple_count_orderings(&indices[inner.first_mode], inner.size);
    return orderings;
}

static int64_t count_simple_tuples(weft_group group, const int64_t *extents)
{
    return weft_count_tuples(extents[group.first_mode], group.size, group.antisymmetric);
}

int64_t weft_group_get_packed_size(weft_group group, const int64_t *extents)
{
    if (!weft_group_is_pair(group))
        return count_simple_tuples(group, extents);
    int64_t bundle_count = 1;
    WEFT_FOR_EACH_SUBGROUP (inner, group)
        if (inner.first_mode < group.first_mode + group.bundle_size)
            bundle_count = weft_saturating_multiply(bundle_count, count_simple_tuples(inner, extents));
    return weft_count_tuples(bundle_count, 2, group.antisymmetric);
}

int64_t weft_group_get_packed_index(weft_group group, const int64_t *extents, const int64_t *indices)
{
    int64_t packed_indices[2] = {0, 0}, strides[2] = {1, 1};
    WEFT_FOR_EACH_SUBGROUP (inner, group) {
        const int bundle = weft_group_is_pair(group) && inner.first_mode >= group.first_mode + group.bundle_size;
        for (int position = 0; position < inner.size; position++)
            packed_indices[bundle] += strides[bundle] * weft_count_tuples(indices[inner.first_mode + position],
                                                                          position + 1, inner.antisymmetric);
        strides[bundle] *= count_simple_tuples(inner, extents);
    }
    return packed_indices[0] + weft_count_tuples(packed_indices[1], 2, group.antisymmetric);
}
