/* The triangle regions in which the device copies an operand's tiles. */
#ifndef WEFT_DEVICE_REGIONS_H
#define WEFT_DEVICE_REGIONS_H

#include "kernel/address/address_map.h"

/* A launch overwrites its output, so an input that is summed while it is packed needs a single launch. */
static inline weft_bitset weft_device_get_regions(const weft_problem *problem, int operand)
{
    const bool is_summed = operand != WEFT_OUTPUT && weft_problem_get_private(problem, operand);
    return weft_get_regions(is_summed ? WEFT_NO_GROUP : weft_view_get_region_group(&problem->views[operand]));
}

static inline void weft_device_init_address_map(weft_address_map *address_map, const weft_problem *problem, int operand,
                                                const int64_t *lengths, weft_bump_allocator *allocator)
{
    const bool is_full = weft_bitset_test(weft_device_get_regions(problem, operand), WEFT_REGION_FULL);
    (is_full ? weft_address_map_init : weft_address_map_init_by_region)(address_map, problem, operand, lengths,
                                                                        allocator);
}

#endif
