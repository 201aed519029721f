/* The paths that run a single job, and the job planning that all paths share. */
#ifndef WEFT_PLAN_PATH_JOB_PLAN_H
#define WEFT_PLAN_PATH_JOB_PLAN_H

#include "plan/execution_plan.h"

typedef struct {
    weft_execution_plan base;
    weft_job *job;
} weft_job_plan;

extern const weft_path weft_none_path, weft_blockwise_path, weft_local_path, weft_shared_path;

static inline const weft_job *weft_plan_get_job(const weft_execution_plan *plan)
{
    return ((const weft_job_plan *)plan)->job;
}

/* Allocates *job, with only its first stage_count stages, and adds its sizes to `plan`. */
weft_status weft_plan_create_job(weft_execution_plan *plan, const weft_problem *problem, weft_planner_hints hints,
                                 const weft_machine *machine, weft_job **job);

/* Operations for a weft_path whose plan is a weft_job_plan. */
weft_status weft_job_plan_init(weft_execution_plan *plan, weft_planner_hints hints, const weft_machine *machine);
void weft_job_plan_finalize(weft_execution_plan *plan);
void weft_job_plan_estimate(const weft_execution_plan *plan, const weft_machine *machine, weft_plan_estimate *estimate);
bool weft_job_plan_get_problem(const weft_execution_plan *plan, int rank, int64_t round, weft_problem *problem);
void weft_job_plan_get_strategy(const weft_execution_plan *plan, weft_strategy *strategy);
weft_status weft_job_plan_list_strategies(const weft_problem *problem, int workers, const weft_machine *machine,
                                          weft_strategy *strategies, int capacity, int *count);

/* Designated initializers for the paths that run the full problem as one job. */
#define WEFT_JOB_PATH_OPERATIONS                                                                                       \
    .plan_size = sizeof(weft_job_plan), .strategy_kind = WEFT_JOB_STRATEGY, .plan = weft_job_plan_init,                \
    .finalize = weft_job_plan_finalize, .estimate = weft_job_plan_estimate,                                            \
    .get_local_problem = weft_job_plan_get_problem, .get_strategy = weft_job_plan_get_strategy,                        \
    .list_strategies = weft_job_plan_list_strategies

#endif
