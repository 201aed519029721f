/* What a partition costs on the message path: kernels, copies, messages at each tier, and memory. */
#ifndef WEFT_PLAN_PARTITION_COST_H
#define WEFT_PLAN_PARTITION_COST_H

#include "kernel/cost/cost_model.h"
#include "plan/machine.h"
#include "plan/partition/traffic.h"

/* The state that all estimates for one problem share. */
typedef struct {
    weft_machine machine;
    weft_cost_model model;
    weft_sample sample;
    double penalty_free_bytes; /* that a rank may send and receive without a traffic_penalty */
} weft_partition_model;

void weft_partition_model_init(weft_partition_model *partition_model, const weft_problem *problem,
                               const weft_machine *machine, weft_sample_size size);

typedef struct {
    double cycles;
    double traffic_penalty; /* the part of `cycles` that only biases the search */
    double moved_bytes;     /* that an active rank exchanges with others */
    double internode_bytes; /* of all ranks */
    double panel_bytes;     /* of one round, with their scatter vectors and the contention at one owner */
} weft_cost;

/* The traffic is that of the partition's grid and chains. */
weft_cost weft_partition_compute_cost(const weft_partition *partition, const weft_traffic *traffic,
                                      const weft_partition_model *partition_model);

/* The same, after estimating the traffic. */
weft_cost weft_partition_estimate_cost(const weft_partition *partition, const weft_partition_model *partition_model);

#endif
