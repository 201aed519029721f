/* A stored element represents all orderings of its groups. If only some of them are in the region (the box,
 * and the diagonal of repeated labels), beta applies to those, and the projection averages them with the
 * rest. */
#include "contract/rescale.h"

#include "tensor/threads.h"

#include <string.h>

typedef struct {
    const weft_layout *layout;
    const weft_index_set *box;
    const char *labels;
    weft_bitset selective_modes; /* modes that select only some orderings of their group */
    int64_t stored_indices[WEFT_MAX_ORDER], label_values[WEFT_MAX_ORDER];
} scale_region;

/* The fraction of orderings that lie in the region, given label_values for the modes before first_mode. */
static double get_ordering_fraction(scale_region *region, int first_mode, weft_bitset used_modes)
{
    const int mode = weft_bitset_find_next(region->selective_modes, first_mode);
    if (mode == WEFT_MAX_ORDER)
        return 1;
    const weft_group group = weft_group_get_subgroup(weft_layout_get_group(region->layout, mode), mode);
    const weft_bitset unused_modes = weft_group_get_modes(group) & ~used_modes;
    const bool is_fixed = weft_box_get_extent(&region->layout->shape, region->box, mode) == 1;
    const ptrdiff_t first_use = is_fixed ? mode : strchr(region->labels, region->labels[mode]) - region->labels;
    double sum = 0, fraction = 0;
    int previous_mode = -1;
    WEFT_FOR_EACH (source_mode, unused_modes) {
        region->label_values[mode] = region->box
                                         ? weft_index_set_find(&region->box[mode], region->stored_indices[source_mode])
                                         : region->stored_indices[source_mode];
        const bool is_in_region = region->label_values[mode] != WEFT_NOT_IN_SET &&
                                  region->label_values[mode] == region->label_values[first_use];
        if (previous_mode < 0 || region->stored_indices[source_mode] !=
                                     region->stored_indices[previous_mode]) /* equal indices have equal fractions */
            fraction = is_in_region
                           ? get_ordering_fraction(region, mode + 1, used_modes | weft_bitset_single(source_mode))
                           : 0;
        sum += fraction;
        previous_mode = source_mode;
    }
    return sum / weft_bitset_count(unused_modes);
}

/* The fraction for all modes, averaged over both bundle orders of each pair symmetry from group g on. */
static double get_region_fraction(scale_region *region, int g)
{
    const weft_shape *shape = &region->layout->shape;
    while (g < shape->group_count && !(weft_group_is_pair(shape->groups[g]) &&
                                       (weft_group_get_modes(shape->groups[g]) & region->selective_modes)))
        g++;
    if (g == shape->group_count)
        return get_ordering_fraction(region, 0, 0);
    double sum = 0;
    for (int order = 0; order < 2; order++) {
        sum += get_region_fraction(region, g + 1);
        weft_pair_swap_bundles(shape->groups[g], region->stored_indices);
    }
    return sum / 2;
}

/* A strided run of elements that is scaled by one kernel call. */
typedef struct {
    const weft_kernels *kernels;
    weft_scalar beta;
    void *local_array;
    int64_t offset, stride, count;
    double fraction; /* of their orderings that beta applies to */
} scale_batch_state;

static void flush_batch(scale_batch_state *batch)
{
    const double fraction = batch->fraction;
    const weft_scalar factor = {batch->beta.real * fraction + (1 - fraction), batch->beta.imag * fraction};
    weft_loop_nest nest;
    weft_nest_init(&nest);
    nest.to = batch->offset;
    weft_nest_append(&nest, weft_make_strided_loop(batch->count, 0, batch->stride));
    weft_nest_scale(&nest, batch->kernels, factor, batch->local_array);
    batch->count = 0;
}

static void add_run(scale_batch_state *batch, int64_t offset, int64_t count, double fraction)
{
    if (fraction == 0)
        return;
    if (batch->count == 1 && count == 1 && offset > batch->offset)
        batch->stride = offset - batch->offset;
    if (batch->count > 0 && (fraction != batch->fraction || (count > 1 && batch->stride > 1) ||
                             offset != batch->offset + batch->count * batch->stride))
        flush_batch(batch);
    if (batch->count == 0) {
        batch->offset = offset;
        batch->stride = 1;
        batch->fraction = fraction;
    }
    batch->count += count;
}

/* How many of the remaining_count elements of a run, from stored_indices on, have the same fraction. */
static int64_t count_equal_fractions(const scale_region *region, const weft_element_iterator *iterator,
                                     int64_t remaining_count)
{
    const weft_shape *shape = &region->layout->shape;
    const weft_index_set index_set = weft_box_get_index_set(shape, region->box, iterator->mode);
    const weft_bitset modes = weft_group_get_modes(shape->groups[region->layout->group_of[iterator->mode]]);
    if (!(region->selective_modes & modes) && index_set.count == index_set.high - index_set.low)
        return remaining_count;
    if (region->box)
        return 1;
    /* On a diagonal, the fraction depends only on which indices are equal. */
    for (int mode = 0; mode < shape->order; mode++) {
        const int64_t distance = region->stored_indices[mode] - region->stored_indices[iterator->mode];
        if (mode != iterator->mode && distance >= 0)
            remaining_count = weft_min(remaining_count, weft_max(1, weft_ceil_div(distance, iterator->step)));
    }
    return remaining_count;
}

static void scale_by_runs(scale_region *region, int rank, scale_batch_state *batch)
{
    const weft_shape *shape = &region->layout->shape;
    weft_element_iterator iterator;
    weft_iterator_init_in_box(&iterator, region->layout, rank, region->box);
    const weft_bitset orbit = shape->order > 0 ? weft_layout_get_orbit(region->layout, iterator.mode) : 0;
    while (weft_iterator_next(&iterator)) {
        memcpy(region->stored_indices, iterator.indices, (size_t)shape->order * sizeof *region->stored_indices);
        for (int64_t position = 0; position < iterator.count;) {
            const int64_t count = count_equal_fractions(region, &iterator, iterator.count - position);
            if (weft_box_contains(region->box, orbit, region->stored_indices[iterator.mode]))
                add_run(batch, iterator.offset + position, count, get_region_fraction(region, 0));
            position += count;
            region->stored_indices[iterator.mode] += count * iterator.step;
        }
    }
}

static bool is_selective_mode(const scale_region *region, int mode)
{
    const weft_shape *shape = &region->layout->shape;
    const char label = region->labels[mode];
    if (weft_box_get_extent(shape, region->box, mode) > 1 &&
        strchr(region->labels, label) != strrchr(region->labels, label))
        return true;
    return !weft_box_covers_mode(shape, region->box, mode) &&
           !weft_box_preserves_group(region->box, shape->groups[region->layout->group_of[mode]]);
}

/* Appends the loop over the rank's indices in the index set of a nonsymmetric mode, if their stride is constant. */
static bool try_add_strided_loop(const scale_region *region, int mode, int rank, weft_loop_nest *nest)
{
    const weft_layout *layout = region->layout;
    const weft_chain *chain = &layout->chains[mode];
    const int part_count = weft_chain_get_physical_size(chain, &layout->grid),
              residue = weft_chain_get_residue(chain, &layout->grid, rank);
    int64_t count = 0, first = 0, stride = 0;
    for (int64_t position = 0; position < region->box[mode].count; position++) {
        const int64_t index = weft_index_set_get(&region->box[mode], position);
        if (index / chain->block_length % part_count != residue)
            continue;
        const int64_t offset = weft_layout_get_address_term(layout, mode, index) % layout->local_size;
        first = count == 0 ? offset : first;
        stride = count == 1 ? offset - first : stride;
        if (stride < 0 || offset != first + count++ * stride)
            return false;
    }
    nest->to += first;
    weft_nest_append(nest, weft_make_strided_loop(count, 0, count > 1 ? stride : 1));
    return true;
}

/* On a device, one launch for the full box costs about as much as the launch for one run. */
static bool try_scale_as_one_nest(const scale_region *region, int rank, const scale_batch_state *batch)
{
    if (!batch->kernels->copy_nest || !region->box || region->selective_modes ||
        !weft_shape_is_nonsymmetric(&region->layout->shape))
        return false;
    weft_loop_nest nest;
    weft_nest_init(&nest);
    for (int mode = 0; mode < region->layout->shape.order; mode++)
        if (!try_add_strided_loop(region, mode, rank, &nest))
            return false;
    weft_nest_scale(&nest, batch->kernels, batch->beta, batch->local_array);
    return true;
}

static void scale_range(weft_element_range range, const void *context)
{
    scale_batch_state batch = *(const scale_batch_state *)context;
    add_run(&batch, range.start, range.end - range.start, 1);
    flush_batch(&batch);
}

void weft_rescale_local_array(const weft_layout *layout, const weft_kernels *kernels, int threads, weft_scalar beta,
                              void *local_array)
{
    const bool is_on_device = kernels->copy_nest != NULL;
    if (local_array && layout->local_size > 0)
        weft_parallel_for(is_on_device ? 1 : threads, layout->local_size, kernels->element_size, scale_range,
                          &(scale_batch_state){kernels, beta, local_array, .stride = 1});
}

void weft_rescale(const weft_layout *layout, const weft_index_set *box, const char *labels, int rank,
                  const weft_kernels *kernels, int threads, weft_scalar beta, void *local_array)
{
    if (!local_array || layout->local_size == 0)
        return;
    scale_region region = {layout, box, labels, .selective_modes = 0};
    for (int mode = 0; mode < layout->shape.order; mode++)
        if (is_selective_mode(&region, mode))
            region.selective_modes |= weft_bitset_single(mode);
    scale_batch_state batch = {kernels, beta, local_array, .stride = 1};
    if (!box && !region.selective_modes) {
        weft_rescale_local_array(layout, kernels, threads, beta, local_array);
    } else if (!try_scale_as_one_nest(&region, rank, &batch)) {
        scale_by_runs(&region, rank, &batch);
        flush_batch(&batch);
    }
}
