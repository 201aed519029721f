/* The traffic of each operand under a partition's grid and chains, whatever its rounds. */
#ifndef WEFT_PLAN_PARTITION_TRAFFIC_H
#define WEFT_PLAN_PARTITION_TRAFFIC_H

#include "mapping/tiers.h"
#include "plan/partition/sample.h"

typedef struct {
    double remote_fraction;                  /* of the elements that a rank uses, those that other ranks own */
    double internode_fraction;               /* those that enter its node for it */
    double byte_cycles;                      /* for each byte that it uses, over all tiers */
    double message_cycles;                   /* for each owner of a panel */
    weft_bitset misaligned_modes;            /* distributed modes that the partition distributes differently */
    double sharing_rank_count, node_workers; /* ranks that work on the same elements: in all, and in one node */
} weft_operand_traffic;

typedef struct {
    weft_bitset moved_operands;
    int64_t local_lengths[WEFT_MAX_INDICES]; /* on the busiest rank */
    weft_operand_traffic operands[WEFT_OPERANDS];
} weft_traffic;

void weft_traffic_estimate(weft_traffic *traffic, const weft_partition *partition, const weft_sample *sample,
                           const weft_tiers *tiers);

/* Whether every rank owns all elements of the operand that it needs. */
bool weft_is_stationary(const weft_partition *partition, int operand);

#endif
