/* A *partial* output box holds only some of the orderings of a stored element, as the occupied-virtual block
 * of a symmetric matrix does. Only beta = 1 and assignment are defined for it. */
#ifndef WEFT_CONTRACT_PARTIAL_BOX_H
#define WEFT_CONTRACT_PARTIAL_BOX_H

#include "contract/execute.h"
#include "contract/expression.h"

/* Local. Sets `mode` to the first mode of the output whose box takes another set of indices than an
 * interchangeable mode's, or to -1 if the box is not partial. The expression must have passed the checks. */
weft_status weft_find_partial_mode(const weft_evaluation *evaluation, int *mode);

/* Local. Fails if the output's box is partial and beta is not 1. */
weft_status weft_check_output_box(const weft_evaluation *evaluation);

/* As weft_execute on the host, but ignores beta: each stored element that has orderings in the output's box
 * becomes the signed mean of the values for those orderings. */
void weft_execute_assignment(const weft_execution *execution);

#endif
