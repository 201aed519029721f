/* The executor of all data movement. It runs a pattern's schedule on the engine, and does its local copies. */
#ifndef WEFT_REDIST_EXECUTOR_H
#define WEFT_REDIST_EXECUTOR_H

#include "coll/engine.h"
#include "device/device.h"
#include "profile/profile.h"
#include "redist/indexed.h"
#include "redist/one_sided.h"
#include "redist/redist.h"

/* Runs one pattern at a time, and must not move meanwhile. */
typedef struct {
    weft_comm *comm;
    weft_profile *profile;
    const weft_kernels *kernels; /* that access the buffers */
    weft_request *request;       /* reserved for every schedule that is run */
    weft_bindings bindings;      /* for structured patterns, the caller sets `buffers` and add_kernels */
    char *scatter_vectors;       /* scatter_bytes of workspace, for structured patterns */
    weft_device *device;         /* that has the buffers, or NULL */

    /* In flight. */
    const void *pattern;
    int64_t round;
} weft_executor;

/* Starts a round of a structured pattern, without blocking. Ranks must start rounds in the same order. */
void weft_executor_start_round(weft_executor *executor, const weft_redist *redist, int64_t round);

/* Waits for the round in flight. For an output, it then adds the received panels in rank order. */
void weft_executor_finish_round(weft_executor *executor);

/* Runs an indexed pattern to its end. */
void weft_executor_run_indexed(weft_executor *executor, const weft_indexed_pattern *pattern);

/* Collective. Exchanges the sizes in pattern->sent, builds the schedule, and runs it to its end. */
void weft_executor_run_one_sided(weft_executor *executor, weft_one_sided_pattern *pattern);

#endif
