/* The contraction path of an einsum: the order of its pairwise products. */
#ifndef WEFT_PLAN_EINSUM_CONTRACTION_PATH_H
#define WEFT_PLAN_EINSUM_CONTRACTION_PATH_H

#include "base/lru_cache.h"
#include "plan/einsum/tree.h"

#include <weft/planning.h>

/* The cheapest path found whose intermediates take at most memory_limit bytes of a rank, or
 * WEFT_ERROR_MEMORY. The expression must have been checked. */
weft_status weft_find_contraction_path(const weft_einsum_expression *expression, weft_memory_model memory_model,
                                       int64_t memory_limit, weft_order **path);

/* The labels of an input or of a step's result, by its index in weft_order_step.inputs. */
static inline const char *weft_contraction_path_get_labels(const weft_order *path,
                                                           const weft_einsum_expression *expression, int operand_index)
{
    return operand_index < expression->input_count ? expression->operands[operand_index].labels
                                                   : path->steps[operand_index - expression->input_count].labels;
}

/* As weft_find_contraction_path, but `cache` owns the path, and keeps it at least until the next call. */
weft_status weft_path_cache_find(weft_lru_cache *cache, const weft_einsum_expression *expression,
                                 weft_memory_model memory_model, int64_t memory_limit, const weft_order **path);

#endif
