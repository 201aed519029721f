/* Vector operations over `real`, for one instruction set. The including file names the set, and
 * defines `real` and its size, REAL_BYTES. Complex numbers lie in pairs of lanes. */
#ifndef WEFT_KERNEL_CPU_VECTOR_H
#define WEFT_KERNEL_CPU_VECTOR_H

#include "kernel/table.h"

#include <string.h>

#if defined(VECTOR_AVX512)
#include <immintrin.h>
#define VECTOR_BYTES 64
#elif defined(VECTOR_AVX2)
#include <immintrin.h>
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#define LANES (VECTOR_BYTES / REAL_BYTES)

/* For functions whose constant arguments must fold away. */
#define INLINE static inline __attribute__((always_inline))

/* UBSan's check of a division in the loop's condition would separate the loop from its pragma. */
#define UNROLLED _Pragma("GCC unroll 16")

typedef real vector __attribute__((vector_size(VECTOR_BYTES), aligned(REAL_BYTES), may_alias));
typedef real complex_scalar __attribute__((vector_size(2 * REAL_BYTES), aligned(REAL_BYTES), may_alias));

#define LANES_2(f, n, first) f(first, n), f((first) + 1, n)
#define LANES_4(f, n, first) LANES_2(f, n, first), LANES_2(f, n, (first) + 2)
#define LANES_8(f, n, first) LANES_4(f, n, first), LANES_4(f, n, (first) + 4)
#if LANES == 2
#define EACH_LANE(f, n) LANES_2(f, n, 0)
#elif LANES == 4
#define EACH_LANE(f, n) LANES_4(f, n, 0)
#elif LANES == 8
#define EACH_LANE(f, n) LANES_8(f, n, 0)
#else
#define EACH_LANE(f, n) LANES_8(f, n, 0), LANES_8(f, n, 8)
#endif

#ifdef __clang__
#define SHUFFLE(a, b, f, n) __builtin_shufflevector(a, b, EACH_LANE(f, n))
#else
#if REAL_BYTES == 4
typedef int32_t lane_numbers __attribute__((vector_size(VECTOR_BYTES)));
#else
typedef int64_t lane_numbers __attribute__((vector_size(VECTOR_BYTES)));
#endif
#define SHUFFLE(a, b, f, n) __builtin_shuffle(a, b, (lane_numbers){EACH_LANE(f, n)})
#endif

#define XOR_LANE(lane, distance) (((lane) ^ (distance)) % LANES)
#define LOW_HALVES(lane, distance) ((lane) & (distance) ? LANES + XOR_LANE(lane, distance) : (lane))
#define HIGH_HALVES(lane, distance) ((lane) & (distance) ? LANES + (lane) : XOR_LANE(lane, distance))

INLINE vector splat(real value)
{
    return value - (vector){0};
}

INLINE vector splat_pair(real first, real second)
{
    return SHUFFLE(splat(first), splat(second), LOW_HALVES, 1);
}

INLINE vector swap_pairs(vector v)
{
    return SHUFFLE(v, v, XOR_LANE, 1);
}

/* A compiler barrier for v. Without it, gcc hoists all loads and spills registers. */
INLINE vector force_evaluation(vector v)
{
#if defined(VECTOR_AVX512) || defined(VECTOR_AVX2)
    __asm__ volatile("" : "+v"(v));
#endif
    return v;
}

INLINE vector load(const real *from)
{
    return *(const vector *)from;
}

INLINE void store(real *to, vector v)
{
    *(vector *)to = v;
}

/* Touches only the first `count` lanes; the others load as zero. */
INLINE vector load_partial(const real *from, int64_t count)
{
#if defined(VECTOR_AVX512)
    if (__builtin_constant_p(count) && count == LANES)
        return load(from);
    return (vector)_mm512_maskz_loadu_ps((__mmask16)((1U << (count * REAL_BYTES / 4)) - 1), from);
#else
    if (count == LANES)
        return load(from);
#ifdef VECTOR_AVX2
    const __m256i words = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    const __m256i mask = _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count * REAL_BYTES / 4), words);
    return (vector)_mm256_maskload_ps((const float *)from, mask);
#else
    vector v = {0};
    UNROLLED for (int lane = 0; lane < LANES - 1; lane++)
    {
        if (lane < count)
            v[lane] = from[lane];
    }
    return v;
#endif
#endif
}

/* Stores the first `count` lanes in chunks of powers of two. A masked store would defeat store forwarding for
 * the next run's overlapping load. */
INLINE void store_partial(real *to, vector v, int64_t count)
{
    if (count == LANES) {
        store(to, v);
        return;
    }
    real lanes[LANES];
    store(lanes, v);
    UNROLLED for (int chunk_lanes = LANES / 2; chunk_lanes > 0; chunk_lanes /= 2)
    {
        const int64_t offset = count & -2 * chunk_lanes;
        if (count & chunk_lanes)
            memcpy(to + offset, lanes + offset, (size_t)chunk_lanes * REAL_BYTES);
    }
}

/* For many stores with no loads between them. */
INLINE void store_masked(real *to, vector v, int64_t count)
{
#if defined(VECTOR_AVX512)
    if (!__builtin_constant_p(count)) {
        _mm512_mask_storeu_ps(to, (__mmask16)((1U << (count * REAL_BYTES / 4)) - 1), (__m512)v);
        return;
    }
#endif
    store_partial(to, v, count);
}

/* Broadcasts one element. */
INLINE vector splat_element(int component_count, const real *element)
{
    return component_count == 1 ? splat(element[0]) : splat_pair(element[0], element[1]);
}

INLINE vector add_shuffled(vector v, int distance)
{
    switch (distance) {
    case 1:
        return v + SHUFFLE(v, v, XOR_LANE, 1);
    case 2:
        return v + SHUFFLE(v, v, XOR_LANE, 2);
    case 4:
        return v + SHUFFLE(v, v, XOR_LANE, 4);
    default:
        return v + SHUFFLE(v, v, XOR_LANE, 8);
    }
}

/* The horizontal sum of a vector's elements, broadcast. */
INLINE vector sum_elements(int component_count, vector v)
{
    UNROLLED for (int distance = LANES / 2; distance >= component_count; distance /= 2)
    {
        v = add_shuffled(v, distance);
    }
    return v;
}

/* Transposes 2x2 blocks of `distance` lanes each. */
INLINE void transpose_lane_blocks(vector *upper, vector *lower, int distance)
{
    const vector a = *upper, b = *lower;
    switch (distance) {
    case 1:
        *upper = SHUFFLE(a, b, LOW_HALVES, 1);
        *lower = SHUFFLE(a, b, HIGH_HALVES, 1);
        break;
    case 2:
        *upper = SHUFFLE(a, b, LOW_HALVES, 2);
        *lower = SHUFFLE(a, b, HIGH_HALVES, 2);
        break;
    case 4:
        *upper = SHUFFLE(a, b, LOW_HALVES, 4);
        *lower = SHUFFLE(a, b, HIGH_HALVES, 4);
        break;
    default:
        *upper = SHUFFLE(a, b, LOW_HALVES, 8);
        *lower = SHUFFLE(a, b, HIGH_HALVES, 8);
    }
}

/* Transposes a square of elements, one vector a row. */
INLINE void transpose(int component_count, vector *rows)
{
    const int row_count = LANES / component_count;
    UNROLLED for (int level = 0; level < 4; level++)
    {
        const int distance = 1 << level;
        UNROLLED for (int row = 0; row < row_count; row++)
        {
            if (!(row & distance) && row + distance < row_count)
                transpose_lane_blocks(&rows[row], &rows[row + distance], distance * component_count);
        }
    }
}

/* The operands of C = A B. */
typedef struct {
    const real *a, *b;
    real *c;
} operand_pointers;

INLINE vector multiply_elements(int component_count, vector a, vector b)
{
    if (component_count == 1)
        return a * b;
    return a * SHUFFLE(b, b, LOW_HALVES, 1) + swap_pairs(a) * splat_pair(-1, 1) * SHUFFLE(b, b, HIGH_HALVES, 1);
}

/* A broadcast scalar factor. A real one never mixes real and imaginary parts, so it preserves infinities. */
typedef struct {
    vector direct, cross;
    bool is_complex;
} vector_factor;

INLINE vector_factor make_factor(int component_count, weft_scalar scalar, bool conjugate_first)
{
    const real re = (real)scalar.real, im = (real)scalar.imag;
    if (component_count == 1)
        return (vector_factor){.direct = splat(re)};
    return (vector_factor){splat_pair(re, conjugate_first ? -re : re), splat_pair(conjugate_first ? im : -im, im),
                           im != 0};
}

INLINE vector scale_vector(int component_count, const vector_factor *factor, vector v)
{
    return component_count == 2 && factor->is_complex ? v * factor->direct + swap_pairs(v) * factor->cross
                                                      : v * factor->direct;
}

INLINE complex_scalar scale_complex(const vector_factor *factor, complex_scalar z)
{
    complex_scalar scaled = z * (complex_scalar){factor->direct[0], factor->direct[1]};
    if (factor->is_complex)
        scaled += (complex_scalar){z[1], z[0]} * (complex_scalar){factor->cross[0], factor->cross[1]};
    return scaled;
}

typedef struct {
    vector_factor alpha, beta;
    bool reads_destination; /* beta is not 0 */
} vector_axpby;

INLINE vector_axpby make_vector_axpby(int component_count, const weft_axpby *axpby)
{
    return (vector_axpby){make_factor(component_count, axpby->alpha, axpby->conjugate),
                          make_factor(component_count, axpby->beta, false), !weft_scalar_equals(axpby->beta, 0)};
}

INLINE vector apply_axpby(int component_count, const vector_axpby *axpby, const real *destination, vector value,
                          int64_t count)
{
    value = scale_vector(component_count, &axpby->alpha, value);
    if (axpby->reads_destination)
        value += scale_vector(component_count, &axpby->beta, load_partial(destination, count));
    return value;
}

INLINE void store_axpby(int component_count, const vector_axpby *axpby, real *to, vector value, int64_t count)
{
    store_partial(to, apply_axpby(component_count, axpby, to, value, count), count);
}

#endif
