/* The distribution of a dense tensor: a shape, a grid, and a chain for each mode.
 *
 * Every rank of the grid holds a local array of local_size elements, padding included. An element's address
 * is rank * local_size + offset, for the lowest rank that holds it, and is a sum of one term per mode.
 *
 * A pair symmetry stores the subgroups of its bundles consecutively, and its ordering subgroup last. That is
 * a triangle in the last index of each bundle, with full, half-padded squares on its diagonal. If the
 * subgroup has several modes, the size of its first half depends on the last index of the second, whose modes
 * are then coupled: the address also has the sum of the earlier factors times the last mode's factor. */
#ifndef WEFT_MAPPING_LAYOUT_H
#define WEFT_MAPPING_LAYOUT_H

#include "mapping/chain.h"
#include "mapping/shape.h"

typedef struct {
    weft_shape shape;
    weft_grid grid;
    weft_chain chains[WEFT_MAX_ORDER];

    /* Derived by weft_layout_normalize. */
    int64_t local_size;
    int64_t strides[WEFT_MAX_ORDER];          /* of each group, within a local array */
    int64_t subgroup_strides[WEFT_MAX_ORDER]; /* of each mode's simplex */
    uint8_t group_of[WEFT_MAX_ORDER];
    weft_bitset leading_modes; /* the first mode of each simplex */
    weft_bitset coupled_modes;
    uint64_t hash;
} weft_layout;

/* Starts a layout with no grid axes and every mode unmapped. */
void weft_layout_init(weft_layout *layout, const weft_shape *shape);

/* Gives each group the least common phase, puts grid and chains in normal form, and derives the rest.
 * Returns false if addresses would overflow. */
bool weft_layout_normalize(weft_layout *layout);

static inline weft_group weft_layout_get_group(const weft_layout *layout, int mode)
{
    return layout->shape.groups[layout->group_of[mode]];
}

static inline weft_bitset weft_layout_get_orbit(const weft_layout *layout, int mode)
{
    return weft_group_get_orbit(weft_layout_get_group(layout, mode), mode);
}

bool weft_layout_equal(const weft_layout *a, const weft_layout *b);

/* The address term of `index` in `mode`, given that the indices of each group ascend. */
int64_t weft_layout_get_address_term(const weft_layout *layout, int mode, int64_t index);

/* The factor of `index` in a coupled mode. */
int64_t weft_layout_get_coupling_factor(const weft_layout *layout, int mode, int64_t index);

/* What the coupled modes add to the address of sorted indices, besides their terms. */
int64_t weft_layout_get_coupling_term(const weft_layout *layout, const int64_t *indices);

/* Sorts `indices`, and sets `address`. Returns the sign, or 0 (and no address) for a forced zero. */
int weft_layout_locate(const weft_layout *layout, int64_t *indices, int64_t *address);

/* The number of ranks that hold each local array. */
int weft_layout_count_replicas(const weft_layout *layout);

/* The lowest rank with the same local array as `rank`. An idle rank is treated as rank mod grid size. */
int weft_layout_get_primary(const weft_layout *layout, int rank);

/* The offset from a primary rank to the corresponding rank in the replica of `rank`. */
static inline int weft_layout_get_replica_offset(const weft_layout *layout, int rank)
{
    return rank % weft_grid_get_size(&layout->grid) - weft_layout_get_primary(layout, rank);
}

static inline bool weft_layout_has_rank(const weft_layout *layout, int rank)
{
    return rank < weft_grid_get_size(&layout->grid);
}

/* Whether each of this many ranks holds the full tensor. */
static inline bool weft_layout_is_fully_replicated(const weft_layout *layout, int ranks)
{
    return weft_layout_count_replicas(layout) == ranks;
}

/* Whether `mode` is nonsymmetric, and each rank owns one contiguous range of its indices. */
static inline bool weft_layout_is_block_distributed(const weft_layout *layout, int mode)
{
    const weft_chain *chain = &layout->chains[mode];
    const int physical_size = weft_chain_get_physical_size(chain, &layout->grid);
    return chain->axis_count > 0 && weft_layout_get_group(layout, mode).size == 1 &&
           weft_saturating_multiply(chain->block_length, physical_size) >= layout->shape.extents[mode];
}

#endif
