/* Counts the entries and lines of each scatter vector, and how often it is needed. */
#include "kernel/cost/pair_cost.h"

#include <math.h>

weft_pair_model weft_make_pair_model(const weft_address_map *address_map, const weft_address_term *term,
                                     const weft_memory_order *order)
{
    const weft_view *view = address_map->view;
    const weft_group group = view->layout->shape.groups[weft_bitset_find_next(term->groups, 0)];
    if (weft_bitset_count(term->groups) > 1 || !weft_group_is_pair(group))
        return (weft_pair_model){0};
    const weft_bitset ordering = weft_pair_get_ordering_modes(group),
                      first = weft_bitset_first_n(group.first_mode + group.bundle_size);
    weft_pair_model pair = {term->indices, .ordering_indices = {weft_view_get_indices(view, ordering & first),
                                                                weft_view_get_indices(view, ordering & ~first)}};
    if (weft_term_has_regions(address_map, term))
        pair.other_indices = term->indices & ~weft_view_get_indices(view, ordering);
    const uint8_t *fastest = order->order;
    while (!weft_bitset_test(term->indices, *fastest))
        fastest++;
    pair.fastest = *fastest;
    return pair;
}

static double count_values(const weft_problem *problem, int i)
{
    return (double)problem->indices[i].range.count;
}

/* The fraction of tiles that intersect the diagonal of the ordering modes. */
static double get_diagonal_fraction(const weft_cost_parameters *costs, const weft_pair_model *pair,
                                    const weft_problem *problem, const int64_t *lengths)
{
    const weft_bitset ordering = pair->ordering_indices[0] | pair->ordering_indices[1];
    if (ordering == 0 || ((pair->ordering_indices[0] & pair->ordering_indices[1]) && weft_bitset_count(ordering) > 1))
        return 1;
    double max_fraction = 0;
    WEFT_FOR_EACH (i, ordering) {
        const double fraction = (double)lengths[i] / (double)weft_index_get_length(&problem->indices[i]);
        max_fraction = fmax(max_fraction, !weft_pair_has_both_orders(pair) ? fraction * count_values(problem, i)
                                          : problem->indices[i].size > 1   ? fraction + 1 / count_values(problem, i)
                                                                           : fraction);
    }
    return fmin(1, costs->scatter.diagonal_ratio * max_fraction);
}

double weft_pair_get_joint_fraction(const weft_cost_parameters *costs, const weft_pair_model *pair,
                                    const weft_problem *problem, const int64_t *lengths)
{
    if (!pair->other_indices)
        return get_diagonal_fraction(costs, pair, problem, lengths);
    return 1 / count_values(problem, weft_bitset_find_next(pair->ordering_indices[0] | pair->ordering_indices[1], 0));
}

static double estimate_vector_cycles(const weft_cost_parameters *costs, double entries, double line_length)
{
    return entries * (costs->scatter.pair_entry + costs->scatter.pair_line / fmin(line_length, entries));
}

double weft_pair_estimate_scatter_cycles(const weft_cost_parameters *costs, const weft_pair_model *pair,
                                         const weft_problem *problem, const int64_t *lengths)
{
    const double diagonal_fraction = get_diagonal_fraction(costs, pair, problem, lengths);
    const double line_length = (double)lengths[pair->fastest];
    const double joint_entries = weft_get_volume(pair->other_indices ? pair->other_indices : pair->indices, lengths);
    const double separate_cycles = weft_bitset_count(pair->other_indices) == 1
                                       ? estimate_vector_cycles(costs, joint_entries, line_length)
                                       : 2 * estimate_vector_cycles(costs, sqrt(joint_entries), line_length);
    if (!pair->other_indices)
        return costs->scatter.pair_region +
               diagonal_fraction * estimate_vector_cycles(costs, joint_entries, line_length) +
               (1 - diagonal_fraction) * separate_cycles;
    const double ordering = weft_get_volume(pair->indices & ~pair->other_indices, lengths);
    return 3 * (costs->scatter.pair_region +
                diagonal_fraction * estimate_vector_cycles(costs, ordering, sqrt(ordering))) +
           (1 + diagonal_fraction) * separate_cycles +
           diagonal_fraction * estimate_vector_cycles(costs, joint_entries, line_length);
}
