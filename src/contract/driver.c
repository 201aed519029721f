/* Evaluates a checked expression: plan, agree, execute. */
#include "contract/driver.h"

#include "contract/autotune.h"
#include "contract/operand_access.h"
#include "contract/partial_box.h"
#include "contract/profiling.h"
#include "mapping/default_layout.h"

const char *weft_get_distinct_labels(int order)
{
    static const char labels[WEFT_MAX_ORDER + 1] = "+-9876543210ZYXWVUTSRQPONMLKJIHGFEDCBAzyxwvutsrqponmlkjihgfedcba";
    return labels + WEFT_MAX_ORDER - order;
}

/* `box` may be NULL. */
static weft_status copy_box(const weft_call *call, const weft_tensor *source, const weft_index_set *box,
                            weft_tensor *destination)
{
    WEFT_PROFILE_OPERATION(source->world->profile, call->name);
    const char *labels = weft_get_distinct_labels(source->shape->order);
    const weft_expression sum = {
        weft_scalar_from_real(1), 1, {{source, labels, false, NULL}}, .output = destination, .output_labels = labels};
    weft_evaluation evaluation;
    weft_evaluation_init_nested(&evaluation, call, &sum);
    evaluation.boxes[0] = box;
    return weft_evaluate_within_limit(&evaluation, NULL);
}

weft_status weft_tensor_clone_with_layout(weft_call *call, const weft_tensor *tensor, const weft_layout *layout,
                                          weft_tensor **copy)
{
    WEFT_TRY(weft_tensor_allocate(tensor->world, call, tensor->type, layout, copy));
    const weft_status status = copy_box(call, tensor, NULL, *copy);
    if (status != WEFT_OK) {
        weft_tensor_destroy(*copy);
        *copy = NULL;
    }
    return status;
}

static bool has_identical_inputs(const weft_evaluation *evaluation)
{
    const weft_input *inputs = evaluation->expression.inputs;
    if (evaluation->expression.input_count != 2 || inputs[0].tensor != inputs[1].tensor)
        return false;
    return (inputs[0].conjugate == inputs[1].conjugate || !weft_type_is_complex(inputs[0].tensor->type)) &&
           weft_box_equal(evaluation->boxes[0], evaluation->boxes[1], inputs[0].tensor->shape->order);
}

weft_signature weft_evaluation_get_signature(const weft_evaluation *evaluation)
{
    const weft_expression *expression = &evaluation->expression;
    weft_signature signature = {expression->output->type, expression->input_count, .shared = true,
                                .device_preference = weft_evaluation_get_device_preference(evaluation),
                                .has_identical_inputs = has_identical_inputs(evaluation)};
    WEFT_FOR_EACH (operand, weft_expression_get_operands(expression)) {
        const weft_input input = weft_expression_get_operand(expression, operand);
        signature.layouts[operand] = &input.tensor->dense->layout;
        signature.labels[operand] = input.labels;
        signature.boxes[operand] = evaluation->boxes[operand];
        signature.shared &= input.tensor->dense->shared_base != NULL;
        if (operand != WEFT_OUTPUT)
            signature.conjugate[operand] = input.conjugate;
    }
    return signature;
}

/* The first input that the output would overwrite before it is read, or WEFT_OUTPUT if there is none. */
static int find_aliased_input(const weft_expression *expression, const weft_execution_plan *plan)
{
    if (plan->path->is_elementwise)
        return WEFT_OUTPUT;
    for (int input = 0; input < expression->input_count; input++)
        if (expression->inputs[input].tensor == expression->output &&
            !weft_box_is_disjoint(expression->output->shape, plan->index_sets[input], plan->index_sets[WEFT_OUTPUT]))
            return input;
    return WEFT_OUTPUT;
}

/* Replaces `input` by a copy of its box if that is smaller, and otherwise by a copy of the full output. */
static weft_status copy_input(weft_evaluation *evaluation, int input, weft_tensor **copy)
{
    weft_expression *expression = &evaluation->expression;
    const weft_tensor *output = expression->output;
    const weft_index_set *box = evaluation->boxes[input];
    weft_shape shape;
    weft_layout layout;
    if (weft_box_get_smaller_shape(output->shape, box, &shape) &&
        weft_layout_distribute(&layout, &shape, output->world->comm.size)) {
        WEFT_TRY(weft_tensor_allocate(output->world, &evaluation->call, output->type, &layout, copy));
        expression->inputs[input].tensor = *copy;
        evaluation->boxes[input] = NULL;
        return copy_box(&evaluation->call, output, box, *copy);
    }
    WEFT_TRY(weft_tensor_allocate(output->world, &evaluation->call, output->type, &output->dense->layout, copy));
    for (int other = 0; other < expression->input_count; other++)
        if (expression->inputs[other].tensor == output)
            expression->inputs[other].tensor = *copy;
    return copy_box(&evaluation->call, output, NULL, *copy);
}

static weft_status evaluate_with_input_copy(weft_evaluation *evaluation, weft_plan_instance *instance, int input)
{
    const weft_expression original_expression = evaluation->expression;
    const weft_index_set *box = evaluation->boxes[input];
    weft_tensor *copy = NULL;
    WEFT_TRY(weft_agree(&evaluation->call, WEFT_OK));
    weft_status status = copy_input(evaluation, input, &copy);
    if (status == WEFT_OK)
        status = weft_evaluate_within_limit(evaluation, instance);
    evaluation->expression = original_expression;
    evaluation->boxes[input] = box;
    weft_tensor_destroy(copy);
    return status;
}

/* The trials write a scratch output, so only the inputs are acquired. */
static weft_status autotune_on_host(weft_evaluation *evaluation, weft_execution execution, bool *has_tuned)
{
    weft_data_access access = weft_evaluation_get_access(evaluation, execution.plan);
    access.tensors[WEFT_OUTPUT] = NULL;
    WEFT_TRY(weft_execution_acquire_data(&execution, &access, &evaluation->call));
    return execution.plan->is_for_devices ? WEFT_OK : weft_autotune(&evaluation->call, &execution, has_tuned);
}

static weft_status try_evaluate(weft_evaluation *evaluation, weft_plan_instance *instance, int64_t workspace_limit)
{
    const weft_expression *expression = &evaluation->expression;
    weft_execution execution = {evaluation->world, .instance = instance, .alpha = expression->alpha,
                                .beta = expression->beta};
    weft_status status = evaluation->status;
    if (status == WEFT_OK) {
        WEFT_PROFILE_REGION(execution.world->profile, WEFT_PROFILE_PLAN);
        weft_signature signature = weft_evaluation_get_signature(evaluation);
        signature.workspace_limit = workspace_limit;
        if (!instance || !weft_plan_matches(instance->plan, &signature))
            status =
                weft_planner_get_plan(execution.world, &signature, evaluation->names->tensors, &execution.instance);
    }
    if (status != WEFT_OK)
        return weft_agree(&evaluation->call, status);
    execution.plan = execution.instance->plan;
    if (workspace_limit == 0)
        weft_profile_expression(execution.world->profile, execution.plan);
    const int aliased_input = find_aliased_input(expression, execution.plan);
    if (aliased_input != WEFT_OUTPUT)
        return evaluate_with_input_copy(evaluation, instance, aliased_input);
    if (execution.world->settings.search > 0) {
        bool has_tuned = false;
        WEFT_TRY(autotune_on_host(evaluation, execution, &has_tuned));
        if (has_tuned)
            return weft_evaluate_within_limit(evaluation, NULL);
    }
    weft_data_access access = weft_evaluation_get_access(evaluation, execution.plan);
    WEFT_TRY(weft_execution_acquire_data(&execution, &access, &evaluation->call));
    if (!execution.instance->is_recorded)
        weft_store_record_use(&execution.world->store, execution.plan, execution.instance->is_stored);
    execution.instance->is_recorded = true;
    (evaluation->assigns_partial_box ? weft_execute_assignment : weft_execute)(&execution);
    return weft_release_data(&access, &evaluation->call);
}

weft_status weft_evaluate_within_limit(weft_evaluation *evaluation, weft_plan_instance *instance)
{
    weft_status status;
    int64_t workspace_limit = 0;
    do
        status = try_evaluate(evaluation, instance, workspace_limit);
    while (weft_reduce_workspace_limit(evaluation->world, status, &workspace_limit));
    return status;
}
