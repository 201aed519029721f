/* Dense storage: one packed array, distributed in local arrays of equal size. Also views of such arrays. */
#ifndef WEFT_TENSOR_STORAGE_DENSE_H
#define WEFT_TENSOR_STORAGE_DENSE_H

#include "tensor/tensor.h"
#include "tensor/threads.h"

/* A call may return while other ranks still access shared local arrays: the next call's agreement waits. */
typedef struct weft_dense_storage {
    weft_layout layout;

    /* On the host. Only a call that has acquired the tensor's data may access them. */
    void *local_array; /* this rank's, or NULL outside the grid */
    void *shared_base; /* address 0 of all local arrays, or NULL (on every rank) if they are private */

    weft_region region;
    weft_coherence_state *coherence; /* NULL unless some rank has a device */
    char *mapping;
} weft_dense_storage;

/* A dense tensor over memory that it does not own. It points into itself, and is never destroyed. */
typedef struct {
    weft_tensor tensor;
    weft_dense_storage storage;
} weft_tensor_view;

/* Local. Views the data of `tensor`, on host and device, under another layout of equal local_size. */
void weft_view_init_from_tensor(weft_tensor_view *view, const weft_tensor *tensor, const weft_layout *layout);

/* Local. Views private host memory: `local_array` is this rank's, or NULL outside the grid. */
void weft_view_init_from_array(weft_tensor_view *view, weft_world *world, weft_type type, const weft_layout *layout,
                               void *local_array);

/* What memory_limit counts for a tensor on every rank: its structs, mapping string and arena range. */
enum { WEFT_TENSOR_METADATA_BYTES = (sizeof(weft_tensor_view) + 256 + 1023) / 1024 * 1024 };

/* Local. The default layout. */
weft_status weft_tensor_choose_layout(const weft_world *world, weft_type type, const weft_shape *shape,
                                      weft_layout *layout);
weft_status weft_choose_default_layout(const weft_settings *settings, int ranks, weft_type type,
                                       const weft_shape *shape, weft_layout *layout);

/* Collective, after an agreement on type and layout; ends in another. Creates a tensor of zeros. Releases
 * the world's workspace if memory_limit requires it. */
weft_status weft_tensor_allocate(weft_world *world, weft_call *call, weft_type type, const weft_layout *layout,
                                 weft_tensor **tensor);

/* Local. weft_parallel_for with this rank's threads, over its local array if it has one. */
void weft_parallel_for_local(const weft_tensor *tensor, weft_range_function *function, const void *context);

/* Local. Swaps the layouts and data of two tensors of one world and type. */
void weft_tensor_swap(weft_tensor *a, weft_tensor *b);

#endif
