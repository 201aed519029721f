/* Applies the replica rule to a tensor: read one replica, write all. */
#ifndef WEFT_TENSOR_REPLICAS_H
#define WEFT_TENSOR_REPLICAS_H

#include "redist/executor.h"
#include "tensor/acquire.h"

/* Local. An executor for a tensor's elements on the host. */
static inline weft_executor weft_tensor_make_executor(const weft_tensor *tensor, weft_request *request)
{
    weft_world *world = tensor->world;
    return (weft_executor){&world->comm, world->profile, weft_get_kernels(world->settings.isa, tensor->type),
                           .request = request};
}

/* Local, and equal on all ranks. Whether this rank can read or write every element without messages. */
bool weft_tensor_is_addressable(const weft_tensor *tensor, bool is_write);

/* Local, for an addressable tensor. Calls `visit` with address 0 of each replica that the access includes. */
void weft_tensor_visit_replicas(const weft_tensor *tensor, bool is_write, void (*visit)(void *context, char *base),
                                void *context);

/* Collective. Builds an indexed pattern, acquires the tensor's elements on the host, and runs the pattern. */
weft_status weft_tensor_run_exchange(weft_call *call, const weft_tensor *tensor, weft_access_mode access,
                                     const weft_indexed_exchange *exchange);

/* Collective. Agrees on `local_status`, calls `update` (unless NULL) with the tensor's elements on the host,
 * and then overwrites each replica with its primary, since the results of user code may differ by rank. A
 * failure precedes the update. */
weft_status weft_tensor_update_locally(weft_call *call, weft_status local_status, weft_tensor *tensor,
                                       weft_access_mode access, void (*update)(void *context), void *context);

#endif
