/* The cycles of the copy kernel and of building its scatter vectors, for elements in cache. */
#ifndef WEFT_KERNEL_COST_COPY_COST_H
#define WEFT_KERNEL_COST_COPY_COST_H

#include "kernel/cost/cost_model.h"

/* How many elements of a tile are contiguous in both orders. */
double weft_get_common_run_length(const weft_memory_order *first, const weft_memory_order *other,
                                  const int64_t *lengths);

/* The two indices along which a tile is best copied in subtiles, or none. */
weft_bitset weft_get_subtiled_indices(const weft_cost_model *model, int operand, const int64_t *lengths);

/* To copy one element of a tile between an operand and an array of the other order. */
double weft_estimate_copy_cycles(const weft_cost_model *model, int operand, const int64_t *lengths,
                                 const weft_memory_order *other);

/* To build one scatter vector over `indices` for a tile. */
double weft_estimate_scatter_cycles(const weft_cost_model *model, weft_bitset indices, const int64_t *lengths);

#endif
