/* Checks, copies and compares boxes. */
#include "mapping/index_set.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int compare_entries(const void *left, const void *right)
{
    const weft_index_set_entry *a = left, *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

int64_t weft_index_set_find(const weft_index_set *index_set, int64_t index)
{
    if (index < index_set->low || index >= index_set->high)
        return WEFT_NOT_IN_SET;
    if (index_set->list) {
        const weft_index_set_entry key = {.index = index};
        const weft_index_set_entry *entry =
            bsearch(&key, index_set->sorted, (size_t)index_set->count, sizeof key, compare_entries);
        return entry ? entry->position : WEFT_NOT_IN_SET;
    }
    if (index_set->step == 1)
        return index - index_set->low;
    return (index - index_set->low) % index_set->step == 0 ? (index - index_set->low) / index_set->step
                                                           : WEFT_NOT_IN_SET;
}

bool weft_index_set_equal(const weft_index_set *a, const weft_index_set *b)
{
    if (a->count != b->count || a->low != b->low || a->step != b->step)
        return false;
    return !a->list || memcmp(a->list, b->list, (size_t)a->count * sizeof *a->list) == 0;
}

/* The normal form, so that equal index sets compare equal. */
static weft_index_set make_strided_set(int64_t first, int64_t step, int64_t count)
{
    if (count == 0)
        return (weft_index_set){.step = 1};
    return (weft_index_set){count, first, first + (count - 1) * step + 1, .step = count > 1 ? step : 1};
}

static weft_status init_from_range(weft_index_set *index_set, const weft_selection *range, int64_t extent)
{
    if (range->step < 1)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "has the step %" PRId64 ", which is not positive", range->step);
    if (range->end < range->first)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "ends at %" PRId64 ", before its first index, %" PRId64, range->end,
                         range->first);
    if (range->first < 0 || range->end > extent)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                         "is out of range: it runs from %" PRId64 " to %" PRId64 " in an extent of %" PRId64,
                         range->first, range->end, extent);
    *index_set = make_strided_set(range->first, range->step, weft_ceil_div(range->end - range->first, range->step));
    return WEFT_OK;
}

static weft_status init_from_list(weft_index_set *index_set, int64_t count, const int64_t *list, int64_t extent)
{
    if (count < 0 || (count > 0 && !list))
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "has %s list of %" PRId64 " indices", list ? "a" : "a NULL", count);
    *index_set = (weft_index_set){count, .low = extent, .list = list};
    bool is_strided = true;
    for (int64_t k = 0; k < count; k++) {
        if (list[k] < 0 || list[k] >= extent)
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                             "is out of range: it takes index %" PRId64 " from an extent of %" PRId64, list[k], extent);
        is_strided &= k == 0 || (list[k] > list[k - 1] && list[k] - list[k - 1] == list[1] - list[0]);
        index_set->low = weft_min(index_set->low, list[k]);
        index_set->high = weft_max(index_set->high, list[k] + 1);
    }
    if (is_strided)
        *index_set = make_strided_set(index_set->low, count > 1 ? list[1] - list[0] : 1, count);
    return WEFT_OK;
}

static weft_status init_from_selection(weft_index_set *index_set, const weft_selection *selection, int64_t extent)
{
    switch (selection->kind) {
    case WEFT_SELECT_ALL:
        *index_set = make_strided_set(0, 1, extent);
        return WEFT_OK;
    case WEFT_SELECT_ONE:
        return init_from_list(index_set, 1, &selection->first, extent);
    case WEFT_SELECT_RANGE:
        return init_from_range(index_set, selection, extent);
    case WEFT_SELECT_LIST:
        return init_from_list(index_set, selection->end, selection->list, extent);
    }
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "has the unknown kind %d", (int)selection->kind);
}

weft_status weft_box_init(weft_index_set *box, const weft_shape *shape, const weft_selection *selections,
                          const char *name)
{
    const weft_selection all = weft_all();
    for (int mode = 0; mode < shape->order; mode++)
        if (init_from_selection(&box[mode], selections ? &selections[mode] : &all, shape->extents[mode]) != WEFT_OK)
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s[%d] %s", name, mode, weft_last_error());
    return WEFT_OK;
}

weft_bitset weft_get_fixed_modes(const weft_selection *selections, int order)
{
    weft_bitset fixed = 0;
    for (int mode = 0; selections && mode < order; mode++)
        if (selections[mode].kind == WEFT_SELECT_ONE)
            fixed |= weft_bitset_single(mode);
    return fixed;
}

static weft_status sort_list(weft_index_set *index_set, int mode, weft_index_set_entry *sorted)
{
    for (int64_t k = 0; k < index_set->count; k++)
        sorted[k] = (weft_index_set_entry){index_set->list[k], k};
    qsort(sorted, (size_t)index_set->count, sizeof *sorted, compare_entries);
    for (int64_t k = 1; k < index_set->count; k++)
        if (sorted[k].index == sorted[k - 1].index)
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "the output's box takes index %" PRId64 " of mode %d more than once",
                             sorted[k].index, mode);
    index_set->sorted = sorted;
    return WEFT_OK;
}

static weft_status copy_box(const weft_index_set *box, int order, bool is_output, weft_bump_allocator *allocator)
{
    weft_index_set *copy = weft_bump_allocate(allocator, order * (int64_t)sizeof *copy);
    for (int mode = 0; mode < order; mode++) {
        const int64_t list_length = box[mode].list ? box[mode].count : 0;
        int64_t *list = weft_bump_allocate(allocator, list_length * (int64_t)sizeof *list);
        weft_index_set_entry *sorted = weft_bump_allocate(allocator, is_output * list_length * (int64_t)sizeof *sorted);
        if (!copy)
            continue;
        copy[mode] = box[mode];
        if (!box[mode].list)
            continue;
        copy[mode].list = memcpy(list, box[mode].list, (size_t)list_length * sizeof *list);
        if (is_output)
            WEFT_TRY(sort_list(&copy[mode], mode, sorted));
    }
    return WEFT_OK;
}

weft_status weft_box_clone(const weft_index_set *box, int order, bool is_output, weft_index_set **clone, int64_t *bytes)
{
    weft_bump_allocator counter = {0};
    WEFT_TRY(copy_box(box, order, is_output, &counter));
    *bytes += counter.used;
    *clone = weft_allocate(counter.used, 1);
    return *clone ? copy_box(box, order, is_output, &(weft_bump_allocator){.buffer = (char *)*clone})
                  : WEFT_ERROR_MEMORY;
}

bool weft_box_equal(const weft_index_set *a, const weft_index_set *b, int order)
{
    if (!a || !b)
        return a == b;
    for (int mode = 0; mode < order; mode++)
        if (!weft_index_set_equal(&a[mode], &b[mode]))
            return false;
    return true;
}

bool weft_box_preserves_group(const weft_index_set *box, weft_group group)
{
    for (int mode = group.first_mode + 1; box && mode < group.first_mode + group.size; mode++)
        if (!weft_index_set_equal(&box[mode], &box[weft_bitset_find_next(weft_group_get_orbit(group, mode), 0)]))
            return false;
    return true;
}

bool weft_box_get_smaller_shape(const weft_shape *full_shape, const weft_index_set *box, weft_shape *shape)
{
    *shape = (weft_shape){.order = full_shape->order};
    int64_t size = 1;
    for (const weft_group *group = full_shape->groups; group < full_shape->groups + full_shape->group_count; group++) {
        const bool is_preserved = weft_box_preserves_group(box, *group);
        if (is_preserved)
            shape->groups[shape->group_count++] = *group;
        WEFT_FOR_EACH (mode, weft_group_get_modes(*group)) {
            shape->extents[mode] = weft_box_get_extent(full_shape, box, mode);
            size = weft_saturating_multiply(size, shape->extents[mode]);
            if (!is_preserved)
                shape->groups[shape->group_count++] = weft_make_simple_group(mode, 1, false);
        }
    }
    return size < weft_shape_get_unique_size(full_shape);
}

bool weft_box_contains(const weft_index_set *box, weft_bitset modes, int64_t index)
{
    WEFT_FOR_EACH (mode, modes)
        if (!box || weft_index_set_find(&box[mode], index) != WEFT_NOT_IN_SET)
            return true;
    return false;
}

void weft_box_get_bounds(const weft_index_set *box, weft_bitset modes, int64_t *low, int64_t *high)
{
    *low = WEFT_SATURATED_SIZE;
    *high = 0;
    WEFT_FOR_EACH (mode, modes) {
        *low = weft_min(*low, box[mode].low);
        *high = weft_max(*high, box[mode].high);
    }
}

/* Whether some mode's range in `a` is disjoint from the range of its orbit in `b`. */
static bool has_disjoint_mode(const weft_index_set *a, const weft_index_set *b, weft_group group)
{
    WEFT_FOR_EACH (mode, weft_group_get_modes(group)) {
        int64_t low, high;
        weft_box_get_bounds(b, weft_group_get_orbit(group, mode), &low, &high);
        if (a[mode].high <= low || a[mode].low >= high)
            return true;
    }
    return false;
}

bool weft_box_is_disjoint(const weft_shape *shape, const weft_index_set *a, const weft_index_set *b)
{
    for (int g = 0; a && b && g < shape->group_count; g++)
        if (has_disjoint_mode(a, b, shape->groups[g]) || has_disjoint_mode(b, a, shape->groups[g]))
            return true;
    return false;
}

weft_index_set weft_index_set_normalize(weft_index_set index_set)
{
    if (!index_set.list)
        return make_strided_set(index_set.count > 1 && index_set.low > 0, index_set.step, index_set.count);
    return index_set;
}

bool weft_box_is_congruent(const weft_shape *shape, const weft_index_set *a, const weft_index_set *b)
{
    if (!a || !b)
        return a == b;
    for (const weft_group *group = shape->groups; group < shape->groups + shape->group_count; group++)
        for (int mode = group->first_mode; mode < group->first_mode + group->size; mode++) {
            const weft_index_set a_set = weft_index_set_normalize(a[mode]), b_set = weft_index_set_normalize(b[mode]);
            if (a_set.count != b_set.count || a_set.step != b_set.step || (!a_set.list && a_set.low != b_set.low))
                return false;
            const bool compares_equality = a_set.count > 1 || weft_group_is_pair(*group) || group->antisymmetric;
            for (int earlier = group->first_mode; compares_equality && earlier < mode; earlier++)
                if (weft_index_set_equal(&a[earlier], &a[mode]) != weft_index_set_equal(&b[earlier], &b[mode]))
                    return false;
        }
    return true;
}
