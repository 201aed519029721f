/* The entry points that evaluate an expression. */
#include "contract/evaluate.h"

#include "contract/equilibrate.h"
#include "contract/partial_box.h"
#include "mapping/notation.h"

weft_status weft_evaluation_run(weft_evaluation *evaluation, weft_plan_instance *instance)
{
    WEFT_PROFILE_OPERATION(evaluation->world->profile, evaluation->call.name);
    if (evaluation->status != WEFT_OK || !weft_expression_has_extreme_alpha(&evaluation->expression))
        return weft_evaluate_within_limit(evaluation, instance);
    WEFT_TRY(weft_agree(&evaluation->call, WEFT_OK));
    weft_tensor *copies[2] = {NULL, NULL};
    weft_status status = weft_expression_equilibrate(&evaluation->call, &evaluation->expression, copies);
    if (status == WEFT_OK)
        status = weft_evaluate_within_limit(evaluation, instance);
    weft_tensor_destroy(copies[0]);
    weft_tensor_destroy(copies[1]);
    return status;
}

weft_status weft_evaluate_nested(const weft_call *call, const weft_expression *expression)
{
    weft_evaluation evaluation;
    weft_evaluation_init_nested(&evaluation, call, expression);
    return weft_evaluation_run(&evaluation, NULL);
}

static weft_status evaluate_with_names(const weft_expression *expression, const weft_argument_names *names)
{
    weft_evaluation evaluation;
    WEFT_TRY(weft_evaluation_init(&evaluation, NULL, expression, names));
    if (evaluation.status == WEFT_OK)
        evaluation.status = weft_check_output_box(&evaluation);
    return weft_evaluation_run(&evaluation, NULL);
}

weft_status weft_evaluate(const weft_expression *expression)
{
    return evaluate_with_names(expression, &weft_default_argument_names);
}

weft_status weft_sum(double alpha, const weft_tensor *a, const char *a_labels, double beta, weft_tensor *b,
                     const char *b_labels)
{
    static const weft_argument_names names = {"weft_sum", {"A", NULL, "B"}, {"a_labels", NULL, "b_labels"}, {NULL}};
    const weft_expression expression = {weft_scalar_from_real(alpha), 1, {{a, a_labels, false, NULL}},
                                        weft_scalar_from_real(beta),  b, .output_labels = b_labels};
    return evaluate_with_names(&expression, &names);
}

weft_status weft_contract(double alpha, const weft_tensor *a, const char *a_labels, const weft_tensor *b,
                          const char *b_labels, double beta, weft_tensor *c, const char *c_labels)
{
    static const weft_argument_names names = {
        "weft_contract", {"A", "B", "C"}, {"a_labels", "b_labels", "c_labels"}, {NULL}};
    const weft_expression expression = {
        weft_scalar_from_real(alpha), 2, {{a, a_labels, false, NULL}, {b, b_labels, false, NULL}},
        weft_scalar_from_real(beta),  c, .output_labels = c_labels};
    return evaluate_with_names(&expression, &names);
}

weft_status weft_tensor_add(const weft_call *call, double alpha, const weft_tensor *a, double beta, weft_tensor *b)
{
    const char *labels = weft_get_distinct_labels(a->shape->order);
    const weft_expression sum = {weft_scalar_from_real(alpha), 1, {{a, labels, false, NULL}},
                                 weft_scalar_from_real(beta),  b, .output_labels = labels};
    return weft_evaluate_nested(call, &sum);
}

weft_status weft_tensor_set_mapping(weft_tensor *tensor, const char *mapping)
{
    weft_call call;
    WEFT_TRY(weft_call_init_with_dense(&call, tensor, "weft_tensor_set_mapping"));
    WEFT_PROFILE_OPERATION(tensor->world->profile, call.name);
    weft_layout layout;
    weft_status status = weft_layout_parse(&layout, tensor->shape, tensor->world->comm.size, mapping);
    char normal_form[WEFT_MAPPING_SIZE];
    weft_string_buffer text = weft_string_init(normal_form, sizeof normal_form);
    if (status == WEFT_OK)
        weft_layout_print(&layout, &text);
    weft_call_add_string(&call, "mapping", normal_form);
    WEFT_TRY(weft_agree(&call, status));
    if (!weft_layout_equal(&layout, &tensor->dense->layout)) {
        weft_tensor *remapped;
        call.may_use_devices = true;
        WEFT_TRY(weft_tensor_clone_with_layout(&call, tensor, &layout, &remapped));
        weft_tensor_swap(tensor, remapped);
        weft_tensor_destroy(remapped);
    }
    return WEFT_OK;
}
