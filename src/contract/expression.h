/* The argument checks of an expression, and the state of its evaluation. */
#ifndef WEFT_CONTRACT_EXPRESSION_H
#define WEFT_CONTRACT_EXPRESSION_H

#include "plan/analysis/signature.h"
#include "tensor/storage/dense.h"

/* The names of a call and its arguments in error messages. */
typedef struct {
    const char *call;
    const char *tensors[WEFT_OPERANDS], *labels[WEFT_OPERANDS], *boxes[WEFT_OPERANDS];
} weft_argument_names;

extern const weft_argument_names weft_default_argument_names;

/* An operand's box after the check. */
typedef struct {
    weft_index_set index_sets[WEFT_MAX_ORDER];
    char labels[WEFT_MAX_ORDER + 1];     /* with a placeholder for each fixed mode */
    int64_t summary[3 * WEFT_MAX_ORDER]; /* compared between ranks in the agreement */
} weft_checked_box;

/* The state of one evaluation. */
typedef struct {
    weft_world *world;
    weft_call call;
    weft_expression expression;
    const weft_argument_names *names;
    weft_status status;                         /* this rank's, until the first agreement */
    const weft_index_set *boxes[WEFT_OPERANDS]; /* these replace the expression's */
    weft_checked_box checked[WEFT_OPERANDS];
    bool assigns_partial_box; /* see weft_execute_assignment */
} weft_evaluation;

static inline weft_bitset weft_expression_get_operands(const weft_expression *expression)
{
    return weft_bitset_first_n(expression->input_count == 2 ? 2 : 1) | weft_bitset_single(WEFT_OUTPUT);
}

/* Also returns the output as a weft_input. */
static inline weft_input weft_expression_get_operand(const weft_expression *expression, int operand)
{
    return operand == WEFT_OUTPUT
               ? (weft_input){expression->output, expression->output_labels, false, expression->output_box}
               : expression->inputs[operand];
}

/* Local. Finds the world, adds the arguments to `call`, and checks all but the labels, setting `status`.
 * Fails only if there is no world in which to agree. `world` may be NULL. */
weft_status weft_evaluation_init(weft_evaluation *evaluation, weft_world *world, const weft_expression *expression,
                                 const weft_argument_names *names);

/* Local. The same, with no checks, for an expression that the library itself has formed within a call. */
void weft_evaluation_init_nested(weft_evaluation *evaluation, const weft_call *call, const weft_expression *expression);

#endif
