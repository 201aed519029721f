/* The storage-independent part of a tensor, and the interface that each kind of storage implements. */
#ifndef WEFT_TENSOR_TENSOR_H
#define WEFT_TENSOR_TENSOR_H

#include "mapping/shape.h"
#include "world/world.h"

/* Indexes the dispatch tables of higher layers. An operation on several tensors dispatches on the highest
 * kind, so a new kind goes last and handles its combinations with the earlier ones. */
typedef enum { WEFT_STORAGE_DENSE, WEFT_STORAGE_KIND_COUNT } weft_storage_kind;

/* All are local. */
typedef struct {
    weft_storage_kind kind;
    const char *name;
    void (*destroy)(weft_tensor *tensor); /* frees the storage and the tensor */
    int64_t (*count_stored_elements)(const weft_tensor *tensor);
    const char *(*get_mapping)(const weft_tensor *tensor);
} weft_storage_ops;

struct weft_tensor {
    weft_world *world;
    weft_type type;
    const weft_shape *shape; /* owned by the storage */
    const weft_storage_ops *ops;
    struct weft_dense_storage *dense; /* NULL for other kinds, which embed the tensor in their own struct */
    int64_t serial;                   /* 0 for a view */
    bool is_borrowed;
    weft_cleanup_hook cleanup_hook;
};

/* Local, in the same order on all ranks. Gives a new tensor its serial, and has its world clean it up. */
void weft_tensor_register(weft_tensor *tensor);

/* Local. Sets the error message for a tensor whose storage does not implement the current call. */
static inline weft_status weft_reject_storage(const weft_tensor *tensor)
{
    return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "not implemented for %s storage", tensor->ops->name);
}

/* Local. The guard of code that implements dense storage only. `tensor` may be NULL. */
static inline weft_status weft_check_dense(const weft_tensor *tensor)
{
    return !tensor || tensor->dense ? WEFT_OK : weft_reject_storage(tensor);
}

/* Local. Makes the call's next agreement fail if `tensor`, which may be NULL, is borrowed. */
static inline void weft_call_reject_borrowed(weft_call *call, const char *name, const weft_tensor *tensor)
{
    if (tensor && tensor->is_borrowed)
        call->borrowed_argument = name;
}

/* Local. Adds a tensor, or NULL, to the arguments that must match on all ranks. It must not be borrowed. */
static inline void weft_call_add_tensor(weft_call *call, const char *name, const weft_tensor *tensor)
{
    weft_call_reject_borrowed(call, name, tensor);
    weft_call_add_serial(call, name, tensor ? tensor->serial : 0);
}

/* Starts a call whose only handle is `tensor`. If that is NULL, the call fails on this rank alone. */
weft_status weft_call_init_with_tensor(weft_call *call, const weft_tensor *tensor, const char *name);

/* The same for a call that implements dense storage only. It fails collectively for any other kind. */
weft_status weft_call_init_with_dense(weft_call *call, const weft_tensor *tensor, const char *name);

#endif
