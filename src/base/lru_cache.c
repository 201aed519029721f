/* The hash chains and the recency list of the LRU cache. */
#include "base/lru_cache.h"

static void unlink_from_list(weft_lru_cache *cache, const weft_lru_entry *entry)
{
    *(entry->newer ? &entry->newer->older : &cache->newest) = entry->older;
    *(entry->older ? &entry->older->newer : &cache->oldest) = entry->newer;
}

weft_lru_entry *weft_lru_find(weft_lru_cache *cache, uint64_t hash,
                              bool (*has_key)(const weft_lru_entry *entry, const void *key), const void *key)
{
    weft_lru_entry *entry = cache->buckets[hash % WEFT_LRU_BUCKET_COUNT];
    while (entry && !(entry->hash == hash && has_key(entry, key)))
        entry = entry->next_in_bucket;
    if (entry)
        weft_lru_touch(cache, entry);
    return entry;
}

void weft_lru_touch(weft_lru_cache *cache, weft_lru_entry *entry)
{
    if (entry->cache) {
        unlink_from_list(cache, entry);
    } else {
        entry->cache = cache;
        entry->next_in_bucket = cache->buckets[entry->hash % WEFT_LRU_BUCKET_COUNT];
        cache->buckets[entry->hash % WEFT_LRU_BUCKET_COUNT] = entry;
        cache->count++;
        cache->bytes += entry->bytes;
    }
    entry->newer = NULL;
    entry->older = cache->newest;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = entry;
    cache->newest = entry;
}

void weft_lru_evict(weft_lru_entry *entry)
{
    weft_lru_cache *cache = entry->cache;
    if (cache) {
        weft_lru_entry **link = &cache->buckets[entry->hash % WEFT_LRU_BUCKET_COUNT];
        while (*link != entry)
            link = &(*link)->next_in_bucket;
        *link = entry->next_in_bucket;
        unlink_from_list(cache, entry);
        cache->count--;
        cache->bytes -= entry->bytes;
        entry->cache = NULL;
    }
    entry->destroy(entry);
}

void weft_lru_shrink(weft_lru_cache *cache, int64_t max_bytes)
{
    for (weft_lru_entry *entry = cache->oldest, *newer; entry && cache->bytes > max_bytes; entry = newer) {
        newer = entry->newer;
        if (!entry->is_pinned)
            weft_lru_evict(entry);
    }
}
