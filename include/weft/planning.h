/* Planning without execution: dry runs for any machine, and strategies in files. */
#ifndef WEFT_PLANNING_H
#define WEFT_PLANNING_H

#include <stdio.h>
#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* ---- Stored strategies ---- */

/* Both are collective, and only rank 0 accesses the file. An import replaces all imported and autotuned
 * strategies, or fails and changes nothing. An export holds those, and the strategies of the other plans that
 * ran. */
weft_status weft_strategies_import(weft_world *world, const char *path);
weft_status weft_strategies_export(weft_world *world, const char *path);

/* Local. Prints a line for each imported or autotuned strategy: whether it was used, and if not, why. */
weft_status weft_strategies_report(const weft_world *world, FILE *stream);

/* ---- Dry runs ---- */

#define WEFT_DRY_RUN_MAX_RANKS 262144

/* The arguments of weft_tensor_create, with one label per mode. A NULL mapping is the default one. */
typedef struct {
    const char *labels;
    const int64_t *extents;
    const char *symmetry, *mapping;
} weft_dry_operand;

typedef struct {
    weft_type type;
    int input_count; /* 1 or 2; for weft_dry_order, up to WEFT_MAX_INPUTS */
    const weft_dry_operand *inputs;
    weft_dry_operand output;
    int ranks;
    const char *options; /* of the world; ranks_per_node, network and memory_limit describe its machine */
    bool every_rank;     /* plan for every rank, instead of a sample */
} weft_dry_job;

typedef struct {
    const char *name, *labels, *mapping;
    int64_t block_bytes;        /* of the local array, on each rank of the grid */
    int64_t max_bytes_received; /* by any one rank, for this operand */
} weft_forecast_operand;

/* One loop of a step: a label, or labels that stay packed together. */
typedef struct {
    const char *labels;
    const char *chain; /* on the step's grid, as in a mapping */
    int ways;          /* the number of parts, over ranks or threads */
    int64_t length, panels;
} weft_forecast_index;

/* One sum or contraction. */
typedef struct {
    const char *path;        /* "none", "blockwise", "local", "shared" or "messages" */
    const char *description; /* as from weft_plan_describe */
    const char *grid;        /* of the workers */
    bool stored;             /* it follows an imported strategy */
    int working_ranks;
    int64_t rounds;
    int operand_count, index_count;
    weft_forecast_operand operands[3]; /* the inputs, and then the output */
    weft_forecast_index indices[WEFT_MAX_ORDER];
    double seconds;
} weft_forecast_step;

/* The total bytes sent between ranks whose smallest common unit is `name`. */
typedef struct {
    const char *name; /* "node", "group", "island" or "machine" */
    int64_t bytes;
} weft_forecast_level;

typedef struct {
    int ranks, nodes, ranks_per_node;
    const char *machine;  /* as a stored strategy names it */
    int64_t memory_limit; /* 0 if there is none */

    /* The number of sampled ranks. If below `ranks`, sums are estimates, and maxima are over the sample. */
    int planned_ranks;

    int step_count, level_count;
    const weft_forecast_step *steps;
    weft_forecast_level levels[4];

    int64_t max_bytes_received; /* by any one rank, in messages or through shared memory */
    int64_t internode_bytes;    /* over all ranks */
    int64_t peak_bytes;         /* the maximum over the ranks of tensors plus workspace */
    int64_t tensor_bytes;       /* of that rank */
    double seconds;             /* estimated */
    double planning_seconds;    /* of processor time, measured for rank 0 */
} weft_forecast;

/* Plans the job as a new world of its ranks would, with the same errors. It needs no MPI, not even MPI_Init,
 * and allocates no tensor. */
weft_status weft_dry_run(const weft_dry_job *job, weft_forecast **forecast);

/* NULL is ignored. */
void weft_forecast_destroy(weft_forecast *forecast);

/* ---- Contraction paths ---- */

#define WEFT_MAX_INPUTS 1024

/* One sum or contraction. The job's inputs are numbered from 0, and the results of the steps follow them. */
typedef struct {
    int input_count, inputs[2];

    /* Of the result. They are empty in the last step, whose result is the output. */
    char labels[WEFT_MAX_ORDER + 1], symmetry[2 * WEFT_MAX_ORDER + 1];
    int64_t extents[WEFT_MAX_ORDER];

    double flops;            /* a multiplication and an addition are one each, also if complex */
    int64_t bystander_bytes; /* per rank, in live tensors that this step does not use */
} weft_order_step;

typedef struct {
    int step_count;
    weft_order_step *steps;
    double flops;
    double intermediate_bytes; /* the peak per rank, without padding */
    int64_t memory_limit;      /* 0 if there is none */
} weft_order;

/* The contraction path that weft_einsum would choose in a new world of the job's ranks. It needs no MPI. */
weft_status weft_dry_order(const weft_dry_job *job, weft_order **order);

/* NULL is ignored. */
void weft_order_destroy(weft_order *order);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
