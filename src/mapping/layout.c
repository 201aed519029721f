/* The normal form of a layout, and the addresses of its elements. */
#include "mapping/layout.h"

#include <string.h>

void weft_layout_init(weft_layout *layout, const weft_shape *shape)
{
    *layout = (weft_layout){.shape = *shape};
    for (int mode = 0; mode < shape->order; mode++)
        layout->chains[mode] = WEFT_UNMAPPED;
}

/* Sets the phases of an orbit to their least common multiple, so that ranks store near-equal simplices. */
static void equalize_phases(weft_layout *layout, weft_bitset orbit)
{
    int64_t phase = 1;
    WEFT_FOR_EACH (mode, orbit)
        phase = weft_lcm(phase, weft_chain_get_phase(&layout->chains[mode], &layout->grid));
    WEFT_FOR_EACH (mode, orbit)
        weft_chain_set_phase(&layout->chains[mode], &layout->grid, phase);
}

/* Removes an axis from the grid and from the chain that has it. */
static void remove_axis(weft_layout *layout, int axis)
{
    for (int mode = 0; mode < layout->shape.order; mode++) {
        weft_chain *chain = &layout->chains[mode];
        weft_chain reduced = {.block_length = chain->block_length, .virtual_size = chain->virtual_size};
        for (int link = 0; link < chain->axis_count; link++)
            if (chain->axes[link] != axis)
                reduced.axes[reduced.axis_count++] = (uint8_t)(chain->axes[link] - (chain->axes[link] > axis));
        *chain = reduced;
    }
    weft_grid *grid = &layout->grid;
    memmove(&grid->sizes[axis], &grid->sizes[axis + 1], (size_t)(--grid->axis_count - axis) * sizeof(int));
    grid->sizes[grid->axis_count] = 0;
}

enum { REPLICATING = -1 };

/* Numbers the links of all chains so that only neighbours in one chain differ by 1. */
static int get_link_index(const weft_layout *layout, int axis)
{
    for (int mode = 0; mode < layout->shape.order; mode++)
        for (int link = 0; link < layout->chains[mode].axis_count; link++)
            if (layout->chains[mode].axes[link] == axis)
                return (mode + 1) * (WEFT_MAX_AXES + 1) + link;
    return REPLICATING;
}

/* Drops axes of size 1, and merges adjacent axes that act as one. */
static void simplify_grid(weft_layout *layout)
{
    weft_grid *grid = &layout->grid;
    for (int axis = grid->axis_count - 1; axis >= 0; axis--)
        if (grid->sizes[axis] == 1)
            remove_axis(layout, axis);
    for (int axis = grid->axis_count - 1; axis > 0; axis--) {
        const int inner_link = get_link_index(layout, axis - 1), outer_link = get_link_index(layout, axis);
        if (outer_link == (inner_link == REPLICATING ? REPLICATING : inner_link + 1)) {
            grid->sizes[axis - 1] *= grid->sizes[axis];
            remove_axis(layout, axis);
        }
    }
}

/* Virtual blocks of different residues hold simplices that differ on their diagonals. All are padded to the
 * largest, so that they have a constant stride. */
static bool is_strict(const weft_layout *layout, weft_group group)
{
    return group.antisymmetric && weft_chain_get_phase(&layout->chains[group.first_mode], &layout->grid) == 1;
}

/* The padded extent of each of the group's modes in a virtual block. */
static int64_t count_positions(const weft_layout *layout, weft_group group)
{
    const weft_chain *chain = &layout->chains[group.first_mode];
    const int64_t period = weft_saturating_multiply(chain->block_length, weft_chain_get_phase(chain, &layout->grid));
    return weft_saturating_multiply(weft_ceil_div(layout->shape.extents[group.first_mode], period),
                                    chain->block_length);
}

static int64_t get_simplex_size(const weft_layout *layout, weft_group group)
{
    return weft_count_tuples(count_positions(layout, group), group.size, is_strict(layout, group));
}

/* The number of pairs of the subgroup's tuples whose last positions p and q satisfy p <= q < bound: a sum of
 * products of two binomials, each expanded as a sum of binomials. */
static int64_t count_ordered_pairs(const weft_layout *layout, weft_group inner, int64_t bound)
{
    const int size = inner.size;
    if (size == 1)
        return weft_count_tuples(bound, 2, false);
    const int64_t n = is_strict(layout, inner) ? bound : bound + size - 1;
    int64_t pair_count = 0;
    for (int union_size = size - 1; union_size < 2 * size; union_size++)
        for (int first = size - 1; first <= size; first++) {
            const int64_t combinations =
                weft_saturating_multiply(weft_binomial(union_size, first), weft_binomial(first, union_size - size + 1));
            pair_count = weft_saturating_add(pair_count,
                                             weft_saturating_multiply(combinations, weft_binomial(n, union_size + 1)));
        }
    return pair_count;
}

/* The modes stored in one simplex with `mode`: a simple group, or both halves of an ordering subgroup. */
static weft_bitset get_simplex_modes(weft_group group, int mode)
{
    const weft_bitset ordering_modes = weft_pair_get_ordering_modes(group);
    return weft_bitset_test(ordering_modes, mode) ? ordering_modes
                                                  : weft_group_get_modes(weft_group_get_subgroup(group, mode));
}

static int64_t get_simplex_capacity(const weft_layout *layout, weft_group inner, weft_bitset modes)
{
    return modes == weft_group_get_modes(inner) ? get_simplex_size(layout, inner)
                                                : count_ordered_pairs(layout, inner, count_positions(layout, inner));
}

/* Assigns the strides of a group's simplices, starting from `size`. Returns the next stride. */
static int64_t assign_group_strides(weft_layout *layout, weft_group group, int64_t size)
{
    WEFT_FOR_EACH_SUBGROUP (inner, group) {
        const weft_bitset modes = get_simplex_modes(group, inner.first_mode);
        if (modes >> inner.first_mode >> (inner.size - 1) > 1) /* placed at its second half */
            continue;
        if (modes != weft_group_get_modes(inner) && inner.size > 1)
            layout->coupled_modes |= weft_group_get_modes(inner);
        layout->leading_modes |= modes & -modes;
        const int64_t stride = size;
        if (size > 0)
            size = weft_saturating_multiply(size, get_simplex_capacity(layout, inner, modes));
        WEFT_FOR_EACH (mode, modes) {
            size = weft_saturating_multiply(size, layout->chains[mode].virtual_size);
            layout->subgroup_strides[mode] = stride;
        }
    }
    return size;
}

static void derive_strides(weft_layout *layout)
{
    int64_t size = weft_shape_get_unique_size(&layout->shape) > 0;
    layout->leading_modes = layout->coupled_modes = 0;
    for (int g = 0; g < layout->shape.group_count; g++) {
        layout->strides[g] = size;
        size = assign_group_strides(layout, layout->shape.groups[g], size);
        WEFT_FOR_EACH (mode, weft_group_get_modes(layout->shape.groups[g]))
            layout->group_of[mode] = (uint8_t)g;
    }
    layout->local_size = size;
}

bool weft_layout_normalize(weft_layout *layout)
{
    const weft_shape *shape = &layout->shape;
    simplify_grid(layout);
    for (int g = 0; g < shape->group_count; g++)
        WEFT_FOR_EACH_SUBGROUP (inner, shape->groups[g])
            equalize_phases(layout, weft_group_get_orbit(shape->groups[g], inner.first_mode));
    for (int mode = 0; mode < shape->order; mode++) {
        weft_chain *chain = &layout->chains[mode];
        chain->block_length =
            chain->axis_count == 0 ? 1 : weft_max(1, weft_min(chain->block_length, shape->extents[mode]));
    }
    derive_strides(layout);

    uint64_t hash = weft_hash_bytes(0, shape->extents, (size_t)shape->order * sizeof *shape->extents);
    hash = weft_hash_bytes(hash, shape->groups, (size_t)shape->group_count * sizeof *shape->groups);
    hash = weft_hash_bytes(hash, layout->grid.sizes, (size_t)layout->grid.axis_count * sizeof(int));
    layout->hash = weft_hash_bytes(hash, layout->chains, (size_t)shape->order * sizeof *layout->chains);

    const int64_t max_element_size = 2 * sizeof(double);
    return weft_saturating_multiply(weft_saturating_multiply(layout->local_size, weft_grid_get_size(&layout->grid)),
                                    max_element_size) < WEFT_SATURATED_SIZE;
}

bool weft_layout_equal(const weft_layout *a, const weft_layout *b)
{
    return a->hash == b->hash && weft_shape_equal(&a->shape, &b->shape) &&
           memcmp(&a->grid, &b->grid, sizeof a->grid) == 0 &&
           memcmp(a->chains, b->chains, (size_t)a->shape.order * sizeof *a->chains) == 0;
}

/* Within a simplex, the first mode's virtual blocks are interleaved, so that its indices stay consecutive in
 * memory. The positions come next, and then the virtual blocks of the later modes. */
static int64_t get_simplex_offset(const weft_layout *layout, int mode, int64_t local_index)
{
    const weft_group group = weft_layout_get_group(layout, mode), inner = weft_group_get_subgroup(group, mode);
    const weft_bitset modes = weft_group_is_pair(group) ? get_simplex_modes(group, mode) : weft_group_get_modes(group);
    const int first = __builtin_ctzll(modes);
    const weft_chain *chains = layout->chains;
    const int64_t position = local_index / chains[mode].virtual_size;
    int64_t offset = inner.first_mode == first ? weft_count_tuples(position, mode - first + 1, is_strict(layout, inner))
                     : mode == weft_group_get_last_mode(inner) ? count_ordered_pairs(layout, inner, position)
                                                               : 0;
    int64_t virtual_block = local_index % chains[mode].virtual_size;
    if (virtual_block > 0) {
        WEFT_FOR_EACH (earlier, modes & weft_bitset_first_n(mode) & ~weft_bitset_single(first))
            virtual_block *= chains[earlier].virtual_size;
        offset += virtual_block * get_simplex_capacity(layout, inner, modes);
    }
    return offset * chains[first].virtual_size;
}

int64_t weft_layout_get_address_term(const weft_layout *layout, int mode, int64_t index)
{
    const weft_chain *chain = &layout->chains[mode];
    int64_t rank = 0;
    if (chain->axis_count > 0) {
        const int physical_size = weft_chain_get_physical_size(chain, &layout->grid);
        const int64_t global_block = index / chain->block_length;
        rank = weft_chain_get_rank(chain, &layout->grid, (int)(global_block % physical_size));
        index = global_block / physical_size * chain->block_length + index % chain->block_length;
    }
    if (!weft_bitset_test(layout->leading_modes, mode))
        index = get_simplex_offset(layout, mode, index);
    return rank * layout->local_size + index * layout->subgroup_strides[mode];
}

int64_t weft_layout_get_coupling_factor(const weft_layout *layout, int mode, int64_t index)
{
    const weft_group group = weft_layout_get_group(layout, mode), inner = weft_group_get_subgroup(group, mode);
    const int64_t position = index / weft_chain_get_phase(&layout->chains[mode], &layout->grid);
    const bool is_last = mode == weft_group_get_last_mode(inner);
    const int64_t count = weft_count_tuples(position + is_last, mode - inner.first_mode + 1, is_strict(layout, inner));
    return is_last ? count * layout->chains[inner.first_mode - group.bundle_size].virtual_size *
                         layout->subgroup_strides[mode]
                   : count;
}

int64_t weft_layout_get_coupling_term(const weft_layout *layout, const int64_t *indices)
{
    int64_t coupling = 0, factor_sum = 0;
    WEFT_FOR_EACH (mode, layout->coupled_modes) {
        const int64_t factor = weft_layout_get_coupling_factor(layout, mode, indices[mode]);
        const bool is_last = mode == weft_group_get_last_mode(weft_layout_get_group(layout, mode));
        coupling += is_last ? factor_sum * factor : 0;
        factor_sum = is_last ? 0 : factor_sum + factor;
    }
    return coupling;
}

int weft_layout_locate(const weft_layout *layout, int64_t *indices, int64_t *address)
{
    int sign = 1;
    for (int g = 0; g < layout->shape.group_count; g++)
        sign *= weft_group_sort(layout->shape.groups[g], indices);
    *address = sign != 0 ? weft_layout_get_coupling_term(layout, indices) : 0;
    for (int mode = 0; sign != 0 && mode < layout->shape.order; mode++)
        *address += weft_layout_get_address_term(layout, mode, indices[mode]);
    return sign;
}

int weft_layout_count_replicas(const weft_layout *layout)
{
    int replica_count = weft_grid_get_size(&layout->grid);
    for (int mode = 0; mode < layout->shape.order; mode++)
        if (layout->chains[mode].axis_count > 0)
            replica_count /= weft_chain_get_physical_size(&layout->chains[mode], &layout->grid);
    return replica_count;
}

int weft_layout_get_primary(const weft_layout *layout, int rank)
{
    int primary = 0;
    for (int mode = 0; mode < layout->shape.order; mode++) {
        const weft_chain *chain = &layout->chains[mode];
        if (chain->axis_count > 0)
            primary += weft_chain_get_rank(chain, &layout->grid, weft_chain_get_residue(chain, &layout->grid, rank));
    }
    return primary;
}
