/* Panel blocking: divides each rank's part of a partition into rounds. */
#include "plan/partition/panel_blocking.h"

#include <math.h>

/* Panels are double-buffered and staged at both ends, so they take several times their size. */
static const double BUFFERS_PER_PANEL = 6;
static const double DEFAULT_PANEL_BYTES = 7 << 20, PANEL_FRACTION_OF_LOCAL = 1.0 / 20;
static const double MAX_ROUNDS = 1 << 20;

/* Holding more than a few panels saves messages only from a grid of 2x2x2 on. */
enum { MIN_RANKS_TO_REPLICATE = 8 };
static const double SIGNIFICANT_RATIO = 1.05, MAX_SHRINK_RATIO = 0.9;

typedef struct {
    const weft_partition_model *partition_model;
    const weft_traffic *traffic;
} blocking_search;

/* After innermost_indices, the indices whose increment moves the least data vary fastest. */
static void order_rounds(const blocking_search *search, weft_bitset innermost_indices, weft_partition *partition)
{
    const weft_problem *problem = partition->problem;
    int64_t lengths[WEFT_MAX_INDICES];
    double moved_elements[WEFT_MAX_INDICES] = {0};
    weft_problem_get_lengths(problem, lengths);
    WEFT_FOR_EACH (operand, search->traffic->moved_operands)
        WEFT_FOR_EACH (i, problem->views[operand].indices & ~innermost_indices)
            moved_elements[i] += weft_model_count_elements(&search->partition_model->model, operand, lengths);
    for (int i = 0; i < problem->index_count; i++) {
        int position = i;
        for (; position > 0 && moved_elements[partition->round_order[position - 1]] > moved_elements[i]; position--)
            partition->round_order[position] = partition->round_order[position - 1];
        partition->round_order[position] = (uint8_t)i;
    }
}

/* If panels are aligned with the owners' blocks, each has one owner, and is used in place or sent as one message. */
static void align_with_owners(weft_partition *partition, int operand, bool is_aligned)
{
    const weft_view *view = &partition->problem->views[operand];
    const weft_layout *layout = view->layout;
    for (int mode = 0; mode < layout->shape.order; mode++) {
        const int i = (int)view->index_of[mode];
        if (i == WEFT_NO_INDEX || !weft_view_covers_mode(view, mode) ||
            !weft_layout_is_block_distributed(layout, mode) || partition->chains[i].axis_count > 0)
            continue;
        const int64_t block_length = layout->chains[mode].block_length;
        const int64_t block_count = is_aligned ? weft_ceil_div(layout->shape.extents[mode], block_length) : 1;
        partition->blockings[i] = (weft_panel_blocking){block_count, block_length, 1, layout, mode};
    }
}

/* Ranks of a node that move the same panels must do so in the same rounds, or each would move its own. */
static int count_lockstep_ranks(const blocking_search *search, const weft_partition *partition)
{
    const int ranks_per_node = search->partition_model->machine.tiers.ranks_per_node;
    WEFT_FOR_EACH (operand, search->traffic->moved_operands)
        if (ranks_per_node < partition->ranks &&
            (partition->receivers || search->traffic->operands[operand].node_workers > 1))
            return ranks_per_node;
    return 1;
}

/* Splits the index with the lowest cost per panel byte saved that moves at most max_moved_bytes. Returns
 * false if there is none. */
static bool split_best_index(const blocking_search *search, weft_candidate *candidate, double factor,
                             double max_moved_bytes)
{
    weft_partition *partition = &candidate->partition;
    const weft_cost initial_cost = candidate->cost;
    int best_index = WEFT_NO_INDEX;
    int64_t best_part_count = 0;
    double min_cost = INFINITY;
    for (int i = 0; i < partition->problem->index_count; i++) {
        weft_panel_blocking *blocking = &partition->blockings[i];
        const int64_t part_count = blocking->part_count,
                      max_part_count =
                          weft_ceil_div(weft_partition_get_range(partition, i, 0).count, blocking->block_count);
        blocking->part_count =
            weft_max(part_count, weft_min(max_part_count, (int64_t)ceil((double)part_count * factor)));
        const weft_cost cost = weft_partition_compute_cost(partition, search->traffic, search->partition_model);
        const double cost_per_byte =
            (cost.cycles - initial_cost.cycles) / (initial_cost.panel_bytes - cost.panel_bytes);
        if (cost.panel_bytes < initial_cost.panel_bytes && cost.moved_bytes <= max_moved_bytes &&
            cost_per_byte < min_cost) {
            min_cost = cost_per_byte;
            candidate->cost = cost;
            best_index = i;
            best_part_count = blocking->part_count;
        }
        blocking->part_count = part_count;
    }
    if (best_index != WEFT_NO_INDEX)
        partition->blockings[best_index].part_count = best_part_count;
    return best_index != WEFT_NO_INDEX;
}

/* Splits panels while they exceed `limit`, or while smaller ones are cheaper. */
static void split_panels(const blocking_search *search, weft_candidate *candidate, double limit, double max_moved_bytes)
{
    while ((double)weft_partition_get_boxes(&candidate->partition).rounds < MAX_ROUNDS) {
        const double excess = candidate->cost.panel_bytes / limit;
        weft_candidate smaller = *candidate;
        if (!split_best_index(search, &smaller, excess > 1 && excess < 2 ? excess : 2, max_moved_bytes) ||
            (excess <= 1 && smaller.cost.cycles >= candidate->cost.cycles))
            return;
        const bool saves_little =
            isfinite(max_moved_bytes) && smaller.cost.panel_bytes > MAX_SHRINK_RATIO * candidate->cost.panel_bytes;
        if (saves_little)
            return;
        *candidate = smaller;
    }
}

static double get_default_panel_limit(const weft_partition *partition)
{
    const weft_problem *problem = partition->problem;
    double elements = 0;
    WEFT_FOR_EACH (operand, partition->receivers ? 0 : weft_problem_get_operands(problem))
        elements += (double)problem->views[operand].layout->local_size;
    return DEFAULT_PANEL_BYTES + PANEL_FRACTION_OF_LOCAL * elements * (double)weft_type_get_size(problem->type);
}

static void fit_panels(const blocking_search *search, weft_candidate *candidate)
{
    const weft_machine *machine = &search->partition_model->machine;
    const double max_bytes = (double)machine->workspace_limit / BUFFERS_PER_PANEL;
    const double default_bytes =
        fmin(max_bytes,
             machine->panel_size > 0 ? (double)machine->panel_size : get_default_panel_limit(&candidate->partition));
    candidate->cost = weft_partition_compute_cost(&candidate->partition, search->traffic, search->partition_model);
    if (machine->panel_size > 0 || machine->ranks < MIN_RANKS_TO_REPLICATE) {
        split_panels(search, candidate, default_bytes, INFINITY);
        return;
    }
    /* As in 2.5D algorithms, one operand may be kept in full while the others move in panels. */
    weft_candidate replicating_candidate = *candidate;
    split_panels(search, &replicating_candidate, fmax(default_bytes, candidate->cost.panel_bytes / 2),
                 candidate->cost.moved_bytes * SIGNIFICANT_RATIO);
    split_panels(search, candidate, default_bytes, INFINITY);
    split_panels(search, &replicating_candidate, max_bytes, INFINITY);
    if (replicating_candidate.cost.moved_bytes * SIGNIFICANT_RATIO < candidate->cost.moved_bytes ||
        replicating_candidate.cost.cycles *
                (replicating_candidate.cost.panel_bytes > 2 * default_bytes ? SIGNIFICANT_RATIO : 1) <
            candidate->cost.cycles)
        *candidate = replicating_candidate;
}

static void insert_candidate(weft_candidate_list *list, const weft_candidate *candidate)
{
    int position = list->count;
    while (position > 0 && list->candidates[position - 1].cost.cycles > candidate->cost.cycles)
        position--;
    const bool is_duplicate = position > 0 && list->candidates[position - 1].cost.cycles == candidate->cost.cycles;
    if (is_duplicate || position == list->capacity || candidate->cost.internode_bytes > list->max_internode_bytes)
        return;
    list->count += list->count < list->capacity;
    for (int slot = list->count - 1; slot > position; slot--)
        list->candidates[slot] = list->candidates[slot - 1];
    list->candidates[position] = *candidate;
}

void weft_partition_add_candidate(const weft_partition *partition, const weft_partition_model *partition_model,
                                  weft_candidate_list *list)
{
    weft_traffic traffic;
    weft_traffic_estimate(&traffic, partition, &partition_model->sample, &partition_model->machine.tiers);
    weft_candidate candidate = {*partition, weft_partition_compute_cost(partition, &traffic, partition_model)};
    candidate.partition.lockstep_ranks = count_lockstep_ranks(&(blocking_search){partition_model, &traffic}, partition);
    insert_candidate(list, &candidate);
}

static void try_round_order(const blocking_search *search, weft_partition partition, weft_bitset innermost_indices,
                            weft_candidate_list *list)
{
    const weft_bitset moved_operands = search->traffic->moved_operands;
    order_rounds(search, innermost_indices, &partition);
    partition.lockstep_ranks = count_lockstep_ranks(search, &partition);
    for (weft_bitset aligned = 0; aligned <= moved_operands; aligned++) {
        if (aligned & ~moved_operands)
            continue;
        weft_candidate candidate = {.partition = partition};
        WEFT_FOR_EACH (operand, moved_operands)
            align_with_owners(&candidate.partition, operand, weft_bitset_test(aligned, operand));
        fit_panels(search, &candidate);
        insert_candidate(list, &candidate);
    }
}

void weft_partition_add_blockings(const weft_partition *partition, const weft_partition_model *partition_model,
                                  weft_candidate_list *list)
{
    weft_traffic traffic;
    weft_traffic_estimate(&traffic, partition, &partition_model->sample, &partition_model->machine.tiers);
    const blocking_search search = {partition_model, &traffic};
    try_round_order(&search, *partition, 0, list);
    /* With the summed indices innermost, the output is sent once, however small its panels are. */
    if (weft_bitset_count(traffic.moved_operands) == WEFT_OPERANDS && partition->ranks >= MIN_RANKS_TO_REPLICATE)
        try_round_order(&search, *partition, weft_problem_get_summed(partition->problem), list);
}
