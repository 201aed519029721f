/* An expression such as "ij,jk,kl->il", together with the shapes of its operands. */
#ifndef WEFT_PLAN_EINSUM_EXPRESSION_H
#define WEFT_PLAN_EINSUM_EXPRESSION_H

#include "plan/analysis/signature.h"

typedef struct {
    char labels[WEFT_MAX_ORDER + 1];
    const weft_shape *shape; /* borrowed */
} weft_labelled_shape;

typedef struct {
    int input_count;
    weft_labelled_shape *operands;      /* the inputs, and then the output; free() releases them */
    int64_t extents[WEFT_LABEL_VALUES]; /* of each label that is used */
} weft_einsum_expression;

/* Allocates the operands, which have no labels or shapes yet. */
weft_status weft_einsum_init(weft_einsum_expression *expression, int input_count);

/* Sets the operands' labels. */
weft_status weft_einsum_parse(weft_einsum_expression *expression, const char *text);

/* Checks that the labels fit the shapes, and finds their extents. */
weft_status weft_einsum_check(weft_einsum_expression *expression);

typedef struct {
    char text[24];
} weft_operand_name;

/* What messages call an operand: "inputs[2]", or "output". */
weft_operand_name weft_einsum_get_operand_name(const weft_einsum_expression *expression, int operand);

#endif
