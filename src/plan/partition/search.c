/* Maps grids onto the machine, with each operand in turn stationary, and then none. The other grid axes, one
 * for each prime factor, are assigned to indices greedily, and then improved by local search. */
#include "plan/partition/search.h"

#include <math.h>

/* A grid of prime-sized axes, and the index that each is assigned to. */
typedef struct {
    const weft_partition_model *partition_model, *final_model; /* for assigning axes, and for ranking the results */
    weft_partition partition;
    weft_bitset free_axes, free_indices; /* not fixed by the stationary operand */
    int index_of[WEFT_MAX_AXES];         /* of a free axis; with WEFT_NO_INDEX, only its coordinate 0 is active */
    double cycles;
} axis_assignment;

/* Faster axes are the lower digits, so that neighbouring ranks have adjacent ranges. Packed and triangular
 * indices, whose work grows with the value, are distributed cyclically. */
static void build_chains(axis_assignment *assignment)
{
    weft_partition *partition = &assignment->partition;
    WEFT_FOR_EACH (i, assignment->free_indices) {
        const weft_index *index = &partition->problem->indices[i];
        weft_chain *chain = &partition->chains[i];
        *chain = WEFT_UNMAPPED;
        WEFT_FOR_EACH (axis, assignment->free_axes)
            if (assignment->index_of[axis] == i)
                chain->axes[chain->axis_count++] = (uint8_t)axis;
        if (chain->axis_count > 0 && index->size == 1 && !weft_bitset_test(partition->problem->triangular_indices, i))
            chain->block_length =
                weft_ceil_div(index->range.count, weft_chain_get_physical_size(chain, &partition->grid));
    }
}

static double estimate_single_round(axis_assignment *assignment)
{
    build_chains(assignment);
    return weft_partition_estimate_cost(&assignment->partition, assignment->partition_model).cycles;
}

/* Assigns two axes, which may be the same, to these indices if that lowers the cost. */
static bool try_assignment(axis_assignment *assignment, int axis, int index, int other_axis, int other_index)
{
    const int previous_index = assignment->index_of[axis], other_previous_index = assignment->index_of[other_axis];
    assignment->index_of[axis] = index;
    assignment->index_of[other_axis] = other_index;
    const double cycles = estimate_single_round(assignment);
    if (cycles < assignment->cycles) {
        assignment->cycles = cycles;
        return true;
    }
    assignment->index_of[axis] = previous_index;
    assignment->index_of[other_axis] = other_previous_index;
    return false;
}

static bool move_axis(axis_assignment *assignment, int axis)
{
    bool has_improved = false;
    WEFT_FOR_EACH (i, assignment->free_indices)
        has_improved |= i != assignment->index_of[axis] && try_assignment(assignment, axis, i, axis, i);
    return has_improved;
}

static int get_axis_tier(const axis_assignment *assignment, int axis)
{
    const weft_tiers *tiers = &assignment->partition_model->machine.tiers;
    int tier = 0;
    while (tier < tiers->count && tiers->tiers[tier].ranks <= weft_grid_get_stride(&assignment->partition.grid, axis))
        tier++;
    return tier;
}

/* Axes of one size, tier and index are interchangeable, so the slowest represents them all. */
static weft_bitset get_distinct_axes(const axis_assignment *assignment)
{
    const int *sizes = assignment->partition.grid.sizes;
    weft_bitset distinct = assignment->free_axes;
    WEFT_FOR_EACH (axis, assignment->free_axes)
        WEFT_FOR_EACH (faster, distinct & weft_bitset_first_n(axis))
            if (sizes[faster] == sizes[axis] && assignment->index_of[faster] == assignment->index_of[axis] &&
                get_axis_tier(assignment, faster) == get_axis_tier(assignment, axis))
                distinct &= ~weft_bitset_single(faster);
    return distinct;
}

static bool improve_assignment(axis_assignment *assignment)
{
    const int *sizes = assignment->partition.grid.sizes;
    const weft_bitset axes = get_distinct_axes(assignment);
    bool has_improved = false;
    WEFT_FOR_EACH (axis, axes) {
        has_improved |= move_axis(assignment, axis);
        WEFT_FOR_EACH (other_axis, axes & weft_bitset_first_n(axis))
            if (assignment->index_of[axis] != assignment->index_of[other_axis] &&
                (sizes[axis] != sizes[other_axis] ||
                 get_axis_tier(assignment, axis) != get_axis_tier(assignment, other_axis)))
                has_improved |= try_assignment(assignment, axis, assignment->index_of[other_axis], other_axis,
                                               assignment->index_of[axis]);
    }
    return has_improved;
}

static void assign_axes(axis_assignment *assignment)
{
    enum { MAX_PASSES = 4 };
    for (int axis = 0; axis < WEFT_MAX_AXES; axis++)
        assignment->index_of[axis] = WEFT_NO_INDEX;
    assignment->cycles = estimate_single_round(assignment);
    for (int axis = assignment->partition.grid.axis_count - 1; axis >= 0; axis--)
        if (weft_bitset_test(assignment->free_axes, axis))
            move_axis(assignment, axis);
    for (int pass = 0; pass < MAX_PASSES && improve_assignment(assignment); pass++)
        continue;
    build_chains(assignment);
}

/* Appends an axis for each prime factor, first those that fill the innermost tier. Returns them. */
static weft_bitset append_axes(axis_assignment *assignment, int size)
{
    const weft_tiers *tiers = &assignment->partition_model->machine.tiers;
    weft_grid *grid = &assignment->partition.grid;
    const int first = grid->axis_count;
    for (int t = 0; t <= tiers->count; t++) {
        const int grid_size = weft_grid_get_size(grid),
                  group = t < tiers->count ? tiers->tiers[t].ranks : grid_size * size;
        const int tier_factor = group % grid_size == 0 ? (int)weft_gcd(size, group / grid_size) : 1;
        int factors[WEFT_MAX_PRIME_FACTORS];
        for (int f = weft_factorize(tier_factor, factors) - 1; f >= 0; f--)
            grid->sizes[grid->axis_count++] = factors[f];
        size /= tier_factor;
    }
    const weft_bitset added = weft_bitset_first_n(grid->axis_count) & ~weft_bitset_first_n(first);
    assignment->free_axes |= added;
    return added;
}

/* Adopts the operand's grid, and those of its chains that indices can align with. */
static void align_with_operand(axis_assignment *assignment, const weft_view *view)
{
    const weft_layout *layout = view->layout;
    weft_bitset primes[WEFT_MAX_AXES] = {0};
    for (int axis = 0; axis < layout->grid.axis_count; axis++)
        primes[axis] = append_axes(assignment, layout->grid.sizes[axis]);
    for (int mode = 0; mode < layout->shape.order; mode++) {
        const weft_chain *stored = &layout->chains[mode];
        if (stored->axis_count == 0 || !weft_view_can_align(assignment->partition.problem, view, mode) ||
            !weft_bitset_test(assignment->free_indices, view->index_of[mode]) ||
            (stored->block_length > 1 &&
             weft_bitset_test(assignment->partition.problem->triangular_indices, view->index_of[mode])))
            continue;
        weft_chain *chain = &assignment->partition.chains[view->index_of[mode]];
        chain->block_length = stored->block_length;
        for (int link = 0; link < stored->axis_count; link++) {
            assignment->free_axes &= ~primes[stored->axes[link]];
            WEFT_FOR_EACH (axis, primes[stored->axes[link]])
                chain->axes[chain->axis_count++] = (uint8_t)axis;
        }
        assignment->free_indices &= ~weft_bitset_single(view->index_of[mode]);
    }
}

/* The view may be NULL. */
static void try_grid(axis_assignment assignment, const weft_view *stationary, int ranks, weft_candidate_list *list)
{
    if (stationary)
        align_with_operand(&assignment, stationary);
    append_axes(&assignment, ranks / weft_grid_get_size(&assignment.partition.grid));
    assign_axes(&assignment);
    weft_partition_add_blockings(&assignment.partition, assignment.final_model, list);
}

/* The largest count up to `ranks` with no prime factor above MAX_AXIS_SIZE. */
static int get_smooth_rank_count(int ranks)
{
    enum { MAX_AXIS_SIZE = 7 };
    int factors[WEFT_MAX_PRIME_FACTORS];
    while (weft_factorize(ranks, factors) > 0 && factors[0] > MAX_AXIS_SIZE)
        ranks--;
    return ranks;
}

static void try_grids(const weft_partition_model *partition_model, const weft_partition_model *final_model,
                      weft_candidate_list *list)
{
    enum { MAX_SMALLER_GRIDS = 3, RANKS_PER_IDLE_RANK = 10 };
    const weft_problem *problem = partition_model->model.problem;
    const int ranks = partition_model->machine.ranks;
    axis_assignment initial = {partition_model, final_model, .free_indices = weft_bitset_first_n(problem->index_count)};
    weft_partition_init(&initial.partition, problem, ranks);
    WEFT_FOR_EACH (operand, weft_problem_get_operands(problem))
        if (!weft_layout_is_fully_replicated(problem->views[operand].layout, ranks))
            try_grid(initial, &problem->views[operand], ranks, list);
    try_grid(initial, NULL, ranks, list);
    if (get_smooth_rank_count(ranks) < ranks)
        try_grid(initial, NULL, get_smooth_rank_count(ranks), list);
    /* If the best candidate has a traffic penalty, slightly fewer ranks may factor into a better grid. */
    for (int attempt = 0, rank_count = get_smooth_rank_count(ranks);
         attempt < MAX_SMALLER_GRIDS && ranks >= RANKS_PER_IDLE_RANK && list->candidates[0].cost.traffic_penalty > 0;
         attempt++) {
        rank_count = get_smooth_rank_count(rank_count - 1);
        if (ranks - rank_count <= ranks / RANKS_PER_IDLE_RANK)
            try_grid(initial, NULL, rank_count, list);
    }
}

/* The plan that ignores the topology comes first, and no other may send more between nodes. */
static void try_grids_on_nodes(weft_partition_model *coarse, const weft_machine *machine, weft_candidate_list *list)
{
    weft_candidate flat_candidate;
    coarse->machine.tiers = weft_make_flat_tiers(&machine->processor.costs->rates);
    try_grids(coarse, coarse, &(weft_candidate_list){&flat_candidate, .capacity = 1, INFINITY});
    coarse->machine.tiers = machine->tiers;

    weft_partition_model fine;
    weft_partition_model_init(&fine, coarse->model.problem, machine, WEFT_FINE_SAMPLE);
    weft_partition_add_candidate(&flat_candidate.partition, &fine, list);
    list->max_internode_bytes = list->candidates[0].cost.internode_bytes;
    try_grids(coarse, &fine, list);
}

void weft_partition_search(const weft_problem *problem, const bool *receivers, const weft_machine *machine,
                           weft_candidate_list *list)
{
    weft_partition_model coarse;
    weft_partition_model_init(&coarse, problem, machine, WEFT_COARSE_SAMPLE);
    list->count = 0;
    list->max_internode_bytes = INFINITY;
    if (receivers) {
        weft_partition partition;
        weft_partition_init(&partition, problem, machine->ranks);
        partition.receivers = receivers;
        coarse.penalty_free_bytes = INFINITY;
        weft_partition_add_blockings(&partition, &coarse, list);
    } else if (machine->tiers.has_network) {
        try_grids_on_nodes(&coarse, machine, list);
    } else {
        try_grids(&coarse, &coarse, list);
    }
}
