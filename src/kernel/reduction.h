/* Describes a reduction of elements to one number. */
#ifndef WEFT_KERNEL_REDUCTION_H
#define WEFT_KERNEL_REDUCTION_H

#include <stdbool.h>

/* What each element x contributes to a reduction, after it has been multiplied by the scale. */
typedef enum {
    WEFT_REDUCE_VALUE,
    WEFT_REDUCE_MODULUS,
    WEFT_REDUCE_SQUARE, /* of the modulus */
    WEFT_REDUCE_PRODUCT /* conj(x) y */
} weft_reduction_term;

typedef struct {
    weft_reduction_term term;
    bool is_max; /* the maximum of real terms, or NaN if any is NaN, instead of their sum */
    double scale;
} weft_reduction;

#endif
