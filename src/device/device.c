/* Loads the plugin, and opens the device when it is first needed. */
#include "device/device.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_SLOT_BYTES = 16 << 20,
    PARTIAL_SUM_BYTES = WEFT_REDUCE_THREAD_BLOCKS * sizeof(weft_scalar),
    MAX_SCATTER_ENTRIES = 1 << 20
};

void weft_device_disable(weft_device *device, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(device->error_message, sizeof device->error_message, format, arguments);
    va_end(arguments);
    device->is_usable = false;
}

int weft_device_enumerate(weft_device *device, const char *plugin, weft_device_properties properties[WEFT_MAX_DEVICES])
{
    /* CUDA's threads and exit handlers outlive a world. */
    device->plugin = dlopen(plugin, RTLD_NOW | RTLD_NODELETE);
    device->backend = device->plugin ? dlsym(device->plugin, "weft_device_backend") : NULL;
    if (!device->backend) {
        weft_device_disable(device, "the plugin does not load: %s", dlerror());
        return 0;
    }
    if (device->backend->version != WEFT_BACKEND_VERSION) {
        weft_device_disable(device, "the plugin %s belongs to another version of Weft", plugin);
        return 0;
    }
    const char *error_message = "";
    const int count = device->backend->list_devices(properties, &error_message);
    if (count == 0)
        weft_device_disable(device, "%s", error_message);
    return count;
}

static weft_memory_kind get_memory_kind(weft_device_buffer buffer)
{
    return buffer == WEFT_DEVICE_MESSAGES || buffer == WEFT_DEVICE_STAGING || buffer == WEFT_DEVICE_TOTALS
               ? WEFT_PINNED_MEMORY
               : WEFT_UNPOOLED_MEMORY;
}

bool weft_device_resize_buffer(weft_device *device, weft_device_buffer buffer, int64_t bytes)
{
    weft_memory_budget uncounted = {.limit = WEFT_SATURATED_SIZE, .used = device->buffers[buffer].bytes};
    weft_memory_budget *budget = buffer == WEFT_DEVICE_WORKSPACE                 ? &device->budget
                                 : get_memory_kind(buffer) == WEFT_PINNED_MEMORY ? device->host_budget
                                                                                 : &uncounted;
    char **data = &device->buffers[buffer].data;
    if (*data)
        device->backend->release(device->context, get_memory_kind(buffer), *data);
    weft_budget_release(budget, device->buffers[buffer].bytes);
    const bool is_allowed = bytes > 0 && bytes <= budget->limit - budget->used;
    *data = is_allowed ? device->backend->allocate(device->context, get_memory_kind(buffer), bytes) : NULL;
    device->buffers[buffer].bytes = *data ? bytes : 0;
    weft_budget_reserve(budget, device->buffers[buffer].bytes);
    if (buffer == WEFT_DEVICE_SCATTER_VECTORS) {
        device->scatter_bytes_used = 0;
        device->scatter_epoch++;
    }
    return *data || bytes == 0;
}

int64_t weft_device_get_max_entries(int64_t limit)
{
    return weft_max(16, weft_min(limit / 1024, MAX_SCATTER_ENTRIES));
}

static int64_t get_staging_bytes(const weft_device *device)
{
    const int64_t slot_bytes = weft_min(device->budget.limit / 64, device->host_budget->limit / 128);
    return WEFT_STAGING_SLOTS * weft_round_up(weft_min(slot_bytes + 1, MAX_SLOT_BYTES), WEFT_CACHE_LINE);
}

int64_t weft_device_get_pinned_bytes(const weft_device *device)
{
    int64_t bytes = 0;
    for (weft_device_buffer buffer = 0; buffer < WEFT_DEVICE_BUFFER_COUNT; buffer++)
        bytes += get_memory_kind(buffer) == WEFT_PINNED_MEMORY ? device->buffers[buffer].bytes : 0;
    return bytes;
}

int64_t weft_device_predict_pinned_bytes(const weft_device *device, weft_device_workspace_size workspace_size)
{
    return weft_saturating_add(get_staging_bytes(device) + PARTIAL_SUM_BYTES,
                               weft_max(workspace_size.messages, device->buffers[WEFT_DEVICE_MESSAGES].bytes));
}

bool weft_device_grow_buffer(weft_device *device, weft_device_buffer buffer, int64_t bytes)
{
    return bytes <= device->buffers[buffer].bytes || weft_device_resize_buffer(device, buffer, bytes);
}

bool weft_device_allocate_pinned(weft_device *device)
{
    return weft_device_grow_buffer(device, WEFT_DEVICE_STAGING, get_staging_bytes(device)) &&
           weft_device_grow_buffer(device, WEFT_DEVICE_TOTALS, PARTIAL_SUM_BYTES);
}

static bool init_buffers(weft_device *device)
{
    if (!weft_device_allocate_pinned(device) ||
        !weft_device_resize_buffer(device, WEFT_DEVICE_ZERO, sizeof(weft_scalar)))
        return false;
    device->backend->zero_async(device->context, device->buffers[WEFT_DEVICE_ZERO].data, sizeof(weft_scalar));
    return true;
}

weft_status weft_device_create_context(weft_device *device)
{
    if (device->context)
        return WEFT_OK;
    TAILQ_INIT(&device->lru_list);
    const char *error_message = "its buffers do not fit in device memory, host memory or memory_limit";
    device->context = device->backend->create_context(device->index, &error_message);
    if (device->context && init_buffers(device))
        return WEFT_OK;
    weft_device_destroy_context(device);
    weft_device_disable(device, "%s cannot be opened: %s", device->properties.name, error_message);
    return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "%s", device->error_message);
}

void weft_device_destroy_context(weft_device *device)
{
    if (!device->context)
        return;
    weft_device_synchronize(device, NULL, NULL);
    for (weft_device_buffer buffer = 0; buffer < WEFT_DEVICE_BUFFER_COUNT; buffer++)
        weft_device_resize_buffer(device, buffer, 0);
    device->backend->destroy_context(device->context);
    device->context = NULL;
}

void weft_device_unload(weft_device *device)
{
    weft_device_destroy_context(device);
    if (device->plugin)
        dlclose(device->plugin);
}

void weft_device_synchronize(weft_device *device, void (*poll)(void *context), void *context)
{
    device->backend->record_event(device->context, WEFT_COMPUTE_STREAM, WEFT_IDLE_EVENT);
    while (poll && !device->backend->query_event(device->context, WEFT_IDLE_EVENT))
        poll(context);
    device->backend->synchronize_event(device->context, WEFT_IDLE_EVENT);
}
