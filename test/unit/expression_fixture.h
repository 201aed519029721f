/* An analyzed expression without tensors, for testing the planner and the kernels. */
#ifndef WEFT_TEST_UNIT_EXPRESSION_FIXTURE_H
#define WEFT_TEST_UNIT_EXPRESSION_FIXTURE_H

#include "plan/analysis/labels.h"
#include "plan/machine.h"
#include "reference/reference_tensor.h"

/* Contains pointers to its own fields, so it must not be copied. */
typedef struct {
    reference_tensor shapes[WEFT_OPERANDS];
    weft_layout layouts[WEFT_OPERANDS];
    weft_signature signature;
    weft_analysis analysis;
} expression_fixture;

/* An expression such as "[ab]k,kj->abj", in f64, with each operand entirely on one rank. */
void expression_fixture_init(expression_fixture *fixture, const char *expression, const label_extents *extents);

weft_machine create_single_rank_machine(void);

#endif
