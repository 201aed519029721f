/* Reads a full tensor, as a sum into a replicated one whose local arrays are the receivers' buffers. */
#include "contract/driver.h"
#include "contract/execute.h"
#include "mapping/default_layout.h"
#include "tensor/acquire.h"

static weft_status get_plan(const weft_tensor *tensor, int64_t workspace_limit, weft_plan_instance **instance)
{
    WEFT_PROFILE_REGION(tensor->world->profile, WEFT_PROFILE_PLAN);
    const weft_shape *packed_shape = tensor->shape;
    weft_shape shape;
    weft_layout replicated_layout;
    WEFT_TRY(weft_shape_init(&shape, packed_shape->order, packed_shape->extents, NULL));
    if (!weft_layout_replicate(&replicated_layout, &shape, tensor->world->comm.size))
        return WEFT_FAIL(WEFT_ERROR_MEMORY, "the size of the unpacked tensor overflows 63-bit addresses");
    const char *labels = weft_get_distinct_labels(shape.order);
    const weft_signature signature = {tensor->type,
                                      1,
                                      {&tensor->dense->layout, NULL, &replicated_layout},
                                      {labels, NULL, labels},
                                      .shared = tensor->dense->shared_base != NULL,
                                      .workspace_limit = workspace_limit};
    return weft_planner_get_plan(tensor->world, &signature, NULL, instance);
}

static weft_status try_read_all(weft_call *call, const weft_tensor *tensor, void *dense, int64_t workspace_limit)
{
    weft_execution execution = {tensor->world,
                                .operands = {weft_tensor_get_memory(tensor), [WEFT_OUTPUT] = {.local_array = dense}},
                                .alpha = weft_scalar_from_real(1)};
    const weft_status status = get_plan(tensor, workspace_limit, &execution.instance);
    execution.plan = status == WEFT_OK ? execution.instance->plan : NULL;
    WEFT_TRY(weft_world_agree(tensor->world, call, status,
                              status == WEFT_OK ? weft_plan_get_workspace_size(execution.plan, WEFT_ON_HOST)
                                                : (weft_workspace_size){0}));
    weft_execute(&execution);
    return WEFT_OK;
}

/* The receivers are all-gathered only when they have changed. */
static weft_status agree_on_receivers(weft_call *call, const weft_tensor *tensor, bool is_receiver)
{
    weft_world *world = tensor->world;
    const weft_status status = weft_planner_init(world);
    weft_planner *planner = weft_world_get_planner(world);
    call->any_flag = status == WEFT_OK && planner->receivers[world->comm.rank] != is_receiver;
    WEFT_TRY(weft_acquire_host_data(call, status, tensor, WEFT_READ_ONLY));
    if (call->any_flag) {
        weft_lru_shrink(&planner->cache.classes[WEFT_READ_ALL_PLANS], 0);
        MPI_Allgather(&is_receiver, 1, MPI_C_BOOL, planner->receivers, 1, MPI_C_BOOL, world->comm.mpi);
    }
    return WEFT_OK;
}

weft_status weft_tensor_read_all(const weft_tensor *tensor, void *dense)
{
    weft_call call;
    WEFT_TRY(weft_call_init_with_dense(&call, tensor, "weft_tensor_read_all"));
    WEFT_PROFILE_OPERATION(tensor->world->profile, call.name);
    WEFT_TRY(agree_on_receivers(&call, tensor, dense != NULL));
    weft_status status;
    int64_t workspace_limit = 0;
    do
        status = try_read_all(&call, tensor, dense, workspace_limit);
    while (weft_reduce_workspace_limit(tensor->world, status, &workspace_limit));
    return status;
}
