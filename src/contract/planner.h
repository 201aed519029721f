/* A world's plan cache, and the requests in which its engine runs the schedules of plans. */
#ifndef WEFT_CONTRACT_PLANNER_H
#define WEFT_CONTRACT_PLANNER_H

#include "coll/engine.h"
#include "plan/cache.h"
#include "world/world.h"

/* The minimum over the ranks applies. */
typedef enum { WEFT_RETRY_NEVER = -2, WEFT_RETRY_WITHOUT_WORKSPACE, WEFT_RETRY_WITH_LOWER_LIMIT } weft_retry;

typedef struct {
    weft_world *world;
    weft_plan_cache cache; /* the memory budget counts its pinned instance */
    int64_t generation;    /* of the store when the cache was last cleared */
    weft_retry retry;      /* if the current attempt runs out of memory */
    weft_request requests[WEFT_OPERANDS];
    bool receivers[]; /* for each rank, in all WEFT_READ_ALL_PLANS */
} weft_planner;

/* NULL before weft_planner_init. */
weft_planner *weft_world_get_planner(const weft_world *world);

/* Local. Creates the world's planner, unless it exists. The following functions call it. */
weft_status weft_planner_init(weft_world *world);

/* Local. The caller owns *instance. */
weft_status weft_planner_create_plan(weft_world *world, const weft_signature *signature, weft_planner_hints hints,
                                     weft_plan_instance **instance);

/* Local. The cache owns *instance, and pins it until the next lookup or weft_reduce_workspace_limit. Fails if
 * it exceeds memory_limit. On a miss, the labels are checked, with these operand names in messages. `names`
 * is NULL for a plan that copies a tensor to the planner's `receivers`. */
weft_status weft_planner_get_plan(weft_world *world, const weft_signature *signature, const char *const *names,
                                  weft_plan_instance **instance);

/* For workspace_limit, see weft_signature. */
weft_machine weft_world_get_machine(const weft_world *world, int64_t workspace_limit);

/* Collective, with the global status of an attempt under *workspace_limit (initially 0). Unpins its plan. If
 * it ran out of memory and a retry may succeed, frees the workspace or lowers the limit, and returns true. */
bool weft_reduce_workspace_limit(weft_world *world, weft_status status, int64_t *workspace_limit);

const weft_kernels *weft_world_get_kernels(const weft_world *world, weft_type type);

#endif
