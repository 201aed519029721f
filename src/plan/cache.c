/* Keys cached plans by signature, and divides the bound in bytes among the classes. */
#include "plan/cache.h"

#include <string.h>

/* A class is shrunk below this only when all classes are down to it. */
enum { RESERVED_CLASS_BYTES = WEFT_CACHED_BYTES / 16 };

/* A cycle over more worker states than fit would always miss under LRU. So, as in bimodal insertion (Qureshi
 * et al., 2007), a miss replaces the newest state, and only one miss in this many replaces the oldest. */
enum { LRU_EVICTION_PERIOD = 32 };

static uint64_t hash_signature(const weft_signature *signature)
{
    uint64_t hash = signature->type;
    WEFT_FOR_EACH (operand, weft_signature_get_operands(signature)) {
        const char *labels = signature->labels[operand];
        for (int mode = 0; signature->boxes[operand] && mode < signature->layouts[operand]->shape.order; mode++)
            hash = weft_mix_bits(hash + (uint64_t)signature->boxes[operand][mode].count);
        hash = weft_hash_bytes(hash ^ signature->layouts[operand]->hash, labels, labels ? strlen(labels) : 0);
    }
    return hash;
}

static bool has_signature(const weft_lru_entry *entry, const void *signature)
{
    return weft_signature_is_congruent(&((const weft_plan_instance *)entry)->plan->signature, signature);
}

weft_plan_instance *weft_cache_find(weft_plan_cache *cache, weft_cache_class cache_class,
                                    const weft_signature *signature)
{
    return (weft_plan_instance *)weft_lru_find(&cache->classes[cache_class], hash_signature(signature), has_signature,
                                               signature);
}

void weft_cache_add(weft_plan_cache *cache, weft_cache_class cache_class, weft_plan_instance *instance)
{
    instance->entry.hash = instance->state_entry.hash = hash_signature(&instance->plan->signature);
    weft_lru_touch(&cache->classes[cache_class], &instance->entry);
}

weft_status weft_cache_pin(weft_plan_cache *cache, weft_plan_instance *instance)
{
    weft_lru_cache *states = &cache->classes[WEFT_WORKER_STATES];
    if (!instance->worker_state && instance->state_entry.bytes > 0 && states->newest &&
        weft_cache_get_bytes(cache) + instance->state_entry.bytes > WEFT_CACHED_BYTES &&
        ++cache->state_miss_count % LRU_EVICTION_PERIOD != 0)
        weft_lru_evict(states->newest);
    WEFT_TRY(weft_plan_instance_restore_state(instance));
    if (instance->worker_state)
        weft_lru_touch(states, &instance->state_entry);
    instance->entry.is_pinned = instance->state_entry.is_pinned = true;
    cache->pinned = instance;
    weft_cache_shrink(cache, WEFT_CACHED_BYTES - instance->plan->metadata_bytes);
    return WEFT_OK;
}

void weft_cache_unpin(weft_plan_cache *cache)
{
    if (cache->pinned)
        cache->pinned->entry.is_pinned = cache->pinned->state_entry.is_pinned = false;
    cache->pinned = NULL;
}

int64_t weft_cache_get_bytes(const weft_plan_cache *cache)
{
    int64_t bytes = cache->pinned ? -cache->pinned->plan->metadata_bytes : 0;
    for (int i = 0; i < WEFT_CACHE_CLASS_COUNT; i++)
        bytes += cache->classes[i].bytes;
    return bytes;
}

void weft_cache_shrink(weft_plan_cache *cache, int64_t max_bytes)
{
    for (int step = 0; step < 2 * WEFT_CACHE_CLASS_COUNT && weft_cache_get_bytes(cache) > max_bytes; step++) {
        weft_lru_cache *lru = &cache->classes[step % WEFT_CACHE_CLASS_COUNT];
        const int64_t min_bytes = step < WEFT_CACHE_CLASS_COUNT ? RESERVED_CLASS_BYTES : 0;
        weft_lru_shrink(lru, weft_max(min_bytes, lru->bytes - (weft_cache_get_bytes(cache) - max_bytes)));
    }
}
