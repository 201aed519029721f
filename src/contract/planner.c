/* Finds or creates plans for a world, within its memory_limit. */
#include "contract/planner.h"

#include "plan/workspace.h"

static void finalize_planner(void *state)
{
    weft_planner *planner = state;
    planner->world->pool.budget.shrink_caches = NULL;
    weft_cache_unpin(&planner->cache);
    weft_cache_shrink(&planner->cache, 0);
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        weft_request_finalize(&planner->requests[operand]);
}

static const weft_extension_key planner_key = {finalize_planner};

weft_planner *weft_world_get_planner(const weft_world *world)
{
    return weft_world_get_extension(world, &planner_key);
}

static void shrink_cache(void *cache, int64_t max_bytes)
{
    weft_cache_shrink(cache, max_bytes);
}

weft_status weft_planner_init(weft_world *world)
{
    if (weft_world_get_planner(world))
        return WEFT_OK;
    weft_planner *planner =
        weft_world_add_extension(world, &planner_key, sizeof *planner + (size_t)world->comm.size * sizeof(bool));
    if (!planner)
        return WEFT_ERROR_MEMORY;
    planner->world = world;
    world->pool.budget.shrink_caches = shrink_cache;
    world->pool.budget.cache_context = &planner->cache;
    const weft_machine machine = weft_world_get_machine(world, 0);
    weft_store_init(&world->store, &machine, &world->comm.topology);
    return WEFT_OK;
}

weft_machine weft_world_get_machine(const weft_world *world, int64_t workspace_limit)
{
    return weft_machine_limit_workspace(weft_settings_get_machine(&world->settings, world->comm.rank, world->comm.size),
                                        workspace_limit);
}

/* The peak rises only when the attempt's workspace fits too, as in a dry run. */
static weft_status pin_plan(weft_planner *planner, weft_plan_instance *instance)
{
    weft_pool *pool = &planner->world->pool;
    const int64_t peak = pool->budget.peak, plan_bytes = instance->plan->metadata_bytes;
    WEFT_TRY(weft_cache_pin(&planner->cache, instance));
    const weft_status status = weft_pool_reserve_metadata(pool, plan_bytes);
    pool->budget.peak = peak;
    if (status == WEFT_OK)
        return WEFT_OK;
    weft_cache_unpin(&planner->cache);
    const int64_t available_bytes = weft_world_get_available_bytes(planner->world);
    if (plan_bytes <= available_bytes)
        planner->retry = WEFT_RETRY_WITHOUT_WORKSPACE;
    else if (weft_plan_ends_retries(instance->plan, available_bytes))
        planner->retry = WEFT_RETRY_NEVER;
    return status;
}

static void unpin_plan(weft_planner *planner)
{
    weft_pool *pool = &planner->world->pool;
    if (planner->cache.pinned)
        weft_pool_release_metadata(pool, planner->cache.pinned->plan->metadata_bytes);
    weft_cache_unpin(&planner->cache);
    planner->retry = WEFT_RETRY_WITH_LOWER_LIMIT;
    weft_cache_shrink(&planner->cache, pool->budget.limit - pool->budget.used);
}

bool weft_reduce_workspace_limit(weft_world *world, weft_status status, int64_t *workspace_limit)
{
    weft_planner *planner = weft_world_get_planner(world);
    const weft_retry retry = planner ? planner->retry : WEFT_RETRY_WITH_LOWER_LIMIT;
    if (planner)
        unpin_plan(planner);
    if (status != WEFT_ERROR_MEMORY)
        return false;
    enum { RETRY, AVAILABLE_BYTES, VALUE_COUNT };
    int64_t minima[VALUE_COUNT] = {retry, weft_world_get_available_bytes(world)};
    weft_comm_allreduce_min(&world->comm, minima, VALUE_COUNT);
    if (minima[RETRY] != WEFT_RETRY_WITHOUT_WORKSPACE)
        return minima[RETRY] != WEFT_RETRY_NEVER &&
               weft_lower_workspace_limit(workspace_limit, minima[AVAILABLE_BYTES]);
    weft_world_release_workspace(world);
    return true;
}

static weft_status reserve_requests(weft_planner *planner, const weft_execution_plan *plan)
{
    for (int operand = 0; plan->path->get_schedule && operand < WEFT_OPERANDS; operand++)
        for (int64_t round = 0; round <= plan->round_count; round++) {
            const weft_schedule *schedule = plan->path->get_schedule(plan, operand, round);
            if (schedule)
                WEFT_TRY(weft_request_reserve(&planner->requests[operand], schedule));
        }
    return WEFT_OK;
}

weft_status weft_planner_create_plan(weft_world *world, const weft_signature *signature, weft_planner_hints hints,
                                     weft_plan_instance **instance)
{
    WEFT_TRY(weft_planner_init(world));
    const weft_machine machine = weft_world_get_machine(world, 0);
    WEFT_TRY(weft_plan_instance_create(&world->store, signature, hints, &machine, instance));
    const weft_status status = reserve_requests(weft_world_get_planner(world), (*instance)->plan);
    if (status != WEFT_OK) {
        weft_plan_instance_destroy(*instance);
        *instance = NULL;
    }
    return status;
}

weft_status weft_planner_get_plan(weft_world *world, const weft_signature *signature, const char *const *names,
                                  weft_plan_instance **instance)
{
    WEFT_TRY(weft_planner_init(world));
    weft_planner *planner = weft_world_get_planner(world);
    unpin_plan(planner);
    if (planner->generation != world->store.generation)
        weft_cache_shrink(&planner->cache, 0);
    planner->generation = world->store.generation;
    const weft_cache_class cache_class = !names                                ? WEFT_READ_ALL_PLANS
                                         : weft_signature_has_boxes(signature) ? WEFT_BOX_PLANS
                                                                               : WEFT_FULL_TENSOR_PLANS;
    weft_plan_instance *congruent = *instance = weft_cache_find(&planner->cache, cache_class, signature);
    if (!congruent || !weft_plan_has_same_boxes(congruent->plan, signature)) {
        if (names)
            WEFT_TRY(weft_labels_check(signature, names));
        const weft_planner_hints hints = {names ? NULL : planner->receivers,
                                          .template_plan = congruent ? congruent->plan : NULL};
        WEFT_TRY(weft_planner_create_plan(world, signature, hints, instance));
        weft_plan_instance_destroy(congruent);
        weft_cache_add(&planner->cache, cache_class, *instance);
    }
    return pin_plan(planner, *instance);
}

const weft_kernels *weft_world_get_kernels(const weft_world *world, weft_type type)
{
    return weft_get_kernels(world->settings.isa, type);
}
