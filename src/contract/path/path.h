/* The executing half of each execution path. plan/path has the planning half. */
#ifndef WEFT_CONTRACT_PATH_PATH_H
#define WEFT_CONTRACT_PATH_PATH_H

#include "contract/planner.h"
#include "contract/worker_group.h"
#include "plan/workspace.h"
#include "tensor/storage/dense.h"

typedef struct {
    char *local_array; /* this rank's, or NULL */
    char *shared_base; /* address 0 of all ranks' local arrays, or NULL */
} weft_operand_memory;

static inline weft_operand_memory weft_tensor_get_memory(const weft_tensor *tensor)
{
    return (weft_operand_memory){tensor->dense->local_array, tensor->dense->shared_base};
}

/* The arguments of one execution of a plan. */
typedef struct {
    weft_world *world;
    const weft_execution_plan *plan;
    weft_plan_instance *instance;                /* holds the plan's execution state */
    weft_operand_memory operands[WEFT_OPERANDS]; /* only on an elementwise path may the output overlap an input */
    weft_scalar alpha, beta;
    weft_execution_mode execution_mode; /* the plan's, or WEFT_ON_HOST */
} weft_execution;

/* `allocators` are positioned after the buffers of `workspace`. */
typedef void weft_path_executor(const weft_execution *execution, const weft_worker_group *worker_group,
                                const weft_workspace *workspace, weft_workspace_allocators *allocators);

weft_path_executor weft_execute_job, weft_execute_rounds;

/* The kernels for panels and local arrays, except for the output of a plan that reduces it. */
static inline const weft_kernels *weft_execution_get_kernels(const weft_execution *execution)
{
    const weft_type type = execution->plan->signature.type;
    return execution->execution_mode == WEFT_ON_DEVICE ? &execution->world->device.kernels[type].table
                                                       : weft_world_get_kernels(execution->world, type);
}

/* This rank's local array, addressed by the operand's layout. */
static inline weft_operand weft_execution_get_local_operand(const weft_execution *execution, int operand)
{
    const weft_layout *layout = &execution->plan->layouts[operand];
    return (weft_operand){execution->operands[operand].local_array,
                          weft_layout_get_primary(layout, execution->world->comm.rank) * layout->local_size};
}

#endif
