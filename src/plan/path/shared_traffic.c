/* A box's volume, and the fraction that a rank owns, are both products over the operand's modes. */
#include "plan/path/shared_traffic.h"

#include "base/element.h"

#include <math.h>

/* How many of the indices below `end` have this physical residue. */
static int64_t count_owned_indices(const weft_chain *chain, int part_count, int residue, int64_t end)
{
    const int64_t period = weft_saturating_multiply(chain->block_length, part_count);
    return end / period * chain->block_length +
           weft_max(
               0, weft_min(chain->block_length, end % period - weft_saturating_multiply(residue, chain->block_length)));
}

static double get_owned_fraction(const weft_view *view, const weft_interval *box, int rank)
{
    const weft_layout *layout = view->layout;
    double fraction = 1;
    for (int mode = 0; mode < layout->shape.order; mode++) {
        const weft_chain *chain = &layout->chains[mode];
        const int part_count = weft_chain_get_physical_size(chain, &layout->grid), i = (int)view->index_of[mode];
        const weft_interval values = i == WEFT_NO_INDEX ? (weft_interval){0, 1} : box[i];
        if (layout->shape.groups[layout->group_of[mode]].size > 1 ||
            (values.count > 1 && view->box && view->box[mode].step != 1)) {
            fraction /= part_count;
            continue;
        }
        const int residue = weft_chain_get_residue(chain, &layout->grid, rank);
        const int64_t first = weft_view_map_value(view, mode, values.start);
        fraction *= (double)(count_owned_indices(chain, part_count, residue, first + values.count) -
                             count_owned_indices(chain, part_count, residue, first)) /
                    (double)values.count;
    }
    return fraction;
}

/* The lowest worker whose boxes have the same ranges of `indices`. */
static int find_first_equivalent_worker(const weft_work_partition *work_partition, weft_bitset indices, int worker)
{
    int first = worker;
    for (int c = work_partition->split_count - 1, stride = 1; c >= 0; stride *= work_partition->splits[c--].part_count)
        if (!(work_partition->splits[c].indices & indices))
            first -= worker / stride % work_partition->splits[c].part_count * stride;
    return first;
}

typedef struct {
    double total, owned;
} element_counts;

/* The bounding box of a worker's boxes. If the operand has all indices of a split group, `box` gets their
 * full ranges, and the result is the worker's fraction of them. */
static double get_bounding_box(const weft_stage *stage, weft_bitset indices, int worker, weft_interval *box)
{
    const weft_work_partition *work_partition = &stage->partition;
    weft_work_partition_get_box(work_partition, &stage->problem, worker, 0, box);
    double fraction = 1;
    for (const weft_index_split *split = work_partition->splits;
         split < work_partition->splits + work_partition->split_count; split++) {
        if (weft_bitset_count(split->indices) == 1)
            continue;
        const bool has_all_indices = (split->indices & ~indices) == 0;
        fraction /= has_all_indices ? split->part_count : 1;
        WEFT_FOR_EACH (i, split->indices)
            box[i] = (weft_interval){0, has_all_indices ? weft_index_get_length(&stage->problem.indices[i])
                                                        : box[i].start + box[i].count};
    }
    return fraction;
}

/* Stored elements for each position of `box`. An element of a split group is accessed if any of its orderings is. */
static double get_stored_fraction(const weft_problem *problem, const weft_view *view, const weft_interval *box)
{
    const weft_shape *shape = &view->layout->shape;
    double fraction = 1;
    for (int g = 0; g < shape->group_count; g++) {
        const weft_group group = shape->groups[g];
        const weft_bitset indices = weft_view_get_group_indices(view, g);
        if (weft_bitset_count(indices) < 2)
            continue;
        double volume = 1, box_volume = 1;
        WEFT_FOR_EACH (i, indices) {
            volume *= (double)weft_index_get_length(&problem->indices[i]);
            box_volume *= (double)box[i].count;
        }
        const double stored_count = (double)weft_group_get_packed_size(group, shape->extents);
        fraction *= fmin(1, stored_count * (1 - pow(1 - box_volume / volume, weft_bitset_count(indices))) / box_volume);
    }
    return fraction;
}

static void add_worker_elements(element_counts *sum, const weft_stage *stage, const weft_view *view, int worker,
                                int rank)
{
    weft_interval box[WEFT_MAX_INDICES];
    double count = get_bounding_box(stage, view->indices, worker, box);
    WEFT_FOR_EACH (i, view->indices)
        count *= (double)box[i].count;
    if (count == 0)
        return;
    count *= get_stored_fraction(&stage->problem, view, box);
    sum->total += count;
    sum->owned += count * get_owned_fraction(view, box, rank);
}

static element_counts count_accessed_elements(const weft_stage *stage, const weft_view *view, int first_worker,
                                              const weft_machine *machine)
{
    const weft_work_partition *work_partition = &stage->partition;
    element_counts sum = {0};
    for (int worker = first_worker; worker < weft_min(first_worker + machine->threads, work_partition->workers);
         worker++) {
        const int representative = find_first_equivalent_worker(work_partition, view->indices, worker);
        int first_local_worker = first_worker;
        while (find_first_equivalent_worker(work_partition, view->indices, first_local_worker) != representative)
            first_local_worker++;
        if (first_local_worker == worker)
            add_worker_elements(&sum, stage, view, worker, machine->rank);
    }
    return sum;
}

int64_t weft_count_bytes_in_place(const weft_job *job, int operand, bool spans_ranks, const weft_machine *machine)
{
    const bool is_output = operand == WEFT_OUTPUT;
    const weft_stage *stage = &job->stages[is_output ? job->stage_count - 1 : 0];
    const weft_view *view = &stage->problem.views[operand];
    const weft_layout *layout = view->layout;
    if (weft_layout_is_fully_replicated(layout, machine->ranks) && !(is_output && spans_ranks))
        return 0;
    const element_counts sum =
        count_accessed_elements(stage, view, spans_ranks ? machine->rank * machine->threads : 0, machine);

    /* The output is written to its first replica, and the ranks with other replicas then copy it. */
    const bool has_local_array = weft_layout_has_rank(layout, machine->rank);
    const bool copies_replica =
        is_output && has_local_array && weft_layout_get_replica_offset(layout, machine->rank) > 0;
    const double stored_count = (double)weft_shape_get_unique_size(&layout->shape);
    const double unique_fraction =
        sum.total > stored_count ? stored_count / sum.total : 1; /* threads' boxes may overlap in a group */
    double remote_count = unique_fraction * (sum.total - (has_local_array ? sum.owned : 0));
    if (copies_replica)
        remote_count += (double)layout->local_size;
    return weft_saturating_multiply(llround(fmin(remote_count, (double)(WEFT_SATURATED_SIZE / 2))),
                                    weft_type_get_size(stage->problem.type));
}
