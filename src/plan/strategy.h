/* The free parameters of a plan, which are the same on every rank and determine the rest of it. */
#ifndef WEFT_PLAN_STRATEGY_H
#define WEFT_PLAN_STRATEGY_H

#include "kernel/driver/job.h"
#include "plan/partition/partition.h"

/* Indexes weft_paths, in order of preference. */
typedef enum {
    WEFT_PATH_NONE,
    WEFT_PATH_BLOCKWISE,
    WEFT_PATH_LOCAL,
    WEFT_PATH_SHARED,
    WEFT_PATH_MESSAGES,
    WEFT_PATH_COUNT
} weft_path_id;

/* Which fields of a strategy a path uses. */
typedef enum { WEFT_EMPTY_STRATEGY, WEFT_JOB_STRATEGY, WEFT_PARTITION_STRATEGY } weft_strategy_kind;

enum { WEFT_NO_START_OPERAND = -1 };

/* Holds no pointers, so it is valid for any plan with its signature. */
typedef struct {
    weft_path_id path;
    int64_t workspace_limit; /* as in weft_signature, for the parameters that each rank derives */
    bool is_for_devices;
    weft_job_strategy job;
    weft_partition partition;
    int start_operands[WEFT_MAX_INDICES]; /* the operand whose layout is partition.blockings[i].start_layout */
} weft_strategy;

void weft_strategy_set_partition(weft_strategy *strategy, const weft_partition *partition);
void weft_strategy_get_partition(const weft_strategy *strategy, const weft_problem *problem, weft_partition *partition);

/* 1 for a strategy without a partition. */
int64_t weft_strategy_count_rounds(const weft_strategy *strategy);

#endif
