/* The evaluation of an expression, for the calls that are built on it. */
#ifndef WEFT_CONTRACT_EVALUATE_H
#define WEFT_CONTRACT_EVALUATE_H

#include "contract/driver.h"
#include "contract/planner.h"

/* Collective. As weft_evaluate_within_limit, but first equilibrates an extreme alpha. */
weft_status weft_evaluation_run(weft_evaluation *evaluation, weft_plan_instance *instance);

/* Collective, within a call. Evaluates an expression without boxes that the library itself has formed. */
weft_status weft_evaluate_nested(const weft_call *call, const weft_expression *expression);

/* Collective, within a call. B = alpha A + beta B, for equal types and extents. */
weft_status weft_tensor_add(const weft_call *call, double alpha, const weft_tensor *a, double beta, weft_tensor *b);

#endif
