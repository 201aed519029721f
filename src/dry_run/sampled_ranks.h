/* The ranks that a dry run plans for, when planning all would take too long. */
#ifndef WEFT_DRY_RUN_SAMPLED_RANKS_H
#define WEFT_DRY_RUN_SAMPLED_RANKS_H

#include "mapping/topology.h"

/* A rank, and the number of ranks that it represents in sums. */
typedef struct {
    int rank;
    double weight;
} weft_sampled_rank;

enum { WEFT_MIN_SAMPLED_RANKS = 32, WEFT_MAX_SAMPLED_RANKS = 1024 };

/* Lists all ranks if there are at most 64 or max_count, which is between the two constants above. Otherwise
 * lists rank 0, the last active rank, an idle one, full nodes for the sums, and quasirandom ranks for the
 * maxima. Returns their count; they are in ascending order. */
int weft_sample_ranks(weft_sampled_rank *samples, const weft_topology *topology, int last_active_rank, int max_count);

#endif
