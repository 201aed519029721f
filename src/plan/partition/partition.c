/* The box of each rank in each round. */
#include "plan/partition/partition.h"

#include <math.h>

void weft_partition_init(weft_partition *partition, const weft_problem *problem, int ranks)
{
    *partition = (weft_partition){.problem = problem, .ranks = ranks, .lockstep_ranks = 1};
    for (int i = 0; i < problem->index_count; i++) {
        partition->chains[i] = WEFT_UNMAPPED;
        partition->blockings[i] = (weft_panel_blocking){.block_count = 1, .part_count = 1};
        partition->round_order[i] = (uint8_t)i;
    }
}

bool weft_view_can_align(const weft_problem *problem, const weft_view *view, int mode)
{
    const weft_layout *layout = view->layout;
    const weft_group group = weft_layout_get_group(layout, mode);
    const weft_bitset ordering_modes = weft_pair_get_ordering_modes(group);
    const int i = (int)view->index_of[mode];
    if (i == WEFT_NO_INDEX || !weft_view_covers_mode(view, mode) || mode != weft_group_get_last_mode(group))
        return false;
    WEFT_FOR_EACH (second, ordering_modes)
        if (view->index_of[second] != i)
            return false;
    return problem->indices[i].size == weft_bitset_count(ordering_modes) &&
           (layout->chains[mode].block_length == 1 || weft_layout_is_block_distributed(layout, mode));
}

/* Up to `count` values of a range, from position `start`. */
static weft_range get_subrange(weft_range range, int64_t start, int64_t count)
{
    return (weft_range){range.first + start * range.step, range.step,
                        weft_max(0, weft_min(count, range.count - start))};
}

weft_range weft_partition_get_range(const weft_partition *partition, int index, int rank)
{
    const weft_range full_range = partition->problem->indices[index].range;
    const weft_chain *chain = &partition->chains[index];
    const int part_count = weft_chain_get_physical_size(chain, &partition->grid);
    const int residue = weft_chain_get_residue(chain, &partition->grid, rank);
    if (chain->block_length > 1)
        return get_subrange(full_range, residue * chain->block_length, chain->block_length);
    return (weft_range){full_range.first + residue * full_range.step, full_range.step * part_count,
                        weft_ceil_div(weft_max(full_range.count - residue, 0), part_count)};
}

/* In a packed index, higher values end more tuples, so later parts have fewer values. */
static int64_t get_part_start(int64_t count, int size, int64_t part_count, int64_t part)
{
    return size == 1 ? weft_get_part_start(count, part_count, part)
                     : llround((double)count * pow((double)part / (double)part_count, 1.0 / size));
}

static weft_range get_panel_range(const weft_partition *partition, int index, int rank, int64_t panel)
{
    const weft_panel_blocking *blocking = &partition->blockings[index];
    const int64_t panels = weft_blocking_count_panels(blocking);
    weft_range range = weft_partition_get_range(partition, index, rank);
    if (blocking->start_layout) {
        const weft_chain *chain = &blocking->start_layout->chains[blocking->mode];
        const weft_grid *grid = &blocking->start_layout->grid;
        panel = (panel + weft_chain_get_residue(chain, grid, rank - rank % partition->lockstep_ranks) * panels /
                             weft_chain_get_physical_size(chain, grid)) %
                panels;
    }
    if (blocking->block_count > 1)
        range = get_subrange(range, panel / blocking->part_count * blocking->block_length, blocking->block_length);
    const int size = partition->problem->indices[index].size;
    const int64_t start = get_part_start(range.count, size, blocking->part_count, panel % blocking->part_count);
    return get_subrange(range, start,
                        get_part_start(range.count, size, blocking->part_count, panel % blocking->part_count + 1) -
                            start);
}

static bool is_active(const weft_partition *partition, int rank)
{
    if (partition->receivers)
        return partition->receivers[rank];
    weft_bitset used = 0;
    for (int i = 0; i < partition->problem->index_count; i++)
        used |= weft_chain_get_axes(&partition->chains[i]);
    WEFT_FOR_EACH (axis, weft_bitset_first_n(partition->grid.axis_count) & ~used)
        if (weft_grid_get_coordinate(&partition->grid, axis, rank) > 0)
            return false;
    return rank < weft_grid_get_size(&partition->grid);
}

static bool get_box(const void *context, int rank, int64_t round, weft_range *ranges)
{
    const weft_partition *partition = context;
    if (!is_active(partition, rank))
        return false;
    for (int position = 0; position < partition->problem->index_count; position++) {
        const int i = partition->round_order[position];
        const int64_t panels = weft_blocking_count_panels(&partition->blockings[i]);
        ranges[i] = get_panel_range(partition, i, rank, round % panels);
        round /= panels;
    }
    return true;
}

static int find_ranks(const void *context, const weft_bounds *bounds, int *ranks)
{
    const weft_partition *partition = context;
    return weft_grid_find_ranks(&partition->grid, partition->chains, bounds, partition->problem->index_count, false,
                                ranks);
}

weft_box_distribution weft_partition_get_boxes(const weft_partition *partition)
{
    weft_box_distribution boxes = {partition->ranks, 1, get_box, partition, partition->receivers ? NULL : find_ranks};
    for (int i = 0; i < partition->problem->index_count; i++)
        boxes.rounds *= weft_blocking_count_panels(&partition->blockings[i]);
    return boxes;
}

weft_active_ranks weft_partition_get_active_ranks(const weft_partition *partition)
{
    weft_active_ranks active = {1, 0};
    for (int i = 0; i < partition->problem->index_count; i++) {
        const int part_count = weft_chain_get_physical_size(&partition->chains[i], &partition->grid);
        active.count *= part_count;
        active.last += weft_chain_get_rank(&partition->chains[i], &partition->grid, part_count - 1);
    }
    return active;
}

void weft_partition_merge_axes(weft_partition *partition)
{
    weft_chain *const end = partition->chains + partition->problem->index_count;
    weft_bitset used = 0, merged = 0; /* with the previous axis */
    for (const weft_chain *chain = partition->chains; chain < end; chain++)
        for (int link = 0; link < chain->axis_count; link++) {
            used |= weft_bitset_single(chain->axes[link]);
            if (link > 0 && chain->axes[link] == chain->axes[link - 1] + 1)
                merged |= weft_bitset_single(chain->axes[link]);
        }
    merged |= ~used & ~used << 1;
    weft_grid grid = {0};
    uint8_t renamed[WEFT_MAX_AXES];
    for (int axis = 0; axis < partition->grid.axis_count; axis++) {
        if (!weft_bitset_test(merged, axis))
            grid.sizes[grid.axis_count++] = 1;
        renamed[axis] = (uint8_t)(grid.axis_count - 1);
        grid.sizes[renamed[axis]] *= partition->grid.sizes[axis];
    }
    partition->grid = grid;
    for (weft_chain *chain = partition->chains; chain < end; chain++) {
        const weft_chain original = *chain;
        chain->axis_count = 0;
        for (int link = 0; link < original.axis_count; link++)
            if (!weft_bitset_test(merged, original.axes[link]))
                chain->axes[chain->axis_count++] = renamed[original.axes[link]];
    }
}
