/* Finds the contraction path of an einsum for a machine description. */
#include "base/element.h"
#include "dry_run/target.h"
#include "ops/checks.h"
#include "plan/einsum/contraction_path.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const weft_dry_job *job;
    weft_dry_target target;
    weft_einsum_expression expression;
    weft_shape shapes[WEFT_MAX_INPUTS + 1];
    int64_t input_bytes[WEFT_MAX_INPUTS], result_bytes[2 * WEFT_MAX_INPUTS];
    int64_t live_bytes; /* on rank 0, which has a local array of every tensor */
} dry_order_state;

static weft_status get_tensor_bytes(const dry_order_state *state, weft_dry_operand dry_operand, weft_shape *shape,
                                    int64_t *bytes)
{
    weft_layout layout;
    WEFT_TRY(weft_dry_get_shape(&dry_operand, shape));
    WEFT_TRY(weft_dry_get_layout(&state->target, shape, dry_operand.mapping, &layout));
    *bytes = layout.local_size * weft_type_get_size(state->job->type) + WEFT_TENSOR_METADATA_BYTES;
    return WEFT_OK;
}

static weft_status describe_operands(dry_order_state *state, int64_t *output_bytes)
{
    const weft_dry_job *job = state->job;
    WEFT_TRY(weft_einsum_init(&state->expression, job->input_count));
    WEFT_TRY(weft_check_not_null(job->inputs, "inputs"));
    for (int operand = 0; operand <= job->input_count; operand++) {
        const bool is_input = operand < job->input_count;
        const weft_dry_operand dry_operand = is_input ? job->inputs[operand] : job->output;
        int64_t *bytes = is_input ? &state->input_bytes[operand] : output_bytes;
        const weft_status status = get_tensor_bytes(state, dry_operand, &state->shapes[operand], bytes);
        if (status != WEFT_OK)
            return WEFT_FAIL(status, "%s: %s", weft_einsum_get_operand_name(&state->expression, operand).text,
                             weft_last_error());
        state->live_bytes = weft_saturating_add(state->live_bytes, *bytes);
        state->expression.operands[operand].shape = &state->shapes[operand];
        memcpy(state->expression.operands[operand].labels, dry_operand.labels, (size_t)state->shapes[operand].order);
    }
    return weft_einsum_check(&state->expression);
}

/* An intermediate whose size overflows counts as WEFT_SATURATED_SIZE, and is still reported. */
static void count_bystander_bytes(dry_order_state *state, weft_order *path, int64_t output_bytes)
{
    const int count = state->job->input_count;
    for (int s = 0; s < path->step_count; s++) {
        weft_order_step *step = &path->steps[s];
        step->bystander_bytes = state->live_bytes - (s + 1 == path->step_count ? output_bytes : 0);
        for (const int *operand_index = step->inputs; operand_index < step->inputs + step->input_count;
             operand_index++) {
            const int64_t bytes = *operand_index < count ? state->input_bytes[*operand_index]
                                                         : state->result_bytes[*operand_index - count];
            step->bystander_bytes = weft_max(0, step->bystander_bytes - bytes);
            state->live_bytes -= *operand_index < count || state->live_bytes == WEFT_SATURATED_SIZE ? 0 : bytes;
        }
        weft_shape shape;
        if (get_tensor_bytes(state, (weft_dry_operand){step->labels, step->extents, step->symmetry, NULL}, &shape,
                             &state->result_bytes[s]) != WEFT_OK)
            state->result_bytes[s] = WEFT_SATURATED_SIZE;
        state->live_bytes = weft_saturating_add(state->live_bytes, state->result_bytes[s]);
    }
}

static weft_status find_path(dry_order_state *state, weft_order **path)
{
    const weft_settings *settings = &state->target.settings;
    int64_t output_bytes = 0;
    WEFT_TRY(weft_dry_target_init(&state->target, state->job));
    WEFT_TRY(describe_operands(state, &output_bytes));
    weft_memory_budget budget = {.limit = settings->memory_limit};
    WEFT_TRY(weft_budget_reserve(&budget, state->live_bytes));
    const weft_memory_model memory_model = {weft_type_get_size(state->job->type), state->job->ranks,
                                            settings->replicate_below};
    const int64_t available_bytes =
        budget.limit < WEFT_SATURATED_SIZE ? budget.limit - budget.used : WEFT_SATURATED_SIZE;
    WEFT_TRY(weft_find_contraction_path(&state->expression, memory_model, WEFT_SATURATED_SIZE, path));
    if (available_bytes < WEFT_SATURATED_SIZE && (*path)->intermediate_bytes > (double)available_bytes) {
        weft_order_destroy(*path);
        WEFT_TRY(weft_find_contraction_path(&state->expression, memory_model, available_bytes, path));
    }
    (*path)->memory_limit = available_bytes < WEFT_SATURATED_SIZE ? budget.limit : 0;
    count_bystander_bytes(state, *path, output_bytes);
    return WEFT_OK;
}

weft_status weft_dry_order(const weft_dry_job *job, weft_order **order)
{
    if (order)
        *order = NULL;
    if (!job || !order)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "weft_dry_order: %s is NULL", job ? "order" : "job");
    dry_order_state *state = weft_allocate(1, sizeof *state);
    if (!state)
        return WEFT_ERROR_MEMORY;
    state->job = job;
    const weft_status status = find_path(state, order);
    weft_topology_finalize(&state->target.topology);
    free(state->expression.operands);
    free(state);
    return status == WEFT_OK ? WEFT_OK : WEFT_FAIL(status, "weft_dry_order: %s", weft_last_error());
}
