/* Adds the name and the work of an expression to the profile. */
#ifndef WEFT_CONTRACT_PROFILING_H
#define WEFT_CONTRACT_PROFILING_H

#include "plan/execution_plan.h"
#include "tensor/storage/dense.h"

/* Both are local, and add to the profile's current operation: the expression to its name, and the flops and
 * bytes to its work. */
void weft_profile_expression(weft_profile *profile, const weft_execution_plan *plan);
void weft_profile_plan_work(weft_profile *profile, const weft_execution_plan *plan);

/* Local. Adds the work of one pass over a tensor, with term_count multiply-adds for each unique element. */
void weft_profile_elementwise_work(const weft_tensor *tensor, int term_count);

#endif
