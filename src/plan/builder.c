/* The registry of execution paths, the choice among them, and the fields common to their plans. */
#include "plan/builder.h"

#include "kernel/cost/cost_model.h"
#include "plan/device_mode.h"
#include "plan/path/job_plan.h"
#include "plan/path/messages.h"

#include <stdlib.h>
#include <string.h>

const weft_path *const weft_paths[WEFT_PATH_COUNT] = {&weft_none_path, &weft_blockwise_path, &weft_local_path,
                                                      &weft_shared_path, &weft_messages_path};

weft_bitset weft_get_applicable_paths(const weft_analysis *analysis, bool shared, int ranks)
{
    weft_bitset paths = 0;
    for (int id = 0; id < WEFT_PATH_COUNT; id++)
        if (weft_paths[id]->is_applicable(analysis, shared, ranks)) {
            paths |= weft_bitset_single(id);
            if (weft_paths[id]->is_elementwise)
                break;
        }
    return paths;
}

static bool is_worth_distributing(const weft_problem *problem, const weft_machine *machine)
{
    weft_cost_model model;
    weft_cost_model_init(&model, problem, &machine->processor);
    return weft_estimate_box_cycles(&model, model.lengths) >= model.costs->box.min_distributed;
}

/* The first applicable path, except that devices and large problems skip the local one if they can. */
static const weft_path *choose_path(const weft_analysis *analysis, bool shared, bool is_for_devices,
                                    const weft_machine *machine)
{
    const weft_bitset paths = weft_get_applicable_paths(analysis, shared && !is_for_devices, machine->ranks);
    const int first = (int)weft_min(weft_bitset_find_next(paths, 0), WEFT_PATH_COUNT - 1),
              second = weft_bitset_find_next(paths, first + 1);
    const bool skips_first = first == WEFT_PATH_LOCAL && second < WEFT_PATH_COUNT &&
                             (is_for_devices || is_worth_distributing(&analysis->problem, machine));
    return weft_paths[skips_first ? second : first];
}

static const weft_path *choose_hinted_path(const weft_signature *signature, const weft_analysis *analysis,
                                           weft_planner_hints hints, bool is_for_devices, const weft_machine *machine)
{
    if (hints.strategy)
        return weft_paths[hints.strategy->path];
    if (!hints.receivers || analysis->factor == 0)
        return choose_path(analysis, signature->shared, is_for_devices, machine);
    return signature->shared || weft_layout_is_fully_replicated(signature->layouts[0], machine->ranks)
               ? &weft_local_path
               : &weft_messages_path;
}

/* Only the host writes replicas, so that they stay identical whatever devices their ranks have. It can add
 * the all-reduced sums of the devices. */
static bool should_use_devices(const weft_signature *signature, const weft_analysis *analysis, weft_planner_hints hints,
                               const weft_machine *machine)
{
    const weft_layout *output = analysis->problem.views[WEFT_OUTPUT].layout;
    if (signature->device_preference == WEFT_PREFER_HOST || !output)
        return false;
    if (weft_layout_count_replicas(output) > 1 &&
        !(weft_layout_is_fully_replicated(output, machine->ranks) &&
          choose_hinted_path(signature, analysis, hints, true, machine)->sends_messages))
        return false;
    if (hints.strategy)
        return hints.strategy->is_for_devices;
    return signature->device_preference == WEFT_PREFER_DEVICE ||
           weft_is_worth_offloading(&analysis->problem, machine, 1);
}

/* Also points the views of plan->analysis to the copies. */
static weft_status copy_signature(weft_execution_plan *plan, const weft_signature *signature)
{
    plan->signature = *signature;
    WEFT_FOR_EACH (operand, weft_signature_get_operands(signature)) {
        plan->layouts[operand] = *signature->layouts[operand];
        memcpy(plan->labels[operand], signature->labels[operand], (size_t)signature->layouts[operand]->shape.order);
        plan->signature.layouts[operand] = &plan->layouts[operand];
        plan->signature.labels[operand] = plan->labels[operand];
        if (signature->boxes[operand])
            WEFT_TRY(weft_box_clone(signature->boxes[operand], signature->layouts[operand]->shape.order,
                                    operand == WEFT_OUTPUT, &plan->index_sets[operand], &plan->metadata_bytes));
        plan->signature.boxes[operand] = plan->index_sets[operand];
        weft_view *view = &plan->analysis.problem.views[operand];
        if (view->layout) {
            view->layout = &plan->layouts[operand];
            view->box = plan->index_sets[operand];
        }
    }
    return WEFT_OK;
}

weft_status weft_execution_plan_create(const weft_signature *signature, weft_planner_hints hints,
                                       const weft_machine *machine, weft_execution_plan **plan)
{
    const int64_t workspace_limit = hints.strategy ? hints.strategy->workspace_limit : signature->workspace_limit;
    const weft_machine limited_machine = weft_machine_limit_workspace(*machine, workspace_limit);
    weft_analysis analysis;
    weft_labels_analyze(&analysis, signature);
    const bool is_for_devices = should_use_devices(signature, &analysis, hints, &limited_machine);
    const weft_path *path = choose_hinted_path(signature, &analysis, hints, is_for_devices, &limited_machine);
    weft_execution_plan *new_plan = weft_allocate(1, path->plan_size);
    if (!new_plan)
        return WEFT_ERROR_MEMORY;
    new_plan->path = path;
    new_plan->ranks = machine->ranks;
    new_plan->threads = machine->threads;
    new_plan->analysis = analysis;
    new_plan->round_count = 1;
    new_plan->workspace_limit = workspace_limit;
    new_plan->is_for_devices = is_for_devices;
    new_plan->metadata_bytes = (int64_t)path->plan_size;
    weft_status status = copy_signature(new_plan, signature);
    if (status == WEFT_OK && path->plan)
        status = path->plan(new_plan, hints, &limited_machine);
    if (status == WEFT_OK && is_for_devices)
        status = weft_plan_init_device(new_plan, &limited_machine);
    if (status == WEFT_OK)
        *plan = new_plan;
    else
        weft_execution_plan_destroy(new_plan);
    return status;
}

void weft_execution_plan_destroy(weft_execution_plan *plan)
{
    if (!plan)
        return;
    if (plan->path->finalize)
        plan->path->finalize(plan);
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        free(plan->index_sets[operand]);
    free(plan->device_plan);
    free(plan);
}

void weft_plan_get_strategy(const weft_execution_plan *plan, weft_strategy *strategy)
{
    *strategy = (weft_strategy){plan->path->id, .workspace_limit = plan->workspace_limit, plan->is_for_devices};
    if (plan->path->get_strategy)
        plan->path->get_strategy(plan, strategy);
}

weft_status weft_list_candidate_strategies(const weft_signature *signature, const weft_machine *machine,
                                           weft_strategy *strategies, int capacity, int *count)
{
    const weft_machine limited_machine = weft_machine_limit_workspace(*machine, signature->workspace_limit);
    weft_analysis analysis;
    weft_labels_analyze(&analysis, signature);
    const weft_path *path = choose_path(&analysis, signature->shared, false, &limited_machine);
    for (int i = 0; i < capacity; i++)
        strategies[i] = (weft_strategy){path->id, .workspace_limit = signature->workspace_limit};
    *count = 1;
    const int workers = weft_path_count_workers(path, machine->ranks, machine->threads);
    return path->list_strategies
               ? path->list_strategies(&analysis.problem, workers, &limited_machine, strategies, capacity, count)
               : WEFT_OK;
}
