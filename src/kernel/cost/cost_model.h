/* The properties of a problem that the cost estimates share. Costs are in cycles of one core. */
#ifndef WEFT_KERNEL_COST_COST_MODEL_H
#define WEFT_KERNEL_COST_COST_MODEL_H

#include "kernel/cost/pair_cost.h"
#include "kernel/cost/tiling.h"

typedef struct {
    weft_memory_order order;
    weft_bitset private_indices;
    bool is_strided;           /* a strided array, which kernels may use in place */
    weft_bitset split_indices; /* of its fastest group, if that is split over several indices */
    bool fits_cache;           /* small enough to stay in the core's cache */
    int scatter_count;
    weft_bitset scatter_indices[WEFT_MAX_INDICES]; /* of each address term that is not strided */
    weft_pair_model pair;                          /* the first, if there are several pair groups */
} weft_operand_model;

typedef struct {
    const weft_problem *problem;
    const weft_kernels *kernels;
    const weft_cost_parameters *costs;
    double cache_size, workspace_limit;
    int64_t lengths[WEFT_MAX_INDICES];
    weft_operand_model operands[WEFT_OPERANDS];
} weft_cost_model;

void weft_cost_model_init(weft_cost_model *model, const weft_problem *problem, const weft_processor *processor);

/* Elements of an operand in a box. */
double weft_model_count_elements(const weft_cost_model *model, int operand, const int64_t *box);

/* How many of them are contiguous in memory, ignoring padding. */
double weft_get_run_length(const weft_memory_order *order, const int64_t *box);

/* To read a box of an operand from memory, and to write it back if it is the output. */
double weft_estimate_memory_cycles(const weft_cost_model *model, int operand, const int64_t *box);

/* The cycles of a box, whatever its tiling: coarse, but fast enough to compare many partitions. */
double weft_estimate_box_cycles(const weft_cost_model *model, const int64_t *box);

#endif
