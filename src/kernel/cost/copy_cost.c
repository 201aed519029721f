/* Predicts how a tile is copied: by lines, by register transposes, or through a joint scatter vector. */
#include "kernel/cost/copy_cost.h"

#include "kernel/address/address_map.h"

#include <math.h>

static double get_lane_utilization(double run, double lanes)
{
    return run / (ceil(run / lanes) * lanes);
}

static int find_fastest_index(const weft_memory_order *order, const int64_t *lengths)
{
    for (int position = 0; position < order->count; position++)
        if (lengths[order->order[position]] > 1)
            return order->order[position];
    return WEFT_NO_INDEX;
}

/* The fraction of tiles that intersect a diagonal of a split group, and so need one scatter vector over all
 * its indices. */
static double get_joint_fraction(const weft_cost_model *model, weft_bitset indices, const int64_t *lengths)
{
    double separate_count = 0, fraction = 0;
    WEFT_FOR_EACH (i, indices) {
        if (model->problem->indices[i].size > 1)
            return 1;
        separate_count += (double)lengths[i];
        WEFT_FOR_EACH (j, indices & weft_bitset_first_n(i))
            fraction +=
                (double)(lengths[i] + lengths[j] - weft_gcd(lengths[i], lengths[j])) / (double)model->lengths[i];
    }
    return weft_get_volume(indices, lengths) >= WEFT_MIN_SEPARATION_GAIN * separate_count ? fmin(1, fraction) : 1;
}

double weft_estimate_scatter_cycles(const weft_cost_model *model, weft_bitset indices, const int64_t *lengths)
{
    const weft_cost_parameters *costs = model->costs;
    const double joint_fraction = weft_bitset_count(indices) > 1 ? get_joint_fraction(model, indices, lengths) : 1;
    const double entries = weft_get_volume(indices, lengths);
    return costs->scatter.setup +
           joint_fraction * entries *
               (costs->scatter.entry + costs->scatter.line / (double)lengths[weft_bitset_find_next(indices, 0)]);
}

weft_bitset weft_get_subtiled_indices(const weft_cost_model *model, int operand, const int64_t *lengths)
{
    const weft_operand_model *operand_model = &model->operands[operand];
    if (weft_bitset_count(operand_model->split_indices) != 2 || operand_model->pair.indices ||
        operand_model->fits_cache ||
        weft_get_volume(operand_model->split_indices, lengths) <= 1.5 * WEFT_SUBTILE_LENGTH * WEFT_SUBTILE_LENGTH)
        return 0;
    if (model->kernels->lanes < 4) /* register transposes that small are no faster than scalar copies */
        return 0;
    WEFT_FOR_EACH (i, operand_model->split_indices)
        if (model->problem->indices[i].size > 1)
            return 0;
    return operand_model->split_indices;
}

/* With a joint scatter vector, half of the elements are copied singly, and all lines share each entry. */
static double estimate_split_group_cycles(const weft_cost_model *model, int operand, const int64_t *tile)
{
    const weft_cost_parameters *costs = model->costs;
    int64_t lengths[WEFT_MAX_INDICES];
    weft_get_subtile_lengths(weft_get_subtiled_indices(model, operand, tile), model->problem->index_count, tile,
                             lengths);
    const weft_bitset indices = model->operands[operand].split_indices;
    const double lanes = (double)model->kernels->lanes;
    const double lines = weft_model_count_elements(model, operand, lengths) / weft_get_volume(indices, lengths);
    const weft_pair_model *pair = &model->operands[operand].pair;
    const double joint_fraction = indices & pair->indices
                                      ? weft_pair_get_joint_fraction(model->costs, pair, model->problem, lengths)
                                      : get_joint_fraction(model, indices, lengths);
    double utilization = 1;
    WEFT_FOR_EACH (i, indices)
        utilization *= get_lane_utilization((double)lengths[i], lanes);
    return joint_fraction * (costs->copy.scattered_element + costs->copy.entry_load / fmin(lines, 16)) +
           (1 - joint_fraction) * costs->copy.scattered_vector / lanes / utilization;
}

static bool has_index(const weft_memory_order *order, int i)
{
    for (int position = 0; position < order->count; position++)
        if (order->order[position] == i)
            return true;
    return false;
}

double weft_get_common_run_length(const weft_memory_order *first, const weft_memory_order *other,
                                  const int64_t *lengths)
{
    int64_t run = 1;
    for (int position = 0; position < first->count; position++) {
        const int i = first->order[position];
        if (lengths[i] > 1 && (first->strides[i] != run || !has_index(other, i) || other->strides[i] != run))
            break;
        run *= lengths[i];
    }
    return (double)run;
}

/* A run on one side of a transpose ends at the other side's fastest index, excluded_index. */
static double get_transpose_run_length(const weft_memory_order *order, const int64_t *lengths, int excluded_index)
{
    int64_t run = 1;
    for (int position = 0; position < order->count; position++) {
        const int i = order->order[position];
        if (lengths[i] > 1 && (i == excluded_index || order->strides[i] != run || run >= WEFT_MIN_VECTOR_LOOP))
            break;
        run *= run == 1 ? lengths[i] : weft_get_fused_count(run, lengths[i]);
    }
    return (double)run;
}

static double estimate_line_cycles(const weft_cost_parameters *costs, double run, double lanes)
{
    return fmin(costs->copy.vector / lanes / get_lane_utilization(run, lanes) + costs->copy.line / run,
                costs->copy.element);
}

double weft_estimate_copy_cycles(const weft_cost_model *model, int operand, const int64_t *lengths,
                                 const weft_memory_order *other)
{
    const weft_cost_parameters *costs = model->costs;
    const weft_memory_order *order = &model->operands[operand].order;
    const double lanes = (double)model->kernels->lanes;
    const int fastest = find_fastest_index(order, lengths), other_fastest = find_fastest_index(other, lengths);
    if (model->operands[operand].split_indices)
        return estimate_split_group_cycles(model, operand, lengths);
    if (fastest == WEFT_NO_INDEX)
        return costs->copy.element;
    if (fastest == other_fastest)
        return estimate_line_cycles(model->costs, weft_get_common_run_length(order, other, lengths), lanes);
    if (!has_index(other, fastest) && lengths[fastest] >= WEFT_MIN_VECTOR_LOOP)
        return estimate_line_cycles(model->costs, (double)lengths[fastest], lanes);
    if (other_fastest != WEFT_NO_INDEX && !has_index(order, other_fastest) &&
        lengths[other_fastest] >= WEFT_MIN_VECTOR_LOOP)
        return estimate_line_cycles(model->costs, (double)lengths[other_fastest], lanes);
    const double utilization = get_lane_utilization(get_transpose_run_length(order, lengths, other_fastest), lanes) *
                               get_lane_utilization(get_transpose_run_length(other, lengths, fastest), lanes);
    return (costs->copy.transposed_vector + costs->copy.partial_transpose * (1 - utilization)) / lanes / utilization;
}
