/* Blocked summation for single precision. At most WEFT_MAX_CHAIN_LENGTH terms are added in sequence in float;
 * the sums of such blocks are accumulated in double. */
#ifndef WEFT_KERNEL_COST_SUMMATION_H
#define WEFT_KERNEL_COST_SUMMATION_H

#include "kernel/cost/cost_model.h"

static inline bool weft_problem_has_long_sum(const weft_problem *problem)
{
    return !weft_type_is_double(problem->type) && problem->term_count > WEFT_MAX_CHAIN_LENGTH;
}

/* An upper bound on the terms that one tile adds in sequence to one accumulator. */
double weft_tiling_get_chain_length(const weft_cost_model *model, const weft_tiling *tiling);

/* Shortens the summed indices until the chain length is within the limit. */
void weft_tiling_limit_chain_length(const weft_cost_model *model, weft_tiling *tiling);

/* How many tiles are summed in float before their sum is added in double; 0 if double is not needed. */
int64_t weft_tiling_get_flush_interval(const weft_cost_model *model, const weft_tiling *tiling);

/* totals = buffer + (is_first ? 0 : totals), over `count` reals. With is_last, the buffer gets the result. */
void weft_flush_partial_sums(float *buffer, double *totals, int64_t count, bool is_first, bool is_last);

#endif
