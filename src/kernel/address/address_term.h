/* An operand's address as a sum of independent terms. */
#ifndef WEFT_KERNEL_ADDRESS_ADDRESS_TERM_H
#define WEFT_KERNEL_ADDRESS_ADDRESS_TERM_H

#include "kernel/address/triangle_region.h"

/* Indices and groups that determine one term of the address between them, and no other. */
typedef struct {
    weft_bitset indices, groups;
    bool is_strided;        /* over the entire problem */
    int64_t origin, stride; /* of the entire problem if is_strided, and otherwise of the scatter vector */

    weft_scatter_entry *entries; /* storage for the scatter vector of the largest tile */
    weft_bitset scatter_modes;   /* the entries of weft_address_map.loops that were built last */
    bool has_zeros;
} weft_address_term;

/* Off its diagonals, a split group gets one scatter vector for each mode if that divides the entries by this factor. */
enum { WEFT_MIN_SEPARATION_GAIN = 8 };

enum { WEFT_ANY_OWNER = -1 };

typedef struct {
    const weft_problem *problem;
    const weft_view *view;
    int region_group;
    weft_address_term fixed; /* of the groups without an index; it has only an origin */
    int term_count;
    weft_address_term terms[WEFT_MAX_INDICES]; /* fastest first */
    /* weft_layout_get_address_term, tabulated for the modes of groups. A coupled mode's factors follow its terms. */
    const int64_t *mode_terms[WEFT_MAX_ORDER];
    weft_loop loops[WEFT_MAX_ORDER];
} weft_address_map;

/* The other side of a copy: a strided array over the tile's positions. */
typedef struct {
    const int64_t *strides;
    bool is_source;
    int owner;           /* restricts the copy to this primary rank's local array, unless it is WEFT_ANY_OWNER */
    bool includes_zeros; /* elements that antisymmetry forces to zero get entries of weight 0 */
    weft_triangle_region region;
} weft_dense_buffer;

static inline bool weft_term_has_regions(const weft_address_map *address_map, const weft_address_term *term)
{
    return address_map->region_group != WEFT_NO_GROUP && weft_bitset_test(term->groups, address_map->region_group);
}

#endif
