/* A rank's device: its plugin, and the buffers that all calls share. */
#ifndef WEFT_DEVICE_DEVICE_H
#define WEFT_DEVICE_DEVICE_H

#include "base/memory.h"
#include "device/backend.h"
#include "kernel/table.h"

#include <sys/queue.h>

/* Where a rank computes its part of a call. */
typedef enum {
    WEFT_ON_HOST,
    WEFT_ON_DEVICE,  /* its local arrays are in device memory */
    WEFT_OUT_OF_CORE /* its local arrays stay on the host, and tiles are copied to the device */
} weft_execution_mode;

typedef enum {
    WEFT_DEVICE_WORKSPACE, /* the only one that counts against the device's limit */
    WEFT_DEVICE_MESSAGES,  /* pinned */
    WEFT_DEVICE_SCATTER_VECTORS,
    WEFT_DEVICE_STAGING, /* pinned; every transfer to or from the host passes through it */
    WEFT_DEVICE_TOTALS,  /* pinned; the partial results of a reduction */
    WEFT_DEVICE_ZERO,
    WEFT_DEVICE_BUFFER_COUNT
} weft_device_buffer;

/* The bytes that a call needs of the first three. */
typedef struct {
    int64_t workspace, messages, scatter_vectors;
} weft_device_workspace_size;

/* Staging slot i uses event i. */
enum { WEFT_STAGING_SLOTS = 4, WEFT_IDLE_EVENT = WEFT_STAGING_SLOTS, WEFT_FIRST_FREE_EVENT };

typedef struct weft_device weft_device;

typedef struct {
    weft_kernels table;
    weft_device *device;
    weft_type type;
} weft_device_kernels;

/* Zero-initialized, it is no device. It must not be moved once it has a context. */
struct weft_device {
    void *plugin;
    const weft_backend *backend;
    char error_message[WEFT_MESSAGE_SIZE / 2]; /* if !is_usable */

    bool is_usable;
    int index, rank_count;
    weft_device_properties properties;
    weft_memory_budget budget;
    weft_memory_budget *host_budget; /* counts the pinned buffers */
    weft_isa isa;                    /* these two are for the host's copies into and out of the staging slots */
    int threads;

    weft_device_context *context; /* NULL until a call needs it */
    struct {
        char *data;
        int64_t bytes;
    } buffers[WEFT_DEVICE_BUFFER_COUNT];
    int next_slot;
    int64_t scatter_bytes_used, scatter_epoch;   /* scatter vectors stay valid until their ring buffer wraps */
    TAILQ_HEAD(, weft_coherence_state) lru_list; /* least recently used first */
    weft_device_kernels kernels[WEFT_TYPE_COUNT];
    int64_t bytes_to_device, bytes_to_host;
};

/* Loads a plugin and lists its devices. If there are none, error_message says why. */
int weft_device_enumerate(weft_device *device, const char *plugin, weft_device_properties properties[WEFT_MAX_DEVICES]);

/* Makes the device unusable, for this reason. */
void weft_device_disable(weft_device *device, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Creates the context of a usable device, unless it has one. A failure disables the device. */
weft_status weft_device_create_context(weft_device *device);

/* Frees the buffers and the context, but no device copy of a tensor. */
void weft_device_destroy_context(weft_device *device);

void weft_device_unload(weft_device *device);

/* Reallocates a buffer, discarding its contents. If out of memory, leaves it empty and returns false. */
bool weft_device_resize_buffer(weft_device *device, weft_device_buffer buffer, int64_t bytes);

/* The same, unless it is large enough. */
bool weft_device_grow_buffer(weft_device *device, weft_device_buffer buffer, int64_t bytes);

/* Grows the pinned buffers that every call needs. */
bool weft_device_allocate_pinned(weft_device *device);

/* The bytes of the pinned buffers: now, and once the device has a context and this workspace. */
int64_t weft_device_get_pinned_bytes(const weft_device *device);
int64_t weft_device_predict_pinned_bytes(const weft_device *device, weft_device_workspace_size workspace_size);

/* The maximum length of one scatter vector. */
int64_t weft_device_get_max_entries(int64_t limit);

/* Waits for all kernels, and meanwhile calls `poll` unless that is NULL. */
void weft_device_synchronize(weft_device *device, void (*poll)(void *context), void *context);

#endif
