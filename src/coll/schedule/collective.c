/* Builds the hierarchy, selects the algorithms, and builds the schedule. */
#include "coll/schedule/collective.h"

#include "coll/schedule/broadcast.h"
#include "coll/schedule/compose.h"

weft_status weft_collective_plan_build(weft_collective_plan *plan, const weft_coll_config *coll_config, int rank_count,
                                       int rank, weft_collective_task task)
{
    weft_hierarchy hierarchy;
    WEFT_TRY(weft_hierarchy_init(&hierarchy, &coll_config->levels, NULL, rank_count, rank));
    plan->selection = weft_select_algorithms(coll_config, &hierarchy, task.collective, task.bytes, task.allows_mpi);
    plan->scratch_bytes = 0;
    weft_schedule_clear(&plan->schedule);
    if (!plan->selection.uses_mpi && task.collective == WEFT_BCAST)
        weft_broadcast_build(&plan->schedule, &hierarchy, &plan->selection,
                             (weft_broadcast){task.root, {WEFT_RESULT_BUFFER, 0}, task.bytes});
    else if (!plan->selection.uses_mpi)
        plan->scratch_bytes = weft_compose_collective(&plan->schedule, &hierarchy, &plan->selection, task.bytes,
                                                      task.element_size, coll_config->block_of);
    weft_hierarchy_finalize(&hierarchy);
    return plan->schedule.status;
}
