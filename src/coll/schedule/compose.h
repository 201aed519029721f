/* All-reduce, reduce-scatter, all-gather and all-to-all over the levels of a machine, as schedules. Pure. */
#ifndef WEFT_COLL_SCHEDULE_COMPOSE_H
#define WEFT_COLL_SCHEDULE_COMPOSE_H

#include "coll/schedule/selection.h"
#include "coll/schedule/step_sequence.h"

/* Replaces the schedule's steps, and returns their scratch size. `hierarchy` has all ranks. `bytes` is per
 * block, if there is a block per rank; elements are never split. For block_of, see weft_coll_config. */
int64_t weft_compose_collective(weft_schedule *schedule, const weft_hierarchy *hierarchy,
                                const weft_coll_selection *selection, int64_t bytes, int64_t element_size,
                                const int *block_of);

#endif
