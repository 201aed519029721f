/* Computes the address ranges of an operand's next tile, for software prefetching. */
#ifndef WEFT_KERNEL_DRIVER_PREFETCH_PLANNER_H
#define WEFT_KERNEL_DRIVER_PREFETCH_PLANNER_H

#include "kernel/driver/tile_accessor.h"

enum { WEFT_MAX_PREFETCH_RANGES = 2048 };

typedef struct {
    const weft_tile_accessor *accessor;
    weft_address_map address_map; /* separate from the accessor's, whose scatter vectors are in use */
    weft_interval intervals[WEFT_MAX_INDICES];

    /* The ranges of the previous tile, which are reused for tiles that differ only in their origin. */
    weft_loop_nest nest;
    weft_byte_range *end;
    weft_byte_range ranges[WEFT_MAX_PREFETCH_RANGES];
    int64_t bytes;

    weft_byte_range *first; /* the first range of the nest being expanded */
} weft_prefetch_planner;

/* NULL if the allocator only measures. */
weft_prefetch_planner *weft_prefetch_planner_create(const weft_tile_accessor *accessor, weft_bump_allocator *state);

/* Adds a cursor that prefetches tile `next` during `work` units, unless that is the current tile. */
void weft_prefetch_planner_add_tile(weft_prefetch_planner *planner, weft_operand operand, const weft_interval *next,
                                    int64_t work, weft_prefetch_state *prefetch);

#endif
