/* Builds the scatter vectors of an address term that has no constant stride. */
#ifndef WEFT_KERNEL_ADDRESS_SCATTER_VECTOR_H
#define WEFT_KERNEL_ADDRESS_SCATTER_VECTOR_H

#include "kernel/address/address_term.h"

/* The values that a term takes in one rank's local array. */
weft_bounds weft_term_get_bounds(const weft_address_map *address_map, const weft_address_term *term, int owner);

static inline bool weft_bounds_contain(weft_bounds bounds, int64_t address)
{
    return address >= bounds.low && address < bounds.high;
}

/* Sets the term's loops, origin and has_zeros. */
void weft_term_build_scatter_vector(weft_address_map *address_map, weft_address_term *term, const weft_interval *tile,
                                    weft_dense_buffer buffer);

#endif
