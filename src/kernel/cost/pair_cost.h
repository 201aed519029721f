/* The cost of the scatter vectors of a pair-symmetric group. */
#ifndef WEFT_KERNEL_COST_PAIR_COST_H
#define WEFT_KERNEL_COST_PAIR_COST_H

#include "base/cost_parameters.h"
#include "kernel/address/address_map.h"

/* The indices of an address term that is one pair group. All are empty for any other term. */
typedef struct {
    weft_bitset indices;
    weft_bitset ordering_indices[2]; /* of each bundle */
    weft_bitset other_indices;       /* empty unless the term is addressed by region */
    int fastest;
} weft_pair_model;

weft_pair_model weft_make_pair_model(const weft_address_map *address_map, const weft_address_term *term,
                                     const weft_memory_order *order);

/* Whether both orders of the bundles occur. They do not if one index covers all ordering modes. */
static inline bool weft_pair_has_both_orders(const weft_pair_model *pair)
{
    return pair->ordering_indices[0] != pair->ordering_indices[1];
}

/* The fraction of elements that are addressed through a scatter vector over both bundles. */
double weft_pair_get_joint_fraction(const weft_cost_parameters *costs, const weft_pair_model *pair,
                                    const weft_problem *problem, const int64_t *lengths);

/* Cycles to build the scatter vectors of a mean tile. */
double weft_pair_estimate_scatter_cycles(const weft_cost_parameters *costs, const weft_pair_model *pair,
                                         const weft_problem *problem, const int64_t *lengths);

#endif
