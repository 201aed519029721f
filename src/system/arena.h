/* Allocates from segments. Arenas with the same history of segments and allocations return the same offsets,
 * in whatever order allocations were freed. A segment is unmapped when its last allocation is freed, unless
 * it replaced an unmapped segment of its size class: that indicates a loop, so it is retained until a trim or
 * a decay. */
#ifndef WEFT_SYSTEM_ARENA_H
#define WEFT_SYSTEM_ARENA_H

#include "base/status.h"
#include "system/range_tree.h"
#include "system/segment.h"

#include <sys/queue.h>

typedef struct weft_slab weft_slab;
typedef struct weft_arena_range weft_arena_range;

typedef struct {
    weft_slab *slab;
    int64_t offset, bytes;
    weft_arena_range *range;
} weft_allocation;

/* An allocation needs a range for a new segment, one for padding and one for the remainder. */
enum { WEFT_SPARE_RANGES = 3 };

/* All zeros is an empty arena. */
typedef struct {
    LIST_HEAD(, weft_slab) slabs;
    weft_slab *spare_slab;
    int64_t slab_count, created_slab_count;
    weft_range_node *free_ranges;
    int64_t free_range_count, free_bytes;
    weft_arena_range *spare_ranges[WEFT_SPARE_RANGES];
    int spare_range_count;
    int64_t unmap_counts[64]; /* of segments not yet replaced, by size class (a power of two) */
    uint64_t fingerprint;     /* of the live allocations */
} weft_arena;

/* Preallocates the metadata of one more segment and allocation, so that nothing below can fail. */
weft_status weft_arena_prepare(weft_arena *arena);

bool weft_arena_fits(const weft_arena *arena, int64_t bytes);

/* Of a segment for small allocations. It grows with the number of segments, to bound that number. */
int64_t weft_arena_get_default_segment_size(const weft_arena *arena);

/* The size of the segment to add when this many bytes do not fit. The arena then owns it. */
int64_t weft_arena_get_segment_size(const weft_arena *arena, int64_t bytes);
void weft_arena_add_segment(weft_arena *arena, weft_segment segment);

/* weft_arena_fits must hold. An allocation is aligned to a cache line, or to a page if it is large. */
weft_allocation weft_arena_allocate(weft_arena *arena, int64_t bytes);
char *weft_allocation_get_address(weft_allocation allocation);

/* May unmap the segment from this process, but keeps its contents: another rank may still read them. */
void weft_arena_free(weft_arena *arena, weft_allocation allocation);

/* Returns idle segments to the system, and the pages of every free range of at least min_range_bytes. */
void weft_arena_trim(weft_arena *arena, int64_t min_range_bytes);

/* As a trim, but only for segments that were less than half allocated ever since the previous decay. */
void weft_arena_decay(weft_arena *arena);

void weft_arena_finalize(weft_arena *arena);

#endif
