/* Caches contraction paths under a serialized key of all that they depend on. */
#include "plan/einsum/contraction_path.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* Of all entries but the newest. */
enum { MAX_CACHED_BYTES = 1 << 20 };

typedef struct {
    weft_lru_entry entry;
    weft_order *path;
    size_t key_size;
    char key[];
} cached_path;

static void append_to_key(cached_path *cached, const void *bytes, size_t size)
{
    memcpy(cached->key + cached->key_size, bytes, size);
    cached->key_size += size;
}

static bool has_same_key(const weft_lru_entry *entry, const void *key)
{
    const cached_path *cached = (const cached_path *)entry, *requested = key;
    return cached->key_size == requested->key_size && memcmp(cached->key, requested->key, cached->key_size) == 0;
}

static void destroy_cached_path(weft_lru_entry *entry)
{
    weft_order_destroy(((cached_path *)entry)->path);
    free(entry);
}

/* An entry without a path, or NULL if out of memory. */
static cached_path *create_entry(const weft_einsum_expression *expression, weft_memory_model memory_model,
                                 int64_t memory_limit)
{
    size_t size = sizeof(cached_path) + sizeof memory_model + sizeof memory_limit;
    for (int operand = 0; operand <= expression->input_count; operand++)
        size += 1 + (size_t)expression->operands[operand].shape->order * (1 + sizeof(int64_t) + sizeof(weft_group));
    cached_path *cached = weft_allocate(1, size);
    if (!cached)
        return NULL;
    append_to_key(cached, &memory_model, sizeof memory_model);
    append_to_key(cached, &memory_limit, sizeof memory_limit);
    for (int operand = 0; operand <= expression->input_count; operand++) {
        const weft_shape *shape = expression->operands[operand].shape;
        append_to_key(cached, expression->operands[operand].labels, (size_t)shape->order + 1);
        append_to_key(cached, shape->extents, (size_t)shape->order * sizeof *shape->extents);
        append_to_key(cached, shape->groups, (size_t)shape->group_count * sizeof *shape->groups);
    }
    cached->entry = (weft_lru_entry){weft_hash_bytes(0, cached->key, cached->key_size), (int64_t)size,
                                     .destroy = destroy_cached_path};
    return cached;
}

weft_status weft_path_cache_find(weft_lru_cache *cache, const weft_einsum_expression *expression,
                                 weft_memory_model memory_model, int64_t memory_limit, const weft_order **path)
{
    cached_path *requested = create_entry(expression, memory_model, memory_limit);
    if (!requested)
        return WEFT_ERROR_MEMORY;
    const cached_path *cached = (cached_path *)weft_lru_find(cache, requested->entry.hash, has_same_key, requested);
    const weft_status status =
        cached ? WEFT_OK : weft_find_contraction_path(expression, memory_model, memory_limit, &requested->path);
    if (status == WEFT_OK)
        *path = (cached ? cached : requested)->path;
    if (cached || status != WEFT_OK) {
        free(requested);
        return status;
    }
    /* weft_find_contraction_path allocates two steps for each input. */
    requested->entry.bytes += 2 * (int64_t)sizeof(weft_order_step) * expression->input_count;
    weft_lru_shrink(cache, MAX_CACHED_BYTES);
    weft_lru_touch(cache, &requested->entry);
    return WEFT_OK;
}
