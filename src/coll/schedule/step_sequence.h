/* Fork-join construction of a schedule: steps are concurrent until a join, on which later steps depend. Pure.
 * Steps of 0 bytes are omitted. */
#ifndef WEFT_COLL_SCHEDULE_STEP_SEQUENCE_H
#define WEFT_COLL_SCHEDULE_STEP_SEQUENCE_H

#include "base/memory.h"
#include "coll/schedule/schedule.h"

/* The buffers of a collective. One that works in place has no source. */
enum { WEFT_RESULT_BUFFER, WEFT_SOURCE_BUFFER, WEFT_SCRATCH_BUFFER };

typedef struct {
    weft_schedule *schedule;
    weft_bump_allocator *scratch;
    int dependency_step; /* the predecessor of new steps */
    int first_step;      /* the first step since the last join */
} weft_step_sequence;

/* A sequence concurrent with this one's steps since its last join. Its next join waits for both. */
weft_step_sequence weft_sequence_fork(const weft_step_sequence *sequence);

void weft_sequence_join(weft_step_sequence *sequence);

weft_buffer_offset weft_sequence_allocate_scratch(const weft_step_sequence *sequence, int64_t bytes);

/* These return their step, or WEFT_NO_STEP. */
int weft_sequence_add(const weft_step_sequence *sequence, weft_step step);
int weft_sequence_copy(const weft_step_sequence *sequence, weft_buffer_offset from, weft_buffer_offset to,
                       int64_t bytes, bool adds);

#endif
