/* Finds the cheapest tilings of a problem. */
#ifndef WEFT_KERNEL_COST_TILING_SEARCH_H
#define WEFT_KERNEL_COST_TILING_SEARCH_H

#include "kernel/cost/tiling.h"
#include "kernel/cost/top_k.h"

/* Inserts at least one tiling into an empty top-k list, each with a different method or kernel_order. `box`
 * has the lengths of the worker's part. */
void weft_tiling_search(weft_top_k *tilings, const weft_problem *problem, const int64_t *box,
                        const weft_processor *processor);

/* Derives the other fields of a tiling from its method, kernel_order, counts, lengths, exceeds_cache and uses_blas. */
void weft_tiling_complete(weft_tiling *tiling, const weft_problem *problem, const int64_t *box,
                          const weft_processor *processor);

#endif
