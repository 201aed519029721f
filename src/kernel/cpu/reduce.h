/* The kernel of reductions. It computes in double precision for all element types. */
#ifndef WEFT_KERNEL_CPU_REDUCE_H
#define WEFT_KERNEL_CPU_REDUCE_H

#include "kernel/cpu/vector.h"

#include <math.h>
#include <string.h>

enum { WIDE_LANES = VECTOR_BYTES / 8, ACCUMULATOR_COUNT = 4, PREFETCH_DISTANCE = 4096 / REAL_BYTES };

typedef double double_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t double_bits __attribute__((vector_size(VECTOR_BYTES)));
typedef real half_vector __attribute__((vector_size(WIDE_LANES * REAL_BYTES), aligned(REAL_BYTES), may_alias));

INLINE double_vector load_as_double(const real *from, int64_t count)
{
    if (count == WIDE_LANES)
        return __builtin_convertvector(*(const half_vector *)from, double_vector);
    const vector partial = load_partial(from, count);
    half_vector low;
    memcpy(&low, &partial, sizeof low);
    return __builtin_convertvector(low, double_vector);
}

/* Sets each lane of v to an expression in `lane`. */
#define BY_LANE(v, expression) UNROLLED for (int lane = 0; lane < WIDE_LANES; lane++)(v)[lane] = (expression)

INLINE double_vector swap_parts(double_vector v)
{
    double_vector swapped;
    BY_LANE(swapped, v[lane ^ 1]);
    return swapped;
}

INLINE double_vector max_vector(double_vector a, double_vector b)
{
#if defined(VECTOR_AVX512)
    return _mm512_max_pd(a, b);
#elif defined(VECTOR_AVX2)
    return _mm256_max_pd(a, b);
#else
    const double_bits first = (double_bits)(a > b);
    return (double_vector)((first & (double_bits)a) | (~first & (double_bits)b));
#endif
}

INLINE double_vector sqrt_vector(double_vector v)
{
#if defined(VECTOR_AVX512)
    return _mm512_sqrt_pd(v);
#elif defined(VECTOR_AVX2)
    return _mm256_sqrt_pd(v);
#else
    BY_LANE(v, sqrt(v[lane]));
    return v;
#endif
}

/* For a maximum, `auxiliary` is a sum of squares, which is NaN only if a term was. For a complex product, it
 * has the cross terms. */
typedef struct {
    double_vector main, auxiliary;
} accumulator;

/* Both lanes of a complex element get its modulus. */
INLINE double_vector compute_term(int component_count, weft_reduction reduction, double_vector x, double_vector y)
{
    const double_vector squares = x * x;
    switch (reduction.term) {
    case WEFT_REDUCE_VALUE:
        return x;
    case WEFT_REDUCE_MODULUS:
        return component_count == 2 ? sqrt_vector(squares + swap_parts(squares))
                                    : (double_vector)((double_bits)x & INT64_MAX);
    case WEFT_REDUCE_SQUARE:
        return component_count == 2 && reduction.is_max ? squares + swap_parts(squares) : squares;
    default:
        return x * y;
    }
}

INLINE accumulator accumulate_vector(int component_count, weft_reduction reduction, accumulator sums, const real *x,
                                     const real *y, int64_t count)
{
    const double_vector first = load_as_double(x, count) * reduction.scale,
                        other = reduction.term == WEFT_REDUCE_PRODUCT ? load_as_double(y, count) : first;
    double_vector term = compute_term(component_count, reduction, first, other);
    if (!reduction.is_max)
        return (accumulator){sums.main + term, component_count == 2 && reduction.term == WEFT_REDUCE_PRODUCT
                                                   ? sums.auxiliary + first * swap_parts(other)
                                                   : sums.auxiliary};
    if (count < WIDE_LANES && reduction.term == WEFT_REDUCE_VALUE)
        BY_LANE(term, lane < count ? term[lane] : term[0]);
    return (accumulator){max_vector(sums.main, term), sums.auxiliary + term * term};
}

INLINE weft_scalar reduce_lanes(int component_count, weft_reduction reduction, accumulator sums)
{
    double main[2] = {sums.main[0], sums.main[1]}, auxiliary[2] = {sums.auxiliary[0], sums.auxiliary[1]};
    UNROLLED for (int lane = 2; lane < WIDE_LANES; lane++)
    {
        const double old = main[lane % 2], next = sums.main[lane];
        main[lane % 2] = !reduction.is_max ? old + next : next > old ? next : old;
        auxiliary[lane % 2] += sums.auxiliary[lane];
    }
    if (reduction.is_max)
        return weft_scalar_from_real(isnan(auxiliary[0] + auxiliary[1]) ? NAN : main[0] > main[1] ? main[0] : main[1]);
    if (component_count == 1 || reduction.term == WEFT_REDUCE_SQUARE)
        return weft_scalar_from_real(main[0] + main[1]);
    if (reduction.term == WEFT_REDUCE_PRODUCT)
        return (weft_scalar){main[0] + main[1], auxiliary[0] - auxiliary[1]};
    return (weft_scalar){main[0], reduction.term == WEFT_REDUCE_VALUE ? main[1] : 0};
}

INLINE weft_scalar reduce_reals(int component_count, weft_reduction reduction, int64_t count, const real *x,
                                const real *y)
{
    const accumulator identity = {(double_vector){0} - (reduction.is_max ? (double)INFINITY : 0), {0}};
    accumulator accumulators[ACCUMULATOR_COUNT] = {identity, identity, identity, identity}, total = identity;
    int64_t offset = 0;
    while (count - offset >= (int64_t)ACCUMULATOR_COUNT * WIDE_LANES) {
        UNROLLED for (int c = 0; c < ACCUMULATOR_COUNT; c++, offset += WIDE_LANES)
        {
            if (offset + PREFETCH_DISTANCE < count)
                __builtin_prefetch(x + offset + PREFETCH_DISTANCE);
            accumulators[c] =
                accumulate_vector(component_count, reduction, accumulators[c], x + offset, y + offset, WIDE_LANES);
        }
    }
    for (; count - offset >= WIDE_LANES; offset += WIDE_LANES)
        total = accumulate_vector(component_count, reduction, total, x + offset, y + offset, WIDE_LANES);
    if (offset < count)
        total = accumulate_vector(component_count, reduction, total, x + offset, y + offset, count - offset);
    UNROLLED for (int c = 0; c < ACCUMULATOR_COUNT; c++)
    {
        total.main =
            reduction.is_max ? max_vector(total.main, accumulators[c].main) : total.main + accumulators[c].main;
        total.auxiliary += accumulators[c].auxiliary;
    }
    return reduce_lanes(component_count, reduction, total);
}

INLINE weft_scalar dispatch_is_max(int component_count, weft_reduction_term term, const weft_reduction *reduction,
                                   int64_t count, const real *x)
{
    return reduction->is_max ? reduce_reals(component_count, (weft_reduction){term, true, reduction->scale},
                                            count * component_count, x, x)
                             : reduce_reals(component_count, (weft_reduction){term, false, reduction->scale},
                                            count * component_count, x, x);
}

INLINE weft_scalar run_reduction(int component_count, const weft_reduction *reduction, int64_t count, const real *x,
                                 const real *y)
{
    switch (reduction->term) {
    case WEFT_REDUCE_VALUE:
        return dispatch_is_max(component_count, WEFT_REDUCE_VALUE, reduction, count, x);
    case WEFT_REDUCE_MODULUS:
        return dispatch_is_max(component_count, WEFT_REDUCE_MODULUS, reduction, count, x);
    case WEFT_REDUCE_SQUARE:
        return dispatch_is_max(component_count, WEFT_REDUCE_SQUARE, reduction, count, x);
    default:
        return reduce_reals(component_count, (weft_reduction){WEFT_REDUCE_PRODUCT, false, reduction->scale},
                            count * component_count, x, y);
    }
}

#endif
