/* An elementwise operation or reduction on the device, over a rank's local array. */
#ifndef WEFT_DEVICE_ELEMENTWISE_H
#define WEFT_DEVICE_ELEMENTWISE_H

#include "device/device.h"
#include "mapping/layout.h"

typedef struct {
    weft_launch_kind kind; /* random, divide or reduce */
    weft_type type;
    const weft_layout *layout;
    int rank;
    char *x, *y; /* local arrays on the device; only a reduction has y */

    uint64_t counter;
    double shift;
    const double *const *terms; /* of the denominator, for each mode, or NULL */
    weft_reduction reduction;   /* symmetric tuples count for all their orderings, but strict ones once */
} weft_elementwise_op;

/* The bytes that an operation needs on the host, and as many for scatter vectors on the device. */
int64_t weft_elementwise_get_workspace_size(const weft_device *device, const weft_layout *layout);

/* Synchronizes the device. Only a reduction has a result. */
weft_scalar weft_elementwise_run(weft_device *device, const weft_elementwise_op *op, char *workspace);

#endif
