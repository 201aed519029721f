/* One rank's immutable plan for an expression, and the table of operations of its execution path. */
#ifndef WEFT_PLAN_EXECUTION_PLAN_H
#define WEFT_PLAN_EXECUTION_PLAN_H

#include "base/element.h"
#include "coll/schedule/schedule.h"
#include "device/offload.h"
#include "plan/analysis/labels.h"
#include "plan/machine.h"
#include "plan/strategy.h"

/* The fields common to all paths. Each path embeds this at the start of its own plan. */
typedef struct {
    const struct weft_path *path;
    weft_signature signature; /* points to the following copies */
    weft_layout layouts[WEFT_OPERANDS];
    char labels[WEFT_OPERANDS][WEFT_MAX_ORDER + 1];
    weft_index_set *index_sets[WEFT_OPERANDS];

    int ranks, threads;
    weft_analysis analysis;
    int64_t round_count;
    bool fuses_beta;         /* otherwise the output is scaled first */
    bool reduces_output;     /* a replicated output is summed in private copies, and all-reduced on the host */
    int64_t workspace_limit; /* of the signature, or of the strategy if one was given */
    weft_job_workspace job_workspace;
    int64_t worker_state_bytes;                 /* kept between executions; 0 if the state is in the workspace */
    int64_t remote_access_bytes[WEFT_OPERANDS]; /* of other ranks' local arrays, accessed in shared memory */

    bool is_for_devices; /* the same on all ranks, unlike the following fields */
    weft_execution_mode execution_mode;
    weft_device_constraints device_constraints;
    weft_device_plan *device_plan; /* of the last round; NULL if the device runs no kernel */
    int64_t tile_bytes, tile_scatter_bytes;

    int64_t metadata_bytes; /* of the plan and the execution state of one instance */
} weft_execution_plan;

/* Each field may be NULL. */
typedef struct {
    const bool *receivers;                    /* the ranks that each fill a private dense copy of the output */
    const weft_execution_plan *template_plan; /* has a congruent signature; only saves planning time */
    const weft_strategy *strategy;            /* replaces the planner's choice */
} weft_planner_hints;

/* Over a rank's private workspace, its device's workspace, and the pinned memory for device messages. */
typedef struct {
    weft_bump_allocator host, device, pinned;
} weft_workspace_allocators;

typedef struct {
    double cycles; /* of an active rank, by the cost model */
    weft_active_ranks active_ranks;
    weft_partition partition; /* of the indices over ranks or workers, for display */
} weft_plan_estimate;

/* The planning half of an execution path, like a solver of FFTW. contract/path has the executing half. */
typedef struct weft_path {
    weft_path_id id;
    const char *name; /* in strategy files and forecasts */
    size_t plan_size;
    weft_strategy_kind strategy_kind;
    bool is_elementwise; /* excludes later paths, has no strategy, and allows the output to alias an input */
    bool spans_ranks;    /* the threads of all ranks are workers of one job */
    bool sends_messages;

    /* `shared` is as in weft_signature. */
    bool (*is_applicable)(const weft_analysis *analysis, bool shared, int ranks);
    void (*describe)(const weft_execution_plan *plan, weft_string_buffer *text);

    /* The rest may be NULL where a path has nothing to do. `finalize` also follows a failed `plan`. */
    weft_status (*plan)(weft_execution_plan *plan, weft_planner_hints hints, const weft_machine *machine);
    void (*finalize)(weft_execution_plan *plan);
    void (*estimate)(const weft_execution_plan *plan, const weft_machine *machine, weft_plan_estimate *estimate);

    /* Returns false if `rank` is idle in `round`. */
    bool (*get_local_problem)(const weft_execution_plan *plan, int rank, int64_t round, weft_problem *problem);

    /* Adds the buffers beyond those of weft_workspace. Returns the bytes of their largest scatter vectors. */
    int64_t (*measure_workspace)(const weft_execution_plan *plan, weft_execution_mode execution_mode,
                                 weft_workspace_allocators *allocators);

    /* An operand's schedule in `round`, or its final reduction for round == round_count; NULL if none. */
    const weft_schedule *(*get_schedule)(const weft_execution_plan *plan, int operand, int64_t round);

    /* Both set only the fields of strategy_kind. The list starts with the planner's choice. */
    void (*get_strategy)(const weft_execution_plan *plan, weft_strategy *strategy);
    weft_status (*list_strategies)(const weft_problem *problem, int workers, const weft_machine *machine,
                                   weft_strategy *strategies, int capacity, int *count);
} weft_path;

/* The number of workers that share one job. */
static inline int weft_path_count_workers(const weft_path *path, int ranks, int threads)
{
    return threads * (path->spans_ranks ? ranks : 1);
}

static inline int64_t weft_plan_get_local_bytes(const weft_execution_plan *plan, int operand)
{
    return plan->layouts[operand].local_size * weft_type_get_size(plan->signature.type);
}

#endif
