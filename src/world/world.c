/* A world's extensions, cleanup hooks and workspace. */
#include "world/world.h"

void *weft_world_add_extension(weft_world *world, const weft_extension_key *key, size_t size)
{
    weft_extension *extension = weft_allocate(1, sizeof *extension + size);
    if (!extension)
        return NULL;
    extension->next = world->extensions;
    extension->key = key;
    world->extensions = extension;
    return extension->state;
}

void weft_add_cleanup_hook(weft_cleanup_list *list, weft_cleanup_hook *hook, void (*destroy)(void *), void *object)
{
    *hook = (weft_cleanup_hook){.destroy = destroy, .object = object};
    LIST_INSERT_HEAD(list, hook, link);
}

void weft_remove_cleanup_hook(weft_cleanup_hook *hook)
{
    LIST_REMOVE(hook, link);
}

static int64_t get_non_workspace_bytes(const weft_world *world)
{
    return world->pool.budget.used - world->workspace.bytes - world->shared_workspace.bytes;
}

int64_t weft_world_get_tensor_bytes(const weft_world *world)
{
    return get_non_workspace_bytes(world) - world->pool.metadata_bytes - weft_device_get_pinned_bytes(&world->device);
}

int64_t weft_world_get_available_bytes(const weft_world *world)
{
    return world->pool.budget.limit - get_non_workspace_bytes(world);
}

void weft_world_release_workspace(weft_world *world)
{
    weft_pool_release(&world->pool, &world->workspace);
    weft_pool_release(&world->pool, &world->shared_workspace);
}

/* Collective. A rank whose region is large enough keeps its size. */
static weft_status grow_region(weft_world *world, weft_call *call, weft_region *region, int64_t bytes, bool shared)
{
    if (weft_comm_allreduce_and(&world->comm, bytes <= region->bytes))
        return WEFT_OK;
    const weft_pool_request request = {world->comm.size, weft_max(bytes, region->bytes), .shared = shared,
                                       .requires_sharing = shared};
    weft_pool_release(&world->pool, region);
    WEFT_TRY(weft_pool_reserve(&world->pool, call, request, region));
    if (!shared || region->shared)
        return WEFT_OK;
    weft_pool_release(&world->pool, region);
    return weft_agree(call, WEFT_FAIL(WEFT_ERROR_MEMORY, "ranks cannot share %s of workspace each",
                                      weft_format_bytes(request.bytes).text));
}

static weft_status grow_workspace(weft_world *world, weft_call *call, weft_workspace_size workspace_size)
{
    const int64_t total_bytes =
        weft_saturating_add(weft_max(workspace_size.private_bytes, world->workspace.bytes),
                            weft_max(workspace_size.shared_bytes, world->shared_workspace.bytes));
    if (!weft_comm_allreduce_and(&world->comm, total_bytes <= weft_world_get_available_bytes(world))) {
        weft_memory_budget without_workspace = {.limit = world->pool.budget.limit,
                                                .used = get_non_workspace_bytes(world)};
        WEFT_TRY(weft_agree(
            call, weft_budget_reserve(&without_workspace,
                                      weft_saturating_add(workspace_size.private_bytes, workspace_size.shared_bytes))));
        weft_world_release_workspace(world);
    }
    WEFT_TRY(grow_region(world, call, &world->workspace, workspace_size.private_bytes, false));
    return grow_region(world, call, &world->shared_workspace, workspace_size.shared_bytes, true);
}

static weft_status agree_on_workspace(weft_world *world, weft_call *call, weft_status local_status,
                                      weft_workspace_size workspace_size)
{
    call->any_flag = workspace_size.private_bytes > world->workspace.bytes ||
                     workspace_size.shared_bytes > world->shared_workspace.bytes ||
                     weft_pool_is_decay_due(&world->pool);
    WEFT_TRY(weft_agree(call, local_status));
    if (call->any_flag) {
        weft_pool_decay(&world->pool, &world->comm);
        WEFT_TRY(grow_workspace(world, call, workspace_size));
    }
    world->pool.budget.peak = weft_max(world->pool.budget.peak, world->pool.budget.used);
    world->workspace_peak = weft_max(world->workspace_peak, workspace_size.private_bytes + workspace_size.shared_bytes);
    return WEFT_OK;
}

weft_status weft_world_agree(weft_world *world, weft_call *call, weft_status local_status,
                             weft_workspace_size workspace_size)
{
    WEFT_PROFILE_REGION(world->profile, WEFT_PROFILE_AGREE);
    const uint64_t hash = call->hash;
    weft_call_add_integer(call, "the bytes of shared workspace", workspace_size.shared_bytes);
    const weft_status status = agree_on_workspace(world, call, local_status, workspace_size);
    call->argument_count--; /* a call may retry with other workspace sizes */
    call->hash = hash;
    return status;
}
