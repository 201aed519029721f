/* Computes the address of one packed element, and how it changes with the innermost label. */
#ifndef WEFT_KERNEL_ADDRESS_PACKED_ADDRESS_H
#define WEFT_KERNEL_ADDRESS_PACKED_ADDRESS_H

#include "kernel/address/address_term.h"

/* What one scatter vector covers: an entire term, or some modes of a pair group within a region. */
typedef struct {
    const weft_address_map *address_map;
    weft_bitset groups, modes, indices;
    weft_triangle_region region;
} weft_scatter_scope;

typedef struct {
    int64_t address;
    double weight;
    double divisor; /* the orderings that a projection averages; applied last, so that a copy is exact */
    bool is_outside_region;

    /* The innermost label's stored index. Below inner_bound, only its term and its factor change; the factor
     * is multiplied by `coupling`. */
    int64_t inner_index, inner_step, inner_bound;
    const int64_t *inner_terms, *inner_factors;
    int64_t coupling;
} weft_packed_address;

weft_packed_address weft_compute_packed_address(const weft_scatter_scope *scope, const int64_t *values,
                                                int inner_label);

/* What the innermost label adds to the address, at a stored index below inner_bound. */
static inline int64_t weft_packed_address_get_term(const weft_packed_address *element, int64_t index)
{
    return element->inner_terms[index] + (element->coupling ? element->coupling * element->inner_factors[index] : 0);
}

/* The position of the first occurrence of `index`, which the tuple must contain. */
static inline int weft_tuple_find(const int64_t *tuple, int size, int64_t index)
{
    int position = 0;
    while (position < size - 1 && tuple[position] != index)
        position++;
    return position;
}

#endif
