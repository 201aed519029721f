/* The same code lays out a workspace to measure it and to use it. */
#include "plan/workspace.h"

void weft_workspace_init(weft_workspace *workspace, const weft_execution_plan *plan, weft_execution_mode execution_mode,
                         weft_workspace_allocators *allocators)
{
    const weft_job_workspace sizes = plan->job_workspace;
    weft_bump_allocator *host = &allocators->host;
    *workspace = (weft_workspace){0};
    if (execution_mode == WEFT_ON_HOST) {
        if (plan->worker_state_bytes == 0)
            workspace->states = weft_bump_allocate(host, weft_saturating_multiply(plan->threads, sizes.state));
        workspace->scratch_buffers = weft_bump_allocate(host, weft_saturating_multiply(plan->threads, sizes.scratch));
        workspace->split_k_buffers = plan->path->spans_ranks ? NULL : weft_bump_allocate(host, sizes.split_k);
    } else {
        workspace->offload.panels = weft_bump_allocate(&allocators->device, plan->tile_bytes);
        workspace->offload.scatter_vectors = weft_bump_allocate(host, plan->tile_scatter_bytes);
    }
}

/* Returns the bytes of the path's largest scatter vectors. */
static int64_t measure_workspace(const weft_execution_plan *plan, weft_execution_mode execution_mode,
                                 weft_workspace_allocators *allocators)
{
    weft_workspace workspace;
    weft_workspace_init(&workspace, plan, execution_mode, allocators);
    return plan->path->measure_workspace ? plan->path->measure_workspace(plan, execution_mode, allocators) : 0;
}

weft_workspace_size weft_plan_get_workspace_size(const weft_execution_plan *plan, weft_execution_mode execution_mode)
{
    weft_workspace_allocators allocators = {0};
    measure_workspace(plan, execution_mode, &allocators);
    const int64_t shared_bytes = plan->path->spans_ranks ? plan->job_workspace.split_k : 0;
    return (weft_workspace_size){allocators.host.used,
                                 weft_round_up(weft_ceil_div(shared_bytes, plan->ranks), WEFT_CACHE_LINE)};
}

weft_device_workspace_size weft_plan_get_device_workspace_size(const weft_execution_plan *plan,
                                                               weft_execution_mode execution_mode)
{
    weft_workspace_allocators allocators = {0};
    const int64_t scatter_bytes =
        weft_max(plan->tile_scatter_bytes, measure_workspace(plan, execution_mode, &allocators));
    return (weft_device_workspace_size){allocators.device.used, allocators.pinned.used,
                                        execution_mode == WEFT_ON_DEVICE ? scatter_bytes : 0};
}

/* Limits are powers of two, so that cached plans stay valid when small tensors are created or destroyed. */
bool weft_lower_workspace_limit(int64_t *workspace_limit, int64_t available_bytes)
{
    if (*workspace_limit == WEFT_MIN_WORKSPACE_LIMIT)
        return false;
    const int64_t max_limit = *workspace_limit > 0 ? *workspace_limit / 2 : available_bytes;
    for (*workspace_limit = WEFT_MIN_WORKSPACE_LIMIT; *workspace_limit <= max_limit / 2;)
        *workspace_limit *= 2;
    return true;
}
