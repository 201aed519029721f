/* Each entry has an offset and a weight that includes the sign. Indices are sorted only where one label
 * crosses another; in between, each address is one table lookup. */
#include "kernel/address/scatter_vector.h"

#include "kernel/address/packed_address.h"

#include <string.h>

static weft_bounds get_owner_bounds(const weft_layout *layout, weft_bitset modes, int owner)
{
    if (owner == WEFT_ANY_OWNER)
        return WEFT_UNBOUNDED;
    int64_t rank = 0;
    WEFT_FOR_EACH (mode, modes) {
        const weft_chain *chain = &layout->chains[mode];
        rank += weft_chain_get_rank(chain, &layout->grid, weft_chain_get_residue(chain, &layout->grid, owner));
    }
    return (weft_bounds){rank * layout->local_size, (rank + 1) * layout->local_size};
}

static weft_bitset get_group_modes(const weft_layout *layout, weft_bitset groups)
{
    weft_bitset modes = 0;
    WEFT_FOR_EACH (g, groups)
        modes |= weft_group_get_modes(layout->shape.groups[g]);
    return modes;
}

weft_bounds weft_term_get_bounds(const weft_address_map *address_map, const weft_address_term *term, int owner)
{
    const weft_layout *layout = address_map->view->layout;
    return get_owner_bounds(layout, get_group_modes(layout, term->groups), owner);
}

typedef struct {
    weft_address_map *address_map;
    weft_address_term *term;
    weft_dense_buffer buffer;
    weft_scatter_scope scope;
    weft_bounds bounds;
    weft_bitset triangular_indices; /* the problem's if the tile is on their diagonal, else empty */

    /* The scatter vector being built. Its offsets are relative to the first entry's address. */
    weft_scatter_entry *entries;
    int64_t count, origin;
} scatter_builder;

static inline void add_entry(scatter_builder *builder, int64_t address, int64_t buffer_offset, double weight)
{
    if (weight != 0 && !weft_bounds_contain(builder->bounds, address))
        return;
    if (builder->count == 0)
        builder->origin = address;
    address -= builder->origin;
    builder->entries[builder->count++] =
        builder->buffer.is_source ? (weft_scatter_entry){.from = buffer_offset, .to = address, .weight = weight}
                                  : (weft_scatter_entry){.from = address, .to = buffer_offset, .weight = weight};
}

static void finish_loop(scatter_builder *builder, int mode)
{
    builder->address_map->loops[mode] = weft_make_scatter_loop(builder->entries, builder->count);
    builder->term->scatter_modes |= weft_bitset_single(mode);
    builder->term->origin += builder->origin;
    builder->entries += builder->count;
    builder->count = 0;
}

/* Adds `length` elements, whose inner indices are index_step apart. */
static inline void add_run(scatter_builder *builder, const weft_packed_address *element, int64_t length,
                           int64_t index_step, int64_t buffer_offset, int64_t buffer_stride)
{
    builder->term->has_zeros |= element->weight == 0;
    if (element->is_outside_region || (element->weight == 0 && !builder->buffer.includes_zeros))
        return;
    add_entry(builder, element->address, buffer_offset, element->weight);
    if (length == 1)
        return;
    /* Local copies, so that the compiler knows that no entry aliases them. */
    scatter_builder builder_copy = *builder;
    const weft_packed_address first = *element;
    const int64_t base_address = first.address - weft_packed_address_get_term(&first, first.inner_index);
    for (int64_t n = 1; n < length; n++)
        add_entry(&builder_copy,
                  base_address + weft_packed_address_get_term(&first, first.inner_index + n * index_step),
                  buffer_offset + n * buffer_stride, first.weight);
    builder->count = builder_copy.count;
    builder->origin = builder_copy.origin;
}

/* Drops an element of the skipped triangle, and halves one on the diagonal. Returns for how many positions of
 * index i that result holds. */
static int64_t apply_triangular_weight(const scatter_builder *builder, int i, const int64_t *values,
                                       weft_packed_address *element)
{
    const weft_problem *problem = builder->address_map->problem;
    const int first = weft_get_triangular_index(problem, false), second = weft_get_triangular_index(problem, true);
    const int64_t difference = values[weft_index_get_last_label(&problem->indices[second])] -
                               values[weft_index_get_last_label(&problem->indices[first])];
    element->is_outside_region |= difference < 0;
    element->weight *= difference == 0 ? 0.5 : 1;
    const int64_t distance = i == first ? difference : -difference;
    return !weft_bitset_test(builder->triangular_indices, i) || problem->indices[i].size > 1 || distance < 0
               ? WEFT_SATURATED_SIZE
               : weft_ceil_div(distance, problem->indices[i].range.step);
}

/* Adds `count` positions of index i, starting from the tuple in `values`. */
static void add_line(scatter_builder *builder, int i, int64_t count, int64_t *values, int64_t buffer_offset)
{
    const weft_index index = builder->address_map->problem->indices[i];
    const int64_t step = index.size == 1 ? index.range.step : 1, buffer_stride = builder->buffer.strides[i];
    int64_t *inner_value = &values[index.first_label];
    while (count > 0) {
        weft_packed_address element = weft_compute_packed_address(&builder->scope, values, index.first_label);
        const int64_t index_step = step * element.inner_step,
                      distance_to_bound = weft_max(element.inner_bound - element.inner_index, 0);
        int64_t max_length = index.size > 1 ? weft_min(count, inner_value[1] - inner_value[0]) : count;
        if (builder->triangular_indices & builder->scope.indices)
            max_length = weft_min(max_length, apply_triangular_weight(builder, i, values, &element));
        const int64_t length = weft_max(
            1, weft_min(max_length, index_step > 1 ? weft_ceil_div(distance_to_bound, index_step) : distance_to_bound));
        add_run(builder, &element, length, index_step, buffer_offset, buffer_stride);
        *inner_value += (length - 1) * step;
        weft_index_advance(&index, values);
        buffer_offset += length * buffer_stride;
        count -= length;
    }
}

/* Adds the tile over `indices` in the buffer's memory order, with the term's other indices fixed in `values`. */
static void add_box(scatter_builder *builder, weft_bitset indices, const weft_interval *tile, const int64_t *starts,
                    int64_t *values, int64_t buffer_offset)
{
    int i = __builtin_ctzll(indices);
    WEFT_FOR_EACH (other, indices)
        if (builder->buffer.strides[other] >= builder->buffer.strides[i])
            i = other;
    const weft_index *index = &builder->address_map->problem->indices[i];
    memcpy(&values[index->first_label], &starts[index->first_label], (size_t)index->size * sizeof *values);
    if (indices == weft_bitset_single(i)) {
        add_line(builder, i, tile[i].count, values, buffer_offset);
        return;
    }
    for (int64_t position = 0; position < tile[i].count; position++, weft_index_advance(index, values))
        add_box(builder, indices & ~weft_bitset_single(i), tile, starts, values,
                buffer_offset + position * builder->buffer.strides[i]);
}

/* Builds one scatter vector for the modes of the scope, which are stored in the modes `stored`. */
static void build_joint_vector(scatter_builder *builder, weft_bitset stored, const weft_interval *tile)
{
    int64_t starts[WEFT_MAX_INDICES], values[WEFT_MAX_INDICES];
    const weft_bitset indices = builder->scope.indices =
        weft_view_get_indices(builder->address_map->view, builder->scope.modes);
    WEFT_FOR_EACH (i, indices)
        weft_index_seek(&builder->address_map->problem->indices[i], tile[i].start, starts);
    builder->bounds = get_owner_bounds(builder->address_map->view->layout, stored, builder->buffer.owner);
    if (indices) {
        add_box(builder, indices, tile, starts, values, 0);
    } else {
        const weft_packed_address fixed = weft_compute_packed_address(&builder->scope, values, WEFT_NO_INDEX);
        add_run(builder, &fixed, 1, 0, 0, 0);
    }
    finish_loop(builder, __builtin_ctzll(stored));
}

/* The ordering modes come first, since they may show that the region is empty. */
static void build_region_vectors(scatter_builder *builder, weft_group pair, bool covers_tile, const weft_interval *tile)
{
    for (weft_bitset remaining_modes = weft_group_get_modes(pair), stored; remaining_modes != 0;
         remaining_modes &= ~builder->scope.modes) {
        builder->scope.modes =
            weft_region_get_coupled_modes(builder->address_map->view, 63 - __builtin_clzll(remaining_modes),
                                          builder->scope.region, covers_tile, builder->triangular_indices);
        stored = 0;
        WEFT_FOR_EACH (mode, builder->scope.modes)
            stored |= weft_bitset_single(builder->scope.region == WEFT_REGION_LOWER ? weft_get_paired_mode(pair, mode)
                                                                                    : mode);
        build_joint_vector(builder, stored, tile);
        if (builder->address_map->loops[weft_bitset_find_next(stored, 0)].count == 0)
            return;
    }
}

static void build_pair_vectors(scatter_builder *builder, weft_group pair, const weft_interval *tile)
{
    const weft_triangle_region requested =
        weft_term_has_regions(builder->address_map, builder->term) ? builder->buffer.region : WEFT_REGION_FULL;
    const weft_triangle_region tile_region =
        weft_tile_get_region(builder->address_map->problem, builder->address_map->view, pair, tile);
    builder->scope.region = requested == WEFT_REGION_FULL ? tile_region : requested;
    if (builder->scope.region == WEFT_REGION_FULL)
        build_joint_vector(builder, builder->scope.modes, tile);
    else if (tile_region == WEFT_REGION_FULL || tile_region == builder->scope.region)
        build_region_vectors(builder, pair, tile_region != WEFT_REGION_FULL, tile);
    else
        finish_loop(builder, pair.first_mode);
}

static weft_range get_stored_range(const weft_address_map *address_map, int mode, const weft_interval *tile)
{
    const int i = (int)address_map->view->index_of[mode];
    return weft_view_map_range(address_map->view, mode,
                               weft_index_get_values(&address_map->problem->indices[i], tile[i]));
}

/* Whether the term is one group with an index for each mode, and the tile is large and off-diagonal. */
static bool is_separable(const scatter_builder *builder, weft_group group, const weft_interval *tile)
{
    if (weft_bitset_count(builder->term->groups) > 1 || weft_bitset_count(builder->term->indices) < group.size)
        return false;
    int64_t joint_count = 1, separate_count = 0;
    for (int mode = group.first_mode; mode < group.first_mode + group.size; mode++) {
        const weft_range range = get_stored_range(builder->address_map, mode, tile);
        if (range.step == 0)
            return false;
        for (int earlier = group.first_mode; earlier < mode; earlier++)
            if (weft_ranges_overlap(range, get_stored_range(builder->address_map, earlier, tile)))
                return false;
        joint_count *= range.count;
        separate_count += range.count;
    }
    return joint_count >= WEFT_MIN_SEPARATION_GAIN * separate_count;
}

/* All elements of such a tile have the same sorting permutation, so each mode gets its own scatter vector.
 * The first has the weight. */
static void build_separate_vectors(scatter_builder *builder, weft_group group, const weft_interval *tile)
{
    const weft_view *view = builder->address_map->view;
    int64_t sorted[WEFT_MAX_ORDER];
    for (int position = 0; position < group.size; position++)
        sorted[position] = get_stored_range(builder->address_map, group.first_mode + position, tile).first;
    double weight = weft_tuple_sort(sorted, group.size, group.antisymmetric);
    if (view->projected_groups & builder->term->groups)
        weight /= weft_tuple_count_orderings(sorted, group.size);
    for (int mode = group.first_mode; mode < group.first_mode + group.size; mode++) {
        const weft_range stored = get_stored_range(builder->address_map, mode, tile);
        const int stored_mode = group.first_mode + weft_tuple_find(sorted, group.size, stored.first);
        const int64_t *terms = builder->address_map->mode_terms[stored_mode];
        const int64_t buffer_stride = builder->buffer.strides[view->index_of[mode]];
        builder->bounds = get_owner_bounds(view->layout, weft_bitset_single(stored_mode), builder->buffer.owner);
        for (int64_t n = 0; n < stored.count; n++)
            add_entry(builder, terms[stored.first + n * stored.step], n * buffer_stride,
                      stored_mode == group.first_mode ? weight : 1);
        finish_loop(builder, stored_mode);
    }
}

void weft_term_build_scatter_vector(weft_address_map *address_map, weft_address_term *term, const weft_interval *tile,
                                    weft_dense_buffer buffer)
{
    const weft_bitset modes = get_group_modes(address_map->view->layout, term->groups);
    scatter_builder builder = {
        address_map, term, buffer, {address_map, term->groups, .modes = modes}, .entries = term->entries};
    const weft_group group = address_map->view->layout->shape.groups[weft_bitset_find_next(term->groups, 0)];
    term->has_zeros = false;
    term->scatter_modes = 0;
    term->origin = 0;
    const weft_problem *problem = address_map->problem;
    const bool is_triangular =
        address_map->view == &problem->views[WEFT_OUTPUT] && (term->indices & problem->triangular_indices);
    const weft_tile_class tile_class = is_triangular ? weft_classify_tile(problem, tile) : WEFT_TILE_COMPUTED;
    builder.triangular_indices = tile_class == WEFT_TILE_ON_DIAGONAL ? problem->triangular_indices : 0;
    if (tile_class == WEFT_TILE_SKIPPED)
        finish_loop(&builder, group.first_mode);
    else if (weft_group_is_pair(group) && weft_bitset_count(term->groups) == 1)
        build_pair_vectors(&builder, group, tile);
    else if (!builder.triangular_indices && is_separable(&builder, group, tile))
        build_separate_vectors(&builder, group, tile);
    else
        build_joint_vector(&builder, modes, tile);
}
