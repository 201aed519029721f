/* Detects partial output boxes, and assigns to them. */
#include "contract/partial_box.h"

#include "mapping/element_iterator.h"

#include <stdlib.h>
#include <string.h>

/* Lists must have been sorted, and repeat no index. */
static bool have_equal_index_sets(const weft_index_set *a, const weft_index_set *b)
{
    if (weft_index_set_equal(a, b))
        return true;
    if (a->count != b->count)
        return false;
    for (int64_t position = 0; position < a->count; position++)
        if (weft_index_set_find(b, weft_index_set_get(a, position)) == WEFT_NOT_IN_SET)
            return false;
    return true;
}

static int get_first_orbit_mode(const weft_layout *layout, int mode)
{
    return weft_bitset_find_next(weft_layout_get_orbit(layout, mode), 0);
}

weft_status weft_find_partial_mode(const weft_evaluation *evaluation, int *mode)
{
    const weft_layout *layout = &evaluation->expression.output->dense->layout;
    const weft_index_set *box = evaluation->boxes[WEFT_OUTPUT];
    const int order = layout->shape.order;
    bool preserves_groups = true, is_empty = false;
    *mode = -1;
    for (int other = 0; box && other < order; other++) {
        preserves_groups &= weft_index_set_equal(&box[other], &box[get_first_orbit_mode(layout, other)]);
        is_empty |= box[other].count == 0;
    }
    if (preserves_groups || is_empty)
        return WEFT_OK;
    weft_index_set *sorted_box;
    const weft_status status = weft_box_clone(box, order, true, &sorted_box, &(int64_t){0});
    for (int other = 0; status == WEFT_OK && *mode < 0 && other < order; other++)
        if (!have_equal_index_sets(&sorted_box[other], &sorted_box[get_first_orbit_mode(layout, other)]))
            *mode = other;
    free(sorted_box);
    return status;
}

weft_status weft_check_output_box(const weft_evaluation *evaluation)
{
    if (!evaluation->boxes[WEFT_OUTPUT] || weft_scalar_equals(evaluation->expression.beta, 1))
        return WEFT_OK;
    int mode;
    WEFT_TRY(weft_find_partial_mode(evaluation, &mode));
    if (mode < 0)
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                     "%s takes different indices in modes %d and %d, which the symmetry of %s interchanges, so it "
                     "holds only some orderings of a stored element and beta must be 1; use "
                     "weft_assign_slice to assign such a box",
                     evaluation->names->boxes[WEFT_OUTPUT],
                     get_first_orbit_mode(&evaluation->expression.output->dense->layout, mode), mode,
                     evaluation->names->tensors[WEFT_OUTPUT]);
}

/* ---- Assignment ----
 *  *
 *  * The counts below are of permutations of modes. Those within a simple group whose modes have equal index
 * sets count as one, since the box contains all of them or none. */

static bool contains_index(const weft_index_set *index_set, int64_t index)
{
    return weft_index_set_find(index_set, index) != WEFT_NOT_IN_SET;
}

/* How many bijections from the modes in `sources` to the modes from `mode` on put `indices` in the box. */
static double count_matchings(const weft_index_set *box, const int64_t *indices, int mode, weft_bitset sources)
{
    double total = sources == 0, count = 0;
    int64_t previous_index = -1;
    WEFT_FOR_EACH (source, sources) {
        if (indices[source] != previous_index)
            count = contains_index(&box[mode], indices[source])
                        ? count_matchings(box, indices, mode + 1, sources & ~weft_bitset_single(source))
                        : 0;
        previous_index = indices[source];
        total += count;
    }
    return total;
}

static double count_inner_permutations(const weft_index_set *box, weft_group group, const int64_t *indices)
{
    double count = 1;
    WEFT_FOR_EACH_SUBGROUP (inner, group) {
        if (!weft_box_preserves_group(box, inner))
            count *= count_matchings(box, indices, inner.first_mode, weft_group_get_modes(inner));
        else
            WEFT_FOR_EACH (mode, weft_group_get_modes(inner))
                count *= contains_index(&box[mode], indices[mode]);
    }
    return count;
}

/* How many permutations put a stored element in the box. `indices` is restored before this returns. */
static double count_permutations_in_box(const weft_shape *shape, const weft_index_set *box, int64_t *indices)
{
    double total = 1;
    for (const weft_group *group = shape->groups; total > 0 && group < shape->groups + shape->group_count; group++) {
        double count = count_inner_permutations(box, *group, indices);
        if (weft_group_is_pair(*group)) {
            weft_pair_swap_bundles(*group, indices);
            count += count_inner_permutations(box, *group, indices);
            weft_pair_swap_bundles(*group, indices);
        }
        total *= count;
    }
    return total;
}

static double count_all_permutations(const weft_shape *shape, const weft_index_set *box)
{
    double count = 1;
    for (const weft_group *group = shape->groups; group < shape->groups + shape->group_count; group++) {
        count *= weft_group_is_pair(*group) ? 2 : 1;
        WEFT_FOR_EACH_SUBGROUP (inner, *group)
            for (int size = 2; size <= inner.size && !weft_box_preserves_group(box, inner); size++)
                count *= size;
    }
    return count;
}

typedef enum { SET_TO_ZERO, DIVIDE_BY_PERMUTATION_COUNT } element_update;

/* Updates this rank's stored elements that have an ordering in the box. */
static void update_elements(const weft_execution *execution, element_update update)
{
    WEFT_PROFILE_REGION(execution->world->profile, WEFT_PROFILE_SCALE);
    const weft_layout *layout = &execution->plan->layouts[WEFT_OUTPUT];
    const weft_index_set *box = execution->plan->index_sets[WEFT_OUTPUT];
    const weft_type type = execution->plan->signature.type;
    const int component_count = weft_type_is_complex(type) ? 2 : 1;
    char *local_array = execution->operands[WEFT_OUTPUT].local_array;
    if (!local_array || layout->local_size == 0)
        return;
    weft_element_iterator iterator;
    weft_iterator_init_in_box(&iterator, layout, execution->world->comm.rank, box);
    while (weft_iterator_next(&iterator)) {
        int64_t indices[WEFT_MAX_ORDER];
        memcpy(indices, iterator.indices, (size_t)layout->shape.order * sizeof *indices);
        for (int64_t offset = iterator.offset; offset < iterator.offset + iterator.count; offset++) {
            const double count = count_permutations_in_box(&layout->shape, box, indices);
            for (int64_t component = offset * component_count; count > 0 && component < (offset + 1) * component_count;
                 component++)
                weft_store_real(type, local_array, component,
                                update == SET_TO_ZERO ? 0 : weft_load_real(type, local_array, component) / count);
            indices[iterator.mode] += iterator.step;
        }
    }
}

/* With beta = 1 the projection adds the sum over the box's permutations, divided by the count of all. */
void weft_execute_assignment(const weft_execution *execution)
{
    const weft_execution_plan *plan = execution->plan;
    weft_world *world = execution->world;
    weft_execution sum = *execution;
    sum.beta = weft_scalar_from_real(1);
    sum.alpha = weft_scalar_multiply(
        execution->alpha, count_all_permutations(&plan->layouts[WEFT_OUTPUT].shape, plan->index_sets[WEFT_OUTPUT]));
    update_elements(execution, SET_TO_ZERO);
    weft_profiled_barrier(&world->comm, world->profile);
    weft_execute(&sum);
    weft_profiled_barrier(&world->comm, world->profile);
    update_elements(execution, DIVIDE_BY_PERMUTATION_COUNT);
}
