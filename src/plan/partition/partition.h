/* Distributes a problem's indices over a grid of ranks, and divides each rank's range into rounds. */
#ifndef WEFT_PLAN_PARTITION_PARTITION_H
#define WEFT_PLAN_PARTITION_PARTITION_H

#include "redist/intersection.h"

/* How a rank's range of one index is divided into panels: into blocks, and each of those into parts. */
typedef struct {
    int64_t block_count, block_length, part_count;

    /* If not NULL, a layout in which `mode` is block-distributed along this index. Each rank then starts at
     * the panel nearest to its own data, as in Cannon's algorithm, so that no owner serves all ranks at once. */
    const weft_layout *start_layout;
    int mode;
} weft_panel_blocking;

typedef struct {
    const weft_problem *problem;
    int ranks;
    weft_grid grid;                      /* along an axis that no chain has, all ranks but the first are idle */
    weft_chain chains[WEFT_MAX_INDICES]; /* cyclic if block_length is 1, else one block for each rank */
    weft_panel_blocking blockings[WEFT_MAX_INDICES];
    uint8_t round_order[WEFT_MAX_INDICES]; /* fastest first */
    int lockstep_ranks;                    /* this many consecutive ranks start at the same panels */
    const bool *receivers;                 /* if not NULL, each of these ranks computes the full problem */
} weft_partition;

/* The full problem in one round on rank 0. */
void weft_partition_init(weft_partition *partition, const weft_problem *problem, int ranks);

static inline int64_t weft_blocking_count_panels(const weft_panel_blocking *blocking)
{
    return blocking->block_count * blocking->part_count;
}

/* Whether a chain on the mode's index can distribute it exactly as the operand's layout does. */
bool weft_view_can_align(const weft_problem *problem, const weft_view *view, int mode);

/* A rank's range of an index over all rounds. */
weft_range weft_partition_get_range(const weft_partition *partition, int index, int rank);

weft_box_distribution weft_partition_get_boxes(const weft_partition *partition);

/* How many ranks compute, and the last of them. */
typedef struct {
    int count, last;
} weft_active_ranks;

/* Not for a partition with receivers. */
weft_active_ranks weft_partition_get_active_ranks(const weft_partition *partition);

/* Merges grid axes that act as one. Every rank keeps its range. */
void weft_partition_merge_axes(weft_partition *partition);

#endif
