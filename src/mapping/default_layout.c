/* Greedily assigns the prime factors of the rank count to modes. */
#include "mapping/default_layout.h"

#include <math.h>

/* A candidate replaces the best one only if its cost is below this fraction of the best cost. */
static const double IMPROVEMENT_RATIO = 0.97;

enum { MAX_SMALL_FACTOR = 7, RANKS_PER_IDLE_RANK = 10 };

bool weft_layout_replicate(weft_layout *layout, const weft_shape *shape, int ranks)
{
    weft_layout_init(layout, shape);
    layout->grid = (weft_grid){.axis_count = 1, .sizes = {ranks}};
    return weft_layout_normalize(layout);
}

/* Nonsymmetric modes are block-distributed. Axes are in mode order, so that the concatenated local arrays are
 * a plain dense array whenever only the last mode is split. */
static bool build_layout(weft_layout *layout, const weft_shape *shape, const int *part_counts)
{
    weft_layout_init(layout, shape);
    for (int g = 0; g < shape->group_count; g++) {
        const weft_group group = shape->groups[g];
        for (int mode = group.first_mode; mode < group.first_mode + group.size; mode++) {
            if (part_counts[mode] == 1)
                continue;
            weft_chain_append_axis(&layout->chains[mode], &layout->grid, part_counts[mode]);
            if (group.size == 1)
                layout->chains[mode].block_length = weft_ceil_div(shape->extents[mode], part_counts[mode]);
        }
    }
    return weft_layout_normalize(layout);
}

/* The number of elements that are contiguous both in a local array and in the tensor. */
static double get_run_length(const weft_layout *layout)
{
    for (int mode = 0; mode < layout->shape.order; mode++) {
        const weft_chain *chain = &layout->chains[mode];
        const weft_group group = weft_layout_get_group(layout, mode);
        const bool is_outer_mode = weft_group_get_subgroup(group, mode).first_mode < mode ||
                                   (weft_group_is_pair(group) && mode == weft_group_get_last_mode(group));
        const int64_t half_row = is_outer_mode ? layout->shape.extents[mode] / 2 : 0;
        if (chain->axis_count > 0)
            return (double)layout->subgroup_strides[mode] * (double)weft_max(chain->block_length, half_row);
    }
    return (double)layout->local_size;
}

/* The local size, with a small penalty for short runs. */
static double estimate_layout_cost(const weft_layout *layout)
{
    const double elements_lost_per_run = 2;
    return (double)layout->local_size * (1 + elements_lost_per_run / (get_run_length(layout) + 1));
}

/* The mode to split into `factor` times as many parts, or -1 if that would enlarge the local arrays: a group
 * pads its other modes to the same phase, which can cost more than the split saves. */
static int select_mode_to_split(weft_layout *scratch, const weft_shape *shape, int *part_counts, int factor)
{
    build_layout(scratch, shape, part_counts);
    const int64_t unsplit_size = scratch->local_size;
    int best_mode = -1;
    double best_cost = 0;
    /* Splitting a later mode keeps more of the tensor contiguous, so ties favor it. */
    for (int mode = shape->order - 1; mode >= 0; mode--) {
        part_counts[mode] *= factor;
        if (build_layout(scratch, shape, part_counts) && scratch->local_size <= unsplit_size &&
            (best_mode < 0 || estimate_layout_cost(scratch) < IMPROVEMENT_RATIO * best_cost)) {
            best_mode = mode;
            best_cost = estimate_layout_cost(scratch);
        }
        part_counts[mode] /= factor;
    }
    return best_mode;
}

/* A prime p that fits no mode is replaced by p - 1, and some ranks stay idle. */
static void split_modes(weft_layout *scratch, const weft_shape *shape, int *part_counts, int rank_count)
{
    int factors[WEFT_MAX_PRIME_FACTORS];
    const int factor_count = weft_factorize(rank_count, factors);
    for (int f = 0; f < factor_count; f++) {
        const int mode = select_mode_to_split(scratch, shape, part_counts, factors[f]);
        if (mode >= 0)
            part_counts[mode] *= factors[f];
        else
            split_modes(scratch, shape, part_counts, factors[f] - 1);
    }
}

static bool distribute_over_ranks(weft_layout *layout, const weft_shape *shape, int ranks)
{
    int part_counts[WEFT_MAX_ORDER];
    for (int mode = 0; mode < WEFT_MAX_ORDER; mode++)
        part_counts[mode] = 1;
    split_modes(layout, shape, part_counts, ranks);
    return build_layout(layout, shape, part_counts);
}

static bool has_only_small_factors(int number)
{
    for (int factor = 2; factor <= MAX_SMALL_FACTOR; factor++)
        while (number % factor == 0)
            number /= factor;
    return number == 1;
}

/* Small factors fit the modes better, which can be worth more than the few ranks that they leave idle. */
bool weft_layout_distribute(weft_layout *layout, const weft_shape *shape, int ranks)
{
    if (!distribute_over_ranks(layout, shape, ranks))
        return false;
    const double element_count = (double)weft_shape_get_unique_size(shape);
    for (int rank_count = ranks - 1; rank_count >= ranks - ranks / RANKS_PER_IDLE_RANK; rank_count--) {
        const double size_threshold = IMPROVEMENT_RATIO * (double)layout->local_size;
        if (ceil(element_count / rank_count) >= size_threshold)
            break;
        weft_layout candidate;
        if (has_only_small_factors(rank_count) && distribute_over_ranks(&candidate, shape, rank_count) &&
            (double)candidate.local_size < size_threshold &&
            estimate_layout_cost(&candidate) < estimate_layout_cost(layout))
            *layout = candidate;
    }
    return true;
}
