/* The operands' location influences the choice of a plan, which then determines where they move. */
#include "contract/operand_access.h"

#include <string.h>

weft_device_preference weft_evaluation_get_device_preference(const weft_evaluation *evaluation)
{
    weft_device_preference preference = WEFT_NO_PREFERENCE;
    WEFT_FOR_EACH (operand, weft_expression_get_operands(&evaluation->expression)) {
        const weft_tensor *tensor = weft_expression_get_operand(&evaluation->expression, operand).tensor;
        if (!tensor->dense->coherence || !evaluation->call.may_use_devices)
            return WEFT_PREFER_HOST;
        if (weft_tensor_prefers_device(tensor))
            preference = WEFT_PREFER_DEVICE;
    }
    return preference;
}

static bool overwrites_output(const weft_evaluation *evaluation)
{
    const char *labels = evaluation->expression.output_labels;
    if (!weft_scalar_equals(evaluation->expression.beta, 0) || evaluation->boxes[WEFT_OUTPUT])
        return false;
    for (int mode = 0; labels[mode]; mode++)
        if (evaluation->expression.output->shape->extents[mode] > 1 && strchr(labels + mode + 1, labels[mode]))
            return false;
    return true;
}

weft_data_access weft_evaluation_get_access(const weft_evaluation *evaluation, const weft_execution_plan *plan)
{
    weft_data_access access = {evaluation->world, .host_workspace = weft_plan_get_workspace_size(plan, WEFT_ON_HOST),
                               plan->is_for_devices, plan->reduces_output ? weft_bitset_single(WEFT_OUTPUT) : 0,
                               plan->execution_mode};
    WEFT_FOR_EACH (operand, weft_expression_get_operands(&evaluation->expression))
        access.tensors[operand] = weft_expression_get_operand(&evaluation->expression, operand).tensor;
    access.modes[WEFT_OUTPUT] = evaluation->expression.output->dense->coherence && overwrites_output(evaluation)
                                    ? WEFT_WRITE_ONLY
                                    : WEFT_READ_WRITE;
    if (access.execution_mode != WEFT_ON_HOST) {
        access.host_workspace_with_device = weft_plan_get_workspace_size(plan, access.execution_mode);
        access.device_workspace = weft_plan_get_device_workspace_size(plan, access.execution_mode);
    }
    return access;
}

weft_status weft_execution_acquire_data(weft_execution *execution, weft_data_access *access, weft_call *call)
{
    WEFT_TRY(weft_acquire_data(access, call, WEFT_OK));
    execution->execution_mode = access->execution_mode;
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        if (access->tensors[operand])
            execution->operands[operand] = access->is_for_devices
                                               ? (weft_operand_memory){weft_access_get_data(access, operand), NULL}
                                               : weft_tensor_get_memory(access->tensors[operand]);
    return WEFT_OK;
}
