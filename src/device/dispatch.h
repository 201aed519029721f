/* Dispatches loops and nests to the device's kernels. */
#ifndef WEFT_DEVICE_DISPATCH_H
#define WEFT_DEVICE_DISPATCH_H

#include "device/bundle.h"
#include "device/device.h"

/* A nest whose scatter vectors are on the device. They are valid while `epoch` equals the device's scatter_epoch. */
typedef struct {
    int64_t from, to, epoch;
    weft_loops loops;
} weft_device_nest;

/* With alpha and beta, and no operands yet. */
weft_kernel_arguments weft_make_kernel_arguments(weft_type type, weft_scalar alpha, weft_scalar beta);

/* The nest must not be empty. Its scatter vectors are reordered, and must fit the device's buffer. */
void weft_upload_nest(weft_device *device, const weft_loop_nest *nest, weft_device_nest *device_nest);

/* As weft_nest_copy, but all contributions to an element are summed before axpby is applied. */
void weft_dispatch_nest(weft_device *device, weft_type type, const weft_device_nest *nest, weft_axpby axpby,
                        const void *from, void *to);

/* Sets device->kernels, whose copy_nest uploads and dispatches a nest. The device must have a context. */
void weft_dispatch_init_kernels(weft_device *device);

/* Bundles fused loops for a launch that has its kind and arguments, and starts it. */
void weft_dispatch_launch(weft_device *device, weft_launch *launch, const weft_loops *loops);

#endif
