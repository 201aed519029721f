/* Every step that can fail precedes the agreement, and changes no element. Data is copied to the device only
 * after it, when no other rank can still be writing. */
#include "tensor/acquire.h"

/* The host processes a smaller local array in less than a kernel's launch latency. */
enum { MIN_OFFLOAD_BYTES = 1 << 20 };

/* Pinning is slow, so the message buffer is kept between calls, up to this fraction of memory_limit. */
enum { PINNED_LIMIT_DIVISOR = 32 };

static weft_coherence_state *get_coherence(const weft_data_access *access, int operand)
{
    return access->tensors[operand] ? access->tensors[operand]->dense->coherence : NULL;
}

static bool is_on_device(const weft_data_access *access, int operand)
{
    return access->execution_mode == WEFT_ON_DEVICE && !weft_bitset_test(access->host_tensors, operand);
}

/* Pinned buffers may displace the private workspace, which the agreement then reallocates. */
static weft_status make_pinned_memory_available(const weft_data_access *access)
{
    weft_world *world = access->world;
    const weft_memory_budget *budget = &world->pool.budget;
    const int64_t extra_bytes = weft_device_predict_pinned_bytes(&world->device, access->device_workspace) -
                                weft_device_get_pinned_bytes(&world->device);
    weft_memory_budget without_workspace = {.limit = budget->limit, .used = budget->used - world->workspace.bytes};
    WEFT_TRY(weft_budget_reserve(&without_workspace,
                                 weft_saturating_add(extra_bytes, access->host_workspace_with_device.private_bytes)));
    if (extra_bytes > budget->limit - budget->used) {
        weft_pool_release(&world->pool, &world->workspace);
        weft_arena_trim(&world->pool.private_arena, WEFT_HUGE_PAGE);
    }
    return WEFT_OK;
}

static void unpin_large_messages(weft_world *world)
{
    if (world->device.buffers[WEFT_DEVICE_MESSAGES].bytes > world->pool.budget.limit / PINNED_LIMIT_DIVISOR)
        weft_device_resize_buffer(&world->device, WEFT_DEVICE_MESSAGES, 0);
}

static weft_status reserve_device_memory(weft_data_access *access)
{
    weft_world *world = access->world;
    weft_coherence_state *arrays[WEFT_OPERANDS];
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        arrays[operand] = is_on_device(access, operand) ? get_coherence(access, operand) : NULL;
    weft_status status = make_pinned_memory_available(access);
    if (status == WEFT_OK)
        status = weft_device_reserve_memory(&world->device, arrays, access->device_workspace);
    if (status == WEFT_OK || status == WEFT_ERROR_DEVICE || world->settings.devices.are_forced)
        return status;
    access->execution_mode = WEFT_ON_HOST;
    weft_device_resize_buffer(&world->device, WEFT_DEVICE_MESSAGES, 0);
    return WEFT_OK;
}

static weft_status prepare_access(weft_data_access *access)
{
    weft_device *device = &access->world->device;
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        if (get_coherence(access, operand) && get_coherence(access, operand)->is_lost &&
            access->modes[operand] != WEFT_WRITE_ONLY)
            return WEFT_FAIL(WEFT_ERROR_DEVICE, "a tensor was lost when a device failed, and has not been overwritten");
    if (!device->is_usable)
        access->execution_mode = WEFT_ON_HOST;
    if (access->execution_mode != WEFT_ON_HOST)
        WEFT_TRY(reserve_device_memory(access));
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        if (get_coherence(access, operand) && !is_on_device(access, operand))
            weft_sync_to_host(device, get_coherence(access, operand), access->modes[operand]);
    return weft_device_check_fault(device);
}

/* The output comes last, in case it is an input too. */
static void commit_access(const weft_data_access *access)
{
    for (int operand = 0; operand < WEFT_OPERANDS; operand++) {
        weft_coherence_state *array = get_coherence(access, operand);
        if (!array)
            continue;
        if (is_on_device(access, operand))
            weft_sync_to_device(&access->world->device, array, access->modes[operand]);
        if (access->modes[operand] != WEFT_READ_ONLY) {
            weft_mark_modified(array, is_on_device(access, operand));
            array->prefers_device = false;
        }
        array->prefers_device |= access->is_for_devices && !weft_bitset_test(access->host_tensors, operand);
    }
}

weft_status weft_acquire_data(weft_data_access *access, weft_call *call, weft_status local_status)
{
    weft_world *world = access->world;
    if (!world->settings.devices.exist)
        return weft_world_agree(world, call, local_status, access->host_workspace);
    WEFT_PROFILE_REGION(world->profile, WEFT_PROFILE_TRANSFER);
    weft_status status = local_status == WEFT_OK ? prepare_access(access) : local_status;
    status = weft_world_agree(world, call, status,
                              access->execution_mode == WEFT_ON_HOST ? access->host_workspace
                                                                     : access->host_workspace_with_device);
    if (status == WEFT_OK)
        commit_access(access);
    else
        weft_device_resize_buffer(&world->device, WEFT_DEVICE_MESSAGES, 0); /* the next attempt may need less */
    return status;
}

weft_status weft_release_data(const weft_data_access *access, weft_call *call)
{
    weft_world *world = access->world;
    if (!access->is_for_devices)
        return WEFT_OK;
    if (access->execution_mode != WEFT_ON_HOST) {
        WEFT_PROFILE_REGION(world->profile, WEFT_PROFILE_COMPUTE);
        weft_device_synchronize(&world->device, NULL, NULL);
        unpin_large_messages(world);
    }
    const weft_status status = weft_agree(call, weft_device_check_fault(&world->device));
    /* Any rank may have received invalid data. */
    for (int operand = 0; operand < WEFT_OPERANDS && status != WEFT_OK; operand++)
        if (get_coherence(access, operand) && access->modes[operand] != WEFT_READ_ONLY)
            get_coherence(access, operand)->is_lost = true;
    return status;
}

char *weft_access_get_data(const weft_data_access *access, int operand)
{
    const weft_tensor *tensor = access->tensors[operand];
    return is_on_device(access, operand) ? tensor->dense->coherence->device_data : tensor->dense->local_array;
}

const weft_kernels *weft_access_get_kernels(const weft_data_access *access, int operand)
{
    const weft_type type = access->tensors[operand]->type;
    return is_on_device(access, operand) ? &access->world->device.kernels[type].table
                                         : weft_get_kernels(access->world->settings.isa, type);
}

weft_status weft_acquire_host_data(weft_call *call, weft_status local_status, const weft_tensor *tensor,
                                   weft_access_mode access_mode)
{
    if (!tensor || !tensor->dense->coherence)
        return weft_agree(call, local_status);
    weft_data_access access = {tensor->world, {tensor}, .modes = {access_mode}};
    WEFT_TRY(weft_agree(call, local_status == WEFT_OK ? prepare_access(&access) : local_status));
    commit_access(&access);
    return WEFT_OK;
}

static bool is_large(const weft_tensor *tensor)
{
    return tensor->dense->layout.local_size * weft_type_get_size(tensor->type) >= MIN_OFFLOAD_BYTES;
}

bool weft_tensor_prefers_device(const weft_tensor *tensor)
{
    return tensor->world->settings.devices.are_forced || (tensor->dense->coherence->prefers_device && is_large(tensor));
}

/* Replicas stay on the host, so that they stay identical whatever devices their ranks have. */
weft_data_access weft_make_elementwise_access(const weft_tensor *x, weft_access_mode access_mode, const weft_tensor *y,
                                              bool is_eager)
{
    weft_world *world = x->world;
    weft_data_access access = {world, {x, y ? y : x}, .modes = {access_mode, access_mode}};
    if (!x->dense->coherence || weft_layout_count_replicas(&x->dense->layout) > 1)
        return access;
    access.is_for_devices =
        weft_tensor_prefers_device(x) || (y && weft_tensor_prefers_device(y)) || (is_eager && is_large(x));
    if (access.is_for_devices && x->dense->coherence->bytes * (y && y != x ? 2 : 1) <= world->device.budget.limit) {
        access.execution_mode = WEFT_ON_DEVICE;
        access.device_workspace.scatter_vectors = access.host_workspace_with_device.private_bytes =
            weft_elementwise_get_workspace_size(&world->device, &x->dense->layout);
    }
    return access;
}

weft_scalar weft_access_run_elementwise(const weft_data_access *access, weft_elementwise_op op)
{
    weft_world *world = access->world;
    op.type = access->tensors[0]->type;
    op.layout = &access->tensors[0]->dense->layout;
    op.rank = world->comm.rank;
    op.x = weft_access_get_data(access, 0);
    op.y = weft_access_get_data(access, 1);
    return weft_elementwise_run(&world->device, &op, world->workspace.local);
}
