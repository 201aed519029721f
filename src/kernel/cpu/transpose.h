/* Transposes an inner tile in registers, one square microtile at a time. */
#ifndef WEFT_KERNEL_CPU_TRANSPOSE_H
#define WEFT_KERNEL_CPU_TRANSPOSE_H

#include "kernel/cpu/inner_tile.h"

/* Up to one vector of iterations of a loop, which are contiguous on one side. */
typedef struct {
    int64_t count, contiguous_offset, strided_offset;
    const weft_scatter_entry *entries; /* relative to strided_offset */
    real weight;
} loop_slice;

/* A strided loop reuses the entries of its first slice for all others. */
typedef struct {
    weft_loop loop;
    weft_scatter_entry first[LANES];
} sliced_loop;

INLINE void init_sliced_loop(int component_count, sliced_loop *sliced, const weft_loop *loop)
{
    sliced->loop = *loop;
    for (int i = 0; !loop->entries && i < LANES / component_count; i++) {
        sliced->first[i].from = i * loop->from_stride;
        sliced->first[i].to = i * loop->to_stride;
    }
}

INLINE loop_slice get_slice(int component_count, const sliced_loop *sliced, int64_t iteration, bool is_inner)
{
    const weft_loop *loop = &sliced->loop;
    if (!loop->entries)
        return (loop_slice){weft_min(loop->count - iteration, LANES / component_count), iteration,
                            iteration * (is_inner ? loop->to_stride : loop->from_stride), sliced->first, 1};
    const weft_scatter_entry *head = &loop->entries[iteration];
    return (loop_slice){weft_min(is_inner ? head->from_run : head->to_run, LANES / component_count),
                        is_inner ? head->from : head->to, 0, head, (real)head->weight};
}

/* The rows of a microtile on one side: each is a slice of one loop, at an iteration of the other. */
typedef struct {
    int64_t start;
    const weft_scatter_entry *entries;
    int64_t count, length;
    bool in_source;
} microtile_rows;

INLINE microtile_rows get_microtile_rows(int component_count, loop_slice row, loop_slice rows, bool in_source)
{
    return (microtile_rows){(row.contiguous_offset + rows.strided_offset) * component_count, rows.entries, rows.count,
                            row.count * component_count, in_source};
}

INLINE int64_t get_row_offset(int component_count, microtile_rows side, int i)
{
    return side.start + (side.in_source ? side.entries[i].from : side.entries[i].to) * component_count;
}

/* A row may end in a second cache line. Its first was then the last of the row before it, if there is one. */
INLINE void prefetch_rows(int component_count, const real *origin, microtile_rows side, bool is_first)
{
    const int max_rows = LANES / component_count;
    for (int i = 0; is_first && i < side.count; i++)
        __builtin_prefetch(origin + get_row_offset(component_count, side, i));
    UNROLLED for (int i = 0; i < max_rows; i++)
    {
        if (i < side.count)
            __builtin_prefetch(origin + get_row_offset(component_count, side, i) + side.length - 1);
    }
}

INLINE void transpose_microtile(int component_count, const vector_axpby *axpby, copy_cursor origin, microtile_rows from,
                                microtile_rows to, bool is_full)
{
    const int max_rows = LANES / component_count;
    vector rows[LANES];
    UNROLLED for (int i = 0; i < max_rows; i++)
    {
        rows[i] = splat(0);
        if (is_full || i < from.count)
            rows[i] =
                load_partial(origin.from + get_row_offset(component_count, from, i), is_full ? LANES : from.length);
    }
    transpose(component_count, rows);
    UNROLLED for (int i = 0; i < max_rows; i++)
    {
        if (!is_full && i >= to.count)
            break;
        real *row = origin.to + get_row_offset(component_count, to, i);
        const int64_t length = is_full ? LANES : to.length;
        const vector value = apply_axpby(component_count, axpby, row, rows[i] * origin.weight, length);
        if (axpby->reads_destination)
            store_partial(row, value, length);
        else
            store_masked(row, value, length);
    }
}

/* Transposes one slice of the slower loop against the entire faster loop. Returns the slice's count. */
INLINE int64_t transpose_strip(int component_count, const vector_axpby *axpby, const inner_tile *tile,
                               const sliced_loop *slower, int64_t iteration, const sliced_loop *faster,
                               bool follows_source)
{
    const loop_slice fixed = get_slice(component_count, slower, iteration, !follows_source);
    const copy_cursor prefetched = get_prefetch_origin(tile, &slower->loop, LANES / component_count, &iteration);
    const loop_slice prefetched_slice = get_slice(component_count, slower, iteration, !follows_source);
    for (int64_t f = 0; f < faster->loop.count;) {
        const loop_slice moving = get_slice(component_count, faster, f, follows_source);
        if (tile->distance > 0) {
            const real *sequential = follows_source ? prefetched.from : prefetched.to;
            const real *other = follows_source ? prefetched.to : prefetched.from;
            prefetch_rows(component_count, sequential,
                          get_microtile_rows(component_count, moving, prefetched_slice, follows_source), f == 0);
            prefetch_rows(component_count, other,
                          get_microtile_rows(component_count, prefetched_slice, moving, !follows_source),
                          iteration == 0);
        }
        const loop_slice inner = follows_source ? moving : fixed, middle = follows_source ? fixed : moving;
        const microtile_rows from = get_microtile_rows(component_count, inner, middle, true);
        const microtile_rows to = get_microtile_rows(component_count, middle, inner, false);
        const copy_cursor origin = {tile->origin.from, tile->origin.to,
                                    tile->origin.weight * fixed.weight * moving.weight};
        if (moving.count + fixed.count == 2 * LANES / component_count)
            transpose_microtile(component_count, axpby, origin, from, to, true);
        else
            transpose_microtile(component_count, axpby, origin, from, to, false);
        weft_prefetch_advance(tile->prefetch, (int64_t)LANES / component_count * WEFT_COPY_WORK);
        f += moving.count;
    }
    return fixed.count;
}

INLINE void copy_transposed(int component_count, const vector_axpby *axpby, const weft_copy_plan *copy,
                            const inner_tile *tile, bool follows_source)
{
    sliced_loop slower, faster;
    init_sliced_loop(component_count, &slower, follows_source ? &copy->middle : &copy->inner);
    init_sliced_loop(component_count, &faster, follows_source ? &copy->inner : &copy->middle);
    for (int64_t iteration = 0; iteration < slower.loop.count;)
        iteration += transpose_strip(component_count, axpby, tile, &slower, iteration, &faster, follows_source);
}

#endif
