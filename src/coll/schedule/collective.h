/* The plan of a collective over all ranks. Pure. */
#ifndef WEFT_COLL_SCHEDULE_COLLECTIVE_H
#define WEFT_COLL_SCHEDULE_COLLECTIVE_H

#include "coll/schedule/selection.h"
#include "coll/schedule/step_sequence.h"

typedef struct {
    weft_collective collective;
    int64_t bytes;        /* of one block, where each rank has a block */
    int64_t element_size; /* 1 unless the bytes are added */
    int root;
    bool allows_mpi;
} weft_collective_task;

/* The schedule uses the buffers of step_sequence.h, and is empty if selection.uses_mpi. Starts zeroed. */
typedef struct {
    weft_coll_selection selection;
    weft_schedule schedule;
    int64_t scratch_bytes;
} weft_collective_plan;

/* Overwrites `plan`. Its schedule must be finalized even on failure. */
weft_status weft_collective_plan_build(weft_collective_plan *plan, const weft_coll_config *coll_config, int rank_count,
                                       int rank, weft_collective_task task);

#endif
