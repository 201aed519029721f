/* The plan cache. */
#include "plan/cache.h"
#include "unit/expression_fixture.h"

#include <criterion/criterion.h>

static weft_plan_cache cache;
static const weft_lru_cache *const plans = &cache.classes[WEFT_FULL_TENSOR_PLANS];

static void clear_cache(void)
{
    weft_cache_shrink(&cache, 0);
}

TestSuite(cache, .fini = clear_cache);

/* As a call does: pins the instance, and so restores its worker state. */
static weft_plan_instance *use_instance(weft_plan_instance *instance)
{
    if (instance) {
        cr_assert_eq(weft_cache_pin(&cache, instance), WEFT_OK);
        cr_assert_eq(instance->worker_state != NULL, instance->plan->worker_state_bytes > 0);
        weft_cache_unpin(&cache);
    }
    return instance;
}

static weft_plan_instance *find_plan(const weft_signature *signature)
{
    return use_instance(weft_cache_find(&cache, WEFT_FULL_TENSOR_PLANS, signature));
}

static weft_plan_instance *add_plan(const weft_signature *signature)
{
    const weft_machine machine = create_single_rank_machine();
    weft_plan_instance *instance;
    cr_assert_eq(weft_plan_instance_create(&(weft_store){0}, signature, (weft_planner_hints){0}, &machine, &instance),
                 WEFT_OK);
    weft_cache_add(&cache, WEFT_FULL_TENSOR_PLANS, instance);
    return use_instance(instance);
}

/* The result is valid until the next call. */
static const weft_signature *get_transpose_signature(int64_t rows, int64_t columns)
{
    static expression_fixture fixture;
    expression_fixture_init(&fixture, "ij->ji", EXTENTS(['i'] = rows, ['j'] = columns));
    return &fixture.signature;
}

/* Keeps using the first plan, and never the second. */
static void fill_cache(int64_t rows, int plan_count)
{
    for (int columns = 1; columns <= plan_count; columns++) {
        const weft_plan_instance *added = add_plan(get_transpose_signature(rows, columns));
        cr_assert_eq(find_plan(get_transpose_signature(rows, columns)), added);
        cr_assert_not_null(find_plan(get_transpose_signature(rows, 1)));
    }
    int64_t bytes = 0;
    for (const weft_lru_entry *entry = plans->newest; entry; entry = entry->older) {
        const weft_plan_instance *instance = (const weft_plan_instance *)entry;
        bytes += instance->plan->metadata_bytes - (instance->worker_state ? 0 : instance->plan->worker_state_bytes);
    }
    cr_assert(bytes == weft_cache_get_bytes(&cache) && bytes <= WEFT_CACHED_BYTES);
}

Test(cache, evicts_the_lru_plan_above_the_byte_limit)
{
    for (int64_t rows = 0; rows <= 3; rows += 3) { /* without and with worker states */
        fill_cache(rows, WEFT_CACHED_BYTES / sizeof(weft_execution_plan) + 1);
        cr_assert_null(find_plan(get_transpose_signature(rows, 2)));
    }
}

Test(cache, evicts_worker_states_before_plans)
{
    enum { PLAN_COUNT = 1024 };
    fill_cache(3, PLAN_COUNT);
    cr_assert(plans->count == PLAN_COUNT && cache.classes[WEFT_WORKER_STATES].count < PLAN_COUNT);
    cr_assert_not_null(find_plan(get_transpose_signature(3, 2)));
}

Test(cache, distinguishes_keys_with_colliding_hashes)
{
    enum { KEY_COUNT = 4 };
    static expression_fixture keys[KEY_COUNT];
    expression_fixture_init(&keys[0], "ij->ji", EXTENTS(['i' ... 'j'] = 3));
    expression_fixture_init(&keys[1], "ij->ji", EXTENTS(['i' ... 'j'] = 4));
    expression_fixture_init(&keys[2], "[ij]->ji", EXTENTS(['i' ... 'j'] = 3));
    expression_fixture_init(&keys[3], "ij->ji", EXTENTS(['i' ... 'j'] = 3));
    keys[3].signature.conjugate[0] = true;
    const weft_plan_instance *added[KEY_COUNT];
    for (int k = 0; k < KEY_COUNT; k++) {
        keys[k].layouts[0].hash = keys[k].layouts[WEFT_OUTPUT].hash = 0;
        cr_assert_null(find_plan(&keys[k].signature), "key %d", k);
        added[k] = add_plan(&keys[k].signature);
        cr_assert_eq(added[k]->entry.hash, added[0]->entry.hash);
    }
    for (int k = 0; k < KEY_COUNT; k++)
        cr_assert_eq(find_plan(&keys[k].signature), added[k], "key %d", k);
}
