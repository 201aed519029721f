/* Gathers and scatters elements of any type by a list of offsets. */
#ifndef WEFT_REDIST_GATHER_H
#define WEFT_REDIST_GATHER_H

#include <weft.h>

/* to[k] = signs[k] * from[offsets[k]], and to[offsets[k]] = signs[k] * from[k]. NULL signs are all 1. Where
 * the sign is 0 the offset is ignored: the gather stores zero, and the scatter skips the element. */
void weft_gather_elements(weft_type type, int64_t count, const int64_t *offsets, const int8_t *signs, void *to,
                          const void *from);
void weft_scatter_elements(weft_type type, int64_t count, const int64_t *offsets, const int8_t *signs, void *to,
                           const void *from);

typedef struct {
    int64_t key; /* 1 + the offset of a float, or 0 in an empty slot */
    double value;
} weft_residual;

/* The rounding errors of recent single-precision sums, for compensated summation. Open addressing. */
typedef struct {
    weft_residual *slots;    /* initially zero */
    int64_t capacity, count; /* the capacity is a power of two, or 0 to disable compensation */
} weft_residual_table;

/* to[offsets[k]] += from[k], in order. */
void weft_add_elements(weft_type type, int64_t count, const int64_t *offsets, void *to, const void *from,
                       weft_residual_table *residuals);

bool weft_element_is_zero(weft_type type, const void *elements, int64_t offset);

#endif
