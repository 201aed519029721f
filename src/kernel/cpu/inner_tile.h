/* What the copy kernels share. component_count is 1 for real elements and 2 for complex ones.
 *
 * If copy->prefetches is set, each access prefetches the same position `distance` lines ahead. Data is then
 * fetched at the rate at which it is used, and used before it can be evicted. */
#ifndef WEFT_KERNEL_CPU_INNER_TILE_H
#define WEFT_KERNEL_CPU_INNER_TILE_H

#include "kernel/cpu/vector.h"

/* An address in the source and the destination, and the product of the weights of the enclosing loops. */
typedef struct {
    const real *from;
    real *to;
    real weight;
} copy_cursor;

INLINE copy_cursor advance_cursor(int component_count, copy_cursor cursor, weft_scatter_entry entry)
{
    return (copy_cursor){cursor.from + entry.from * component_count, cursor.to + entry.to * component_count,
                         cursor.weight * (real)entry.weight};
}

/* One execution of the two innermost loops, and the origin of the next. */
typedef struct {
    copy_cursor origin, next;
    int64_t distance; /* the prefetch distance in iterations of the slower loop; 0 for none */
    weft_prefetch_state *prefetch;
} inner_tile;

/* Advances `iteration` by the prefetch distance, rounded down to a multiple of `unit` after a wrap. Returns
 * the origin of its inner tile. */
INLINE copy_cursor get_prefetch_origin(const inner_tile *tile, const weft_loop *slower, int64_t unit,
                                       int64_t *iteration)
{
    *iteration += tile->distance;
    if (*iteration < slower->count)
        return tile->origin;
    *iteration = (*iteration - slower->count) & -unit;
    return tile->next;
}

#endif
