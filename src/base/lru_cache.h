/* An intrusive LRU cache: a chained hash table and a recency list, with a size in bytes. */
#ifndef WEFT_BASE_LRU_CACHE_H
#define WEFT_BASE_LRU_CACHE_H

#include "base/integer.h"

enum { WEFT_LRU_BUCKET_COUNT = 512 };

/* Embedded in the cached object, which sets the first three fields before insertion. */
typedef struct weft_lru_entry {
    uint64_t hash;
    int64_t bytes;
    void (*destroy)(struct weft_lru_entry *entry);
    bool is_pinned;               /* exempt from weft_lru_shrink */
    struct weft_lru_cache *cache; /* NULL unless inserted */
    struct weft_lru_entry *newer, *older, *next_in_bucket;
} weft_lru_entry;

/* Zero-initialized, it is empty. */
typedef struct weft_lru_cache {
    int count;
    int64_t bytes;
    weft_lru_entry *newest, *oldest, *buckets[WEFT_LRU_BUCKET_COUNT];
} weft_lru_cache;

/* Returns the entry with this hash that has `key`, after making it the newest, or NULL. */
weft_lru_entry *weft_lru_find(weft_lru_cache *cache, uint64_t hash,
                              bool (*has_key)(const weft_lru_entry *entry, const void *key), const void *key);

/* Makes `entry` the newest, inserting it if necessary. The cache then owns it. */
void weft_lru_touch(weft_lru_cache *cache, weft_lru_entry *entry);

/* Removes `entry` from its cache, if it is in one, and destroys it. */
void weft_lru_evict(weft_lru_entry *entry);

/* Evicts unpinned entries, oldest first, until cache->bytes <= max_bytes. */
void weft_lru_shrink(weft_lru_cache *cache, int64_t max_bytes);

#endif
