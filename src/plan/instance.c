/* Creates a plan and its execution state. */
#include "plan/instance.h"

#include "plan/builder.h"

#include <stdlib.h>

static void destroy_worker_state(weft_lru_entry *state_entry)
{
    weft_plan_instance *instance = (void *)((char *)state_entry - offsetof(weft_plan_instance, state_entry));
    free(instance->worker_state);
    instance->worker_state = NULL;
    instance->is_worker_state_valid = false;
}

static void destroy_instance(weft_lru_entry *entry)
{
    weft_plan_instance *instance = (weft_plan_instance *)entry;
    weft_lru_evict(&instance->state_entry);
    weft_execution_plan_destroy(instance->plan);
    free(instance->offload);
    free(instance);
}

weft_status weft_plan_instance_restore_state(weft_plan_instance *instance)
{
    if (instance->worker_state || instance->plan->worker_state_bytes == 0)
        return WEFT_OK;
    instance->worker_state = weft_allocate_uninitialized(instance->plan->worker_state_bytes, 1);
    return instance->worker_state ? WEFT_OK : WEFT_ERROR_MEMORY;
}

static weft_status init_instance(weft_plan_instance *instance, const weft_store *store, const weft_signature *signature,
                                 weft_planner_hints hints, const weft_machine *machine)
{
    weft_strategy stored_strategy;
    instance->entry.destroy = destroy_instance;
    instance->state_entry.destroy = destroy_worker_state;
    instance->generation = store->generation;
    if (!hints.receivers && !hints.strategy)
        WEFT_TRY(weft_store_find(store, signature, &stored_strategy, &instance->is_stored));
    hints.strategy = instance->is_stored ? &stored_strategy : hints.strategy;
    WEFT_TRY(weft_execution_plan_create(signature, hints, machine, &instance->plan));
    instance->state_entry.bytes = instance->plan->worker_state_bytes;
    instance->entry.bytes = instance->plan->metadata_bytes - instance->state_entry.bytes;
    if (instance->plan->device_plan) {
        if (!(instance->offload = weft_allocate(1, sizeof *instance->offload)))
            return WEFT_ERROR_MEMORY;
        instance->offload->plan = *instance->plan->device_plan;
    }
    return weft_plan_instance_restore_state(instance);
}

weft_status weft_plan_instance_create(const weft_store *store, const weft_signature *signature,
                                      weft_planner_hints hints, const weft_machine *machine,
                                      weft_plan_instance **instance)
{
    *instance = weft_allocate(1, sizeof **instance);
    const weft_status status =
        *instance ? init_instance(*instance, store, signature, hints, machine) : WEFT_ERROR_MEMORY;
    if (status != WEFT_OK) {
        weft_plan_instance_destroy(*instance);
        *instance = NULL;
    }
    return status;
}

void weft_plan_instance_destroy(weft_plan_instance *instance)
{
    if (instance)
        weft_lru_evict(&instance->entry);
}

bool weft_plan_has_same_boxes(const weft_execution_plan *plan, const weft_signature *signature)
{
    WEFT_FOR_EACH (operand, weft_signature_get_operands(signature))
        if (!weft_box_equal(plan->index_sets[operand], signature->boxes[operand], plan->layouts[operand].shape.order))
            return false;
    return true;
}
