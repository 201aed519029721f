/* What the kernels compute: loop over some indices, multiply the inputs, and add into the output. */
#ifndef WEFT_KERNEL_PROBLEM_H
#define WEFT_KERNEL_PROBLEM_H

#include "kernel/index.h"
#include "kernel/loop_nest.h"
#include "mapping/index_set.h"
#include "mapping/layout.h"

enum { WEFT_NO_INDEX = -1 };

/* How an operand's elements follow from the indices. */
typedef struct {
    weft_bitset indices;
    bool conjugate;

    /* A stored tensor has a layout, and its offsets are that layout's addresses. */
    const weft_layout *layout;
    const weft_index_set *box; /* turns the value of a mode's label into its stored index */
    int8_t index_of[WEFT_MAX_ORDER],
        label_of[WEFT_MAX_ORDER];     /* of each mode; WEFT_NO_INDEX if the box fixes the mode */
    weft_bitset multiplicity_indices; /* indices whose tuples count once for each of their orderings */
    weft_bitset projected_groups;     /* groups of the output that are averaged over their orderings */
    weft_bitset nonuniform_groups;    /* groups whose modes have different index sets */

    /* A panel has no layout. It is a plain array over the positions of the indices. */
    int64_t strides[WEFT_MAX_INDICES];
} weft_view;

typedef struct {
    weft_type type;
    int input_count, index_count;
    weft_index indices[WEFT_MAX_INDICES];
    weft_view views[WEFT_OPERANDS];

    /* Empty, or two indices of one output group in which the terms are symmetric, as in SYRK. Only terms in
     * which the first has the lower last label count, and those on the diagonal count half. The output's
     * scatter vectors apply this, so kernels may skip the other triangle. */
    weft_bitset triangular_indices;

    double term_count; /* of each output element's sum, before any index is restricted; 0 if not counted */
} weft_problem;

/* Where an operand's offset 0 is: `origin` elements before `data`. */
typedef struct {
    char *data;
    int64_t origin;
} weft_operand;

static inline weft_bitset weft_problem_get_operands(const weft_problem *problem)
{
    return weft_bitset_first_n(problem->input_count) | weft_bitset_single(WEFT_OUTPUT);
}

static inline weft_bitset weft_problem_get_summed(const weft_problem *problem)
{
    return weft_bitset_first_n(problem->index_count) & ~problem->views[WEFT_OUTPUT].indices;
}

/* The operands that have an index. */
weft_bitset weft_problem_get_operand_mask(const weft_problem *problem, int i);

/* The operand's indices that no other operand has. */
weft_bitset weft_problem_get_private(const weft_problem *problem, int operand);

typedef enum { WEFT_TILE_COMPUTED, WEFT_TILE_ON_DIAGONAL, WEFT_TILE_SKIPPED } weft_tile_class;

/* Without triangular_indices, every tile is WEFT_TILE_COMPUTED. */
weft_tile_class weft_classify_tile(const weft_problem *problem, const weft_interval *tile);

static inline int weft_get_triangular_index(const weft_problem *problem, bool is_second)
{
    return is_second ? 63 - __builtin_clzll(problem->triangular_indices) : __builtin_ctzll(problem->triangular_indices);
}

/* The product of the lengths of `indices`. */
double weft_get_volume(weft_bitset indices, const int64_t *lengths);

void weft_problem_get_lengths(const weft_problem *problem, int64_t *lengths);

/* The indices that some modes of a stored tensor carry, and those of a group. */
weft_bitset weft_view_get_indices(const weft_view *view, weft_bitset modes);
weft_bitset weft_view_get_group_indices(const weft_view *view, int group);

/* The stored index of a mode at a value of its label. */
static inline int64_t weft_view_map_value(const weft_view *view, int mode, int64_t value)
{
    return view->box ? weft_index_set_get(&view->box[mode], value) : value;
}

/* The stored indices at a range of values. The step is 0 if the index set is a list. */
static inline weft_range weft_view_map_range(const weft_view *view, int mode, weft_range values)
{
    if (!view->box || values.count == 0)
        return values;
    return (weft_range){weft_view_map_value(view, mode, values.first), values.step * view->box[mode].step,
                        values.count};
}

/* Whether the values of a mode's label are the stored indices, all of them. */
static inline bool weft_view_covers_mode(const weft_view *view, int mode)
{
    return weft_box_covers_mode(&view->layout->shape, view->box, mode);
}

/* The stored index of a mode, given the values of all labels. */
static inline int64_t weft_view_get_index(const weft_view *view, int mode, const int64_t *values)
{
    return weft_view_map_value(view, mode, view->index_of[mode] == WEFT_NO_INDEX ? 0 : values[view->label_of[mode]]);
}

/* Sets the sorted indices of the modes of a group that carries no index. Returns their sign. */
int weft_view_get_fixed_tuple(const weft_view *view, int group, int64_t *indices);

/* A view's indices from fastest to slowest in memory, with the magnitudes of their strides. A stride that is
 * not constant has a typical value. */
typedef struct {
    int count;
    uint8_t order[WEFT_MAX_INDICES];
    int64_t strides[WEFT_MAX_INDICES];
} weft_memory_order;

void weft_view_get_memory_order(const weft_problem *problem, int operand, weft_memory_order *order);

/* A panel over the current ranges of an operand's indices, in the operand's memory order. Returns its size. */
int64_t weft_view_make_panel(const weft_problem *problem, int operand, weft_view *panel);

#endif
