/* An intersection's size is a product over its address terms. Each factor depends only on the ranges of that
 * term's indices and on the owner's coordinates in its modes, so the factors are cached. */
#include "redist/packed_count.h"

#include "kernel/address/address_map.h"
#include "kernel/address/scatter_vector.h"

#include <stdlib.h>
#include <string.h>

/* Terms of more than MAX_KEY_INDICES indices are not cached. */
enum { MAX_KEY_INDICES = 4, FACTORS_PER_OWNER = 16, MAX_FACTOR_COUNT = 1 << 14 };

typedef struct {
    weft_bitset indices;
    int64_t window_start;
    weft_range ranges[MAX_KEY_INDICES];
} factor_key;

typedef struct {
    factor_key key;
    int64_t count;
} cache_entry;

typedef struct {
    const weft_problem *box;
    int operand, owner;
    weft_interval tile[WEFT_MAX_INDICES];
    int64_t lengths[WEFT_MAX_INDICES];
    int64_t scatter_bytes;
} intersection_query;

struct weft_packed_count_cache {
    /* The most recent address map. Its tables are expensive, and valid for all owners of one box. */
    weft_problem box;
    int64_t lengths[WEFT_MAX_INDICES];
    weft_address_map address_map;
    weft_scatter_storage scatter_storage;

    int64_t factor_count;
    cache_entry factors[]; /* direct-mapped */
};

static weft_status create_cache(weft_packed_count_cache **cache, const weft_layout *layout)
{
    const int64_t count = weft_min(MAX_FACTOR_COUNT, FACTORS_PER_OWNER * (int64_t)weft_grid_get_size(&layout->grid));
    *cache = weft_allocate(1, sizeof **cache + (size_t)count * sizeof(cache_entry));
    if (!*cache)
        return WEFT_ERROR_MEMORY;
    (*cache)->factor_count = count;
    return WEFT_OK;
}

static weft_status load_address_map(weft_packed_count_cache *cache, const intersection_query *intersection)
{
    const weft_bitset indices = intersection->box->views[intersection->operand].indices;
    bool is_loaded =
        cache->scatter_storage.buffer && weft_problem_ranges_equal(&cache->box, intersection->box, indices);
    WEFT_FOR_EACH (i, indices)
        is_loaded = is_loaded && intersection->lengths[i] <= cache->lengths[i];
    if (is_loaded)
        return WEFT_OK;
    WEFT_TRY(weft_scatter_storage_reserve(&cache->scatter_storage, intersection->scatter_bytes));
    cache->box = *intersection->box;
    WEFT_FOR_EACH (i, indices)
        cache->lengths[i] = intersection->lengths[i];
    weft_address_map_init_by_region(&cache->address_map, &cache->box, intersection->operand, cache->lengths,
                                    &(weft_bump_allocator){.buffer = cache->scatter_storage.buffer});
    return WEFT_OK;
}

static weft_status enumerate_term(weft_packed_count_cache *cache, const intersection_query *intersection, int term,
                                  int64_t *count)
{
    WEFT_TRY(load_address_map(cache, intersection));
    weft_address_map term_map = cache->address_map;
    term_map.terms[0] = term_map.terms[term];
    term_map.term_count = 1;
    term_map.fixed = (weft_address_term){0};
    weft_view panel;
    weft_view_make_panel(intersection->box, intersection->operand, &panel);
    *count = 0;
    WEFT_FOR_EACH (region, weft_get_regions(weft_term_has_regions(&term_map, term_map.terms) ? term_map.region_group
                                                                                             : WEFT_NO_GROUP)) {
        weft_loop_nest nest;
        weft_nest_init(&nest);
        weft_address_map_build_nest(
            &term_map, intersection->tile, panel.indices,
            (weft_dense_buffer){panel.strides, false, intersection->owner, .region = (weft_triangle_region)region},
            &nest);
        *count += weft_nest_get_size(&nest);
    }
    return WEFT_OK;
}

static weft_status find_factor(weft_packed_count_cache *cache, const intersection_query *intersection,
                               const weft_address_map *map, int term, int64_t *count)
{
    factor_key key = {map->terms[term].indices,
                      .window_start = weft_term_get_bounds(map, &map->terms[term], intersection->owner).low};
    if (weft_bitset_count(key.indices) > MAX_KEY_INDICES)
        return enumerate_term(cache, intersection, term, count);
    weft_range *next = key.ranges;
    WEFT_FOR_EACH (i, key.indices)
        *next++ = intersection->box->indices[i].range;
    const uint64_t hash = weft_hash_bytes(0, &key, (size_t)((char *)next - (char *)&key));
    cache_entry *entry = &cache->factors[hash % (uint64_t)cache->factor_count];
    if (memcmp(&entry->key, &key, sizeof key) != 0) {
        WEFT_TRY(enumerate_term(cache, intersection, term, &entry->count));
        entry->key = key;
    }
    *count = entry->count;
    return WEFT_OK;
}

static bool has_scattered_group(const weft_address_map *address_map)
{
    for (const weft_address_term *term = address_map->terms; term < address_map->terms + address_map->term_count;
         term++)
        WEFT_FOR_EACH (g, term->is_strided ? 0 : term->groups)
            if (address_map->view->layout->shape.groups[g].size > 1)
                return true;
    return false;
}

weft_status weft_count_packed_elements(weft_packed_count_cache **cache, const weft_problem *box, int operand, int owner,
                                       int64_t *count)
{
    const weft_view *view = &box->views[operand];
    intersection_query intersection = {box, operand, .owner = owner};
    *count = WEFT_NOT_COUNTED;
    if (!weft_intersection_get_tile(box, operand, owner, intersection.tile, intersection.lengths))
        return WEFT_OK;
    weft_address_map address_map;
    weft_bump_allocator scatter_allocator = {0};
    weft_address_map_init_by_region(&address_map, box, operand, intersection.lengths, &scatter_allocator);
    if (!has_scattered_group(&address_map))
        return WEFT_OK;
    intersection.scatter_bytes = scatter_allocator.used;
    if (!*cache)
        WEFT_TRY(create_cache(cache, view->layout));
    *count =
        weft_bounds_contain(weft_term_get_bounds(&address_map, &address_map.fixed, owner), address_map.fixed.origin);
    for (int term = 0; *count > 0 && term < address_map.term_count; term++) {
        int64_t factor_size;
        WEFT_TRY(find_factor(*cache, &intersection, &address_map, term, &factor_size));
        *count *= factor_size;
    }
    return WEFT_OK;
}

void weft_packed_count_cache_destroy(weft_packed_count_cache *cache)
{
    if (cache)
        free(cache->scatter_storage.buffer);
    free(cache);
}
