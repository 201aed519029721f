/* Software prefetching of the next tile, interleaved with the arithmetic on the current one. */
#ifndef WEFT_KERNEL_PREFETCH_H
#define WEFT_KERNEL_PREFETCH_H

#include "kernel/loop_nest.h"

/* Work is counted in vector multiplications; copying a vector counts as WEFT_COPY_WORK of them. */
enum { WEFT_COPY_WORK = 4, WEFT_VECTORS_PER_PREFETCH = 16, WEFT_PREFETCH_WORK_UNIT = 256 };

/* Bytes from an origin. */
typedef struct {
    int64_t start, last_range;
} weft_byte_range;

/* The addresses of one operand that remain to be prefetched: [next, range_end), and then [range, last_range). */
typedef struct {
    uintptr_t origin, next, range_end;
    const weft_byte_range *range, *last_range;
    int64_t rate; /* bytes to fetch for each WEFT_PREFETCH_WORK_UNIT of work */
    int64_t pending_bytes;
} weft_prefetch_cursor;

typedef struct {
    int count;
    weft_prefetch_cursor cursors[WEFT_OPERANDS];
} weft_prefetch_state;

static inline void weft_prefetch_cursor_advance(weft_prefetch_cursor *cursor, int64_t work)
{
    int64_t pending_bytes = cursor->pending_bytes + cursor->rate * work;
    uintptr_t next = cursor->next;
    for (; pending_bytes > 0;
         pending_bytes -= (int64_t)WEFT_CACHE_LINE * WEFT_PREFETCH_WORK_UNIT, next += WEFT_CACHE_LINE) {
        if (next >= cursor->range_end) {
            if (cursor->range == cursor->last_range) {
                cursor->rate = pending_bytes = 0;
                break;
            }
            next = (cursor->origin + (uintptr_t)cursor->range->start) & -(uintptr_t)WEFT_CACHE_LINE;
            cursor->range_end = cursor->origin + (uintptr_t)cursor->range++->last_range;
        }
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): a line may start outside the operand */
        __builtin_prefetch((const void *)next);
    }
    cursor->next = next;
    cursor->pending_bytes = pending_bytes;
}

static inline void weft_prefetch_advance(weft_prefetch_state *prefetch, int64_t work)
{
    for (int t = 0; t < prefetch->count; t++)
        weft_prefetch_cursor_advance(&prefetch->cursors[t], work);
}

#endif
