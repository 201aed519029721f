/* A greedy search, one prime factor of the worker count at a time. */
#include "kernel/cost/work_partition.h"

#include "kernel/cost/cost_model.h"

#include <float.h>
#include <math.h>

/* A partial sum is a dense copy of the output, so it has to be small. */
static const double MAX_SPLIT_K_BYTES = 4 << 20;

static int count_labels(const weft_problem *problem, weft_bitset indices)
{
    int count = 0;
    WEFT_FOR_EACH (i, indices)
        count += problem->indices[i].size;
    return count;
}

/* Where a group's part starts, such that all parts hold about as many tuples. */
static int64_t get_part_bound(const weft_problem *problem, weft_index_split split, int part)
{
    int64_t end = 0;
    WEFT_FOR_EACH (i, split.indices)
        end = weft_max(end, weft_range_get_last(problem->indices[i].range) + 1);
    return llround((double)end * pow((double)part / split.part_count, 1.0 / count_labels(problem, split.indices)));
}

/* In box n of a group, the group's n-th index is the first whose value is in the part's range. */
static void restrict_box(const weft_problem *problem, weft_index_split split, int part, int box_index,
                         weft_interval *box)
{
    if (weft_bitset_count(split.indices) == 1) {
        const int i = weft_bitset_find_next(split.indices, 0);
        const int64_t length = weft_index_get_length(&problem->indices[i]);
        weft_interval_clamp(&box[i], weft_get_part_start(length, split.part_count, part),
                            weft_get_part_start(length, split.part_count, part + 1));
        return;
    }
    const int64_t low = get_part_bound(problem, split, part), high = get_part_bound(problem, split, part + 1);
    WEFT_FOR_EACH (i, split.indices) {
        const int64_t start = weft_index_count_below(&problem->indices[i], low);
        const int64_t end = weft_index_count_below(&problem->indices[i], high);
        weft_interval_clamp(&box[i], box_index == 0 ? start : 0, box_index > 0 ? start : end);
        box_index--;
    }
}

int weft_work_partition_count_boxes(const weft_work_partition *partition)
{
    int count = 1;
    for (int c = 0; c < partition->split_count; c++)
        count *= weft_bitset_count(partition->splits[c].indices);
    return count;
}

int weft_work_partition_get_box(const weft_work_partition *partition, const weft_problem *problem, int worker,
                                int box_index, weft_interval *box)
{
    int split_k_index = 0;
    for (int i = 0; i < problem->index_count; i++)
        box[i] = (weft_interval){0, weft_index_get_length(&problem->indices[i])};
    for (int c = partition->split_count - 1; c >= 0; c--) {
        const weft_index_split split = partition->splits[c];
        const int part = worker % split.part_count;
        restrict_box(problem, split, part, box_index % weft_bitset_count(split.indices), box);
        if (split.indices & weft_problem_get_summed(problem))
            split_k_index = split_k_index * split.part_count + part;
        worker /= split.part_count;
        box_index /= weft_bitset_count(split.indices);
    }
    return split_k_index;
}

void weft_work_partition_get_lengths(const weft_work_partition *partition, const weft_problem *problem,
                                     int64_t *lengths)
{
    weft_problem_get_lengths(problem, lengths);
    for (int c = 0; c < partition->split_count; c++)
        if (weft_bitset_count(partition->splits[c].indices) == 1) {
            int64_t *length = &lengths[weft_bitset_find_next(partition->splits[c].indices, 0)];
            *length = weft_ceil_div(*length, partition->splits[c].part_count);
        }
}

static double estimate_worker_cycles(const weft_cost_model *model, const weft_work_partition *partition, int worker)
{
    double cycles = 0;
    for (int box_index = 0; box_index < weft_work_partition_count_boxes(partition); box_index++) {
        weft_interval box[WEFT_MAX_INDICES];
        int64_t lengths[WEFT_MAX_INDICES], min_length = 1;
        weft_work_partition_get_box(partition, model->problem, worker, box_index, box);
        for (int i = 0; i < model->problem->index_count; i++)
            min_length = weft_min(min_length, lengths[i] = box[i].count);
        cycles += min_length > 0 ? weft_estimate_box_cycles(model, lengths) : 0;
    }
    return cycles;
}

static double estimate_partition_cycles(const weft_cost_model *model, const weft_work_partition *partition)
{
    const weft_cost_parameters *costs = model->costs;
    int64_t lengths[WEFT_MAX_INDICES];
    weft_problem_get_lengths(model->problem, lengths);
    double cycles = fmax(estimate_worker_cycles(model, partition, 0),
                         estimate_worker_cycles(model, partition, partition->workers - 1));
    if (partition->split_k_count > 1) {
        const double bytes =
            weft_model_count_elements(model, WEFT_OUTPUT, lengths) * (double)model->kernels->element_size;
        if (bytes * partition->split_k_count / partition->workers > fmin(MAX_SPLIT_K_BYTES, model->workspace_limit / 2))
            return INFINITY;
        cycles += costs->box.barrier + weft_estimate_memory_cycles(model, WEFT_OUTPUT, lengths) *
                                           (partition->split_k_count + 1) / partition->workers;
    }
    return cycles + (partition->workers > 1 ? costs->box.barrier : 0);
}

bool weft_work_partition_fits(const weft_work_partition *partition, const weft_problem *problem)
{
    for (const weft_index_split *split = partition->splits; split < partition->splits + partition->split_count; split++)
        if (split->part_count > weft_index_get_length(&problem->indices[weft_bitset_find_next(split->indices, 0)]))
            return false;
    return true;
}

static void add_split(weft_work_partition *partition, const weft_problem *problem, weft_bitset indices, int part_count)
{
    int c = 0;
    while (c < partition->split_count && partition->splits[c].indices != indices)
        c++;
    if (c == partition->split_count)
        partition->splits[partition->split_count++] = (weft_index_split){indices, 1};
    partition->splits[c].part_count *= part_count;
    partition->workers *= part_count;
    if (indices & weft_problem_get_summed(problem))
        partition->split_k_count *= part_count;
}

static int list_splittable_indices(const weft_problem *problem, bool allows_split_k, weft_bitset *splittable)
{
    const weft_view *output = &problem->views[WEFT_OUTPUT];
    weft_bitset single_indices = output->indices | (allows_split_k ? weft_problem_get_summed(problem) : 0);
    /* The orderings of an element of a nonuniform group have no label value in common. */
    weft_bitset unsplittable = 0;
    WEFT_FOR_EACH (g, output->nonuniform_groups)
        unsplittable |= weft_view_get_group_indices(output, g);
    int count = 0;
    WEFT_FOR_EACH (g, output->projected_groups) {
        const weft_group group = output->layout->shape.groups[g];
        single_indices &= ~weft_view_get_group_indices(output, g);
        WEFT_FOR_EACH_SUBGROUP (subgroup, group) {
            const weft_bitset orbit = weft_group_get_orbit(group, subgroup.first_mode);
            splittable[count] = weft_view_get_indices(output, orbit);
            count += weft_bitset_find_next(orbit, 0) == subgroup.first_mode && splittable[count] &&
                     !(splittable[count] & unsplittable);
        }
    }
    WEFT_FOR_EACH (i, single_indices)
        splittable[count++] = weft_bitset_single(i);
    return count;
}

bool weft_work_partition_add_split(weft_work_partition *partition, const weft_problem *problem, weft_index_split split)
{
    weft_bitset splittable[2 * WEFT_MAX_INDICES];
    for (int c = list_splittable_indices(problem, true, splittable) - 1; c >= 0; c--)
        if (splittable[c] == split.indices) {
            add_split(partition, problem, split.indices, split.part_count);
            return true;
        }
    return false;
}

void weft_work_partition_search(weft_top_k *partitions, const weft_problem *problem, int workers, bool allows_split_k,
                                const weft_processor *processor)
{
    if (workers == 1) {
        weft_top_k_insert(partitions, &WEFT_SINGLE_WORKER, 0);
        return;
    }
    weft_cost_model model;
    weft_cost_model_init(&model, problem, processor);
    weft_bitset splittable[2 * WEFT_MAX_INDICES];
    int factors[WEFT_MAX_PRIME_FACTORS];
    const int splittable_count = list_splittable_indices(problem, allows_split_k, splittable);
    const int factor_count = weft_factorize(workers, factors);
    weft_top_k_insert(partitions, &WEFT_SINGLE_WORKER,
                      fmin(DBL_MAX, estimate_partition_cycles(&model, &WEFT_SINGLE_WORKER)));
    for (int f = 0; f < factor_count; f++) {
        const weft_work_partition best = *(const weft_work_partition *)partitions->items;
        for (int c = 0; c < splittable_count; c++) {
            weft_work_partition candidate = best;
            add_split(&candidate, problem, splittable[c], factors[f]);
            if (weft_work_partition_fits(&candidate, problem))
                weft_top_k_insert(partitions, &candidate, estimate_partition_cycles(&model, &candidate));
        }
    }
}
