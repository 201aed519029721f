/* A plan together with the mutable state that it keeps between executions. */
#ifndef WEFT_PLAN_INSTANCE_H
#define WEFT_PLAN_INSTANCE_H

#include "base/lru_cache.h"
#include "plan/store/store.h"

typedef struct {
    weft_lru_entry entry, state_entry; /* in a weft_plan_cache, which can evict worker_state alone */
    weft_execution_plan *plan;
    int64_t generation; /* of the store when the plan was created */
    bool is_stored;     /* the plan follows a stored strategy */
    bool is_recorded;   /* in the store */
    bool is_worker_state_valid;
    char *worker_state;    /* plan->worker_state_bytes, with the scatter vectors of the last execution */
    weft_offload *offload; /* if there is a plan->device_plan */
} weft_plan_instance;

/* Without hints.receivers or hints.strategy, uses the strategy that `store` has for the signature, if any. */
weft_status weft_plan_instance_create(const weft_store *store, const weft_signature *signature,
                                      weft_planner_hints hints, const weft_machine *machine,
                                      weft_plan_instance **instance);

/* Also removes it from its cache. NULL is ignored. */
void weft_plan_instance_destroy(weft_plan_instance *instance);

/* Allocates worker_state, if the plan needs one and it is missing. */
weft_status weft_plan_instance_restore_state(weft_plan_instance *instance);

/* `signature` must be congruent to that of the plan. */
bool weft_plan_has_same_boxes(const weft_execution_plan *plan, const weft_signature *signature);

static inline bool weft_plan_matches(const weft_execution_plan *plan, const weft_signature *signature)
{
    return weft_signature_is_congruent(&plan->signature, signature) && weft_plan_has_same_boxes(plan, signature);
}

#endif
