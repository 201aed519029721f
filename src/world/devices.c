/* Ranks compare devices by UUID, since each may see a different subset under different indices. */
#include "world/devices.h"

#include "device/assignment.h"

#include <stdlib.h>

/* Per process: for the driver, cuBLAS, and Weft's scatter vectors and split-K buffers. */
static const int64_t RESERVED_DEVICE_BYTES = INT64_C(1) << 30;

static int enumerate_devices(weft_device *device, const weft_options *options, weft_device_properties *properties)
{
    const char *plugin = *options->device_plugin ? options->device_plugin : WEFT_CUDA_PLUGIN;
    if (options->device == WEFT_DEVICE_CPU)
        weft_device_disable(device, "the options say device=cpu");
    else if (!*plugin)
        weft_device_disable(device, "this build of Weft has no CUDA plugin");
    else
        return weft_device_enumerate(device, plugin, properties);
    return 0;
}

static weft_visible_devices get_visible_devices(const weft_device_properties *properties, int count)
{
    weft_visible_devices visible = {.count = count};
    const char *buses[WEFT_MAX_DEVICES];
    for (int index = 0; index < count; index++) {
        visible.identities[index] = properties[index].uuid_hash;
        buses[index] = properties[index].bus;
    }
    visible.numa_local = count > 1 ? weft_host_find_local_devices(buses, count) : 0;
    return visible;
}

static void select_device(weft_world *world, const weft_options *options, const weft_device_properties *properties,
                          int sharing_ranks)
{
    weft_device *device = &world->device;
    device->properties = *properties;
    device->properties.is_reached_by_mpi &= options->device_messages == WEFT_AUTO;
    device->rank_count = sharing_ranks;
    device->isa = world->settings.isa;
    device->threads = world->settings.threads;
    const int64_t limit = options->device_memory != WEFT_AUTO
                              ? options->device_memory
                              : properties->memory / 20 * 19 / sharing_ranks - RESERVED_DEVICE_BYTES;
    device->is_usable = true;
    if (limit > 0)
        device->budget.limit = limit;
    else
        weft_device_disable(device, "%s has too little memory for %d ranks", properties->name, sharing_ranks);
}

static weft_status assign_device(weft_world *world, const weft_options *options, MPI_Comm host_mpi,
                                 const weft_device_properties *properties, int count)
{
    int rank, size;
    MPI_Comm_rank(host_mpi, &rank);
    MPI_Comm_size(host_mpi, &size);
    const weft_visible_devices visible = get_visible_devices(properties, count);
    weft_visible_devices *visible_by_rank = weft_allocate(size, sizeof *visible_by_rank);
    if (weft_comm_allreduce_and(&world->comm, visible_by_rank != NULL) && visible_by_rank) {
        MPI_Allgather(&visible, sizeof visible, MPI_BYTE, visible_by_rank, sizeof visible, MPI_BYTE, host_mpi);
        weft_assign_devices(visible_by_rank, size);
        const int index = world->device.index = visible_by_rank[rank].assigned;
        if (index != WEFT_NO_DEVICE)
            select_device(world, options, &properties[index],
                          weft_count_device_users(visible_by_rank, size, properties[index].uuid_hash));
    }
    const weft_status status = visible_by_rank ? WEFT_OK : WEFT_ERROR_MEMORY;
    free(visible_by_rank);
    return status;
}

static void reduce_device_config(weft_world *world)
{
    const weft_device *device = &world->device;
    enum { MIN_LIMIT, MIN_CORES, VALUE_COUNT };
    int64_t minima[VALUE_COUNT] = {WEFT_SATURATED_SIZE, WEFT_SATURATED_SIZE};
    if (device->is_usable) {
        minima[MIN_LIMIT] = device->budget.limit;
        minima[MIN_CORES] = (int64_t)device->rank_count * device->threads;
    }
    weft_comm_allreduce_min(&world->comm, minima, VALUE_COUNT);
    if (minima[MIN_LIMIT] < WEFT_SATURATED_SIZE)
        world->settings.devices = (weft_device_config){true, .min_limit = minima[MIN_LIMIT], minima[MIN_CORES],
                                                       device->budget.limit, device->properties.is_reached_by_mpi};
}

weft_status weft_devices_find(weft_world *world, weft_call *call, const weft_options *options)
{
    weft_device *device = &world->device;
    device->host_budget = &world->pool.budget;
    weft_device_properties properties[WEFT_MAX_DEVICES];
    const int count = enumerate_devices(device, options, properties);
    if (!weft_comm_allreduce_and(&world->comm, count == 0)) {
        MPI_Comm host_mpi;
        WEFT_TRY(weft_agree(call, weft_comm_split_by_host(&world->comm, &host_mpi)));
        const weft_status status = assign_device(world, options, host_mpi, properties, count);
        MPI_Comm_free(&host_mpi);
        WEFT_TRY(weft_agree(call, status));
        reduce_device_config(world);
    }
    if (options->device != WEFT_DEVICE_CUDA)
        return WEFT_OK;
    world->settings.devices.are_forced = true;
    const bool has_context = device->is_usable && weft_device_create_context(device) == WEFT_OK;
    return weft_agree(call, has_context
                                ? WEFT_OK
                                : WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "device=cuda, but there is no GPU to use: %s",
                                            device->error_message));
}

weft_status weft_world_get_device(const weft_world *world, weft_device_info *info)
{
    if (!world || !info)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "weft_world_get_device: %s is NULL", world ? "info" : "world");
    const weft_device *device = &world->device;
    *info = (weft_device_info){.is_used = device->is_usable,
                               .why_not = device->is_usable ? "" : device->error_message,
                               .name = device->properties.name,
                               .bus = device->properties.bus,
                               .sharers = device->rank_count,
                               .is_reached_by_mpi = device->properties.is_reached_by_mpi,
                               .memory_limit = device->budget.limit,
                               .used_bytes = device->budget.used,
                               .peak_bytes = device->budget.peak,
                               .bytes_to_device = device->bytes_to_device,
                               .bytes_to_host = device->bytes_to_host};
    return WEFT_OK;
}
