/* Symmetric groups of modes, and the arithmetic of their packed tuples. */
#ifndef WEFT_MAPPING_GROUP_H
#define WEFT_MAPPING_GROUP_H

#include "base/integer.h"

/* The number of ascending tuples of `size` indices below `extent`. Strict tuples repeat no index. */
static inline int64_t weft_count_tuples(int64_t extent, int size, bool is_strict)
{
    const int64_t n = is_strict ? extent : extent + size - 1;
    return size == 1 ? n : size == 2 && n <= INT32_MAX ? n * (n - 1) / 2 : weft_binomial(n, size);
}

/* Sorts a tuple into storage order. Returns the permutation's sign, or 0 where antisymmetry forces zero. */
static inline int weft_tuple_sort(int64_t *tuple, int size, bool antisymmetric)
{
    int sign = 1;
    for (int sorted_count = 1; sorted_count < size; sorted_count++) {
        const int64_t index = tuple[sorted_count];
        int position = sorted_count;
        for (; position > 0 && tuple[position - 1] > index; position--, sign = -sign)
            tuple[position] = tuple[position - 1];
        tuple[position] = index;
        if (position > 0 && tuple[position - 1] == index)
            sign = 0;
    }
    return antisymmetric ? sign : 1;
}

/* How many distinct orderings an ascending tuple has. */
static inline double weft_tuple_count_orderings(const int64_t *tuple, int size)
{
    double orderings = 1;
    for (int i = 1, equal_count = 1; i < size; i++) {
        equal_count = tuple[i] == tuple[i - 1] ? equal_count + 1 : 1;
        orderings *= i + 1;
        if (equal_count > 1)
            orderings /= equal_count;
    }
    return orderings;
}

/* Consecutive modes that are invariant, up to sign, under permutation. A simple group permutes its modes; a
 * nonsymmetric mode is a group of size 1. A pair symmetry swaps two bundles of modes, which consist of the
 * same simple subgroups. */
typedef struct {
    uint8_t first_mode, size;
    bool antisymmetric;
    uint8_t bundle_size;         /* 0 in a simple group */
    uint32_t continuation_mask;  /* bundle positions in one subgroup with the previous position */
    uint32_t antisymmetric_mask; /* bundle positions whose subgroup is antisymmetric */
} weft_group;

static inline weft_group weft_make_simple_group(int first, int size, bool antisymmetric)
{
    return (weft_group){.first_mode = (uint8_t)first, .size = (uint8_t)size, .antisymmetric = antisymmetric};
}

static inline bool weft_group_is_pair(weft_group group)
{
    return group.bundle_size > 0;
}

static inline int weft_group_get_last_mode(weft_group group)
{
    return group.first_mode + group.size - 1;
}

static inline weft_bitset weft_group_get_modes(weft_group group)
{
    return weft_bitset_first_n(group.size) << group.first_mode;
}

static inline bool weft_group_has_antisymmetry(weft_group group)
{
    return group.antisymmetric || group.antisymmetric_mask != 0;
}

/* Whether it is simple and stores no repeated index, so that each tuple has size! orderings. */
static inline bool weft_group_is_strict(weft_group group)
{
    return group.antisymmetric && !weft_group_is_pair(group);
}

/* The mode at the same position of the other bundle. */
static inline int weft_get_paired_mode(weft_group pair, int mode)
{
    return mode < pair.first_mode + pair.bundle_size ? mode + pair.bundle_size : mode - pair.bundle_size;
}

/* The simple group that a mode is in. Past the group's end it has no modes. */
static inline weft_group weft_group_get_subgroup(weft_group group, int mode)
{
    if (mode > weft_group_get_last_mode(group))
        return weft_make_simple_group(mode, 0, false);
    if (!weft_group_is_pair(group))
        return group;
    const int position = (int)weft_min(mode, weft_get_paired_mode(group, mode)) - group.first_mode;
    const weft_bitset starts = ~(weft_bitset)group.continuation_mask;
    const int start = 63 - __builtin_clzll(starts & weft_bitset_first_n(position + 1));
    return weft_make_simple_group(mode - position + start, weft_bitset_find_next(starts, position + 1) - start,
                                  weft_bitset_test(group.antisymmetric_mask, position));
}

// NOLINTBEGIN(bugprone-macro-parentheses): `inner` is declared here
#define WEFT_FOR_EACH_SUBGROUP(inner, group)                                                                           \
    for (weft_group inner = weft_group_get_subgroup(group, (group).first_mode); (inner).size > 0;                      \
         (inner) = weft_group_get_subgroup(group, (inner).first_mode + (inner).size))
// NOLINTEND(bugprone-macro-parentheses)

/* The orbit of `mode` under the group's permutations. */
weft_bitset weft_group_get_orbit(weft_group group, int mode);

/* The ordering subgroup is the last subgroup of each bundle. It orders the bundles, unless it ties. */
static inline weft_bitset weft_pair_get_ordering_modes(weft_group pair)
{
    return weft_group_get_orbit(pair, weft_group_get_last_mode(pair));
}

/* In all that follows, `indices` and `extents` have an entry for each mode of the tensor. */

/* Compares the first bundle with the second at these modes, the last first: -1, 0 or 1. */
static inline int weft_pair_compare_bundles(weft_group pair, weft_bitset modes, const int64_t *indices)
{
    for (int mode = pair.first_mode + pair.bundle_size - 1; mode >= pair.first_mode; mode--)
        if (weft_bitset_test(modes, mode) && indices[mode] != indices[mode + pair.bundle_size])
            return indices[mode] < indices[mode + pair.bundle_size] ? -1 : 1;
    return 0;
}

void weft_pair_swap_bundles(weft_group pair, int64_t *indices);

/* As weft_tuple_sort and weft_tuple_count_orderings, for any group. */
int weft_group_sort(weft_group group, int64_t *indices);
double weft_group_count_orderings(weft_group group, const int64_t *indices);

/* A group's stored element count, and the offset of sorted indices among them, first mode fastest. */
int64_t weft_group_get_packed_size(weft_group group, const int64_t *extents);
int64_t weft_group_get_packed_index(weft_group group, const int64_t *extents, const int64_t *indices);

#endif
