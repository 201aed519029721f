/* Applies beta where the kernels cannot, and dispatches to the plan's path. */
#include "contract/execute.h"

#include "contract/profiling.h"
#include "contract/rescale.h"

static weft_path_executor *const executors[WEFT_PATH_COUNT] = {[WEFT_PATH_BLOCKWISE] = weft_execute_job,
                                                               [WEFT_PATH_LOCAL] = weft_execute_job,
                                                               [WEFT_PATH_SHARED] = weft_execute_job,
                                                               [WEFT_PATH_MESSAGES] = weft_execute_rounds};

static void execute_path(const weft_execution *execution)
{
    const weft_execution_plan *plan = execution->plan;
    weft_world *world = execution->world;
    weft_workspace workspace;
    weft_workspace_allocators allocators = {{.buffer = world->workspace.local},
                                            {.buffer = world->device.buffers[WEFT_DEVICE_WORKSPACE].data},
                                            {.buffer = world->device.buffers[WEFT_DEVICE_MESSAGES].data}};
    weft_workspace_init(&workspace, plan, execution->execution_mode, &allocators);
    const weft_worker_group worker_group = {&world->comm,
                                            world->profile,
                                            plan->path->spans_ranks,
                                            plan->path->sends_messages,
                                            plan->threads,
                                            plan->job_workspace,
                                            plan->worker_state_bytes > 0 ? execution->instance->worker_state
                                                                         : workspace.states,
                                            workspace.scratch_buffers,
                                            execution->instance->is_worker_state_valid};
    executors[plan->path->id](execution, &worker_group, &workspace, &allocators);
}

void weft_execute(const weft_execution *execution)
{
    const weft_execution_plan *plan = execution->plan;
    weft_world *world = execution->world;
    weft_execution scaled = *execution;
    scaled.alpha = weft_scalar_multiply(execution->alpha, plan->analysis.factor);
    const bool is_zero = plan->analysis.factor == 0 || weft_scalar_equals(execution->alpha, 0);
    const bool exceeds_range = !weft_type_is_double(plan->signature.type) && weft_scalar_exceeds_float(scaled.beta);
    if ((is_zero || !plan->fuses_beta || exceeds_range) && !weft_scalar_equals(scaled.beta, 1)) {
        WEFT_PROFILE_REGION(world->profile, WEFT_PROFILE_SCALE);
        weft_rescale(&plan->layouts[WEFT_OUTPUT], plan->index_sets[WEFT_OUTPUT], plan->labels[WEFT_OUTPUT],
                     world->comm.rank,
                     plan->reduces_output ? weft_world_get_kernels(world, plan->signature.type)
                                          : weft_execution_get_kernels(execution),
                     world->settings.threads, scaled.beta, scaled.operands[WEFT_OUTPUT].local_array);
        scaled.beta = weft_scalar_from_real(1);
        if (plan->path->spans_ranks)
            weft_profiled_barrier(&world->comm, world->profile);
    }
    if (is_zero)
        return;
    weft_profile_plan_work(world->profile, plan);
    execute_path(&scaled);
}
