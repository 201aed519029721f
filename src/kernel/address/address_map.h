/* Addresses a tile of one operand: by strides where they are constant, and otherwise by scatter vectors, as
 * in TBLIS. The scatter vectors also unpack symmetric groups, apply their signs, and project an output. */
#ifndef WEFT_KERNEL_ADDRESS_ADDRESS_MAP_H
#define WEFT_KERNEL_ADDRESS_ADDRESS_MAP_H

#include "base/memory.h"
#include "kernel/address/address_term.h"

/* No tile may exceed `lengths`. Scatter vectors are allocated from `allocator`. */
void weft_address_map_init(weft_address_map *address_map, const weft_problem *problem, int operand,
                           const int64_t *lengths, weft_bump_allocator *allocator);

/* The same with less memory, for a caller that builds a nest for each of weft_get_regions(region_group). */
void weft_address_map_init_by_region(weft_address_map *address_map, const weft_problem *problem, int operand,
                                     const int64_t *lengths, weft_bump_allocator *allocator);

/* The indices of the one or two longest scatter vectors that a term can have at once. */
void weft_term_get_scatter_indices(const weft_address_map *address_map, const weft_address_term *term,
                                   weft_bitset scatter_indices[2]);

/* Whether every tile is a strided array. */
bool weft_address_map_is_strided(const weft_address_map *address_map);

/* Whether the tile is a strided array; if so, sets its origin and the strides of the operand's indices. */
bool weft_address_map_get_strides(const weft_address_map *address_map, const weft_interval *tile, int64_t *origin,
                                  int64_t *strides);

/* Whether `nest`, which was just built, has the same loops and entries as `previous`. */
bool weft_address_map_has_same_loops(const weft_address_map *address_map, weft_bitset changed_indices,
                                     const weft_loop_nest *nest, const weft_loop_nest *previous);

/* Appends the loops of each term to the nest. A scatter vector is rebuilt only if it has one of
 * changed_indices. Returns whether antisymmetry forces any element to zero. */
bool weft_address_map_build_nest(weft_address_map *address_map, const weft_interval *tile, weft_bitset changed_indices,
                                 weft_dense_buffer buffer, weft_loop_nest *nest);

#endif
