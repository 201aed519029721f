/* A rank's memory budget, heap allocation, and a bump allocator. */
#ifndef WEFT_BASE_MEMORY_H
#define WEFT_BASE_MEMORY_H

#include "base/integer.h"
#include "base/status.h"

typedef struct {
    int64_t limit, used, peak;

    /* Caches are not in `used`, so no decision depends on them. They occupy what the limit leaves, and each
     * reservation calls this, unless it is NULL, to shrink them. */
    void (*shrink_caches)(void *context, int64_t max_bytes);
    void *cache_context;
} weft_memory_budget;

/* Fails, and reports the required and available bytes, if the limit would be exceeded. */
weft_status weft_budget_reserve(weft_memory_budget *budget, int64_t bytes);
void weft_budget_release(weft_memory_budget *budget, int64_t bytes);

/* Workspace on a rank. shared_bytes must match on all ranks, and needs shared memory if nonzero. */
typedef struct {
    int64_t private_bytes, shared_bytes;
} weft_workspace_size;

/* calloc for metadata. Returns NULL, with the error message set, on failure. */
void *weft_allocate(int64_t count, size_t size);

/* The same without zeroing, for large buffers of which little is used: each page touched costs a fault. */
void *weft_allocate_uninitialized(int64_t count, size_t size);

/* Allocates consecutive, aligned parts of one buffer. With a NULL buffer it only sums their sizes, so that
 * the same code first measures a workspace and then partitions it. */
typedef struct {
    char *buffer;
    int64_t used;
} weft_bump_allocator;

static inline void *weft_bump_allocate(weft_bump_allocator *allocator, int64_t bytes)
{
    char *part = allocator->buffer ? allocator->buffer + allocator->used : NULL;
    allocator->used = weft_saturating_add(allocator->used, weft_round_up(bytes, WEFT_CACHE_LINE));
    return part;
}

#endif
