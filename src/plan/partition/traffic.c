/* Sample points show how much of an operand is owned outside its worker's group, at each tier. */
#include "plan/partition/traffic.h"

#include <limits.h>
#include <math.h>

/* Whether the second chain sends one step along each link of the first to the same rank. */
static bool has_same_rank_steps(const weft_chain *first, const weft_grid *grid, const weft_chain *second,
                                const weft_grid *other_grid)
{
    for (int link = 0, residue = 1; link < first->axis_count; residue *= grid->sizes[first->axes[link++]])
        if (weft_chain_get_rank(first, grid, residue) != weft_chain_get_rank(second, other_grid, residue))
            return false;
    return true;
}

/* Whether two chains give every rank the same indices. */
static bool is_same_distribution(const weft_chain *a, const weft_grid *a_grid, const weft_chain *b,
                                 const weft_grid *b_grid)
{
    return a->block_length == b->block_length &&
           weft_chain_get_physical_size(a, a_grid) == weft_chain_get_physical_size(b, b_grid) &&
           has_same_rank_steps(a, a_grid, b, b_grid) && has_same_rank_steps(b, b_grid, a, a_grid);
}

static bool is_mode_aligned(const weft_partition *partition, const weft_view *view, int mode)
{
    const weft_layout *layout = view->layout;
    return layout->chains[mode].axis_count == 0 ||
           (weft_view_can_align(partition->problem, view, mode) &&
            is_same_distribution(&layout->chains[mode], &layout->grid, &partition->chains[view->index_of[mode]],
                                 &partition->grid));
}

bool weft_is_stationary(const weft_partition *partition, int operand)
{
    const weft_view *view = &partition->problem->views[operand];
    if (weft_layout_is_fully_replicated(view->layout, partition->ranks))
        return true;
    if (partition->receivers)
        return false;
    for (int mode = 0; mode < view->layout->shape.order; mode++)
        if (!is_mode_aligned(partition, view, mode))
            return false;
    if (operand == WEFT_OUTPUT && weft_layout_count_replicas(view->layout) > 1)
        return false;
    return weft_layout_has_rank(view->layout, weft_partition_get_active_ranks(partition).last);
}

/* The mean number of working ranks in a group of consecutive ones that differ only in these indices. A run
 * of neighbouring axes is divided among as many groups as its span touches. */
static double count_active_ranks(const weft_partition *partition, weft_bitset indices, int group_size)
{
    const weft_grid *grid = &partition->grid;
    weft_bitset axes = 0;
    WEFT_FOR_EACH (i, indices)
        axes |= weft_chain_get_axes(&partition->chains[i]);
    double workers = 1;
    for (int axis = 0, span = 1, run = 1; axis < grid->axis_count; axis++) {
        span *= grid->sizes[axis];
        run = weft_bitset_test(axes, axis) ? run * grid->sizes[axis] : 1;
        if (run > 1 && !weft_bitset_test(axes, axis + 1))
            workers *= fmax(1, run / (1 + (double)(span - weft_gcd(span, group_size)) / group_size));
    }
    return workers;
}

/* An input is read from the worker's replica. The output is written to all, so any is valid. */
static void find_source_ranks(const weft_sample *sample, const weft_layout *layout, int operand, const int *workers,
                              int *source_ranks)
{
    const bool has_replicas = weft_layout_count_replicas(layout) > 1;
    for (int point = 0; point < sample->count; point++) {
        source_ranks[point] = sample->owners[operand][point];
        if (has_replicas)
            source_ranks[point] += weft_layout_get_replica_offset(
                layout, operand == WEFT_OUTPUT ? (int)(weft_mix_bits((uint64_t)point) % INT_MAX) : workers[point]);
    }
}

/* The fraction of the points whose source is outside the worker's group of group_size ranks. */
static double get_remote_fraction(int count, const int *group_starts, const int *source_ranks, int group_size)
{
    int remote_count = 0;
    for (int point = 0; point < count; point++)
        remote_count += (unsigned)(source_ranks[point] - group_starts[point]) >= (unsigned)group_size;
    return (double)remote_count / count;
}

static weft_operand_traffic make_operand_traffic(const weft_partition *partition, int operand, const weft_tiers *tiers)
{
    const weft_view *view = &partition->problem->views[operand];
    const weft_bitset others = weft_bitset_first_n(partition->problem->index_count) & ~view->indices;
    weft_operand_traffic operand_traffic = {
        .node_workers = count_active_ranks(partition, others, tiers->ranks_per_node),
        .sharing_rank_count = count_active_ranks(partition, others, weft_grid_get_size(&partition->grid))};
    for (int mode = 0; mode < view->layout->shape.order; mode++)
        if (!is_mode_aligned(partition, view, mode))
            operand_traffic.misaligned_modes |= weft_bitset_single(mode);
    return operand_traffic;
}

/* Inputs are broadcast, and partial sums are reduced within their node unless the output has replicas. */
static bool is_sent_once_per_node(const weft_problem *problem, int operand)
{
    return operand != WEFT_OUTPUT || weft_layout_count_replicas(problem->views[operand].layout) == 1;
}

/* Tiers come from the inside out. */
static void add_tier_cost(weft_operand_traffic *operand_traffic, const weft_partition *partition, int operand,
                          const weft_tiers *tiers, const weft_tier *tier, double remote_fraction)
{
    const weft_bitset all_indices = weft_bitset_first_n(partition->problem->index_count);
    const double entering_fraction =
        is_sent_once_per_node(partition->problem, operand) && tier->ranks >= tiers->ranks_per_node
            ? remote_fraction / operand_traffic->node_workers
            : remote_fraction;
    operand_traffic->byte_cycles +=
        entering_fraction * tier->byte_cycles * count_active_ranks(partition, all_indices, tier->ranks);
    operand_traffic->message_cycles += remote_fraction * tier->message_cycles;
    if (tier->ranks == 1)
        operand_traffic->remote_fraction = remote_fraction;
    if (tier->ranks == tiers->ranks_per_node)
        operand_traffic->internode_fraction = entering_fraction;
}

static void estimate_operand_traffic(weft_traffic *traffic, const weft_partition *partition, const weft_sample *sample,
                                     const weft_tiers *tiers)
{
    int workers[WEFT_FINE_SAMPLE], group_starts[WEFT_FINE_SAMPLE] = {0};
    int source_ranks[WEFT_OPERANDS][WEFT_FINE_SAMPLE] = {0};
    weft_sample_assign_workers(sample, partition, workers);
    WEFT_FOR_EACH (operand, traffic->moved_operands) {
        traffic->operands[operand] = make_operand_traffic(partition, operand, tiers);
        find_source_ranks(sample, partition->problem->views[operand].layout, operand, workers, source_ranks[operand]);
    }
    for (const weft_tier *tier = tiers->tiers; tier < tiers->tiers + tiers->count; tier++) {
        for (int point = 0; point < sample->count; point++)
            group_starts[point] = workers[point] - (tier->ranks > 1 ? workers[point] % tier->ranks : 0);
        WEFT_FOR_EACH (operand, traffic->moved_operands)
            add_tier_cost(&traffic->operands[operand], partition, operand, tiers, tier,
                          get_remote_fraction(sample->count, group_starts, source_ranks[operand], tier->ranks));
    }
}

static int64_t get_max_local_length(const weft_partition *partition, int i)
{
    const weft_chain *chain = &partition->chains[i];
    weft_index index = partition->problem->indices[i];
    /* For a packed index, the rank with its last value has the most tuples. */
    const int64_t residue =
        index.size > 1 ? (index.range.count - 1) % weft_chain_get_physical_size(chain, &partition->grid) : 0;
    index.range = weft_partition_get_range(partition, i, weft_chain_get_rank(chain, &partition->grid, (int)residue));
    return weft_index_get_length(&index);
}

void weft_traffic_estimate(weft_traffic *traffic, const weft_partition *partition, const weft_sample *sample,
                           const weft_tiers *tiers)
{
    for (int i = 0; i < partition->problem->index_count; i++)
        traffic->local_lengths[i] = get_max_local_length(partition, i);
    traffic->moved_operands = 0;
    WEFT_FOR_EACH (operand, weft_problem_get_operands(partition->problem))
        if (!weft_is_stationary(partition, operand))
            traffic->moved_operands |= weft_bitset_single(operand);
    estimate_operand_traffic(traffic, partition, sample, tiers);
}
