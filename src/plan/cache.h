/* The plan cache: one LRU cache for each class of entry, under a common bound in bytes. */
#ifndef WEFT_PLAN_CACHE_H
#define WEFT_PLAN_CACHE_H

#include "plan/instance.h"

enum { WEFT_CACHED_BYTES = 32 << 20 };

/* In order of eviction. A worker state is several times larger than its plan, and far cheaper to rebuild. */
typedef enum {
    WEFT_WORKER_STATES,
    WEFT_READ_ALL_PLANS,
    WEFT_BOX_PLANS,
    WEFT_FULL_TENSOR_PLANS,
    WEFT_CACHE_CLASS_COUNT
} weft_cache_class;

/* Zero-initialized, it is empty. */
typedef struct {
    weft_lru_cache classes[WEFT_CACHE_CLASS_COUNT];
    weft_plan_instance *pinned; /* may be NULL */
    uint64_t state_miss_count;
} weft_plan_cache;

/* The instance whose signature is congruent to `signature`, whose labels may be unchecked, or NULL. */
weft_plan_instance *weft_cache_find(weft_plan_cache *cache, weft_cache_class cache_class,
                                    const weft_signature *signature);

/* The cache then owns `instance`. Pin it next, which enforces the bound. */
void weft_cache_add(weft_plan_cache *cache, weft_cache_class cache_class, weft_plan_instance *instance);

/* Restores the worker state of a cached instance, and protects both from eviction until weft_cache_unpin. */
weft_status weft_cache_pin(weft_plan_cache *cache, weft_plan_instance *instance);
void weft_cache_unpin(weft_plan_cache *cache);

/* Neither counts the pinned instance. */
int64_t weft_cache_get_bytes(const weft_plan_cache *cache);
void weft_cache_shrink(weft_plan_cache *cache, int64_t max_bytes);

#endif
