/* The public weft_plan: a plan instance that is outside the cache, and so is never evicted. */
#include "contract/evaluate.h"

#include "contract/partial_box.h"

#include <stdlib.h>
#include <string.h>

struct weft_plan {
    weft_world *world;
    weft_cleanup_hook cleanup_hook;
    int64_t serial;
    weft_plan_instance *instance;
    int64_t reserved_bytes; /* in the memory budget */
    char description[WEFT_MESSAGE_SIZE];
};

static void destroy_on_cleanup(void *plan)
{
    weft_plan_destroy(plan);
}

void weft_plan_destroy(weft_plan *plan)
{
    if (!plan)
        return;
    weft_remove_cleanup_hook(&plan->cleanup_hook);
    weft_pool_release_metadata(&plan->world->pool, plan->reserved_bytes);
    weft_plan_instance_destroy(plan->instance);
    free(plan);
}

static int64_t get_plan_bytes(const weft_plan_instance *instance)
{
    return (int64_t)sizeof(weft_plan) + instance->plan->metadata_bytes;
}

static weft_status reserve_instance_bytes(weft_plan *plan, const weft_plan_instance *instance)
{
    WEFT_TRY(weft_pool_reserve_metadata(&plan->world->pool, get_plan_bytes(instance) - plan->reserved_bytes));
    plan->reserved_bytes = get_plan_bytes(instance);
    return WEFT_OK;
}

/* If the new instance exceeds memory_limit, the plan keeps the old one, and the call uses the cache. */
static weft_status replace_instance(weft_plan *plan, const weft_signature *signature)
{
    weft_plan_instance *instance;
    WEFT_TRY(weft_planner_create_plan(plan->world, signature, (weft_planner_hints){0}, &instance));
    if (plan->instance && reserve_instance_bytes(plan, instance) != WEFT_OK) {
        weft_plan_instance_destroy(instance);
        return WEFT_OK;
    }
    weft_plan_instance_destroy(plan->instance);
    plan->instance = instance;
    weft_string_buffer text = weft_string_init(plan->description, sizeof plan->description);
    instance->plan->path->describe(instance->plan, &text);
    return WEFT_OK;
}

/* Collective. */
static weft_status reserve_plan(weft_plan *plan, weft_call *call)
{
    const weft_memory_budget *budget = &plan->world->pool.budget;
    if (!weft_comm_allreduce_and(call->comm, get_plan_bytes(plan->instance) <= budget->limit - budget->used))
        weft_world_release_workspace(plan->world);
    return weft_agree(call, reserve_instance_bytes(plan, plan->instance));
}

static weft_status create_local_plan(const weft_evaluation *evaluation, weft_plan **plan)
{
    WEFT_TRY(evaluation->status);
    if (!plan)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "plan is NULL");
    const weft_signature signature = weft_evaluation_get_signature(evaluation);
    WEFT_TRY(weft_labels_check(&signature, evaluation->names->tensors));
    *plan = weft_allocate(1, sizeof **plan);
    if (!*plan)
        return WEFT_ERROR_MEMORY;
    (*plan)->world = evaluation->world;
    weft_add_cleanup_hook(&evaluation->world->cleanup_hooks, &(*plan)->cleanup_hook, destroy_on_cleanup, *plan);
    return replace_instance(*plan, &signature);
}

weft_status weft_plan_create(const weft_expression *expression, weft_plan **plan)
{
    if (plan)
        *plan = NULL;
    weft_argument_names names = weft_default_argument_names;
    names.call = "weft_plan_create";
    weft_evaluation evaluation;
    WEFT_TRY(weft_evaluation_init(&evaluation, NULL, expression, &names));
    weft_status status = weft_agree(&evaluation.call, create_local_plan(&evaluation, plan));
    if (status == WEFT_OK)
        status = reserve_plan(*plan, &evaluation.call);
    if (status == WEFT_OK) {
        (*plan)->serial = ++evaluation.world->last_serial;
    } else if (plan) {
        weft_plan_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

static weft_status fail_shape_mismatch(const char *name, const weft_shape *actual, const weft_shape *expected)
{
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s has extents %s, but the plan was created for %s", name,
                     weft_format_shape(actual).text, weft_format_shape(expected).text);
}

/* Replans for tensors that differ from the planned ones only in their mappings, and after an import or autotuning. */
static weft_status update_plan(weft_plan *plan, const weft_evaluation *evaluation)
{
    WEFT_TRY(evaluation->status);
    const weft_signature actual = weft_evaluation_get_signature(evaluation),
                         *expected = &plan->instance->plan->signature;
    if (weft_plan_matches(plan->instance->plan, &actual) && plan->instance->generation == plan->world->store.generation)
        return WEFT_OK;
    if (actual.type != expected->type)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "the tensors have type %s, but the plan was created for %s",
                         weft_type_get_name(actual.type), weft_type_get_name(expected->type));
    WEFT_FOR_EACH (operand, weft_signature_get_operands(expected))
        if (!weft_shape_equal(&actual.layouts[operand]->shape, &expected->layouts[operand]->shape))
            return fail_shape_mismatch(evaluation->names->tensors[operand], &actual.layouts[operand]->shape,
                                       &expected->layouts[operand]->shape);
    return replace_instance(plan, &actual);
}

weft_status weft_plan_execute(weft_plan *plan, weft_scalar alpha, const weft_tensor *const *inputs, weft_scalar beta,
                              weft_tensor *output)
{
    weft_argument_names names = weft_default_argument_names;
    names.call = "weft_plan_execute";
    if (!plan && !output)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s: plan is NULL", names.call);
    weft_evaluation evaluation;
    if (!plan) {
        weft_call_init(&evaluation.call, &output->world->comm, names.call);
        return weft_agree(&evaluation.call, WEFT_FAIL(WEFT_ERROR_ARGUMENT, "plan is NULL"));
    }
    /* The labels are copied, since replanning destroys the instance that holds them. */
    const weft_signature *expected = &plan->instance->plan->signature;
    char labels[WEFT_OPERANDS][WEFT_MAX_ORDER + 1];
    memcpy(labels, plan->instance->plan->labels, sizeof labels);
    weft_expression expression = {alpha, expected->input_count, .beta = beta, output, labels[WEFT_OUTPUT]};
    for (int input = 0; input < expected->input_count; input++)
        expression.inputs[input] =
            (weft_input){inputs ? inputs[input] : NULL, labels[input], expected->conjugate[input], NULL};
    WEFT_TRY(weft_evaluation_init(&evaluation, plan->world, &expression, &names));
    weft_call_add_serial(&evaluation.call, "plan", plan->serial);
    /* update_plan may replace the instance, which holds the boxes. */
    memcpy(evaluation.boxes, plan->instance->plan->signature.boxes, sizeof evaluation.boxes);
    evaluation.status = update_plan(plan, &evaluation);
    memcpy(evaluation.boxes, plan->instance->plan->signature.boxes, sizeof evaluation.boxes);
    if (evaluation.status == WEFT_OK)
        evaluation.status = weft_check_output_box(&evaluation);
    const bool is_current = plan->instance->generation == plan->world->store.generation;
    return weft_evaluation_run(&evaluation, is_current ? plan->instance : NULL);
}

const char *weft_plan_describe(const weft_plan *plan)
{
    if (!plan)
        weft_set_error("weft_plan_describe: plan is NULL");
    return plan ? plan->description : NULL;
}
