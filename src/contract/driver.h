/* Plans, agrees and executes a checked expression, retrying with less workspace if memory runs out. */
#ifndef WEFT_CONTRACT_DRIVER_H
#define WEFT_CONTRACT_DRIVER_H

#include "contract/expression.h"
#include "plan/instance.h"

/* Local. The expression must have passed the checks. */
weft_signature weft_evaluation_get_signature(const weft_evaluation *evaluation);

/* Collective. Uses `instance` if it is not NULL and matches the expression, and otherwise the plan cache. */
weft_status weft_evaluate_within_limit(weft_evaluation *evaluation, weft_plan_instance *instance);

/* Collective, within a call. Creates a copy of `tensor` in `layout`. */
weft_status weft_tensor_clone_with_layout(weft_call *call, const weft_tensor *tensor, const weft_layout *layout,
                                          weft_tensor **copy);

/* A string of `order` distinct labels. */
const char *weft_get_distinct_labels(int order);

#endif
