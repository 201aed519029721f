/* The copy kernel: iterates over the outer loops, and copies an inner tile in each iteration. */
#ifndef WEFT_KERNEL_CPU_COPY_H
#define WEFT_KERNEL_CPU_COPY_H

#include "kernel/cpu/copy_lines.h"
#include "kernel/cpu/transpose.h"

INLINE void copy_inner_tile(int component_count, vector_axpby axpby, bool reads_destination, const weft_copy_plan *copy,
                            inner_tile tile)
{
    axpby.reads_destination = reads_destination;
    if (copy->transposes && copy->follows_source)
        copy_transposed(component_count, &axpby, copy, &tile, true);
    else if (copy->transposes)
        copy_transposed(component_count, &axpby, copy, &tile, false);
    else if (copy->inner.entries)
        copy_scattered_lines(component_count, &axpby, copy, &tile);
    else
        copy_strided_lines(component_count, &axpby, copy, &tile);
}

/* cursors[l] includes the iterations of levels l and above. */
typedef struct {
    int64_t iterations[WEFT_MAX_INDICES + 1];
    copy_cursor cursors[WEFT_MAX_INDICES + 1];
} outer_counter;

INLINE void reset_inner_levels(int component_count, outer_counter *count, const weft_copy_plan *copy, int level)
{
    for (; level > 0; level--) {
        count->iterations[level - 1] = 0;
        count->cursors[level - 1] =
            advance_cursor(component_count, count->cursors[level], weft_loop_get_entry(&copy->outer[level - 1], 0));
    }
}

INLINE bool advance_counter(int component_count, outer_counter *count, const weft_copy_plan *copy)
{
    int level = 0;
    while (level < copy->outer_count && ++count->iterations[level] == copy->outer[level].count)
        level++;
    if (level == copy->outer_count)
        return false;
    count->cursors[level] = advance_cursor(component_count, count->cursors[level + 1],
                                           weft_loop_get_entry(&copy->outer[level], count->iterations[level]));
    reset_inner_levels(component_count, count, copy, level);
    return true;
}

INLINE int64_t get_prefetch_distance(int component_count, const weft_copy_plan *copy)
{
    enum { BYTES_AHEAD = 4096, MAX_PREFETCHED_LINE_BYTES = 65536 };
    const bool is_inner_fastest = !copy->transposes || copy->follows_source;
    const int64_t line_bytes = (is_inner_fastest ? copy->inner : copy->middle).count * component_count * REAL_BYTES;
    if (!copy->prefetches || line_bytes > MAX_PREFETCHED_LINE_BYTES)
        return 0;
    return weft_min(
        (is_inner_fastest ? copy->middle : copy->inner).count,
        weft_round_up(weft_ceil_div(BYTES_AHEAD, line_bytes), copy->transposes ? LANES / component_count : 1));
}

INLINE void copy_all(int component_count, const weft_copy_plan *copy, const weft_axpby *scalars, copy_cursor origin,
                     weft_prefetch_state *prefetch)
{
    const vector_axpby axpby = make_vector_axpby(component_count, scalars);
    outer_counter count;
    count.cursors[copy->outer_count] = advance_cursor(component_count, origin, copy->start);
    reset_inner_levels(component_count, &count, copy, copy->outer_count);
    inner_tile tile = {
        .next = count.cursors[0], .distance = get_prefetch_distance(component_count, copy), .prefetch = prefetch};
    for (bool has_next = true; has_next;) {
        tile.origin = tile.next;
        has_next = advance_counter(component_count, &count, copy);
        tile.next = count.cursors[0];
        if (axpby.reads_destination)
            copy_inner_tile(component_count, axpby, true, copy, tile);
        else
            copy_inner_tile(component_count, axpby, false, copy, tile);
    }
}

#endif
