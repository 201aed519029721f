/* How a device computes a problem: the kernel, the tile lengths, and the operands that are packed into panels. */
#ifndef WEFT_DEVICE_DEVICE_PLAN_H
#define WEFT_DEVICE_DEVICE_PLAN_H

#include "device/bundle.h"
#include "kernel/cost/tiling.h"

typedef struct {
    int64_t workspace_limit; /* bytes for panels */
    int64_t max_entries;     /* of a scatter vector */
    bool is_out_of_core;
    weft_blas_policy blas;
    const weft_cost_parameters *costs;
} weft_device_constraints;

typedef enum {
    WEFT_DEVICE_LEVEL1,
    WEFT_DEVICE_GETT,
    WEFT_DEVICE_CUBLAS,
    WEFT_DEVICE_UNPACK, /* a sum that is one copy, through the scatter vectors of its input */
    WEFT_DEVICE_PACK    /* or of its output */
} weft_device_method;

/* The layout in which the kernel accesses an operand. */
typedef struct {
    int count;
    uint8_t order[WEFT_MAX_INDICES]; /* a panel's indices, fastest first; it has none that is private */
    int64_t bytes;                   /* of a panel */

    int64_t origin, strides[WEFT_MAX_INDICES]; /* of an operand that needs no scatter vectors */
} weft_operand_layout;

typedef struct {
    weft_device_method method;
    bool is_out_of_core; /* panels are then double-buffered */
    weft_bitset panels;
    int64_t lengths[WEFT_MAX_INDICES]; /* of a tile */
    weft_operand_layout layouts[WEFT_OPERANDS];
    int64_t bytes, scatter_bytes; /* of all panels, and of all scatter vectors */
} weft_device_plan;

/* No index of the problem may be empty. If no tile fits workspace_limit, the plan exceeds it. */
void weft_device_plan_init(weft_device_plan *device_plan, const weft_problem *problem,
                           const weft_device_constraints *constraints);

/* An operand's stride along every index, in a tile of these lengths. */
void weft_device_plan_get_strides(const weft_device_plan *device_plan, int operand, const int64_t *lengths,
                                  int64_t *strides);

/* The fused loops of the kernel, for a tile of these lengths. */
void weft_device_plan_get_loops(const weft_device_plan *device_plan, const weft_problem *problem,
                                const int64_t *lengths, weft_loops *loops);

/* The inputs that the kernel must conjugate. */
void weft_device_plan_get_conjugates(const weft_device_plan *device_plan, const weft_problem *problem,
                                     bool conjugate[2]);

#endif
