/* The planner's machine model: nested groups of consecutive ranks, each with one shared uplink. */
#ifndef WEFT_MAPPING_TIERS_H
#define WEFT_MAPPING_TIERS_H

#include "base/cost_parameters.h"

#include <stdbool.h>

enum { WEFT_MAX_TIERS = 12 };

/* The cost of a transfer is the sum of the costs of the uplinks that it enters. */
typedef struct {
    int ranks;             /* in a group, or in the largest if they differ */
    double byte_cycles;    /* per byte that enters the group, for any of its ranks */
    double message_cycles; /* added to each message from outside */
} weft_tier;

/* Innermost first. Tier 0 has groups of one rank, and no tier has all ranks in one group. */
typedef struct {
    int count;
    int ranks_per_node; /* a broadcast enters such a group once; 1 where the topology is ignored */
    weft_tier tiers[WEFT_MAX_TIERS];
    bool has_network; /* several nodes, and the topology is not ignored */
} weft_tiers;

/* All ranks are equally far apart. */
static inline weft_tiers weft_make_flat_tiers(const weft_rates *rates)
{
    return (weft_tiers){1, 1, .tiers = {{1, rates->byte_sent, rates->message_sent}}};
}

#endif
