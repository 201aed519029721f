/* Panel blocking: divides each rank's part of a partition into rounds. */
#ifndef WEFT_PLAN_PARTITION_PANEL_BLOCKING_H
#define WEFT_PLAN_PARTITION_PANEL_BLOCKING_H

#include "plan/partition/cost.h"

typedef struct {
    weft_partition partition;
    weft_cost cost;
} weft_candidate;

/* The cheapest candidates so far, cheapest first. */
typedef struct {
    weft_candidate *candidates;
    int count, capacity;
    double max_internode_bytes; /* of an accepted candidate */
} weft_candidate_list;

/* Adds a few blockings of a partition whose chains are set. */
void weft_partition_add_blockings(const weft_partition *partition, const weft_partition_model *partition_model,
                                  weft_candidate_list *list);

/* Adds a partition that was blocked for another machine, with the same panels. */
void weft_partition_add_candidate(const weft_partition *partition, const weft_partition_model *partition_model,
                                  weft_candidate_list *list);

#endif
