/* The GEMM microkernel and its loops, with BLIS's MR, NR and MC. A complex column of B is treated as two real
 * ones, which store_sums recombines. */
#ifndef WEFT_KERNEL_CPU_GEMM_H
#define WEFT_KERNEL_CPU_GEMM_H

#include "kernel/cpu/vector.h"

#include <string.h>

enum {
    MR_VECTORS = 3,
    NR_REALS = VECTOR_BYTES == 64 ? 8 : 4, /* as many as the registers hold */
    ITERATIONS_PER_PREFETCH = 8,
    C_PREFETCH_DISTANCE = 2 * MR_VECTORS /* in M vectors; a packed GEMM has a long enough K to need none */
};

/* An MR x NR microtile of C, which is accumulated in registers. */
typedef struct {
    const real *a, *b;
    real *c;
    int64_t a_stride, b_stride; /* these and the offsets count reals */
    int64_t a_offsets[MR_VECTORS], b_offsets[NR_REALS];
    const weft_gemm_tile *gemm;
    const weft_gemm_entry *m_vectors, *columns;
    int64_t vector_count, column_count;
    const vector_axpby *axpby;
    weft_prefetch_state *prefetch;
} microtile;

/* An odd number of real columns has one more computed, which is not stored. Partial vectors are all loaded
 * before any is stored, since a masked store stalls the loads near it. */
INLINE void store_sums(int component_count, int vector_count, int width, const microtile *tile,
                       vector sums[NR_REALS][MR_VECTORS], bool reads_destination, bool is_full)
{
    vector_axpby axpby = *tile->axpby;
    axpby.reads_destination = reads_destination;
    weft_gemm_entry m_vectors[MR_VECTORS];
    memcpy(m_vectors, tile->m_vectors, (size_t)vector_count * sizeof *m_vectors);
    const int columns = width / component_count;
    UNROLLED for (int j = 0; j < columns; j++)
    {
        if (j == width - 1 && j == tile->column_count)
            break;
        real *column = tile->c + tile->columns[j].c_offset * component_count;
        UNROLLED for (int v = 0; v < vector_count; v++)
        {
            vector value = sums[(ptrdiff_t)j * component_count][v];
            if (component_count == 2)
                value += swap_pairs(sums[2 * j + 1][v]) * splat_pair(-1, 1);
            real *to = column + m_vectors[v].c_offset * component_count;
            if (is_full)
                store_axpby(component_count, &axpby, to, value, LANES);
            else
                sums[(ptrdiff_t)j * component_count][v] =
                    apply_axpby(component_count, &axpby, to, value, m_vectors[v].count * component_count);
        }
    }
    UNROLLED for (int j = 0; j < columns; j++)
    {
        if (is_full || (j == width - 1 && j == tile->column_count))
            break;
        UNROLLED for (int v = 0; v < vector_count; v++)
        {
            store_masked(tile->c + (tile->columns[j].c_offset + m_vectors[v].c_offset) * component_count,
                         sums[(ptrdiff_t)j * component_count][v], m_vectors[v].count * component_count);
        }
    }
}

INLINE void accumulate_k_segment(int component_count, int vector_count, int width, const microtile *tile,
                                 weft_gemm_entry segment, vector sums[NR_REALS][MR_VECTORS])
{
    const real *a = tile->a + segment.a_offset * component_count, *b = tile->b + segment.b_offset * component_count;
    for (int64_t remaining = tile->gemm->k_length; remaining > 0; remaining -= ITERATIONS_PER_PREFETCH) {
        int64_t iteration_count = weft_min(remaining, ITERATIONS_PER_PREFETCH);
        weft_prefetch_advance(tile->prefetch, iteration_count * vector_count * width);
        do {
            vector rows[MR_VECTORS];
            UNROLLED for (int v = 0; v < vector_count; v++)
            {
                rows[v] = load(a + (v ? tile->a_offsets[v] : 0));
            }
            UNROLLED for (int j = 0; j < width; j++)
            {
                const real element =
                    b[(j >= component_count ? tile->b_offsets[j / component_count] : 0) + j % component_count];
                UNROLLED for (int v = 0; v < vector_count; v++)
                {
                    sums[j][v] = force_evaluation(sums[j][v] + rows[v] * element);
                }
            }
            a += tile->a_stride;
            b += tile->b_stride;
        } while (--iteration_count > 0);
    }
}

INLINE void run_microkernel(int component_count, int vector_count, int width, const microtile *tile)
{
    vector sums[NR_REALS][MR_VECTORS] = {{{0}}};
    for (int64_t segment = 0; segment < tile->gemm->k_segment_count; segment++)
        accumulate_k_segment(component_count, vector_count, width, tile, tile->gemm->k_segments[segment], sums);
    int64_t rows = 0;
    UNROLLED for (int v = 0; v < vector_count; v++)
    {
        rows += tile->m_vectors[v].count;
    }
    if (rows * component_count < (int64_t)vector_count * LANES)
        store_sums(component_count, vector_count, width, tile, sums, tile->axpby->reads_destination, false);
    else if (tile->axpby->reads_destination)
        store_sums(component_count, vector_count, width, tile, sums, true, true);
    else
        store_sums(component_count, vector_count, width, tile, sums, false, true);
}

INLINE void dispatch_width(int component_count, int vector_count, const microtile *tile)
{
    const int64_t width = tile->column_count * component_count;
    if (width > NR_REALS - 2)
        run_microkernel(component_count, vector_count, NR_REALS, tile);
    else if (NR_REALS > 6 && width > 4)
        run_microkernel(component_count, vector_count, 6, tile);
    else if (NR_REALS > 4 && width > 2)
        run_microkernel(component_count, vector_count, 4, tile);
    else
        run_microkernel(component_count, vector_count, 2, tile);
}

INLINE void dispatch_size(int component_count, const microtile *tile)
{
    if (tile->vector_count == 3)
        dispatch_width(component_count, 3, tile);
    else if (tile->vector_count == 2)
        dispatch_width(component_count, 2, tile);
    else
        dispatch_width(component_count, 1, tile);
}

static __attribute__((noinline)) void multiply_real_microtile(const microtile *tile)
{
    dispatch_size(1, tile);
}

static __attribute__((noinline)) void multiply_complex_microtile(const microtile *tile)
{
    dispatch_size(2, tile);
}

/* A microtile of one vector is latency-bound, so a remainder of four is split into two and two. */
INLINE int64_t choose_vector_count(int64_t remaining)
{
    return remaining == MR_VECTORS + 1 ? 2 : weft_min(remaining, MR_VECTORS);
}

/* So is a microtile of two real columns. */
INLINE int64_t choose_column_count(int component_count, int64_t remaining)
{
    const int64_t width = remaining * component_count;
    return (NR_REALS > 4 && width > NR_REALS && width <= NR_REALS + 2 ? NR_REALS - 2 : weft_min(width, NR_REALS)) /
           component_count;
}

static void pack_a(const real *a, int64_t a_stride, int64_t vector_count, int64_t k_length, real *packed)
{
    for (int64_t iteration = 0; iteration < k_length; iteration++, a += a_stride)
        for (int64_t first = 0, panel_vectors; first < vector_count; first += panel_vectors) {
            panel_vectors = choose_vector_count(vector_count - first);
            real *to = packed + (first * k_length + iteration * panel_vectors) * LANES;
            for (int64_t v = 0; v < panel_vectors; v++) {
                __builtin_prefetch(a + 4 * a_stride + (first + v) * LANES);
                store(to + v * LANES, load(a + (first + v) * LANES));
            }
        }
}

static void pack_b(const real *b, int64_t b_stride, int64_t width, int64_t k_length, real *packed)
{
    enum { ROWS_PER_PASS = 8 };
    for (int64_t start = 0; start < k_length; start += ROWS_PER_PASS)
        for (int64_t first = 0; first < width; first += NR_REALS)
            for (int64_t iteration = start; iteration < weft_min(start + ROWS_PER_PASS, k_length); iteration++)
                memcpy(packed + first * k_length + iteration * NR_REALS, b + iteration * b_stride + first,
                       sizeof(real[NR_REALS]));
}

/* Prefetches the microtile of C that is `distance` M vectors ahead, wrapping into the next columns. */
INLINE void prefetch_c(int component_count, const microtile *tile, const weft_gemm_entry *m_vectors, int64_t count,
                       int64_t distance)
{
    const weft_gemm_tile *gemm = tile->gemm;
    int64_t first = tile->m_vectors - m_vectors + distance;
    int64_t column = tile->columns - gemm->columns;
    for (; first >= count; first -= count)
        column += NR_REALS / component_count;
    const int64_t vector_count = weft_min(count - first, MR_VECTORS);
    for (const int64_t end = weft_min(column + NR_REALS / component_count, gemm->column_count); column < end;
         column++) {
        const real *column_start = tile->c + gemm->columns[column].c_offset * component_count;
        for (int64_t v = 0; v < vector_count; v++)
            __builtin_prefetch(column_start + m_vectors[first + v].c_offset * component_count, 1);
        __builtin_prefetch(column_start + m_vectors[first + vector_count - 1].c_offset * component_count + LANES - 1,
                           1);
    }
}

static bool intersects_triangle(const microtile *tile)
{
    int64_t min_diagonal_index = tile->m_vectors[0].diagonal_index;
    for (int64_t v = 1; v < tile->vector_count; v++)
        min_diagonal_index = weft_min(min_diagonal_index, tile->m_vectors[v].diagonal_index);
    for (int64_t j = 0; j < tile->column_count; j++)
        if (min_diagonal_index <= tile->columns[j].diagonal_index)
            return true;
    return false;
}

/* A column past the last repeats it, and is not stored. */
INLINE void set_columns(int component_count, microtile *tile, const real *b, int64_t first)
{
    const weft_gemm_tile *gemm = tile->gemm;
    const bool is_packed = gemm->mc_vectors > 0;
    tile->column_count = is_packed ? weft_min(gemm->column_count - first, NR_REALS / component_count)
                                   : choose_column_count(component_count, gemm->column_count - first);
    tile->columns = gemm->columns + first;
    tile->b = b + (is_packed ? first * gemm->k_length : tile->columns[0].b_offset) * component_count;
    const int max_columns = NR_REALS / component_count;
    UNROLLED for (int j = 1; j < max_columns; j++)
    {
        tile->b_offsets[j] =
            (tile->columns[weft_min(j, tile->column_count - 1)].b_offset - tile->columns[0].b_offset) * component_count;
    }
}

/* Packed A starts at the first M vector of the current MC block. */
INLINE void set_m_vectors(int component_count, microtile *tile, const real *a, int64_t first)
{
    const bool is_packed = tile->gemm->mc_vectors > 0;
    const weft_gemm_entry *m_vectors = tile->m_vectors;
    tile->a = a + (is_packed ? first * LANES * tile->gemm->k_length : m_vectors[0].a_offset * component_count);
    for (int64_t v = 1; v < tile->vector_count; v++)
        tile->a_offsets[v] = is_packed ? v * LANES : (m_vectors[v].a_offset - m_vectors[0].a_offset) * component_count;
    if (is_packed)
        tile->a_stride = tile->vector_count * LANES;
}

/* Multiplies `count` M vectors by all columns. */
INLINE void multiply_m_block(int component_count, microtile *tile, operand_pointers operands,
                             const weft_gemm_entry *m_vectors, int64_t count)
{
    const weft_gemm_tile *gemm = tile->gemm;
    const bool is_packed = gemm->mc_vectors > 0;
    for (int64_t column = 0; column < gemm->column_count; column += tile->column_count) {
        set_columns(component_count, tile, operands.b, column);
        for (int64_t first = 0; first < count; first += tile->vector_count) {
            tile->vector_count = choose_vector_count(count - first);
            tile->m_vectors = m_vectors + first;
            if (gemm->is_triangular && !intersects_triangle(tile))
                continue;
            set_m_vectors(component_count, tile, operands.a, first);
            if (gemm->prefetches_c)
                prefetch_c(component_count, tile, m_vectors, count, is_packed ? 0 : C_PREFETCH_DISTANCE);
            (component_count == 1 ? multiply_real_microtile : multiply_complex_microtile)(tile);
        }
    }
}

INLINE void run_gemm(int component_count, const weft_gemm_tile *gemm, const weft_axpby *scalars,
                     operand_pointers operands, weft_prefetch_state *prefetch)
{
    const vector_axpby axpby = make_vector_axpby(component_count, scalars);
    microtile tile = {.c = operands.c,
                      .a_stride = gemm->a_stride * component_count,
                      .b_stride = gemm->b_stride * component_count,
                      .gemm = gemm,
                      .axpby = &axpby,
                      .prefetch = prefetch};
    if (gemm->mc_vectors == 0) {
        multiply_m_block(component_count, &tile, operands, gemm->m_vectors, gemm->m_vector_count);
        return;
    }
    pack_b(operands.b, tile.b_stride, gemm->column_count * component_count, gemm->k_length, gemm->packed_b);
    tile.b_stride = NR_REALS;
    for (int64_t first = 0; first < gemm->m_vector_count; first += gemm->mc_vectors) {
        const int64_t count = weft_min(gemm->m_vector_count - first, gemm->mc_vectors);
        pack_a(operands.a + first * LANES, gemm->a_stride * component_count, count, gemm->k_length, gemm->packed_a);
        multiply_m_block(component_count, &tile, (operand_pointers){gemm->packed_a, gemm->packed_b, operands.c},
                         gemm->m_vectors + first, count);
    }
}

#endif
