/* A slice is a sum between two boxes, whose modes pair up in order. */
#include "contract/evaluate.h"
#include "contract/partial_box.h"
#include "ops/checks.h"

static const char *get_box_labels(const weft_tensor *tensor, const weft_selection *box)
{
    const int order = tensor ? tensor->shape->order : 0;
    return weft_get_distinct_labels(order - weft_bitset_count(weft_get_fixed_modes(box, order)));
}

/* The nonsymmetric shape of a box. Its size may overflow, if lists repeat indices. */
static void get_box_shape(weft_shape *shape, const weft_tensor *tensor, const weft_selection *box,
                          const weft_index_set *index_sets)
{
    const weft_shape *full_shape = tensor->shape;
    shape->order = 0;
    WEFT_FOR_EACH (mode, weft_bitset_first_n(full_shape->order) & ~weft_get_fixed_modes(box, full_shape->order)) {
        shape->groups[shape->order] = weft_make_simple_group(shape->order, 1, false);
        shape->extents[shape->order++] = weft_box_get_extent(full_shape, index_sets, mode);
    }
    shape->group_count = shape->order;
}

static weft_status check_box_extents(const weft_evaluation *evaluation)
{
    const weft_expression *expression = &evaluation->expression;
    weft_shape from, to;
    get_box_shape(&from, expression->inputs[0].tensor, expression->inputs[0].box, evaluation->boxes[0]);
    get_box_shape(&to, expression->output, expression->output_box, evaluation->boxes[WEFT_OUTPUT]);
    return weft_check_extents(&from, "the box of A", &to, "the box of B");
}

/* A box that is not partial is assigned by the ordinary beta = 0. */
static weft_status prepare_assignment(weft_evaluation *evaluation)
{
    int partial_mode;
    WEFT_TRY(weft_find_partial_mode(evaluation, &partial_mode));
    evaluation->assigns_partial_box = partial_mode >= 0;
    evaluation->call.may_use_devices = partial_mode < 0;
    return WEFT_OK;
}

static weft_status evaluate_slice(bool is_assignment, double alpha, const weft_tensor *a, const weft_selection *a_box,
                                  double beta, weft_tensor *b, const weft_selection *b_box)
{
    const weft_argument_names names = {is_assignment ? "weft_assign_slice" : "weft_slice",
                                       {"A", NULL, "B"},
                                       {"the modes that a_box fixes", NULL, "the modes that b_box fixes"},
                                       {"a_box", NULL, "b_box"}};
    const weft_input input = {a, get_box_labels(a, a_box), .box = a_box};
    const weft_expression expression = {{alpha, 0}, 1, {input}, {beta, 0}, b, get_box_labels(b, b_box), b_box};
    weft_evaluation evaluation;
    WEFT_TRY(weft_evaluation_init(&evaluation, NULL, &expression, &names));
    if (evaluation.status == WEFT_OK)
        evaluation.status = check_box_extents(&evaluation);
    if (evaluation.status == WEFT_OK)
        evaluation.status = is_assignment ? prepare_assignment(&evaluation) : weft_check_output_box(&evaluation);
    return weft_evaluation_run(&evaluation, NULL);
}

weft_status weft_slice(double alpha, const weft_tensor *a, const weft_selection *a_box, double beta, weft_tensor *b,
                       const weft_selection *b_box)
{
    return evaluate_slice(false, alpha, a, a_box, beta, b, b_box);
}

weft_status weft_assign_slice(double alpha, const weft_tensor *a, const weft_selection *a_box, weft_tensor *b,
                              const weft_selection *b_box)
{
    return evaluate_slice(true, alpha, a, a_box, 0, b, b_box);
}
