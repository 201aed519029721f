/* Counts and enumerates the tuples of an index. */
#include "kernel/index.h"

/* How many tuples end in one of the range's first value_count values. */
static int64_t count_tuples(const weft_index *index, int64_t value_count)
{
    const weft_range range = index->range;
    if (index->size == 1)
        return value_count;
    if (range.step == 1)
        return weft_count_tuples(range.first + value_count, index->size, index->strict) -
               weft_count_tuples(range.first, index->size, index->strict);
    if (index->size == 2)
        return value_count * (range.first + !index->strict) + value_count * (value_count - 1) / 2 * range.step;
    int64_t count = 0;
    for (int64_t t = 0; t < value_count; t++)
        count += weft_count_tuples(range.first + t * range.step + !index->strict, index->size - 1, index->strict);
    return count;
}

int64_t weft_index_count_below(const weft_index *index, int64_t bound)
{
    const weft_range range = index->range;
    return count_tuples(index, weft_min(weft_ceil_div(weft_max(bound - range.first, 0), range.step), range.count));
}

void weft_index_seek(const weft_index *index, int64_t position, int64_t *values)
{
    weft_index rest = *index;
    for (; rest.size > 1; rest.size--) {
        int64_t low = 0, high = rest.range.count - 1;
        while (low < high) {
            const int64_t middle = (low + high + 1) / 2;
            if (count_tuples(&rest, middle) <= position)
                low = middle;
            else
                high = middle - 1;
        }
        position -= count_tuples(&rest, low);
        const int64_t last = rest.range.first + low * rest.range.step;
        values[index->first_label + rest.size - 1] = last;
        rest.range = (weft_range){0, 1, last + !index->strict};
    }
    values[index->first_label] = rest.range.first + position * rest.range.step;
}

void weft_index_advance(const weft_index *index, int64_t *values)
{
    int64_t *tuple = values + index->first_label;
    int label = 0;
    for (; label < index->size - 1 && tuple[label] + index->strict == tuple[label + 1]; label++)
        tuple[label] = index->strict ? label : 0;
    tuple[label] += label == index->size - 1 ? index->range.step : 1;
}

weft_bounds weft_index_get_bounds(const weft_index *index, weft_interval interval)
{
    int64_t first[WEFT_MAX_ORDER], last[WEFT_MAX_ORDER];
    const int label = weft_index_get_last_label(index);
    weft_index_seek(index, interval.start, first);
    weft_index_seek(index, interval.start + interval.count - 1, last);
    return (weft_bounds){first[label], last[label] + 1};
}
