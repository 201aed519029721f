/* Counts the bytes that a rank accesses in other ranks' local arrays through shared memory. */
#ifndef WEFT_PLAN_PATH_SHARED_TRAFFIC_H
#define WEFT_PLAN_PATH_SHARED_TRAFFIC_H

#include "kernel/driver/job.h"
#include "plan/machine.h"

/* The bytes of `operand` in other ranks' local arrays that this rank's workers access. Exact for nonsymmetric
 * modes with one index each; an estimate for groups, diagonals and noncontiguous index sets. */
int64_t weft_count_bytes_in_place(const weft_job *job, int operand, bool spans_ranks, const weft_machine *machine);

#endif
