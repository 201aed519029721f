/* Best fit, with out-of-band metadata. Ranks free in any order, so a free uses only state set by allocations. */
#include "system/arena.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { LARGE_ALLOCATION = 64 << 10, MIN_ALLOCATIONS_PER_SLAB = 8, SLABS_PER_SIZE = 32 };

/* An allocated or free part of a slab. No two free ranges are adjacent. */
struct weft_arena_range {
    weft_range_node node; /* first, so that a node converts to its range */
    weft_slab *slab;
    int64_t bytes;
    bool is_free;
    weft_arena_range *previous, *next; /* adjacent in memory, or NULL */
};

struct weft_slab {
    weft_segment segment;
    int64_t number, allocated_bytes;
    int64_t peak_bytes; /* of allocated_bytes, since the last decay */
    bool is_retained;   /* stays mapped when its last allocation is freed */
    weft_arena_range *first_range;
    LIST_ENTRY(weft_slab) link;
};

weft_status weft_arena_prepare(weft_arena *arena)
{
    for (; arena->spare_range_count < WEFT_SPARE_RANGES; arena->spare_range_count++)
        if (!(arena->spare_ranges[arena->spare_range_count] = weft_allocate(1, sizeof(weft_arena_range))))
            return WEFT_ERROR_MEMORY;
    if (!arena->spare_slab)
        arena->spare_slab = weft_allocate(1, sizeof *arena->spare_slab);
    return arena->spare_slab ? WEFT_OK : WEFT_ERROR_MEMORY;
}

/* Large allocations are whole pages, so no small one can keep a large one's segment mapped. */
static int64_t round_allocation_size(int64_t bytes)
{
    const int64_t size = weft_round_up(weft_max(bytes, 1), WEFT_CACHE_LINE);
    return size < LARGE_ALLOCATION ? size : weft_round_up(size, weft_get_page_size());
}

static int64_t get_padding(const weft_arena_range *range, int64_t size)
{
    return size < LARGE_ALLOCATION ? 0 : weft_round_up(range->node.offset, weft_get_page_size()) - range->node.offset;
}

/* The capacity is the size of the largest allocation that fits after alignment. */
static void insert_free_range(weft_arena *arena, weft_arena_range *range)
{
    range->node.capacity = weft_max(range->bytes - get_padding(range, LARGE_ALLOCATION),
                                    weft_min(range->bytes, LARGE_ALLOCATION - WEFT_CACHE_LINE));
    range->is_free = true;
    weft_range_tree_insert(&arena->free_ranges, &range->node);
    arena->free_range_count++;
    arena->free_bytes += range->bytes;
}

static void remove_free_range(weft_arena *arena, weft_arena_range *range)
{
    range->is_free = false;
    weft_range_tree_remove(&arena->free_ranges, &range->node);
    arena->free_range_count--;
    arena->free_bytes -= range->bytes;
}

/* Shortens a range to `bytes`, and returns the remainder. */
static weft_arena_range *split_range(weft_arena *arena, weft_arena_range *range, int64_t bytes)
{
    weft_arena_range *remainder = arena->spare_ranges[--arena->spare_range_count];
    *remainder = *range;
    remainder->node.offset += bytes;
    remainder->bytes -= bytes;
    remainder->previous = range;
    if (range->next)
        range->next->previous = remainder;
    range->next = remainder;
    range->bytes = bytes;
    return remainder;
}

static void merge_with_next(weft_arena_range *range)
{
    weft_arena_range *next = range->next;
    range->bytes += next->bytes;
    range->next = next->next;
    if (range->next)
        range->next->previous = range;
    free(next);
}

static weft_arena_range *find_free_range(const weft_arena *arena, int64_t size)
{
    return (weft_arena_range *)weft_range_tree_find(arena->free_ranges, size);
}

bool weft_arena_fits(const weft_arena *arena, int64_t bytes)
{
    return find_free_range(arena, round_allocation_size(bytes)) != NULL;
}

/* Linux allows a process 65530 mappings, and a segment takes up to two. */
int64_t weft_arena_get_default_segment_size(const weft_arena *arena)
{
    return (1 + arena->slab_count / SLABS_PER_SIZE) * WEFT_HUGE_PAGE;
}

int64_t weft_arena_get_segment_size(const weft_arena *arena, int64_t bytes)
{
    const int64_t default_size = weft_arena_get_default_segment_size(arena);
    return bytes <= default_size / MIN_ALLOCATIONS_PER_SLAB ? default_size : weft_round_up(bytes, weft_get_page_size());
}

static int64_t *get_unmap_count(weft_arena *arena, const weft_slab *slab)
{
    return &arena->unmap_counts[__builtin_clzll((uint64_t)slab->segment.bytes)];
}

void weft_arena_add_segment(weft_arena *arena, weft_segment segment)
{
    weft_slab *slab = arena->spare_slab;
    weft_arena_range *range = arena->spare_ranges[--arena->spare_range_count];
    arena->spare_slab = NULL;
    *slab = (weft_slab){.segment = segment, .number = ++arena->created_slab_count, .first_range = range};
    slab->is_retained = *get_unmap_count(arena, slab) > 0;
    *get_unmap_count(arena, slab) -= slab->is_retained;
    LIST_INSERT_HEAD(&arena->slabs, slab, link);
    arena->slab_count++;
    *range = (weft_arena_range){.node = {.slab_number = slab->number}, .slab = slab, .bytes = segment.bytes};
    insert_free_range(arena, range);
}

static void destroy_slab(weft_arena *arena, weft_slab *slab)
{
    for (weft_arena_range *range = slab->first_range, *next; range; range = next) {
        next = range->next;
        if (range->is_free)
            remove_free_range(arena, range);
        free(range);
    }
    LIST_REMOVE(slab, link);
    arena->slab_count--;
    weft_segment_unmap(&slab->segment);
    free(slab);
}

static void account_allocation(weft_arena *arena, weft_allocation allocation, int sign)
{
    const int64_t identity[] = {allocation.slab->number, allocation.offset, allocation.bytes};
    arena->fingerprint ^= weft_hash_bytes(0, identity, sizeof identity);
    allocation.slab->allocated_bytes += sign * allocation.bytes;
    allocation.slab->peak_bytes = weft_max(allocation.slab->peak_bytes, allocation.slab->allocated_bytes);
}

weft_allocation weft_arena_allocate(weft_arena *arena, int64_t bytes)
{
    const int64_t size = round_allocation_size(bytes);
    weft_arena_range *range = find_free_range(arena, size);
    remove_free_range(arena, range);
    if (get_padding(range, size) > 0) {
        range = split_range(arena, range, get_padding(range, size));
        insert_free_range(arena, range->previous);
    }
    if (range->bytes > size)
        insert_free_range(arena, split_range(arena, range, size));
    const weft_allocation allocation = {range->slab, range->node.offset, size, range};
    account_allocation(arena, allocation, 1);
    return allocation;
}

char *weft_allocation_get_address(weft_allocation allocation)
{
    return allocation.slab->segment.start + allocation.offset;
}

void weft_arena_free(weft_arena *arena, weft_allocation allocation)
{
    weft_arena_range *range = allocation.range;
    if (range->next && range->next->is_free) {
        remove_free_range(arena, range->next);
        merge_with_next(range);
    }
    if (range->previous && range->previous->is_free) {
        range = range->previous;
        remove_free_range(arena, range);
        merge_with_next(range);
    }
    insert_free_range(arena, range);
    account_allocation(arena, allocation, -1);
    if (allocation.slab->allocated_bytes == 0 && !allocation.slab->is_retained) {
        ++*get_unmap_count(arena, allocation.slab);
        destroy_slab(arena, allocation.slab);
    }
}

/* The range is never allocated again, so all free ranges are resident. */
static void discard_range(weft_arena *arena, weft_arena_range *range)
{
    remove_free_range(arena, range);
    weft_segment_discard(&range->slab->segment, range->node.offset, range->bytes);
    range->slab->is_retained = false;
}

void weft_arena_trim(weft_arena *arena, int64_t min_range_bytes)
{
    for (weft_slab *slab = LIST_FIRST(&arena->slabs), *next; slab; slab = next) {
        next = LIST_NEXT(slab, link);
        if (slab->allocated_bytes == 0) {
            ++*get_unmap_count(arena, slab);
            destroy_slab(arena, slab);
        }
    }
    for (weft_arena_range *range; (range = find_free_range(arena, min_range_bytes));)
        discard_range(arena, range);
}

void weft_arena_decay(weft_arena *arena)
{
    const int64_t min_bytes = weft_arena_get_default_segment_size(arena);
    for (weft_slab *slab = LIST_FIRST(&arena->slabs), *next; slab; slab = next) {
        next = LIST_NEXT(slab, link);
        const bool is_underused = slab->peak_bytes < slab->segment.bytes / 2;
        slab->peak_bytes = slab->allocated_bytes;
        if (is_underused && slab->allocated_bytes == 0)
            destroy_slab(arena, slab);
        else if (is_underused && slab->segment.bytes > min_bytes)
            for (weft_arena_range *range = slab->first_range; range; range = range->next)
                if (range->is_free && range->bytes >= min_bytes)
                    discard_range(arena, range);
    }
    memset(arena->unmap_counts, 0, sizeof arena->unmap_counts);
}

void weft_arena_finalize(weft_arena *arena)
{
    for (weft_slab *slab = LIST_FIRST(&arena->slabs), *next; slab; slab = next) {
        next = LIST_NEXT(slab, link);
        destroy_slab(arena, slab);
    }
    while (arena->spare_range_count > 0)
        free(arena->spare_ranges[--arena->spare_range_count]);
    free(arena->spare_slab);
    *arena = (weft_arena){0};
}
