/* A tile of a pair-symmetric group has three regions, in which the first bundle's ordering modes are less
 * than, equal to or greater than the second's. Each region is a product of short scatter vectors, whereas the
 * entire tile needs an entry for every element. */
#ifndef WEFT_KERNEL_ADDRESS_TRIANGLE_REGION_H
#define WEFT_KERNEL_ADDRESS_TRIANGLE_REGION_H

#include "kernel/problem.h"

typedef enum { WEFT_REGION_FULL, WEFT_REGION_UPPER, WEFT_REGION_DIAGONAL, WEFT_REGION_LOWER } weft_triangle_region;

enum { WEFT_NO_GROUP = -1 };

/* The pair group that is addressed by region, or WEFT_NO_GROUP. */
int weft_view_get_region_group(const weft_view *view);

/* The three regions if there is such a group, and otherwise WEFT_REGION_FULL. */
weft_bitset weft_get_regions(int region_group);

/* The off-diagonal region that contains the entire tile, or else WEFT_REGION_FULL. */
weft_triangle_region weft_tile_get_region(const weft_problem *problem, const weft_view *view, weft_group pair,
                                          const weft_interval *tile);

/* The modes that must share a scatter vector with `mode` in a region. linked_indices are kept in one vector. */
weft_bitset weft_region_get_coupled_modes(const weft_view *view, int mode, weft_triangle_region region,
                                          bool covers_tile, weft_bitset linked_indices);

#endif
