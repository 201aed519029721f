/* The ring of slots. */
#include "device/staging.h"

#include <string.h>

enum { MIN_BYTES_PER_THREAD = 256 << 10 };

static int acquire_slot(weft_device *device)
{
    const int slot = device->next_slot;
    device->next_slot = (slot + 1) % WEFT_STAGING_SLOTS;
    device->backend->synchronize_event(device->context, slot);
    return slot;
}

static char *get_slot_data(const weft_device *device, int slot)
{
    return device->buffers[WEFT_DEVICE_STAGING].data + slot * weft_get_slot_bytes(device);
}

void weft_stage_to_device(weft_device *device, const weft_staged_transfer *transfer, int64_t first, int64_t end)
{
    for (int64_t chunk = first; chunk < end; chunk++) {
        const int slot = acquire_slot(device);
        int64_t bytes;
        char *to = transfer->device_data + transfer->locate_chunk(transfer->context, chunk, &bytes);
        transfer->copy_chunk(transfer->context, chunk, get_slot_data(device, slot));
        device->backend->copy_async(device->context, transfer->stream, to, get_slot_data(device, slot), bytes);
        device->backend->record_event(device->context, transfer->stream, slot);
        device->bytes_to_device += bytes;
    }
}

static int start_download(weft_device *device, const weft_staged_transfer *transfer, int64_t chunk)
{
    const int slot = acquire_slot(device);
    int64_t bytes;
    const char *from = transfer->device_data + transfer->locate_chunk(transfer->context, chunk, &bytes);
    device->backend->copy_async(device->context, transfer->stream, get_slot_data(device, slot), from, bytes);
    device->backend->record_event(device->context, transfer->stream, slot);
    device->bytes_to_host += bytes;
    return slot;
}

void weft_stage_to_host(weft_device *device, const weft_staged_transfer *transfer, int64_t first, int64_t end)
{
    int next = first < end ? start_download(device, transfer, first) : 0;
    for (int64_t chunk = first; chunk < end; chunk++) {
        const int slot = next;
        if (chunk + 1 < end)
            next = start_download(device, transfer, chunk + 1);
        device->backend->synchronize_event(device->context, slot);
        transfer->copy_chunk(transfer->context, chunk, get_slot_data(device, slot));
    }
}

static int choose_thread_count(const weft_device *device, int64_t bytes)
{
    return (int)weft_max(1, weft_min(device->threads, bytes / MIN_BYTES_PER_THREAD));
}

/* One of the two sides is NULL. */
typedef struct {
    const weft_device *device;
    const char *from;
    char *to;
    int64_t bytes;
} contiguous_transfer;

static int64_t locate_bytes(const void *context, int64_t chunk, int64_t *bytes)
{
    const contiguous_transfer *transfer = context;
    const int64_t offset = chunk * weft_get_slot_bytes(transfer->device);
    *bytes = weft_min(weft_get_slot_bytes(transfer->device), transfer->bytes - offset);
    return offset;
}

static void copy_bytes(const void *context, int64_t chunk, char *slot)
{
    const contiguous_transfer *transfer = context;
    int64_t bytes;
    const int64_t offset = locate_bytes(context, chunk, &bytes);
    const int threads = choose_thread_count(transfer->device, bytes);
#pragma omp parallel for num_threads(threads) if (threads > 1)
    for (int thread = 0; thread < threads; thread++) {
        const int64_t start = weft_get_part_start(bytes, threads, thread);
        memcpy((transfer->to ? transfer->to + offset : slot) + start,
               (transfer->from ? transfer->from + offset : slot) + start,
               (size_t)(weft_get_part_start(bytes, threads, thread + 1) - start));
    }
}

void weft_upload(weft_device *device, void *to, const void *from, int64_t bytes)
{
    const contiguous_transfer transfer = {device, from, NULL, bytes};
    weft_stage_to_device(device, &(weft_staged_transfer){WEFT_COMPUTE_STREAM, to, &transfer, locate_bytes, copy_bytes},
                         0, weft_ceil_div(bytes, weft_get_slot_bytes(device)));
}

void weft_download(weft_device *device, void *to, void *from, int64_t bytes)
{
    const contiguous_transfer transfer = {device, NULL, to, bytes};
    weft_stage_to_host(device, &(weft_staged_transfer){WEFT_COMPUTE_STREAM, from, &transfer, locate_bytes, copy_bytes},
                       0, weft_ceil_div(bytes, weft_get_slot_bytes(device)));
}

/* The outermost of the longest loops whose iterations write different elements, or -1. */
static int find_parallel_loop(const weft_loop_nest *nest, int threads)
{
    int best_loop = -1;
    int64_t max_count = 1;
    for (int l = 0; l < nest->loop_count; l++) {
        const weft_loop *loop = &nest->loops[l];
        if (!loop->entries && loop->to_stride != 0 && weft_min(loop->count, threads) >= max_count) {
            max_count = weft_min(loop->count, threads);
            best_loop = l;
        }
    }
    return best_loop;
}

void weft_copy_in_threads(const weft_device *device, weft_type type, const weft_loop_nest *nest, weft_axpby axpby,
                          const void *from, void *to)
{
    const int requested = choose_thread_count(device, weft_nest_get_size(nest) * weft_type_get_size(type));
    const int l = find_parallel_loop(nest, requested), threads = l < 0 ? 1 : requested;
#pragma omp parallel for num_threads(threads) if (threads > 1)
    for (int thread = 0; thread < threads; thread++) {
        weft_loop_nest part = *nest;
        if (threads > 1) {
            const weft_loop loop = nest->loops[l];
            const int64_t start = weft_get_part_start(loop.count, threads, thread);
            part.from += start * loop.from_stride;
            part.to += start * loop.to_stride;
            part.loops[l] = weft_make_strided_loop(weft_get_part_start(loop.count, threads, thread + 1) - start,
                                                   loop.from_stride, loop.to_stride);
        }
        weft_nest_copy(&part, weft_get_kernels(device->isa, type), axpby, from, to);
    }
}
