/* Executes a weft_job_plan: the blockwise, local and shared paths. */
#include "contract/path/path.h"

#include "plan/path/job_plan.h"

#include <string.h>

/* Inputs are read from this rank's replica. A job that spans ranks writes the first replica of the output. */
static weft_operand get_operand(const weft_execution *execution, int operand)
{
    const weft_execution_plan *plan = execution->plan;
    const weft_operand_memory memory = execution->operands[operand];
    if (plan->path->is_elementwise)
        return (weft_operand){.data = memory.local_array};
    if (!memory.shared_base)
        return weft_execution_get_local_operand(execution, operand);
    const int replica = operand == WEFT_OUTPUT && plan->path->spans_ranks
                            ? 0
                            : weft_layout_get_replica_offset(&plan->layouts[operand], execution->world->comm.rank);
    return (weft_operand){.data = memory.shared_base + replica * weft_plan_get_local_bytes(plan, operand)};
}

static void update_replica(const weft_execution *execution)
{
    const weft_execution_plan *plan = execution->plan;
    const weft_operand_memory output = execution->operands[WEFT_OUTPUT];
    const int rank = execution->world->comm.rank, primary = weft_layout_get_primary(&plan->layouts[WEFT_OUTPUT], rank);
    const int64_t bytes = weft_plan_get_local_bytes(plan, WEFT_OUTPUT);
    if (output.local_array && primary != rank)
        memcpy(output.local_array, output.shared_base + primary * bytes, (size_t)bytes);
}

void weft_execute_job(const weft_execution *execution, const weft_worker_group *worker_group,
                      const weft_workspace *workspace, weft_workspace_allocators *allocators)
{
    (void)allocators;
    const weft_execution_plan *plan = execution->plan;
    weft_world *world = execution->world;
    const bool spans_ranks = plan->path->spans_ranks;
    if (!spans_ranks && !execution->operands[WEFT_OUTPUT].local_array)
        return;
    weft_job_data data = {.alpha = execution->alpha,
                          .beta = execution->beta,
                          .split_k_buffers = spans_ranks ? world->shared_workspace.shared : workspace->split_k_buffers};
    WEFT_FOR_EACH (operand, weft_signature_get_operands(&plan->signature)) {
        data.operands[operand] = get_operand(execution, operand);
        world->remote_access_bytes += plan->remote_access_bytes[operand];
    }
    if (execution->execution_mode != WEFT_ON_HOST) {
        WEFT_PROFILE_REGION(world->profile, WEFT_PROFILE_COMPUTE);
        weft_problem problem;
        plan->path->get_local_problem(plan, world->comm.rank, 0, &problem);
        weft_offload_run(&world->device, execution->instance->offload, &problem, &data, workspace->offload);
        return;
    }
    weft_worker_group_run(worker_group, weft_plan_get_job(plan), &data);
    execution->instance->is_worker_state_valid = plan->worker_state_bytes > 0;
    if (spans_ranks)
        update_replica(execution);
}
