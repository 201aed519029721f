/* Host-device coherence of a local array. The host always has memory for it; the device may have a copy,
 * which may be the only valid one. When device_memory is exhausted, arrays are written back in LRU order. */
#ifndef WEFT_DEVICE_COHERENCE_H
#define WEFT_DEVICE_COHERENCE_H

#include "device/device.h"

typedef enum { WEFT_READ_ONLY, WEFT_READ_WRITE, WEFT_WRITE_ONLY } weft_access_mode;

typedef struct weft_coherence_state {
    char *host_data, *device_data; /* device_data is NULL unless the array is in lru_list */
    int64_t bytes;
    bool is_host_stale, is_device_valid;
    bool is_zero;               /* so that no transfer is needed */
    bool is_host_uninitialized; /* is_zero holds, but host_data has not been cleared yet */
    bool is_lost;               /* its only valid copy was on a device that failed */
    bool is_locked;

    /* The same on all ranks: a call for the devices has used it since the host last wrote it. */
    bool prefers_device;
    TAILQ_ENTRY(weft_coherence_state) link;
} weft_coherence_state;

/* Creates the context, and allocates device memory for the arrays, which may be NULL, and for the workspace.
 * No element changes, even on failure. */
weft_status weft_device_reserve_memory(weft_device *device, weft_coherence_state *const arrays[WEFT_OPERANDS],
                                       weft_device_workspace_size workspace_size);

/* Between calls. Frees pinned buffers if that makes `bytes` available on the host. All arrays are written
 * back before the staging buffer is freed. */
weft_status weft_device_free_pinned(weft_device *device, int64_t bytes);

/* Each makes one side valid. weft_sync_to_device requires weft_device_reserve_memory. */
void weft_sync_to_device(weft_device *device, weft_coherence_state *array, weft_access_mode access_mode);
void weft_sync_to_host(weft_device *device, weft_coherence_state *array, weft_access_mode access_mode);

void weft_mark_modified(weft_coherence_state *array, bool is_on_device);

/* Frees the device copy without writing it back. */
void weft_free_device_copy(weft_device *device, weft_coherence_state *array);

/* Fails, once, if the device has had a fault. It is then disabled, and arrays that were valid only there are lost. */
weft_status weft_device_check_fault(weft_device *device);

#endif
