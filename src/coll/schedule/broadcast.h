/* Broadcasts, as schedules. Pure. */
#ifndef WEFT_COLL_SCHEDULE_BROADCAST_H
#define WEFT_COLL_SCHEDULE_BROADCAST_H

#include "coll/schedule/schedule.h"
#include "coll/schedule/selection.h"

typedef struct {
    int root;
    weft_buffer_offset address; /* on this rank */
    int64_t bytes;
} weft_broadcast;

/* Appends this rank's steps, and returns one for further dependencies: on the root the predecessor of all
 * others, elsewhere the step that completes when all bytes have arrived. Ranks must append their common
 * broadcasts in the same order. */
int weft_broadcast_build(weft_schedule *schedule, const weft_hierarchy *hierarchy, const weft_coll_selection *selection,
                         weft_broadcast broadcast);

#endif
