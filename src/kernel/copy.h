/* The copy that transposes, packs, unpacks, sums and projects: a loop nest, reordered for vectorization. */
#ifndef WEFT_KERNEL_COPY_H
#define WEFT_KERNEL_COPY_H

#include "kernel/loop_nest.h"

enum {
    WEFT_MAX_FUSED_ENTRIES = 128,
    WEFT_MIN_VECTOR_LOOP = 32 /* iterations from which partial vectors are negligible */
};

/* How many iterations of an outer loop fit in one scatter vector with an inner loop. */
static inline int64_t weft_get_fused_count(int64_t inner_count, int64_t outer_count)
{
    int64_t iteration_count = weft_max(1, weft_min(outer_count, WEFT_MAX_FUSED_ENTRIES / inner_count));
    while (outer_count % iteration_count != 0)
        iteration_count--;
    return iteration_count;
}

/* Points into itself and at the nest's entries, so it must not be moved. */
typedef struct {
    /* If set, `inner` is contiguous in the source and `middle` in the destination. */
    bool transposes;
    bool follows_source;      /* the source, not the destination, is traversed in memory order */
    bool prefetches;          /* the kernel prefetches, since one side is not in cache */
    weft_scatter_entry start; /* offsets and weight common to all iterations */
    weft_loop inner, middle;
    int outer_count;
    weft_loop outer[WEFT_MAX_INDICES];
    weft_scatter_entry fused[2][WEFT_MAX_FUSED_ENTRIES];
} weft_copy_plan;

/* The nest's origins are left to the caller, so that one copy serves every tile of the same shape. */
void weft_copy_plan_init(weft_copy_plan *copy, const weft_loop_nest *nest, bool follows_source, bool prefetches);

#endif
