/* The machine description that a plan depends on: that of a world, or of a dry run's target. */
#ifndef WEFT_PLAN_MACHINE_H
#define WEFT_PLAN_MACHINE_H

#include "coll/schedule/selection.h"
#include "kernel/cost/tiling.h"
#include "mapping/tiers.h"

/* Zero-initialized if no rank has a device. */
typedef struct {
    bool exist, are_forced;
    int64_t min_limit; /* the minimum of `limit` over the ranks with a device */
    int64_t cores;     /* the minimum number of cores that share one device */

    /* These two differ between ranks. */
    int64_t limit; /* bytes of device memory; 0 without a device */
    bool is_reached_by_mpi;
} weft_device_config;

typedef struct {
    int rank, ranks, threads;
    weft_processor processor;
    int64_t panel_size; /* bytes of all panels of one round, or 0 to choose */
    const weft_coll_config *coll_config;
    weft_tiers tiers;
    int64_t workspace_limit; /* bytes for each rank */
    weft_device_config devices;
    weft_status (*check_memory)(int64_t bytes); /* fails if a plan may not grow by `bytes`; or NULL */
} weft_machine;

/* A workspace_limit of 0 leaves the machine unchanged. The kernels' buffers get a third of the limit. */
static inline weft_machine weft_machine_limit_workspace(weft_machine machine, int64_t workspace_limit)
{
    if (workspace_limit > 0) {
        machine.workspace_limit = workspace_limit;
        machine.processor.workspace_limit = workspace_limit / 3 / machine.threads;
    }
    return machine;
}

#endif
