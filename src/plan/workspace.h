/* The workspace of a plan, and the policy for retrying with a smaller one when memory runs out. */
#ifndef WEFT_PLAN_WORKSPACE_H
#define WEFT_PLAN_WORKSPACE_H

#include "plan/execution_plan.h"

/* The kernels' buffers. A path allocates its other buffers after these. */
typedef struct {
    char *states, *scratch_buffers; /* one for each thread; no states if the plan has worker_state_bytes */
    char *split_k_buffers;          /* NULL if the path spans ranks: they are then in the shared workspace */
    weft_offload_workspace offload;
} weft_workspace;

void weft_workspace_init(weft_workspace *workspace, const weft_execution_plan *plan, weft_execution_mode execution_mode,
                         weft_workspace_allocators *allocators);

/* The bytes on the host, and on the device. */
weft_workspace_size weft_plan_get_workspace_size(const weft_execution_plan *plan, weft_execution_mode execution_mode);
weft_device_workspace_size weft_plan_get_device_workspace_size(const weft_execution_plan *plan,
                                                               weft_execution_mode execution_mode);

enum { WEFT_MIN_WORKSPACE_LIMIT = 16 << 10 };

/* After an out-of-memory error, lowers *workspace_limit (initially 0), or returns false if it is minimal.
 * available_bytes is the minimum over the ranks. */
bool weft_lower_workspace_limit(int64_t *workspace_limit, int64_t available_bytes);

/* A lower limit means more rounds of messages, so once their schedules exceed available_bytes, no retry can fit. */
static inline bool weft_plan_ends_retries(const weft_execution_plan *plan, int64_t available_bytes)
{
    return plan->signature.workspace_limit > 0 && plan->path->sends_messages && plan->metadata_bytes > available_bytes;
}

#endif
