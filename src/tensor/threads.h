/* Parallel loops over contiguous elements. */
#ifndef WEFT_TENSOR_THREADS_H
#define WEFT_TENSOR_THREADS_H

#include "mapping/element_iterator.h"

/* The elements [start, end). */
typedef struct {
    int64_t start, end;
} weft_element_range;

typedef void weft_range_function(weft_element_range range, const void *context);

/* Calls `function` once on each of up to `threads` threads, with its range of the elements. */
void weft_parallel_for(int threads, int64_t count, int64_t element_size, weft_range_function *function,
                       const void *context);

/* Advances to the next run that intersects `range`. run_range is the intersection, relative to the run. */
static inline bool weft_iterator_next_in_range(weft_element_iterator *iterator, weft_element_range range,
                                               weft_element_range *run_range)
{
    while (weft_iterator_next(iterator)) {
        *run_range = (weft_element_range){weft_max(0, range.start - iterator->offset),
                                          weft_min(iterator->count, range.end - iterator->offset)};
        if (run_range->start < run_range->end)
            return true;
    }
    return false;
}

#endif
