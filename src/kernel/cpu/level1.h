/* The level-1 kernel, for products that use each element about once: Hadamard, matrix-vector and dot products. */
#ifndef WEFT_KERNEL_CPU_LEVEL1_H
#define WEFT_KERNEL_CPU_LEVEL1_H

#include "kernel/cpu/vector.h"

enum { LINES_PER_GROUP = 4 };

/* Contiguous reals of A, B and C, and the strides to the next such line. */
typedef struct {
    const real *a, *b;
    real *c;
    int64_t length, a_stride, b_stride, c_stride;
    vector_factor alpha;
} line_group;

typedef enum { HADAMARD, AXPY, DOT } line_kind;

/* One vector of `count` lines. `registers` has each line's element of B for AXPY, and its sum for DOT. AXPY
 * lines all add to one line of C. */
INLINE void process_vector(int component_count, line_kind kind, int count, const line_group *lines, vector *registers,
                           int64_t i, int64_t lanes)
{
    vector sum = -splat(0); /* the identity of addition, which the compiler drops */
    UNROLLED for (int line = 0; line < count; line++)
    {
        const vector a = load_partial(lines->a + line * lines->a_stride + i, lanes);
        if (kind == AXPY)
            sum += multiply_elements(component_count, a, registers[line]);
        else if (kind == DOT)
            registers[line] +=
                multiply_elements(component_count, a, load_partial(lines->b + line * lines->b_stride + i, lanes));
        else
            sum += multiply_elements(component_count, a, load_partial(lines->b + i, lanes));
    }
    if (kind != DOT)
        store_partial(lines->c + i,
                      load_partial(lines->c + i, lanes) + scale_vector(component_count, &lines->alpha, sum), lanes);
}

/* Returns the count. */
INLINE int process_group(int component_count, line_kind kind, int count, const line_group *lines,
                         weft_prefetch_state *prefetch)
{
    vector registers[LINES_PER_GROUP] = {{0}};
    UNROLLED for (int line = 0; line < count; line++)
    {
        if (kind == AXPY)
            registers[line] = splat_element(component_count, lines->b + line * lines->b_stride);
    }
    int64_t i = 0;
    while (i + LANES <= lines->length) {
        const int64_t vectors = weft_min((lines->length - i) / LANES, WEFT_VECTORS_PER_PREFETCH / count);
        weft_prefetch_advance(prefetch, vectors * count * WEFT_COPY_WORK);
        for (const int64_t end = i + vectors * LANES; i < end; i += LANES)
            process_vector(component_count, kind, count, lines, registers, i, LANES);
    }
    if (i < lines->length) {
        weft_prefetch_advance(prefetch, (int64_t)count * WEFT_COPY_WORK);
        process_vector(component_count, kind, count, lines, registers, i, lines->length - i);
    }
    if (kind != DOT)
        return count;
    UNROLLED for (int line = 0; line < count; line++)
    {
        const vector sum = scale_vector(component_count, &lines->alpha, sum_elements(component_count, registers[line]));
        UNROLLED for (int part = 0; part < component_count; part++)
        {
            lines->c[line * lines->c_stride + part] += sum[part];
        }
    }
    return count;
}

/* AXPY lines of at most one vector that all add to one line of C, which stays in registers. Returns the count. */
INLINE int64_t process_short_lines(int component_count, const line_group *lines, int64_t remaining,
                                   weft_prefetch_state *prefetch)
{
    vector sums[LINES_PER_GROUP] = {{0}}, total = {0};
    int64_t processed = 0;
    for (; processed + LINES_PER_GROUP <= remaining; processed += LINES_PER_GROUP) {
        weft_prefetch_advance(prefetch, (int64_t)LINES_PER_GROUP * WEFT_COPY_WORK);
        UNROLLED for (int line = 0; line < LINES_PER_GROUP; line++)
        {
            sums[line] += multiply_elements(
                component_count, load_partial(lines->a + (processed + line) * lines->a_stride, lines->length),
                splat_element(component_count, lines->b + (processed + line) * lines->b_stride));
        }
    }
    UNROLLED for (int line = 0; line < LINES_PER_GROUP; line++)
    {
        total += sums[line];
    }
    store_partial(lines->c, load_partial(lines->c, lines->length) + scale_vector(component_count, &lines->alpha, total),
                  lines->length);
    return processed;
}

/* Returns how many of the remaining lines it processed. */
INLINE int64_t process_lines(int component_count, const line_group *lines, const int64_t *inner_strides,
                             int64_t remaining, weft_prefetch_state *prefetch)
{
    const bool has_full_group = remaining >= LINES_PER_GROUP;
    if (inner_strides[2] == 0)
        return has_full_group ? process_group(component_count, DOT, LINES_PER_GROUP, lines, prefetch)
                              : process_group(component_count, DOT, 1, lines, prefetch);
    if (inner_strides[0] == inner_strides[1])
        return process_group(component_count, HADAMARD, 1, lines, prefetch);
    if (has_full_group && lines->c_stride == 0 && lines->length <= LANES)
        return process_short_lines(component_count, lines, remaining, prefetch);
    return has_full_group && lines->c_stride == 0
               ? process_group(component_count, AXPY, LINES_PER_GROUP, lines, prefetch)
               : process_group(component_count, AXPY, 1, lines, prefetch);
}

INLINE void run_level1(int component_count, const weft_level1_tile *tile, weft_scalar alpha, operand_pointers first,
                       weft_prefetch_state *prefetch)
{
    const bool is_swapped = tile->strides[0][0] == 0;
    const int64_t *strides = tile->strides[1];
    line_group lines = {is_swapped ? first.b : first.a,
                        is_swapped ? first.a : first.b,
                        first.c,
                        tile->lengths[0] * component_count,
                        strides[is_swapped] * component_count,
                        strides[!is_swapped] * component_count,
                        strides[2] * component_count,
                        make_factor(component_count, alpha, false)};
    for (int64_t remaining = tile->lengths[1]; remaining > 0;) {
        const int64_t processed = process_lines(component_count, &lines, tile->strides[0], remaining, prefetch);
        remaining -= processed;
        lines.a += processed * lines.a_stride;
        lines.b += processed * lines.b_stride;
        lines.c += processed * lines.c_stride;
    }
}

#endif
