/* A call acquires its tensors' data for the host or the device; until then a local array may be stale. */
#ifndef WEFT_TENSOR_ACQUIRE_H
#define WEFT_TENSOR_ACQUIRE_H

#include "device/elementwise.h"
#include "tensor/storage/dense.h"

typedef struct {
    weft_world *world;
    const weft_tensor *tensors[WEFT_OPERANDS]; /* any may be NULL */
    weft_access_mode modes[WEFT_OPERANDS];
    weft_workspace_size host_workspace; /* if the operation runs on the host */

    /* These two are the same on all ranks. */
    bool is_for_devices;
    weft_bitset host_tensors; /* operands that stay on the host regardless */

    weft_execution_mode execution_mode; /* becomes WEFT_ON_HOST if the device is full, or has failed */
    weft_workspace_size host_workspace_with_device;
    weft_device_workspace_size device_workspace;
} weft_data_access;

/* As weft_world_agree, and then the data is valid where this rank will access it. */
weft_status weft_acquire_data(weft_data_access *access, weft_call *call, weft_status local_status);

/* Collective, after the work. Waits for the devices, and fails if any of them has. */
weft_status weft_release_data(const weft_data_access *access, weft_call *call);

/* Local. This rank's local array of an operand, on the host or the device; NULL if it has none. */
char *weft_access_get_data(const weft_data_access *access, int operand);

/* Local. The kernels for that local array's memory space. */
const weft_kernels *weft_access_get_kernels(const weft_data_access *access, int operand);

/* As weft_agree, and acquires `tensor`, which may be NULL, for the host. Needs no release. */
weft_status weft_acquire_host_data(weft_call *call, weft_status local_status, const weft_tensor *tensor,
                                   weft_access_mode access_mode);

/* Local. Whether operations on `tensor` should be offloaded. The same on all ranks. */
bool weft_tensor_prefers_device(const weft_tensor *tensor);

/* Local. For an elementwise operation on x, and on y unless NULL; both have one layout. With is_eager, a
 * large x is offloaded even if it is not on the devices yet. */
weft_data_access weft_make_elementwise_access(const weft_tensor *x, weft_access_mode access_mode, const weft_tensor *y,
                                              bool is_eager);

/* Local; requires WEFT_ON_DEVICE. The caller sets only the kind of `op`, and that kind's parameters. */
weft_scalar weft_access_run_elementwise(const weft_data_access *access, weft_elementwise_op op);

#endif
