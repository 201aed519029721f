/* A problem planned for a group of workers: threads, ranks that share memory, or both. */
#ifndef WEFT_KERNEL_DRIVER_JOB_H
#define WEFT_KERNEL_DRIVER_JOB_H

#include "kernel/cost/work_partition.h"
#include "kernel/driver/worker_state.h"

typedef struct {
    weft_problem problem;
    weft_work_partition partition;
    weft_tiling tiling;
} weft_stage;

/* Under split-K, the first stage writes partial sums, and a second adds them in order. All workers must
 * finish one stage before any starts the next. */
typedef struct {
    weft_processor processor;
    int workers, stage_count;
    int64_t split_k_size; /* elements */
    weft_stage stages[2];
} weft_job;

/* Bytes that a job needs. */
typedef struct {
    int64_t state, scratch; /* for each worker */
    int64_t split_k;        /* in memory that all workers share */
} weft_job_workspace;

/* No index of the problem may be empty. */
void weft_job_init(weft_job *job, const weft_problem *problem, int workers, const weft_processor *processor);

/* The choices for the first stage, from which everything else is derived. */
typedef struct {
    weft_work_partition partition;
    weft_tiling tiling; /* need not be completed */
} weft_job_strategy;

void weft_job_init_from_strategy(weft_job *job, const weft_problem *problem, int workers,
                                 const weft_processor *processor, const weft_job_strategy *strategy);

/* Lists distinct candidates for autotuning, starting with that of weft_job_init. Returns their count. */
int weft_job_list_strategies(weft_job_strategy *strategies, int capacity, const weft_problem *problem, int workers,
                             const weft_processor *processor);

/* Applies the strategy of template_job to a problem that differs only in its ranges. */
void weft_job_init_from_template(weft_job *job, const weft_problem *problem, const weft_job *template_job);

/* Raises each size in `workspace` to what the job needs. */
void weft_job_measure_workspace(const weft_job *job, weft_job_workspace *workspace);

void weft_job_run(const weft_job *job, int stage, const weft_job_data *data, const weft_worker *worker);

#endif
