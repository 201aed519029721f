/* Allocation and LRU eviction of device copies. */
#include "device/coherence.h"

#include "device/dispatch.h"
#include "device/staging.h"

#include <inttypes.h>
#include <string.h>

void weft_sync_to_device(weft_device *device, weft_coherence_state *array, weft_access_mode access_mode)
{
    if (array->is_device_valid || array->bytes == 0)
        return;
    /* An array that will be overwritten still needs its padding cleared. */
    if (array->is_zero || access_mode == WEFT_WRITE_ONLY)
        device->backend->zero_async(device->context, array->device_data, array->bytes);
    else
        weft_upload(device, array->device_data, array->host_data, array->bytes);
    array->is_device_valid = true;
}

void weft_sync_to_host(weft_device *device, weft_coherence_state *array, weft_access_mode access_mode)
{
    if (array->is_host_stale && access_mode != WEFT_WRITE_ONLY) {
        weft_download(device, array->host_data, array->device_data, array->bytes);
        array->is_host_stale = device->backend->get_fault(device->context) != NULL;
    } else if (array->is_host_uninitialized && array->bytes > 0) {
        memset(array->host_data, 0, (size_t)array->bytes);
    }
    array->is_host_uninitialized = false;
}

void weft_mark_modified(weft_coherence_state *array, bool is_on_device)
{
    array->is_host_stale = array->is_device_valid = is_on_device && array->bytes > 0;
    array->is_zero = array->is_lost = false;
}

void weft_free_device_copy(weft_device *device, weft_coherence_state *array)
{
    if (!array->device_data)
        return;
    device->backend->release(device->context, WEFT_POOLED_MEMORY, array->device_data);
    weft_budget_release(&device->budget, array->bytes);
    TAILQ_REMOVE(&device->lru_list, array, link);
    array->is_lost |= array->is_host_stale;
    array->device_data = NULL;
    array->is_device_valid = array->is_host_stale = false;
}

weft_status weft_device_check_fault(weft_device *device)
{
    const char *fault = device->context ? device->backend->get_fault(device->context) : NULL;
    if (!fault)
        return WEFT_OK;
    weft_device_disable(device, "%s has failed: %s", device->properties.name, fault);
    while (!TAILQ_EMPTY(&device->lru_list))
        weft_free_device_copy(device, TAILQ_FIRST(&device->lru_list));
    weft_device_destroy_context(device);
    return WEFT_FAIL(WEFT_ERROR_DEVICE, "%s; tensors that were resident only on that device are lost",
                     device->error_message);
}

static void evict(weft_device *device, weft_coherence_state *array)
{
    weft_sync_to_host(device, array, WEFT_READ_ONLY);
    weft_free_device_copy(device, array);
}

weft_status weft_device_free_pinned(weft_device *device, int64_t bytes)
{
    const int64_t available =
        device->context ? device->host_budget->limit - device->host_budget->used : WEFT_SATURATED_SIZE;
    if (bytes <= available || bytes - available > weft_device_get_pinned_bytes(device))
        return WEFT_OK;
    if (bytes - available > device->buffers[WEFT_DEVICE_MESSAGES].bytes) {
        while (!TAILQ_EMPTY(&device->lru_list))
            evict(device, TAILQ_FIRST(&device->lru_list));
        weft_device_synchronize(device, NULL, NULL);
        weft_device_resize_buffer(device, WEFT_DEVICE_STAGING, 0);
        weft_device_resize_buffer(device, WEFT_DEVICE_TOTALS, 0);
    }
    weft_device_resize_buffer(device, WEFT_DEVICE_MESSAGES, 0);
    return weft_device_check_fault(device);
}

/* Frees an oversized workspace or the least recently used array, if the current call does not need it. */
static bool evict_lru(weft_device *device, weft_device_workspace_size workspace_size)
{
    if (device->buffers[WEFT_DEVICE_WORKSPACE].bytes > workspace_size.workspace)
        return weft_device_resize_buffer(device, WEFT_DEVICE_WORKSPACE, 0);
    weft_coherence_state *oldest = TAILQ_FIRST(&device->lru_list);
    if (!oldest || oldest->is_locked)
        return false;
    evict(device, oldest);
    return true;
}

static bool allocate_device_copy(weft_device *device, weft_coherence_state *array)
{
    if (array->device_data || array->bytes == 0)
        return true;
    if (array->bytes <= device->budget.limit - device->budget.used)
        array->device_data = device->backend->allocate(device->context, WEFT_POOLED_MEMORY, array->bytes);
    if (!array->device_data)
        return false;
    weft_budget_reserve(&device->budget, array->bytes);
    TAILQ_INSERT_TAIL(&device->lru_list, array, link);
    return true;
}

static bool try_reserve(weft_device *device, weft_coherence_state *const *arrays,
                        weft_device_workspace_size workspace_size)
{
    if (!weft_device_allocate_pinned(device))
        return false;
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        if (arrays[operand] && !allocate_device_copy(device, arrays[operand]))
            return false;
    /* A buffer for many calls' scatter vectors lets repeated calls reuse theirs. */
    const int64_t default_scatter_bytes =
        2 * weft_device_get_max_entries(device->budget.limit) * (int64_t)sizeof(weft_scatter_entry);
    return weft_device_grow_buffer(device, WEFT_DEVICE_WORKSPACE, workspace_size.workspace) &&
           weft_device_grow_buffer(device, WEFT_DEVICE_MESSAGES, workspace_size.messages) &&
           weft_device_grow_buffer(device, WEFT_DEVICE_SCATTER_VECTORS,
                                   workspace_size.scatter_vectors > 0
                                       ? weft_max(workspace_size.scatter_vectors, default_scatter_bytes)
                                       : 0);
}

static void set_locked(weft_device *device, weft_coherence_state *const *arrays, bool is_locked)
{
    for (int operand = 0; operand < WEFT_OPERANDS; operand++) {
        if (arrays[operand])
            arrays[operand]->is_locked = is_locked;
        if (arrays[operand] && arrays[operand]->device_data) {
            TAILQ_REMOVE(&device->lru_list, arrays[operand], link);
            TAILQ_INSERT_TAIL(&device->lru_list, arrays[operand], link);
        }
    }
}

weft_status weft_device_reserve_memory(weft_device *device, weft_coherence_state *const arrays[WEFT_OPERANDS],
                                       weft_device_workspace_size workspace_size)
{
    WEFT_TRY(weft_device_create_context(device));
    weft_dispatch_init_kernels(device);
    set_locked(device, arrays, true);
    bool is_reserved;
    do
        is_reserved = try_reserve(device, arrays, workspace_size);
    while (!is_reserved && evict_lru(device, workspace_size));
    set_locked(device, arrays, false);
    WEFT_TRY(weft_device_check_fault(device));
    if (is_reserved)
        return WEFT_OK;
    int64_t bytes = workspace_size.workspace;
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        bytes += arrays[operand] ? arrays[operand]->bytes : 0;
    return WEFT_FAIL(WEFT_ERROR_MEMORY,
                     "needs %" PRId64 " bytes on %s, which is full; a rank may take %" PRId64 " of it", bytes,
                     device->properties.name, device->budget.limit);
}
