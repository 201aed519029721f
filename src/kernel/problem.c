/* Queries on a problem and its operand views. */
#include "kernel/problem.h"

#include <stdlib.h>

weft_bitset weft_problem_get_operand_mask(const weft_problem *problem, int i)
{
    weft_bitset operand_mask = 0;
    WEFT_FOR_EACH (operand, weft_problem_get_operands(problem))
        operand_mask |= weft_bitset_test(problem->views[operand].indices, i) ? weft_bitset_single(operand) : 0;
    return operand_mask;
}

weft_bitset weft_problem_get_private(const weft_problem *problem, int operand)
{
    const weft_view *views = problem->views;
    return views[operand].indices &
           ~(views[(operand + 1) % WEFT_OPERANDS].indices | views[(operand + 2) % WEFT_OPERANDS].indices);
}

weft_tile_class weft_classify_tile(const weft_problem *problem, const weft_interval *tile)
{
    if (!problem->triangular_indices)
        return WEFT_TILE_COMPUTED;
    const int i = weft_get_triangular_index(problem, false), j = weft_get_triangular_index(problem, true);
    const weft_bounds first = weft_index_get_bounds(&problem->indices[i], tile[i]),
                      second = weft_index_get_bounds(&problem->indices[j], tile[j]);
    return first.high <= second.low   ? WEFT_TILE_COMPUTED
           : second.high <= first.low ? WEFT_TILE_SKIPPED
                                      : WEFT_TILE_ON_DIAGONAL;
}

void weft_problem_get_lengths(const weft_problem *problem, int64_t *lengths)
{
    for (int i = 0; i < problem->index_count; i++)
        lengths[i] = weft_index_get_length(&problem->indices[i]);
}

weft_bitset weft_view_get_indices(const weft_view *view, weft_bitset modes)
{
    weft_bitset indices = 0;
    WEFT_FOR_EACH (mode, modes)
        if (view->index_of[mode] != WEFT_NO_INDEX)
            indices |= weft_bitset_single(view->index_of[mode]);
    return indices;
}

weft_bitset weft_view_get_group_indices(const weft_view *view, int group)
{
    return weft_view_get_indices(view, weft_group_get_modes(view->layout->shape.groups[group]));
}

int weft_view_get_fixed_tuple(const weft_view *view, int group, int64_t *indices)
{
    WEFT_FOR_EACH (mode, weft_group_get_modes(view->layout->shape.groups[group]))
        indices[mode] = weft_view_map_value(view, mode, 0);
    return weft_group_sort(view->layout->shape.groups[group], indices);
}

/* Appends the new indices of a simple group, the first at this stride. Returns the stride after the last. */
static int64_t append_simple_group(const weft_problem *problem, const weft_view *view, weft_group group, int64_t stride,
                                   weft_memory_order *order)
{
    weft_bitset indices = weft_view_get_indices(view, weft_group_get_modes(group));
    for (int position = 0; position < order->count; position++)
        indices &= ~weft_bitset_single(order->order[position]);
    if (view->box && group.size == 1)
        stride *= weft_max(1, view->box[group.first_mode].step);
    WEFT_FOR_EACH (i, indices) {
        const weft_index *index = &problem->indices[i];
        order->order[order->count++] = (uint8_t)i;
        order->strides[i] = stride;
        stride *= weft_count_tuples(view->layout->shape.extents[group.first_mode], index->size, index->strict);
    }
    return stride;
}

static void append_pair_group(const weft_problem *problem, const weft_view *view, weft_group pair,
                              weft_memory_order *order)
{
    const int64_t *strides = view->layout->subgroup_strides;
    const weft_bitset ordering_modes = weft_pair_get_ordering_modes(pair);
    WEFT_FOR_EACH_SUBGROUP (inner, pair)
        if (!weft_bitset_test(ordering_modes, inner.first_mode))
            append_simple_group(problem, view, inner, strides[inner.first_mode], order);
    int64_t stride = strides[weft_group_get_last_mode(pair)];
    WEFT_FOR_EACH_SUBGROUP (inner, pair)
        if (weft_bitset_test(ordering_modes, inner.first_mode))
            stride = append_simple_group(problem, view, inner, stride, order);
}

static void get_stored_order(const weft_problem *problem, const weft_view *view, weft_memory_order *order)
{
    const weft_shape *shape = &view->layout->shape;
    for (int g = 0; g < shape->group_count; g++)
        if (weft_group_is_pair(shape->groups[g]))
            append_pair_group(problem, view, shape->groups[g], order);
        else
            append_simple_group(problem, view, shape->groups[g], view->layout->strides[g], order);
}

void weft_view_get_memory_order(const weft_problem *problem, int operand, weft_memory_order *order)
{
    const weft_view *view = &problem->views[operand];
    order->count = 0;
    if (view->layout) {
        get_stored_order(problem, view, order);
        return;
    }
    WEFT_FOR_EACH (i, view->indices) {
        int position = order->count++;
        order->strides[i] = weft_max(1, llabs(view->strides[i]));
        for (; position > 0 && order->strides[order->order[position - 1]] > order->strides[i]; position--)
            order->order[position] = order->order[position - 1];
        order->order[position] = (uint8_t)i;
    }
}

int64_t weft_view_make_panel(const weft_problem *problem, int operand, weft_view *panel)
{
    weft_memory_order order;
    weft_view_get_memory_order(problem, operand, &order);
    *panel = (weft_view){.indices = problem->views[operand].indices, .conjugate = problem->views[operand].conjugate};
    int64_t size = 1;
    for (int position = 0; position < order.count; position++) {
        panel->strides[order.order[position]] = size;
        size = weft_saturating_multiply(size, weft_index_get_length(&problem->indices[order.order[position]]));
    }
    return size;
}

double weft_get_volume(weft_bitset indices, const int64_t *lengths)
{
    double product = 1;
    WEFT_FOR_EACH (i, indices)
        product *= (double)lengths[i];
    return product;
}
