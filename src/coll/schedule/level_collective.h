/* One algorithm within one level group. Pure. */
#ifndef WEFT_COLL_SCHEDULE_LEVEL_COLLECTIVE_H
#define WEFT_COLL_SCHEDULE_LEVEL_COLLECTIVE_H

#include "coll/schedule/selection.h"
#include "coll/schedule/step_sequence.h"

typedef struct {
    weft_step_sequence sequence;
    weft_level_group group;
    weft_algorithm algorithm;
    int64_t direct_peers;

    /* Group rank r owns bytes [offsets[r], offsets[r + 1]) of `data`. */
    weft_buffer_offset data;
    const int64_t *offsets;

    /* If nonzero, a direct or shared reduce-scatter preserves `data`: it reads the first prefix_bytes of each
     * part, and accumulates into `sum`. */
    int64_t prefix_bytes;
    weft_buffer_offset sum;
} weft_level_collective;

/* Each rank ends with the sum of its part; its other parts are clobbered. */
void weft_level_build_reduce_scatter(weft_level_collective *coll);

/* Each rank starts with its part, and ends with all. */
void weft_level_build_allgather(weft_level_collective *coll);

void weft_level_build_allreduce(weft_level_collective *coll, int64_t element_size);

/* Here `offsets` counts destinations. For each, `data` has a block from every rank of this rank's unit. For
 * each destination that this rank owns, `result` gets a block from every rank of the group's units. */
void weft_level_build_alltoall(weft_level_collective *coll, weft_buffer_offset result, int64_t block_bytes);

/* The number of peers in one round of the ring, direct or shared algorithm. */
static inline int weft_level_count_concurrent_peers(const weft_level_collective *coll)
{
    const int64_t max_peers = coll->algorithm == WEFT_RING     ? 1
                              : coll->algorithm == WEFT_DIRECT ? coll->direct_peers
                                                               : WEFT_SATURATED_SIZE;
    return (int)weft_max(1, weft_min(max_peers, coll->group.size - 1));
}

/* These use the shared-memory channel if the algorithm is WEFT_SHARED. */
void weft_level_add_send(const weft_level_collective *coll, int group_rank, weft_buffer_offset from, int64_t bytes);
void weft_level_add_receive(const weft_level_collective *coll, int group_rank, weft_buffer_offset to, int64_t bytes);

#endif
