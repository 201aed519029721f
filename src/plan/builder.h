/* Selects an execution path and builds its plan, from a signature and a machine description alone. */
#ifndef WEFT_PLAN_BUILDER_H
#define WEFT_PLAN_BUILDER_H

#include "plan/execution_plan.h"

extern const weft_path *const weft_paths[WEFT_PATH_COUNT];

/* The ids of the paths that give the correct result. `shared` is as in weft_signature. */
weft_bitset weft_get_applicable_paths(const weft_analysis *analysis, bool shared, int ranks);

/* The workspace_limit of hints.strategy, or else of `signature`, overrides that of `machine`. */
weft_status weft_execution_plan_create(const weft_signature *signature, weft_planner_hints hints,
                                       const weft_machine *machine, weft_execution_plan **plan);

/* NULL is ignored. */
void weft_execution_plan_destroy(weft_execution_plan *plan);

/* The strategy that reproduces a plan without receivers or boxes. */
void weft_plan_get_strategy(const weft_execution_plan *plan, weft_strategy *strategy);

/* For a signature without boxes, on the host: the planner's choice, then alternatives for autotuning. */
weft_status weft_list_candidate_strategies(const weft_signature *signature, const weft_machine *machine,
                                           weft_strategy *strategies, int capacity, int *count);

#endif
