/* A local array is in ascending file order, so its runs need only their file offsets, and merging. */
#include "io/run_iterator.h"

#include "redist/replica_rule.h"

static bool fetch_slabs(weft_run_iterator *run_iterator)
{
    const weft_element_iterator *iterator = &run_iterator->iterator;
    if (!weft_iterator_next(&run_iterator->iterator))
        return false;
    run_iterator->remaining_slabs =
        (weft_file_run){iterator->offset, .count = iterator->count, .file_stride = run_iterator->slab_size};
    const weft_shape *shape = &iterator->layout->shape;
    for (int g = 0; g < shape->group_count; g++)
        if (shape->groups[g].first_mode >= shape->order - iterator->loop_count)
            run_iterator->remaining_slabs.file_offset +=
                weft_group_get_packed_index(shape->groups[g], shape->extents, iterator->indices) *
                run_iterator->strides[g];
    if (iterator->count > 1)
        run_iterator->remaining_slabs.file_stride =
            iterator->step * run_iterator->strides[iterator->layout->group_of[iterator->mode]];
    return true;
}

/* Slabs that are not adjacent in the file are separate runs. */
static weft_file_run fetch_run(weft_run_iterator *run_iterator)
{
    weft_file_run *slabs = &run_iterator->remaining_slabs;
    if (slabs->count == 0 && !fetch_slabs(run_iterator))
        return (weft_file_run){0};
    const int64_t slab_count =
        run_iterator->slab_size == 1 || slabs->file_stride == run_iterator->slab_size ? slabs->count : 1;
    const weft_file_run run = {slabs->offset, slabs->file_offset, slab_count * run_iterator->slab_size,
                               run_iterator->slab_size == 1 ? slabs->file_stride : 1};
    slabs->offset += run.count;
    slabs->file_offset += slab_count * slabs->file_stride;
    slabs->count -= slab_count;
    return run;
}

static bool is_continuation(weft_file_run run, weft_file_run next)
{
    return next.count > 0 && run.file_stride == 1 && next.file_stride == 1 && next.offset == run.offset + run.count &&
           next.file_offset == run.file_offset + run.count;
}

static void merge_next_runs(weft_run_iterator *run_iterator)
{
    run_iterator->run = run_iterator->next;
    while (run_iterator->run.count > 0 &&
           is_continuation(run_iterator->run, run_iterator->next = fetch_run(run_iterator)))
        run_iterator->run.count += run_iterator->next.count;
}

void weft_run_iterator_init(weft_run_iterator *run_iterator, const weft_layout *layout, int rank, bool writes_tensor)
{
    run_iterator->strides[0] = 1;
    for (int g = 1; g < layout->shape.group_count; g++)
        run_iterator->strides[g] =
            weft_saturating_multiply(run_iterator->strides[g - 1],
                                     weft_group_get_packed_size(layout->shape.groups[g - 1], layout->shape.extents));
    run_iterator->slab_size = weft_iterator_init_slabs(&run_iterator->iterator, layout, rank);
    run_iterator->remaining_slabs = (weft_file_run){0};
    run_iterator->next =
        weft_is_replica_accessed(layout, 0, rank, writes_tensor) ? fetch_run(run_iterator) : (weft_file_run){0};
    merge_next_runs(run_iterator);
}

weft_file_run weft_run_iterator_next(weft_run_iterator *run_iterator, int64_t max_count)
{
    weft_file_run prefix = run_iterator->run;
    prefix.count = weft_min(prefix.count, max_count);
    run_iterator->run.offset += prefix.count;
    run_iterator->run.file_offset += prefix.count * prefix.file_stride;
    run_iterator->run.count -= prefix.count;
    if (run_iterator->run.count == 0)
        merge_next_runs(run_iterator);
    return prefix;
}

int64_t weft_estimate_file_run_length(const weft_layout *layout)
{
    for (int mode = 0; mode < layout->shape.order; mode++)
        if (weft_chain_get_phase(&layout->chains[mode], &layout->grid) > 1 ||
            weft_group_is_pair(weft_layout_get_group(layout, mode)))
            return layout->strides[layout->group_of[mode]] * layout->chains[mode].block_length;
    return WEFT_SATURATED_SIZE;
}
