/* Moves data between the host and the device through a ring of pinned slots. The host's threads fill or drain
 * one slot while others are in transfer. */
#ifndef WEFT_DEVICE_STAGING_H
#define WEFT_DEVICE_STAGING_H

#include "device/device.h"

/* A transfer in numbered chunks, each of which fits a slot. */
typedef struct {
    weft_stream stream;
    char *device_data;
    const void *context;
    int64_t (*locate_chunk)(const void *context, int64_t chunk, int64_t *bytes); /* returns its offset in device_data */
    void (*copy_chunk)(const void *context, int64_t chunk, char *slot);          /* fills or drains the slot */
} weft_staged_transfer;

static inline int64_t weft_get_slot_bytes(const weft_device *device)
{
    return device->buffers[WEFT_DEVICE_STAGING].bytes / WEFT_STAGING_SLOTS;
}

/* Both transfer chunks [first, end). On return, the host's copies are complete. */
void weft_stage_to_device(weft_device *device, const weft_staged_transfer *transfer, int64_t first, int64_t end);
void weft_stage_to_host(weft_device *device, const weft_staged_transfer *transfer, int64_t first, int64_t end);

/* The same for contiguous bytes, on the compute stream. */
void weft_upload(weft_device *device, void *to, const void *from, int64_t bytes);
void weft_download(weft_device *device, void *to, void *from, int64_t bytes);

/* weft_nest_copy on the host, by all of the rank's threads. */
void weft_copy_in_threads(const weft_device *device, weft_type type, const weft_loop_nest *nest, weft_axpby axpby,
                          const void *from, void *to);

#endif
