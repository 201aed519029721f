/* Copies an inner tile line by line: in vectors where both sides are contiguous, and otherwise by element. */
#ifndef WEFT_KERNEL_CPU_COPY_LINES_H
#define WEFT_KERNEL_CPU_COPY_LINES_H

#include "kernel/cpu/inner_tile.h"

enum { LINES_PER_ENTRY = 4 };

INLINE void advance_prefetch(const inner_tile *tile, int64_t real_count, int lines)
{
    weft_prefetch_advance(tile->prefetch, (real_count + LANES - 1) / LANES * lines * WEFT_COPY_WORK);
}

INLINE copy_cursor get_prefetch_line(int component_count, const inner_tile *tile, const weft_loop *lines, int64_t line)
{
    const copy_cursor origin = get_prefetch_origin(tile, lines, 1, &line);
    return advance_cursor(component_count, origin, weft_loop_get_entry(lines, line));
}

/* Whether the vector at this offset into a run is the first of its cache line. */
INLINE bool starts_line(int64_t real_count)
{
    return (uint64_t)real_count % (WEFT_CACHE_LINE / REAL_BYTES) < LANES;
}

INLINE void prefetch_cursor(copy_cursor cursor, int64_t from, int64_t to)
{
    __builtin_prefetch(cursor.from + from);
    __builtin_prefetch(cursor.to + to);
}

INLINE void copy_element(int component_count, const vector_axpby *axpby, copy_cursor cursor)
{
    if (component_count == 2) {
        complex_scalar value = scale_complex(&axpby->alpha, *(const complex_scalar *)cursor.from * cursor.weight);
        if (axpby->reads_destination)
            value += scale_complex(&axpby->beta, *(complex_scalar *)cursor.to);
        *(complex_scalar *)cursor.to = value;
        return;
    }
    const real value = *cursor.from * cursor.weight * axpby->alpha.direct[0];
    *cursor.to = axpby->reads_destination ? value + *cursor.to * axpby->beta.direct[0] : value;
}

/* In these three, `prefetched` may be NULL. */
INLINE void copy_run(int component_count, const vector_axpby *axpby, copy_cursor cursor, const copy_cursor *prefetched,
                     int64_t real_count)
{
    int64_t offset = 0;
    for (; offset + LANES <= real_count; offset += LANES) {
        if (prefetched && starts_line(offset))
            prefetch_cursor(*prefetched, offset, offset);
        store_axpby(component_count, axpby, cursor.to + offset, load(cursor.from + offset) * cursor.weight, LANES);
    }
    if (prefetched) {
        prefetch_cursor(*prefetched, weft_min(offset, real_count - 1), weft_min(offset, real_count - 1));
        prefetch_cursor(*prefetched, real_count - 1, real_count - 1);
    }
    if (offset < real_count)
        store_axpby(component_count, axpby, cursor.to + offset,
                    load_partial(cursor.from + offset, real_count - offset) * cursor.weight, real_count - offset);
}

INLINE void sum_run(int component_count, const vector_axpby *axpby, copy_cursor cursor, const copy_cursor *prefetched,
                    int64_t real_count)
{
    vector even = {0}, odd = {0};
    for (int64_t offset = 0; offset < real_count; offset += LANES) {
        if (prefetched && starts_line(offset))
            __builtin_prefetch(prefetched->from + offset);
        const vector next =
            even + (offset + LANES <= real_count ? load(cursor.from + offset)
                                                 : load_partial(cursor.from + offset, real_count - offset));
        even = odd;
        odd = next;
    }
    if (prefetched)
        prefetch_cursor(*prefetched, real_count - 1, 0);
    const vector sums = sum_elements(component_count, even + odd);
    const real sum[2] = {sums[0], sums[1]};
    copy_element(component_count, axpby, (copy_cursor){sum, cursor.to, cursor.weight});
}

INLINE void fill_run(int component_count, const vector_axpby *axpby, copy_cursor cursor, const copy_cursor *prefetched,
                     int64_t real_count)
{
    const vector value = splat_element(component_count, cursor.from) * cursor.weight;
    int64_t offset = 0;
    for (; offset + LANES <= real_count; offset += LANES) {
        if (prefetched && starts_line(offset))
            __builtin_prefetch(prefetched->to + offset);
        store_axpby(component_count, axpby, cursor.to + offset, value, LANES);
    }
    if (prefetched)
        prefetch_cursor(*prefetched, 0, real_count - 1);
    if (offset < real_count)
        store_axpby(component_count, axpby, cursor.to + offset, value, real_count - offset);
}

INLINE void copy_strided_line(int component_count, const vector_axpby *axpby, weft_loop inner, copy_cursor cursor,
                              const copy_cursor *prefetched)
{
    if (inner.from_stride == 1 && inner.to_stride == 1)
        copy_run(component_count, axpby, cursor, prefetched, inner.count * component_count);
    else if (inner.from_stride == 1 && inner.to_stride == 0 &&
             axpby->reads_destination) /* else the last element is kept */
        sum_run(component_count, axpby, cursor, prefetched, inner.count * component_count);
    else if (inner.from_stride == 0 && inner.to_stride == 1)
        fill_run(component_count, axpby, cursor, prefetched, inner.count * component_count);
    else
        for (int64_t iteration = 0; iteration < inner.count; iteration++) {
            const int64_t from = iteration * inner.from_stride * component_count,
                          to = iteration * inner.to_stride * component_count;
            if (prefetched)
                prefetch_cursor(*prefetched, from, to);
            copy_element(component_count, axpby, (copy_cursor){cursor.from + from, cursor.to + to, cursor.weight});
        }
}

INLINE void copy_strided_lines(int component_count, const vector_axpby *axpby, const weft_copy_plan *copy,
                               const inner_tile *tile)
{
    const weft_loop inner = copy->inner, middle = copy->middle;
    for (int64_t line = 0; line < middle.count; line++) {
        const copy_cursor cursor = advance_cursor(component_count, tile->origin, weft_loop_get_entry(&middle, line));
        if (tile->distance > 0) {
            const copy_cursor prefetched = get_prefetch_line(component_count, tile, &middle, line);
            copy_strided_line(component_count, axpby, inner, cursor, &prefetched);
        } else {
            copy_strided_line(component_count, axpby, inner, cursor, NULL);
        }
        advance_prefetch(tile, inner.count * component_count, 1);
    }
}

/* Several lines share each scatter entry, since loading it costs more than copying its element. */
INLINE void copy_scattered_group(int component_count, const vector_axpby *axpby, const weft_copy_plan *copy,
                                 const inner_tile *tile, int64_t first, int lines)
{
    copy_cursor cursors[LINES_PER_ENTRY];
    UNROLLED for (int line = 0; line < lines; line++)
    {
        cursors[line] = advance_cursor(component_count, tile->origin, weft_loop_get_entry(&copy->middle, first + line));
    }
    const weft_scatter_entry *end = copy->inner.entries + copy->inner.count;
    for (const weft_scatter_entry *next = copy->inner.entries; next < end;) {
        const weft_scatter_entry entry = *next;
        if (entry.from_run > 2 && entry.to_run > 2) {
            const int64_t run = weft_min(entry.from_run, entry.to_run);
            UNROLLED for (int line = 0; line < lines; line++)
            {
                copy_run(component_count, axpby, advance_cursor(component_count, cursors[line], entry), NULL,
                         run * component_count);
            }
            advance_prefetch(tile, run * component_count, lines);
            next += run;
        } else {
            UNROLLED for (int line = 0; line < lines; line++)
            {
                copy_element(component_count, axpby, advance_cursor(component_count, cursors[line], entry));
            }
            if ((++next - copy->inner.entries) % (LANES / component_count) == 0)
                advance_prefetch(tile, LANES, lines);
        }
    }
}

INLINE void copy_scattered_lines(int component_count, const vector_axpby *axpby, const weft_copy_plan *copy,
                                 const inner_tile *tile)
{
    int64_t line = 0;
    for (; line + LINES_PER_ENTRY <= copy->middle.count; line += LINES_PER_ENTRY)
        copy_scattered_group(component_count, axpby, copy, tile, line, LINES_PER_ENTRY);
    for (; line < copy->middle.count; line++)
        copy_scattered_group(component_count, axpby, copy, tile, line, 1);
}

#endif
