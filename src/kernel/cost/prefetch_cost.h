/* How an operand's tiles are prefetched, and the stall cycles that remain. */
#ifndef WEFT_KERNEL_COST_PREFETCH_COST_H
#define WEFT_KERNEL_COST_PREFETCH_COST_H

#include "kernel/cost/cost_model.h"

typedef enum {
    WEFT_PREFETCH_UNNEEDED,
    WEFT_PREFETCH_NEXT_TILE, /* while the previous tile is computed */
    WEFT_PREFETCH_IN_KERNEL, /* by the kernel that accesses them, about 4 KiB ahead */
    WEFT_PREFETCH_HARDWARE,
    WEFT_PREFETCH_NONE
} weft_prefetch_mode;

/* How a tiling accesses one operand. */
typedef struct {
    int operand;
    bool in_place;
    weft_prefetch_mode mode;
    double bytes;             /* of a full tile */
    double conflict_fraction; /* of its cache lines with conflict misses */
} weft_prefetch_plan;

weft_prefetch_plan weft_plan_prefetch(const weft_cost_model *model, const weft_tiling *tiling, int operand);

/* Stall cycles for each byte, for tiles of mean_lengths that are each used reuse_count times. */
double weft_estimate_stall_cycles(const weft_cost_model *model, const weft_tiling *tiling,
                                  const weft_prefetch_plan *prefetch, const int64_t *mean_lengths, double reuse_count);

#endif
