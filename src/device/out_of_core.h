/* Transfers a tile of an operand that stays on the host to or from its device panel. The host's kernels
 * unpack or project it while they copy it through the staging slots. */
#ifndef WEFT_DEVICE_OUT_OF_CORE_H
#define WEFT_DEVICE_OUT_OF_CORE_H

#include "device/device.h"
#include "device/device_plan.h"
#include "kernel/address/address_map.h"

typedef struct {
    weft_device *device;
    const weft_device_plan *plan;
    weft_address_map *address_map;
    int operand;
    weft_operand stored;
    weft_axpby axpby;
    char *panel;
    weft_interval tile[WEFT_MAX_INDICES];

    /* A chunk spans the panel's first full_index_count indices, `length` positions of the next, and one
     * position of the others. */
    int64_t strides[WEFT_MAX_INDICES];
    int full_index_count;
    int64_t length, chunk_count, completed_count;
} weft_tile_transfer;

/* Divides a transfer, whose fields up to `tile` are set, into chunks. */
void weft_tile_transfer_init(weft_tile_transfer *transfer);

/* Transfers up to chunk_count more chunks. */
void weft_tile_transfer_advance(weft_tile_transfer *transfer, int64_t chunk_count);

#endif
