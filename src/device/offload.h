/* Runs a problem on the device. */
#ifndef WEFT_DEVICE_OFFLOAD_H
#define WEFT_DEVICE_OFFLOAD_H

#include "device/device_plan.h"
#include "device/dispatch.h"
#include "kernel/address/triangle_region.h"
#include "kernel/driver/job.h"

/* A device plan, and the nests that its last run left on the device if it has only one tile. They start
 * zero-initialized. */
typedef struct {
    weft_device_plan plan;
    weft_device_nest nests[WEFT_OPERANDS][WEFT_REGION_LOWER + 1]; /* for each region */
} weft_offload;

/* The plan's `bytes` on the device, and its scatter_bytes on the host. */
typedef struct {
    char *panels, *scatter_vectors;
} weft_offload_workspace;

/* Unless the plan is out of core, the operands are on the device, and this returns asynchronously. */
void weft_offload_run(weft_device *device, weft_offload *offload, const weft_problem *problem,
                      const weft_job_data *data, weft_offload_workspace workspace);

#endif
