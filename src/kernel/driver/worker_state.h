/* What a worker runs a job with: the operands, its memory, and the state of its tile loop. */
#ifndef WEFT_KERNEL_DRIVER_WORKER_STATE_H
#define WEFT_KERNEL_DRIVER_WORKER_STATE_H

#include "kernel/driver/prefetch_planner.h"

/* With a projected output, beta must be 1. */
typedef struct {
    weft_operand operands[WEFT_OPERANDS];
    weft_scalar alpha, beta;
    char *split_k_buffers;
} weft_job_data;

typedef struct {
    int index;
    char *state, *scratch;
    bool reuses_state;           /* `state` is unchanged since this worker last ran this stage */
    void (*poll)(void *context); /* if not NULL, is called between tiles */
    void *context;
} weft_worker;

typedef struct {
    const weft_problem *problem;
    const weft_tiling *tiling;
    const weft_kernels *kernels;
    weft_tile_accessor accessors[WEFT_OPERANDS];
    weft_prefetch_planner *prefetch_planners[WEFT_OPERANDS]; /* for the operands in next_tile_prefetch */
    weft_gemm_tile gemm;
    int64_t packed_offsets[2]; /* bytes into the worker's scratch */
    int64_t totals_offset;     /* likewise, of the double-precision totals of a long sum */
} weft_tile_loop;

#endif
