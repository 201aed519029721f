/* An index is one loop of a contraction: a label, or the ascending tuples of labels that stay together. */
#ifndef WEFT_KERNEL_INDEX_H
#define WEFT_KERNEL_INDEX_H

#include "mapping/chain.h"
#include "mapping/shape.h"

/* The values first, first + step, and so on. */
typedef struct {
    int64_t first, step, count;
} weft_range;

static inline int64_t weft_range_get_last(weft_range range)
{
    return range.first + (range.count - 1) * range.step;
}

static inline bool weft_ranges_overlap(weft_range a, weft_range b)
{
    return a.first <= weft_range_get_last(b) && b.first <= weft_range_get_last(a);
}

/* Tuples are counted with the first label fastest. Only the last label is ever restricted. */
typedef struct {
    int first_label, size;
    bool strict;
    weft_range range; /* of the last label */
} weft_index;

/* Consecutive positions along an index. */
typedef struct {
    int64_t start, count;
} weft_interval;

/* Keeps the positions from `start` up to `end`. */
static inline void weft_interval_clamp(weft_interval *interval, int64_t start, int64_t end)
{
    start = weft_max(start, interval->start);
    *interval = (weft_interval){start, weft_max(0, weft_min(end, interval->start + interval->count) - start)};
}

/* The values at some positions of an index of one label. */
static inline weft_range weft_index_get_values(const weft_index *index, weft_interval interval)
{
    return (weft_range){index->range.first + interval.start * index->range.step, index->range.step, interval.count};
}

static inline int weft_index_get_last_label(const weft_index *index)
{
    return index->first_label + index->size - 1;
}

/* How many tuples end in a value below `bound`. */
int64_t weft_index_count_below(const weft_index *index, int64_t bound);

static inline int64_t weft_index_get_length(const weft_index *index)
{
    return index->size == 1 ? index->range.count : weft_index_count_below(index, WEFT_SATURATED_SIZE);
}

/* Both set the index's own labels in `values`. */
void weft_index_seek(const weft_index *index, int64_t position, int64_t *values);
void weft_index_advance(const weft_index *index, int64_t *values);

/* Of the last label, over at least one position. */
weft_bounds weft_index_get_bounds(const weft_index *index, weft_interval interval);

#endif
