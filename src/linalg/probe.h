/* O(n^2) operations on the matrices of a decomposition, with vectors that every rank holds in full. */
#ifndef WEFT_LINALG_PROBE_H
#define WEFT_LINALG_PROBE_H

#include "linalg/decomposition.h"

#include <complex.h>
#include <float.h>

static inline double weft_get_epsilon(weft_type type)
{
    return weft_type_is_double(type) ? DBL_EPSILON : FLT_EPSILON;
}

static inline double complex weft_get_complex(weft_type type, const void *elements, int64_t index)
{
    if (!weft_type_is_complex(type))
        return weft_load_real(type, elements, index);
    return weft_load_real(type, elements, 2 * index) + I * weft_load_real(type, elements, 2 * index + 1);
}

static inline void weft_set_complex(weft_type type, void *elements, int64_t index, double complex value)
{
    weft_store_real(type, elements, index * weft_type_get_component_count(type), creal(value));
    if (weft_type_is_complex(type))
        weft_store_real(type, elements, 2 * index + 1, cimag(value));
}

/* A pseudorandom number of either sign whose magnitude is in [0.5, 1]. */
double weft_get_probe_element(uint64_t seed, int64_t index);

/* Local. Fills `vector` with pseudorandom numbers. Its 2-norm is in [0.5, 1], so no product overflows. */
void weft_generate_probe(double complex *vector, int64_t length);

/* Local. The 2-norm, without intermediate overflow. */
double weft_compute_vector_norm(const double complex *vector, int64_t length);

typedef enum { WEFT_ALL_ELEMENTS, WEFT_STRICT_LOWER, WEFT_STRICT_UPPER, WEFT_REAL_DIAGONAL } weft_matrix_region;

/* Local. Adds the product of this rank's elements of a region of `matrix`, or of its adjoint, and x to y. */
void weft_add_local_product(const weft_matrix *matrix, weft_type type, weft_matrix_region region, bool is_adjoint,
                            const double complex *x, double complex *y);

/* Local. The largest real or imaginary part, in magnitude, of this rank's elements of a region. */
double weft_get_local_max_abs(const weft_matrix *matrix, weft_type type, weft_matrix_region region);

/* Collective. Replace a vector by its elementwise sum or maximum over the ranks. */
void weft_allreduce_sum(const weft_decomposition *d, double complex *vector, int length);
void weft_allreduce_max(const weft_decomposition *d, double *vector, int length);

#endif
