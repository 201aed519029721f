/* Partitions a problem among workers that share memory, so that no two write the same element. */
#ifndef WEFT_KERNEL_COST_WORK_PARTITION_H
#define WEFT_KERNEL_COST_WORK_PARTITION_H

#include "kernel/cost/tiling.h"
#include "kernel/cost/top_k.h"

/* Splits one index into intervals. In a projected group, the indices of interchangeable modes are split
 * together by their maximum, so that all orderings of a stored element go to one worker. */
typedef struct {
    weft_bitset indices;
    int part_count;
} weft_index_split;

typedef struct {
    int workers;       /* that get any work */
    int split_k_count; /* partial sums of the output, if summed indices are split */
    int split_count;
    weft_index_split splits[WEFT_MAX_PRIME_FACTORS];
} weft_work_partition;

#define WEFT_SINGLE_WORKER ((weft_work_partition){.workers = 1, .split_k_count = 1})

/* Inserts at least one partition into an empty top-k list. */
void weft_work_partition_search(weft_top_k *partitions, const weft_problem *problem, int workers, bool allows_split_k,
                                const weft_processor *processor);

/* Adds a split, unless two workers would then write one element. */
bool weft_work_partition_add_split(weft_work_partition *partition, const weft_problem *problem, weft_index_split split);

/* Whether no index is split into more parts than it has positions. */
bool weft_work_partition_fits(const weft_work_partition *partition, const weft_problem *problem);

/* The lengths of a typical worker's box. */
void weft_work_partition_get_lengths(const weft_work_partition *partition, const weft_problem *problem,
                                     int64_t *lengths);

/* Each worker has this many boxes, some of which may be empty. */
int weft_work_partition_count_boxes(const weft_work_partition *partition);

/* Returns the index of the split-K buffer that the box adds to. */
int weft_work_partition_get_box(const weft_work_partition *partition, const weft_problem *problem, int worker,
                                int box_index, weft_interval *box);

#endif
